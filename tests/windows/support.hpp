// What the tests need where there is neither fork nor setrlimit.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace windows {

/// This program again, running its hidden test `tag` with `folder` as MANYNETS_TEST_FOLDER.
class Child {
 public:
  Child(const std::string& tag, const std::filesystem::path& folder);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Its exit status.
  unsigned long wait() const;
  void kill() const;

 private:
  void* process_;
};

/// While this lives, the library's writes past `bytes` in any file fail, as on a full disk.
class FullDisk {
 public:
  explicit FullDisk(std::size_t bytes);
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk();
};

}  // namespace windows

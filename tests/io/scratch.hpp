// Folders, bytes and full disks for the tests of files.
#pragma once

#if defined(_WIN32)
#include "windows/support.hpp"
#else
#include <sys/resource.h>
#endif

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>

namespace scratch {

using Path = std::filesystem::path;

/// A new folder that goes away with the object.
class Folder {
 public:
  Folder() {
    std::random_device entropy;
    do {
      path_ = std::filesystem::temp_directory_path() / ("manynets-" + std::to_string(entropy()));
    } while (!std::filesystem::create_directory(path_));
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

inline std::ptrdiff_t entries(const Path& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

inline std::string read(const Path& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

inline void write(const Path& path, const std::string& bytes) {
  std::filesystem::remove(path);  // some file systems sync a file that is overwritten
  std::ofstream(path, std::ios::binary) << bytes;
}

/// In place, since under Windows a name is not free while somebody has its file open.
inline void flip(const Path& path, std::ptrdiff_t offset) {
  const auto flipped = static_cast<char>(read(path).at(static_cast<std::size_t>(offset)) ^ 0x10);
  std::fstream(path, std::ios::binary | std::ios::in | std::ios::out).seekp(offset).put(flipped);
}

/// A safetensors file with any header.
inline std::string container(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + data;
}

#if defined(_WIN32)
using windows::FullDisk;
#else
/// While this lives, a write past `bytes` in any file fails, as on a full disk.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};
#endif

/// Calls `action` under a FullDisk, which has ended by the time a test prints anything.
template <class Action>
void with_full_disk(std::size_t bytes, const Action& action) {
  const FullDisk full(bytes);
  action();
}

}  // namespace scratch

// Files that replace earlier ones only once all of them are complete.
//
//   apps::Output output(directory);  // early: a bad directory should fail before the work
//   output.open("table.csv") << rows;
//   output.write("report.html", page.html());
//   manynets::save(fleet, output.stage("models.safetensors"));
//   output.commit();  // without this, the directory's files stay as they were
#pragma once

#include <manynets/io/file.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace apps {

class Output {
 public:
  /// Makes `directory` if need be, and in it a hidden folder for the unfinished files.
  explicit Output(const std::filesystem::path& directory)
      : directory_(directory.empty() ? "." : directory) {
    std::error_code error;
    std::filesystem::create_directories(directory_, error);
    if (error) fail(directory_, error);
    std::string pattern = (directory_ / ".unfinished-XXXXXX").string();
    if (::mkdtemp(pattern.data()) == nullptr) fail(directory_);
    staging_ = pattern;
  }

  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  ~Output() {
    files_.clear();
    std::error_code ignored;
    std::filesystem::remove_all(staging_, ignored);
  }

  /// Where to write the file `name`, for a writer that wants a path.
  std::filesystem::path stage(const std::string& name) {
    files_.try_emplace(name);
    return staging_ / name;
  }

  /// A stream for the file `name`, valid until `commit`.
  std::ostream& open(const std::string& name) {
    std::ofstream& stream = files_[name];
    if (!stream.is_open()) stream.open(staging_ / name, std::ios::binary);
    if (!stream) fail(directory_ / name);
    return stream;
  }

  void write(const std::string& name, std::string_view content) { open(name) << content; }

  /// Checks that every file is whole and on disk, and only then renames each into place.
  void commit() {
    for (auto& [name, stream] : files_) {
      const std::filesystem::path target = directory_ / name;
      if (stream.is_open()) stream.close();
      if (!stream) fail(target);
      if (std::filesystem::is_directory(target)) {
        fail(target, std::make_error_code(std::errc::is_a_directory));
      }
      const int file = ::open((staging_ / name).c_str(), O_RDONLY);
      if (file < 0) fail(target);
      const std::error_code error(manynets::detail::sync_to_disk(file) == 0 ? 0 : errno,
                                  std::generic_category());
      ::close(file);
      if (error && error != std::errc::invalid_argument) fail(target, error);  // some cannot sync
    }
    for (const auto& [name, stream] : files_) {
      std::error_code error;
      std::filesystem::rename(staging_ / name, directory_ / name, error);
      if (error) fail(directory_ / name, error);
    }
    files_.clear();
  }

 private:
  [[noreturn]] static void fail(const std::filesystem::path& path,
                                std::error_code error = {errno, std::generic_category()}) {
    throw std::runtime_error("cannot write " + path.string() + ": " +
                             (error ? error.message() : "the write failed"));
  }

  std::filesystem::path directory_;
  std::filesystem::path staging_;
  std::map<std::string, std::ofstream> files_;
};

/// Replaces one file, or leaves it as it was.
inline void write_file(const std::filesystem::path& path, std::string_view content) {
  Output output(path.parent_path());
  output.write(path.filename().string(), content);
  output.commit();
}

}  // namespace apps

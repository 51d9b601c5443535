// A folder whose files change as one, whenever a writer is killed.
//
// A writer fills a hidden folder, and commits by renaming that to `commit_folder`. From then on its
// files count as the folder's own, and whoever holds the lock next moves them into place.
#pragma once

#include <manynets/io/file.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace apps {

inline constexpr const char* commit_folder = ".manynets-commit";
/// In a hidden folder: its writer holds a lock on it, and it lists the files that a commit removes.
inline constexpr const char* journal_file = ".manynets-journal";

[[noreturn]] inline void cannot_write(const std::filesystem::path& path,
                                      std::error_code error = {errno, std::generic_category()}) {
  throw std::runtime_error("cannot write " + path.string() + ": " +
                           (error ? error.message() : "the write failed"));
}

/// The names in a folder, or none if it is a link or cannot be read.
inline std::vector<std::string> names_in(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> names;
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(folder, error))) return names;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    names.push_back(at->path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

/// Keeps other processes and threads out, so hold it only to open or rename files. The lock is on
/// the folder itself, which therefore may be read-only. A file system without locks goes without.
class LockedFolder {
 public:
  explicit LockedFolder(std::filesystem::path folder)
      : folder_(std::move(folder)),
        handle_(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::minutes(1);
    while (handle_ && ::flock(handle_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      if (Clock::now() > deadline) {
        throw std::runtime_error("another program has kept " + folder_.string() +
                                 " locked for a minute");
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  /// Where the file `name` is, even if a commit was cut short and cannot be finished.
  std::filesystem::path locate(const std::string& name) const {
    return std::ranges::binary_search(waiting(), name) ? folder_ / commit_folder / name
                                                       : folder_ / name;
  }

  /// Makes the files in `staging` the folder's own. No other commit may be unfinished.
  void commit(const std::filesystem::path& staging) const {
    manynets::detail::sync_folder(staging);
    // Whoever may replace the folder's files must be able to finish this commit.
    if (struct stat status{}; ::stat(folder_.c_str(), &status) == 0) {
      ::chmod(staging.c_str(),
              (status.st_mode & ((status.st_mode & S_ISVTX) != 0 ? 0055 : 0077)) | 0700);
    }
    std::error_code error;
    std::filesystem::rename(staging, folder_ / commit_folder, error);
    if (error) cannot_write(folder_ / commit_folder, error);
    manynets::detail::sync_folder(folder_);
    finish_commit();
  }

  /// Does what is left of a commit, if anything. Each step can be cut short and done again.
  void finish_commit() const {
    const std::filesystem::path committed = folder_ / commit_folder;
    const std::vector<std::string> names = waiting();
    if (std::ranges::binary_search(names, std::string(journal_file))) {
      for (const std::string& name : names) {
        std::error_code error;
        if (name != journal_file) std::filesystem::rename(committed / name, folder_ / name, error);
        if (error) cannot_write(folder_ / name, error);
      }
      std::error_code unknown;
      if (std::filesystem::is_regular_file(committed / journal_file, unknown)) {
        std::ifstream journal(committed / journal_file);
        for (std::string name; std::getline(journal, name);) {
          if (name.find('/') == std::string::npos) ::unlink((folder_ / name).c_str());
        }
      }
      manynets::detail::sync_folder(folder_);
      ::unlink((committed / journal_file).c_str());
    }
    ::rmdir(committed.c_str());
  }

 private:
  /// In a sticky folder such as /tmp, another user's commit could name files that are not theirs.
  std::vector<std::string> waiting() const {
    const std::filesystem::path committed = folder_ / commit_folder;
    struct stat outer{}, inner{};
    if (::stat(folder_.c_str(), &outer) != 0 || ::lstat(committed.c_str(), &inner) != 0) return {};
    if ((outer.st_mode & S_ISVTX) != 0 && inner.st_uid != ::geteuid()) return {};
    return names_in(committed);
  }

  std::filesystem::path folder_;
  manynets::detail::Descriptor handle_;
};

}  // namespace apps

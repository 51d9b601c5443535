// Files that replace earlier ones as one, and only once all of them are complete.
//
//   apps::Output output(directory);  // early: a bad directory should fail before the work
//   output.open("table.csv") << rows;
//   output.write("report.html", page.html());
//   manynets::save(fleet, output.stage("models.safetensors"));
//   output.commit();  // without this, the directory's files stay as they were
#pragma once

#include <manynets/io/file.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "support/locked_folder.hpp"

namespace apps {

class Output {
 public:
  /// Whether the program writes files of this name.
  using IsOwn = bool (*)(std::string_view name);
  /// Names the files of earlier runs. It is called with the folder locked.
  using Earlier = std::function<std::vector<std::string>()>;

  /// Makes `directory` if need be, and in it a hidden folder for the unfinished files. Finishes
  /// what a killed run had committed, and removes what it had not.
  explicit Output(const std::filesystem::path& directory, IsOwn is_own = nullptr)
      : directory_(directory.empty() ? "." : directory) {
    std::error_code error;
    std::filesystem::create_directories(directory_, error);
    if (error) cannot_write(directory_, error);
    const LockedFolder folder(directory_);
    folder.finish_commit();
    for (const std::string& name : names_in(directory_ / ".")) {
      if (name.starts_with(prefix)) remove_if_abandoned(directory_ / name, is_own);
    }
    std::string pattern = (directory_ / prefix).string() + "XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) cannot_write(directory_);
    staging_ = pattern;
    journal_ = open_journal(staging_, O_CREAT);
    if (!journal_) {
      error = {errno, std::generic_category()};
      ::rmdir(staging_.c_str());
      cannot_write(directory_, error);
    }
    ::flock(journal_.get(), LOCK_EX | LOCK_NB);  // the kernel lets go when this process ends
  }

  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  ~Output() {
    files_.clear();
    std::error_code ignored;
    std::filesystem::remove_all(staging_, ignored);
  }

  const std::filesystem::path& directory() const { return directory_; }

  /// Where to write the file `name`, for a writer that wants a path.
  std::filesystem::path stage(const std::string& name) {
    files_.try_emplace(name);
    return staging_ / name;
  }

  /// A stream for the file `name`, valid until `commit`.
  std::ostream& open(const std::string& name) {
    std::ofstream& stream = files_[name];
    if (!stream.is_open()) stream.open(staging_ / name, std::ios::binary);
    if (!stream) cannot_write(directory_ / name);
    return stream;
  }

  void write(const std::string& name, std::string_view content) { open(name) << content; }

  /// Checks that every file is whole and on disk, and only then puts them all in place. Those of
  /// the `earlier` files that have no successor are removed. Call it once.
  void commit(const Earlier& earlier = {}) {
    for (auto& [name, stream] : files_) close(name, stream);
    const LockedFolder folder(directory_);
    folder.finish_commit();
    for (const auto& [name, stream] : files_) {
      if (std::filesystem::is_directory(directory_ / name)) {
        cannot_write(directory_ / name, std::make_error_code(std::errc::is_a_directory));
      }
    }
    if (files_.size() == 1 && !earlier) {  // one rename is all or nothing by itself
      const std::string& name = files_.begin()->first;
      std::error_code error;
      std::filesystem::rename(staging_ / name, directory_ / name, error);
      if (error) cannot_write(directory_ / name, error);
      return;
    }
    std::ofstream journal(staging_ / journal_file, std::ios::binary);
    for (const std::string& name : earlier ? earlier() : std::vector<std::string>()) {
      if (!files_.contains(name)) journal << name << '\n';
    }
    close(journal_file, journal);
    journal_ = Descriptor();  // under NFS an open file would outlive its name
    folder.commit(staging_);
  }

 private:
  using Descriptor = manynets::detail::Descriptor;
  static constexpr std::string_view prefix = ".unfinished-";

  static Descriptor open_journal(const std::filesystem::path& staging, int flags) {
    return Descriptor(
        ::open((staging / journal_file).c_str(), flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0666));
  }

  /// A folder with a journal is a run's, and the run lives while the journal is locked. One without
  /// may be the user's, unless it holds nothing but the program's files.
  static void remove_if_abandoned(const std::filesystem::path& staging, IsOwn is_own) {
    const std::vector<std::string> names = names_in(staging);
    const Descriptor journal = open_journal(staging, 0);
    const bool abandoned = journal ? ::flock(journal.get(), LOCK_EX | LOCK_NB) == 0
                                   : is_own != nullptr && std::ranges::all_of(names, is_own);
    if (!abandoned) return;
    for (const std::string& name : names) {
      if (name != journal_file) ::unlink((staging / name).c_str());
    }
    if (!names.empty()) ::unlink((staging / journal_file).c_str());
    ::rmdir(staging.c_str());
  }

  void close(const std::string& name, std::ofstream& stream) const {
    if (stream.is_open()) stream.close();
    if (!stream) cannot_write(directory_ / name);
    const Descriptor file(::open((staging_ / name).c_str(), O_RDONLY | O_CLOEXEC));
    // Some file systems cannot sync, and say so with EINVAL.
    if (!file || (manynets::detail::sync_to_disk(file.get()) != 0 && errno != EINVAL)) {
      cannot_write(directory_ / name);
    }
  }

  std::filesystem::path directory_;
  std::filesystem::path staging_;
  Descriptor journal_;
  std::map<std::string, std::ofstream> files_;
};

/// Replaces one file, or leaves it as it was.
inline void write_file(const std::filesystem::path& path, std::string_view content) {
  Output output(path.parent_path());
  output.write(path.filename().string(), content);
  output.commit();
}

}  // namespace apps

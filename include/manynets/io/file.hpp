// Files read and written by position, and a replacement that is all or nothing.
#pragma once

#include <manynets/core/error.hpp>
#include <manynets/io/checksum.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>
#include <string>
#include <system_error>
#include <utility>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

using Path = std::filesystem::path;

/// A file whose bytes are wrong, as opposed to one that is out of reach, newer or another job's.
/// Only these may be replaced unasked.
class DamagedFile : public FileError {
 public:
  using FileError::FileError;
};

template <class Error = FileError, class... Cause>
[[noreturn, gnu::cold]] void fail(const Path& path, const Cause&... cause) {
  throw Error(text("manynets: ", path.string(), ": ", cause...));
}

template <class... Cause>
[[noreturn, gnu::cold]] void damaged(const Path& path, const Cause&... cause) {
  fail<DamagedFile>(path, "the file is damaged: ", cause...);
}

[[noreturn, gnu::cold]] inline void fail_to(const char* action, const Path& path,
                                            int code = errno) {
  fail(path, "cannot ", action, ": ", std::generic_category().message(code));
}

/// Text from a file, made short and printable for a message.
inline std::string excerpt(std::string_view untrusted) {
  constexpr std::size_t limit = 300;
  std::string shown(untrusted.substr(0, limit));
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return untrusted.size() > limit ? shown + "..." : shown;
}

/// Whether there is something at `path`. Not being able to tell is an error.
inline bool present(const Path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) return true;
  if (errno != ENOENT) fail_to("look for it", path);
  return false;
}

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// An open file. Reads are safe from several threads, and see one version of a replaced file.
class InputFile {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  explicit InputFile(Path path)
      : path_(std::move(path)), file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (!file_ || ::fstat(file_.get(), &status) != 0) fail_to("open", path_);
    if (!S_ISREG(status.st_mode)) fail(path_, "it is not a regular file");
    size_ = status.st_size;
  }

  const Path& path() const { return path_; }
  Index size() const { return size_; }

  void read(Index offset, void* into, Index size) const {
    for (Index done = 0; done < size;) {
      const Index got = ::pread(file_.get(), static_cast<char*>(into) + done, one_call(size - done),
                                offset + done);
      if (got == 0) fail<DamagedFile>(path_, "the file is truncated at byte ", offset + done);
      if (got < 0 && errno != EINTR) fail_to("read", path_);
      done += std::max<Index>(got, 0);
    }
  }

  std::string read_text(Index offset, Index size) const {
    std::string bytes(static_cast<std::size_t>(size), '\0');
    read(offset, bytes.data(), size);
    return bytes;
  }

  /// Some systems refuse to move 2 GiB at once.
  static std::size_t one_call(Index size) {
    return static_cast<std::size_t>(std::min<Index>(size, 1 << 30));
  }

 private:
  Path path_;
  Descriptor file_;
  Index size_ = 0;
};

/// As `fsync`. Under macOS that leaves the bytes in the drive's cache, so the drive is flushed too,
/// on the file systems that can.
inline int sync_to_disk(int file) {
#ifdef F_FULLFSYNC
  if (::fcntl(file, F_FULLFSYNC) == 0) return 0;
#endif
  return ::fsync(file);
}

/// Tells apart the running kernels that share a file system. Never 0.
inline std::uint32_t machine_number() {
  char name[256] = {};
  const Descriptor boot(::open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  if (!boot || ::read(boot.get(), name, sizeof name - 1) <= 0) ::gethostname(name, sizeof name - 1);
  return std::max<std::uint32_t>(crc32_of(0, name), 1);
}

/// Makes the folder's list of names durable.
inline void sync_folder(const Path& folder) {
  const Descriptor handle(::open(folder.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY));
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  if (handle && sync_to_disk(handle.get()) != 0 && errno != EINVAL) fail_to("sync", folder);
}

/// A file that appears under its name only once it is whole and on disk. Until then it is
/// NAME.NUMBER.partial, which no other writer shares, and which goes away on an error. NUMBER's
/// upper 32 bits are the `machine_number`.
class AtomicFile {
 public:
  static constexpr std::string_view suffix = ".partial";

  explicit AtomicFile(Path path) : path_(std::move(path)) {
    std::error_code error;  // a link is followed, and stays a link
    target_ = std::filesystem::absolute(path_, error);
    if (!error) target_ = std::filesystem::weakly_canonical(target_, error);
    if (error) fail_to("write", path_, error.value());

    struct stat old{};
    const bool replaces = ::stat(target_.c_str(), &old) == 0;
    if (replaces && !S_ISREG(old.st_mode)) fail(path_, "it is not a regular file");
    std::random_device entropy;
    const std::uint64_t machine = std::uint64_t{machine_number()} << 32;
    do {
      partial_ = text(target_.string(), '.', machine | entropy(), suffix);
      file_ = Descriptor(::open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    } while (!file_ && errno == EEXIST);
    if (!file_) fail_to("write", path_);
    if (replaces) ::fchmod(file_.get(), old.st_mode & 0777);
  }
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() { ::unlink(partial_.c_str()); }

  void write(Index offset, const void* from, Index size) {
    for (Index done = 0; done < size;) {
      const Index put = ::pwrite(file_.get(), static_cast<const char*>(from) + done,
                                 InputFile::one_call(size - done), offset + done);
      if (put < 0 && errno != EINTR) fail_to("write", path_);
      done += std::max<Index>(put, 0);
    }
  }

  /// Replaces whatever has the name.
  void commit() {
    sync();
    rename();
  }

  /// Takes the name only if it is free, so that of several writers the first wins.
  void commit_if_absent() {
    sync();
    if (::link(partial_.c_str(), target_.c_str()) == 0) {
      sync_folder(target_.parent_path());
    } else if (!present(target_)) {
      rename();  // this file system has no hard links
    }
  }

 private:
  void sync() const {
    if (sync_to_disk(file_.get()) != 0) fail_to("write", path_);
  }

  void rename() const {
    if (::rename(partial_.c_str(), target_.c_str()) != 0) fail_to("write", path_);
    sync_folder(target_.parent_path());
  }

  Path path_, target_, partial_;
  Descriptor file_;
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

// The functions of system.hpp under Linux, macOS and their kin.
#pragma once

#include <manynets/io/system.hpp>

#if !defined(_WIN32)

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace manynets::inline MANYNETS_ISA::detail {

/// As `fsync`. Under macOS that leaves the bytes in the drive's cache, so the drive is flushed too,
/// on the file systems that can.
inline int sync_to_disk(int file) {
#ifdef F_FULLFSYNC
  if (::fcntl(file, F_FULLFSYNC) == 0) return 0;
#endif
  return ::fsync(file);
}

namespace os {

inline Error error_unless(bool succeeded) {
  return succeeded ? Error() : Error(errno, std::generic_category());
}

inline void close(Handle file) { ::close(file); }

inline std::string text_of(const Path& path) { return path.string(); }
inline std::string text_of(Error error) { return std::generic_category().message(error.value()); }

inline Error look(const Path& path, Kind& kind) {
  kind = Kind::Absent;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return error_unless(errno == ENOENT);
  kind = S_ISREG(status.st_mode) ? Kind::Regular : Kind::Other;
  return {};
}

inline Error make_absolute(Path& path) {
  Error error;
  path = std::filesystem::absolute(path, error);
  return error;
}

inline Error resolve(Path& path) {
  Error error = make_absolute(path);
  if (!error) path = std::filesystem::weakly_canonical(path, error);
  return error;
}

inline bool written_within(const Path& path, std::chrono::seconds age) {
  Error gone;
  return std::filesystem::last_write_time(path, gone) >
         std::filesystem::file_time_type::clock::now() - age;
}

inline void remove_file(const Path& path) { ::unlink(path.c_str()); }

inline Error make_folders(const Path& folder) {
  Error error;
  std::filesystem::create_directories(folder, error);
  return error;
}

inline Error list(const Path& folder, std::vector<Path>& names) {
  Error error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return error;
}

inline Error sync_names(const Path& folder) {
  const Descriptor handle(::open(folder.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY));
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  return error_unless(!handle || sync_to_disk(handle.get()) == 0 || errno == EINVAL);
}

inline Error free_bytes(const Path& folder, std::uint64_t& bytes) {
  Error error;
  bytes = std::filesystem::space(folder, error).available;
  return error;
}

inline Error open(const Path& path, int flags, Descriptor& file) {
  const int number = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  const Error error = error_unless(number >= 0);
  file = Descriptor(number);
  return error;
}

inline Error open_to_read(const Path& path, Descriptor& file, Index& size) {
  if (const Error error = open(path, O_RDONLY | O_NONBLOCK, file)) return error;
  struct stat status{};
  const Error error = error_unless(::fstat(file.get(), &status) == 0);
  size = S_ISREG(status.st_mode) ? status.st_size : -1;
  return error;
}

inline Error create_new(const Path& path, const Path& old, Descriptor& file) {
  const Error error = open(path, O_WRONLY | O_CREAT | O_EXCL, file);
  struct stat status{};
  if (!error && ::stat(old.c_str(), &status) == 0) ::fchmod(file.get(), status.st_mode & 0777);
  return error;
}

/// Some systems refuse to move 2 GiB at once.
inline std::size_t one_call(Index size) {
  return static_cast<std::size_t>(std::min<Index>(size, 1 << 30));
}

inline Error read_some(const Descriptor& file, Index offset, void* into, Index size, Index& moved) {
  do {
    moved = ::pread(file.get(), into, one_call(size), offset);
  } while (moved < 0 && errno == EINTR);
  return error_unless(moved >= 0);
}

inline Error write_some(const Descriptor& file, Index offset, const void* from, Index size,
                        Index& moved) {
  do {
    moved = ::pwrite(file.get(), from, one_call(size), offset);
  } while (moved < 0 && errno == EINTR);
  return error_unless(moved >= 0);
}

inline Error sync(const Descriptor& file) { return error_unless(sync_to_disk(file.get()) == 0); }

inline Error replace(Descriptor& /*file*/, const Path& from, const Path& to) {
  return error_unless(::rename(from.c_str(), to.c_str()) == 0);
}

inline Error claim(Descriptor& /*file*/, const Path& from, const Path& to) {
  return error_unless(::link(from.c_str(), to.c_str()) == 0);
}

inline Error open_to_lock(const Path& path, Descriptor& file) {
  return open(path, O_RDWR | O_CREAT, file);
}

inline Lock lock_byte(const Descriptor& file, Index offset, bool wait) {
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  range.l_start = offset;
  range.l_len = 1;
#ifdef F_OFD_SETLK  // these belong to the open file, so they also part threads of one process
  const int command = wait ? F_OFD_SETLKW : F_OFD_SETLK;
#else
  const int command = wait ? F_SETLKW : F_SETLK;
#endif
  while (::fcntl(file.get(), command, &range) != 0) {
    if (errno == EAGAIN || errno == EACCES) return Lock::Busy;
    if (errno != EINTR) return Lock::Unsupported;
  }
  return Lock::Taken;
}

inline std::string machine_name() {
  char name[256] = {};
  const Descriptor boot(::open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  if (!boot || ::read(boot.get(), name, sizeof name - 1) <= 0) ::gethostname(name, sizeof name - 1);
  return name;
}

inline Index installed_memory() { return ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGE_SIZE); }

}  // namespace os
}  // namespace manynets::inline MANYNETS_ISA::detail

#endif

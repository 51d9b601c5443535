// All that files and stores ask of the operating system. system_posix.hpp and system_windows.hpp
// each define these functions. A failure is returned, and an empty `Error` means success.
#pragma once

#include <manynets/core/config.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace manynets::inline MANYNETS_ISA::detail {

using Path = std::filesystem::path;

namespace os {

#if defined(_WIN32)
using Handle = std::intptr_t;
#else
using Handle = int;
#endif

inline void close(Handle file);

}  // namespace os

/// Owns an open file, which programs that this one starts do not inherit.
class Descriptor {
 public:
  explicit Descriptor(os::Handle number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (*this) os::close(number_);
  }

  os::Handle get() const { return number_; }
  explicit operator bool() const { return number_ != -1; }

 private:
  os::Handle number_;
};

namespace os {

using Error = std::error_code;

/// For messages. Under Windows these are UTF-8.
inline std::string text_of(const Path& path);
inline std::string text_of(Error error);

// ---- Names

enum class Kind : std::uint8_t { Absent, Regular, Other };

/// Follows links. That nothing is there is no error.
inline Error look(const Path& path, Kind& kind);
inline Error make_absolute(Path& path);
/// Makes the path absolute and follows its links. The file need not exist.
inline Error resolve(Path& path);
/// False if that cannot be told.
inline bool written_within(const Path& path, std::chrono::seconds age);
inline void remove_file(const Path& path);

/// The folder and its parents.
inline Error make_folders(const Path& folder);
inline Error list(const Path& folder, std::vector<Path>& names);
/// Makes the folder's list of names durable.
inline Error sync_names(const Path& folder);
inline Error free_bytes(const Path& folder, std::uint64_t& bytes);

// ---- Contents

/// Waits for nothing, even if this is a pipe. `size` is -1 for what is not a regular file.
inline Error open_to_read(const Path& path, Descriptor& file, Index& size);
/// Fails with `file_exists` if the name is taken. The file is meant to replace `old`, if any.
inline Error create_new(const Path& path, const Path& old, Descriptor& file);

/// These may move fewer than `size` bytes. A read that moves none has met the end of the file.
inline Error read_some(const Descriptor& file, Index offset, void* into, Index size, Index& moved);
inline Error write_some(const Descriptor& file, Index offset, const void* from, Index size,
                        Index& moved);
inline Error sync(const Descriptor& file);

/// Gives a file from `create_new` the name `to` in one step. It may close the file.
inline Error replace(Descriptor& file, const Path& from, const Path& to);
/// The same, if the name is free. The file may keep its old name as well.
inline Error claim(Descriptor& file, const Path& from, const Path& to);

// ---- Locks

enum class Lock : std::uint8_t { Taken, Busy, Unsupported };

/// Makes the file if need be.
inline Error open_to_lock(const Path& path, Descriptor& file);
/// The lock lasts until the file is closed or the process dies.
inline Lock lock_byte(const Descriptor& file, Index offset, bool wait);

// ---- The machine

/// Differs between the running kernels that share a file system.
inline std::string machine_name();
/// 0 or less if that is not known.
inline Index installed_memory();

}  // namespace os
}  // namespace manynets::inline MANYNETS_ISA::detail

#if defined(_WIN32)
#include <manynets/io/system_windows.hpp>
#else
#include <manynets/io/system_posix.hpp>
#endif

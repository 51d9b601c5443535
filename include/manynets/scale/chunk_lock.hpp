// The locks that keep a store's writers apart.
#pragma once

#include <manynets/io/file.hpp>

#include <optional>

namespace manynets::inline MANYNETS_ISA::detail {

/// A hold on one chunk, as a lock on one byte of the store's lock file. The system drops it when
/// the process dies. It only saves work from being done twice: chunks are replaced atomically, so
/// a file system without locks is still safe.
class ChunkLock {
 public:
  /// Empty if another writer has the chunk and `wait` is false.
  static std::optional<ChunkLock> take(const Path& path, Index chunk, bool wait) {
    Descriptor file;
    const os::Error error = os::open_to_lock(path, file);
    if (error == std::errc::permission_denied || error == std::errc::read_only_file_system ||
        error == std::errc::operation_not_permitted) {
      return ChunkLock(Descriptor(), error);  // a finished store may be read-only
    }
    check_io(error, "write", path);
    const os::Lock lock = os::lock_byte(file, chunk, wait);
    if (lock == os::Lock::Busy) return std::nullopt;
    return ChunkLock(lock == os::Lock::Taken ? std::move(file) : Descriptor());
  }

  /// False on a file system without locks.
  bool exclusive() const { return static_cast<bool>(file_); }

  /// To be called before any work on the chunk.
  void require_writable(const Path& folder) const { check_io(refusal_, "write", folder); }

 private:
  explicit ChunkLock(Descriptor file, os::Error refusal = {})
      : file_(std::move(file)), refusal_(refusal) {}
  Descriptor file_;
  os::Error refusal_;  // why the lock file could not be opened
};

}  // namespace manynets::inline MANYNETS_ISA::detail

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
    Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file && (errno == EACCES || errno == EROFS || errno == EPERM)) {
      return ChunkLock(Descriptor(), errno);  // a finished store may be read-only
    }
    if (!file) fail_to("write", path);
    struct flock range{};
    range.l_type = F_WRLCK;
    range.l_whence = SEEK_SET;
    range.l_start = chunk;
    range.l_len = 1;
#ifdef F_OFD_SETLK  // these belong to the open file, so they also part threads of one process
    const int command = wait ? F_OFD_SETLKW : F_OFD_SETLK;
#else
    const int command = wait ? F_SETLKW : F_SETLK;
#endif
    while (::fcntl(file.get(), command, &range) != 0) {
      if (errno == EAGAIN || errno == EACCES) return std::nullopt;
      if (errno != EINTR) return ChunkLock(Descriptor());
    }
    return ChunkLock(std::move(file));
  }

  /// False on a file system without locks.
  bool exclusive() const { return static_cast<bool>(file_); }

  /// To be called before any work on the chunk.
  void require_writable(const Path& folder) const {
    if (refusal_ != 0) fail_to("write", folder, refusal_);
  }

 private:
  explicit ChunkLock(Descriptor file, int refusal = 0)
      : file_(std::move(file)), refusal_(refusal) {}
  Descriptor file_;
  int refusal_;  // why the lock file could not be opened
};

}  // namespace manynets::inline MANYNETS_ISA::detail

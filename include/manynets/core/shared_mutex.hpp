// A lock for many readers or one writer.
#pragma once

#include <manynets/core/config.hpp>
#include <manynets/core/kernel32.hpp>

#include <shared_mutex>

namespace manynets::inline MANYNETS_ISA::detail {

#if defined(_WIN32)
/// Windows's own. MinGW's std::shared_mutex sets itself up on first use, and if two threads come
/// at once, one goes on without the lock.
class SharedMutex {
 public:
  SharedMutex() = default;
  SharedMutex(const SharedMutex&) = delete;
  SharedMutex& operator=(const SharedMutex&) = delete;

  void lock() { kernel32::acquire(&state_); }
  void unlock() { kernel32::release(&state_); }
  void lock_shared() { kernel32::acquire_shared(&state_); }
  void unlock_shared() { kernel32::release_shared(&state_); }

 private:
  void* state_ = nullptr;
};
#else
using SharedMutex = std::shared_mutex;
#endif

}  // namespace manynets::inline MANYNETS_ISA::detail

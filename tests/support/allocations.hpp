// Counts a thread's aligned allocations, which all buffers make. One file may include this.
#pragma once

#include <cstdlib>
#include <new>

inline thread_local long allocations = 0;

// NOLINTBEGIN(misc-definitions-in-headers)
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  void* aligned = nullptr;
  if (posix_memalign(&aligned, static_cast<std::size_t>(alignment), size) != 0)
    throw std::bad_alloc();
  return aligned;
}

[[gnu::noinline]] void operator delete(void* aligned, std::align_val_t /*alignment*/) noexcept {
  std::free(aligned);
}

void operator delete(void* aligned, std::size_t /*size*/, std::align_val_t alignment) noexcept {
  operator delete(aligned, alignment);
}
// NOLINTEND(misc-definitions-in-headers)

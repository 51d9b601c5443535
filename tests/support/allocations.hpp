// Counts a thread's aligned allocations, which all buffers make. One file may include this.
#pragma once

#include <cstdlib>
#include <cstring>
#include <new>

inline thread_local long allocations = 0;

// NOLINTBEGIN(misc-definitions-in-headers)
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  const auto step = static_cast<std::size_t>(alignment);
  char* start = static_cast<char*>(std::malloc(size + step));
  if (!start) throw std::bad_alloc();
  char* aligned = start + step - reinterpret_cast<std::size_t>(start) % step;
  std::memcpy(aligned - sizeof start, static_cast<void*>(&start), sizeof start);
  return aligned;
}

[[gnu::noinline]] void operator delete(void* aligned, std::align_val_t /*alignment*/) noexcept {
  if (!aligned) return;
  void* start = nullptr;
  std::memcpy(static_cast<void*>(&start), static_cast<char*>(aligned) - sizeof start, sizeof start);
  std::free(start);
}

void operator delete(void* aligned, std::size_t /*size*/, std::align_val_t alignment) noexcept {
  operator delete(aligned, alignment);
}
// NOLINTEND(misc-definitions-in-headers)

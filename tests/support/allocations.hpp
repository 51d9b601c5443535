// Counts a thread's aligned allocations, which all buffers make. One file may include this.
#pragma once

#include <cstdlib>
#include <new>

inline thread_local long allocations = 0;

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define MANYNETS_TEST_SANITIZER_ALLOCATES
#endif
#endif

// NOLINTBEGIN(misc-definitions-in-headers)
#ifdef MANYNETS_TEST_SANITIZER_ALLOCATES
// Clang's ThreadSanitizer lets no program replace the operators, but reports each allocation.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*data*/, std::size_t /*size*/) {
  ++allocations;
}
#else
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
#endif
// NOLINTEND(misc-definitions-in-headers)

// Scoped control of the calling thread's floating-point mode and flags.
#pragma once

#include <manynets/core/config.hpp>

#include <cfenv>
#include <cstdint>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace manynets::inline MANYNETS_ISA::detail {

/// The thread's floating-point mode and flags at the moment this was made.
class FloatMode {
 public:
#if defined(__SSE2__)
  void restore() const { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  FloatMode() { std::fegetenv(&saved_); }
  void restore() const { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

/// Puts the thread's mode and flags back when it goes out of scope.
class KeepFloatMode {
 public:
  KeepFloatMode() = default;
  KeepFloatMode(const KeepFloatMode&) = delete;
  KeepFloatMode& operator=(const KeepFloatMode&) = delete;
  ~KeepFloatMode() { before_.restore(); }

 private:
  FloatMode before_;
};

/// The mode that the library computes in: round to nearest, no traps, and denormals flushed to
/// zero, since they slow Adam down many times once a moment has decayed. A new thread inherits
/// its parent's mode for good, so never open a parallel region in this scope.
class WorkingFloatMode : KeepFloatMode {
 public:
  WorkingFloatMode() {
#if defined(__SSE2__)
    constexpr unsigned no_traps = 0x1F80, flush_results = 0x8000, flush_operands = 0x40;
    _mm_setcsr(no_traps | flush_results | flush_operands);
#elif defined(__aarch64__)
    constexpr std::uint64_t flush = 1 << 24;
    asm volatile("msr fpcr, %0" : : "r"(flush) : "memory");
#else
    std::fesetenv(FE_DFL_ENV);
#endif
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

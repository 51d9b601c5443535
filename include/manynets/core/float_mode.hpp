// Scoped control of the calling thread's floating-point mode and flags.
#pragma once

#include <manynets/core/config.hpp>

#include <cfenv>
#include <cstdint>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace manynets::inline MANYNETS_ISA::detail {

#if defined(__MINGW32__) && defined(__SSE2__)
/// MinGW computes log, pow and cos on the x87, which has flags and a mode of its own. Under Windows
/// its precision differs from one program to the next, and even between threads.
class X87Mode {
 public:
  X87Mode() {
    empty_registers();
    asm volatile("fnstenv %0\n\tfldenv %0" : "=m"(saved_));  // the first also masks the traps
  }
  void restore() const {
    empty_registers();
    asm volatile("fldenv %0" : : "m"(saved_) : "memory");
  }
  static void reset() {
    empty_registers();
    asm volatile("fninit" : : : "memory");
  }

 private:
  static void empty_registers() {
    asm volatile("" : : : "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)");
  }
  std::uint32_t saved_[7];
};
#else
struct X87Mode {
  void restore() const {}
  static void reset() {}
};
#endif

/// The thread's floating-point mode and flags at the moment this was made.
class FloatMode {
 public:
#if defined(__SSE2__)
  void restore() const {
    _mm_setcsr(saved_);
    x87_.restore();
  }

  /// The exceptions that had been raised.
  unsigned flags() const { return saved_ & 0x3F; }

 private:
  X87Mode x87_;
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

 protected:
  const FloatMode& before() const { return before_; }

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
    // The flags stay, since raising a cleared one is slow.
    _mm_setcsr(before().flags() | no_traps | flush_results | flush_operands);
    X87Mode::reset();
#elif defined(__aarch64__)
    constexpr std::uint64_t flush = 1 << 24;
    asm volatile("msr fpcr, %0" : : "r"(flush) : "memory");
#else
    std::fesetenv(FE_DFL_ENV);
#endif
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

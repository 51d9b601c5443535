// The build's instruction set, and the few compiler attributes that the library uses.
#pragma once

#if !defined(__GNUC__)
#error "manynets needs GCC or Clang"
#endif
#if __cplusplus < 202002L
#error "manynets needs C++20: compile with -std=c++20"
#endif
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#error "manynets needs IEEE arithmetic: remove -ffast-math, -Ofast and -ffinite-math-only"
#endif

// MANYNETS_ISA names an inline namespace, so that code built for two instruction sets never
// shares an inline function of ours. MANYNETS_PACK_BYTES is the width of a register, or 0 for one
// number. Define MANYNETS_SCALAR or MANYNETS_EMULATE_16_LANES to overrule the compiler's target.
#if defined(MANYNETS_SCALAR)
#define MANYNETS_ISA scalar
#define MANYNETS_PACK_BYTES 0
#elif defined(MANYNETS_EMULATE_16_LANES)
#define MANYNETS_ISA emulated
#define MANYNETS_PACK_BYTES 64
#elif defined(__AVX512F__) && defined(__AVX512DQ__)
#define MANYNETS_ISA avx512
#define MANYNETS_PACK_BYTES 64
#define MANYNETS_AVX512
#elif defined(__AVX2__) && defined(__FMA__)
#define MANYNETS_ISA avx2
#define MANYNETS_PACK_BYTES 32
#define MANYNETS_AVX2
#elif defined(__SSE2__)
#define MANYNETS_ISA sse2
#define MANYNETS_PACK_BYTES 16
#define MANYNETS_SSE2
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define MANYNETS_ISA neon
#define MANYNETS_PACK_BYTES 16
#define MANYNETS_NEON
#else
#define MANYNETS_ISA scalar
#define MANYNETS_PACK_BYTES 0
#endif

#define MANYNETS_INLINE [[gnu::always_inline]] inline
#define MANYNETS_NOINLINE [[gnu::noinline]]
#define MANYNETS_LAMBDA __attribute__((always_inline))
#define MANYNETS_UNROLL _Pragma("GCC unroll 32")
#define MANYNETS_KEEP_LOOP _Pragma("GCC unroll 1")
#define MANYNETS_QUOTE_(text) #text
#define MANYNETS_QUOTE(text) MANYNETS_QUOTE_(text)

#include <cstddef>

namespace manynets::inline MANYNETS_ISA {

/// Sizes and positions. The same type as `Eigen::Index`.
using Index = std::ptrdiff_t;

/// The instruction set that this build computes with, such as "avx2".
inline constexpr const char* instruction_set = MANYNETS_QUOTE(MANYNETS_ISA);

}  // namespace manynets::inline MANYNETS_ISA

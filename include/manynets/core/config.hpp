// What the library asks of a build, and the few compiler attributes that it uses.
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

#include <manynets/core/compiled.hpp>
#include <manynets/core/instruction_set.hpp>

// Forced inlining takes a third of the time to compile, and is in vain without optimisation.
#if (defined(__OPTIMIZE__) && !defined(MANYNETS_COMPILE_QUICKLY)) || defined(__CUDACC__)
#define MANYNETS_INLINE [[gnu::always_inline]] inline
#define MANYNETS_FLATTEN [[gnu::flatten]]
#define MANYNETS_LAMBDA __attribute__((always_inline))
#define MANYNETS_UNROLL MANYNETS_UNROLL_BY(32)
#else
#define MANYNETS_INLINE inline
#define MANYNETS_FLATTEN
#define MANYNETS_LAMBDA
#define MANYNETS_UNROLL
#endif
#define MANYNETS_NOINLINE [[gnu::noinline]]
#if defined(__CUDA_ARCH__)
#define MANYNETS_UNROLL_BY(times) _Pragma(MANYNETS_QUOTE(unroll times))
#elif defined(__NVCC__)  // its host pass knows neither pragma
#define MANYNETS_UNROLL_BY(times)
#else
#define MANYNETS_UNROLL_BY(times) _Pragma(MANYNETS_QUOTE(GCC unroll times))
#endif
#define MANYNETS_KEEP_LOOP MANYNETS_UNROLL_BY(1)

// Formulas that the GPU's kernels share with the CPU.
#if defined(__CUDACC__)
#define MANYNETS_ANYWHERE __host__ __device__
#else
#define MANYNETS_ANYWHERE
#endif
// Goes before a formula that is also called with types that only the CPU can run.
#if defined(__NVCC__)
#define MANYNETS_EVEN_FOR_HOST_TYPES _Pragma("nv_exec_check_disable")
#else
#define MANYNETS_EVEN_FOR_HOST_TYPES
#endif
#define MANYNETS_FORMULA [[gnu::always_inline]] MANYNETS_ANYWHERE inline

#define MANYNETS_QUOTE_(text) #text
#define MANYNETS_QUOTE(text) MANYNETS_QUOTE_(text)

#include <cstddef>

namespace manynets::inline MANYNETS_ISA {

/// Sizes and positions. The same type as `Eigen::Index`.
using Index = std::ptrdiff_t;

/// The instruction set that this build computes with, such as "avx2".
inline constexpr const char* instruction_set = MANYNETS_QUOTE(MANYNETS_PACKS);

}  // namespace manynets::inline MANYNETS_ISA

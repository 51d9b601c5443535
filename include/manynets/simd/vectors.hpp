// The operations that the compilers' vector extensions lack, for each instruction set.
#pragma once

#include <manynets/core/extent.hpp>

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(MANYNETS_AVX512) || defined(MANYNETS_AVX2)
#include <immintrin.h>
#elif defined(MANYNETS_SSE2)
#include <emmintrin.h>
#elif defined(MANYNETS_NEON)
#include <arm_neon.h>
#endif

namespace manynets::inline MANYNETS_ISA::detail::native {

template <class T>
inline constexpr int lanes = MANYNETS_PACK_BYTES / int{sizeof(T)};

#if defined(MANYNETS_AVX512) || defined(MANYNETS_NEON)
inline constexpr int registers = 32;
#else
inline constexpr int registers = 16;
#endif

template <class T, int Lanes>
struct VectorOf {
  using type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
};
template <class T, int Lanes = lanes<T>>
using Vector = typename VectorOf<T, Lanes>::type;
using Floats = Vector<float>;
using Doubles = Vector<double>;

template <class V>
MANYNETS_INLINE auto lane(const V& x, Index i) {
  return x[i];
}
template <class V, class T>
MANYNETS_INLINE void set_lane(V& x, Index i, T value) {
  x[i] = value;
}

/// The same bits as another type, and the same values.
template <class To, class V>
MANYNETS_INLINE To reinterpret(V x) {
  return __builtin_bit_cast(To, x);
}
template <class To, class V>
MANYNETS_INLINE void convert(const V& x, To& to) {
  to = __builtin_convertvector(x, To);
}

/// These lanes of `a` followed by `b`.
template <int... Lane, class V>
MANYNETS_INLINE V shuffle(V a, V b) {
#if defined(__NVCC__)  // it drops the dots from a builtin's arguments
  constexpr int size = sizeof...(Lane);
  return V{(Lane < size ? a[Lane % size] : b[Lane % size])...};
#else
  return __builtin_shufflevector(a, b, Lane...);
#endif
}

/// Hides where `x` came from, at no cost, so that the compiler cannot fuse the product that made
/// it into a later sum. It would do so in some inlined copies of a formula and not in others.
template <class V>
MANYNETS_INLINE V opaque(V x) {
#if defined(MANYNETS_HAS_FMA)
#if defined(MANYNETS_AVX512) || defined(MANYNETS_AVX2) || defined(MANYNETS_SSE2)
  asm("" : "+v"(x));
#elif defined(MANYNETS_NEON)
  asm("" : "+w"(x));
#else
  asm("" : "+m"(x));
#endif
#endif
  return x;
}

template <class V>
MANYNETS_INLINE V product(V a, V b) {
  return opaque(a * b);
}

// The portable forms. An overload further down takes over where the hardware has better.

template <class V>
MANYNETS_INLINE V fma(V a, V b, V c) {
#if defined(MANYNETS_HAS_FMA)
  for (int i = 0; i < int{sizeof(V) / sizeof(a[0])}; ++i) {
    if constexpr (std::same_as<V, Floats>) {
      c[i] = __builtin_fmaf(a[i], b[i], c[i]);
    } else {
      c[i] = __builtin_fma(a[i], b[i], c[i]);
    }
  }
  return c;
#else
  const V product = a * b;
  return product + c;
#endif
}

template <class V>
MANYNETS_INLINE V sqrt(V x) {
  for (int i = 0; i < int{sizeof(V) / sizeof(x[0])}; ++i) {
    if constexpr (std::same_as<V, Floats>) {
      x[i] = __builtin_sqrtf(x[i]);
    } else {
      x[i] = __builtin_sqrt(x[i]);
    }
  }
  return x;
}

// As on x86, both give `b` if either is NaN.
template <class V>
MANYNETS_INLINE V min(V a, V b) {
  return a < b ? a : b;
}
template <class V>
MANYNETS_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

/// The first `count` lanes from memory and zero in the others, which are not read.
template <class T>
MANYNETS_INLINE Vector<T> load_first(const T* from, Index count) {
  Vector<T> x{};
  for (int i = 0; i < lanes<T>; ++i) {
    if (i < count) x[i] = from[i];
  }
  return x;
}

template <class T>
MANYNETS_INLINE void store_first(T* to, Vector<T> x, Index count) {
  for (int i = 0; i < lanes<T>; ++i) {
    if (i < count) to[i] = x[i];
  }
}

template <class M>
MANYNETS_INLINE M opposite(M mask) {
  return ~mask;
}

/// Whether any lane of a comparison's result is true.
template <class M>
MANYNETS_INLINE bool any(M mask) {
#if defined(MANYNETS_AVX512)
  return _mm512_movepi32_mask(reinterpret<__m512i>(mask)) != 0;
#elif defined(MANYNETS_AVX2)
  return _mm256_movemask_epi8(reinterpret<__m256i>(mask)) != 0;
#else
  auto bits = mask[0];
  for (int i = 1; i < int{sizeof(M) / sizeof(mask[0])}; ++i) bits |= mask[i];
  return bits != 0;
#endif
}

#if defined(MANYNETS_AVX512)

// The forms with a full mask are the same instructions. They avoid GCC 12's false warnings about
// the undefined operand of the plain forms.
inline constexpr __mmask16 all16 = 0xFFFF;
inline constexpr __mmask8 all8 = 0xFF;

MANYNETS_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
MANYNETS_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
MANYNETS_INLINE Floats sqrt(Floats x) { return _mm512_maskz_sqrt_ps(all16, x); }
MANYNETS_INLINE Doubles sqrt(Doubles x) { return _mm512_maskz_sqrt_pd(all8, x); }
MANYNETS_INLINE Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(all16, a, b); }
MANYNETS_INLINE Doubles min(Doubles a, Doubles b) { return _mm512_maskz_min_pd(all8, a, b); }
MANYNETS_INLINE Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(all16, a, b); }
MANYNETS_INLINE Doubles max(Doubles a, Doubles b) { return _mm512_maskz_max_pd(all8, a, b); }
MANYNETS_INLINE Floats scale(Floats x, Floats n) { return _mm512_maskz_scalef_ps(all16, x, n); }
MANYNETS_INLINE Doubles scale(Doubles x, Doubles n) { return _mm512_maskz_scalef_pd(all8, x, n); }
#if !defined(MANYNETS_QUICK_DIVIDER)
MANYNETS_INLINE Floats reciprocal_estimate(Floats x) { return _mm512_maskz_rcp14_ps(all16, x); }
#endif
MANYNETS_INLINE Floats rsqrt_estimate(Floats x) { return _mm512_maskz_rsqrt14_ps(all16, x); }

MANYNETS_INLINE Floats load_first(const float* from, Index count) {
  // A masked load is slower if the whole register would cross into the next cache line.
  if (__builtin_constant_p(count) && count == 8)
    return _mm512_zextps256_ps512(_mm256_loadu_ps(from));
  if (__builtin_constant_p(count) && count == 4) return _mm512_zextps128_ps512(_mm_loadu_ps(from));
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), from);
}
MANYNETS_INLINE Doubles load_first(const double* from, Index count) {
  return _mm512_maskz_loadu_pd(static_cast<__mmask8>((1U << count) - 1), from);
}
MANYNETS_INLINE void store_first(float* to, Floats x, Index count) {
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), x);
}
MANYNETS_INLINE void store_first(double* to, Doubles x, Index count) {
  _mm512_mask_storeu_pd(to, static_cast<__mmask8>((1U << count) - 1), x);
}

MANYNETS_INLINE Floats repeat(const float* from, Fixed<4> /*count*/) {
  return _mm512_maskz_broadcast_f32x4(all16, _mm_loadu_ps(from));
}

#if defined(__AVX512BW__)
#define MANYNETS_HAS_PAIRS

// A lane that holds two bfloat16 is a pair. These are written in assembly, so that a program for
// any AVX-512 has them, and can ask the CPU when it runs.

/// Rounds the numbers of `low` and then those of `high`, to nearest.
MANYNETS_INLINE Floats pair_neighbours(Floats low, Floats high) {
  Floats pairs;
  asm volatile("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs) : "v"(low), "v"(high));
  return pairs;
}

template <int... Half>
MANYNETS_INLINE Floats zip_halves(Floats x, std::integer_sequence<int, Half...> /*halves*/) {
  const auto halves = reinterpret<Vector<std::uint16_t, 32>>(x);
  return reinterpret<Floats>(shuffle<(Half / 2 + Half % 2 * 16)...>(halves, halves));
}

/// Rounds each lane of `even` and of `odd` into that lane's pair.
MANYNETS_INLINE Floats pair_lanes(Floats even, Floats odd) {
  return zip_halves(pair_neighbours(even, odd), std::make_integer_sequence<int, 32>{});
}

/// `sum` plus the two products of the halves of `a` and `b`.
MANYNETS_INLINE Floats add_pairs(Floats a, Floats b, Floats sum) {
  asm volatile("vdpbf16ps %1, %2, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}
#endif

#elif defined(MANYNETS_AVX2)

MANYNETS_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
MANYNETS_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
MANYNETS_INLINE Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
MANYNETS_INLINE Doubles sqrt(Doubles x) { return _mm256_sqrt_pd(x); }
MANYNETS_INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
MANYNETS_INLINE Doubles min(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
MANYNETS_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
MANYNETS_INLINE Doubles max(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
MANYNETS_INLINE Floats rsqrt_estimate(Floats x) { return _mm256_rsqrt_ps(x); }

MANYNETS_INLINE Floats load_first(const float* from, Index count) {
  const __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  return _mm256_maskload_ps(from,
                            _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)), lane));
}
MANYNETS_INLINE Doubles load_first(const double* from, Index count) {
  const __m256i lane = _mm256_setr_epi64x(0, 1, 2, 3);
  return _mm256_maskload_pd(from, _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), lane));
}

/// In pieces, since a masked store is slow on AMD's processors.
MANYNETS_INLINE void store_first(float* to, Floats x, Index count) {
  __m128 rest = _mm256_castps256_ps128(x);
  if (count & 4) _mm_storeu_ps(to, rest), rest = _mm256_extractf128_ps(x, 1), to += 4;
  if (count & 2) std::memcpy(to, &rest, 8), rest = _mm_movehl_ps(rest, rest), to += 2;
  if (count & 1) _mm_store_ss(to, rest);
}

#elif defined(MANYNETS_SSE2)

MANYNETS_INLINE Floats sqrt(Floats x) { return _mm_sqrt_ps(x); }
MANYNETS_INLINE Doubles sqrt(Doubles x) { return _mm_sqrt_pd(x); }
MANYNETS_INLINE Floats min(Floats a, Floats b) { return _mm_min_ps(a, b); }
MANYNETS_INLINE Floats max(Floats a, Floats b) { return _mm_max_ps(a, b); }

#elif defined(MANYNETS_NEON)

MANYNETS_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
MANYNETS_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
MANYNETS_INLINE Floats sqrt(Floats x) { return vsqrtq_f32(x); }
MANYNETS_INLINE Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }

#endif

}  // namespace manynets::inline MANYNETS_ISA::detail::native

// What a pack is made of: the compiler's vector types, or one plain number.
#pragma once

#include <manynets/core/extent.hpp>

#if defined(__FMA__) || defined(__FP_FAST_FMA) || defined(__ARM_FEATURE_FMA)
#define MANYNETS_HAS_FMA
#endif

#if MANYNETS_PACK_BYTES > 0
#include <manynets/simd/vectors.hpp>
#else
#include <manynets/simd/one_lane.hpp>
#endif

namespace manynets::inline MANYNETS_ISA::detail::native {

/// Keeps an address in one register. An FMA that reads from base + index costs twice the slots.
template <class T>
MANYNETS_INLINE T* opaque_address(T* address) {
  asm("" : "+r"(address));
  return address;
}

// Only a set that is faster with these than with its divider has them. The estimates of 1 / x and
// 1 / sqrt(x) have 12 bits or more, and the quick 1 / x and sqrt(x) miss only the last.
void reciprocal_estimate(...);
void rsqrt_estimate(...);
void quick_reciprocal(...);
void quick_sqrt(...);

// Only some sets can multiply by 2^n, load a few numbers into all lanes at once, or multiply in
// bfloat16.
void scale(...);
void repeat(...);
void pair_lanes(...);
void pair_neighbours(...);
void add_pairs(...);

// The result's type is checked because Clang converts between vectors of one size implicitly.
template <class V>
concept HasReciprocalEstimate = std::same_as<decltype(native::reciprocal_estimate(V{})), V>;
template <class V>
concept HasRsqrtEstimate = std::same_as<decltype(native::rsqrt_estimate(V{})), V>;
template <class V>
concept HasQuickFunctions = std::same_as<decltype(native::quick_reciprocal(V{})), V>;
template <class V>
concept HasScale = std::same_as<decltype(native::scale(V{}, V{})), V>;
template <class V>
concept HasPairs = std::same_as<decltype(native::add_pairs(V{}, V{}, V{})), V>;
template <class T, Index Count>
concept HasRepeat =
    std::same_as<decltype(native::repeat(static_cast<const T*>(nullptr), Fixed<Count>{})),
                 Vector<T>>;

/// Whether this CPU can run `add_pairs`.
inline bool cpu_has_pairs() {
#if defined(MANYNETS_HAS_PAIRS)
  return __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

}  // namespace manynets::inline MANYNETS_ISA::detail::native

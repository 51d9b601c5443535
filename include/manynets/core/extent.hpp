// Sizes that are known either at compile time or at run time.
#pragma once

#include <manynets/core/config.hpp>

#include <concepts>
#include <type_traits>

namespace manynets::inline MANYNETS_ISA {

/// A width that is given at run time. It equals `Eigen::Dynamic`.
inline constexpr int Dynamic = -1;

/// The number types that the library computes with.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

namespace detail {

/// A size in a type. It converts to `Index`, so one loop serves both kinds of size.
template <Index N>
using Fixed = std::integral_constant<Index, N>;

template <class E>
concept IsFixed = !std::integral<E>;

template <int N>
using Extent = std::conditional_t<N == Dynamic, Index, Fixed<N>>;

template <int N>
constexpr Extent<N> extent([[maybe_unused]] Index size) {
  if constexpr (N == Dynamic) {
    return size;
  } else {
    return {};
  }
}

/// N times `size`, fixed if `size` is.
template <Index N, class E>
constexpr auto times(E size) {
  if constexpr (IsFixed<E>) {
    return Fixed<N * E::value>{};
  } else {
    return N * size;
  }
}

/// The same for N more than `size`.
template <Index N, class E>
constexpr auto plus(E size) {
  if constexpr (IsFixed<E>) {
    return Fixed<N + E::value>{};
  } else {
    return N + size;
  }
}

/// How many groups of `group` hold `size` things.
constexpr Index groups_of(Index group, Index size) { return size / group + (size % group != 0); }

template <Index Group, class E>
constexpr auto groups_of(E size) {
  if constexpr (IsFixed<E>) {
    return Fixed<groups_of(Group, E::value)>{};
  } else {
    return groups_of(Group, size);
  }
}

/// An `Index` as the standard containers want it.
constexpr std::size_t to_size(Index size) { return static_cast<std::size_t>(size); }

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

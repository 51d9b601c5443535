// Packs that G models share. Lane l belongs to model l % G, so a pack is a row of groups, and a
// group holds one number of each model. Every function here moves whole groups.
#pragma once

#include <manynets/simd/transpose.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// The groups in a pack, and so the lanes that each model has.
template <Real T, Index G>
inline constexpr Index share = lanes<T> / G;

/// It converts to a pack of copies, as a plain number does, and that too takes only a load.
template <Real T, Index G>
struct [[gnu::may_alias]] Group {
  T numbers[to_size(G)];

  MANYNETS_INLINE operator Pack<T>() const {
    if constexpr (G == 1) {
      return numbers[0];
    } else if constexpr (native::HasRepeat<T, G>) {
      return Pack<T>(native::repeat(numbers, Fixed<G>{}));
    } else {
      return pack_of<T>([this](Index lane) MANYNETS_LAMBDA { return numbers[lane % G]; });
    }
  }
};

template <Index G, Real T>
MANYNETS_INLINE const Group<T, G>* groups(const Pack<T>* packs) {
  return reinterpret_cast<const Group<T, G>*>(packs);
}

/// 0, 1, 2, ... in the groups.
template <Real T, Index G>
MANYNETS_INLINE Pack<T> group_numbers() {
  return pack_of<T>([](Index lane) MANYNETS_LAMBDA { return lane / G; });
}

template <int First, int G, Real T, int... Lane>
MANYNETS_INLINE Pack<T> repeat_lanes(Pack<T> x, std::integer_sequence<int, Lane...> /*lanes*/) {
  return Pack<T>(native::shuffle<(First + Lane % G)...>(x.native, x.native));
}

/// Adds the groups of `x`, one after another, to each group of `sum`.
template <Index G, int First = 0, Real T>
MANYNETS_INLINE Pack<T> add_groups(Pack<T> sum, Pack<T> x) {
  if constexpr (First == lanes<T>) {
    return sum;
  } else {
    return add_groups<G, First + G>(
        sum + repeat_lanes<First, G>(x, std::make_integer_sequence<int, lanes<T>>{}), x);
  }
}

template <int From, class V, int... Lane>
MANYNETS_INLINE V alternate(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return native::shuffle<(From + Lane / 2 + Lane % 2 * int{sizeof...(Lane)})...>(a, b);
}

/// Makes G packs of groups, in place, from a pack of consecutive numbers of each model.
template <Index G, Real T>
MANYNETS_INLINE void zip(Pack<T>* packs) {
  constexpr auto each_lane = std::make_integer_sequence<int, lanes<T>>{};
  MANYNETS_UNROLL
  for (Index round = 1; round < G; round *= 2) {
    Pack<T> before[to_size(G)];
    MANYNETS_UNROLL
    for (Index i = 0; i < G; ++i) before[i] = packs[i];
    MANYNETS_UNROLL
    for (Index i = 0; i < G / 2; ++i) {
      const auto a = before[i].native, b = before[i + G / 2].native;
      packs[2 * i].native = alternate<0>(a, b, each_lane);
      packs[2 * i + 1].native = alternate<lanes<T> / 2>(a, b, each_lane);
    }
  }
}

/// Transposes a square of groups. Its rows are `from(i)` for i below `rows`, and the last of those
/// again. Row j of the result goes to `to(j, pack)`, for j below `columns`.
template <Index G, class Rows, class Columns, class From, class To>
MANYNETS_INLINE void turn_square(Rows rows, Columns columns, const From& from, const To& to) {
  using P = std::remove_cvref_t<decltype(from(0))>;
  constexpr Index side = P::lanes / G;
  P square[to_size(side)];
  MANYNETS_UNROLL
  for (Index i = 0; i < side; ++i) square[i] = from(std::min<Index>(i, rows - 1));
  transpose<G>(square);
  MANYNETS_UNROLL
  for (Index j = 0; j < side; ++j) {
    if (j < columns) to(j, square[j]);
  }
}

/// Calls `body(first, count)` on runs of up to `Side` that cover `size`. A whole run's count is
/// fixed, and so is the last one's if `size` is.
template <Index Side, class Size, class Body>
MANYNETS_INLINE void in_runs_of(Size size, const Body& body) {
  const Index whole = size - size % Side;
  MANYNETS_KEEP_LOOP
  for (Index first = 0; first < whole; first += Side) body(first, Fixed<Side>{});
  if constexpr (!IsFixed<Size>) {
    if (whole < size) body(whole, size - whole);
  } else if constexpr (Size::value % Side > 0) {
    body(whole, Fixed<Size::value % Side>{});
  }
}

}  // namespace manynets::inline MANYNETS_ISA::detail

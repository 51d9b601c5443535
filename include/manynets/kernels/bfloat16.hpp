// The wide products of one model with its units in the lanes, on operands that are rounded to
// bfloat16. A lane of an operand holds two consecutive terms, and one instruction adds both their
// products to a sum in float.
#pragma once

#include <manynets/kernels/multiply.hpp>
#include <manynets/kernels/units.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// With fewer inputs or units than this, rounding the operands costs more than it saves.
inline constexpr Index least_rounded = 32;

template <class E>
inline constexpr bool may_be_wide = true;
template <Index N>
inline constexpr bool may_be_wide<Fixed<N>> = N >= least_rounded;

/// Whether a matrix between these `Units` may be multiplied in bfloat16, and whether it is.
template <class A, class B>
inline constexpr bool may_round =
    native::HasPairs<native::Vector<typename A::Scalar>> && A::models == 1 &&
    may_be_wide<decltype(A::size)> && may_be_wide<decltype(B::size)>;

template <Real T, class A, class B>
MANYNETS_INLINE bool rounds(const UnitScratch<T>& scratch, A a, B b) {
  return scratch.bfloat16 && a.size >= least_rounded && b.size >= least_rounded;
}

/// Pairs each even row of packs with the next, or with zeros if there is none.
template <class B, Real T>
MANYNETS_NOINLINE void pair_rows(const B& rows, Pack<T>* to) {
  const B from = rows;
  const auto put = [&](Index row, const auto& odd) MANYNETS_LAMBDA {
    for (Index j = 0; j < from.columns; ++j) {
      (to++)->native = native::pair_lanes(from(row, j).native, Pack<T>(odd(row + 1, j)).native);
    }
  };
  for (Index row = 0; row + 1 < from.rows; row += 2) put(row, from);
  if (from.rows % 2 != 0) put(from.rows - 1, Zeros{});
}

/// Pairs the neighbours in packs j and j + 1 of a row of `size` numbers, with zeros past its end.
template <class B>
MANYNETS_INLINE auto paired_at(const B& from, Index row, Index j, Index size) {
  using P = std::remove_cvref_t<decltype(from(0, 0))>;
  const Index rest = size - j * P::lanes;
  if (rest >= 2 * P::lanes)
    return P(native::pair_neighbours(from(row, j).native, from(row, j + 1).native));
  const P low = P::load(scalars(&from(row, j)), std::min(rest, P::lanes));
  const P high = rest > P::lanes ? P::load(scalars(&from(row, j + 1)), rest - P::lanes) : P(0);
  return P(native::pair_neighbours(low.native, high.native));
}

/// Does so for whole rows.
template <class B, class Size, Real T>
MANYNETS_NOINLINE void pair_columns(const B& rows, Size size, Pack<T>* to) {
  const B from = rows;
  for (Index row = 0; row < from.rows; ++row) {
    for (Index j = 0; j < from.columns; j += 2) *to++ = paired_at(from, row, j, size);
  }
}

/// The transpose of that: `to` gets a row of packs for each pair.
template <class B, class Size, Real T>
MANYNETS_NOINLINE void pair_and_turn(const B& rows, Size size, Pack<T>* to) {
  const B from = rows;
  turn<1>(
      from.rows, groups_of<2>(size),
      [&](Index row, Index j) MANYNETS_LAMBDA { return paired_at(from, row, 2 * j, size); },
      block(to, groups_of<2>(size), groups_of<lanes<T>>(from.rows)));
}

/// c = start + a b, where `a` has `depth` numbers in each row and `b` is paired.
template <class C, class A, class Depth, class Start, Real T>
MANYNETS_INLINE void multiply_in_bfloat16(const C& c, const A& a, Depth depth, const Pack<T>* b,
                                          const Start& start, UnitScratch<T>& scratch) {
  const auto pairs = groups_of<2>(depth);
  const auto stride = groups_of<2>(a.columns);
  Pack<T>* left = scratch.left.take(a.rows * stride);
  pair_columns(a, depth, left);
  multiply_packs(c, Product{Pairs{block(scalars(left), a.rows, pairs, times<lanes<T>>(stride))},
                            block(b, pairs, c.columns), start});
}

/// c = a' b, or with `add` c + a' b.
template <class C, class A, class B, Real T>
MANYNETS_INLINE void outer_in_bfloat16(const C& c, const A& a, const B& b, bool add,
                                       UnitScratch<T>& scratch) {
  constexpr Index most_rows = 128;  // whose operands stay in the first cache
  for (Index first = 0; first < a.rows; first += most_rows) {
    const Index rows = std::min<Index>(most_rows, a.rows - first), pairs = groups_of(2, rows);
    Pack<T>* left = scratch.left.take(pairs * a.columns);
    Pack<T>* right = scratch.right.take(pairs * b.columns);
    pair_rows(a.slice(first, rows), left);
    pair_rows(b.slice(first, rows), right);
    const auto terms = block(scalars(left), pairs, c.rows, times<lanes<T>>(a.columns));
    multiply_packs(c, Product{Pairs{terms.transposed()}, block(right, pairs, b.columns),
                              Optional<C>{c, add || first > 0}});
  }
}

}  // namespace manynets::inline MANYNETS_ISA::detail

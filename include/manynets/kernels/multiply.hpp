// The register-tiled product behind every layer.
#pragma once

#include <manynets/kernels/block.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

// A tile's sums, one row of b and one element of a must all fit in registers. A lone row takes a
// wider tile, so that enough independent sums hide the latency of an FMA.
inline constexpr Index tile_rows = 4;
inline constexpr Index tile_columns = native::registers == 32 ? 6 : 3;
inline constexpr Index lone_row_columns = native::registers == 32 ? 16 : 8;

template <Index Rows, Index Columns, class C, class A, class B, class Start>
MANYNETS_INLINE void multiply_tile(Index row, Index column, const C& c, const A& a, const B& b,
                                   const Start& start) {
  using P = std::remove_reference_t<decltype(c(0, 0))>;
  P sums[to_size(Rows)][to_size(Columns)];
  MANYNETS_UNROLL
  for (Index i = 0; i < Rows; ++i) {
    MANYNETS_UNROLL
    for (Index j = 0; j < Columns; ++j) sums[i][j] = P(start(row + i, column + j));
  }
  const Index depth = a.columns;
  MANYNETS_KEEP_LOOP
  for (Index k = 0; k < depth; ++k) {
    MANYNETS_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      const P left(a(row + i, k));
      MANYNETS_UNROLL
      for (Index j = 0; j < Columns; ++j) sums[i][j] = fma(left, P(b(k, column + j)), sums[i][j]);
    }
  }
  MANYNETS_UNROLL
  for (Index i = 0; i < Rows; ++i) {
    MANYNETS_UNROLL
    for (Index j = 0; j < Columns; ++j) c(row + i, column + j) = sums[i][j];
  }
}

/// Covers `size` columns by calls of `tile(first, Fixed<width>)` with widths up to `Widest`. A
/// fixed size is cut evenly, and any other by ever narrower tiles.
template <Index Widest, class Size, class Tile>
MANYNETS_INLINE void cover(Size size, const Tile& tile, Index first = 0) {
  if constexpr (IsFixed<Size>) {
    constexpr Index width = groups_of(groups_of(Widest, Size::value), Size::value);
    MANYNETS_KEEP_LOOP
    for (; first + width <= Size::value; first += width) {
      tile(first, Fixed<width>{});
    }
    if constexpr (Size::value % width != 0) tile(first, Fixed<Size::value % width>{});
  } else {
    for (; first + Widest <= size; first += Widest) tile(first, Fixed<Widest>{});
    if constexpr (Widest > 1) cover<(Widest > 4 ? 4 : Widest - 1)>(size, tile, first);
  }
}

}  // namespace detail

/// c = start + a b. The elements of `c` are packs; those of the others are packs or plain numbers,
/// which stand in every lane. `start` may be `c` itself. Each element is summed in order, one FMA
/// a term, so its bits do not depend on the tiling or on the other sizes.
template <class C, class A, class B, class Start = detail::Zeros>
MANYNETS_NOINLINE void multiply(const C c, const A a, const B b, const Start start = {}) {
  using namespace detail;
  const Index rows = c.rows;
  const Index tiled = rows - rows % tile_rows;
  if (tiled > 0) {
    cover<tile_columns>(c.columns, [&](Index column, auto width) MANYNETS_LAMBDA {
      MANYNETS_KEEP_LOOP
      for (Index row = 0; row < tiled; row += tile_rows) {
        multiply_tile<tile_rows, width>(row, column, c, a, b, start);
      }
    });
  }
  MANYNETS_KEEP_LOOP
  for (Index row = tiled; row < rows; ++row) {
    cover<lone_row_columns>(c.columns, [&](Index column, auto width) MANYNETS_LAMBDA {
      multiply_tile<1, width>(row, column, c, a, b, start);
    });
  }
}

}  // namespace manynets::inline MANYNETS_ISA

// The register-tiled product behind every layer.
#pragma once

#include <manynets/kernels/block.hpp>

#include <algorithm>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// A tile is `Height` rows high, or as high as a lower block of fixed height.
template <Index Height, class Rows>
inline constexpr Index tile_rows = Height;
template <Index Height, Index Rows>
inline constexpr Index tile_rows<Height, Fixed<Rows>> = std::min(Rows, Height);

/// The sums take three quarters of the registers, and the operands the rest.
constexpr Index tile_columns(Index rows) {
  return std::min<Index>(native::registers * 3 / 4 / rows, native::registers / 2);
}

/// start + a b, not yet computed. As the start of another product it shares that one's registers.
template <class A, class B, class Start>
struct Product {
  A a;
  B b;
  Start start;
};
template <class A, class B, class Start>
Product(A, B, Start) -> Product<A, B, Start>;

template <class P, std::size_t Rows, std::size_t Columns, class Start>
MANYNETS_INLINE void fill_tile(P (&sums)[Rows][Columns], Index row, Index column,
                               const Start& start) {
  MANYNETS_UNROLL
  for (Index i = 0; i < Index{Rows}; ++i) {
    MANYNETS_UNROLL
    for (Index j = 0; j < Index{Columns}; ++j) sums[i][j] = P(start(row + i, column + j));
  }
}

/// A block, or zeros if it is not wanted. Choosing at run time lets both share one kernel.
template <class B>
struct Optional {
  B block;
  bool wanted;
};

template <class P, std::size_t Rows, std::size_t Columns, class B>
MANYNETS_INLINE void fill_tile(P (&sums)[Rows][Columns], Index row, Index column,
                               const Optional<B>& start) {
  if (start.wanted) return fill_tile(sums, row, column, start.block);
  fill_tile(sums, row, column, Zeros{});
}

/// Keeps an operand in a register if it has several uses. GCC would load it again for each.
template <Index Uses, class P>
MANYNETS_INLINE P held(P operand) {
  return Uses > 1 ? P(native::opaque(operand.native)) : operand;
}

/// The operands of the tile's shorter side stay in registers while the others pass.
template <class P, std::size_t Rows, std::size_t Columns, class A, class B>
MANYNETS_INLINE void add_term(P (&sums)[Rows][Columns], Index row, Index column, Index k,
                              const A& a, const B& b) {
  constexpr bool wide = Rows < Columns;
  constexpr Index shorter = wide ? Rows : Columns, longer = wide ? Columns : Rows;
  P kept[to_size(shorter)];
  MANYNETS_UNROLL
  for (Index i = 0; i < shorter; ++i) {
    kept[i] = held<longer>(wide ? P(a(row + i, k)) : P(b(k, column + i)));
  }
  MANYNETS_UNROLL
  for (Index j = 0; j < longer; ++j) {
    const P passing = held<shorter>(wide ? P(b(k, column + j)) : P(a(row + j, k)));
    MANYNETS_UNROLL
    for (Index i = 0; i < shorter; ++i) {
      P& sum = wide ? sums[i][j] : sums[j][i];
      sum = fma(kept[i], passing, sum);
    }
  }
}

template <class P, std::size_t Rows, std::size_t Columns, class... Parts>
MANYNETS_INLINE void fill_tile(P (&sums)[Rows][Columns], Index row, Index column,
                               const Product<Parts...>& product) {
  fill_tile(sums, row, column, product.start);
  const Index depth = product.a.columns;
  if constexpr (Rows * Columns == 1 && IsFixed<decltype(product.a.columns)>) {
    MANYNETS_UNROLL_BY(16)  // counting would be most of the work
    for (Index k = 0; k < depth; ++k) add_term(sums, row, column, k, product.a, product.b);
  } else {
    MANYNETS_KEEP_LOOP
    for (Index k = 0; k < depth; ++k) add_term(sums, row, column, k, product.a, product.b);
  }
}

template <Index Rows, Index Columns, class C, class Value>
MANYNETS_INLINE void multiply_tile(Index row, Index column, const C& c, const Value& value) {
  std::remove_reference_t<decltype(c(0, 0))> sums[to_size(Rows)][to_size(Columns)];
  fill_tile(sums, row, column, value);
  MANYNETS_UNROLL
  for (Index i = 0; i < Rows; ++i) {
    MANYNETS_UNROLL
    for (Index j = 0; j < Columns; ++j) {
      if constexpr (std::is_reference_v<decltype(c(0, 0))>) {
        c(row + i, column + j) = sums[i][j];
      } else {
        c.set(row + i, column + j, sums[i][j]);
      }
    }
  }
}

/// Calls `body(Fixed<size>{})`, for a size from `Least` to `Most`.
template <Index Least, Index Most, class Body>
MANYNETS_INLINE void as_fixed(Index size, const Body& body) {
  if constexpr (Least == Most) {
    body(Fixed<Least>{});
  } else {
    constexpr Index middle = (Least + Most) / 2;
    size <= middle ? as_fixed<Least, middle>(size, body) : as_fixed<middle + 1, Most>(size, body);
  }
}

/// Covers `size` columns by calls of `tile(first, Fixed<width>)`, with widths up to `Widest` that
/// are about even. So a size that is known only at run time gets the same kernels as a fixed one.
template <Index Widest, class Size, class Tile>
MANYNETS_INLINE void cover(Size size, const Tile& tile) {
  if constexpr (IsFixed<Size>) {
    constexpr Index count = groups_of(Widest, Size::value), width = Size::value / count;
    constexpr Index wider = Size::value % count * (width + 1);
    if constexpr (wider > 0) {
      MANYNETS_KEEP_LOOP
      for (Index at = 0; at < wider; at += width + 1) tile(at, Fixed<width + 1>{});
    }
    MANYNETS_KEEP_LOOP
    for (Index at = wider; at < Size::value; at += width) tile(at, Fixed<width>{});
  } else {
    constexpr Index most = std::min<Index>(Widest, 8);  // more would run out of address registers
    MANYNETS_KEEP_LOOP
    for (Index first = 0, width = 0; first < size; first += width) {
      const Index left = size - first;
      width = left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
      as_fixed<1, most>(width, [&](auto fixed) MANYNETS_LAMBDA { tile(first, fixed); });
    }
  }
}

/// c = value, in tiles of up to `Tallest` rows and `Widest` columns.
template <Index Tallest, Index Widest, class C, class Value>
MANYNETS_INLINE void fill_in_tiles(const C& c, const Value& value) {
  constexpr Index height = tile_rows<Tallest, decltype(c.rows)>;
  const Index rows = c.rows;
  const Index tiled = rows - rows % height;
  const auto bands = [&]<Index Height>(Fixed<Height>, Index first, Index end) MANYNETS_LAMBDA {
    MANYNETS_KEEP_LOOP
    for (Index row = first; row < end; row += Height) {
      cover<std::min(Widest, tile_columns(Height))>(
          c.columns, [&](Index column, auto width)
                         MANYNETS_LAMBDA { multiply_tile<Height, width>(row, column, c, value); });
    }
  };
  bands(Fixed<height>{}, 0, tiled);
  if constexpr (height > 1) bands(Fixed<1>{}, tiled, rows);
}

}  // namespace detail

/// c = start + a b. The elements of `c` are packs; those of the others are packs or plain numbers,
/// which stand in every lane. `start` may be `c` itself. Each element is summed in order, one FMA
/// a term, so its bits do not depend on the tiling or on the other sizes.
template <class C, class A, class B, class Start = detail::Zeros>
MANYNETS_NOINLINE void multiply(const C& result, const A& a, const B& b, const Start& start = {}) {
  // Local copies stay in registers. Passing by value would stall on wide copies of fresh fields.
  const C c = result;
  const detail::Product product{a, b, start};
  detail::fill_in_tiles<4, detail::native::registers>(c, product);
}

}  // namespace manynets::inline MANYNETS_ISA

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
  const auto from = corner<(Rows * Columns > 2)>(start, row, column);
  MANYNETS_UNROLL
  for (Index i = 0; i < Index{Rows}; ++i) {
    MANYNETS_UNROLL
    for (Index j = 0; j < Index{Columns}; ++j) sums[i][j] = P(from(i, j));
  }
}

/// A block, or zeros if it is not wanted. Choosing at run time lets both share one kernel.
template <class B>
struct Optional {
  B block;
  bool wanted;
};
template <class B>
Optional(B, bool) -> Optional<B>;

/// A block of pairs of bfloat16. The other operand of its product must hold such pairs too.
template <class B>
struct Pairs : B {
  static constexpr bool paired = true;
};
template <class B>
Pairs(B) -> Pairs<B>;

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
template <class A, class P, std::size_t Rows, std::size_t Columns, class Left, class Right>
MANYNETS_INLINE void add_term(P (&sums)[Rows][Columns], const Left& left, const Right& right,
                              Index k) {
  constexpr bool wide = Rows < Columns;
  constexpr Index shorter = wide ? Rows : Columns, longer = wide ? Columns : Rows;
  P kept[to_size(shorter)];
  MANYNETS_UNROLL
  for (Index i = 0; i < shorter; ++i) {
    kept[i] = held<longer>(wide ? P(left(i, k)) : P(right(k, i)));
  }
  MANYNETS_UNROLL
  for (Index j = 0; j < longer; ++j) {
    const P passing = held<shorter>(wide ? P(right(k, j)) : P(left(j, k)));
    MANYNETS_UNROLL
    for (Index i = 0; i < shorter; ++i) {
      P& sum = wide ? sums[i][j] : sums[j][i];
      if constexpr (requires { A::paired; }) {
        sum.native = native::add_pairs(kept[i].native, passing.native, sum.native);
      } else if constexpr (std::same_as<A, Ones>) {
        sum += wide ? passing : kept[i];
      } else {
        sum = fma(kept[i], passing, sum);
      }
    }
  }
}

template <class P, std::size_t Rows, std::size_t Columns, class A, class... Parts>
MANYNETS_INLINE void fill_tile(P (&sums)[Rows][Columns], Index row, Index column,
                               const Product<A, Parts...>& product) {
  fill_tile(sums, row, column, product.start);
  const auto a = corner<(Rows * Columns > 2)>(product.a, row, 0);
  const auto b = corner<(Rows * Columns > 2)>(product.b, 0, column);
  const Index depth = product.a.columns;
  // The smaller the tile, the more of the work would be counting.
  if constexpr (Rows * Columns <= 2 && IsFixed<decltype(product.a.columns)>) {
    MANYNETS_UNROLL_BY(16)
    for (Index k = 0; k < depth; ++k) add_term<A>(sums, a, b, k);
  } else if constexpr (Rows * Columns <= 8) {
    MANYNETS_UNROLL_BY(4)
    for (Index k = 0; k < depth; ++k) add_term<A>(sums, a, b, k);
  } else {
    MANYNETS_KEEP_LOOP
    for (Index k = 0; k < depth; ++k) add_term<A>(sums, a, b, k);
  }
}

template <Index Rows, Index Columns, class C, class Value>
MANYNETS_INLINE void multiply_tile(Index row, Index column, const C& c, const Value& value) {
  std::remove_reference_t<decltype(c(0, 0))> sums[to_size(Rows)][to_size(Columns)];
  const auto to = corner<(Rows * Columns > 2)>(c, row, column);
  fill_tile(sums, row, column, value);
  MANYNETS_UNROLL
  for (Index i = 0; i < Rows; ++i) {
    MANYNETS_UNROLL
    for (Index j = 0; j < Columns; ++j) to(i, j) = sums[i][j];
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

/// c = value, where `c` has few columns and many rows, as with units in the lanes. The fewer the
/// columns, the taller the tiles must be to keep the multipliers busy.
template <class C, class Value>
MANYNETS_NOINLINE void multiply_columns(const C& result, const Value& unsummed) {
  const C c = result;  // local copies stay in registers
  const Value value = unsummed;
  constexpr Index sums = native::registers * 3 / 4;
  cover<sums / 4>(c.columns, [&](Index column, auto width) MANYNETS_LAMBDA {
    constexpr Index height = tile_rows<(8 * width <= sums && width < 3 ? 8 : 4), decltype(c.rows)>;
    const Index rows = c.rows;
    Index row = 0;
    MANYNETS_KEEP_LOOP
    for (; row + height <= rows; row += height) multiply_tile<height, width>(row, column, c, value);
    if constexpr (!IsFixed<decltype(c.rows)>) {
      MANYNETS_KEEP_LOOP
      for (; row < rows; ++row) multiply_tile<1, width>(row, column, c, value);
    } else if constexpr (constexpr Index rest = decltype(c.rows)::value % height; rest > 0) {
      multiply_tile<rest, width>(row, column, c, value);
    }
  });
}

/// The same. A single row of known width is inlined, since a call would take as long as it does.
template <class C, class Value>
MANYNETS_INLINE void multiply_packs(const C& c, const Value& value) {
  if constexpr (IsFixed<decltype(c.columns)>) {
    if constexpr (constexpr Index width = decltype(c.columns)::value; width <= 4) {
      const Index rows = c.rows;
      if (__builtin_constant_p(rows) && rows == 1) return multiply_tile<1, width>(0, 0, c, value);
    }
  }
  multiply_columns(c, value);
}

}  // namespace detail

/// c = start + a b. The elements of `c` are packs; those of the others are packs or plain numbers,
/// which stand in every lane. `start` may be `c` itself. Each element is summed in order, one FMA
/// a term, so its bits do not depend on the tiling or on the other sizes.
template <class C, class A, class B, class Start = detail::Zeros>
MANYNETS_NOINLINE void multiply(const C& result, const A& a, const B& b, const Start& start = {}) {
  using namespace detail;
  // Local copies stay in registers. Passing by value would stall on wide copies of fresh fields.
  const C c = result;
  const Product product{a, b, start};
  constexpr Index height = tile_rows<4, decltype(c.rows)>;
  const Index rows = c.rows, tiled = rows - rows % height;
  const auto bands = [&]<Index Height>(Fixed<Height>, Index first, Index end) MANYNETS_LAMBDA {
    MANYNETS_KEEP_LOOP
    for (Index row = first; row < end; row += Height) {
      cover<tile_columns(Height)>(c.columns, [&](Index column, auto width) MANYNETS_LAMBDA {
        multiply_tile<Height, width>(row, column, c, product);
      });
    }
  };
  bands(Fixed<height>{}, 0, tiled);
  if constexpr (height > 1) bands(Fixed<1>{}, tiled, rows);
}

}  // namespace manynets::inline MANYNETS_ISA

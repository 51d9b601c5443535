// A borrowed matrix of packs or numbers, whose sizes and strides may be fixed in its type.
#pragma once

#include <manynets/simd/pack.hpp>

namespace manynets::inline MANYNETS_ISA {

template <class E, class Rows, class Columns, class RowStride, class ColumnStride>
struct Block {
  E* data;
  [[no_unique_address]] Rows rows;
  [[no_unique_address]] Columns columns;
  [[no_unique_address]] RowStride row_stride;
  [[no_unique_address]] ColumnStride column_stride;

  MANYNETS_INLINE E& operator()(Index row, Index column) const {
    return data[row * row_stride + column * column_stride];
  }

  MANYNETS_INLINE Block<E, Columns, Rows, ColumnStride, RowStride> transposed() const {
    return {data, columns, rows, column_stride, row_stride};
  }

  /// `count` rows, from row `first` on.
  template <class Size>
  MANYNETS_INLINE auto slice(Index first, Size count) const {
    return Block<E, Size, Columns, RowStride, ColumnStride>{data + first * row_stride, count,
                                                            columns, row_stride, column_stride};
  }
};

/// A row-major block whose rows are `stride` elements apart.
template <class E, class Rows, class Columns, class Stride>
MANYNETS_INLINE auto block(E* data, Rows rows, Columns columns, Stride stride) {
  return Block<E, Rows, Columns, Stride, detail::Fixed<1>>{data, rows, columns, stride, {}};
}

/// A contiguous row-major block.
template <class E, class Rows, class Columns>
MANYNETS_INLINE auto block(E* data, Rows rows, Columns columns) {
  return block(data, rows, columns, columns);
}

/// A block whose every row is the same `columns` elements, such as a bias.
template <class E, class Columns>
MANYNETS_INLINE auto every_row(E* data, Columns columns) {
  return block(data, detail::Fixed<1>{}, columns, detail::Fixed<0>{});
}

namespace detail {

/// The part of `matrix` from this element on. A block keeps that address in one register, or GCC
/// would give each row of a tile a register of its own.
template <bool Hidden, class M>
MANYNETS_INLINE auto corner(const M& matrix, Index row, Index column) {
  if constexpr (requires { matrix.column_stride; }) {
    M part = matrix;
    part.data = &matrix(row, column);
    if (Hidden) part.data = native::opaque_address(part.data);
    return part;
  } else {
    return [=](Index i, Index j) MANYNETS_LAMBDA { return matrix(row + i, column + j); };
  }
}

struct Zeros {
  MANYNETS_INLINE int operator()(Index /*row*/, Index /*column*/) const { return 0; }
};

/// One row of ones, whose product with a block is the sums of its columns.
struct Ones {
  Index columns;

  MANYNETS_INLINE int operator()(Index /*row*/, Index /*column*/) const { return 1; }
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

// Between `mn_matrix` and Eigen.
#pragma once

#include <manynets/data/dataset.hpp>

#include "c/arguments.hpp"

namespace capi::inline MANYNETS_ISA {

using mn::detail::RowMatrix;

template <mn::Real T>
inline constexpr std::int64_t type_of = sizeof(T);

/// A checked matrix of T's.
template <mn::Real T>
auto map_of(const mn_matrix& m) {
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  return Eigen::Map<RowMatrix<T>, Eigen::Unaligned, Strides>(
      static_cast<T*>(m.data), m.rows, m.columns,
      Strides(m.rows > 1 ? m.row_stride : m.columns, m.columns > 1 ? m.column_stride : 1));
}

/// Points at an Eigen matrix's own numbers.
template <class M>
mn_matrix pointing_at(const M& matrix) {
  using T = typename M::Scalar;
  return {const_cast<T*>(matrix.data()),
          type_of<T>,
          matrix.rows(),
          matrix.cols(),
          matrix.rowStride(),
          matrix.colStride()};
}

/// Between checked matrices of one shape and any types.
MANYNETS_NOINLINE inline void copy_cells(const mn_matrix& from, const mn_matrix& to) {
  const auto copy = [&]<class From, class To>(From /*tag*/, To /*tag*/) {
    const auto source = map_of<From>(from);
    auto target = map_of<To>(to);
    for (Index i = 0; from.columns > 0 && i < from.rows; ++i) {
      for (Index j = 0; j < from.columns; ++j) target(i, j) = static_cast<To>(source(i, j));
    }
  };
  const auto copy_from = [&](auto tag) { to.type == MN_FLOAT ? copy(tag, 0.F) : copy(tag, 0.0); };
  from.type == MN_FLOAT ? copy_from(0.F) : copy_from(0.0);
}

template <class M>
M copy_of(const mn_matrix& checked) {
  M copy;
  copy.resize(checked.rows, checked.columns);
  copy_cells(checked, pointing_at(copy));
  return copy;
}

template <class M>
void put(const M& matrix, const mn_matrix* into, const char* name = "into") {
  copy_cells(pointing_at(matrix), given_matrix(into, name, matrix.rows(), matrix.cols()));
}

}  // namespace capi::inline MANYNETS_ISA

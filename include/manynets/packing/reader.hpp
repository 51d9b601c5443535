// Reads one row for each lane, from any tables, into packs.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/data/table.hpp>
#include <manynets/simd/transpose.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <Real T>
using LaneRows = Array<Index, lanes<T>>;

template <Real T>
class ColumnReader {
 public:
  /// Call it for each lane, from lane 0 on.
  void bind(Index lane, const Columns<T>& source) {
    data_[lane] = source.data;
    row_stride_[lane] = source.row_stride;
    column_stride_[lane] = source.column_stride;
    contiguous_ = (lane == 0 || contiguous_) && source.column_stride == 1;
  }

  template <class Size>
  MANYNETS_INLINE void read(const LaneRows<T>& rows, Size size, Pack<T>* packs) const {
    const auto from = starts(rows);
    if (contiguous_) return interleave(from.items, size, packs);
    read_strided(from.items, size, packs);
  }

  /// The same where a crew of G models has one row of each, which goes to all its lanes.
  template <Index G, class Size>
    requires(G < lanes<T>)
  MANYNETS_INLINE void read(const Array<Index, G>& rows, Size size, Pack<T>* packs) const {
    const auto from = starts(rows);
    for (Index j = 0; j < size; ++j) {
      Array<T, G> own;
      MANYNETS_UNROLL
      for (Index m = 0; m < G; ++m) own[m] = from[m][j * column_stride_[m]];
      packs[j] = pack_of<T>([&](Index lane) MANYNETS_LAMBDA { return own[lane % G]; });
    }
  }

  /// Where the rows of the first N lanes begin.
  template <Index N>
  MANYNETS_INLINE Array<const T*, N> starts(const Array<Index, N>& rows) const {
    Array<const T*, N> all;
    for (Index lane = 0; lane < N; ++lane) all[lane] = data_[lane] + rows[lane] * row_stride_[lane];
    return all;
  }

  Index column_stride(Index lane) const { return column_stride_[lane]; }
  bool contiguous() const { return contiguous_; }

 private:
  MANYNETS_NOINLINE void read_strided(const T* const* starts, Index size, Pack<T>* packs) const {
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      for (Index j = 0; j < size; ++j) {
        scalars(packs + j)[lane] = starts[lane][j * column_stride_[lane]];
      }
    }
  }

  Array<const T*, lanes<T>> data_{};
  Array<Index, lanes<T>> row_stride_{}, column_stride_{};
  bool contiguous_ = true;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

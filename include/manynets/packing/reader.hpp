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
    const T* starts[lanes<T>];
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      starts[lane] = data_[lane] + rows[lane] * row_stride_[lane];
    }
    if (contiguous_) return interleave(starts, size, packs);
    read_strided(starts, size, packs);
  }

  /// The first lane's row, in every lane.
  template <class Size>
  MANYNETS_INLINE void read(Index row, Size size, Pack<T>* packs) const {
    for (Index j = 0; j < size; ++j)
      packs[j] = data_[0][row * row_stride_[0] + j * column_stride_[0]];
  }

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

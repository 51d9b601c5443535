// Buffers and weights whose lanes hold a layer's units, of one model or of G side by side.
//
// A row of a buffer is one sample's units, as groups (simd/groups.hpp), padded to whole packs. The
// padding may hold anything, and no sum takes it in. A matrix of weights is stored as with a model
// in each lane, row by row, but a pack holds one input's weights for several consecutive rows. A
// matrix of a single row would leave lanes empty that way, so it lies along the lanes, as a bias.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/kernels/block.hpp>
#include <manynets/simd/groups.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Stands for the weights' type where that names the use of the lanes.
template <Index G>
struct ByUnits {
  static constexpr Index models = G;
};

template <class W>
concept IsByUnits = requires { W::models; };

/// What the layers get as a weight.
template <Real T, class W>
using WeightOf = std::conditional_t<IsByUnits<W>, Pack<T>, W>;

/// `Gates` runs of `size` units, each padded. As an `Index` it counts packs, so a layer's loops
/// over its buffers need no change.
template <Real T, Index G, class Size, Index Gates = 1>
struct Units {
  using Scalar = T;
  static constexpr Index models = G, gates = Gates, side = share<T, G>;
  static constexpr bool may_be_single = Gates == 1 && (!IsFixed<Size> || Size{} == 1);
  [[no_unique_address]] Size size;

  MANYNETS_INLINE auto packs() const { return times<Gates>(groups_of<side>(size)); }
  MANYNETS_INLINE operator Index() const { return packs(); }
  MANYNETS_INLINE bool single() const { return Gates == 1 && size == 1; }
};

template <Index N, Real T, Index G, class Size>
MANYNETS_INLINE auto times(Units<T, G, Size> units) {
  return Units<T, G, Size, N>{units.size};
}

template <Index N, Real T, Index G, class Size, Index Gates>
MANYNETS_INLINE auto plus(Units<T, G, Size, Gates> units) {
  return plus<N>(units.packs());
}

template <class E>
concept IsUnits = requires { E::gates; };

/// The units that a size stands for, and the packs that they take.
template <class E>
MANYNETS_INLINE auto unit_count(E size) {
  if constexpr (IsUnits<E>) {
    return times<E::gates>(size.size);
  } else {
    return size;
  }
}
template <class E>
MANYNETS_INLINE auto pack_count(E size) {
  if constexpr (IsUnits<E>) {
    return size.packs();
  } else {
    return size;
  }
}

/// The room that a matrix takes among the weights.
template <class Rows, class Columns>
MANYNETS_INLINE Index matrix_size(Rows rows, Columns columns) {
  if constexpr (IsUnits<Rows>) {
    if (rows.single()) return columns;
  }
  return Index{rows} * unit_count(columns);
}

template <class B>
MANYNETS_INLINE auto as_packs(const B& b) {
  return block(b.data, b.rows, pack_count(b.columns), pack_count(b.row_stride));
}

/// The first `count` groups of each row, from its pack `first` on.
template <class B, class Size>
MANYNETS_INLINE auto as_groups(const B& b, Size count, Index first = 0) {
  using Columns = decltype(b.columns);
  return block(groups<Columns::models>(b.data + first), b.rows, count,
               times<Columns::side>(pack_count(b.row_stride)));
}

/// Transposes `rows` by `columns` groups. `from` has a row of packs for each of the rows, and `to`
/// gets one for each of the columns.
template <Index G, class Rows, class Columns, class From, class To>
MANYNETS_INLINE void turn(Rows rows, Columns columns, const From& from, const To& to) {
  using P = std::remove_reference_t<decltype(to(0, 0))>;
  constexpr Index side = P::lanes / G;
  const auto square = [&](Index row, Index column, auto height, auto width) MANYNETS_LAMBDA {
    const auto source = corner<true>(from, row, column / side);
    const auto target = corner<true>(to, column, row / side);
    turn_square<G>(
        height, width, [&](Index i) MANYNETS_LAMBDA { return source(i, 0); },
        [&](Index j, P x) MANYNETS_LAMBDA { target(j, 0) = x; });
  };
  in_runs_of<side>(rows, [&](Index row, auto height) MANYNETS_LAMBDA {
    in_runs_of<side>(columns, [&](Index column, auto width)
                                  MANYNETS_LAMBDA { square(row, column, height, width); });
  });
}

template <Index G, class From, class To>
MANYNETS_NOINLINE void turn_apart(Index rows, Index columns, const From& from, const To& to) {
  turn<G>(rows, columns, from, to);
}

/// Gives a pack for each unit of some rows, with the rows in its groups. They must fit in those.
template <class B, Real T>
MANYNETS_INLINE void to_sample_lanes(const B& rows, Pack<T>* to) {
  constexpr Index models = decltype(rows.columns)::models;
  const Pack<T>* from = rows.data;
  if (!rows.columns.single()) {
    turn_apart<models>(rows.rows, rows.columns.size, block(from, Index{0}, Index{rows.columns}),
                       block(to, Index{0}, Index{1}));
  } else if (rows.rows == 1) {
    *to = *from;
  } else {
    turn<models>(rows.rows, Fixed<1>{}, block(from, rows.rows, Fixed<1>{}),
                 every_row(to, Fixed<1>{}));
  }
}

/// The reverse.
template <class B, Real T>
MANYNETS_INLINE void to_unit_lanes(const Pack<T>* from, const B& rows) {
  constexpr Index models = decltype(rows.columns)::models;
  if (!rows.columns.single()) {
    turn_apart<models>(rows.columns.size, rows.rows, block(from, Index{0}, Index{1}),
                       block(rows.data, Index{0}, Index{rows.columns}));
  } else if (rows.rows == 1) {
    *rows.data = *from;
  } else {
    const auto* each = native::opaque_address(groups<models>(from));  // loads beat shuffles
    for (Index row = 0; row < rows.rows; ++row) rows.data[row] = each[row];
  }
}

/// One thread's room for copies of operands. It grows in the first step, and then stays.
template <Real T>
struct UnitScratch {
  class Room {
   public:
    MANYNETS_INLINE Pack<T>* take(Index size) {
      if (size > packs_.size()) packs_.resize(size);
      return packs_.data();
    }

   private:
    Buffer<Pack<T>> packs_;
  };

  bool in_order = true;   // whether even one model must sum as `Layout::Models` does
  bool bfloat16 = false;  // whether wide products round their operands
  Array<Room, 2> weights;
  Room left, right, sums;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

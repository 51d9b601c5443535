// The models that share a pack, and the moves between their rows at rest and the pack.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/simd/transpose.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Either there is a model in each lane, or all lanes share one model.
template <Real T>
struct LaneUse {
  bool model_lanes = false;

  /// The most models in a pack.
  constexpr Index capacity() const { return model_lanes ? lanes<T> : 1; }

  /// The packs that hold `count` numbers for each model.
  MANYNETS_INLINE constexpr Index packs(Index count) const {
    return model_lanes ? count : groups_of(lanes<T>, count);
  }

  /// Each model's total of `x`, in its lanes.
  MANYNETS_INLINE Pack<T> total(Pack<T> x) const { return model_lanes ? x : sum_lanes(x); }
};

/// Kernels know the use from their weights' type W, which is `Pack<T>` or T.
template <Real T, class W>
inline constexpr LaneUse<T> lane_use{!Real<W>};

template <class W, Real T>
MANYNETS_INLINE const W* as_weights(const Pack<T>* packs) {
  return reinterpret_cast<const W*>(packs);
}

/// The models that train or predict together. Spare lanes repeat the last one, so they need no
/// special case.
template <Real T>
struct Crew : LaneUse<T> {
  using P = Pack<T>;

  Index size = 0;
  Array<Index, lanes<T>> positions{};

  /// One model, which all lanes share.
  static Crew of(Index position) { return {{}, 1, {{position}}}; }

  Index member(Index lane) const { return std::max<Index>(std::min(lane, size - 1), 0); }
  Index position(Index lane) const { return positions[member(lane)]; }

  /// `value(position)` for each lane's model.
  template <class Value>
  P pack(const Value& value) const {
    T values[lanes<T>];
    MANYNETS_KEEP_LOOP
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      values[lane] =
          lane == 0 || lane < size ? static_cast<T>(value(positions[lane])) : values[lane - 1];
    }
    return P::load(values);
  }

  /// Copies the members' rows of the K x `count` array `rows` into `to`.
  MANYNETS_NOINLINE void gather(const T* rows, Index count, P* to) const {
    if (this->model_lanes) {
      const T* starts[lanes<T>];
      for (Index lane = 0; lane < lanes<T>; ++lane) starts[lane] = rows + position(lane) * count;
      interleave(starts, count, to);
    } else if (count > 0) {
      to[this->packs(count) - 1] = 0;
      std::copy_n(rows + positions[0] * count, count, scalars(to));
    }
  }

  /// The reverse, for the members whose lane of `wanted` is true.
  MANYNETS_NOINLINE void scatter(const P* from, Index count, T* rows, Mask<T> wanted) const {
    if (this->model_lanes) {
      T* starts[lanes<T>] = {};
      for (Index lane = 0; lane < size; ++lane) {
        if (wanted[lane]) starts[lane] = rows + positions[lane] * count;
      }
      deinterleave(from, count, starts);
    } else if (wanted[0]) {
      std::copy_n(scalars(from), count, rows + positions[0] * count);
    }
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

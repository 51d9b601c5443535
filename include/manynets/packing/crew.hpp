// The models that share a pack, and the moves between their rows at rest and the pack.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/simd/transpose.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// W is the weights' type. With `Pack<T>` there is a model in each lane, and with T there is one
/// model, which all lanes share. Spare lanes repeat the last model, so they need no special case.
template <Real T, class W>
struct Crew {
  using P = Pack<T>;
  static constexpr bool model_lanes = std::same_as<W, P>;
  static constexpr Index capacity = model_lanes ? lanes<T> : 1;

  Array<Index, capacity> positions{};
  Index size = 0;

  static Crew of(Index position) { return {{{position}}, 1}; }

  Index member(Index lane) const { return capacity > 1 ? std::min(lane, size - 1) : 0; }
  Index position(Index lane) const { return positions[member(lane)]; }

  /// `value(position)` for each lane's model.
  template <class Value>
  P pack(const Value& value) const {
    T values[capacity];
    for (Index lane = 0; lane < capacity; ++lane) {
      values[lane] = static_cast<T>(value(position(lane)));
    }
    return model_lanes ? P::load(values) : P(values[0]);
  }

  /// The packs that hold `count` numbers for each model.
  static constexpr Index packs(Index count) {
    return model_lanes ? count : groups_of(lanes<T>, count);
  }

  static W* as_weights(P* data) { return reinterpret_cast<W*>(data); }

  /// Each model's total of `x`, in its lanes.
  MANYNETS_INLINE static P total(P x) { return model_lanes ? x : sum_lanes(x); }

  /// Copies the members' rows of the K x `count` array `rows` into `to`.
  MANYNETS_NOINLINE void gather(const T* rows, Index count, P* to) const {
    if constexpr (model_lanes) {
      const T* starts[lanes<T>];
      for (Index lane = 0; lane < lanes<T>; ++lane) starts[lane] = rows + position(lane) * count;
      interleave(starts, count, to);
    } else if (count > 0) {
      to[packs(count) - 1] = 0;
      std::copy_n(rows + positions[0] * count, count, scalars(to));
    }
  }

  /// The reverse, for the members whose lane of `wanted` is true.
  MANYNETS_NOINLINE void scatter(const P* from, Index count, T* rows, Mask<T> wanted) const {
    if constexpr (model_lanes) {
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

// The models that share a pack, and how they share it.
#pragma once

#include <manynets/kernels/units.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// The models in a mixed pack, which has four units of each. With fewer than 16 lanes such a pack
/// is no faster than a model in each lane, so there is none.
template <Real T>
inline constexpr Index mixed_models = lanes<T> >= 16 ? lanes<T> / 4 : 1;

/// Lane l belongs to model l % `models`. In a layer, a model's lanes hold its units or its samples.
/// In a loss they always hold its samples.
template <Real T>
struct LaneUse {
  Index models = 1;
  bool sample_lanes = true;  // then there is one model, whose parameters lie in packs as at rest

  static constexpr LaneUse of_models() { return {lanes<T>, false}; }
  static constexpr LaneUse of_units(Index models = 1) { return {models, false}; }

  /// The lanes that each model has.
  constexpr Index share() const { return lanes<T> / models; }

  /// The packs that hold `count` numbers for each model.
  MANYNETS_INLINE constexpr Index packs(Index count) const { return groups_of(share(), count); }

  /// Adds up each model's numbers, for `total` to finish. If models share the pack, the numbers go
  /// one after another, so that the sum's bits do not depend on how many do.
  MANYNETS_INLINE Pack<T> add(Pack<T> sum, Pack<T> x) const {
    return models == 1 || models == lanes<T> ? sum + x : add_groups<mixed_models<T>>(sum, x);
  }
  /// Each model's total, in all its lanes.
  MANYNETS_INLINE Pack<T> total(Pack<T> sum) const { return models == 1 ? sum_lanes(sum) : sum; }

  /// The greatest of each model's lanes, in all of them.
  template <Index Distance = lanes<T> / 2>
  Pack<T> greatest(Pack<T> x) const {
    if constexpr (Distance > 0) {
      if (Distance < models) return x;
      return greatest<Distance / 2>(
          max(x, swap_lanes<Distance>(x, std::make_integer_sequence<int, lanes<T>>{})));
    }
    return x;
  }

  bool operator==(const LaneUse&) const = default;
};

/// Kernels know the use from a type W, which is `Pack<T>`, T or `ByUnits`.
template <Real T, class W>
inline constexpr LaneUse<T> lane_use = Real<W> ? LaneUse<T>{} : LaneUse<T>::of_models();
template <Real T, Index G>
inline constexpr LaneUse<T> lane_use<T, ByUnits<G>> = LaneUse<T>::of_units(G);

template <class W, Real T>
MANYNETS_INLINE auto as_weights(const Pack<T>* packs) {
  return reinterpret_cast<const WeightOf<T, W>*>(packs);
}

/// The models that train or predict together. Spare lanes repeat the last one, so they need no
/// special case.
template <Real T>
struct Crew : LaneUse<T> {
  using P = Pack<T>;

  Index size = 0;
  Array<Index, lanes<T>> positions{};

  /// One model, which all lanes share.
  static Crew of(Index position, LaneUse<T> use = {}) { return {use, 1, {{position}}}; }

  Index member(Index lane) const {
    return std::max<Index>(std::min(lane & (this->models - 1), size - 1), 0);
  }
  Index position(Index lane) const { return positions[member(lane)]; }

  /// The lanes of member m and of those after it.
  Mask<T> lanes_from(Index m) const {
    return pack_of<T>([this](Index lane) MANYNETS_LAMBDA {
             return static_cast<int>(lane) & static_cast<int>(this->models - 1);
           }) >= m;
  }

  /// `value(position)` for each lane's model.
  template <class Value>
  P pack(const Value& value) const {
    if (size <= 1) return static_cast<T>(value(positions[0]));
    T values[lanes<T>];
    MANYNETS_KEEP_LOOP
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      values[lane] = lane < size ? static_cast<T>(value(positions[lane])) : values[member(lane)];
    }
    return P::load(values);
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

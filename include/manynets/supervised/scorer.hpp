// Applies a loss to a net's outputs and a table's targets.
#pragma once

#include <manynets/supervised/batches.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Scores a pack for each of a net's outputs.
template <class L, Real T>
class Scorer {
  using P = Pack<T>;

 public:
  Scorer(const L& loss, Index outputs)
      : loss_(loss),
        group_(group_size(loss, outputs)),
        columns_(outputs / group_),
        targets_(outputs) {}

  /// Notes which lanes are scored on the user's own numbers: see `LossUnits`.
  MANYNETS_NOINLINE void bind(const FleetStorage<T>& fleet, const Roster<T>& crew) {
    if constexpr (!ScaleFree<L>) {
      const auto gain = [&](Index lane) { return data_entry(crew, lane).units.gain; };
      unscaled_ = pack_of<T>([&](Index lane) { return gain(lane) > 0; }) > 0;
      gains_.resize(any(unscaled_) ? targets_.size() : 0);
      spare_.resize(3 * gains_.size());
      for (Index o = 0; o < gains_.size(); ++o) {
        gains_[o] = pack_of<T>([&](Index lane) {
          const double scale =
              data_entry(crew, lane)
                  .scaling(fleet, crew.position(lane), fleet.scaling_row().output_scale(o));
          return gain(lane) > 0 ? gain(lane) * scale : 1;
        });
      }
    }
  }

  /// Step `t` of a slot, whose targets lie in `rows`. Each lane's tally is its own sample's.
  template <class Rows, class Size>
  MANYNETS_INLINE Tally<T> score(const Feed<T>& feed, const Rows& rows, P begin, P end, Index t,
                                 const P* outputs, Size size, P* slopes) {
    const auto [group, columns] = [&] {
      if constexpr (std::same_as<L, AnyLoss<T>>) {
        return std::pair(group_, columns_);
      } else if constexpr (HasGroups<L>) {
        const Index own = group_size(loss_, size);
        return std::pair(own, size / own);
      } else {
        return std::pair(Fixed<1>{}, size);
      }
    }();
    const P row_weight = select(begin <= t, select(end > t, feed.weights(rows), 0), 0);
    feed.targets(rows, columns, group, targets_.data());
    if constexpr (!ScaleFree<L>) {
      if (!gains_.empty()) {  // by way of copies, so that the usual path can stay in registers
        for (Index o = 0; o < size; ++o) spare_[o] = outputs[o];
        feed.raw_targets(rows, columns, &spare_[size]);
        const Tally<T> tally = score_unscaled(feed, row_weight);
        for (Index o = 0; o < size; ++o) slopes[o] = spare_[2 * size + o];
        return tally;
      }
    }
    Tally<T> tally;
    for (Index j = 0; j < columns; ++j, outputs += group, slopes += group) {
      const Tally<T> one = weighted_score(loss_, outputs, group, targets_[j], row_weight, slopes);
      j == 0 ? void(tally = one) : tally += one;
    }
    return tally;
  }

 private:
  MANYNETS_NOINLINE Tally<T> score_unscaled(const Feed<T>& feed, P row_weight) {
    Tally<T> tally;
    const Index size = gains_.size();
    P *outputs = spare_.data(), *raw = outputs + size, *slopes = raw + size;
    for (Index o = 0; o < size; ++o) {
      outputs[o] = select(unscaled_, feed.prediction(outputs[o], o), outputs[o]);
    }
    for (Index j = 0; j < columns_; ++j) {
      tally +=
          weighted_score(loss_, outputs + j * group_, group_,
                         select(unscaled_, raw[j], targets_[j]), row_weight, slopes + j * group_);
    }
    for (Index o = 0; o < size; ++o) slopes[o] *= gains_[o];
    return tally;
  }

  const L& loss_;
  Index group_, columns_;
  Buffer<P> targets_;
  Mask<T> unscaled_{};
  Buffer<P> gains_;  // for each output's slope; empty if no lane is unscaled
  Buffer<P> spare_;  // the outputs, the targets as the user has them, and the slopes
};

}  // namespace manynets::inline MANYNETS_ISA::detail

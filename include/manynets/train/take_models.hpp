// Moves models between trainers with all that they need to go on, so that a fleet can grow, or be
// trained in parts.
#pragma once

#include <manynets/train/trainer.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

template <Real T>
void take_models(FleetStorage<T>& fleet, TrainerState<T>& state, const FleetStorage<T>& other,
                 const TrainerState<T>& theirs) {
  state.fitting.require_idle("take_models");
  check_same_shape(other.architecture, fleet.architecture);
  require(state.moments.size() == theirs.moments.size(), "the other optimizer", "of another kind",
          "must have the same moments");
  fleet.share_names(other.names);
  if (!theirs.last.empty()) state.last.grow(fleet.parameters.size());
  const Index size = fleet.architecture.parameters, layers = state.layers();
  const auto take = [&](Index k, Index j) {
    if (k < 0 || j < 0) return;
    fleet.copy_model(k, other, j);
    for (std::size_t i = 0; i < state.moments.size(); ++i) {
      std::copy_n(&theirs.moments[i][j * size], size, &state.moments[i][k * size]);
    }
    if (!theirs.last.empty()) std::copy_n(&theirs.last[j * size], size, &state.last[k * size]);
    std::copy_n(&theirs.idle[j * layers], layers, state.idle_of(k));
    state.records[k] = theirs.records[j];
  };
  // Through the smaller fleet, so that to move all parts of a large one takes linear time.
  const bool fewer = fleet.size() < other.size();
  for (Index k = 0; fewer && k < fleet.size(); ++k) take(k, other.find(fleet.ids[k]));
  for (Index j = 0; !fewer && j < other.size(); ++j) take(fleet.find(other.ids[j]), j);
  state.layout = theirs.layout;
  state.layout_batch = theirs.layout_batch;
}

}  // namespace detail

/// Each of the trainer's models whose id `other` has too takes that one's weights, moments, counts
/// and outcome. With the same settings it then goes on bit for bit as it would have there.
template <Network Net, Real T, class L, class O>
void take_models(Trainer<Net, T, L, O>& trainer, const Trainer<Net, T, L, O>& other) {
  using detail::Access;
  Access::check(trainer);
  Access::check(other);
  const auto &theirs = Access::storage(other.fleet()), &own = Access::storage(trainer.fleet());
  detail::require(&own != &theirs, "the other trainer's fleet", "this one's", "must be another");
  detail::require(own.size() == 0 || theirs.size() == 0 || own.keys.empty() == theirs.keys.empty(),
                  "the number of fleets with keys", 1, "must be neither or both");
  detail::take_models(Access::storage(trainer.fleet()), Access::state(trainer), theirs,
                      Access::state(other));
}

}  // namespace manynets::inline MANYNETS_ISA

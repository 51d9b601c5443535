// One training step of one crew: its `Gradient`, applied by its `Updater`.
#pragma once

#include <manynets/engine/gradient.hpp>
#include <manynets/engine/updater.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// What all the steps of one call of `fit` share.
template <Real T>
struct StepContext {
  const Objective<T>& objective;
  UpdateContext<T> update;
  MakeRule<T> make_rule;
  LaneUse<T> use;
  Microbatching division;
};

template <Real T>
class Stepper {
  using P = Pack<T>;

 public:
  MANYNETS_NOINLINE Stepper(const StepContext<T>& context, Team& team)
      : form_(context.objective.step_form(context.division)),
        team_(team),
        updater_(context.update, context.make_rule, context.use),
        gradient_(context.objective, context.use, context.division, team, updater_.size()) {}

  Gradient<T>& gradient() { return gradient_; }
  Updater<T>& updater() { return updater_; }

  /// Takes up the crew's weights and moments, and returns the number of steps in its epoch.
  MANYNETS_NOINLINE Index begin_epoch(const Roster<T>& crew, bool held = false) {
    updater_.load(crew, held);
    return gradient_.begin_epoch(crew);
  }

  /// A model with no target in this step is left as it is.
  MANYNETS_NOINLINE Tally<T> step(Index step) {
    const bool whole = form_ != StepForm::Microbatches;
    const Tally<T> tally = whole ? gradient_.leader().forward(updater_.weights(), step, 0, 0)
                                 : gradient_.accumulate(updater_.weights(), step);
    const Mask<T> active = tally.weight > 0;
    updater_.begin_step(active);
    whole ? finish_whole(active, tally.weight) : finish_sum(active, tally.weight);
    updater_.penalize(active);
    return tally;
  }

 private:
  // The weights' sum is known before the backward pass, which can so give the mean's gradient.
  MANYNETS_INLINE void finish_whole(Mask<T> active, P weight) {
    Evaluator<T>& evaluator = gradient_.leader();
    if (any(weight != 1)) evaluator.scale(select(active, 1 / weight, 0));
    P* total = gradient_.total();
    const auto* update = form_ == StepForm::SingleRow ? updater_.row_update(active) : nullptr;
    evaluator.backward(updater_.weights(), {total, false, update});
    if (update) return;
    updater_.apply(total, updater_.clipped(total, 1), active, 0, updater_.size());
  }

  /// The second half of a step in microbatches, whose samples weigh `weight` in all.
  void finish_sum(Mask<T> active, P weight) {
    P scale = select(active, 1 / weight, 0);
    if (updater_.clips()) {
      in_slices([&](Index first, Index end) { gradient_.combine(first, end); });
      scale = updater_.clipped(gradient_.total(), scale);
    }
    in_slices([&](Index first, Index end) {
      if (!updater_.clips()) gradient_.combine(first, end);
      updater_.apply(gradient_.total(), scale, active, first, end);
    });
  }

  /// Shares a loop over the parameters among the team, if it is long enough to pay for that.
  template <class Body>
  void in_slices(const Body& body) {
    constexpr Index least_work = 512;
    const Index size = updater_.size(), work = size * (gradient_.partials() + 3);
    const Index slices = std::clamp<Index>(work / least_work, 1, team_.size());
    team_.for_each(slices, [&](Index slice, Index /*member*/) {
      body(size * slice / slices, size * (slice + 1) / slices);
    });
  }

  StepForm form_;
  Team& team_;
  Updater<T> updater_;
  Gradient<T> gradient_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// One training step of one crew: forward, backward and update, by one thread or a team.
#pragma once

#include <manynets/core/team.hpp>
#include <manynets/engine/updater.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Runs every chunk of the bound phase through `evaluator`, and calls `after()` for each.
template <class Evaluator, class W, class After>
auto sweep(Evaluator& evaluator, const W* weights, const After& after) {
  EpochTally<typename decltype(evaluator.forward(weights, 0, 0).loss)::Scalar> total;
  for (Index step = 0; step < evaluator.steps(); ++step) {
    for (Index chunk = 0; chunk < evaluator.chunks(step); ++chunk) {
      total += evaluator.forward(weights, step, chunk);
      after();
    }
  }
  return total;
}

template <Objective Goal, Optimizer O, class W>
class Stepper {
  using T = typename Goal::Scalar;
  using P = Pack<T>;
  using Members = Crew<T, W>;
  using Evaluator = typename Goal::template Evaluator<W>;

 public:
  Stepper(const Goal& goal, const Optimization<O, T>& job, Cuts cuts, Team& team)
      : cuts_(cuts), team_(team), updater_(job), evaluators_(team.size(), goal, cuts) {}

  Updater<O, T, W>& updater() { return updater_; }

  /// Takes up the crew's weights and moments, and returns the number of steps in its epoch.
  MANYNETS_NOINLINE Index begin_epoch(const Members& crew, const typename Goal::Entry* entries) {
    updater_.load(crew);
    for (Index i = 0; i < team_.size(); ++i) evaluators_[i].bind(crew, entries, Phase::Training);
    gradients_.grow(cuts_.parts(evaluators_[0].chunks(0)) * updater_.size());
    return evaluators_[0].steps();
  }

  /// A model with no target in this step is left as it is.
  MANYNETS_NOINLINE Tally<T> step(Index step) {
    if constexpr (Goal::series) {
      return whole_step(step);
    } else if constexpr (Goal::may_be_whole) {
      return evaluators_[0].whole_steps ? whole_step(step) : chunked_step(step);
    } else {
      return chunked_step(step);
    }
  }

  EpochTally<T> validate(const Members& crew, const typename Goal::Entry* entries) {
    evaluators_[0].bind(crew, entries, Phase::Validation);
    return sweep(evaluators_[0], updater_.weights(), [] {});
  }

 private:
  P* gradient(Index part) { return gradients_.data() + part * updater_.size(); }

  // The weights' sum is known before the backward pass, which can so give the mean's gradient.
  Tally<T> whole_step(Index step) {
    Evaluator& evaluator = evaluators_[0];
    const Tally<T> tally = evaluator.forward(updater_.weights(), step, 0);
    const Mask<T> active = tally.weight > 0;
    const auto update = updater_.next_step(active);
    evaluator.scale(select(active, 1 / tally.weight, 0));

    if constexpr (Members::model_lanes && Goal::may_fuse) {
      if (evaluator.single_rows && !updater_.clips() && !any(!active)) {
        evaluator.backward(updater_.weights(), FusedSink<decltype(update)>{update});
        return tally;
      }
    }
    evaluator.backward(updater_.weights(), Members::as_weights(gradient(0)), false);
    update.apply(gradient(0), updater_.clipped(gradient(0), 1), active, 0, updater_.size());
    return tally;
  }

  Tally<T> chunked_step(Index step) {
    const Index chunks = evaluators_[0].chunks(step);
    const Index parts = cuts_.parts(chunks);
    team_.for_each(parts, [&](Index part, Index member) {
      tallies_[part] = run_part(evaluators_[member], step, chunks, part);
    });
    Tally<T> tally;
    for (Index part = 0; part < parts; ++part) tally += tallies_[part];

    const Mask<T> active = tally.weight > 0;
    const auto update = updater_.next_step(active);
    P scale = select(active, 1 / tally.weight, 0);
    if (updater_.clips()) {
      in_slices(parts, [&](Index first, Index end) { add_parts(parts, first, end); });
      scale = updater_.clipped(gradient(0), scale);
    }
    in_slices(parts, [&](Index first, Index end) {
      if (!updater_.clips()) add_parts(parts, first, end);
      update.apply(gradient(0), scale, active, first, end);
    });
    return tally;
  }

  MANYNETS_NOINLINE Tally<T> run_part(Evaluator& evaluator, Index step, Index chunks, Index part) {
    const Index piece = cuts_.chunks_per_piece;
    Tally<T> tally;
    for (Index first = part * piece; first < chunks; first += Cuts::most_parts * piece) {
      for (Index chunk = first; chunk < std::min(first + piece, chunks); ++chunk) {
        tally += evaluator.forward(updater_.weights(), step, chunk);
        evaluator.backward(updater_.weights(), Members::as_weights(gradient(part)),
                           chunk != part * piece);
      }
    }
    return tally;
  }

  MANYNETS_NOINLINE void add_parts(Index parts, Index first, Index end) {
    P* total = gradient(0);
    for (Index part = 1; part < parts; ++part) {
      const P* more = gradient(part);
      for (Index i = first; i < end; ++i) total[i] += more[i];
    }
  }

  /// Shares a loop over the parameters among the team, if it is long enough to pay for that.
  template <class Body>
  void in_slices(Index parts, const Body& body) {
    constexpr Index least_work = 512;
    const Index size = updater_.size();
    const Index slices = std::clamp<Index>(size * (parts + 3) / least_work, 1, team_.size());
    team_.for_each(slices, [&](Index slice, Index /*member*/) {
      body(size * slice / slices, size * (slice + 1) / slices);
    });
  }

  Cuts cuts_;
  Team& team_;
  Updater<O, T, W> updater_;
  Several<Evaluator> evaluators_;  // one for each member of the team
  Buffer<P> gradients_;            // one for each part
  Array<Tally<T>, Cuts::most_parts> tallies_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// The first half of a step: a crew's gradient, by one thread or a team.
#pragma once

#include <manynets/core/team.hpp>
#include <manynets/engine/objective.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Runs one microbatch forward, adds it to `total`, and calls `after()` for each of its passes.
template <Real T, class Total, class After>
MANYNETS_INLINE void run_microbatch(Evaluator<T>& evaluator, const Pack<T>* weights, Index step,
                                    Index microbatch, Total& total, const After& after) {
  Index pass = 0;
  do {
    total += evaluator.forward(weights, step, microbatch, pass);
    after();
  } while (++pass < evaluator.passes());
}

/// The same for every microbatch of one phase of a crew's epoch.
template <Real T>
MANYNETS_NOINLINE EpochTally<T> run_phase(
    Evaluator<T>& evaluator, const Roster<T>& crew, Phase phase, const Pack<T>* weights,
    Callable<void()> after = [] {}) {
  EpochTally<T> total;
  const Index steps = evaluator.bind(crew, phase);
  for (Index step = 0; step < steps; ++step) {
    const Index microbatches = evaluator.microbatches(step);
    for (Index i = 0; i < microbatches; ++i)
      run_microbatch(evaluator, weights, step, i, total, after);
  }
  return total;
}

template <Real T>
class Gradient {
  using P = Pack<T>;

 public:
  /// `size` counts the packs of a gradient.
  Gradient(const Objective<T>& objective, LaneUse<T> use, Microbatching division, Team& team,
           Index size)
      : division_(division), team_(team), size_(size), evaluators_(to_size(team.size())) {
    for (auto& evaluator : evaluators_) evaluator = objective.evaluator(use, division);
  }

  /// Returns the number of steps in the crew's epoch.
  Index begin_epoch(const Roster<T>& crew) {
    Index steps = 0;
    for (auto& evaluator : evaluators_) steps = evaluator->bind(crew, Phase::Training);
    partials_.grow(division_.partials(leader().microbatches(0)) * size_);
    return steps;
  }

  /// For validation and for a whole step, which need no team.
  Evaluator<T>& leader() { return *evaluators_[0]; }

  /// Where a whole step stores its gradient, and `combine` the sum of the partial ones.
  P* total() { return partials_.data(); }
  Index partials() const { return count_; }

  /// Leaves the gradient of the tally's loss in partial sums.
  Tally<T> accumulate(const P* weights, Index step) {
    const Index microbatches = leader().microbatches(step);
    count_ = division_.partials(microbatches);
    team_.for_each(count_, [&](Index partial, Index member) {
      tallies_[partial] =
          sum_partial(*evaluators_[to_size(member)], weights, step, microbatches, partial);
    });
    Tally<T> tally;
    for (Index partial = 0; partial < count_; ++partial) tally += tallies_[partial];
    return tally;
  }

  /// Adds up packs [first, end) of the partial sums, in order.
  MANYNETS_NOINLINE void combine(Index first, Index end) {
    P* sum = total();
    for (Index partial = 1; partial < count_; ++partial) {
      const P* more = total() + partial * size_;
      for (Index i = first; i < end; ++i) sum[i] += more[i];
    }
  }

 private:
  MANYNETS_NOINLINE Tally<T> sum_partial(Evaluator<T>& evaluator, const P* weights, Index step,
                                         Index microbatches, Index partial) {
    const Index task = division_.per_task, stride = Microbatching::most_partials * task;
    P* gradient = total() + partial * size_;
    Tally<T> tally;
    bool begun = false;
    for (Index first = partial * task; first < microbatches; first += stride) {
      for (Index i = first; i < std::min(first + task, microbatches); ++i) {
        run_microbatch(evaluator, weights, step, i, tally, [&] {
          evaluator.backward(weights, {gradient, std::exchange(begun, true)});
        });
      }
    }
    return tally;
  }

  Microbatching division_;
  Team& team_;
  Index size_, count_ = 1;
  std::vector<std::unique_ptr<Evaluator<T>>> evaluators_;  // one for each member of the team
  Buffer<P> partials_;
  Array<Tally<T>, Microbatching::most_partials> tallies_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// The first half of a step: a crew's gradient, by one thread or a team.
#pragma once

#include <manynets/core/team.hpp>
#include <manynets/engine/objective.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Runs one microbatch forward, adds it to `total`, and calls `after()` for each of its passes.
template <class Evaluator, class W, class Total, class After>
MANYNETS_INLINE void run_microbatch(Evaluator& evaluator, const W* weights, Index step,
                                    Index microbatch, Total& total, const After& after) {
  Index pass = 0;
  do {
    total += evaluator.forward(weights, step, microbatch, pass);
    after();
  } while (++pass < evaluator.passes());
}

/// The same for every microbatch of the bound phase.
template <Real T, class Evaluator, class W, class After>
EpochTally<T> run_phase(Evaluator& evaluator, const W* weights, const After& after) {
  EpochTally<T> total;
  for (Index step = 0; step < evaluator.steps(); ++step) {
    for (Index microbatch = 0; microbatch < evaluator.microbatches(step); ++microbatch) {
      run_microbatch(evaluator, weights, step, microbatch, total, after);
    }
  }
  return total;
}

template <Objective ObjectiveType, class W>
class Gradient {
  using T = typename ObjectiveType::Scalar;
  using P = Pack<T>;
  using Members = Crew<T, W>;
  using Entry = typename ObjectiveType::Entry;
  using Evaluator = typename ObjectiveType::template Evaluator<W>;

 public:
  /// `size` counts the packs of a gradient.
  Gradient(const ObjectiveType& objective, Microbatching division, Team& team, Index size)
      : division_(division),
        team_(team),
        size_(size),
        evaluators_(team.size(), objective, division) {}

  /// Returns the number of steps in the crew's epoch.
  Index begin_epoch(const Members& crew, const Entry* entries) {
    for (Index i = 0; i < team_.size(); ++i) evaluators_[i].bind(crew, entries, Phase::Training);
    partials_.grow(division_.partials(leader().microbatches(0)) * size_);
    return leader().steps();
  }

  EpochTally<T> validate(const Members& crew, const Entry* entries, const W* weights) {
    leader().bind(crew, entries, Phase::Validation);
    return run_phase<T>(leader(), weights, [] {});
  }

  /// For a whole step, which needs no team.
  Evaluator& leader() { return evaluators_[0]; }

  /// Where a whole step stores its gradient, and `combine` the sum of the partial ones.
  P* total() { return partials_.data(); }
  Index partials() const { return count_; }

  /// Leaves the gradient of the tally's loss in partial sums.
  Tally<T> accumulate(const W* weights, Index step) {
    const Index microbatches = leader().microbatches(step);
    count_ = division_.partials(microbatches);
    team_.for_each(count_, [&](Index partial, Index member) {
      tallies_[partial] = sum_partial(evaluators_[member], weights, step, microbatches, partial);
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
  MANYNETS_NOINLINE Tally<T> sum_partial(Evaluator& evaluator, const W* weights, Index step,
                                         Index microbatches, Index partial) {
    const Index task = division_.per_task, stride = Microbatching::most_partials * task;
    W* gradient = Members::as_weights(total() + partial * size_);
    Tally<T> tally;
    bool begun = false;
    for (Index first = partial * task; first < microbatches; first += stride) {
      for (Index i = first; i < std::min(first + task, microbatches); ++i) {
        run_microbatch(evaluator, weights, step, i, tally,
                       [&] { evaluator.backward(weights, gradient, std::exchange(begun, true)); });
      }
    }
    return tally;
  }

  Microbatching division_;
  Team& team_;
  Index size_, count_ = 1;
  Several<Evaluator> evaluators_;  // one for each member of the team
  Buffer<P> partials_;
  Array<Tally<T>, Microbatching::most_partials> tallies_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

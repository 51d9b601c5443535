// The pieces of a step as separate passes over the whole fleet, for a caller's own loop.
#pragma once

#include <manynets/engine/state.hpp>
#include <manynets/engine/stepper.hpp>
#include <manynets/fleet/batch_predict.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Each model's gradient, and what `backward` found: its loss, or why it has none.
template <Real T>
struct Gradients {
  Buffer<T> values;  // K x P
  Buffer<double> losses;
  Buffer<Status> faults;  // empty unless a gradient waits for its update
};

/// Each model's mean loss over all its samples and, if `Backward`, the gradient of that.
template <class W, bool Backward, Objective Goal, Real T>
void measure(const Goal& goal, const FleetStorage<T>& fleet, Index threads, Gradients<T>& out) {
  using Members = Crew<T, W>;
  const Index parameters = fleet.architecture.parameters, size = Members::packs(parameters);
  const Cuts cuts = Cuts::of<T>(fleet.architecture, goal.step_shape(), layout_of<W>);
  const auto order = longest_first(fleet.size(), [&](Index k) { return goal.length(k); });
  out.losses = Buffer<double>(fleet.size(), Outcome{}.loss);
  out.faults = Buffer<Status>(fleet.size());
  if (Backward) {
    out.values.resize(fleet.parameters.size());
    std::fill(out.values.begin(), out.values.end(), T(0));
  }

  struct Scratch {
    typename Goal::template Evaluator<W> evaluator;
    Buffer<Pack<T>> weights, gradient;
    Array<typename Goal::Entry, Members::capacity> entries;
  };
  const auto make = [&] {
    return Scratch{{goal, cuts}, Buffer<Pack<T>>(size), Buffer<Pack<T>>(size), {}};
  };
  share_out(groups_of(Members::capacity, fleet.size()), threads, make, [&](Scratch& s, Index item) {
    Members crew;
    const Index end = std::min(fleet.size(), (item + 1) * Members::capacity);
    for (Index i = item * Members::capacity; i < end; ++i) {
      const Index k = order[i];
      out.faults[k] = goal.admit(s.entries[crew.size], k);
      if (out.faults[k] == Status::Untrained) crew.positions[crew.size++] = k;
    }
    if (crew.size == 0) return;
    crew.gather(fleet.parameters.data(), parameters, s.weights.data());
    std::fill(s.gradient.begin(), s.gradient.end(), Pack<T>(0));
    s.evaluator.bind(crew, s.entries.items, Phase::Training);
    const W* weights = Members::as_weights(s.weights.data());
    const EpochTally<T> tally = sweep(s.evaluator, weights, [&] {
      if constexpr (Backward) {
        s.evaluator.backward(weights, Members::as_weights(s.gradient.data()), true);
      }
    });
    for (Index m = 0; m < crew.size; ++m) {
      out.losses[crew.positions[m]] = tally.mean(m);
      if (tally.empty(m)) out.faults[crew.positions[m]] = Status::NoData;
    }
    if constexpr (Backward) {
      const Pack<T> weight = tally.weight.pack();
      for (Pack<T>& g : s.gradient) g /= weight;
      crew.scatter(s.gradient.data(), parameters, out.values.data(), weight > 0);
    }
  });
}

/// One optimizer step for each model that has a gradient and has not stopped.
template <Optimizer O, Real T>
void update_fleet(const Optimization<O, T>& job, const Gradients<T>& gradients, Index threads) {
  struct Scratch {
    Updater<O, T, T> updater;
    Buffer<Pack<T>> gradient;
  };
  const auto make = [&] {
    return Scratch{Updater<O, T, T>(job), Buffer<Pack<T>>(Crew<T, T>::packs(job.parameters))};
  };
  share_out(job.state.records.size(), threads, make, [&](Scratch& s, Index k) {
    if (job.state.records[k].stopped()) return;
    Outcome& outcome = job.state.records[k].outcome;
    outcome.status = gradients.faults[k];
    if (outcome.status != Status::Untrained) return;

    const auto crew = Crew<T, T>::of(k);
    const Mask<T> all = Pack<T>(0) == 0;
    crew.gather(gradients.values.data(), job.parameters, s.gradient.data());
    s.updater.load(crew);
    s.updater.next_step(all).apply(s.gradient.data(), s.updater.clipped(s.gradient.data(), 1), all,
                                   0, s.updater.size());
    outcome.status = Status::Diverged;
    if (!s.updater.finite()[0] || !std::isfinite(gradients.losses[k])) return;
    s.updater.store(crew, all);
    outcome.status = Status::Finished;
    outcome.loss = gradients.losses[k];
    ++outcome.steps;
  });
}

}  // namespace manynets::inline MANYNETS_ISA::detail

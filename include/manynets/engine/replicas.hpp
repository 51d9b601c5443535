// Weight averaging and Hogwild: workers that each train on a share of one model's batches.
#pragma once

#include <manynets/engine/monitor.hpp>
#include <manynets/engine/stepper.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Each worker has its own copy of the weights, its own moments and its own count of steps. An
/// epoch ends with the mean of the copies in `result`, and the count of the busiest worker.
template <Objective Goal, Optimizer O>
class Replicas {
  using T = typename Goal::Scalar;
  using P = Pack<T>;

 public:
  Replicas(const Goal& goal, const Optimization<O, T>& job, Cuts cuts, Index workers)
      : parameters_(job.parameters), workers_(workers, goal, job, cuts) {}

  Stepper<Goal, O, T>& result() { return workers_[0].stepper; }

  EpochTally<T> train(const Crew<T, T>& crew, const typename Goal::Entry* entries, Team& team,
                      const FitOptions& options, const Monitor& monitor) {
    Index steps = 0;
    for (Index w = 0; w < workers_.size(); ++w) {
      steps = workers_[w].stepper.begin_epoch(crew, entries);
      workers_[w].tally = {};
    }
    const Index count = std::min(workers_.size(), steps);
    const Index most = groups_of(count, steps);
    const bool hogwild = options.sharing == Sharing::Hogwild;
    const Index round = hogwild || options.average_every == 0 ? most : Index{options.average_every};
    if (hogwild) share(result().updater().weights());

    // Worker w takes batches w, w + count, w + 2 count, ...
    for (Index first = 0; first < most && !monitor.stopping(); first += round) {
      team.for_each(count, [&](Index w, Index /*member*/) {
        Worker& worker = workers_[w];
        const Index end = std::min(steps, (first + round) * count);
        for (Index step = first * count + w; step < end && !monitor.stopping(); step += count) {
          worker.tally += hogwild ? unlocked_step(worker, step) : worker.stepper.step(step);
        }
      });
      average(count);
    }
    if (hogwild) read_shared(result().updater().weights());

    EpochTally<T> total;
    for (Index w = 0; w < count; ++w) {
      total.loss.values[0] += workers_[w].tally.loss.values[0];
      total.weight.values[0] += workers_[w].tally.weight.values[0];
    }
    return total;
  }

 private:
  struct Worker {
    Worker(const Goal& goal, const Optimization<O, T>& job, Cuts cuts)
        : stepper(goal, job, cuts, alone), before(job.parameters) {}

    Team alone;
    Stepper<Goal, O, T> stepper;
    Buffer<T> before;
    EpochTally<T> tally;
  };

  void share(const T* weights) {
    if (shared_.empty()) shared_ = std::vector<std::atomic<T>>(to_size(parameters_));
    for (std::atomic<T>& weight : shared_) weight.store(*weights++, std::memory_order_relaxed);
  }

  void read_shared(T* weights) const {
    for (const std::atomic<T>& weight : shared_)
      *weights++ = weight.load(std::memory_order_relaxed);
  }

  // A change made between the load and the store is lost: that is Hogwild's bargain.
  Tally<T> unlocked_step(Worker& worker, Index step) {
    T* weights = worker.stepper.updater().weights();
    read_shared(weights);
    std::copy_n(weights, parameters_, worker.before.data());
    const Tally<T> tally = worker.stepper.step(step);
    const T* before = worker.before.data();
    for (std::atomic<T>& weight : shared_) {
      const T others = weight.load(std::memory_order_relaxed) - *before++;
      weight.store(*weights++ + others, std::memory_order_relaxed);
    }
    return tally;
  }

  /// Gives the first `count` workers the mean of their weights and moments.
  void average(Index count) {
    Buffer<P>& mean = result().updater().values();
    for (Index w = 1; w < count; ++w) {
      const Buffer<P>& values = workers_[w].stepper.updater().values();
      for (Index i = 0; i < mean.size(); ++i) mean[i] += values[i];
    }
    for (P& value : mean) value *= 1 / static_cast<double>(count);
    for (Index w = 1; w < count; ++w) {
      std::copy(mean.begin(), mean.end(), workers_[w].stepper.updater().values().begin());
    }
  }

  Index parameters_;
  Several<Worker> workers_;
  std::vector<std::atomic<T>> shared_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

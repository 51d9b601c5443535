// Weight averaging and Hogwild: workers that each train on a share of one model's batches.
#pragma once

#include <manynets/engine/monitor.hpp>
#include <manynets/engine/stepper.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Each worker has its own copy of the weights, its own moments and its own count of steps. An
/// epoch ends with the mean of the copies in `result`, and the count of the busiest worker.
template <Real T>
class Replicas {
 public:
  Replicas(const StepContext<T>& context, Index workers) : replicas_(workers, context) {}

  Stepper<T>& result() { return replicas_[0].stepper; }

  EpochTally<T> train(const Roster<T>& crew, Team& team, const FitOptions& options,
                      const Monitor& monitor) {
    Index steps = 0;
    for (Index w = 0; w < replicas_.size(); ++w) {
      steps = replicas_[w].stepper.begin_epoch(crew);
      replicas_[w].tally = {};
    }
    const Index count = std::min(replicas_.size(), steps);
    const Index most = groups_of(count, steps);
    const bool hogwild = options.sharing == Sharing::Hogwild;
    const Index round = hogwild || options.average_every == 0 ? most : Index{options.average_every};
    if (hogwild) share(scalars(result().updater().weights()));

    // Worker w takes batches w, w + count, w + 2 count, ...
    for (Index first = 0; first < most && !monitor.stopping(); first += round) {
      team.for_each(count, [&](Index w, Index /*member*/) {
        Replica& replica = replicas_[w];
        const Index end = std::min(steps, (first + round) * count);
        for (Index step = first * count + w; step < end && !monitor.stopping(); step += count) {
          replica.tally += hogwild ? unlocked_step(replica, step) : replica.stepper.step(step);
        }
      });
      average(count);
    }
    if (hogwild) read_shared(scalars(result().updater().weights()));

    EpochTally<T> total;
    for (Index w = 0; w < count; ++w) {
      total.loss.values += replicas_[w].tally.loss.values;
      total.weight.values += replicas_[w].tally.weight.values;
    }
    return total;
  }

 private:
  struct Replica {
    explicit Replica(const StepContext<T>& context)
        : stepper(context, alone), before(stepper.updater().size() * lanes<T>) {}

    Team alone;
    Stepper<T> stepper;
    Buffer<T> before;
    EpochTally<T> tally;
  };

  void share(const T* weights) {
    if (shared_.empty()) shared_ = std::vector<std::atomic<T>>(to_size(replicas_[0].before.size()));
    for (std::atomic<T>& weight : shared_) weight.store(*weights++, std::memory_order_relaxed);
  }

  void read_shared(T* weights) const {
    for (const std::atomic<T>& weight : shared_)
      *weights++ = weight.load(std::memory_order_relaxed);
  }

  // A change made between the load and the store is lost: that is Hogwild's bargain.
  Tally<T> unlocked_step(Replica& replica, Index step) {
    T* weights = scalars(replica.stepper.updater().weights());
    read_shared(weights);
    std::copy_n(weights, replica.before.size(), replica.before.data());
    const Tally<T> tally = replica.stepper.step(step);
    const T* before = replica.before.data();
    for (std::atomic<T>& weight : shared_) {
      const T undone = *before++ - weight.load(std::memory_order_relaxed);  // by the others
      weight.store(*weights++ - undone, std::memory_order_relaxed);
    }
    return tally;
  }

  /// Gives the first `count` workers the mean of their weights and moments.
  void average(Index count) {
    Updater<T>& mean = result().updater();
    for (Index w = 1; w < count; ++w) mean.add(replicas_[w].stepper.updater());
    mean.scale(1 / static_cast<double>(count));
    for (Index w = 1; w < count; ++w) replicas_[w].stepper.updater().copy(mean);
  }

  Several<Replica> replicas_;
  std::vector<std::atomic<T>> shared_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

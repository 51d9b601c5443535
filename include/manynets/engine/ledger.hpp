// The bookkeeping of one call of `fit`: who trains next, who stops, and whose weights are best.
#pragma once

#include <manynets/engine/monitor.hpp>
#include <manynets/engine/state.hpp>
#include <manynets/packing/storage.hpp>

#include <span>

namespace manynets::inline MANYNETS_ISA::detail {

/// What one epoch did to one model.
struct EpochResult {
  Status fault = Status::Untrained;  // or Diverged or NoData, and then nothing was kept
  double loss = 0;
  double validation_loss = 0;
  std::int64_t steps = 0;  // in all
  std::int64_t samples = 0;
};

/// Between `claim` and its last `close_epoch` a model belongs to one thread.
template <Real T>
class Ledger {
 public:
  /// `order` lists every position, in the order to train them.
  Ledger(FleetStorage<T>& fleet, TrainerState<T>& state, const Schedule& schedule,
         const FitOptions& options, Buffer<Index> order)
      : fleet_(fleet),
        state_(state),
        schedule_(schedule),
        options_(options),
        queue_(std::move(order)),
        epochs_left_(fleet.size()),
        monitor_(options, fleet.size(), enlist()) {}

  Monitor& monitor() { return monitor_; }
  Index waiting() const { return queue_.size(); }

  /// The K x P weights that training reads and writes.
  T* weights() { return keeps_best() ? state_.last.data() : fleet_.parameters.data(); }

  /// Up to `count` models that nobody has had yet.
  std::span<const Index> claim(Index count) {
    const Index first = std::min(next_.fetch_add(count), queue_.size());
    return {queue_.data() + first, to_size(std::min(count, queue_.size() - first))};
  }

  /// Readies a claimed model, unless its data has a `fault`. True if it has an epoch to run.
  bool open(Index k, Status fault) {
    if (fault != Status::Untrained) return end(k, fault);
    Record& record = state_.records[k];
    const bool continues = record.has_last && record.fingerprint == fingerprint_of(k);
    if (continues && !keeps_best()) std::copy_n(last(k), size(), fleet_.weights(k));
    if (!continues && keeps_best()) {
      std::copy_n(fleet_.weights(k), size(), last(k));
      record.fingerprint = fingerprint_of(k);
    }
    if (!continues || !keeps_best()) {
      record.outcome.best_epoch = record.stale = 0;
      record.outcome.best_loss = Outcome{}.best_loss;
    }
    record.has_last = keeps_best();
    return epochs_left_[k] > 0 || end(k, Status::Finished);
  }

  /// Books an epoch whose weights are already stored. True if the model has another to run.
  bool close_epoch(Index k, const EpochResult& result) {
    if (result.fault != Status::Untrained) return end(k, result.fault);
    Record& record = state_.records[k];
    Outcome& outcome = record.outcome;
    outcome.loss = result.loss;
    outcome.validation_loss = result.validation_loss;
    outcome.steps = result.steps;
    ++outcome.epochs;
    --epochs_left_[k];
    monitor_.advance(1, result.samples);

    const bool validated = !std::isnan(result.validation_loss);
    record.plateau.observe(validated ? result.validation_loss : result.loss, schedule_, k);
    if (keeps_best()) track_best(k, record);

    if (result.loss <= options_.tolerance[k]) {
      end(k, Status::Converged);
    } else if (keeps_best() && record.stale >= options_.patience) {
      end(k, Status::StoppedEarly);
    } else if (epochs_left_[k] == 0) {
      end(k, Status::Finished);
    }
    monitor_.epoch_done({k, fleet_.ids[k], outcome});
    return outcome.status == Status::Interrupted;
  }

  Report finish(Plan plan) {
    std::vector<Outcome> outcomes;
    outcomes.reserve(to_size(fleet_.size()));
    for (const Record& record : state_.records) outcomes.push_back(record.outcome);
    return monitor_.finish(std::move(plan), std::move(outcomes));
  }

 private:
  bool keeps_best() const { return options_.patience > 0; }
  Index size() const { return fleet_.architecture.parameters; }
  T* last(Index k) { return state_.last.data() + k * size(); }
  std::uint64_t fingerprint_of(Index k) const { return fingerprint(fleet_.weights(k), size()); }

  /// Drops the stopped models from the queue, and returns the epochs that the others have to run.
  /// They count as interrupted until they end, so the state is right however the run stops.
  double enlist() {
    if (keeps_best()) state_.last.grow(fleet_.parameters.size());
    const auto stopped = [&](Index k) { return state_.records[k].stopped(); };
    queue_.resize(std::remove_if(queue_.begin(), queue_.end(), stopped) - queue_.begin());
    double work = 0;
    for (const Index k : queue_) {
      Outcome& outcome = state_.records[k].outcome;
      const Index limit = options_.epoch_limit > 0 ? Index{options_.epoch_limit} : Count::largest;
      epochs_left_[k] = std::clamp<Index>(limit - outcome.epochs, 0, options_.epochs);
      outcome.status = Status::Interrupted;
      work += static_cast<double>(epochs_left_[k]);
    }
    return work;
  }

  // A model without validation samples has nothing to compare, so its last weights are its best.
  void track_best(Index k, Record& record) {
    Outcome& outcome = record.outcome;
    if (outcome.validation_loss >= outcome.best_loss) {
      ++record.stale;
      return;
    }
    outcome.best_loss = outcome.validation_loss;
    outcome.best_epoch = outcome.epochs;
    record.stale = 0;
    std::copy_n(last(k), size(), fleet_.weights(k));
    record.fingerprint = fingerprint_of(k);
  }

  bool end(Index k, Status status) {
    state_.records[k].outcome.status = status;
    monitor_.advance(static_cast<double>(epochs_left_[k]));
    return false;
  }

  FleetStorage<T>& fleet_;
  TrainerState<T>& state_;
  const Schedule& schedule_;
  const FitOptions& options_;
  Buffer<Index> queue_, epochs_left_;
  std::atomic<Index> next_ = 0;
  Monitor monitor_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

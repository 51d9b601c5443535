// The bookkeeping of one call of `fit`: who trains next, who stops, and whose weights are best.
#pragma once

#include <manynets/core/work_queue.hpp>
#include <manynets/engine/monitor.hpp>
#include <manynets/engine/objective.hpp>
#include <manynets/engine/state.hpp>
#include <manynets/packing/storage.hpp>

#include <span>

namespace manynets::inline MANYNETS_ISA::detail {

/// What one epoch did to one model.
struct EpochResult {
  Flaw flaw;  // with one, nothing was kept
  double loss = 0;
  double validation_loss = 0;
  std::int64_t steps = 0;  // in all
  std::int64_t samples = 0;
  double former_loss = 0;  // if the model `needs_former_loss`
};

constexpr bool converged(double loss, double tolerance) { return loss <= tolerance; }

/// Between `claim` and its last `close_epoch` a model belongs to one thread.
template <Real T>
class Ledger {
 public:
  /// `order` lists every position, in the order to train them.
  Ledger(FleetStorage<T>& fleet, TrainerState<T>& state, const TrainerOptions& settings,
         const FitOptions& options, Buffer<Index> order)
      : fleet_(fleet),
        state_(state),
        settings_(settings),
        options_(options),
        order_(std::move(order)),
        epochs_left_(fleet.size()),
        rescores_(fleet.size()),
        monitor_(options, fleet.size(), enlist()),
        queue_(order_.size()) {}

  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  /// However the run ends, a model that it never got to has nothing to predict with.
  ~Ledger() {
    for (const Index k : order_) {
      if (goes_on(k)) fleet_.mark_failed(k);
    }
  }

  Monitor& monitor() { return monitor_; }
  Index waiting() const { return order_.size(); }

  /// The K x P weights that training reads and writes.
  T* weights() { return trains_aside() ? state_.last.data() : fleet_.parameters.data(); }

  /// Up to `count` models that nobody has had yet.
  std::span<const Index> claim(Index count) {
    const auto [first, end] = queue_.take(count);
    return {order_.data() + first, order_.data() + end};
  }

  /// Readies a claimed model, unless its data has a flaw. True if it has an epoch to run.
  bool admit(const Objective<T>& objective, Entry& entry, Index k) {
    const Flaw flaw = objective.admit(entry, k);
    const auto lock = monitor_.lock_for_writing();
    if (flaw) return fail(k, flaw);
    // Zero epochs give a model its standardisation, for a loop of the caller's.
    if ((epochs_left_[k] > 0 || options_.epochs == 0) && objective.prepare(entry, k)) {
      state_.restart_moments(k, size());
      state_.records[k].renew_patience();
    }
    if (epochs_left_[k] == 0) return end(k, Status::Finished);
    take_up_edits(k);
    const Record& record = state_.records[k];
    rescores_[k] = (record.has_last || std::isfinite(record.plateau.best)) &&
                   record.fingerprint == fleet_.fingerprint_of(k);
    return true;
  }

  Index epochs_left(Index k) const { return epochs_left_[k]; }

  /// Whether model k is to run another epoch.
  bool goes_on(Index k) const {
    return state_.records[k].outcome.status == Status::Interrupted && epochs_left_[k] > 0;
  }

  /// Without patience, the next epoch starts from what the callback has left in the fleet.
  void after_callback(Index k) {
    if (!keeps_best()) take_up_edits(k);
  }

  /// Whether the model is to be compared with losses of an earlier call, perhaps of other data. Its
  /// result must then give this call's validation loss of the weights that the fleet still holds.
  bool needs_former_loss(Index k) const { return rescores_[k]; }

  /// Books an epoch whose weights are already stored, unless it has a flaw.
  void close_epoch(Index k, const EpochResult& result) {
    if (result.flaw) return void(fail(k, result.flaw));
    Record& record = state_.records[k];
    if (std::exchange(rescores_[k], false)) follow_data(record, result.former_loss);
    Outcome& outcome = record.outcome;
    outcome.loss = result.loss;
    outcome.validation_loss = result.validation_loss;
    outcome.steps = result.steps;
    ++outcome.epochs;
    fleet_.mark_trained(k);
    --epochs_left_[k];
    monitor_.advance(1, result.samples);

    const bool validated = !std::isnan(result.validation_loss);
    record.plateau.observe(validated ? result.validation_loss : result.loss, settings_.schedule, k);
    if (trains_aside()) track_best(k, record);
    if (!keeps_best() && validated && std::isfinite(record.plateau.best)) {
      record.fingerprint = fleet_.fingerprint_of(k);
    }

    if (converged(result.loss, options_.tolerance[k])) {
      end(k, Status::Converged);
    } else if (keeps_best() && record.stale >= options_.patience) {
      end(k, Status::StoppedEarly);
    } else if (epochs_left_[k] == 0) {
      end(k, Status::Finished);
    }
  }

  /// Tells the caller of the epoch that was booked last.
  void announce(Index k) { monitor_.epoch_done({k, fleet_.ids[k], state_.records[k].outcome}); }

  Report finish(Plan plan) {
    std::vector<Outcome> outcomes;
    outcomes.reserve(to_size(fleet_.size()));
    for (const Record& record : state_.records) outcomes.push_back(record.outcome);
    return monitor_.finish(std::move(plan), std::move(outcomes));
  }

 private:
  bool keeps_best() const { return options_.patience > 0; }
  bool trains_aside() const { return !state_.last.empty(); }  // once any call has had patience
  Index size() const { return fleet_.architecture.parameters; }
  T* last(Index k) { return state_.last.data() + k * size(); }

  /// Whether the frozen layers' last weights are the fleet's.
  bool frozen_alike(Index k) {
    return std::all_of(settings_.frozen.begin(), settings_.frozen.end(), [&](double layer) {
      const auto [first, end] = parameters_of(fleet_.architecture, static_cast<Index>(layer));
      return std::equal(last(k) + first, last(k) + end, fleet_.weights(k) + first);
    });
  }

  /// Training goes on from the last weights, unless the caller has changed or frozen the fleet's.
  void take_up_edits(Index k) {
    Record& record = state_.records[k];
    if (!trains_aside()) return;
    if (record.has_last && record.fingerprint == fleet_.fingerprint_of(k) && frozen_alike(k))
      return;
    record.forget_best();
    std::copy_n(fleet_.weights(k), size(), last(k));
  }

  /// Drops the stopped models from the order, and returns the epochs that the others have to run.
  /// They count as interrupted until they end, so the state is right however the run stops.
  double enlist() {
    if (keeps_best()) state_.last.grow(fleet_.parameters.size());
    const auto stopped = [&](Index k) { return state_.records[k].stopped(); };
    order_.resize(std::remove_if(order_.begin(), order_.end(), stopped) - order_.begin());
    double work = 0;
    for (const Index k : order_) {
      Outcome& outcome = state_.records[k].outcome;
      const Index limit = options_.epoch_limit > 0 ? Index{options_.epoch_limit} : Count::largest;
      epochs_left_[k] = std::clamp<Index>(limit - outcome.epochs, 0, options_.epochs);
      set_status(outcome, Status::Interrupted);
      work += static_cast<double>(epochs_left_[k]);
    }
    return work;
  }

  /// If the fleet's weights score otherwise than is on record, the validation samples are other
  /// ones. Comparisons then start again from `now`. Another batch size or layout only rounds.
  static void follow_data(Record& record, double now) {
    constexpr double rounding = 256 * std::numeric_limits<T>::epsilon();
    Outcome& outcome = record.outcome;
    const double then = record.has_last ? outcome.best_loss : outcome.validation_loss;
    if (std::abs(now - then) <= rounding * std::abs(then)) return;
    if (std::isnan(now) && std::isnan(then)) return;
    record.renew_patience();
    if (outcome.best_epoch > 0) outcome.best_loss = now;
  }

  // A model without validation samples has nothing to compare, so its last weights are its best.
  void track_best(Index k, Record& record) {
    Outcome& outcome = record.outcome;
    if (keeps_best() && outcome.validation_loss >= outcome.best_loss) {
      ++record.stale;
      return;
    }
    std::copy_n(last(k), size(), fleet_.weights(k));
    record.forget_best();
    if (!keeps_best()) return;
    outcome.best_loss = outcome.validation_loss;
    outcome.best_epoch = outcome.epochs;
    record.has_last = true;
    record.fingerprint = fleet_.fingerprint_of(k);
  }

  bool end(Index k, Status status) {
    set_status(state_.records[k].outcome, status);
    monitor_.advance(static_cast<double>(epochs_left_[k]));
    return false;
  }

  bool fail(Index k, const Flaw& flaw) {
    end(k, status_of(flaw));
    fleet_.mark_failed(k);
    set_status(state_.records[k].outcome, flaw);
    return false;
  }

  FleetStorage<T>& fleet_;
  TrainerState<T>& state_;
  const TrainerOptions& settings_;
  const FitOptions& options_;
  Buffer<Index> order_, epochs_left_;
  Buffer<bool> rescores_;
  Monitor monitor_;
  WorkQueue queue_;  // of places in `order_`
};

}  // namespace manynets::inline MANYNETS_ISA::detail

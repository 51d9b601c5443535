// The training loop of one team. It gathers models into a crew, trains them for an epoch and
// scatters them back. So the arrays at rest always hold each model's last whole epoch: undoing an
// epoch means not scattering it, and a model that stops leaves its lane to the next in the queue.
#pragma once

#include <manynets/engine/ledger.hpp>
#include <manynets/engine/replicas.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// What all the teams of one call of `fit` share.
template <Real T>
struct FitContext {
  StepContext<T> step;
  const FleetStorage<T>& fleet;
  const FitOptions& options;
  const Plan& plan;
  Ledger<T>& ledger;
};

template <Real T>
class CrewTrainer {
  using Results = Array<EpochResult, lanes<T>>;

 public:
  CrewTrainer(const FitContext<T>& fit, Team& team)
      : fit_(fit),
        objective_(fit.step.objective),
        team_(team),
        crew_(objective_.roster(fit.step.use)) {}

  void run() {
    if (fit_.plan.sharing != Sharing::SummedGradients) {
      Replicas<T> replicas(fit_.step, fit_.plan.threads_per_model);
      while (fill_crew()) {
        close_epoch(replicas.result(), replicas.train(crew_, team_, fit_.options, monitor()));
      }
      return;
    }
    Stepper<T> stepper(fit_.step, team_);
    while (fill_crew()) {
      EpochTally<T> tally;
      const Index steps = stepper.begin_epoch(crew_, std::exchange(unchanged_, true));
      for (Index step = 0; step < steps && !monitor().stopping(); ++step) {
        tally += stepper.step(step);
      }
      close_epoch(stepper, tally);
    }
  }

 private:
  Monitor& monitor() { return fit_.ledger.monitor(); }
  const Outcome& outcome(Index k) const { return fit_.step.update.state.records[k].outcome; }

  /// Fills the free lanes from the queue and readies an epoch. False if there is none to run.
  MANYNETS_NOINLINE bool fill_crew() {
    while (crew_.size < crew_.models && !monitor().stopping()) {
      const auto claimed = fit_.ledger.claim(crew_.models - crew_.size);
      if (claimed.empty()) break;
      for (const Index k : claimed) {
        if (fit_.ledger.admit(objective_, *crew_.entries[crew_.size], k))
          crew_.positions[crew_.size++] = k, unchanged_ = false;
      }
    }
    for (Index m = 0; m < crew_.size; ++m) {
      const Index k = crew_.positions[m];
      crew_.entries[m]->epoch = outcome(k).epochs;
      objective_.begin_epoch(*crew_.entries[m], k);
    }
    return crew_.size > 0 && !monitor().stopping();
  }

  MANYNETS_NOINLINE void close_epoch(Stepper<T>& stepper, const EpochTally<T>& training) {
    if (monitor().stopping()) {  // the epoch may be cut short, so it is dropped
      crew_.size = 0;
      return;
    }
    const Results results = judge(stepper, training);
    {
      const auto lock = monitor().lock_for_writing();
      Pack<T> kept = 0;
      for (Index m = 0; m < crew_.size; ++m) kept.set(m, results[m].flaw ? 0 : 1);
      stepper.updater().store(kept > 0);
      for (Index m = 0; m < crew_.size; ++m) {
        if (!results[m].flaw) objective_.keep(*crew_.entries[m], crew_.positions[m]);
        fit_.ledger.close_epoch(crew_.positions[m], results[m]);
      }
    }
    announce(results);
  }

  Results judge(Stepper<T>& stepper, const EpochTally<T>& training) {
    const auto validate = [&](const Pack<T>* weights) {
      if (!fit_.options.split.validates() && !objective_.has_validation_data())
        return EpochTally<T>{};
      return run_phase(stepper.gradient().leader(), crew_, Phase::Validation, weights);
    };
    const EpochTally<T> validation = validate(stepper.updater().weights());
    EpochTally<T> former;
    if (std::any_of(crew_.positions.items, crew_.positions.items + crew_.size,
                    [&](Index k) { return fit_.ledger.needs_former_loss(k); })) {
      Pack<T>* spare = stepper.gradient().total();
      const auto lock = monitor().lock_for_writing();
      stepper.updater().packing().gather(crew_, fit_.fleet.parameters.data(), spare);
      former = validate(spare);
    }

    const Mask<T> finite = stepper.updater().finite();
    Results results;
    for (Index m = 0; m < crew_.size; ++m) {
      const LossUnits& units = crew_.entries[m]->units;
      const double loss = units.convert(training.mean(m)),
                   held_out = units.convert(validation.mean(m));
      const Flaw flaw =
          flaw_of_epoch(training.empty(m), loss, finite[m], !validation.empty(m), held_out);
      results[m] = {flaw,
                    loss,
                    held_out,
                    stepper.updater().steps(m),
                    crew_.entries[m]->samples,
                    units.convert(former.mean(m))};
    }
    return results;
  }

  /// Tells of every kept epoch, even if the callback throws for one, and frees the idle lanes.
  void announce(const Results& results) {
    const auto lock = monitor().lock_for_callback();
    FirstError errors;
    for (Index m = 0; m < crew_.size; ++m) {
      if (!results[m].flaw) errors.guard([&] { fit_.ledger.announce(crew_.positions[m]); });
    }
    Index staying = 0;
    for (Index m = 0; m < crew_.size; ++m) {
      const Index k = crew_.positions[m];
      if (results[m].flaw || !fit_.ledger.goes_on(k)) continue;
      if (lock) fit_.ledger.after_callback(k);
      crew_.positions[staying] = k;
      crew_.entries[staying].swap(crew_.entries[m]);
      ++staying;
    }
    if (staying < crew_.size || lock) unchanged_ = false;  // a callback may edit weights
    crew_.size = staying;
    errors.rethrow();
  }

  const FitContext<T>& fit_;
  const Objective<T>& objective_;
  Team& team_;
  Roster<T> crew_;
  bool unchanged_ = false;  // the crew and its weights, since the last epoch
};

}  // namespace manynets::inline MANYNETS_ISA::detail

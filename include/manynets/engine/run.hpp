// The training loop. A worker gathers models into a crew, trains them for an epoch and scatters
// them back. So the arrays at rest always hold each model's last whole epoch: undoing an epoch
// means not scattering it, and a model that stops just leaves its lane to the next in the queue.
#pragma once

#include <manynets/core/float_mode.hpp>
#include <manynets/engine/ledger.hpp>
#include <manynets/engine/replicas.hpp>
#include <manynets/fleet/predict.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <Objective Goal, Optimizer O, class W>
class Worker {
  using T = typename Goal::Scalar;
  using Members = Crew<T, W>;

 public:
  struct Job {
    const Goal& goal;
    const Optimization<O, T>& optimization;
    const FitOptions& options;
    const Plan& plan;
    Cuts cuts;
    Ledger<T>& ledger;
  };

  Worker(const Job& job, Team& team) : job_(job), team_(team) {}

  void run() {
    if constexpr (!Members::model_lanes && !Goal::series) {
      if (job_.plan.sharing != Sharing::SummedGradients) {
        Replicas<Goal, O> replicas(job_.goal, job_.optimization, job_.cuts,
                                   job_.plan.threads_per_model);
        while (fill_crew()) {
          close_epoch(replicas.result(),
                      replicas.train(crew_, entries_.items, team_, job_.options, monitor()));
        }
        return;
      }
    }
    Stepper<Goal, O, W> stepper(job_.goal, job_.optimization, job_.cuts, team_);
    while (fill_crew()) {
      EpochTally<T> tally;
      const Index steps = stepper.begin_epoch(crew_, entries_.items);
      for (Index step = 0; step < steps && !monitor().stopping(); ++step)
        tally += stepper.step(step);
      close_epoch(stepper, tally);
    }
  }

 private:
  Monitor& monitor() { return job_.ledger.monitor(); }

  /// Fills the free lanes from the queue and readies an epoch. False if there is none to run.
  MANYNETS_NOINLINE bool fill_crew() {
    while (crew_.size < Members::capacity && !monitor().stopping()) {
      const auto claimed = job_.ledger.claim(Members::capacity - crew_.size);
      if (claimed.empty()) break;
      for (const Index k : claimed) {
        if (job_.ledger.open(k, job_.goal.admit(entries_[crew_.size], k))) {
          crew_.positions[crew_.size++] = k;
        }
      }
    }
    for (Index m = 0; m < crew_.size; ++m) {
      const Index k = crew_.positions[m];
      job_.goal.begin_epoch(entries_[m], k, job_.optimization.state.records[k].outcome.epochs);
    }
    return crew_.size > 0 && !monitor().stopping();
  }

  MANYNETS_NOINLINE void close_epoch(Stepper<Goal, O, W>& stepper, const EpochTally<T>& training) {
    if (monitor().stopping()) {  // the epoch may be cut short, so it is dropped
      crew_.size = 0;
      return;
    }
    EpochTally<T> validation;
    if (job_.options.split.validates()) validation = stepper.validate(crew_, entries_.items);

    const Mask<T> finite = stepper.updater().finite();
    Array<EpochResult, Members::capacity> results;
    Pack<T> kept = 0;
    for (Index m = 0; m < crew_.size; ++m) {
      EpochResult& result = results[m];
      result = {Status::Untrained, training.mean(m), validation.mean(m), stepper.updater().steps(m),
                entries_[m].samples};
      if (training.empty(m)) {
        result.fault = Status::NoData;
      } else if (!finite[m] || !std::isfinite(result.loss) ||
                 !(validation.empty(m) || std::isfinite(result.validation_loss))) {
        result.fault = Status::Diverged;
      } else {
        kept.set(m, 1);
      }
    }
    stepper.updater().store(crew_, kept > 0);

    // Every stored epoch is booked, even if the caller's callback throws for an earlier member.
    FirstError errors;
    Index staying = 0;
    for (Index m = 0; m < crew_.size; ++m) {
      errors.guard([&] {
        if (!job_.ledger.close_epoch(crew_.positions[m], results[m])) return;
        crew_.positions[staying] = crew_.positions[m];
        if (staying != m) std::swap(entries_[staying], entries_[m]);
        ++staying;
      });
    }
    crew_.size = staying;
    errors.rethrow();
  }

  const Job& job_;
  Team& team_;
  Members crew_;
  Array<typename Goal::Entry, Members::capacity> entries_;
};

/// Starts the plan's threads in teams, and calls `lead(team)` on the first thread of each.
inline void run_teams(const Plan& plan, FirstError& errors,
                      const std::function<void(Team&)>& lead) {
  const Index size = std::min(plan.threads_per_model, plan.threads);
  Several<Team> teams(plan.threads / size, size);
  parallel(plan.threads, errors, [&](Index rank) {
    const WorkingFloatMode mode;
    Team& team = teams[rank / size];
    if (rank % size != 0) return team.help(rank % size);
    errors.guard([&] { lead(team); });
    team.dismiss();
  });
  errors.rethrow();
}

/// `Layout::Auto` stands once it is resolved, for as long as the batch size stays the same.
template <Real T>
Layout resolve_layout(const FleetStorage<T>& fleet, TrainerState<T>& state, StepShape step,
                      const FitOptions& options) {
  if (options.sharing != Sharing::SummedGradients) return Layout::Samples;
  if (options.layout != Layout::Auto) return options.layout;
  if (state.layout == Layout::Auto || state.layout_batch != step.batch) {
    state.layout = choose_layout<T>(fleet.architecture, step, fleet.size());
    state.layout_batch = step.batch;
  }
  return state.layout;
}

template <Objective Goal, Optimizer O, Real T>
Report run_fit(const Goal& goal, FleetStorage<T>& fleet, TrainerState<T>& state, const O& optimizer,
               const TrainerOptions& trainer_options, const FitOptions& options) {
  const Architecture& net = fleet.architecture;
  const StepShape step = goal.step_shape();
  const Layout layout = resolve_layout(fleet, state, step, options);
  Ledger<T> ledger(fleet, state, trainer_options.schedule, options,
                   longest_first(fleet.size(), [&](Index k) { return goal.length(k); }));
  const Plan plan = make_plan<T>(net, step, layout, ledger.waiting(), options);
  const Optimization<O, T> optimization{optimizer, trainer_options, state, ledger.weights(),
                                        net.parameters};
  const auto lead = [&]<class W>(Team& team, std::type_identity<W> /*weights*/) {
    const typename Worker<Goal, O, W>::Job job{
        goal, optimization, options, plan, Cuts::of<T>(net, step, layout), ledger};
    Worker<Goal, O, W>(job, team).run();
  };
  run_teams(plan, ledger.monitor().errors, [&](Team& team) {
    if (layout == Layout::Models) return lead(team, std::type_identity<Pack<T>>{});
    lead(team, std::type_identity<T>{});
  });
  return ledger.finish(plan);
}

}  // namespace manynets::inline MANYNETS_ISA::detail

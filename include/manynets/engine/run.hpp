// One call of `fit`: plans it, and starts its teams.
#pragma once

#include <manynets/engine/crew_trainer.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Starts the plan's threads in teams, and calls `lead(team)` on the first thread of each.
inline void run_teams(const Plan& plan, FirstError& errors, Callable<void(Team&)> lead) {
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

/// Marks the trainer for the length of a call. The fleet gets room for its models' standardisation
/// before any thread starts, and gives back what it has not used.
template <Real T>
class FitScope {
 public:
  FitScope(FleetStorage<T>& fleet, TrainerState<T>& state, const TrainerOptions& settings,
           const FitOptions& options)
      : fleet_(fleet), state_(state) {
    state.fitting.require_idle("fit");
    if (fleet.any_model([&](Index k) { return fleet.may_standardize(k, options.standardize); })) {
      fleet.allocate_scaling();
      fleet.allocate_summaries();
    }
    fleet.frozen.note(settings.frozen);
    state.fitting.on = true;
  }
  FitScope(const FitScope&) = delete;
  FitScope& operator=(const FitScope&) = delete;
  ~FitScope() {
    state_.fitting.on = false;
    fleet_.drop_unused_scaling();
  }

 private:
  FleetStorage<T>& fleet_;
  TrainerState<T>& state_;
};

template <Real T>
Report run_fit(const Objective<T>& objective, FleetStorage<T>& fleet, TrainerState<T>& state,
               MakeRule<T> make_rule, const TrainerOptions& trainer_options,
               const FitOptions& options) {
  const FitScope<T> scope(fleet, state, trainer_options, options);
  const Architecture& net = fleet.architecture;
  const StepShape step = objective.step_shape();
  const Layout standing = state.layout_batch == step.batch ? state.layout : Layout::Auto;
  // The layout decides the last bits, and a key's must not depend on how many others there are.
  const bool keyed = !fleet.keys.empty();
  const Index models = keyed ? 1024 : fleet.size();
  const Layout layout = resolve_layout<T>(net, step, models, options, standing);
  if (chooses_layout(options)) {
    state.layout = layout;
    state.layout_batch = step.batch;
  }
  Ledger<T> ledger(fleet, state, trainer_options, options, objective.order(fleet.size()));
  const LaneUse<T> use = choose_use<T>(net, step, layout, ledger.waiting(),
                                       std::min(resolve_threads(options.threads), usable_cpus()));
  const Plan plan = make_plan<T>(net, step, layout, use, ledger.waiting(), keyed, options);
  const StepContext<T> steps{objective,
                             {trainer_options, state, ledger.weights(), net},
                             make_rule,
                             use,
                             Microbatching::of<T>(net, step, layout)};
  const FitContext<T> fit{steps, fleet, options, plan, ledger};
  run_teams(plan, ledger.monitor().errors, [&](Team& team) { CrewTrainer<T>(fit, team).run(); });
  return ledger.finish(plan);
}

}  // namespace manynets::inline MANYNETS_ISA::detail

// Levenberg-Marquardt on each model's residuals, to go far below the loss that Adam reaches.
#pragma once

#include <manynets/engine/checks.hpp>
#include <manynets/engine/monitor.hpp>
#include <manynets/engine/objective.hpp>
#include <manynets/equations/damped_solver.hpp>
#include <manynets/equations/least_squares.hpp>
#include <manynets/fleet/fleet.hpp>

namespace manynets::inline MANYNETS_ISA {

struct PolishOptions {
  Count iterations = 50;
  PerModel tolerance = detail::never;
  PerModel damping = 1e-3;
  Count threads = 0;
  bool progress = false;
  bool history = false;
  EpochCallback on_epoch{};  ///< this, `stop` and `gauge` are as in `FitOptions`
  const std::atomic<bool>* stop = nullptr;
  PerModel fresh_tolerance = 0;
  std::optional<Numbers> frozen{};
  Gauge* gauge = nullptr;

  static void options(const auto& row) {
    using O = PolishOptions;
    row("iterations", &O::iterations, "accepted steps, which the report counts as epochs");
    row("tolerance", &O::tolerance, "stops a model once its loss is at most this",
        {.range = detail::tolerance_range});
    row("damping", &O::damping,
        "the first one, as a share of the Gram matrix's mean diagonal entry",
        {.range = range::positive});
    row("threads", &O::threads, "as in a fit", {.most = detail::most_threads});
    row("progress", &O::progress, "as in a fit");
    row("history", &O::history, "as in a fit");
    row("fresh_tolerance", &O::fresh_tolerance,
        "the most that a converged model's loss may be on fresh points; 0 is 1,000 times the "
        "tolerance, and at least 1e-8",
        {.range = range::non_negative});
    row("frozen", &O::frozen, "the layers to leave unchanged; by default those of the last fit",
        {.layers = true});
  }
};

namespace detail {

template <Real T>
class Polisher {
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

 public:
  Polisher(FleetStorage<T>& fleet, std::unique_ptr<LeastSquares<T>> system,
           const PolishOptions& options, Monitor& monitor)
      : fleet_(fleet), options_(options), monitor_(monitor), system_(std::move(system)) {}

  void run(Index k, Outcome& outcome) {
    minimize(k, outcome);
    if (outcome.status == Status::Diverged || outcome.status == Status::Interrupted) {
      const auto lock = monitor_.lock_for_writing();
      fleet_.mark_failed(k);
    }
    if (outcome.status == Status::Diverged) return;
    system_->bind(k, checking);
    const double fresh = outcome.validation_loss = loss_at(fleet_.weights(k));
    const double asked = options_.fresh_tolerance[k];
    const double most = asked > 0 ? asked : std::max(1e3 * options_.tolerance[k], 1e-8);
    if (outcome.status == Status::Converged && !(fresh <= most)) {
      set_status(outcome, Flaw{.kind = Flaw::fresh_loss, .value = fresh});
    }
  }

 private:
  double loss_at(const T* weights) {
    system_->evaluate(weights, false);
    return system_->r.squaredNorm();
  }

  void minimize(Index k, Outcome& outcome) {
    Eigen::Map<Vector> weights(fleet_.weights(k), fleet_.architecture.parameters);
    system_->bind(k, polishing);
    outcome.loss = loss_at(weights.data());
    if (const Flaw flaw = flaw_of_step(false, outcome.loss, true)) return set_status(outcome, flaw);
    double damping = options_.damping[k];

    while (outcome.loss > options_.tolerance[k]) {
      if (outcome.epochs == options_.iterations) return set_status(outcome, Status::Finished);
      if (monitor_.stopping()) return;
      system_->evaluate(weights.data(), true);
      for (Index layer = 0; layer < std::ssize(fleet_.architecture.layers); ++layer) {
        if (options_.frozen ? !contains(*options_.frozen, layer) : !fleet_.frozen.holds(layer))
          continue;
        const auto [first, end] = parameters_of(fleet_.architecture, layer);
        system_->jacobian.middleCols(first, end - first).setZero();  // so their step is exactly 0
      }
      const double size = solver_.prepare(system_->jacobian, system_->r);
      if (!std::isfinite(size)) return set_status(outcome, Flaw{Flaw::update});
      if (outcome.epochs == 0) damping *= size;
      if (!descend(k, weights, damping, outcome.loss))
        return set_status(outcome, Status::StoppedEarly);
      outcome.steps = ++outcome.epochs;
      monitor_.advance(1, system_->points());
      const auto lock = monitor_.lock_for_callback();
      monitor_.epoch_done({k, fleet_.ids[k], outcome});
    }
    set_status(outcome, Status::Converged);
  }

  /// Raises the damping until a step lowers the loss, takes that step, and eases the damping.
  bool descend(Index k, Eigen::Map<Vector>& weights, double& damping, double& loss) {
    constexpr int most_tries = 12;
    double raise = 2;
    for (int tries = 0; tries < most_tries; ++tries, damping *= raise, raise *= 2) {
      if (!solver_.solve(damping, step_)) continue;
      trial_ = weights - step_.cast<T>();
      const double trial_loss = loss_at(trial_.data());
      if (!(trial_loss < loss) || !trial_.allFinite()) continue;
      const auto lock = monitor_.lock_for_writing();
      weights = trial_;
      fleet_.mark_trained(k);
      loss = trial_loss;
      damping /= 3;
      return true;
    }
    return false;
  }

  FleetStorage<T>& fleet_;
  const PolishOptions& options_;
  Monitor& monitor_;
  std::unique_ptr<LeastSquares<T>> system_;
  DampedSolver<std::conditional_t<Real<T>, double, void>> solver_;
  Eigen::VectorXd step_;
  Vector trial_;
};

template <Real T>
Report polish_fleet(FleetStorage<T>& storage, const Eigen::MatrixXd& constants,
                    const PolishOptions& options,
                    Callable<std::unique_ptr<LeastSquares<T>>()> make_system) {
  const Index models = storage.size(), iterations = options.iterations;
  check_settings(options, "", models);
  if (options.frozen) check_frozen(*options.frozen, storage.architecture);
  const Plan plan{.layout = Layout::Samples,
                  .threads = std::clamp<Index>(models, 1, resolve_threads(options.threads)),
                  .lanes = lanes<T>,
                  .reason = "polishing gives each thread one model at a time"};

  Monitor monitor(options, models, static_cast<double>(models) * static_cast<double>(iterations));
  std::vector<Outcome> outcomes(to_size(models), {.status = Status::Interrupted});
  share_out(
      models, plan.threads, [&] { return Polisher<T>(storage, make_system(), options, monitor); },
      [&](auto& polisher, Index k) {
        Outcome& outcome = outcomes[to_size(k)];
        if (const Flaw flaw = flaw_of_constants<T>(constants, k)) {
          set_status(outcome, flaw);
          const auto lock = monitor.lock_for_writing();
          storage.mark_failed(k);
        } else {
          polisher.run(k, outcome);
        }
        if (outcome.status == Status::Interrupted) return;
        monitor.advance(static_cast<double>(iterations - outcome.epochs));
      });
  return monitor.finish(plan, std::move(outcomes));
}

#define MANYNETS_POLISHING(X, T) X(polish_fleet<T>)
MANYNETS_PRECOMPILED(MANYNETS_POLISHING)

}  // namespace detail

/// Minimises the loss that `fit` with `Mse` does, one model to a thread. A step is taken only if
/// it lowers the loss. With n residuals and p parameters it costs about n p min(n, p) operations.
template <Network Net, Real T, class E>
  requires detail::is_equations<E>
Report polish(Fleet<Net, T>& fleet, const E& equations, const PolishOptions& options = {}) {
  using namespace detail;
  const KeepFloatMode mode;
  FleetStorage<T>& storage = Access::storage(fleet);
  check_equations(equations, storage);
  return polish_fleet<T>(storage, equations.constants, options, [&] {
    return std::unique_ptr<LeastSquares<T>>(new SquaresOf<Net, T, E>(storage, equations));
  });
}

}  // namespace manynets::inline MANYNETS_ISA

// Solves a control problem as finite-difference solvers do, checks the result, and reads it.
#pragma once

#include <manynets/control/check.hpp>
#include <manynets/equations/polish.hpp>
#include <manynets/loss/regression.hpp>
#include <manynets/optim/adam.hpp>
#include <manynets/train/trainer.hpp>

namespace manynets::inline MANYNETS_ISA {

struct SolveOptions {
  Count time_steps = 20;    ///< from the guess; 0 goes on from the fleet's weights
  double first_step = 0.1;  ///< rho dt; the steps grow evenly, by ratios, to the last
  double last_step = 4;
  Count adam_steps =
      0;  ///< in each time step, and in the end; 0 takes Levenberg-Marquardt's instead
  PerModel learning_rate = 3e-3;
  Count iterations = 60;  ///< of Levenberg-Marquardt in the end

  PerModel tolerance = 1e-3;           ///< on the gap to the simulation
  PerModel residual_tolerance = 1e-2;  ///< on the residual at fresh points
  Eigen::MatrixXd starts{};            ///< a row for each point to simulate from; none draws 16
  Count paths = 16;                    ///< from each, at least
  double horizon = 100;                ///< rho t at which a path ends at the latest

  Count threads = 0;  ///< this and the following are as in `FitOptions`
  bool progress = false;
  const std::atomic<bool>* stop = nullptr;
};

/// An outcome's epochs are time steps. Both checks are root mean squares, over the yardstick.
struct SolveReport : Report {
  Eigen::VectorXd residuals{};  ///< over rho
  Eigen::VectorXd gaps{};
  double check_seconds = 0;  ///< beyond `seconds`
};

/// One model's solution, with a row for each point.
struct Solution {
  Eigen::VectorXd value{};
  Eigen::MatrixXd policy{};    ///< a column for each control
  Eigen::VectorXd residual{};  ///< over rho and the yardstick
};

namespace detail {

inline void check_options(const SolveOptions& options, Index models, Index inputs) {
  options.time_steps.checked("time_steps");
  options.adam_steps.checked("adam_steps", 0, 1 << 30);
  options.iterations.checked("iterations");
  options.paths.checked("paths", 2, 1 << 20);
  options.threads.checked("threads", 0, most_threads);
  PerModel(options.first_step).check("first_step", models, range::positive);
  PerModel(options.last_step).check("last_step", models, range::positive);
  PerModel(options.horizon).check("horizon", models, range::positive);
  options.learning_rate.check("learning_rate", models, range::positive);
  options.tolerance.check("tolerance", models, range::positive);
  options.residual_tolerance.check("residual_tolerance", models, range::positive);
  if (options.starts.rows() > 0) check_dimension(options.starts.cols(), inputs);
  require(options.starts.allFinite(), "a coordinate in starts", "not finite", "must be");
}

template <class Controls>
auto each_control([[maybe_unused]] const Controls& controls) {
  if constexpr (std::same_as<Controls, NoPolicy>) {
    return std::array<Pack<double>, 0>{};
  } else if constexpr (InFormula<Controls>) {
    return std::array{controls};
  } else {
    return controls;
  }
}

template <class Net, Real T, class Part>
class Solver {
 public:
  Solver(Fleet<Net, T>& fleet, Equations<Part> equations, const SolveOptions& options)
      : fleet_(fleet),
        storage_(Access::storage(fleet)),
        equations_(std::move(equations)),
        options_(options) {
    check_equations(equations_, storage_);
    check_options(options, fleet.size(),
                  std::get<0>(equations_.terms).dimension(storage_.architecture));
    check_formulas();
    report_.outcomes.assign(to_size(fleet.size()), {.status = Status::Interrupted});
    report_.residuals = report_.gaps = Eigen::VectorXd::Constant(fleet.size(), Outcome{}.loss);
  }

  SolveReport run() {
    const Stopwatch clock;
    const Index steps = options_.time_steps;
    if (options_.progress) bar_.emplace(static_cast<double>(steps + 3));
    if (steps > 0 && !stopping()) {  // V starts as the guess
      const Architecture& net = storage_.architecture;
      fleet_.parameters().rightCols(net.parameters - net.layers.back().offset).setZero();
    }
    // Adam's rate falls over the time steps, and over a last stretch of half as many.
    const Index stretches = steps + std::max<Index>(steps / 2, 1);
    Trainer trainer(fleet_, Mse{}, Adam{.learning_rate = options_.learning_rate},
                    {.schedule = {.warmup = options_.adam_steps / 4,
                                  .cosine = stretches * options_.adam_steps,
                                  .cosine_floor = options_.adam_steps > 0 ? 0.002 : 0}});
    const auto adam = [&](Index epochs) {
      return trainer.fit(equations_, {.epochs = epochs,
                                      .threads = options_.threads,
                                      .stop = options_.stop,
                                      .steps_per_epoch = options_.adam_steps});
    };

    Part& term = std::get<0>(equations_.terms);
    for (Index t = 0; t < steps && !stopping(); ++t) {
      const Buffer<T> before = storage_.parameters;
      const double along =
          static_cast<double>(t) / static_cast<double>(std::max<Index>(steps - 1, 1));
      term.before = before.data();
      term.step = options_.first_step * std::pow(options_.last_step / options_.first_step, along);
      book(options_.adam_steps > 0 ? adam(1) : marquardt(step_iterations), 1);
    }
    term.before = nullptr;
    book(options_.adam_steps > 0 && !stopping() ? adam(stretches - steps) : Report{}, 0);
    book(options_.iterations > 0 && !stopping() ? marquardt(options_.iterations) : Report{}, 0);
    report_.seconds = clock.seconds();
    check();
    if (bar_) bar_->advance(1, 0);
    report_.check_seconds = clock.seconds() - report_.seconds;
    return std::move(report_);
  }

 private:
  static constexpr Index step_iterations = 3;

  bool stopping() const { return options_.stop && *options_.stop; }

  /// Tries the model at one point of each row of constants, before anything has changed.
  void check_formulas() const {
    const Part& term = std::get<0>(equations_.terms);
    BellmanPass<Net, T, T, Part> pass(storage_.architecture, term, 1);
    const Random random;
    for (Index k = 0; k < fleet_.size(); ++k) {
      if (flaw_of_constants<T>(equations_.constants, k)) continue;
      pass.bind(Crew<T>::of(k), equations_.constants);
      pass.forward(storage_.weights(k), &random, 0, 1);
      const double rho = pass.state(0).discount[0];
      if (!(rho > 0)) refuse(text("the discount rate of model ", k), rho, "must be above 0");
    }
  }

  Report marquardt(Index iterations) {
    return polish(fleet_, equations_,
                  {.iterations = iterations,
                   .damping = 1e-6,
                   .threads = options_.threads,
                   .stop = options_.stop,
                   .frozen = Numbers{}});
  }

  /// A model that has failed keeps the outcome that says how.
  void book(const Report& stage, Index time_steps) {
    for (Index k = 0; k < stage.size(); ++k) {
      Outcome& outcome = report_.outcomes[to_size(k)];
      if (outcome.flaw) continue;
      if (stage[k].flaw) set_status(outcome, stage[k].flaw);
      outcome.loss = stage[k].loss;
      outcome.epochs += stage[k].flaw || stage[k].status == Status::Interrupted ? 0 : time_steps;
    }
    if (stage.size() > 0) report_.plan = stage.plan;
    report_.samples += stage.samples;
    if (bar_ && !stopping()) bar_->advance(1, static_cast<double>(stage.samples));
  }

  void check() {
    share_out(
        fleet_.size(), resolve_threads(options_.threads),
        [&] { return Checker<Net, T, Part>(storage_, equations_); },
        [&](auto& checker, Index k) {
          Outcome& outcome = report_.outcomes[to_size(k)];
          if (const Flaw flaw = flaw_of_constants<T>(equations_.constants, k))
            set_status(outcome, flaw);
          if (outcome.flaw || stopping()) return;
          const double most = options_.tolerance[k];
          const Verdict found = checker.check(
              k, {options_.starts, options_.paths, options_.horizon, most, options_.stop});
          if (stopping()) return;
          outcome.validation_loss = found.residual * found.residual;
          report_.residuals[k] = found.residual;
          report_.gaps[k] = found.gap;
          if (found.leaves >= 0) {
            set_status(outcome, Flaw{.kind = Flaw::leaves, .column = found.leaves});
          } else if (!(found.residual <= options_.residual_tolerance[k])) {
            set_status(outcome, Flaw{.kind = Flaw::residual, .value = found.residual});
          } else if (!(found.gap <= most)) {
            set_status(outcome, Flaw{.kind = Flaw::gap, .value = found.gap});
          } else {
            set_status(outcome, Status::Converged);
          }
        });
  }

  Fleet<Net, T>& fleet_;
  FleetStorage<T>& storage_;
  Equations<Part> equations_;
  const SolveOptions& options_;
  SolveReport report_;
  std::optional<ProgressBar> bar_;
};

}  // namespace detail

/// Steps each model's value function back in time from the guess, improving the policy in between,
/// and then polishes it. A model is `Converged` only if it passes both checks.
template <Network Net, Real T, class... Parts>
SolveReport solve(Fleet<Net, T>& fleet, const Control<Parts...>& problem,
                  const SolveOptions& options = {}) {
  const detail::KeepFloatMode mode;
  return detail::Solver(fleet, detail::equations_of<T>(problem), options).run();
}

/// The solution of the model at this position, at each row of `points`.
template <Network Net, Real T, class... Parts, detail::EigenMatrix X>
Solution solution(const Fleet<Net, T>& fleet, const Control<Parts...>& problem, Count position,
                  const X& points) {
  using namespace detail;
  const WorkingFloatMode mode;
  const FleetStorage<T>& storage = Access::storage(fleet);
  const auto equations = equations_of<T>(problem);
  const auto& term = std::get<0>(equations.terms);
  Eigen::MatrixXd x;
  x = points.template cast<double>();
  check_equations(equations, storage);
  require_position(position, fleet.size());
  check_dimension(x.cols(), term.dimension(storage.architecture));

  BellmanPass<Net, T, T, std::remove_cvref_t<decltype(term)>> pass(storage.architecture, term,
                                                                   lanes<T>);
  pass.bind(Crew<T>::of(position), equations.constants);
  const Index controls = std::ssize(each_control(pass.state(0).controls));
  Solution found{Eigen::VectorXd(x.rows()), Eigen::MatrixXd(x.rows(), controls),
                 Eigen::VectorXd(x.rows())};
  for (Index first = 0; first < x.rows(); first += lanes<T>) {
    const Index count = std::min(lanes<T>, x.rows() - first);
    for (Index i = 0; i < x.cols(); ++i) {
      const Pack<T> given =
          pack_of<T>([&](Index lane) { return x(first + std::min(lane, count - 1), i); });
      require(!any(given < pass.formulas().lowest(i) || given > pass.formulas().highest(i)),
              "a point", "beyond a limit", "must be a state of the model");
      pass.input()[i] = given;
    }
    pass.forward(storage.weights(position), count);
    const auto put = [&](const auto& values, double* to) {
      std::copy_n(scalars(&values), count, to);
    };
    put(pass.value(0), &found.value[first]);
    put(pass.residuals(0, 0)[0].value, &found.residual[first]);
    for (Index j = 0; j < controls; ++j)
      put(each_control(pass.state(0).controls)[to_size(j)], &found.policy(first, j));
  }
  return found;
}

}  // namespace manynets::inline MANYNETS_ISA

// What `solve` takes and gives.
#pragma once

#include <manynets/control/any_model.hpp>
#include <manynets/engine/checks.hpp>

namespace manynets::inline MANYNETS_ISA {

/// The solver chooses what is left unset.
struct SolveOptions {
  std::optional<Count> time_steps{};
  std::optional<double> first_step{};
  double last_step = 4;
  Count adam_steps = 0;
  PerModel learning_rate = 3e-3;
  std::optional<Count> iterations{};
  PerModel tolerance = 1e-3;
  PerModel residual_tolerance = 1e-2;
  Eigen::MatrixXd starts{};  ///< a row for each point that matters; none means all
  Count paths = 16;
  double horizon = 100;
  Count threads = 0;
  bool progress = false;
  const std::atomic<bool>* stop = nullptr;  ///< this and `gauge` are as in `FitOptions`
  PerModel policy_tolerance = 1e-2;
  double effort = 1;
  Gauge* gauge = nullptr;

  static void options(const auto& row) {
    using O = SolveOptions;
    const detail::OptionRule positive{.range = range::positive};
    row("time_steps", &O::time_steps, "steps back in time; 0 goes on from the fleet's weights");
    row("first_step", &O::first_step, "the length of the first of those, as rho dt", positive);
    row("last_step", &O::last_step, "the length of the last", positive);
    row("adam_steps", &O::adam_steps, "steps of Adam in each time step; 0 uses Levenberg-Marquardt",
        {.most = 1 << 30});
    row("learning_rate", &O::learning_rate, "Adam's peak rate", positive);
    row("iterations", &O::iterations, "the most of Levenberg-Marquardt, after the time steps");
    row("tolerance", &O::tolerance, "on the gap; V's largest error may be three times this",
        positive);
    row("residual_tolerance", &O::residual_tolerance, "on the residual at fresh points", positive);
    row("policy_tolerance", &O::policy_tolerance, "on the policy's largest relative error",
        positive);
    row("paths", &O::paths, "simulated from each start, at least", {.least = 2, .most = 1 << 20});
    row("horizon", &O::horizon, "rho t at which a path ends at the latest", positive);
    row("effort", &O::effort, "multiplies the most work that a model gets", positive);
    row("threads", &O::threads, "as in a fit", {.most = detail::most_threads});
    row("progress", &O::progress, "as in a fit");
  }
};

/// An outcome's epochs are time steps, and its steps are iterations. A check that was not made
/// gives NaN.
struct SolveReport : Report {
  Eigen::VectorXd residuals{};      ///< a root mean square, over rho and the yardstick
  Eigen::VectorXd gaps{};           ///< a root mean square, over the yardstick
  double check_seconds = 0;         ///< beyond `seconds`
  Eigen::VectorXd value_errors{};   ///< an estimate of the largest, over the yardstick
  Eigen::VectorXd policy_errors{};  ///< an estimate of the largest relative one
  Eigen::MatrixXd worst_points{};   ///< a row for each model: where the policy's error is largest
};

namespace detail::hjb {

/// One model's tolerances.
struct Tolerances {
  double gap, value, residual, policy;

  Tolerances(const SolveOptions& options, Index k)
      : gap(options.tolerance[k]),
        value(3 * gap),
        residual(options.residual_tolerance[k]),
        policy(options.policy_tolerance[k]) {}
};

inline void check_options(const SolveOptions& options, Index models, const ModelShape& shape) {
  check_settings(options, "", models);
  const Index given = options.starts.cols();
  require(options.starts.rows() == 0 || given == shape.states || given == shape.regime(),
          "the number of coordinates of a point in starts", given, "the model has ", shape.states,
          " states", shape.timed ? ", which the time may follow" : "");
  require(options.starts.allFinite(), "a coordinate in starts", "not finite", "must be");
}

/// The length of time step t of `steps`, where the caller has fixed their number.
inline double fixed_step(const SolveOptions& options, Index t, Index steps) {
  const double first = options.first_step.value_or(0.1);
  const double along = static_cast<double>(t) / static_cast<double>(std::max<Index>(steps - 1, 1));
  return first * std::pow(options.last_step / first, along);
}

}  // namespace detail::hjb
}  // namespace manynets::inline MANYNETS_ISA

// What `solve` takes and gives.
#pragma once

#include <manynets/control/any_model.hpp>
#include <manynets/engine/checks.hpp>

namespace manynets::inline MANYNETS_ISA {

/// The solver chooses what is left unset.
struct SolveOptions {
  std::optional<Count> time_steps{};   ///< from the guess; 0 goes on from the fleet's weights
  std::optional<double> first_step{};  ///< rho dt
  double last_step = 4;
  Count adam_steps = 0;  ///< in each time step; 0 takes Levenberg-Marquardt's instead
  PerModel learning_rate = 3e-3;
  std::optional<Count> iterations{};  ///< of Levenberg-Marquardt, after the time steps

  PerModel tolerance = 1e-3;           ///< on the gap; V's largest error may be three times this
  PerModel residual_tolerance = 1e-2;  ///< on the residual at fresh points
  Eigen::MatrixXd starts{};            ///< a row for each point that matters; none means all
  Count paths = 16;                    ///< from each, at least
  double horizon = 100;                ///< rho t at which a path ends at the latest

  Count threads = 0;  ///< this and the next two are as in `FitOptions`
  bool progress = false;
  const std::atomic<bool>* stop = nullptr;

  PerModel policy_tolerance = 1e-2;  ///< on the policy's largest relative error
  double effort = 1;                 ///< multiplies the most work that a model gets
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
  options.time_steps.value_or(0).checked("time_steps");
  options.adam_steps.checked("adam_steps", 0, 1 << 30);
  options.iterations.value_or(0).checked("iterations");
  options.paths.checked("paths", 2, 1 << 20);
  options.threads.checked("threads", 0, most_threads);
  PerModel(options.first_step.value_or(1)).check("first_step", models, range::positive);
  PerModel(options.last_step).check("last_step", models, range::positive);
  PerModel(options.horizon).check("horizon", models, range::positive);
  PerModel(options.effort).check("effort", models, range::positive);
  options.learning_rate.check("learning_rate", models, range::positive);
  options.tolerance.check("tolerance", models, range::positive);
  options.residual_tolerance.check("residual_tolerance", models, range::positive);
  options.policy_tolerance.check("policy_tolerance", models, range::positive);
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

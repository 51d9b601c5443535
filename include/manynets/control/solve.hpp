// Solves a control problem as finite-difference solvers do, and checks the result.
#pragma once

#include <manynets/control/formulas.hpp>
#include <manynets/control/run.hpp>

namespace manynets::inline MANYNETS_ISA {

/// The net that `solve` chooses by itself. Its widths follow the problem.
using ValueNet = Sequential<Dynamic, Dense<Dynamic, Tanh>, Dense<Dynamic, Tanh>, Dense<1>>;

struct Solved {
  Fleet<ValueNet, double> fleet;
  SolveReport report;
};

namespace detail::hjb {

/// Makes the problem's model, for a net with this many inputs.
template <Real T, class Sample, class M, class... Wanted>
auto model_maker(const Control<Sample, M, Wanted...>& problem, Index inputs) {
  return [&problem, inputs]() -> std::unique_ptr<AnyModel<T>> {
    return std::make_unique<Formulas<T, Sample, M, Wanted...>>(problem, inputs);
  };
}

/// Throws if the fleet and the problem do not belong together. Returns the model's shape.
template <Real T, class Problem>
ModelShape check_problem(const FleetStorage<T>& fleet, const Problem& problem) {
  const WorkingFloatMode mode;
  const Architecture& net = fleet.architecture;
  check_fleet(problem.constants, fleet);
  require(net.outputs() == 1, "the net's number of outputs", net.outputs(),
          "a value function has 1");
  const ModelShape shape = model_maker<double>(problem, net.inputs())()->shape;
  require(shape.features == net.inputs(), "the number of features", shape.features, "the net has ",
          net.inputs(), " inputs");
  require(takes_more_inputs(net) || shape.coordinates() == shape.states, "the net's first layer",
          net.layers[0].kind, "must be dense, to take the time and the regime");
  if constexpr (requires { problem.points.check(fleet.size(), shape.states); })
    problem.points.check(fleet.size(), shape.states);
  return shape;
}

inline void check_constants(AnyModel<double>& model, Index k) {
  const WorkingFloatMode mode;
  model.bind(k);
  if (model.shape.timed && !(model.horizon > 0 && std::isfinite(model.horizon)))
    refuse(text("the horizon of model ", k), model.horizon, "must be finite and above 0");
  if (!(model.discount > 0 || (model.shape.timed && model.discount == 0))) {
    refuse(text("the discount rate of model ", k), model.discount,
           model.shape.timed ? "must be at least 0" : "must be above 0");
  }
  for (Index i = 0; i < model.shape.states; ++i) {
    const Limits& limit = model.limits[i];
    if (!(limit.lowest <= limit.highest))
      refuse(text("lowest of state ", i, " in model ", k), limit.lowest, "highest is ",
             limit.highest);
  }
}

inline Architecture value_net(Index features, Index growth) {
  const Index width = (features > 2 ? 16 : 12) + 4 * std::min<Index>(growth, 4);
  return ValueNet::architecture({features, width, width, 1});
}

/// The problem is a `Control`, or has the same `constants`, `points` and `model_maker`.
template <Network Net, Real T, class Problem>
SolveReport solve_with(Fleet<Net, T>& fleet, const Problem& problem, const SolveOptions& options,
                       Architecture (*grown)(Index, Index)) {
  const KeepFloatMode mode;
  FleetStorage<T>& storage = Access::storage(fleet);
  check_options(options, fleet.size(), check_problem(storage, problem));
  require(!grown || options.time_steps.value_or(1) != 0, "time_steps", 0,
          "that needs a fleet to go on from");
  const auto exact = model_maker<double>(problem, storage.architecture.inputs());
  const auto own = model_maker<T>(problem, storage.architecture.inputs());
  const auto model = exact();
  for (Index k = 0; k < fleet.size(); ++k) {
    if (!flaw_of_constants<T>(problem.constants, k)) check_constants(*model, k);
  }
  using Wide = typename Widened<Net>::type;
  return solve_fleet<T>(
      storage,
      {{exact, make_net<Wide, double>}, {own, make_net<Wide, T>}, problem.constants, grown},
      options);
}

}  // namespace detail::hjb

/// Steps each model's value function back in time from the guess, and spends more effort on those
/// that need it. A model is `Converged` only if its value and its policy pass all checks.
template <Network Net, Real T, class... Parts>
SolveReport solve(Fleet<Net, T>& fleet, const Control<Parts...>& problem,
                  const SolveOptions& options = {}) {
  return detail::hjb::solve_with(fleet, problem, options, nullptr);
}

/// The same with nets of the solver's choice, which grow for a model that needs it.
template <class Sample, class M, class... Wanted>
Solved solve(const Control<Sample, M, Wanted...>& problem, const SolveOptions& options = {},
             const FleetOptions& fleet_options = {}) {
  using namespace detail;
  using namespace detail::hjb;
  static_assert(
      requires { Index{problem.model.states}; },
      "manynets: to choose the net, solve needs the model's number `states`");
  const KeepFloatMode mode;
  const Index features = model_maker<double>(problem, 0)()->shape.features;
  Solved solved{{problem.constants.rows(), value_net(features, 0).widths(), fleet_options}, {}};
  solved.report = solve_with(solved.fleet, problem, options, value_net);
  return solved;
}

}  // namespace manynets::inline MANYNETS_ISA

// The functions of manynets._core on derivatives, equations and control problems.
#include "callbacks.hpp"

namespace binding {
namespace {

/// The fields of `mn_solution_options`, in their order.
using Reading = std::tuple<int64_t, int64_t, double, bool, uint64_t, double, int64_t>;

mn_solution_options options_of(const Reading& given) {
  mn_solution_options o = MN_SOLUTION_OPTIONS_INIT;
  std::tie(o.position, o.regime, o.time, o.extrapolate, o.draw, o.step, o.threads) = given;
  return o;
}

Handle solve(const Handle& problem, std::optional<const Handle*> start, uint64_t seed,
             const std::optional<Array>& starts, const nb::dict& given, const nb::dict& functions) {
  const std::vector<mn_setting> settings = settings_of(given);
  const mn_matrix points = starts ? matrix_of(*starts) : mn_matrix{};
  const mn_solve_options options{sizeof options,
                                 settings.data(),
                                 std::ssize(settings),
                                 starts ? &points : nullptr,
                                 start ? (*start)->value : 0,
                                 seed};
  return reported(functions, mn_solve, problem.value, &options);
}

void solution_at(const Handle& fleet, const Handle& problem, const Reading& how,
                 const Array& points, const Writable& into) {
  const mn_solution_options options = options_of(how);
  const mn_matrix from = matrix_of(points), to = matrix_of(into);
  released(mn_solution_at, fleet.value, problem.value, &from, &options, &to);
}

void solution_simulate(const Handle& fleet, const Handle& problem, const Reading& how,
                       const Array& starts, const Vector& times, const Writable& into) {
  const mn_solution_options options = options_of(how);
  const mn_matrix from = matrix_of(starts), to = matrix_of(into);
  const mn_numbers when = numbers_of(times);
  Callbacks().run([&](const mn_callbacks* callbacks) {
    return mn_solution_simulate(fleet.value, problem.value, &from, &when, &options, callbacks, &to);
  });
}

bool solution_stationary(const Handle& fleet, const Handle& problem, const Reading& how,
                         const Writable& into) {
  const mn_solution_options options = options_of(how);
  const mn_matrix to = matrix_of(into);
  int64_t settled = 0;
  Callbacks().run([&](const mn_callbacks* callbacks) {
    return mn_solution_stationary(fleet.value, problem.value, &options, callbacks, &to, &settled);
  });
  return settled != 0;
}

}  // namespace

void add_formulas(nb::module_& module) {
  module.def("model_derivative", [](const Handle& fleet, int64_t position, const Array& inputs,
                                    int64_t first, int64_t second, const Writable& into) {
    const mn_matrix from = matrix_of(inputs), to = matrix_of(into);
    released(mn_model_derivative, fleet.value, position, &from, first, second, &to);
  });
  module.def("problem_create", [](const char* text) { return made(mn_problem_create, text); });
  module.def("fleet_polish", [](const Handle& fleet, const Handle& equations, const nb::dict& given,
                                const nb::dict& functions) {
    const std::vector<mn_setting> settings = settings_of(given);
    return reported(functions, mn_fleet_polish, fleet.value, equations.value, settings.data(),
                    std::ssize(settings));
  });
  module.def("solve", solve);
  module.def("solution_at", solution_at);
  module.def("solution_simulate", solution_simulate);
  module.def("solution_stationary", solution_stationary);
}

}  // namespace binding

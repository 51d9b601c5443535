// The functions of manynets.h on derivatives, equations and control problems.

#include <optional>

#include "calls.hpp"

using namespace capi;

namespace {

/// Calls `body(problem, solved)`.
template <class Body>
mn_status reading(mn_fleet fleet, mn_problem problem, const mn_solution_options* options,
                  const mn_matrix* into, const Body& body) {
  return guarded([&] {
    body(*find<Problem>(problem),
         Problem::Solved{*Reading<Fleet>(fleet), completed(options, MN_SOLUTION_OPTIONS_INIT),
                         into});
  });
}

}  // namespace

mn_status mn_model_derivative(mn_fleet fleet, int64_t position, const mn_matrix* inputs,
                              int64_t first, int64_t second, const mn_matrix* into) {
  return guarded([&] {
    module_for(find<Fleet>(fleet)->describe().parameters.type)
        .derivative(*Reading<Fleet>(fleet), position, inputs, first, second, into);
  });
}

mn_status mn_problem_create(const char* formulas, mn_problem* problem) {
  return making(
      problem, [&] { return module_for(MN_DOUBLE).problem(given_text(formulas, "the formulas")); });
}

mn_status mn_fleet_polish(mn_fleet fleet, mn_problem equations, const mn_setting* settings,
                          int64_t count, const mn_callbacks* callbacks, mn_report* report) {
  return making(report, [&] {
    const Writing<Fleet> own(fleet);
    Session session(callbacks, &own);
    return find<Problem>(equations)->polish(*own, given_list(settings, count, "settings"), session);
  });
}

mn_status mn_solve(mn_problem problem, const mn_solve_options* options,
                   const mn_callbacks* callbacks, mn_fleet* solved) {
  return making(solved, [&] {
    const mn_solve_options all = completed(options, MN_SOLVE_OPTIONS_INIT);
    std::optional<Reading<Fleet>> start;
    if (all.start_from != 0) start.emplace(all.start_from);
    Session session(callbacks);
    return find<Problem>(problem)->solve(start ? &**start : nullptr, all, session);
  });
}

mn_status mn_solution_at(mn_fleet solved, mn_problem problem, const mn_matrix* points,
                         const mn_solution_options* options, const mn_matrix* into) {
  return reading(
      solved, problem, options, into,
      [&](const Problem& own, const Problem::Solved& model) { own.read(model, points); });
}

mn_status mn_solution_simulate(mn_fleet solved, mn_problem problem, const mn_matrix* starts,
                               const mn_numbers* times, const mn_solution_options* options,
                               const mn_callbacks* callbacks, const mn_matrix* into) {
  return reading(solved, problem, options, into,
                 [&](const Problem& own, const Problem::Solved& model) {
                   Session session(callbacks);
                   own.simulate(model, starts, given(times, "times"), session);
                 });
}

mn_status mn_solution_stationary(mn_fleet solved, mn_problem problem,
                                 const mn_solution_options* options, const mn_callbacks* callbacks,
                                 const mn_matrix* into, int64_t* settled) {
  return reading(solved, problem, options, into,
                 [&](const Problem& own, const Problem::Solved& model) {
                   Session session(callbacks);
                   given(settled, "settled") = own.settle(model, session);
                 });
}

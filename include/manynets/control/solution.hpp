// What a caller can ask of a solved model.
#pragma once

#include <manynets/control/reader.hpp>
#include <manynets/control/solve.hpp>

namespace manynets::inline MANYNETS_ISA {

namespace detail::hjb {

/// Returns `body(source)` for the model at this position.
template <class Net, Real T, class Problem, class Body>
auto with_source(const Fleet<Net, T>& fleet, const Problem& problem, Index position,
                 const Body& body) {
  const KeepFloatMode mode;
  const FleetStorage<T>& storage = Access::storage(fleet);
  check_problem(storage, problem);
  const auto model = model_maker<double>(problem, storage.architecture.inputs());
  return body(Source<T>{{model, make_net<typename Widened<Net>::type, double>}, storage, position});
}

}  // namespace detail::hjb

/// The solution of the model at this position, at each row of `points`.
template <Network Net, Real T, class... Parts, detail::EigenMatrix X>
Solution solution(const Fleet<Net, T>& fleet, const Control<Parts...>& problem, Count position,
                  const X& points, When when = {}) {
  return detail::hjb::with_source(fleet, problem, position, [&](const auto& source) {
    return read_points(source, points.template cast<double>(), when);
  });
}

/// Follows the policy along a path from each row of `starts`. Gives the paths at each of the times.
template <Network Net, Real T, class... Parts, detail::EigenMatrix X>
std::vector<Solution> simulate(const Fleet<Net, T>& fleet, const Control<Parts...>& problem,
                               Count position, const X& starts, const Numbers& times,
                               const SimulateOptions& options = {}) {
  return detail::hjb::with_source(fleet, problem, position, [&](const auto& source) {
    return read_paths(source, starts.template cast<double>(), times, options);
  });
}

/// Where `draws` paths are once they have forgotten their starts.
template <Network Net, Real T, class... Parts>
Stationary stationary(const Fleet<Net, T>& fleet, const Control<Parts...>& problem, Count position,
                      Count draws, const SimulateOptions& options = {}) {
  return detail::hjb::with_source(fleet, problem, position, [&](const auto& source) {
    return read_long_run(source, draws, options);
  });
}

}  // namespace manynets::inline MANYNETS_ISA

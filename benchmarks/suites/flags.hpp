// What the command line chose, and the two sides that most suites race.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "../batched.hpp"
#include "../sequential.hpp"
#include "../suite.hpp"

namespace bench {

struct Flags {
  std::vector<std::string> workloads;  ///< empty means all
  Index models = 0;                    ///< if not 0, replaces every K
  int threads = 1;
  Layout layout = Layout::Auto;
  double seconds = 1.5;  ///< for each row's race

  /// Those of `candidates` that were asked for, at the K that was asked for.
  [[nodiscard]] std::vector<Workload> choose(const std::vector<Workload>& candidates) const {
    std::vector<Workload> chosen;
    for (const Workload& workload : candidates) {
      if (!workloads.empty() && std::ranges::count(workloads, workload.name) == 0) continue;
      chosen.push_back(models > 0 ? workload.with_models(models) : workload);
    }
    return chosen;
  }

  [[nodiscard]] std::vector<Index> model_counts(const std::vector<Index>& usual) const {
    return models > 0 ? std::vector{models} : usual;
  }

  [[nodiscard]] Settings on(int count) const { return {.threads = count, .layout = layout}; }

  [[nodiscard]] std::string unit() const {
    return "Million samples a second; " + std::string(manynets::instruction_set) + ", " +
           std::to_string(threads) + (threads == 1 ? " thread" : " threads");
  }
};

inline double millions_a_second(const Problem& problem, const Outcome& outcome) {
  return problem.samples() / outcome.seconds / 1e6;
}

inline auto sequential_side(const Problem& problem, int threads) {
  return
      [&problem, threads] { return millions_a_second(problem, fit_sequential(problem, threads)); };
}

/// Leaves the library's plan in `plan`, if given.
inline auto batched_side(const Problem& problem, const Batched& fit, const Settings& settings,
                         std::string* plan = nullptr) {
  return [&problem, &fit, settings, plan] {
    const Outcome outcome = fit(settings);
    if (plan != nullptr) *plan = outcome.plan;
    return millions_a_second(problem, outcome);
  };
}

inline std::vector<std::string> name_and_models(const Workload& workload) {
  return {std::string(workload.name), std::to_string(workload.models)};
}

}  // namespace bench

// Solves families of models with the default options, and scores them against independent answers.
#pragma once

#include <cstdio>
#include <ctime>

#include "control/models.hpp"

namespace sweep {

using namespace models;

inline bool right(const Errors& errors) { return errors.value <= 3e-3 && errors.policy <= 1e-2; }

struct Tally {
  int sets = 0, converged = 0, wrong = 0, failed_but_right = 0;
  Errors worst{};  // of those that converged
  double seconds = 0, slowest = 0;
};

struct Family {
  const char* name;
  double least_share;  // of its sets, that must converge
  void (*run)(int seed, Tally& tally);
  int most_seeds = 1000;
};

inline bool verbose = false;
inline std::vector<Family> families;

/// Adds a family when the program starts.
struct Listed {
  explicit Listed(const Family& family) { families.push_back(family); }
};

inline Errors worse(const Errors& a, const Errors& b) {
  return {std::max(b.value, a.value), std::max(b.policy, a.policy)};
}

/// Solves each set alone, to time it. `make(set)` gives its problem, and `score(set, read)` its
/// errors, where `read` is `mn::solution` without the first three arguments.
template <class Make, class Score>
void solve_sets(const MatrixXd& sets, Index inputs, int seed, Tally& tally, const Make& make,
                const Score& score) {
  const Index width = inputs > 2 ? 16 : 12;
  for (Index k = 0; k < sets.rows(); ++k) {
    const Set set = sets.row(k);
    const auto problem = make(set);
    mn::Fleet<mn::ValueNet, double> fleet(1, mn::Widths{inputs, width, width, 1},
                                          {.seed = seed, .first_id = k});
    const std::clock_t start = std::clock();
    const mn::SolveReport report = mn::solve(fleet, problem, {.threads = 1});
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    const Errors errors = score(set, [&](const MatrixXd& points, mn::When when = {}) {
      return mn::solution(fleet, problem, 0, points, when);
    });

    const bool converged = report[0].status == mn::Status::Converged;
    ++tally.sets;
    tally.converged += converged;
    tally.wrong += converged && !right(errors);
    tally.failed_but_right += !converged && right(errors);
    if (converged) tally.worst = worse(tally.worst, errors);
    tally.seconds += seconds;
    tally.slowest = std::max(tally.slowest, seconds);
    if (!verbose && converged && right(errors)) continue;
    std::printf(
        "  seed %d set %td: %s, %s. V %.1e (said %.1e), policy %.1e (said %.1e), %.2f s. %s\n",
        seed, k, to_string(report[0].status), right(errors) ? "right" : "WRONG", errors.value,
        report.value_errors[0], errors.policy, report.policy_errors[0], seconds,
        report[0].reason().c_str());
    std::fflush(stdout);
  }
}

}  // namespace sweep

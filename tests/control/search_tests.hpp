// Solving with the default options, and reading the result. hjb_gallery's own test has more models,
// and tests/control/sweep has many.
#pragma once

#include <manynets/io.hpp>

#include "control/models.hpp"
#include "io/scratch.hpp"
#include "support/fleets.hpp"

namespace models {

inline auto growth_problem(const MatrixXd& sets, const Growth& model, double low, double high) {
  return mn::Control(sets, mn::Sobol(64, {{low, high}}), model, mn::d<0>);
}

TEST_CASE("a poor guess will do, and the result is only read whole") {
  const MatrixXd sets{{7, 0}, {0.5, 0}, {missing, 0}},
      points = combinations({evenly(40, 0.5, 9.5)});
  const auto problem = growth_problem(sets, {.poor_guess = true}, 0.5, 9.5);
  const auto [fleet, report] = mn::solve(problem);
  for (const Index k : {0, 1}) {
    const Errors errors = errors_of(mn::solution(fleet, problem, k, points),
                                    mesh_answer(growth_mesh(sets.row(k), false, 8000), points, 0));
    CHECK(report[k].status == Status::Converged);
    CHECK(errors.value < 1e-3);
    CHECK(errors.policy < 1e-3);
  }
  CHECK(report[2].status == Status::BadData);
  CHECK(std::isnan(mn::solution(fleet, problem, 2, points).value[0]));

  const scratch::Folder folder;
  mn::save(fleet, folder / "solved");
  const auto loaded = mn::load<mn::ValueNet, double>(folder / "solved", 1);
  const auto own = growth_problem(sets.row(1), problem.model, 1, 2);
  CHECK(mn::solution(loaded, own, 0, points).policy ==
        mn::solution(fleet, problem, 1, points).policy);
  CHECK_REFUSED("read that with solution", loaded[0].predict(points));
  CHECK_REFUSED("read that with solution", mn::export_model(loaded[0], folder / "net"));
  CHECK_REFUSED("not the one that this model was solved for",
                mn::solution(fleet.select({0}), own, 0, points));
  CHECK_REFUSED("has no horizon", mn::solution(loaded, own, 0, points, {.time = 1}));

  const mn::Stationary rest = mn::stationary(fleet, problem, 1, 4);
  CHECK(rest.settled);
  CHECK_THAT(rest.states.mean(), WithinRel(std::pow(3, 1 / 0.7), 1e-3));
}

/// Output is 0.08 k and utility the logarithm, so c = rho k, and capital grows without end.
struct Ak {
  static constexpr int states = 1;

  auto discount(auto p) const { return p[0]; }
  auto reward(auto /*x*/, auto c, auto /*p*/) const { return log(c); }
  auto drift(auto x, auto c, auto /*p*/, Index /*i*/) const { return 0.08 * x[0] - c; }
  auto policy(auto /*x*/, auto v, auto /*p*/) const { return 1 / v(mn::d<0>); }
  auto guess(auto x, auto p) const { return log(0.03 * x[0]) / p[0]; }
};

TEST_CASE("a steady state at the end of the solver's own points does not pass") {
  const mn::Control problem(MatrixXd::Constant(2, 1, 0.05), mn::Sobol(64, {{1, 5}}), Ak{},
                            mn::d<0>);
  const auto [fleet, report] = mn::solve(problem);
  for (const Index k : {0, 1}) {
    const double consumption = mn::solution(fleet, problem, k, MatrixXd{{5.0}}).policy(0, 0);
    if (report[k].status != Status::FailedCheck) CHECK_THAT(consumption, WithinRel(0.25, 0.01));
  }
}

TEST_CASE("a solved fleet of version 4 opens") {
  const auto fleet =
      mn::load<mn::ValueNet, double>(MANYNETS_TESTS_DIR "/io/version_4/solved.safetensors");
  const auto problem = growth_problem(MatrixXd{{0.3, 0}}, {}, 1, 10);
  // With gamma equal to capital's share, consumption is in proportion to capital.
  CHECK_THAT(mn::solution(fleet, problem, 0, MatrixXd{{3.0}}).policy(0, 0),
             WithinRel(3 * 0.085 / 0.3, 1e-3));
}

TEST_CASE("Skiba's model: a local optimum does not pass, and a kink is named") {
  const MatrixXd far_goal{{2, 1.5}}, points = combinations({evenly(20, 0.3, 1.9)});
  const auto narrow =
      growth_problem(far_goal, {.skiba = true}, 0.2, 2);  // with only the low steady state
  const auto [fleet, report] = mn::solve(narrow);
  const SavingMesh mesh = growth_mesh(far_goal, true, 1000);
  REQUIRE(mesh.consumption(0, 1.9) <
          0.4 * std::pow(1.9, 0.3) - 0.05 * 1.9);  // it is best to save past it
  CHECK(report[0].status == Status::Converged);
  CHECK(errors_of(mn::solution(fleet, narrow, 0, points), mesh_answer(mesh, points, 0)).policy <
        0.01);

  const MatrixXd split{{2, 2.25}};
  const mn::SolveReport kinked =
      mn::solve(growth_problem(split, {.skiba = true}, 0.2, 5.5), {.effort = 0.1}).report;
  const double place = kinked.worst_points(0, 0);
  CHECK_THAT(kinked[0].reason(), says("kink"));
  const SavingMesh other = growth_mesh(split, true, 1000);
  CHECK(other.consumption(0, place - 0.15) > 1.2 * other.consumption(0, place + 0.15));
}

TEST_CASE("a guess of the wrong slope is named as the cause") {
  const auto problem = growth_problem(MatrixXd{{2, 0}}, {.poor_guess = true}, -30, -25);
  const mn::SolveReport report = mn::solve(problem).report;
  CHECK(report[0].status == Status::Diverged);
  CHECK_THAT(report[0].reason(), says("its guess is not finite"));
}

TEST_CASE("a reward may depend on V") {
  const MatrixXd set{{10, 0.06, 0.2, 0.02, 0.05, 1.5}}, points = combinations({evenly(9, -2, 2)});
  const mn::Control problem(set, mn::Sobol(64, {{-2, 2}}), EpsteinZin{}, mn::d<0, 0>);
  const auto [fleet, report] = mn::solve(problem);
  const Errors errors =
      errors_of(mn::solution(fleet, problem, 0, points), epstein_zin_answer(set, points));
  CHECK(report[0].status == Status::Converged);
  CHECK(std::max(errors.value, errors.policy) < 1e-3);
}

/// The firm, in three regimes that change nothing. Regime j is entered at the rate j + 1.
struct RestlessFirm : Firm {
  static constexpr int regimes = 3;
  double switch_rate(auto /*x*/, auto /*a*/, auto /*p*/, Index to) const {
    return 0.1 * static_cast<double>(to + 1);
  }
};

TEST_CASE("barriers reflect, and paths have the right distribution") {
  const MatrixXd set{{0.02, 0.2}}, points = combinations({evenly(21, 0, 2)});
  const mn::Control problem(set, mn::Sobol(64, {{0, 2}}), RestlessFirm{}, mn::gradient);
  const auto [fleet, report] = mn::solve(problem, {.paths = 2});
  CHECK(report[0].status == Status::Converged);
  CHECK(errors_of(mn::solution(fleet, problem, 0, points, {.regime = 2}), firm_answer(set, points))
            .value < 1e-3);

  // Before it meets a barrier, cash is normal.
  const MatrixXd starts = MatrixXd::Ones(800, 1);
  const auto paths = mn::simulate(fleet, problem, 0, starts, {0, 1}, {.threads = 2});
  CHECK(paths[0].states == starts);
  CHECK_THAT(paths[1].states.mean(), WithinAbs(1.02, 0.02));
  CHECK_THAT((paths[1].states.array() - 1.02).square().mean(), WithinRel(0.04, 0.15));
  CHECK(mn::simulate(fleet, problem, 0, starts.topRows(5), {0, 1}, {.threads = 1})[1].states ==
        paths[1].states.topRows(5));
  CHECK_REFUSED("at least the one before", mn::simulate(fleet, problem, 0, starts, {2, 1}));

  // In the long run its density is in proportion to e^x.
  const mn::Stationary draws = mn::stationary(fleet, problem, 0, 100, {.step = 0.2});
  CHECK_THAT(draws.states.mean(), WithinAbs(2 / (1 - std::exp(-2)) - 1, 0.15));
  CHECK_THAT(static_cast<double>((draws.regimes.array() == 2).count()) / 100, WithinAbs(0.5, 0.14));
}

}  // namespace models

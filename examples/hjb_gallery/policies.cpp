// Solves the problems that have a choice, with the default options.

#include "hjb_gallery/scoring.hpp"

namespace gallery {
namespace {

/// Up to `most` of the rows, from the first to the last.
MatrixXd some_of(const MatrixXd& all, Index most) {
  const Index count = std::min(most, all.rows());
  return MatrixXd::NullaryExpr(count, all.cols(), [&](Index row, Index column) {
    return all(row * (all.rows() - 1) / std::max<Index>(count - 1, 1), column);
  });
}

template <class Problem>
Result solve(const Problem& problem, const Scoring& scoring, const Settings& settings) {
  const mn::Solved solved =
      mn::solve(problem, {.threads = settings.threads, .progress = true, .stop = settings.stop},
                {.seed = settings.seed});
  std::vector<mn::Solution> solutions;
  solutions.reserve(static_cast<std::size_t>(solved.fleet.size()));
  for (Index k = 0; k < solved.fleet.size(); ++k) {
    solutions.push_back(read_runs(scoring, [&](const MatrixXd& states, mn::When when) {
      return mn::solution(solved.fleet, problem, k, states, when);
    }));
  }
  return score(scoring, problem.constants, solved.report, solutions);
}

}  // namespace

Result solve_merton(const Settings& settings) {
  const mn::Control problem(some_of(merton_sets(), settings.sets), mn::Sobol(64, {{-3, 3}}),
                            Merton{}, mn::d<0, 0>);
  return solve(problem,
               {{"gamma", "mu", "sigma", "r", "rho"},
                {"log_wealth"},
                {"consumption_share", "risky_share"},
                merton_points(),
                merton_answer,
                {1e-3, 1e-3}},
               settings);
}

Result solve_cara(const Settings& settings) {
  const mn::Control problem(some_of(cara_sets(), settings.sets), mn::Sobol(64, {{-40, 40}, {0, 2}}),
                            Cara{}, mn::d<Cara::w>);
  return solve(problem,
               {{"a", "theta", "sigma", "r", "rho"},
                {"wealth", "wage"},
                {"consumption"},
                cara_points(),
                cara_answer},
               settings);
}

Result solve_huggett(const Settings& settings) {
  const mn::Control problem(some_of(huggett_sets(), settings.sets), mn::Sobol(64, {{0, 3}}),
                            Huggett{}, mn::d<0>);
  return solve(
      problem,
      {.constants = {"gamma", "lambda", "limit", "r", "rho"},
       .states = {"above_limit", "wage"},
       .controls = {"consumption"},
       .points = huggett_points(),
       .answer = huggett_answer,
       .when = [](double wage) { return mn::When{.regime = wage == Huggett::low ? 0 : 1}; }},
      settings);
}

Result solve_life_cycle(const Settings& settings) {
  const mn::Control problem(some_of(life_cycle_sets(), settings.sets), mn::Sobol(64, {{-2, 2}}),
                            LifeCycle{}, mn::d<0, 0>);
  return solve(problem,
               {.constants = {"gamma", "mu", "sigma", "r", "rho", "years", "bequest"},
                .states = {"log_wealth", "time"},
                .controls = {"consumption_share", "risky_share"},
                .points = combinations({evenly(11, 0, 10), evenly(21, -2, 2)}).rowwise().reverse(),
                .answer = life_cycle_answer,
                .when = [](double time) { return mn::When{.time = time}; }},
               settings);
}

Result solve_put(const Settings& settings) {
  const double low = std::log(0.15), high = std::log(4.0);
  const mn::Control problem(some_of(put_sets(), settings.sets), mn::Sobol(64, {{low, high}}),
                            Put{});
  return solve(problem,
               {.constants = {"r", "sigma"},
                .states = {"log_price"},
                .controls = {},
                .points = combinations({evenly(4000, low, high)}),
                .answer = put_answer,
                .allowed = {1e-3, 1e-2},
                .errors = put_errors},
               settings);
}

Result solve_regulator(const Settings& settings) {
  const Index states = settings.states;
  const std::vector<mn::Interval> box(static_cast<std::size_t>(states), {-1, 1});
  const mn::Control problem(regulator_sets(states, std::min(settings.sets, 2)), mn::Sobol(64, box),
                            Regulator{states}, mn::gradient);
  Scoring scoring{{}, {}, {}, regulator_points(states), regulator_answer};
  for (Index i = 1; i <= states; ++i) {
    scoring.states.push_back('x' + std::to_string(i));
    scoring.controls.push_back('a' + std::to_string(i));
  }
  return solve(problem, scoring, settings);
}

}  // namespace gallery

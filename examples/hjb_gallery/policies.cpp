// Solves the three problems that have a policy, and scores that against the answers.

#include "hjb_gallery/answers.hpp"
#include "hjb_gallery/gallery.hpp"

namespace gallery {
namespace {

using Names = std::vector<std::string>;
using Net =
    mn::Sequential<mn::Dynamic, mn::Dense<12, mn::Tanh>, mn::Dense<12, mn::Tanh>, mn::Dense<1>>;

/// How to score and show a problem.
struct Scoring {
  Names constants, states, controls;
  MatrixXd points;  // in runs along the first state
  MatrixXd (*answer)(const Set&, const MatrixXd&);
  double allowed;  // relative error in any control at any point
};

/// `count` of the rows, from the first to the last.
MatrixXd some_of(const MatrixXd& all, Index count) {
  return MatrixXd::NullaryExpr(count, all.cols(), [&](Index row, Index column) {
    return all(row * (all.rows() - 1) / std::max<Index>(count - 1, 1), column);
  });
}

Names joined(std::initializer_list<Names> lists) {
  Names all;
  for (const Names& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// A line for each run of points, with the answer as dots.
void draw(apps::Plot& plot, const VectorXd& x, const VectorXd& found, const VectorXd& answer,
          int color) {
  for (Index first = 0, end = 1; first < x.size(); first = end++) {
    while (end < x.size() && x[end] > x[end - 1]) ++end;
    const auto run = Eigen::seq(first, end - 1);
    plot.line(VectorXd(x(run)), VectorXd(found(run)), {.color = color});
    plot.points(VectorXd(x(run)), VectorXd(answer(run)), {.color = color, .width = 1.2});
  }
}

Result score(const Scoring& scoring, const MatrixXd& sets, const mn::SolveReport& report,
             const std::vector<mn::Solution>& solutions) {
  Result result{.table = apps::Table(
                    joined({{"set"}, scoring.constants, {"error", "residual", "gap", "status"}}))};
  for (const std::string& name :
       joined({{"set"}, scoring.constants, scoring.states, {"value"}, scoring.controls})) {
    result.csv += (result.csv.empty() ? "" : ",") + name;
  }
  for (const std::string& control : scoring.controls) {
    result.plots.emplace_back(
        apps::PlotOptions{.title = "Some sets: nets (lines) and answers (dots)",
                          .x_label = scoring.states[0],
                          .y_label = control});
  }
  VectorXd errors(sets.rows());
  for (Index k = 0; k < sets.rows(); ++k) {
    const mn::Solution& found = solutions[static_cast<std::size_t>(k)];
    const MatrixXd answer = scoring.answer(sets.row(k), scoring.points);
    errors[k] = (found.policy.array() / answer.array() - 1).abs().maxCoeff<Eigen::PropagateNaN>();
    Names cells{std::to_string(k)};
    for (const double constant : sets.row(k)) cells.push_back(apps::exact(constant));
    for (Index i = 0; i < scoring.points.rows(); ++i) {
      for (const std::string& cell : cells)
        result.csv += (&cell == cells.data() ? '\n' : ',') + cell;
      Set row(scoring.points.cols() + 1 + answer.cols());
      row << scoring.points.row(i), found.value[i], found.policy.row(i);
      for (const double x : row) result.csv += ',' + apps::exact(x);
    }
    for (const double x : {errors[k], report.residuals[k], report.gaps[k]})
      cells.push_back(apps::scientific(x));
    cells.emplace_back(to_string(report[k].status));
    result.table.row(cells);
    if (!report[k].reason().empty())
      result.summary.push_back("Set " + cells[0] + ": " + report[k].reason() + '.');
    for (Index j = 0; k % 9 == 0 && j < answer.cols(); ++j) {
      draw(result.plots[static_cast<std::size_t>(j)], scoring.points.col(0), found.policy.col(j),
           answer.col(j), static_cast<int>(k / 9));
    }
  }
  result.csv += '\n';

  const VectorXd numbers =
      VectorXd::LinSpaced(sets.rows(), 0, static_cast<double>(sets.rows() - 1));
  result.plots
      .emplace_back(
          apps::PlotOptions{.title = "Errors and checks", .x_label = "set", .log_y = true})
      .points(numbers, errors, {.label = "worst error in the policy"})
      .points(numbers, report.residuals, {.label = "residual on fresh points"})
      .points(numbers, report.gaps, {.label = "gap to the simulation"})
      .horizontal(scoring.allowed);
  const Index converged = report.count(mn::Status::Converged);
  const double worst = errors.maxCoeff<Eigen::PropagateNaN>();
  result.summary.push_back(std::to_string(converged) + " of " + std::to_string(sets.rows()) +
                           " converged in " + apps::fixed(report.seconds, 1) +
                           " s, and their checks took " + apps::fixed(report.check_seconds, 1) +
                           " s.");
  result.summary.push_back("The worst error in a policy is " + apps::scientific(worst) +
                           ", where " + apps::scientific(scoring.allowed, 0) + " is allowed.");
  result.solved = converged == sets.rows() && worst <= scoring.allowed;
  return result;
}

template <class Problem>
Result solve(const Problem& problem, Index inputs, mn::SolveOptions options, const Scoring& scoring,
             const Settings& settings) {
  mn::Fleet<Net, double> fleet(problem.constants.rows(), mn::Widths{inputs, 12, 12, 1},
                               {.seed = settings.seed});
  options.starts = some_of(scoring.points, 12);
  options.threads = settings.threads;
  options.progress = true;
  options.stop = settings.stop;
  const mn::SolveReport report = mn::solve(fleet, problem, options);

  std::vector<mn::Solution> solutions;
  solutions.reserve(static_cast<std::size_t>(fleet.size()));
  for (Index k = 0; k < fleet.size(); ++k)
    solutions.push_back(mn::solution(fleet, problem, k, scoring.points));
  return score(scoring, problem.constants, report, solutions);
}

/// Both wages, at points that crowd at the limit. Those beyond it are moved onto it.
struct NearTheLimit {
  Index size() const { return 192; }

  void operator()(Index /*position*/, Index point, mn::Random& random, std::span<double> x) const {
    const Index pair = point / 2;
    const double along = (static_cast<double>(pair) + random.uniform() - 4) / 92;
    x[Huggett::above] = 3 * std::pow(along, 5);
    x[Huggett::y] = point % 2 == 0 ? Huggett::low : Huggett::high;
  }
};

}  // namespace

Result solve_merton(const Settings& settings) {
  const mn::Control problem(some_of(merton_sets(), settings.sets), mn::Sobol(64, {{-3, 3}}),
                            Merton{}, mn::d<0, 0>);
  return solve(problem, 1, {.tolerance = 1e-4},
               {{"gamma", "mu", "sigma", "r", "rho"},
                {"log_wealth"},
                {"consumption_share", "risky_share"},
                merton_points(),
                merton_policy,
                1e-3},
               settings);
}

Result solve_cara(const Settings& settings) {
  const mn::Control problem(some_of(cara_sets(), settings.sets),
                            mn::Sobol(256, {{-40, 40}, {0, 2}}), Cara{}, mn::d<Cara::w>);
  return solve(problem, 2, {.iterations = 100},
               {{"a", "theta", "sigma", "r", "rho"},
                {"wealth", "wage"},
                {"consumption"},
                cara_points(),
                cara_policy,
                1e-2},
               settings);
}

Result solve_huggett(const Settings& settings) {
  const mn::Control problem(some_of(huggett_sets(), settings.sets), NearTheLimit{}, Huggett{},
                            mn::d<Huggett::above>);
  return solve(problem, 3, {.iterations = 1500, .tolerance = 5e-3},
               {{"gamma", "lambda", "limit", "r", "rho"},
                {"above_limit", "wage"},
                {"consumption"},
                huggett_points(),
                huggett_policy,
                1e-2},
               settings);
}

}  // namespace gallery

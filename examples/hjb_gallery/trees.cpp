// Solves the orchard, and scores its values against a plain simulation.

#include "hjb_gallery/answers.hpp"
#include "hjb_gallery/gallery.hpp"

namespace gallery {
namespace {

using Net = mn::Sequential<mn::Dynamic, mn::Dense<32, mn::Silu>, mn::Dense<16, mn::Silu>,
                           mn::Dense<16, mn::Silu>, mn::Dense<1>>;
constexpr Index batch = 256;

std::string csv_of(const MatrixXd& points, const VectorXd& values) {
  std::string csv;
  for (Index i = 1; i <= points.cols(); ++i) csv += 'x' + std::to_string(i) + ',';
  csv += "value\n";
  for (Index row = 0; row < points.rows(); ++row) {
    for (const double x : points.row(row)) csv += apps::exact(x) + ',';
    csv += apps::exact(values[row]) + '\n';
  }
  return csv;
}

}  // namespace

Result solve_orchard(const Settings& settings) {
  const Index trees = settings.trees;
  const Orchard model{.states = trees, .rho = settings.rho, .sigma = settings.sigma};
  const auto problem = orchard(model, batch);
  const double allowed = trees <= 2 ? 1e-3 : trees <= 10 ? 5e-3 : 1e-2;
  const MatrixXd points = orchard_points(trees);

  mn::Fleet<Net> fleet(1, mn::Widths{trees, 32, 16, 16, 1}, {.seed = settings.seed});
  const mn::SolveReport report = mn::solve(fleet, problem,
                                           {.adam_steps = settings.steps,
                                            .learning_rate = trees <= 50 ? 0.01 : 0.003,
                                            .iterations = 0,
                                            .tolerance = allowed,
                                            .residual_tolerance = 10 * allowed,
                                            .starts = points.topRows(32),
                                            .paths = 32,
                                            .threads = settings.threads,
                                            .progress = true,
                                            .stop = settings.stop});

  const mn::Solution found = mn::solution(fleet, problem, 0, points);
  const VectorXd& values = found.value;
  const VectorXd answer = orchard_values(model, points, *settings.stop ? 1 : 1 << 18);
  const auto count = static_cast<double>(points.rows());
  const double error = (values - answer).norm() / std::sqrt(count) / answer.mean();
  const double step = report.seconds * batch / static_cast<double>(report.samples);

  Result result{
      .csv = csv_of(points, values),
      .table = apps::Table({"trees", "rho", "sigma", "error", "residual", "gap", "status"})};
  result.table.row({std::to_string(trees), apps::exact(model.rho), apps::exact(model.sigma),
                    apps::scientific(error), apps::scientific(report.residuals[0]),
                    apps::scientific(report.gaps[0]), to_string(report[0].status)});
  const VectorXd shares = points.col(0).array().exp() / points.array().exp().rowwise().sum();
  result.plots
      .emplace_back(
          apps::PlotOptions{.title = "The first tree's value", .x_label = "its share of dividends"})
      .points(shares, answer, {.label = "simulated", .color = apps::gray, .width = 2.6})
      .points(shares, values, {.label = "net", .width = 1.2});
  result.plots
      .emplace_back(apps::PlotOptions{.title = "Error over the mean value",
                                      .x_label = "its share of dividends"})
      .points(shares, VectorXd((values - answer) / answer.mean()))
      .horizontal(0);
  if (!report[0].reason().empty())
    result.summary.push_back("It did not converge: " + report[0].reason() + '.');
  result.summary.push_back("Training took " + apps::fixed(report.seconds, 1) + " s, or " +
                           apps::fixed(step * 1e6, 0) + " microseconds for each step of " +
                           std::to_string(batch) + " points. The checks took " +
                           apps::fixed(report.check_seconds, 1) + " s.");
  result.summary.push_back("The root-mean-square error is " + apps::fixed(100 * error, 3) +
                           "% of the mean value, where " + apps::number(100 * allowed) +
                           "% is allowed.");
  const VectorXd residuals = found.residual * (model.rho * model.yardstick(0, 0));
  result.summary.push_back("Its mean square is " +
                           apps::scientific((values - answer).squaredNorm() / count) +
                           ", and that of the equation's residual " +
                           apps::scientific(residuals.squaredNorm() / count) + '.');
  result.solved = report[0].status == mn::Status::Converged && error <= allowed;
  return result;
}

}  // namespace gallery

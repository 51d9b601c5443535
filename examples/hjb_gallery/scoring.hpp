// Scores solved sets against their answers, and makes the table, the plots and the CSV text.
#pragma once

#include "hjb_gallery/answers.hpp"
#include "hjb_gallery/gallery.hpp"

namespace gallery {

using Names = std::vector<std::string>;

/// How to score and show a problem.
struct Scoring {
  Names constants, states, controls;
  MatrixXd points;  // in runs along the first state
  Answer (*answer)(const Set&, const MatrixXd&);
  Errors allowed{3e-3, 1e-2};               // at any point
  mn::When (*when)(double last) = nullptr;  // if the points' last column is no state
  Errors (*errors)(const Set&, const MatrixXd&, const mn::Solution&) = nullptr;  // if not relative
};

inline Names joined(std::initializer_list<Names> lists) {
  Names all;
  for (const Names& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// A line for each run of points, with the answer as dots.
inline void draw(apps::Plot& plot, const VectorXd& x, const VectorXd& found, const VectorXd& answer,
                 int color) {
  for (Index first = 0, end = 1; first < x.size(); first = end++) {
    while (end < x.size() && x[end] > x[end - 1]) ++end;
    const auto run = Eigen::seq(first, end - 1);
    plot.line(VectorXd(x(run)), VectorXd(found(run)), {.color = color});
    plot.points(VectorXd(x(run)), VectorXd(answer(run)), {.color = color, .width = 1.2});
  }
}

/// For points that lie on no line.
inline void draw_ranked(apps::Plot& plot, VectorXd found, VectorXd answer, int color) {
  std::sort(found.begin(), found.end());
  std::sort(answer.begin(), answer.end());
  draw(plot, VectorXd::LinSpaced(found.size(), 1, static_cast<double>(found.size())), found, answer,
       color);
}

inline Result score(const Scoring& scoring, const MatrixXd& sets, const mn::SolveReport& report,
                    const std::vector<mn::Solution>& solutions) {
  const bool stopping = scoring.controls.empty();
  Result result{.table = apps::Table(
                    joined({{"set"},
                            scoring.constants,
                            {"error", "estimate", "error in V", "residual", "gap", "status"}}))};
  for (const std::string& name : joined({{"set"},
                                         scoring.constants,
                                         scoring.states,
                                         {"value"},
                                         stopping ? Names{"stops"} : scoring.controls})) {
    result.csv += (result.csv.empty() ? "" : ",") + name;
  }
  const bool scattered = scoring.states.size() > 2;
  for (const std::string& shown : stopping || scattered ? Names{"value"} : scoring.controls) {
    result.plots.emplace_back(
        apps::PlotOptions{.title = "Some sets: nets (lines) and answers (dots)",
                          .x_label = scattered ? "point, by its value" : scoring.states[0],
                          .y_label = shown});
  }
  VectorXd errors(sets.rows()), value_errors(sets.rows());
  for (Index k = 0; k < sets.rows(); ++k) {
    const mn::Solution& found = solutions[static_cast<std::size_t>(k)];
    const Answer answer = scoring.answer(sets.row(k), scoring.points);
    const Errors own = scoring.errors ? scoring.errors(sets.row(k), scoring.points, found)
                                      : errors_of(found, answer);
    errors[k] = own.policy, value_errors[k] = own.value;
    Names cells{std::to_string(k)};
    for (Index j = 0; j < std::ssize(scoring.constants); ++j)
      cells.push_back(apps::exact(sets(k, j)));
    for (Index i = 0; i < scoring.points.rows(); ++i) {
      for (const std::string& cell : cells)
        result.csv += (&cell == cells.data() ? '\n' : ',') + cell;
      for (const double x : scoring.points.row(i)) result.csv += ',' + apps::exact(x);
      result.csv += ',' + apps::exact(found.value[i]);
      for (const double x : found.policy.row(i)) result.csv += ',' + apps::exact(x);
      if (stopping) result.csv += found.stops[i] ? ",1" : ",0";
    }
    for (const double x :
         {errors[k], report.policy_errors[k], own.value, report.residuals[k], report.gaps[k]})
      cells.push_back(apps::scientific(x));
    cells.emplace_back(to_string(report[k].status));
    result.table.row(cells);
    if (!report[k].reason().empty())
      result.summary.push_back("Set " + cells[0] + ": " + report[k].reason() + '.');

    const Index every = 1 + sets.rows() / 4;
    if (k % every != 0) continue;
    const auto color = static_cast<int>(k / every);
    if (scattered) {
      draw_ranked(result.plots[0], found.value, answer.value, color);
    } else if (stopping) {
      draw(result.plots[0], scoring.points.col(0), found.value, answer.value, color);
    }
    for (Index j = 0; !scattered && j < answer.policy.cols(); ++j)
      draw(result.plots[static_cast<std::size_t>(j)], scoring.points.col(0), found.policy.col(j),
           answer.policy.col(j), color);
  }
  result.csv += '\n';

  const VectorXd numbers =
      VectorXd::LinSpaced(sets.rows(), 0, static_cast<double>(sets.rows() - 1));
  result.plots
      .emplace_back(
          apps::PlotOptions{.title = "Errors and checks", .x_label = "set", .log_y = true})
      .points(numbers, errors, {.label = "worst error in the policy"})
      .points(numbers, report.policy_errors, {.label = "the solver's estimate of it"})
      .points(numbers, report.gaps, {.label = "gap to the simulation"})
      .horizontal(scoring.allowed.policy);
  const Index converged = report.count(mn::Status::Converged);
  result.summary.push_back(std::to_string(converged) + " of " + std::to_string(sets.rows()) +
                           " converged in " + apps::fixed(report.seconds, 1) +
                           " s, and their checks took " + apps::fixed(report.check_seconds, 1) +
                           " s.");
  const auto within = [&](const std::string& what, double worst, double allowed) {
    result.summary.push_back("The worst error in " + what + " is " + apps::scientific(worst) +
                             ", where " + apps::scientific(allowed, 0) + " is allowed.");
    return worst <= allowed;
  };
  const bool policies = within("a policy", errors.maxCoeff(), scoring.allowed.policy);
  const bool values = within("V", value_errors.maxCoeff(), scoring.allowed.value);
  result.solved = converged == sets.rows() && policies && values;
  return result;
}

/// `read(states, when)` at all the points, in runs that share a time or a regime.
inline mn::Solution read_runs(const Scoring& scoring,
                              const std::function<mn::Solution(const MatrixXd&, mn::When)>& read) {
  const MatrixXd& points = scoring.points;
  if (!scoring.when) return read(points, {});
  const Index last = points.cols() - 1;
  mn::Solution all{VectorXd(points.rows()), MatrixXd(points.rows(), std::ssize(scoring.controls))};
  for (Index first = 0, end = 1; first < points.rows(); first = end++) {
    while (end < points.rows() && points(end, last) == points(first, last)) ++end;
    const mn::Solution run =
        read(points.block(first, 0, end - first, last), scoring.when(points(first, last)));
    all.value.segment(first, end - first) = run.value;
    all.policy.middleRows(first, end - first) = run.policy;
  }
  return all;
}

}  // namespace gallery

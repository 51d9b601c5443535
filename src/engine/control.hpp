// Solves a traced control problem and reads its solutions, in the user's own coordinates.
#pragma once

#include <manynets/control/solution.hpp>
#include <manynets/runtime/traced_model.hpp>

#include "fleet.hpp"
#include "warnings.hpp"

namespace capi::inline MANYNETS_ISA {

class ControlProblem {
  using Solved = Problem::Solved;

 public:
  explicit ControlProblem(const mn::detail::traced::Statement& stated) : own_(stated) {
    if (!stated.has("states")) return;
    for (mn::detail::Words words = stated.words("states"); words.at_word();)
      names_.emplace_back(words.word());
  }

  Index models() const { return own_.constants.rows(); }
  std::string first_net() const { return net(own_.shape.features, 0).summary(); }

  /// Returns the report, as lists for the problem's text. If the nets may `grow`, the fleet's
  /// numbers move.
  template <mn::Real T>
  std::string solve(mn::Fleet<Net, T>& fleet, bool grow, const mn_solve_options& given,
                    Session& session) const {
    require(fleet.size() == models(), "the number of models in the fleet", fleet.size(),
            "the problem has ", models());
    Watched call(mn::SolveOptions{}, session);
    assign(call.options, given_list(given.settings, given.setting_count, "settings"),
           "solve takes only:");
    if (given.starts) call.options.starts = inward(given_matrix(given.starts, "starts"));
    mn::SolveReport report;
    call.run([&] {
      report = mn::detail::hjb::solve_with(fleet, own_, call.options, grow ? net : nullptr);
    });
    return lists_of(std::move(report));
  }

  template <mn::Real T>
  void read(const mn::Fleet<Net, T>& fleet, const Solved& s, const mn_matrix* points) const {
    with_source(fleet, s, [&](const auto& source) {
      const Eigen::MatrixXd states = within_ranges(given_matrix(points, "points"), s.options);
      put_rows({read_points(source, states, {s.options.time, s.options.regime})}, s.into);
    });
  }

  template <mn::Real T>
  void simulate(const mn::Fleet<Net, T>& fleet, const Solved& s, const mn_matrix* starts,
                const mn_numbers& times, Session& session) const {
    run(fleet, s, session, [&](const auto& source, const mn::SimulateOptions& options) {
      const Eigen::MatrixXd states = within_ranges(given_matrix(starts, "starts"), s.options);
      put_rows(read_paths(source, states, list_of(times, "times"), options), s.into);
    });
  }

  template <mn::Real T>
  bool settle(const mn::Fleet<Net, T>& fleet, const Solved& s, Session& session) const {
    mn::Stationary found;
    run(fleet, s, session, [&](const auto& source, const mn::SimulateOptions& options) {
      found = read_long_run(source, given_matrix(s.into, "into").rows, options);
    });
    put_rows({found}, s.into);
    return found.settled;
  }

 private:
  static mn::Architecture net(Index features, Index growth) {
    return Net(mn::detail::hjb::value_net(features, growth).summary()).architecture();
  }

  template <mn::Real T, class Body>
  void with_source(const mn::Fleet<Net, T>& fleet, const Solved& s, const Body& body) const {
    mn::detail::require_position(s.options.position, std::min(models(), fleet.size()));
    mn::detail::hjb::with_source(fleet, own_, s.options.position, body);
  }

  template <mn::Real T, class Body>
  void run(const mn::Fleet<Net, T>& fleet, const Solved& s, Session& session,
           const Body& body) const {
    const mn_solution_options& o = s.options;
    const mn::SimulateOptions options{
        {o.time, o.regime}, o.draw, o.step, o.threads, &session.stop()};
    session.run_to_end(HUGE_VAL, stoppable([&] {
                         with_source(fleet, s, [&](const auto& source) { body(source, options); });
                       }));
  }

  std::string name_of(Index i) const {
    return i < std::ssize(names_) ? names_[to_size(i)] : text("state ", i);
  }

  Eigen::MatrixXd inward(const mn_matrix& given) const {
    auto points = copy_of<Eigen::MatrixXd>(given);
    for (Index i = 0; i < std::min(points.cols(), own_.shape.states); ++i) {
      for (double& x : points.col(i)) {
        require(!own_.points.logs[i] || !(x <= 0), name_of(i), x, "its range is in logarithms");
        x = own_.points.inward(i, x);
      }
    }
    return points;
  }

  /// Nothing was checked outside the ranges, and a net is soon far off there.
  Eigen::MatrixXd within_ranges(const mn_matrix& given, const mn_solution_options& options) const {
    const auto points = copy_of<Eigen::MatrixXd>(given);
    for (Index i = 0; !options.extrapolate && i < std::min(points.cols(), own_.shape.states); ++i) {
      const mn::Interval& range = own_.points.ranges[to_size(i)];
      const double low = range.low[options.position], high = range.high[options.position];
      for (const double x : points.col(i)) {
        require(!(std::max(low - x, x - high) > 1e-6 * (high - low)), name_of(i), x,
                "the model was solved and checked only from ", low, " to ", high,
                ": solve it on a wider range, or set extrapolate");
      }
    }
    return inward(given);
  }

  void put_rows(const std::vector<mn::Solution>& all, const mn_matrix* into) const {
    const Index count = all.empty() ? 0 : all[0].value.size(), states = own_.shape.states;
    RowMatrix<double> rows(std::ssize(all) * count, 4 + states + own_.shape.controls);
    double* cell = rows.data();
    for (const mn::Solution& s : all) {
      for (Index j = 0; j < count; ++j) {
        *cell++ = s.value[j], *cell++ = s.residual[j], *cell++ = s.stops[j], *cell++ = s.regimes[j];
        for (Index i = 0; i < states; ++i) *cell++ = own_.points.outward(i, s.states(j, i));
        for (const double control : s.policy.row(j)) *cell++ = control;
      }
    }
    put(rows, into);
  }

  std::string lists_of(mn::SolveReport report) const {
    std::string lists, reasons = ";reasons = ";
    const auto add = [&](const char* key, const mn::Numbers& numbers) {
      lists += text(';', key, " =");
      for (const double x : numbers) lists += ' ' + (std::isnan(x) ? "nan" : mn::detail::exact(x));
    };
    std::vector<double> statuses, places, ends;
    std::vector<mn_outcome> failures;
    Report kept;
    for (Index k = 0; mn::Outcome& outcome : report.outcomes) {
      for (Index i = 0; float& x : outcome.flaw.place)
        x = static_cast<float>(own_.points.outward(i++, x));
      for (Index i = 0; const double x : report.worst_points.row(k))
        places.push_back(own_.points.outward(i++, x));
      for (const mn::Interval& range : own_.points.ranges)
        ends.insert(ends.end(), {range.low[k], range.high[k]});
      statuses.push_back(static_cast<double>(outcome.status));
      reasons += outcome.reason() + '|';
      if (outcome.status >= mn::Status::Diverged)
        failures.push_back(outcome_of(to_size(k), outcome, kept.keep(outcome.reason())));
      ++k;
    }
    add("statuses", statuses);
    add("value_errors", report.value_errors);
    add("policy_errors", report.policy_errors);
    add("residuals", report.residuals);
    add("gaps", report.gaps);
    add("worst_points", places);
    add("ends", ends);
    add("samples", {report.samples});
    return lists + reasons + ";warning = " + warning_of_fit(failures, {}, 0, models());
  }

  mn::detail::traced::TracedControl own_;
  std::vector<std::string> names_;
};

}  // namespace capi::inline MANYNETS_ISA

// The equation of a control problem, and the checks on a given value function.
#pragma once

#include <manynets/control.hpp>

#include "support/fleets.hpp"

using Small = mn::Sequential<2, mn::Dense<8, mn::Tanh>, mn::Dense<1>>;

/// Every formula that a model may have, in no economic sense.
struct Everything {
  static constexpr int states = 2, shocks = 2;

  auto discount(auto c) const { return c[0]; }
  auto reward(auto x, auto a, auto /*c*/) const { return a[0] * x[1] - a[1]; }
  auto drift(auto x, auto a, auto /*c*/, Index i) const { return a[0] * (i + 1) - x[i]; }
  auto volatility(auto x, auto a, auto /*c*/, Index i, Index k) const {
    return a[1] * (i - k) + x[k] / 4;
  }
  auto policy(auto x, auto v, auto /*c*/) const {
    return std::array{v(mn::d<0>) + v(), v(mn::d<0, 1>) * x[0]};
  }
  auto jump_rate(auto x, auto /*a*/, auto /*c*/) const { return 1 + x[0] * x[0]; }
  auto jump(auto x, auto /*a*/, auto /*c*/, Index i) const { return x[1 - i] / 2; }
  auto guess(auto x, auto c) const { return sin(x[0] * x[1]) + c[0] * log1p(x[0] * x[0]); }
  auto unit(auto x, auto /*c*/) const { return -pow(2 + tanh(x[0] - x[1]), 1.5); }
  auto yardstick(auto x, auto /*c*/) const { return 3 + x[0]; }
  auto features(auto x, auto /*c*/) const {
    return std::array{exp(x[0]) * x[1], sqrt(1 + x[0] * x[0])};
  }
};

TEST_CASE("the residual is the HJB equation's, by finite differences of the value") {
  const mn::Control problem(Eigen::Vector2d(0.1, 0.3), mn::Normal(8), Everything{}, mn::d<0, 1>);
  const auto fleet = make_fleet<Small>(2);
  using Point = Eigen::RowVector2d;
  const auto v = [&](const Point& x) { return mn::solution(fleet, problem, 1, x).value[0]; };
  const MatrixXd points = noise(19, 2, 4);
  const mn::Solution found = mn::solution(fleet, problem, 1, points);
  for (Index row = 0; row < points.rows(); ++row) {
    const Point x = points.row(row), a = found.policy.row(row);
    constexpr double h = 1e-4;
    const auto slope = [&](const Point& b) { return (v(x + h * b) - v(x - h * b)) / (2 * h); };
    const auto curve = [&](const Point& s) {
      return (v(x + h * s) + v(x - h * s) - 2 * v(x)) / (h * h);
    };
    CHECK_THAT(a[0], WithinAbs(slope({1, 0}) + v(x), 1e-6));
    CHECK_THAT(a[1], WithinAbs((curve({1, 1}) - curve({1, -1})) / 4 * x[0], 1e-5));
    const double generator =
        slope({a[0] - x[0], 2 * a[0] - x[1]}) + curve({x[0] / 4, a[1] + x[0] / 4}) / 2 +
        curve({x[1] / 4 - a[1], x[1] / 4}) / 2 + (1 + x[0] * x[0]) * (v(x.reverse() / 2) - v(x));
    CHECK_THAT(found.residual[row] * 0.3 * (3 + x[0]),
               WithinAbs(0.3 * v(x) - (a[0] * x[1] - a[1]) - generator, 1e-5));
  }
}

/// The same with every kind of point that has a residual of its own.
struct WithEnds : Everything {
  static constexpr int regimes = 3;

  auto reward(auto x, auto a, auto v, auto c) const {
    return Everything::reward(x, a, c) + sin(v) * x.time();
  }
  auto switch_rate(auto x, auto /*a*/, auto /*c*/, Index to) const {
    return x[0] * x[0] + to + x.regime();
  }
  double finite_horizon(auto /*c*/) const { return 2; }
  auto terminal_value(auto x, auto /*c*/) const { return x[0] * x[1]; }
  auto stopping_value(auto x, auto /*c*/) const { return x[0] * x[0] * 4 - 2; }
  double lowest(auto /*c*/, Index /*i*/) const { return -0.7; }
  bool reflects(Index /*i*/) const { return true; }
  auto barrier_slope(auto x, auto /*c*/, Index i) const { return x[1 - i]; }
};

TEST_CASE("the residual's slopes by the weights are those of finite differences, in every form") {
  namespace hjb = mn::detail::hjb;
  const mn::Control problem(MatrixXd{{0.1}}, mn::Box(64, {{-1, 1}, {-1, 1}}), WithEnds{},
                            mn::d<0, 1>);
  const auto make = hjb::model_maker<double>(problem, 2);
  const hjb::AnyProblem<double> any{make, hjb::make_net<hjb::Widened<Small>::type, double>};
  hjb::Context<double> context(any);
  context.model->bind(0);
  hjb::Points points(4, 64);
  for (Index j = 0; j < 64; ++j) context.model->draw(j, mn::Random(3), &points(0, j));

  hjb::Form form = hjb::plain_form(context.model->shape, 2);
  form.exponential = GENERATE(false, true);
  form.quadratic = true;
  form.inputs.push_back({hjb::Input::logarithm, 1, 0.2, 0.5, 0.1, 0.7});
  hjb::ValueFunction function(form, Small::architecture({2, 8, 1}));
  const Index size = function.weights.size();
  const Eigen::VectorXd weights = 0.2 * noise(size, 1, 5), step = 1e-6 * noise(size, 1, 6);
  hjb::BellmanPass<double> pass(context, function);
  std::ranges::fill(pass.felt, 1);
  mn::detail::Buffer<mn::Pack<double>> row(size);
  Index compared = 0, stopped = 0;
  hjb::each_pack(points, pass.x, [&](Index /*first*/, Index count) {
    const auto at = [&](const Eigen::VectorXd& own) {
      return pass.forward(own.data()), 2 * pass.residual + 3 * pass.value();
    };
    const auto change = (at(weights + step) - at(weights - step)) / 2;
    pass.forward(weights.data(), true);
    pass.backward(weights.data(), 2, 3, row.data(), false);
    for (Index lane = 0; lane < count; ++lane, ++compared) {
      double foreseen = 0;
      for (Index p = 0; p < size; ++p) foreseen += row[p][lane] * step[p];
      stopped += pass.value()[lane] < pass.payoff[lane];
      // Where it stops, the slopes leave out that of the cost of waiting.
      const double allowed = pass.value()[lane] < pass.payoff[lane] + 0.1 ? 0.03 : 1e-3;
      CHECK_THAT(foreseen, WithinRel(change[lane], allowed) || WithinAbs(change[lane], 1e-9));
    }
  });
  CHECK(compared == 64);
  CHECK(stopped > 0);
}

/// Eating a cake with log utility. Its guess solves the equation, as if there were more to eat.
struct Cake {
  enum : std::uint8_t { rho, offset };
  static constexpr int states = 1;

  auto discount(auto c) const { return c[rho]; }
  auto reward(auto /*x*/, auto a, auto /*c*/) const { return log(a); }
  auto drift(auto /*x*/, auto a, auto /*c*/, Index /*i*/) const { return -a; }
  auto policy(auto /*x*/, auto v, auto /*c*/) const { return 1 / v(mn::d<0>); }
  auto guess(auto x, auto c) const { return (log(c[rho] * (x[0] + c[offset])) - 1) / c[rho]; }
  auto unit(auto /*x*/, auto c) const { return 1 / c[rho]; }
  double lowest(auto /*c*/, Index /*i*/) const { return 1e-9; }
  auto at_limit(auto /*x*/, auto a, auto /*c*/) const { return a; }
  auto features(auto x, auto /*c*/) const { return std::array{log(x[0]) / 4, x[0]}; }
};

/// The price of a dividend e^x, where x has the drift g and the volatility s, is
/// e^x / (rho - g - s^2 / 2). A bubble e^(p x) may be added, where g p + s^2 p^2 / 2 = rho. The
/// second state is a regime that changes nothing.
struct Asset {
  enum : std::uint8_t { bubble, error, s, switches };
  static constexpr double rho = 0.05, g = 0.025;
  static constexpr int shocks = 1;

  double discount(auto /*c*/) const { return rho; }
  auto reward(auto x, auto /*a*/, auto /*c*/) const { return exp(x[0]); }
  double drift(auto /*x*/, auto /*a*/, auto /*c*/, Index i) const { return i == 0 ? g : 0; }
  auto volatility(auto /*x*/, auto /*a*/, auto c, Index i, Index /*k*/) const {
    return i == 0 ? c[s] : 0;
  }
  auto jump_rate(auto /*x*/, auto /*a*/, auto c) const { return c[switches]; }
  auto jump(auto x, auto /*a*/, auto /*c*/, Index i) const { return i == 0 ? x[0] : -x[1]; }
  auto guess(auto x, auto c) const {
    const auto power = 2 * rho / (g + sqrt(g * g + 2 * rho * c[s] * c[s]));
    return (1 + c[error]) * exp(x[0]) / (rho - g - c[s] * c[s] / 2) + c[bubble] * exp(power * x[0]);
  }
};

TEST_CASE("a false solution has no residual, and fails against its simulation") {
  const MatrixXd constants{{0, 0, 0.1, 0.5}, {0, 0.002, 0.1, 0}, {missing, 0, 0, 0}, {0, 99, 0, 0},
                           {4, 0, 0, 0},     {4, 0, 0, 0.5},     {4, 0, 0.1, 0}};
  const mn::Control problem(constants, mn::Sobol(32, {{-1, 1}, {-1, 1}}), Asset{});
  auto fleet = make_fleet<Small>(constants.rows());
  fleet.parameters().setZero();
  fleet[3].tensor(1, "bias")(0, 0) = -0.9895;  // 5% too high, which is only 0.05% of its guess
  const mn::SolveReport report = mn::solve(fleet, problem,
                                           {.time_steps = 0,
                                            .iterations = 0,
                                            .residual_tolerance = 1,
                                            .starts = MatrixXd::Zero(1, 2),
                                            .horizon = 30});
  CHECK(report[0].status == Status::Converged);
  CHECK(report[1].status == Status::FailedCheck);
  CHECK_THAT(report.gaps[1], WithinRel(0.002, 0.05));
  CHECK(report[2].status == Status::BadData);
  CHECK_THAT(report.gaps[3], WithinRel(0.05 / 1.05, 0.05));
  for (const Index k : {4, 5, 6}) {
    CHECK_THAT(report[k].reason(), says("simulated policy"));
    CHECK(report.residuals[k] < 1e-12);
    CHECK_THAT(report.gaps[k],
               WithinRel(k < 6 ? 4.0 / 44 : 4.0 / 54, k < 6 ? 0.05 : 0.3));  // the bubble's share
  }
}

/// A rate that reverts fast to 1, with a volatility of s sqrt(x) + t, and pays itself.
struct Rate {
  enum : std::uint8_t { s, t };
  static constexpr double rho = 0.02, kappa = 2;
  static constexpr int shocks = 1;

  double discount(auto /*c*/) const { return rho; }
  auto reward(auto x, auto /*a*/, auto /*c*/) const { return x[0]; }
  auto drift(auto x, auto /*a*/, auto /*c*/, Index i) const { return kappa * (1 - x[i]); }
  auto volatility(auto x, auto /*a*/, auto c, Index i, Index /*k*/) const {
    return i == 0 ? c[s] * sqrt(x[0]) + c[t] : 0;
  }
  double lowest(auto /*c*/, Index i) const { return i == 0 ? 0 : -infinity; }
  auto guess(auto x, auto /*c*/) const { return 1 / rho + (x[0] - 1) / (rho + kappa); }
};

TEST_CASE("fast states pass, and a limit needs no policy but must stop the shocks") {
  const mn::Control problem(MatrixXd{{2, 0}, {0, 0.5}}, mn::Box(32, {{-0.5, 2}, {-1, 1}}), Rate{});
  auto fleet = make_fleet<Small>(2);
  fleet.parameters().setZero();
  const mn::SolveReport report =
      mn::solve(fleet, problem,
                {.time_steps = 0, .iterations = 0, .starts = MatrixXd::Ones(1, 2), .paths = 2});
  CHECK(report[0].status == Status::Converged);
  CHECK_THAT(report[1].reason(), says("at a limit of coordinate 0"));
}

TEST_CASE("solve mends a rough guess, whatever the company and the threads") {
  const MatrixXd constants{{0, 0.5, 0, 0}, {0, -0.6, 0, 0}};
  const auto problem = [&](Index models) {
    return mn::Control(constants.topRows(models), mn::Sobol(32, {{-1, 3}, {-1, 1}}), Asset{});
  };
  auto fleet = make_fleet<Small>(2), alone = make_fleet<Small>(1);
  const mn::SolveReport report = mn::solve(fleet, problem(2), {.threads = 2});
  CHECK(report.count(Status::Converged) == 2);
  for (Index k = 0; k < 2; ++k) {
    CHECK_THAT(mn::solution(fleet, problem(2), k, MatrixXd::Zero(1, 2)).value[0],
               WithinRel(40, 1e-3));
  }
  CHECK(mn::solve(alone, problem(1), {.threads = 1}).gaps[0] == report.gaps[0]);
  CHECK(same_bits(alone.parameters(), fleet.parameters().topRows(1)));

  const mn::SolveReport fixed = mn::solve(fleet, problem(2), {.time_steps = 5, .iterations = 2});
  CHECK(fixed[1].epochs == 5);
  CHECK(mn::solve(fleet, problem(2), {.threads = 1}).gaps == report.gaps);

  const std::atomic<bool> stop = true;
  CHECK(mn::solve(alone, problem(1), {.stop = &stop})[0].status == Status::Interrupted);
  CHECK(same_bits(alone.parameters(), fleet.parameters().topRows(1)));
  CHECK_REFUSED("paths is 1", mn::solve(alone, problem(1), {.paths = 1}));
  CHECK_REFUSED("effort is 0", mn::solve(alone, problem(1), {.effort = 0}));
  CHECK_REFUSED("number of models, 1", mn::solve(alone, problem(2)));
  CHECK_REFUSED("coordinates of a point",
                mn::solve(alone, problem(1), {.starts = MatrixXd::Zero(1, 3)}));
}

TEST_CASE("a policy that leads out through a limit is no solution") {
  const mn::Control problem(MatrixXd{{0.05, 1}}, mn::Sobol(32, {{-0.5, 2}}), Cake{}, mn::d<0>);
  auto fleet = make_fleet<Small>(1);
  fleet.parameters().setZero();
  const mn::SolveReport report = mn::solve(fleet, problem, {.time_steps = 0, .iterations = 0});
  CHECK(report.residuals[0] < 1e-12);
  CHECK_THAT(report[0].reason(), says("at a limit of coordinate 0"));
  CHECK_REFUSED("beyond a limit", mn::solution(fleet, problem, 0, MatrixXd{{-1.0}}));
}

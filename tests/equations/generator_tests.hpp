// The generator as one derivative, several nets in one problem, and what formulas may hold.
#pragma once

#include <manynets/runtime/net.hpp>

#include "support/fleets.hpp"

using mn::d;
using ValueNet =
    mn::Sequential<2, mn::Dense<7, mn::Tanh>, mn::Residual<mn::Dense<7, mn::Silu>>, mn::Dense<1>>;
using PolicyNet = mn::Sequential<2, mn::Dense<5, mn::Softplus>, mn::Dense<1>>;
using Both = mn::Nets<ValueNet, PolicyNet>;

TEST_CASE("nets side by side give each one's own outputs, also when described at run time") {
  const auto both = make_fleet<Both>(2);
  auto value = make_fleet<ValueNet>(1);
  auto policy = make_fleet<PolicyNet>(1);
  value[0].parameters() = both[1].parameters().head(value.parameter_count());
  policy[0].parameters() = both[1].parameters().tail(policy.parameter_count());
  const MatrixXd x = noise(21, 2, 3), outputs = both[1].predict(x);
  CHECK(same_bits(outputs.col(0), value[0].predict(x)));
  CHECK(same_bits(outputs.col(1), policy[0].predict(x)));

  const std::string summary = both.architecture().summary();
  const mn::runtime::Net net(
      "2, net (dense 7 tanh, residual (dense 7 silu), dense 1), net (dense 5 softplus, dense 1)");
  CHECK(mn::runtime::Net(summary).summary() == net.summary());
  const mn::Fleet<mn::runtime::Net, double> described(2, net, {.seed = 7});
  CHECK(same_bits(described[1].predict(x), outputs));
  CHECK_REFUSED("only nets stand beside", mn::runtime::Net("2, net (dense 1), dense 1"));
  CHECK_REFUSED("no layer after which to drop", both.predict(x, {.dropout = 0.5}));
}

// The drift and the volatility depend on the point, the constants, the policy and a slope.
inline const auto steered = mn::diffusion(
    3, [](auto x, auto u, auto c, Index i) { return c[0] * x[i] * u[1]() + u[0](d<1>) * (i + 1); },
    [](auto x, auto u, auto /*c*/, Index i, Index k) {
      return erf(u[1]() * (k + 1)) + x[1 - i] * (i - k);
    });

TEST_CASE("the generator is the drift and the volatility against the gradient and the Hessian") {
  const auto difference = [](auto x, auto u, auto c) {
    auto sum = steered.drift(x, u, c, 0) * u(d<0>) + steered.drift(x, u, c, 1) * u(d<1>);
    for (Index k = 0; k < 3; ++k) {
      const auto a = steered.volatility(x, u, c, 0, k), b = steered.volatility(x, u, c, 1, k);
      sum += (a * a * u(d<0, 0>) + b * b * u(d<1, 1>)) / 2 + a * b * u(d<0, 1>);
    }
    return u(mn::generator) - c[1] * sum;
  };
  const MatrixXd constants{{0.5, 1}, {-2, 1}, {-2, 0}};
  auto fleet = make_fleet<Both>(3);
  const mn::Equations problem(
      constants, mn::term(mn::Normal(19), difference, steered, d<0, 0>, d<0, 1>, d<1, 1>));
  const mn::Report report = mn::polish(fleet, problem, {.iterations = 0});
  CHECK(report[0].loss < 1e-28);
  CHECK(report[1].loss < 1e-28);
  CHECK(report[2].loss > 1e-4);
}

TEST_CASE("the gradient goes through the generator, the drift and both nets") {
  const auto residual = [](auto x, auto u, auto c) {
    return std::array{u(mn::generator) - expm1(u[1](mn::generator)), log1p(u() * u()) * u[1](d<1>),
                      x[0] * c[0], 0.5};
  };
  const mn::Equations problem(Eigen::Vector2d(0.5, -1),
                              mn::term(mn::Grid(noise(21, 2, 5)), residual, steered, d<1>));
  auto fleet = make_fleet<Both>(2);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Sgd{.learning_rate = 1});
  CHECK(gradient_error(trainer, problem) < 1e-7);

  const MatrixXd start = fleet.parameters(), gradient = trainer.gradients();
  const Index first = fleet.architecture().layers[1].offset;
  for (const Layout layout : layouts) {
    for (const int frozen : {0, 1}) {
      fleet.parameters() = start;
      trainer.options().frozen = {frozen};
      trainer.fit(problem, {.layout = layout});
      MatrixXd expected = gradient;
      (frozen == 0 ? expected.leftCols(first) : expected.rightCols(gradient.cols() - first))
          .setZero();
      CHECK(gap(start - fleet.parameters(), expected) < 1e-12);
    }
  }
}

TEST_CASE("derivatives go through units in the lanes as through models there") {
  constexpr int side = mn::Pack<double>::lanes;
  using Full = mn::Sequential<2, mn::Dense<2 * side, mn::Tanh>, mn::Dense<2>>;
  const auto residual = [](auto /*x*/, auto u, auto /*c*/) {
    return u(mn::generator) - u[1](d<1>);
  };
  const mn::Equations problem(Eigen::Vector2d(0.5, -1),
                              mn::term(mn::Normal(83), residual, steered, d<1>));
  const auto train = [&](Layout layout) {
    auto fleet = make_fleet<Full>(2);
    const mn::Report report = mn::Trainer(fleet, mn::Mse{}, mn::Sgd{.learning_rate = 0.01})
                                  .fit(problem, {.layout = layout, .steps_per_epoch = 3});
    if (layout == Layout::Samples && side > 1) CHECK_THAT(report.plan.reason, says("units"));
    return wide(fleet.parameters());
  };
  CHECK(gap(train(Layout::Samples), train(Layout::Models)) < 1e-13);
}

// rho V = max_a -x^2 - y^2 - a^2 + a V_x - y V_y + 0.02 (V_xx + V_yy) has a = -p x, with p^2 + p
// = 1.
TEST_CASE("a value and a policy, updated in turn, find a regulator's law") {
  const auto process = mn::diffusion(
      2, [](auto x, auto u, auto /*c*/, Index i) { return i == 0 ? stop_gradient(u[1]()) : -x[1]; },
      [](auto /*x*/, auto /*c*/, Index i, Index k) { return i == k ? 0.2 : 0; });
  const auto residuals = [](auto x, auto u, auto /*c*/) {
    const auto a = stop_gradient(u[1]());
    return std::tuple{u() + x[0] * x[0] + x[1] * x[1] + a * a - u(mn::generator),
                      2 * u[1]() - stop_gradient(u(d<0>))};
  };
  const mn::Equations problem(
      mn::term(mn::Sobol(64, {{-1, 1}, {-1, 1}}), residuals, process, d<0>));
  auto fleet = make_fleet<Both>(1);
  const mn::Adam adam{.learning_rate = 0.02};
  mn::Trainer value(fleet, mn::Mse{}, adam, {.schedule = {.cosine = 3000}, .frozen = {1}});
  mn::Trainer policy(fleet, mn::Mse{}, adam, {.schedule = {.cosine = 3000}, .frozen = {0}});
  for (int round = 0; round < 30; ++round) {
    value.fit(problem, {.steps_per_epoch = 100});
    policy.fit(problem, {.steps_per_epoch = 100});
  }
  const MatrixXd x = noise(50, 2, 1) * 0.8;
  CHECK(gap(fleet[0].predict(x).col(1), x.col(0) * (1 - std::sqrt(5.0)) / 2) < 0.03);
}

TEST_CASE("a net that fits only its own few points has not converged") {
  const auto wave = [](auto x, auto u, auto /*c*/) {
    using std::sin;  // which must not hide ours
    return u() - sin(4 * x[0]) * x[1];
  };
  const mn::Equations problem(mn::term(mn::Box(4, {{-1, 1}, {-1, 1}}), wave));
  auto fleet = make_fleet<Both>(1), lenient = fleet;
  const mn::Report report = mn::polish(fleet, problem, {.tolerance = 1e-12});
  CHECK(report[0].loss <= 1e-12);
  CHECK(report[0].validation_loss > 1e-3);
  CHECK(report[0].status == Status::FailedCheck);
  CHECK_THAT(report[0].reason(), says("on fresh points"));
  CHECK(mn::polish(lenient, problem, {.tolerance = 1e-12, .fresh_tolerance = 100})[0].status ==
        Status::Converged);
}

// Losses on a net's derivatives by its inputs, and polishing.
#pragma once

#include <numbers>

#include "support/fleets.hpp"

using mn::d;
using Solver =
    mn::Fleet<mn::Sequential<mn::Dynamic, mn::Dense<12, mn::Tanh>, mn::Dense<mn::Dynamic>>, double>;

/// f' = c f on each model's own [0, high], with f(0) = 1.
inline auto growth(const VectorXd& rates, const mn::PerModel& high = 1,
                   const mn::PerModel& anchor_weight = 1, Index points = 64) {
  const auto slope = [](const auto&, const auto& f, const auto& c) { return f(d<0>) - c[0] * f(); };
  const auto anchor = [](const auto&, const auto& f, const auto&) { return f() - 1; };
  return mn::Equations(rates, mn::term(mn::Box(points, {{0, high}}), slope, d<0>),
                       mn::term(mn::Grid::point({0}), anchor).weighted(anchor_weight));
}

inline Solver growth_fleet(Index models, Index first_id = 0) {
  return {models, mn::Widths{1, 12, 1}, {.seed = 1, .first_id = first_id}};
}

TEST_CASE("A grid that is replaced after an epoch serves from the next one on") {
  for (const Layout layout : layouts) {
    auto equations = growth(VectorXd::Ones(1));
    const auto move_to = [&](double x) {
      std::get<1>(equations.terms).points = mn::Grid::point({x});
    };
    Solver once = growth_fleet(1), twice = growth_fleet(1);
    const auto on_epoch = [&](const mn::EpochEvent&) { return move_to(0.5), mn::Action::Continue; };
    mn::Trainer(once, mn::Mse{}, mn::Adam{})
        .fit(equations, {.epochs = 2, .layout = layout, .on_epoch = on_epoch});
    mn::Trainer trainer(twice, mn::Mse{}, mn::Adam{});
    for (const double x : {0.0, 0.5}) move_to(x), trainer.fit(equations, {.layout = layout});
    CHECK(same_bits(once.parameters(), twice.parameters()));
  }
}

TEST_CASE("Adam and then polishing solve f' = c f") {
  const VectorXd rates{{1, -2, 0.5}}, highs{{1, 1, 3}};
  const auto equations = growth(rates, highs);
  for (const Layout layout : layouts) {
    Solver fleet = growth_fleet(3);
    const auto error = [&](Index k) {
      const VectorXd x = VectorXd::LinSpaced(50, 0, highs[k]), exact = (rates[k] * x).array().exp();
      return std::max(gap(fleet[k].predict(x), exact),
                      gap(fleet[k].derivative(x, d<0>), rates[k] * exact));
    };
    mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0.02},
                        {.schedule = {.cosine = 2000}});
    const mn::Report rough =
        trainer.fit(equations, {.epochs = 20, .layout = layout, .steps_per_epoch = 100});
    CHECK(rough[2].steps == 2000);
    for (Index k = 0; k < 3; ++k) CHECK(error(k) < 0.1);

    const mn::Report fine = mn::polish(fleet, equations, {.iterations = 2000, .tolerance = 1e-10});
    CHECK(fine.count(Status::Converged) == 3);
    for (Index k = 0; k < 3; ++k) CHECK(error(k) < 1e-4);
  }
}

/// A user's sampler: the unit square's four sides in turn.
struct Edges {
  Index size() const { return 80; }
  void operator()(Index /*position*/, Index index, mn::Random& random, std::span<double> x) const {
    const auto along = static_cast<std::size_t>(index % 2);
    x[along] = random.uniform();
    x[1 - along] = index % 4 < 2 ? 0 : 1;
  }
};

TEST_CASE("The same calls solve Poisson's equation on a square") {
  using std::numbers::pi;
  const auto inside = [](const auto& x, const auto& u, const auto&) {
    return u(d<0, 0>) + u(d<1, 1>) + 2 * pi * pi * mn::sin(pi * x[0]) * mn::sin(pi * x[1]);
  };
  const auto edge = [](const auto&, const auto& u, const auto&) { return u(); };
  const mn::Equations poisson(mn::term(mn::Box(150, {{0, 1}, {0, 1}}), inside, d<0, 0>, d<1, 1>),
                              mn::term(Edges{}, edge).weighted(50));
  Solver fleet(2, mn::Widths{2, 12, 1});
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0.02});
  CHECK(gradient_error(trainer, poisson) < 1e-6);
  trainer.fit(poisson, {.epochs = 5, .steps_per_epoch = 100});
  mn::polish(fleet, poisson, {.iterations = 200});

  const MatrixXd x = noise(300, 2, 1).cwiseAbs();
  const VectorXd exact = (pi * x.col(0)).array().sin() * (pi * x.col(1)).array().sin();
  for (const MatrixXd& solution : fleet.predict(x)) CHECK(gap(solution, exact) < 1e-3);
}

/// Two residuals of two outputs, with first, second and mixed derivatives.
inline auto coupled(const MatrixXd& points, const VectorXd& constants, const mn::PerModel& weight) {
  const auto residuals = [](const auto& x, const auto& u, const auto& c) {
    return std::array{u(d<0, 1>) * u[1]() - c[0] * x[1], u[1](d<1, 1>) + mn::exp(u(d<0>)) - 2};
  };
  return mn::Equations(constants,
                       mn::term(mn::Grid(points), residuals, d<1, 0>, d<1, 1>).weighted(weight));
}

TEST_CASE("The loss of a system is as documented, and its gradient matches finite differences") {
  const MatrixXd x = noise(70, 2, 1);
  const auto equations = coupled(x, VectorXd{{0.5, 3}}, {1, 4});
  Solver fleet(2, mn::Widths{2, 12, 2});
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0});
  CHECK(gradient_error(trainer, equations) < 1e-8);

  const auto model = fleet[1];
  const Eigen::ArrayXd first =
      model.derivative(x, d<0, 1>).col(0).cwiseProduct(model.predict(x).col(1)) - 3 * x.col(1);
  const Eigen::ArrayXd second = model.derivative(x, d<1, 1>).col(1).array() +
                                model.derivative(x, d<0>).col(0).array().exp() - 2;
  const double expected = 4 * (first.square() + second.square()).mean();
  CHECK_THAT(mn::polish(fleet, equations, {.iterations = 0})[1].loss, WithinRel(expected, 1e-12));
  for (const Layout layout : layouts) {
    CHECK_THAT(trainer.fit(equations, {.layout = layout})[1].loss, WithinRel(expected, 1e-12));
  }
}

TEST_CASE("Polishing closes in on an exact solution as fast as Newton's method") {
  Solver fleet(3, mn::Widths{2, 12, 2});
  const auto equations = coupled(noise(2, 2, 1), VectorXd{{0.5, 1, -1}}, 2);
  const mn::Report report = mn::polish(fleet, equations, {.iterations = 12, .tolerance = 1e-24});
  CHECK(report.count(Status::Converged) == 3);
}

TEST_CASE("A heavily damped step of polishing goes down the gradient") {
  // With a huge damping, (J'J + damping I)^-1 J'r points along J'r, which is half the gradient.
  for (const Index points : {5, 70}) {  // fewer residuals than parameters, and more
    const auto equations = coupled(noise(points, 2, 1), VectorXd{{0.5}}, 2);
    Solver fleet(1, mn::Widths{2, 12, 2});
    mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
    trainer.backward(equations);
    const MatrixXd start = fleet.parameters(), gradient = trainer.gradients();
    mn::polish(fleet, equations, {.iterations = 1, .damping = 1e8});
    CHECK(gap((start - fleet.parameters()).normalized(), gradient.normalized()) < 1e-5);
  }
}

TEST_CASE("Derivatives on a grid match finite differences, in the user's units") {
  Solver fleet(1, mn::Widths{2, 12, 2});
  Example table = example(37, 1, 2, 2);
  table.x.col(0) *= 3;
  table.y *= 7;
  mn::Trainer(fleet, mn::Mse{}, mn::Adam{})
      .fit(dataset({table}), {.standardize = mn::Standardize::InputsAndTargets});
  const auto slope = [&](Index input, const std::function<MatrixXd(const MatrixXd&)>& f) {
    MatrixXd step = MatrixXd::Zero(37, 2);
    step.col(input).setConstant(1e-5);
    return MatrixXd((f(table.x + step) - f(table.x - step)) / 2e-5);
  };
  const auto value = [&](const MatrixXd& x) { return fleet[0].predict(x); };
  const auto by_first = [&](const MatrixXd& x) { return fleet[0].derivative(x, d<0>); };
  CHECK(gap(by_first(table.x), slope(0, value)) < 1e-8);
  CHECK(gap(fleet[0].derivative(table.x, d<0, 0>), slope(0, by_first)) < 1e-8);
  CHECK(gap(fleet[0].derivative(table.x, d<0, 1>), slope(1, by_first)) < 1e-8);
  CHECK_REFUSED("standardisation", mn::polish(fleet, coupled(table.x, VectorXd{{1}}, 1)));
}

TEST_CASE("A box draws fresh points for each model and step, within that model's bounds") {
  // A net of zeros but for f = x has the loss mean((1 - x)^2) + 1 on the box's points.
  Solver fleet = growth_fleet(3);
  fleet.parameters().setZero();
  for (Index k = 0; k < 3; ++k) {
    fleet[k].tensor(0)(0) = 1e-4;
    fleet[k].tensor(1)(0) = 1e4;
  }
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0});
  const mn::Report report =
      trainer.fit(growth(VectorXd::Ones(3), {1, 1, 4}, 1, 4000), {.epochs = 2, .history = true});
  CHECK_THAT(report[0].loss, WithinRel(1 + 1.0 / 3, 0.02));
  CHECK_THAT(report[2].loss, WithinRel(1 + 7.0 / 3, 0.05));
  CHECK(report[0].loss != report[1].loss);
  CHECK(report[0].loss != report.history(0)[0].loss);
  const double first_step = report.history(0)[0].loss;
  mn::Trainer anew(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0});
  CHECK(anew.fit(growth(VectorXd::Ones(3), {1, 1, 4}, 1, 4000), {.steps_per_epoch = 2})[0].loss !=
        first_step);
}

TEST_CASE("Polished weights are the same alone, in company, and on 1 and 2 threads") {
  const VectorXd rates{{1, missing, -1, 1e200, 0.3}};
  for (const Index points : {20, 1500}) {
    Solver serial = growth_fleet(5), threaded = serial, alone = growth_fleet(1, 4);
    const MatrixXd start = serial.parameters();
    const auto equations = growth(rates, 1, 1, points);
    const mn::Report report =
        mn::polish(serial, equations, {.iterations = 6, .threads = 1, .history = true});
    mn::polish(threaded, equations, {.iterations = 6, .threads = 2});
    mn::polish(alone, growth(rates.tail(1), 1, 1, points), {.iterations = 6, .threads = 2});
    CHECK(same_bits(threaded.parameters(), serial.parameters()));
    CHECK(same_bits(alone.parameters(), serial.parameters().row(4)));

    CHECK(report[1].status == Status::BadData);
    CHECK(report[3].status == Status::Diverged);
    CHECK(same_bits(serial.parameters().row(3), start.row(3)));
    REQUIRE(report.history(0).size() == 6);
    for (Index i = 1; i < 6; ++i) {
      CHECK(nth(report.history(0), i).loss < nth(report.history(0), i - 1).loss);
    }
  }
}

TEST_CASE("Polishing leaves the layers that training held still, unless it is told otherwise") {
  const auto equations = growth(VectorXd::Ones(1), 1, 1, GENERATE(16, 64));
  Solver fleet = growth_fleet(1);
  const MatrixXd first = fleet.parameters().leftCols(24);
  const double loss =
      mn::Trainer(fleet, mn::Mse{}, mn::Adam{}, {.frozen = {0}}).fit(equations)[0].loss;
  CHECK(mn::polish(fleet, equations)[0].loss < 1e-4 * loss);
  CHECK(same_bits(fleet.parameters().leftCols(24), first));
  const MatrixXd last = fleet.parameters().rightCols(13);
  fleet.parameters()(0, 0) += 0.1;
  mn::polish(fleet, equations, {.frozen = mn::Numbers{1}});
  CHECK(same_bits(fleet.parameters().rightCols(13), last));
  CHECK(gap(fleet.parameters().middleCols(1, 23), first.rightCols(23)) > 0);

  // Layers that take turns all train.
  mn::Trainer(fleet, mn::Mse{}, mn::Adam{}, {.frozen = {1}}).fit(equations, {.epochs = 2});
  mn::polish(fleet, equations);
  CHECK(gap(fleet.parameters().rightCols(13), last) > 0);
}

TEST_CASE("A callback stops polishing") {
  Solver fleet = growth_fleet(3);
  const mn::Report report = mn::polish(
      fleet, growth(VectorXd::Ones(3)),
      {.threads = 1, .on_epoch = [](const mn::EpochEvent&) { return mn::Action::Stop; }});
  CHECK(report.count(Status::Interrupted) == 3);
  CHECK(report[0].steps == 1);
}

TEST_CASE("Equations refuse what does not fit the fleet, by name") {
  Solver fleet = growth_fleet(2), flat(2, mn::Widths{2, 12, 1});
  const MatrixXd start = fleet.parameters();
  const VectorXd rates = VectorXd::Ones(2);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
  CHECK_REFUSED("rows of constants is 3", trainer.fit(growth(VectorXd::Ones(3))));
  CHECK_REFUSED("Interval.low is 0", trainer.fit(growth(rates, {1, -1})));
  CHECK_REFUSED("a term's weight is -1", trainer.fit(growth(rates, 1, -1)));
  CHECK_REFUSED("number of points is 0", trainer.fit(growth(rates, 1, 1, 0)));
  CHECK_REFUSED("steps_per_epoch is 0", trainer.fit(growth(rates), {.steps_per_epoch = 0}));
  CHECK_REFUSED("split is", trainer.fit(growth(rates), {.split = mn::Split::last(0.5)}));
  CHECK_REFUSED("input number is 1", trainer.fit(coupled(noise(4, 1, 1), rates, 1)));
  CHECK_REFUSED("input number is 1", fleet[0].derivative(noise(4, 1, 1), d<0, 1>));
  CHECK_REFUSED("damping is 0", mn::polish(fleet, growth(rates), {.damping = 0}));
  CHECK_REFUSED("coordinates of a point is 1", mn::polish(flat, growth(rates)));
  CHECK_REFUSED("an output's number is 1", mn::polish(flat, coupled(noise(4, 2, 1), rates, 1)));
  CHECK_REFUSED("not finite", mn::Grid::point({missing}));
  CHECK(same_bits(fleet.parameters(), start));
}

TEST_CASE("Polishing a system goes down the gradient though the layers use up their tapes") {
  const auto pair = [](auto x, auto u, auto) { return std::array{u() - x[0], u() * 2 + x[0] - 1}; };
  const mn::Equations system(mn::term(mn::Grid(noise(5, 1, 1)), pair));
  mn::Fleet<mn::Sequential<1, mn::Lstm<2>, mn::Gru<1>>, double> fleet(1);
  const MatrixXd start = fleet.parameters();
  const auto loss = [&] {
    return VectorXd::Constant(1, mn::polish(fleet, system, {.iterations = 0})[0].loss);
  };
  const MatrixXd gradient = differences(fleet.parameters(), loss);
  mn::polish(fleet, system, {.iterations = 1, .damping = 1e7});
  CHECK(gap((start - fleet.parameters()).normalized(), gradient.normalized()) < 1e-4);
}

TEST_CASE("Widths of run time that fill the packs give the loss that the predictions have") {
  using Wide = mn::Sequential<1, mn::Dense<mn::Dynamic, mn::Tanh>, mn::Dense<1>>;
  const VectorXd x = VectorXd::LinSpaced(20, -1, 1);
  const auto slope = [](const auto&, const auto& f, const auto&) { return f(d<0>) - f(); };
  for (const Index width : {8, 16, 32}) {
    mn::Fleet<Wide, double> fleet(1, mn::Widths{1, width, 1});
    const VectorXd residuals = fleet[0].derivative(x, d<0>) - fleet[0].predict(x);
    const VectorXd loss = mn::Trainer(fleet, mn::Mse{}, mn::Sgd{})
                              .evaluate(mn::Equations(mn::term(mn::Grid(x), slope, d<0>)));
    CHECK(std::abs(loss[0] - residuals.squaredNorm() / 20) < 1e-12);
  }
}

TEST_CASE("A damped step solves the normal equations, for tall and wide Jacobians") {
  mn::Random random(3);
  mn::detail::DampedSolver<double> solver;
  const auto drawn = [&](Index rows, Index columns) -> MatrixXd {
    return MatrixXd::NullaryExpr(rows, columns, [&] { return random.normal(); });
  };
  for (const auto& [rows, columns] : {std::pair(1, 1), {130, 67}, {17, 90}, {8, 8}, {70, 3}}) {
    const MatrixXd jacobian = drawn(rows, columns);
    const VectorXd r = drawn(rows, 1);
    VectorXd step;
    solver.prepare(jacobian, r);
    CHECK(!solver.solve(-1e4, step));
    REQUIRE(solver.solve(0.5, step));
    const VectorXd change = jacobian.lazyProduct(step);
    CHECK(gap(jacobian.transpose().lazyProduct(r - change), 0.5 * step) < 1e-10);
    CHECK(gap(solver.change(step), change) < 1e-12);
  }
}

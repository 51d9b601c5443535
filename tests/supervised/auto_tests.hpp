// The default standardisation: who gets it, and what stays in the user's units.
#pragma once

#include "support/rig.hpp"

namespace auto_tests {

using mn::Standardize;
using Line = mn::Sequential<3, mn::Dense<2>>;

inline Example stretched(double of_inputs, double of_targets, Index rows = 200, Index seed = 1) {
  Example table = example(rows, seed);
  table.x = (table.x.array() + 3) * of_inputs;
  table.y = (table.y.array() + 2) * of_targets;
  return table;
}

/// The squared error as a share of that of the targets' means.
inline double unexplained(const MatrixXd& predictions, const MatrixXd& targets) {
  return (predictions - targets).squaredNorm() /
         (targets.rowwise() - targets.colwise().mean()).squaredNorm();
}

TEST_CASE("The defaults learn from data of any size") {
  const double of_inputs = GENERATE(1e-30, 1e-3, 1.0, 1e3, 1e30);
  const double of_targets = GENERATE(1e-30, 1e-2, 0.4, 3e3, 1e30);
  const Example table = stretched(of_inputs, of_targets);
  Rig rig(1);
  const mn::Report report = rig.trainer.fit(dataset({table}), {.epochs = 100});
  CAPTURE(of_inputs, of_targets);
  CHECK(rig.fleet[0].standardized() == (of_inputs != 1 || of_targets != 0.4));
  const MatrixXd predictions = rig.fleet[0].predict(table.x);
  CHECK(unexplained(predictions, table.y) < 0.05);
  CHECK_THAT(rig.trainer.evaluate(dataset({table}))[0],
             WithinRel(squared_error(predictions, table.y), 1e-9));
  CHECK(report[0].loss < 0.05 * of_targets * of_targets);
  CHECK(report[0].loss > 1e-7 * of_targets * of_targets);
}

TEST_CASE("Well-scaled data keeps its bits, also beside a model that is standardised") {
  Example plain = example(GENERATE(5, 200), 1);
  plain.x.col(2).setZero();
  plain.x(3, 2) = 0.1;  // a rare flag
  mn::FitOptions options{.epochs = 3, .layout = GENERATE(Layout::Models, Layout::Samples)};
  const MatrixXd both = trained_on(dataset({plain, stretched(100, 100)}), options);
  options.standardize = Standardize::None;
  CHECK(same_bits(both.row(0), trained_on(dataset({plain}), options)));
}

TEST_CASE("Targets beyond 2 are centred, so that a short table's few steps reach them") {
  const double level = GENERATE(-3.0, 2.3, 3.0);
  Example table = example(GENERATE(20, 60), 1);
  table.y.array() = table.y.array() / 2 + level;
  Rig rig(1, 1e-3);
  rig.trainer.fit(dataset({table}), {.epochs = 50});
  CHECK(std::abs((rig.fleet[0].predict(table.x) - table.y).mean()) < 0.05);
}

TEST_CASE("One far column is enough, unless it is hidden") {
  Example table = example(200, 1);
  const auto [size, centre] = GENERATE(std::pair(1e-3, 0.0), std::pair(50.0, 0.0),
                                       std::pair(0.3, 4.0), std::pair(2.0, 8.0));
  table.x.col(2) *= size;
  table.x.col(2).array() += centre;
  Rig rig(2);
  rig.fleet.mask_inputs(MatrixXd{{1, 1, 1}, {1, 1, 0}});
  rig.trainer.fit(dataset({table, table}));
  CHECK(rig.fleet[0].standardized());
  CHECK(!rig.fleet[1].standardized());
}

TEST_CASE("Losses and the tolerance stay in the user's units") {
  Example table = stretched(100, 500);
  table.y.col(1) /= 20;
  const auto data = dataset({table});
  const auto check = [&](auto loss, Index outputs, const auto& by_hand) {
    auto fleet = described(mn::Fleet<Mlp, double>(1, mn::Widths{3, 19, 6, outputs}));
    mn::Trainer trainer(fleet, loss, mn::Adam{.learning_rate = 0.01});
    const mn::Outcome outcome = trainer.fit(data, {.epochs = 60, .split = mn::Split::last(0.5)})[0];
    const MatrixXd y = fleet[0].predict(table.x);
    double total = 0;
    for (Index i = 100; i < 200; ++i) {
      for (Index j = 0; j < 2; ++j)
        total += by_hand(y.row(i).segment(j * outputs / 2, outputs / 2), table.y(i, j));
    }
    CHECK_THAT(outcome.validation_loss, WithinRel(total / 200, 1e-6));
    CHECK(unexplained(y.col(0), table.y.col(0)) < 0.2);
  };
  check(mn::Mae{}, 2, [](const VectorXd& y, double t) { return std::abs(y[0] - t); });
  const double delta = GENERATE(1e-3, 30.0, 1e6);
  check(mn::Huber{delta}, 2, [=](const VectorXd& y, double t) {
    const double error = std::abs(y[0] - t);
    return error < delta ? error * error / 2 : delta * (error - delta / 2);
  });
  check(mn::GaussianLikelihood{}, 4, [](const VectorXd& y, double t) {
    return (y[1] + (y[0] - t) * (y[0] - t) / std::exp(y[1])) / 2;
  });

  Rig rig(1);
  const mn::Outcome outcome = rig.trainer.fit(data, {.epochs = 999, .tolerance = 2000})[0];
  CHECK(outcome.status == Status::Converged);
  CHECK_THAT(squared_error(rig.fleet[0].predict(table.x), table.y), WithinRel(2000, 0.5));
}

TEST_CASE("Huber beside other models has the bits that it has alone") {
  const auto first_after = [](const Examples& tables) {
    auto fleet = described_fleet<Mlp>(std::ssize(tables));
    mn::Trainer trainer(fleet, mn::Huber{0.3}, mn::Adam{});
    trainer.fit(dataset(tables), {.epochs = 2, .layout = Layout::Models});
    return MatrixXd(standing(trainer).row(0));
  };
  const Example plain = example(50, 1), far = stretched(1, 1000, 50);
  CHECK(same_bits(first_after({plain, far}), first_after({plain})));
  CHECK(same_bits(first_after({far, plain}), first_after({far})));
}

TEST_CASE("Wild values do not squeeze the others together") {
  const double size = GENERATE(1.0, 1e3);
  const Example clean = stretched(size, 0.4 * size, 400);
  Example table = clean;
  for (Index i = 0; i < 400; i += 20) table.y(i, i % 3 % 2) = 1e5 * size;
  for (Index i = 3; i < 400; i += 12) table.x(i, 1) = -9999 * size;
  auto fleet = described_fleet<Mlp>(1);
  mn::Trainer(fleet, mn::Mae{}, mn::Adam{.learning_rate = 0.005})
      .fit(dataset({table}), {.epochs = 100});
  CHECK(fleet[0].standardized() == (size > 1));
  CHECK(unexplained(fleet[0].predict(clean.x), clean.y) < 0.05);
}

TEST_CASE("Spikes that an input foretells are not wild") {
  Example table = example(400, 1);
  table.x.col(2).setZero();
  for (Index i = 0; i < 400; i += 20) table.x(i, 2) = 1, table.y.row(i).setConstant(5000);
  auto fleet = described_fleet<Mlp>(1);
  mn::Trainer(fleet, mn::Mae{}, mn::Adam{.learning_rate = 0.005})
      .fit(dataset({table}), {.epochs = 100});
  CHECK(unexplained(fleet[0].predict(table.x), table.y) < 0.05);
}

TEST_CASE("Rows without a target have no say in the default scale") {
  Example table = example(200, 1);
  table.x.topRows(90).setConstant(-9999);
  table.y.topRows(90).setConstant(missing);
  Rig rig(1);
  rig.trainer.fit(dataset({table}));
  CHECK(!rig.fleet[0].standardized());
}

TEST_CASE("A scale waits for targets that vary") {
  Example table = stretched(100, 1000, 1200);
  table.y.topRows(120).setZero();
  Rig rig(1);
  for (Index first = 0; first < 1200; first += 120) {
    rig.trainer.fit(dataset({table.rows(first, 120)}), {.epochs = 20});
  }
  const Example last = table.rows(1000, 200);
  CHECK(unexplained(rig.fleet[0].predict(last.x), last.y) < 0.1);
}

TEST_CASE("A loss of unknown meaning always sees the user's own targets") {
  const auto relative = [](auto y, auto t) { return (y - t) * (y - t) / (t * t); };
  const Example table = stretched(1000, 40);
  const auto data = dataset({table});
  auto fleet = described_fleet<Line>(1);
  if (GENERATE(false, true)) mn::Trainer(fleet, mn::Mse{}, mn::Adam{}).fit(data);
  mn::Trainer trainer(fleet, relative, mn::Adam{});
  trainer.fit(data);
  CHECK(fleet[0].standardized());
  const MatrixXd error = (fleet[0].predict(table.x) - table.y).cwiseQuotient(table.y);
  CHECK_THAT(trainer.evaluate(data)[0], WithinRel(error.array().square().mean(), 1e-9));
  CHECK(gradient_error(trainer, data) < 1e-6);
}

TEST_CASE("An output that cannot take every value still reaches large targets") {
  Example table = stretched(1, 3000);
  table.y.col(1) = table.y.col(0);
  table.x.array() -= 3;
  table.y.array() += GENERATE(0.0, 1e7);
  const auto data = dataset({table});
  const auto check = [&]<class Last>(Last /*layer*/) {
    auto fleet = described(mn::Fleet<mn::Sequential<3, Last>, double>(1));
    mn::Trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0.01}).fit(data, {.epochs = 100});
    CHECK(unexplained(fleet[0].predict(table.x), table.y) < 0.2);
  };
  check(mn::Dense<2, mn::Softplus>{});
  check(mn::Dense<2, mn::Sigmoid>{});
}

TEST_CASE("A constant target is met closely, however small it is") {
  const double value = GENERATE(1e-6, 5e3);
  Example table = example(200, 1);
  table.y.setConstant(value);
  Rig rig(1);
  rig.trainer.fit(dataset({table}), {.epochs = 50});
  CHECK(gap(rig.fleet[0].predict(table.x), table.y) < 0.05 * value);
}

TEST_CASE("Auto tells a starting point from a net that has trained") {
  const Example table = stretched(1, 20);
  const auto data = dataset({table});
  Rig trained(1, 0.05), rig(1, 1e-5);
  trained.trainer.fit(data, {.epochs = 200, .standardize = Standardize::None});
  const MatrixXd before = trained.fleet[0].predict(table.x);
  bool has_trained = true;
  SECTION("a copy") { rig.fleet[0].copy_from(trained.fleet[0]); }
  SECTION("its weights") { rig.fleet.parameters() = trained.weights(); }
  SECTION("a copy of new weights") {
    rig.fleet = described_fleet<Mlp>(1, 99).replicate(0, 1);
    has_trained = false;
  }
  SECTION("the caller's own first weights") {
    rig.fleet.parameters() = noise(1, rig.fleet.parameter_count(), 3);
    has_trained = false;
  }
  rig.trainer.fit(data);
  CHECK(rig.fleet[0].standardized() != has_trained);
  if (has_trained) CHECK(gap(rig.fleet[0].predict(table.x), before) < 0.5);
}

TEMPLATE_TEST_CASE("Standardising a trained net keeps what it computes", "", Mlp, Cells) {
  Example table = example(60, 1), other = stretched(7, 300, 60, 2);
  const auto first = dataset({table}), second = dataset({other});
  Rig<TestType> rig(1);
  if (GENERATE(false, true)) rig.fleet.mask_inputs(MatrixXd{{1, 0, 1}});
  rig.trainer.fit(mn::series(first), {.epochs = 5});
  const MatrixXd before = rig.fleet[0].predict(other.x), weights = rig.weights();
  mn::Trainer fresh(rig.fleet, mn::Mse{}, mn::Adam{});
  (GENERATE(false, true) ? fresh : rig.trainer)
      .fit(mn::series(second),
           {.epochs = 0,
            .standardize = GENERATE(Standardize::Inputs, Standardize::InputsAndTargets)});
  CHECK(rig.fleet[0].standardized());
  CHECK(gap(rig.weights(), weights) > 1);
  CHECK(gap(rig.fleet[0].predict(other.x), before) < 1e-10);
}

TEST_CASE("The optimizer starts afresh in the new units") {
  const auto data = dataset({stretched(1, 20)});
  Rig old(1), fresh(1);
  old.trainer.fit(data, {.epochs = 50, .standardize = Standardize::None});
  fresh.fleet[0].copy_from(old.fleet[0]);
  for (Rig<>* rig : {&old, &fresh}) {
    rig->trainer.fit(data, {.shuffle = false, .standardize = Standardize::InputsAndTargets});
  }
  CHECK(same_bits(old.weights(), fresh.weights()));
}

TEST_CASE("A trained net stays in the units of its anchor") {
  const auto data = dataset({stretched(1, 20)});
  Rig rig(1);
  rig.trainer.fit(data, {.epochs = 20, .standardize = Standardize::None});
  const VectorXd anchor = rig.fleet[0].parameters();
  mn::Trainer(rig.fleet, mn::Mse{}, mn::Adam{}, {.anchor = anchor, .pull = 1e6})
      .fit(data, {.standardize = Standardize::InputsAndTargets});
  CHECK(!rig.fleet[0].standardized());
  CHECK(gap(rig.fleet[0].parameters(), anchor) < 1e-2);
}

TEST_CASE("Training on a few rows at a time finds the scale") {
  const auto option = GENERATE(Standardize::Auto, Standardize::InputsAndTargets);
  const double size = GENERATE(1e-4, 1e3);
  const Index rows = GENERATE(1, 5);
  Example table = stretched(size, size, 1200);
  if (GENERATE(false, true)) {  // a launch: nothing sells at first, and an input counts the days
    table.y.topRows(20).setZero();
    table.x.col(1) = VectorXd::LinSpaced(1200, 0, 1199);
    table.y.col(1) = table.y.col(0);
  }
  Rig rig(1);
  for (Index first = 0; first < 1200; first += rows) {
    rig.trainer.fit(dataset({table.rows(first, rows)}), {.threads = 1, .standardize = option});
  }
  CAPTURE(size, rows);
  const Example last = table.rows(1000, 200);
  CHECK(unexplained(rig.fleet[0].predict(last.x), last.y) < 0.15);
}

TEST_CASE("A short table that is given again is not counted again") {
  const auto data = dataset({stretched(100, 100, 6)});
  Rig rig(1);
  for (int call = 0; call < 4; ++call) rig.trainer.fit(data, {.epochs = 2});
  CHECK(same_bits(standing(rig.trainer), trained_on(data, {.epochs = 8})));
}

}  // namespace auto_tests

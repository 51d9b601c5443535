// What a model predicts when it has failed, when its outputs are quantiles, and when it is stopped.
#pragma once

#include "support/rig.hpp"

namespace failure_tests {

inline bool all_nan(const MatrixXd& values) {
  return values.size() > 0 && values.array().isNaN().all();
}

TEMPLATE_TEST_CASE("A model without one sound epoch predicts NaN, by every way", "", Mlp, Cells) {
  Examples tables = examples(4, 40);
  tables[1].x(20, 1) = missing;
  tables[2].y.setConstant(missing);
  const auto data = dataset(tables), sound = dataset(examples(4, 40));
  const MatrixXd x = tables[0].x;
  Rig<TestType> rig(4, {0.01, 0.01, 0.01, 1e38});
  rig.fleet[3].parameters().array() *= 1e200;
  const mn::Report report = rig.trainer.fit(mn::series(data), {.epochs = 2});
  REQUIRE(report[3].status == Status::Diverged);

  const auto predictions = rig.fleet.predict(x);
  const auto chosen = rig.fleet.select({3, 2, 1, 0});
  const VectorXd losses = rig.trainer.evaluate(mn::series(sound));
  for (Index k = 0; k < 4; ++k) {
    CAPTURE(k);
    CHECK(rig.fleet[k].failed() == (k > 0));
    CHECK(all_nan(nth(predictions, k)) == (k > 0));
    CHECK(all_nan(chosen[3 - k].predict(x)) == (k > 0));
    CHECK(all_nan(rig.fleet[k].row_predictor().next(x.row(0))) == (k > 0));
    CHECK(std::isnan(losses[k]) == (k > 0));
    if constexpr (!TestType::recurrent)
      CHECK(all_nan(rig.fleet[k].derivative(x, mn::d<0>)) == (k > 0));
  }
  CHECK(same_bits(mn::ensemble_mean(predictions), predictions[0]));
  CHECK(same_bits(mn::ensemble_quantile(predictions, 0.9), predictions[0]));
  CHECK(all_nan(mn::ensemble_mean(rig.fleet.select({1, 2}).predict(x))));

  rig.fleet[3].parameters() = rig.fleet[0].parameters();
  CHECK(!rig.fleet[3].failed());
  rig.trainer.fit(mn::series(sound));
  CHECK(!rig.fleet[1].failed());
  rig.trainer.fit(mn::series(data));  // it has trained by now, so bad data leaves it usable
  CHECK(rig.fleet[1].predict(x).allFinite());
}

TEST_CASE("A model that a stopped fit never reached predicts NaN") {
  Rig rig(3);
  rig.trainer.fit(
      dataset(examples(3, 40)),
      {.epochs = 5, .threads = 1, .layout = Layout::Samples, .on_epoch = [](const mn::EpochEvent&) {
         return mn::Action::Stop;
       }});
  CHECK(!rig.fleet[0].failed());
  CHECK(rig.fleet[2].failed());
}

TEST_CASE("Quantiles never cross, whatever the order of their levels") {
  const Example table = example(100, 1);
  const auto data = dataset({table});
  auto fleet = described(mn::Fleet<Mlp, double>(1, mn::Widths{3, 19, 6, 6})), raw = fleet;
  mn::Trainer trainer(fleet, mn::Quantile{{0.6, 0.4, 0.5}}, mn::Adam{});
  if (GENERATE(false, true)) {
    trainer.fit(data);
  } else {
    trainer.backward(data);
    trainer.update();
  }
  raw.parameters() = fleet.parameters();
  MatrixXd expected = raw[0].predict(table.x);
  for (Index i = 0; i < 200; ++i) {
    auto levels = expected.row(i / 2).segment(i % 2 * 3, 3);
    std::array sorted{levels[0], levels[1], levels[2]};
    std::ranges::sort(sorted);
    levels << sorted[2], sorted[0], sorted[1];
  }
  REQUIRE(gap(expected, raw[0].predict(table.x)) > 0.01);
  CHECK(gap(fleet[0].predict(table.x), expected) == 0);
  CHECK(gap(fleet.replicate(0, 2).predict(table.x)[1], expected) == 0);
  CHECK(gap(fleet[0].row_predictor().next(table.x.row(7)), expected.row(7)) == 0);

  const auto six = dataset({example(100, 1, 3, 6)});
  mn::Trainer(fleet, mn::Mse{}, mn::Adam{}).fit(six);
  raw.parameters() = fleet.parameters();
  CHECK(gap(fleet[0].predict(table.x), raw[0].predict(table.x)) == 0);
}

TEST_CASE("A series that is predicted in pieces gets the dropout of the whole") {
  const auto fleet = described_fleet<Cells>(3);
  const MatrixXd x = MatrixXd::Ones(60, 3);
  const auto whole = fleet.predict(x, {.dropout = 0.4, .draw = 5});
  const Index piece = GENERATE(1, 20);
  const auto data = mn::Dataset<double>::shared(3, x.topRows(piece), MatrixXd(piece, 0));
  auto states = fleet.initial_state();
  for (Index first = 0; first < 60; first += piece) {
    const auto part = fleet.predict(mn::series(data), states, {.dropout = 0.4, .draw = 5});
    for (Index k = 0; k < 3; ++k)
      CHECK(gap(nth(part, k), nth(whole, k).middleRows(first, piece)) < 1e-5);
  }
}

TEST_CASE("A prediction or a measurement that is stopped throws, and leaves the states") {
  Rig<Cells> rig(2);
  const auto data = dataset(examples(2, 40));
  const std::atomic<bool> stop = true;
  auto states = rig.fleet.initial_state();
  CHECK_THROWS_AS(rig.fleet.predict(mn::series(data), states, {.stop = &stop}), mn::Stopped);
  CHECK(states.isZero(0));
  CHECK_THROWS_AS(rig.fleet.predict(mn::sequences(data), {.stop = &stop}), mn::Stopped);
  CHECK_THROWS_AS(rig.trainer.evaluate(mn::series(data), {.stop = &stop}), mn::Stopped);
}

TEST_CASE("A fleet keeps the names of its columns, and mixes with no other names") {
  auto fleet = described_fleet<Mlp>(2), other = described_fleet<Mlp>(1, 9);
  const mn::ColumnNames names{{"a", "b", "c"}, {"y", "z"}};
  fleet.name_columns(names);
  CHECK(fleet.select({1}).names() == names);
  CHECK(other.append(fleet).names() == names);
  other.name_columns({{"b", "a", "c"}});
  CHECK_REFUSED("other names", fleet.append(other));
  CHECK_REFUSED("other names", fleet[0].copy_from(other[0]));
  CHECK_REFUSED("number of input names is 1", fleet.name_columns({{"a"}}));
  CHECK_REFUSED("two columns is a", fleet.name_columns({{"a", "b", "a"}}));
}

}  // namespace failure_tests

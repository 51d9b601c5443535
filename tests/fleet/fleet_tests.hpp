// Fleets: ids, views, selecting and appending, carried state, and ensembles.
#pragma once

#include "support/rig.hpp"

TEST_CASE("First weights follow from the seed and the id alone") {
  const mn::Fleet<Cells, double> fleet(5, {.seed = 3, .first_id = 10});
  const mn::Fleet<Cells, double> same(1, {.seed = 3U, .first_id = std::size_t{13}});
  const mn::Fleet<Cells, double> other_seed(1, {.seed = 4, .first_id = 13});
  CHECK(fleet[3].id() == 13);
  CHECK(fleet.find(13) == 3);
  CHECK(!fleet.find(3));
  CHECK(same_bits(fleet[3].parameters(), same[0].parameters()));
  CHECK((fleet[3].parameters().array() != other_seed[0].parameters().array()).all());
  CHECK((fleet[3].parameters().array() != fleet[4].parameters().array()).all());
}

TEST_CASE("A model is a view of one row of a contiguous array, and so are its moments") {
  Rig<Cells> rig(3);
  const Index size = rig.fleet.parameter_count();
  CHECK(size == (12 + 16 + 4) + 3 * (12 + 9 + 3 + 3) + 4 * (6 + 4 + 2) + (4 + 2));
  CHECK(rig.fleet[2].parameters().data() == rig.fleet.parameters().data() + 2 * size);
  CHECK(&rig.trainer.moments(1).coeffRef(2, 0) == rig.trainer.moments(1).data() + 2 * size);
  rig.fleet[1].tensor(0, "weight_hh_l0")(1, 2) = 42;
  CHECK(rig.weights()(1, 12 + 1 * 4 + 2) == 42);
}

TEST_CASE("Selected, appended and copied models keep their function, and train by their ids") {
  const Examples tables = examples(4, 50);
  const MatrixXd x = noise(5, 3, 9);
  Rig rig(4);
  rig.trainer.fit(dataset(tables), {.standardize = mn::Standardize::InputsAndTargets});
  const auto before = rig.fleet.predict(x);
  const auto plain =
      described(mn::Fleet<Mlp, double>(1, mn::Widths{3, 19, 6, 2}, {.seed = 1, .first_id = 99}));

  auto mixed = plain.append(rig.fleet.select({3, 1}));
  REQUIRE(mixed.size() == 3);
  CHECK(mixed[1].id() == 3);
  CHECK(mixed[0].seed() == 1);
  CHECK(!mixed[0].standardized());
  CHECK(same_bits(mixed[0].predict(x), plain[0].predict(x)));
  CHECK(same_bits(mixed[1].predict(x), before[3]));

  const mn::FitOptions shuffled{.batch_size = 4, .layout = Layout::Models};
  mn::Trainer(mixed, mn::Mse{}, mn::Adam{})
      .fit(dataset({tables[0], tables[3], tables[1]}), shuffled);
  CHECK(same_bits(rig.fleet[3].predict(x), before[3]));
  mn::Trainer(rig.fleet, mn::Mse{}, mn::Adam{}).fit(dataset(tables), shuffled);
  CHECK(same_bits(mixed[2].predict(x), rig.fleet[1].predict(x)));

  const auto copies = rig.fleet.replicate(2, 3, 50);
  CHECK(copies[2].id() == 52);
  CHECK(same_bits(copies[2].predict(x), rig.fleet[2].predict(x)));

  rig.fleet[0].copy_from(copies[0]);
  rig.fleet[1].copy_from(plain[0]);
  CHECK(rig.fleet[0].id() == 0);
  CHECK(same_bits(rig.fleet[0].predict(x), copies[0].predict(x)));
  CHECK(same_bits(rig.fleet[1].predict(x), plain[0].predict(x)));
}

TEST_CASE("A series predicted in pieces, with its state carried on, has the same bits") {
  constexpr Index models = 19;
  const auto fleet = make_fleet<Cells>(models);
  const Examples tables = examples(models, 40);
  Examples heads, tails;
  for (Index k = 0; k < models; ++k) {
    heads.push_back(nth(tables, k).rows(0, 2 * k));
    tails.push_back(nth(tables, k).rows(2 * k, 40 - 2 * k));
  }
  auto states = fleet.initial_state();
  const auto first = fleet.predict(dataset(heads), states);
  const auto second = fleet.predict(dataset(tails), states);
  for (Index k = 0; k < models; ++k) {
    CAPTURE(k);
    const MatrixXd whole = fleet[k].predict(nth(tables, k).x);
    CHECK(same_bits(nth(first, k), whole.topRows(2 * k)));
    CHECK(same_bits(nth(second, k), whole.bottomRows(40 - 2 * k)));

    auto state = fleet[k].initial_state();
    fleet[k].predict(nth(heads, k).x, state);
    CHECK(same_bits(fleet[k].predict(nth(tails, k).x, state), nth(second, k)));
    CHECK(same_bits(state, states.row(k)));
  }
}

TEST_CASE("An ensemble's mean, spread and quantiles are NumPy's") {
  std::vector<MatrixXd> predictions;
  for (const double x : {4.0, 1.0, 9.0, 2.0}) predictions.push_back(MatrixXd{{x}, {-10 * x}});
  CHECK(gap(mn::ensemble_mean(predictions), VectorXd{{4, -40}}) < 1e-13);
  CHECK(gap(mn::ensemble_spread(predictions), std::sqrt(38.0 / 3) * VectorXd{{1, 10}}) < 1e-13);
  CHECK(gap(mn::ensemble_quantile(predictions, 0), VectorXd{{1, -90}}) == 0);
  CHECK(gap(mn::ensemble_quantile(predictions, 0.75), VectorXd{{5.25, -17.5}}) < 1e-13);
  CHECK(gap(mn::ensemble_quantile(predictions, 1), VectorXd{{9, -10}}) == 0);
  CHECK(mn::ensemble_spread(std::vector{predictions[0]}).isZero());

  predictions[1](0) = missing;
  CHECK(std::isnan(mn::ensemble_quantile(predictions, 0.5)(0)));
  CHECK_REFUSED("level is 1.5", mn::ensemble_quantile(predictions, 1.5));
  predictions.emplace_back(3, 1);
  CHECK_REFUSED("3 by 1", mn::ensemble_mean(predictions));
  CHECK_REFUSED("number of predictions is 0", mn::ensemble_mean(std::vector<MatrixXd>{}));
}

TEST_CASE("A fleet may be empty") {
  Rig rig(0);
  CHECK(rig.trainer.fit(mn::Dataset<double>()).size() == 0);
  CHECK(rig.fleet.predict(noise(2, 3, 1)).empty());
  CHECK(rig.fleet.append(described_fleet<Mlp>(2)).size() == 2);
}

TEST_CASE("A fleet refuses wrong shapes, positions and ids by name") {
  using Fixed = mn::Fleet<Cells, double>;
  using Flexible = mn::Fleet<Mlp, double>;
  CHECK_REFUSED("number of models is -1", Fixed(-1));
  CHECK_REFUSED("number of models", Fixed(std::numeric_limits<std::size_t>::max()));
  CHECK_REFUSED("seed is -3", Fixed(1, {.seed = -3}));
  CHECK_REFUSED("must fit in 64 bits", Fixed(2, {.first_id = ~std::uint64_t{0}}));
  CHECK_REFUSED("widths[2] is 5", Fixed(1, mn::Widths{3, 4, 5, 2, 2}));
  CHECK_REFUSED("widths[1] is 0", Flexible(1, mn::Widths{3, 0, 5, 2}));
  CHECK_REFUSED("number of widths is 2", Flexible(1, mn::Widths{3, 2}));

  const Fixed fleet(2);
  auto state = Fixed::States(1, 3);
  CHECK_REFUSED("position is 2", fleet[2]);
  CHECK_REFUSED("position is -1", fleet[-1]);
  CHECK_REFUSED("input columns is 5", fleet[0].predict(noise(3, 5, 1)));
  CHECK_REFUSED("state's size is 3", fleet[0].predict(noise(2, 3, 1), state.row(0)));
  CHECK_REFUSED("states' shape is 1 by 3", fleet.predict(dataset(examples(2, 3)), state));
  CHECK_REFUSED("number of tables is 3", fleet.predict(dataset(examples(3, 3))));
  CHECK_REFUSED("selected position is 2", fleet.select({0, 2}));
  CHECK_REFUSED("ids must differ", fleet.select({1, 1}));
  CHECK_REFUSED("ids must differ", fleet.append(fleet));
  CHECK_REFUSED("the other net is 3, dense 4",
                make_fleet<Mlp>(1).append(Flexible(1, mn::Widths{3, 4, 6, 2})));
}

TEST_CASE("Each of a million shuffled ids is found, which a linear search would take minutes for") {
  constexpr Index models = 1'000'000;
  std::vector<Index> order(models);
  for (Index k = 0; k < models; ++k) nth(order, k) = k * 7919 % models;
  const mn::Fleet<mn::Sequential<1, mn::Dense<1>>> sorted(models, {.first_id = 5});
  const auto shuffled = sorted.select(order);
  Index found = 0;
  for (Index k = 0; k < models; ++k) {
    found += sorted.find(k + 5) == k && shuffled.find(nth(order, k) + 5) == k;
  }
  CHECK(found == models);
  CHECK(!shuffled.find(4));
  CHECK(!shuffled.find(models + 5));
}

// The layers' shapes, first weights and gradients.
#pragma once

#include <manynets/fleet/block_diagonal.hpp>

#include "support/twin.hpp"

TEST_CASE("Gradients of every activation match finite differences") {
  auto fleet = make_fleet<Activations>(3);
  fleet.parameters() *= 2;
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
  CHECK(gradient_error(trainer, dataset({example(1, 1, 3, 6), example(9, 2, 3, 6),
                                         example(70, 3, 3, 6)})) < 1e-8);
}

TEST_CASE("Gradients of Rnn, Gru and Lstm match finite differences") {
  auto fleet = make_fleet<Cells>(3);
  fleet.parameters() *= 2;
  const auto data = dataset(examples(3, 12, 7));
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
  CHECK(gradient_error(trainer, mn::series(data, {.truncation = 1000})) < 1e-8);
  CHECK(gradient_error(trainer, mn::series(data, {.truncation = 2})) > 1e-4);  // they stop there
  for (const auto targets : {mn::Targets::Last, mn::Targets::Every}) {
    CHECK(gradient_error(trainer, mn::windows(data, {.length = 4, .targets = targets})) < 1e-8);
    CHECK(gradient_error(trainer, mn::sequences(data, {.targets = targets})) < 1e-8);
  }
}

TEST_CASE("A batched forward pass is the product with the block-diagonal matrices") {
  constexpr Index models = 19, rows = 6;
  const mn::Fleet<mn::Sequential<3, mn::Rnn<4>, mn::Dense<2>>, double> fleet(models);
  const Examples tables = examples(models, rows);
  const auto predictions = fleet.predict(dataset(tables));
  const auto compound = [&](Index layer, const char* name) {
    return mn::block_diagonal(fleet, layer, name);
  };
  CHECK(mn::block_diagonal(fleet, 0).nonZeros() == models * 4 * 3);

  const VectorXd ones = VectorXd::Ones(models);
  VectorXd h = VectorXd::Zero(models * 4), x(models * 3);
  for (Index t = 0; t < rows; ++t) {
    for (Index k = 0; k < models; ++k) x.segment(3 * k, 3) = nth(tables, k).x.row(t);
    VectorXd sums = compound(0, "weight_ih_l0") * x;
    sums += compound(0, "weight_hh_l0") * h;
    sums += compound(0, "bias_ih_l0") * ones;
    h = sums.array().tanh();
    VectorXd y = compound(1, "weight") * h;
    y += compound(1, "bias") * ones;
    for (Index k = 0; k < models; ++k) {
      CHECK(gap(nth(predictions, k).row(t).transpose(), y.segment(2 * k, 2)) < 1e-13);
    }
  }
  CHECK_REFUSED("layer is 2", mn::block_diagonal(fleet, 2));
  CHECK_REFUSED("has only weight bias", compound(1, "weight_hh_l0"));
}

TEST_CASE("First weights are uniform within PyTorch's bounds") {
  constexpr Index models = 2000;
  const auto fleet = make_fleet<Cells>(models);
  const auto check = [&](Index layer, const char* name, double fan) {
    CAPTURE(layer, name);
    Eigen::ArrayXd draws(models);
    for (Index k = 0; k < models; ++k) draws[k] = fleet[k].tensor(layer, name)(1, 0);
    draws *= std::sqrt(fan);
    CHECK_THAT(draws.abs().maxCoeff(), WithinAbs(0.995, 0.005));
    CHECK_THAT(draws.mean(), WithinAbs(0, 0.05));
    CHECK_THAT(draws.square().mean(), WithinAbs(1.0 / 3, 0.03));
  };
  check(0, "weight_ih_l0", 4);
  check(0, "bias_ih_l0", 4);
  check(1, "weight_hh_l0", 3);
  check(1, "bias_hh_l0", 3);
  check(2, "weight_ih_l0", 2);
  check(3, "weight", 2);
  check(3, "bias", 2);
}

TEST_CASE("Saturated units keep their limits, and NaN is not hidden") {
  const auto dense = make_fleet<Activations>(1);
  const auto cells = make_fleet<Cells>(1);
  const MatrixXd x = noise(20, 3, 1);
  const auto expected = reference::predict(
      reference::cells, reference::to_rows(cells.parameters())[0], reference::to_rows(x * 1e3));
  CHECK(gap(cells[0].predict(MatrixXd(x * 1e3)), reference::to_matrix(expected)) < 1e-12);
  CHECK(same_bits(dense[0].predict(MatrixXd(x * 1e300)), dense[0].predict(MatrixXd(x * 1e30))));

  MatrixXd spoilt = x;
  spoilt(7, 1) = missing;
  CHECK(dense[0].predict(spoilt).array().isNaN().count() == 6);
  CHECK(cells[0].predict(spoilt).array().isNaN().count() == 2 * 13);
}

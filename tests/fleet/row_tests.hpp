// Predictions a row at a time.
#pragma once

#include "support/allocations.hpp"
#include "support/rig.hpp"

TEST_CASE("A row predictor carries its state on, and takes a row in any form") {
  const auto fleet = make_fleet<Cells>(3);
  const MatrixXd x = noise(6, 3, 4), expected = fleet.predict(x)[2];
  auto rows = fleet[2].row_predictor();
  const MatrixXd turned = x.transpose();
  CHECK(same_bits(rows.next(x.row(0)), expected.row(0)));
  CHECK(same_bits(rows.next(turned.col(1)), expected.row(1)));
  CHECK(same_bits(rows.next(x.row(2).transpose()), expected.row(2)));
  CHECK(same_bits(rows.next(x.row(3).cast<float>()), expected.row(3)));
  CHECK_REFUSED("inputs is 1 by 2", rows.next(x.row(0).head(2)));
  CHECK_REFUSED("inputs is 6 by 3", rows.next(x));
  CHECK(same_bits(rows.next(x.row(4).array() * 1), expected.row(4)));
  rows.reset();
  const Eigen::RowVector3d first = x.row(0);
  const Eigen::DenseBase<Eigen::RowVector3d>& generic = first;
  CHECK(same_bits(rows.next(generic), expected.row(0)));
}

TEST_CASE("A row predictor outlives its fleet, may be moved, and never allocates") {
  const MatrixXd x = noise(2, 3, 4), expected = make_fleet<Mlp>(2).predict(x)[1];
  const long at_start = allocations;
  std::vector<mn::RowPredictor<Mlp, double>> kept;
  for (int i = 0; i < 3; ++i) {
    auto fleet = make_fleet<Mlp>(2);
    kept.push_back(fleet[1].row_predictor());
    fleet.parameters().setZero();
  }
  const long before = allocations;
  const Eigen::RowVector2d first = kept[0].next(x.row(0)), second = kept[0].next(x.row(1) * 1);
  CHECK(allocations == before);
  CHECK(before > at_start);
  CHECK(same_bits(first, expected.row(0)));
  CHECK(same_bits(second, expected.row(1)));
}

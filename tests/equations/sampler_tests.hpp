// The samplers beyond the box.
#pragma once

#include "support/fleets.hpp"

/// A row for each point of one step.
template <class S>
MatrixXd drawn(const S& points, Index dimension, Index position = 0, std::uint64_t step = 0) {
  Eigen::Matrix<double, -1, -1, Eigen::RowMajor> all(points.size(), dimension);
  for (Index i = 0; i < all.rows(); ++i) {
    mn::Random random = mn::Random(step).branch(mn::detail::draws_together(points) ? 0 : i);
    points(position, i, random, std::span(&all(i, 0), static_cast<std::size_t>(dimension)));
  }
  return all;
}

TEST_CASE("normal points have each model's spread, and the normal distribution") {
  const MatrixXd x =
      drawn(mn::Normal(200'000, {{}, {.mean = {0, 5}, .deviation = {1, 0.1}}}), 2, 1);
  for (const double z : {-3.0, -1.5, -0.2, 0.7, 2.0}) {
    const double expected = std::erfc(-z / std::sqrt(2.0)) / 2;
    const double error = 4 * std::sqrt(expected * (1 - expected) / 200'000);
    CHECK_THAT((x.col(0).array() < z).cast<double>().mean(), WithinAbs(expected, error));
    CHECK_THAT((x.col(1).array() < 5 + z / 10).cast<double>().mean(), WithinAbs(expected, error));
  }
  CHECK_REFUSED("Spread.deviation is -1", mn::Normal(1, {{0, -1}}).check(1, 3));
  CHECK_REFUSED("number of inputs, 3", mn::Normal(1, {{0, 1}, {0, 1}}).check(1, 3));
}

TEST_CASE("points on a simplex are uniform shares") {
  const MatrixXd x = drawn(mn::Simplex(50'000), 4);
  CHECK(gap(x.rowwise().sum(), VectorXd::Ones(x.rows())) < 1e-15);
  CHECK(x.minCoeff() > 0);
  CHECK_THAT((x.col(2).array() > 0.5).cast<double>().mean(), WithinAbs(1.0 / 8, 0.006));
}

TEST_CASE("Sobol's points are SciPy's, with a shift for each step") {
  const mn::Sobol points(1024, std::vector<mn::Interval>(101, {0, 1024}));
  const MatrixXd x = drawn(points, 101);
  // 1024 * scipy.stats.qmc.Sobol(101, scramble=False), whose first point is 0.
  const int columns[] = {0, 1, 7, 50, 100};
  const int expected[][6] = {
      {5, 896, 896, 384, 640, 128}, {700, 287, 101, 719, 91, 97}, {1023, 1, 771, 633, 265, 243}};
  for (const auto& row : expected) {
    for (int j = 0; j < 5; ++j) {
      CHECK((static_cast<int>(x(row[0], columns[j])) ^ static_cast<int>(x(0, columns[j]))) ==
            row[1 + j]);
    }
  }
  CHECK(drawn(points, 101, 0, 1)(0, 0) != x(0, 0));
  CHECK_REFUSED("at most 101", mn::Sobol(4, std::vector<mn::Interval>(102)));
}

// Predictions that move whole packs of rows have the bits of those that move one row at a time.
#pragma once

#include "support/rig.hpp"

namespace predict_tests {

/// A dataset's rows as a source of the user's own, which is read lane by lane.
struct RowByRow {
  using Scalar = double;
  static constexpr mn::Order order = mn::Order::Rows;

  const mn::Dataset<double>& data;

  mn::Reading reading() const { return {}; }
  Index size() const { return data.size(); }
  const mn::Table<double>& table(Index k) const { return data.table(k); }
  Index samples(const mn::Table<double>& table) const { return table.rows; }
  mn::Span sample(const mn::Table<double>& /*table*/, Index i) const { return {i, 1}; }
};

template <class Net>
mn::Fleet<Net, double> adjusted_fleet(Index models, bool standardized, bool masked) {
  Rig<Net> rig(models);
  const auto data = dataset(examples(models, 20));
  const mn::FitOptions options{.standardize = mn::Standardize::InputsAndTargets};
  if constexpr (Net::recurrent) {
    if (standardized) rig.trainer.fit(mn::series(data), options);
  } else {
    if (standardized) rig.trainer.fit(data, options);
  }
  if (masked) rig.fleet.mask_inputs(noise(models, 3, 5).array() > -0.4);
  return mn::detail::Access::make<mn::Fleet<Net, double>>(mn::detail::Access::storage(rig.fleet));
}

inline void check_same(const std::vector<MatrixXd>& found, const std::vector<MatrixXd>& expected) {
  REQUIRE(found.size() == expected.size());
  for (Index k = 0; k < std::ssize(found); ++k) {
    CAPTURE(k);
    CHECK(same_bits(nth(found, k), nth(expected, k)));
  }
}

TEST_CASE("Rows are predicted with the same bits at any strides and any length") {
  using RowMajor = Eigen::Matrix<double, -1, -1, Eigen::RowMajor>;
  using Strided = Eigen::Map<const MatrixXd, 0, Eigen::Stride<-1, -1>>;
  const bool standardized = GENERATE(false, true), masked = GENERATE(false, true);
  const mn::PredictOptions options{.dropout = GENERATE(0.0, 0.3)};
  CAPTURE(standardized, masked, options.dropout);

  const MatrixXd by_column = noise(140, 7, 1), none(140, 0);
  const RowMajor dense = by_column.leftCols(3), padded = by_column;
  mn::Dataset<double> data;
  for (const Index rows : {0, 1, 7, 8, 9, 31, 32, 33, 70}) {
    // The last rows, so that a sanitizer sees a read past them.
    data.borrow(dense.bottomRows(rows), none.topRows(rows));
    data.borrow(padded.bottomRightCorner(rows, 3), none.topRows(rows));
    data.borrow(by_column.bottomRightCorner(rows, 3), none.topRows(rows));
    data.borrow(Strided(by_column.data(), rows, 3, {280, 2}), none.topRows(rows));
  }
  const auto fleet = adjusted_fleet<Mlp>(data.size(), standardized, masked);
  check_same(fleet.predict(data, options), fleet.predict(RowByRow{data}, options));
}

TEST_CASE("An ensemble's predictions are those of each model on its own copy of the inputs") {
  constexpr Index models = 33;
  const bool adjusted = GENERATE(false, true);
  const auto fleet = adjusted_fleet<Mlp>(models, adjusted, adjusted);
  for (const Index rows : {0, 1, 8, 45}) {
    CAPTURE(adjusted, rows);
    const MatrixXd x = noise(rows, 3, 2);
    mn::Dataset<double> copies, all_but_last;
    for (Index k = 0; k < models; ++k) copies.add(x);
    for (const int threads : {1, 2, 3}) {
      check_same(fleet.predict(x, {.threads = threads}), fleet.predict(RowByRow{copies}));
    }

    all_but_last.add(x);
    all_but_last.repeat(0, models - 2);
    all_but_last.add(noise(rows, 3, 3));
    check_same(fleet.predict(all_but_last, {.threads = 1}), fleet.predict(RowByRow{all_but_last}));
  }
}

TEST_CASE("Ragged series are predicted with the bits of one row after another") {
  constexpr Index models = 11;
  const bool adjusted = GENERATE(false, true);
  const auto fleet = adjusted_fleet<Cells>(models, adjusted, adjusted);
  const Examples tables = examples(models, 0, GENERATE(1, 16, 21));
  const auto predictions = fleet.predict(dataset(tables));
  for (Index k = 0; k < models; ++k) {
    const MatrixXd& x = nth(tables, k).x;
    MatrixXd expected(x.rows(), 2);
    auto state = fleet[k].initial_state();
    for (Index t = 0; t < x.rows(); ++t) {
      expected.row(t) = fleet[k].predict(MatrixXd(x.row(t)), state);
    }
    CAPTURE(adjusted, k);
    CHECK(same_bits(nth(predictions, k), expected));
  }
}

}  // namespace predict_tests

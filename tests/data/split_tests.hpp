// Shuffling, held-out samples and standardisation.
#pragma once

#include <algorithm>

#include "support/rig.hpp"

/// A table on which a net of zeros has the squared error 100^i in row i. So the sum of an epoch's
/// errors, written in base 100, says how often it met each row.
inline Example telltale_rows() {
  Example table{noise(7, 3, 1), MatrixXd(7, 2)};
  for (Index i = 0; i < 7; ++i) table.y.row(i).setConstant(std::pow(10.0, i));
  return table;
}

inline std::vector<int> visits(double mean_loss, Index samples) {
  std::vector<int> counts;
  auto digits = std::llround(mean_loss * static_cast<double>(samples));
  for (; counts.size() < 7; digits /= 100) counts.push_back(static_cast<int>(digits % 100));
  return counts;
}

inline mn::Report watch_rows(Index models, const mn::Split& split, Layout layout) {
  Rig rig(models, 0);
  rig.fleet.parameters().setZero();
  const Example table = telltale_rows();
  return rig.trainer.fit(mn::Dataset<double>::shared(models, table.x, table.y),
                         {.epochs = 2,
                          .batch_size = 3,
                          .layout = layout,
                          .standardize = mn::Standardize::None,
                          .split = split,
                          .history = true});
}

TEST_CASE("Each sample trains or validates, once an epoch") {
  using Counts = std::vector<int>;
  for (const Layout layout : layouts) {
    const mn::Outcome all = watch_rows(1, {}, layout)[0];
    CHECK(visits(all.loss, 7) == Counts(7, 1));
    CHECK(std::isnan(all.validation_loss));

    for (const auto& split : {mn::Split::last(0.3), mn::Split::last_samples(2)}) {
      const mn::Outcome last = watch_rows(1, split, layout)[0];
      CHECK(visits(last.loss, 5) == Counts{1, 1, 1, 1, 1, 0, 0});
      CHECK(visits(last.validation_loss, 2) == Counts{0, 0, 0, 0, 0, 1, 1});
    }
    CHECK(watch_rows(1, mn::Split::last_samples(7), layout)[0].status == Status::NoData);

    const mn::Report folds = watch_rows(5, mn::Split::folds(3), layout);
    CHECK(visits(folds[0].validation_loss, 2) == Counts{1, 1, 0, 0, 0, 0, 0});
    CHECK(visits(folds[2].validation_loss, 3) == Counts{0, 0, 0, 0, 1, 1, 1});
    CHECK(visits(folds[4].validation_loss, 2) == Counts{0, 0, 1, 1, 0, 0, 0});
    CHECK(visits(folds[4].loss, 5) == Counts{1, 1, 0, 0, 1, 1, 1});
  }
}

TEST_CASE("A bootstrap is a model's own resample, and the rest validates") {
  constexpr Index models = 400;
  for (const Layout layout : layouts) {
    const mn::Report report = watch_rows(models, mn::Split::bootstrap(), layout);
    VectorXd draws = VectorXd::Zero(7);
    double left_out = 0;
    Index sound = 0;
    for (Index k = 0; k < models; ++k) {
      const std::vector<int> counts = visits(report[k].loss, 7);
      std::vector<int> rest;
      for (Index i = 0; i < 7; ++i) {
        draws[i] += nth(counts, i);
        rest.push_back(nth(counts, i) == 0 ? 1 : 0);
      }
      const Index held = std::count(rest.begin(), rest.end(), 1);
      left_out += static_cast<double>(held);
      sound += visits(report.history(k)[0].loss, 7) == counts &&
               (held == 0 ? std::isnan(report[k].validation_loss)
                          : visits(report[k].validation_loss, held) == rest);
    }
    CHECK(sound == models);
    CHECK(draws.sum() == 7 * models);
    CHECK(gap(draws / models, VectorXd::Ones(7)) < 0.2);
    CHECK_THAT(left_out / (7 * models), WithinAbs(std::pow(6.0 / 7, 7), 0.03));
  }
}

TEST_CASE("Every order of the rows is as likely, and is drawn anew for each epoch and model") {
  // At the rate 0 the first moment weighs the three gradients by their order, and by little else.
  constexpr Index models = 600;
  auto fleet = described_fleet<Mlp>(1).replicate(0, models);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0, .beta1 = 0.01});
  const Example table = example(3, 1);
  const auto data = mn::Dataset<double>::shared(models, table.x, table.y);
  const auto next_orders = [&] {
    trainer.fit(data, {.batch_size = 1});
    return VectorXd(trainer.moments(0).rightCols(1));
  };
  const VectorXd first = next_orders(), second = next_orders();
  const auto count_near_zero = [](const VectorXd& x) { return (x.array().abs() < 1e-5).count(); };
  for (Index k = 0; k < 30; ++k) {
    CHECK(std::abs(count_near_zero(first.array() - first[k]) - models / 6) < 35);
  }
  CHECK(std::abs(count_near_zero(first - second) - models / 6) < 35);
}

TEST_CASE("A series validates on its last rows, with the state that the earlier ones leave") {
  const Examples tables = examples(3, 20, 10);
  const auto data = dataset(tables);
  for (const Layout layout : layouts) {
    for (const Index truncation : {1, 4}) {
      Rig<Cells> rig(3), on_first_rows(3);
      const mn::Report report =
          rig.trainer.fit(mn::series(data, {.truncation = truncation}),
                          {.epochs = 2, .layout = layout, .split = mn::Split::last_samples(7)});
      Examples first_rows;
      for (Index k = 0; k < 3; ++k) {
        const Example& table = nth(tables, k);
        first_rows.push_back(table.rows(0, table.x.rows() - 7));
        const double error =
            squared_error(rig.fleet[k].predict(table.x).bottomRows(7), table.y.bottomRows(7));
        CHECK_THAT(report[k].validation_loss, WithinRel(error, 1e-12));
      }
      const auto shorter = dataset(first_rows);
      on_first_rows.trainer.fit(mn::series(shorter, {.truncation = truncation}),
                                {.epochs = 2, .layout = layout});
      CHECK(same_bits(rig.weights(), on_first_rows.weights()));
    }
  }
}

TEST_CASE("Overlapping windows never validate on a target that trained") {
  const Example table = example(10, 1);
  const auto data = dataset({table});
  for (const Layout layout : layouts) {
    Rig<Cells> rig(1);
    const mn::Report report = rig.trainer.fit(
        mn::windows(data, {.length = 4, .stride = 2, .targets = mn::Targets::Every}),
        {.layout = layout, .split = mn::Split::last_samples(1)});
    const MatrixXd last_window = rig.fleet[0].predict(table.rows(6, 4).x);
    CHECK_THAT(report[0].validation_loss,
               WithinRel(squared_error(last_window.bottomRows(2), table.y.bottomRows(2)), 1e-12));
  }
}

/// Each column less its mean, over its standard deviation, both from the first `rows` rows.
struct ByHand {
  ByHand(const MatrixXd& values, Index rows)
      : mean(values.topRows(rows).colwise().mean()), spread(mean), standard(values) {
    for (Index j = 0; j < values.cols(); ++j) {
      standard.col(j).array() -= mean[j];
      spread[j] = standard.col(j).head(rows).norm() / std::sqrt(rows);
      standard.col(j) /= spread[j];
    }
  }
  VectorXd mean, spread;
  MatrixXd standard;
};

TEST_CASE("Standardisation is fitted on the training rows alone, and undone in predictions") {
  Example raw = example(40, 1);
  raw.x = raw.x.array() * 300 + 1e4;
  raw.y = raw.y.array() * 0.01 - 5;
  raw.x.bottomRows(10).array() += 900;
  raw.y.bottomRows(10).array() += 1;
  const ByHand x(raw.x, 30), y(raw.y, 30);
  for (const Layout layout : layouts) {
    for (const bool targets : {false, true}) {
      CAPTURE(layout, targets);
      mn::FitOptions options{.epochs = 3, .layout = layout, .split = mn::Split::last(0.25)};
      Rig by_hand(1), rig(1);
      options.standardize = mn::Standardize::None;
      by_hand.trainer.fit(dataset({{x.standard, targets ? y.standard : raw.y}}), options);
      options.standardize = targets ? mn::Standardize::InputsAndTargets : mn::Standardize::Inputs;
      rig.trainer.fit(dataset({raw}), options);
      CHECK(gap(standing(rig.trainer), standing(by_hand.trainer)) < 1e-8);

      MatrixXd expected = by_hand.fleet[0].predict(x.standard);
      for (Index j = 0; targets && j < 2; ++j) {
        expected.col(j) = expected.col(j).array() * y.spread[j] + y.mean[j];
      }
      CHECK(gap(rig.fleet[0].predict(raw.x), expected) < 1e-9);

      rig.trainer.optimizer().learning_rate = 0;  // a later fit keeps the first standardisation
      rig.trainer.fit(dataset({example(40, 2)}), options);
      CHECK(gap(rig.fleet.predict(raw.x)[0], expected) < 1e-9);
    }
  }
}

TEST_CASE("A constant column, a single row or missing targets do not upset standardisation") {
  Examples tables{example(30, 1), example(1, 2), example(30, 3)};
  tables[0].x.col(0).setConstant(0.1);
  tables[0].y.col(1) = tables[0].x.col(1);
  tables[0].y.col(0).setConstant(1e6 / 3);
  tables[2].y.col(0).setConstant(missing);
  tables[2].y(0, 1) = missing;
  Rig rig(3);
  const mn::Report report = rig.trainer.fit(
      dataset(tables), {.epochs = 100, .standardize = mn::Standardize::InputsAndTargets});
  CHECK(report.count(Status::Finished) == 3);
  CHECK(squared_error(rig.fleet[0].predict(tables[0].x), tables[0].y) < 0.02);
  CHECK(squared_error(rig.fleet[1].predict(tables[1].x), tables[1].y) < 1e-4);
  CHECK(report[2].loss < 0.02);
}

// Tables: copied, shared or borrowed, with weights and missing targets.
#pragma once

#include "support/rig.hpp"
#include "support/twin.hpp"

TEST_CASE("add copies, and a shared table is stored once") {
  Example table = example(30, 1);
  const MatrixXd expected = trained_on(dataset({table, table, table}), {.epochs = 2});
  const auto shared = mn::Dataset<double>::shared(3, table.x, table.y);
  table.x.setZero();
  CHECK(shared.table(0).inputs.data == shared.table(2).inputs.data);
  CHECK(same_bits(trained_on(shared, {.epochs = 2}), expected));
}

TEST_CASE("Borrowed numbers are read where they lie, whatever their strides") {
  using RowMajor = Eigen::Matrix<double, -1, -1, Eigen::RowMajor>;
  const Example table = example(30, 1);
  MatrixXd by_column = MatrixXd::Constant(40, 7, infinity);  // what lies around is never read
  by_column.block(5, 1, 30, 5) << table.x, table.y;
  RowMajor by_row = by_column;
  MatrixXd spread = MatrixXd::Constant(60, 3, infinity);
  Eigen::Map<MatrixXd, 0, Eigen::Stride<60, 2>> every_other(spread.data(), 30, 3);
  every_other = table.x;

  mn::Dataset<double> data;
  data.borrow(by_column.block(5, 1, 30, 3), by_column.block(5, 4, 30, 2));
  data.borrow(by_row.block(5, 1, 30, 3), by_row.block(5, 4, 30, 2));
  data.borrow(every_other, table.y);
  CHECK(data.table(1).inputs.data == &by_row(5, 1));
  for (const Layout layout : layouts) {
    const mn::FitOptions options{.layout = layout, .standardize = mn::Standardize::Inputs};
    CHECK(
        same_bits(trained_on(data, options), trained_on(dataset({table, table, table}), options)));
  }
  by_column(34, 3) = by_row(34, 3) = every_other(29, 2) = missing;
  CHECK(Rig(3).trainer.fit(data).count(Status::BadData) == 3);
}

TEST_CASE("A weight of 2 repeats a row, and a weight of 0 or a missing target drops it") {
  Example weighted = example(6, 1);
  Example listed = weighted.rows(0, 5);
  listed.x.row(4) = listed.x.row(0);
  listed.y.row(4) = listed.y.row(0);
  weighted.options.weights = {2, 1, 1, 1, 0, 5};
  weighted.y.row(5).setConstant(missing);
  for (const Layout layout : layouts) {
    Rig a(1), b(1);
    const double loss = a.trainer.fit(dataset({weighted}), {.epochs = 5, .layout = layout})[0].loss;
    CHECK_THAT(b.trainer.fit(dataset({listed}), {.epochs = 5})[0].loss, WithinRel(loss, 1e-12));
    CHECK(gap(a.weights(), b.weights()) < 1e-12);
  }
  weighted.options.weights = {0, 0, 0, 0, 0, 1};
  CHECK(Rig(1).trainer.fit(dataset({weighted}))[0].status == Status::NoData);
  weighted.options.weights = {1, 1, missing, 1, 1, 1};
  CHECK(Rig(1).trainer.fit(dataset({weighted}))[0].status == Status::BadData);
}

TEST_CASE("Windows train as the scalar reference does, and a short table has none") {
  const Examples tables{example(23, 1), example(4, 2), example(3, 3), example(300, 4)};
  const auto data = dataset(tables);
  for (const Layout layout : layouts) {
    for (const auto targets : {mn::Targets::Last, mn::Targets::Every}) {
      for (const std::size_t batch : {2U, 90U}) {
        Rig<Cells> rig(4);
        const MatrixXd start = rig.weights();
        const mn::Report report =
            rig.trainer.fit(mn::windows(data, {.length = 4, .stride = 3, .targets = targets}),
                            {.epochs = 2, .batch_size = batch, .shuffle = false, .layout = layout});
        CHECK(report[2].status == Status::NoData);
        CHECK(report.samples == 2 * 4 * (7 + 1 + 99));
        for (const Index k : {0, 1, 3}) {
          const auto samples = reference::windows(static_cast<std::size_t>(data.table(k).rows), 4,
                                                  3, targets == mn::Targets::Every);
          CHECK(reference::distance(reference::cells, start.row(k), rig.weights().row(k), report[k],
                                    nth(tables, k), samples, batch) < 1e-9);
        }
      }
    }
  }
}

TEST_CASE("Windows and sequences are each predicted from zero state") {
  const Example table = example(400, 1);
  const auto data = dataset({table});
  const auto fleet = make_fleet<Cells>(1);
  const auto check = [&](const MatrixXd& last, const MatrixXd& every,
                         const reference::Samples& cut) {
    Index sample = 0, row = 0, matches = 0;
    for (const reference::Sample& span : cut) {
      const auto length = static_cast<Index>(span.last - span.first);
      const MatrixXd alone = fleet[0].predict(table.rows(static_cast<Index>(span.first), length).x);
      matches += same_bits(last.row(sample++), alone.bottomRows(1)) &&
                 same_bits(every.middleRows(row, length), alone);
      row += length;
    }
    CHECK(matches == last.rows());
    CHECK(row == every.rows());
  };
  constexpr auto every = mn::Targets::Every;
  check(fleet.predict(mn::windows(data, {.length = 6, .stride = 4}))[0],
        fleet.predict(mn::windows(data, {.length = 6, .stride = 4, .targets = every}))[0],
        reference::windows(400, 6, 4, true));
  check(fleet.predict(mn::sequences(data))[0],
        fleet.predict(mn::sequences(data, {.targets = every}))[0],
        reference::sequences(table, true));
}

TEST_CASE("A sequence may come with one target and one weight") {
  const MatrixXd x = noise(9, 3, 1), y = noise(3, 2, 2);
  const auto data = dataset({{x, y, {.weights = {1, 0, 3}, .lengths = {4, 2, 3}}}});
  Rig<Cells> rig(1);
  const MatrixXd predicted = rig.fleet.predict(mn::sequences(data))[0];
  const double expected =
      (squared_error(predicted.row(0), y.row(0)) + 3 * squared_error(predicted.row(2), y.row(2))) /
      4;
  CHECK_THAT(rig.trainer.evaluate(mn::sequences(data))[0], WithinRel(expected, 1e-12));
}

TEST_CASE("A truncation beyond the table's end means the whole series") {
  const auto data = dataset(examples(2, 20, 5));
  CHECK(same_bits(
      trained_on<Cells>(mn::series(data, {.truncation = mn::Count::largest}),
                        {.layout = Layout::Models}),
      trained_on<Cells>(mn::series(data, {.truncation = 25}), {.layout = Layout::Models})));
}

TEST_CASE("A dataset refuses a table of the wrong shape, and stays as it was") {
  auto data = dataset({example(5, 1)});
  const MatrixXd x = noise(5, 3, 1), y = noise(5, 2, 2);
  CHECK_REFUSED("target rows of table 1 is 4", data.add(x, noise(4, 2, 1)));
  CHECK_REFUSED("input columns of table 1 is 2, but earlier tables have 3", data.add(y, x));
  CHECK_REFUSED("target columns of table 1 is 3, but earlier tables have 2", data.add(x, x));
  CHECK_REFUSED("number of weights of table 1 is 2", data.add(x, y, {.weights = {1, 2}}));
  CHECK_REFUSED("a weight of table 1 is -1", data.add(x, y, {.weights = {1, 1, -1, 1, 1}}));
  CHECK_REFUSED("sum of the lengths of table 1 is 6", data.add(x, y, {.lengths = {3, 3}}));
  CHECK_REFUSED("a sequence length of table 1 is 0", data.add(x, y, {.lengths = {5, 0}}));
  CHECK(data.size() == 1);
  CHECK_REFUSED("position is 1", data.table(1));
  CHECK_REFUSED("series.truncation is 0", mn::series(data, {.truncation = 0}));
  CHECK_REFUSED("windows.length is 0", mn::windows(data, {}));
  CHECK_REFUSED("windows.stride is -2", mn::windows(data, {.length = 2, .stride = -2}));
}

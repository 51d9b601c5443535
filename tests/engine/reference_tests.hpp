// Whole runs against the scalar reference.
#pragma once

#include "support/jobs.hpp"
#include "support/twin.hpp"

/// Tables of different lengths. Some targets are missing, and so are all of a few rows in a run.
inline Examples gappy_examples(Index rows) {
  Examples tables = examples(3, rows, 4);
  for (Example& table : tables) {
    for (Index i = 2; i < table.y.rows(); i += 5) table.y(i, i % 2) = missing;
  }
  tables[1].y.middleRows(5, 10).setConstant(missing);
  return tables;
}

inline void check_against_reference(Run (*train)(const Setup&), const reference::Layers& layers,
                                    const std::function<reference::Samples(const Example&)>& cut,
                                    std::size_t batch, std::size_t samples_per_step,
                                    double tolerance) {
  const Examples tables = gappy_examples(batch > 100 ? 330 : 21);
  for (const Layout layout : layouts) {
    const Run run =
        train({tables, {.epochs = 2, .batch_size = batch, .shuffle = false, .layout = layout}});
    REQUIRE(run.report.plan.layout == layout);
    for (Index k = 0; k < 3; ++k) {
      CAPTURE(layout, batch, k);
      CHECK(run.report[k].epochs == 2);
      CHECK(reference::distance(layers, run.start.row(k), run.weights.row(k), run.report[k],
                                nth(tables, k), cut(nth(tables, k)), samples_per_step) < tolerance);
    }
  }
}

inline std::size_t rows_of(const Example& table) {
  return static_cast<std::size_t>(table.x.rows());
}

TEST_CASE("Training on rows matches the scalar reference") {
  const auto cut = [](const Example& table) { return reference::single_rows(rows_of(table)); };
  for (const std::size_t batch : {1U, 5U, 17U, 300U}) {
    check_against_reference(train_rows<double>, reference::mlp, cut, batch, batch, 1e-9);
    check_against_reference(train_rows<float>, reference::mlp, cut, batch, batch, 1e-4);
  }
}

TEST_CASE("Training on a series matches the scalar reference at any truncation") {
  for (const std::size_t truncation : {1U, 2U, 5U, 100U}) {
    const auto cut = [=](const Example& t) { return reference::series(rows_of(t), truncation); };
    check_against_reference(train_series, reference::cells, cut, truncation, 1, 1e-4);
  }
}

TEST_CASE("Training on sequences of different lengths matches the scalar reference") {
  for (const std::size_t batch : {1U, 3U, 150U}) {
    check_against_reference(
        train_sequences<mn::Targets::Last>, reference::cells,
        [](const Example& table) { return reference::sequences(table, false); }, batch, batch,
        1e-4);
    check_against_reference(
        train_sequences<mn::Targets::Every>, reference::cells,
        [](const Example& table) { return reference::sequences(table, true); }, batch, batch, 1e-4);
  }
}

TEST_CASE("The two layouts agree to rounding, also when shuffled or sampled") {
  for (const Job& job : jobs) {
    CAPTURE(job.name);
    Setup setup{examples(3, 40, 7), {.epochs = 2, .batch_size = 9, .layout = Layout::Models}};
    const Run by_model = job.run(setup);
    setup.fit.layout = Layout::Samples;
    CHECK(gap(job.run(setup).weights, by_model.weights) < 1e-4);
    CHECK(gap(by_model.start, by_model.weights) > 1e-2);
  }
}

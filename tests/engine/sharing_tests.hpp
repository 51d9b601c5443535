// Several threads on one model, and the library among the caller's own threads.
#pragma once

#include <thread>

#include "support/jobs.hpp"
#include "support/twin.hpp"

TEST_CASE("A team's size changes no bit") {
  for (const Job& job : jobs) {
    for (const Layout layout : layouts) {
      for (const double clip_norm : {0.0, 0.05}) {
        Setup setup{{example(2300, 1)},
                    {.batch_size = job.name.starts_with("seq") ? 400 : 1024, .layout = layout}};
        setup.options.clip_norm = clip_norm;
        const Run alone = job.run(setup.alone(0));
        for (const Index team : {2, 3, 8}) {
          CAPTURE(job.name, layout, clip_norm, team);
          setup.fit.threads = setup.fit.threads_per_model = team;
          const Run shared = job.run(setup);
          CHECK(shared.report.plan.threads_per_model == team);
          CHECK(same_bits(shared.standing, alone.standing));
        }
      }
    }
  }
}

TEST_CASE("Several teams share a ragged fleet, with batches of very many chunks") {
  for (const Layout layout : layouts) {
    Setup setup{examples(3, 200, 2600), {.batch_size = 5000, .threads = 7, .layout = layout}};
    setup.fit.threads_per_model = 3;
    const Run shared = train_rows<float>(setup);
    for (Index k = 0; k < 3; ++k) {
      CHECK(same_bits(shared.standing.row(k), train_rows<float>(setup.alone(k)).standing));
    }
  }
}

/// Worker w takes batches w, w + workers, ... of 4 rows, `every` of them between two averages.
inline MatrixXd averaged_by_reference(const MatrixXd& start, const Example& table, Index workers,
                                      Index every, Index epochs) {
  using reference::Model, reference::to_rows;
  Model mean{reference::mlp, to_rows(start)[0], 0.01};
  const Index batches = table.x.rows() / 4;
  for (Index first = 0; first < epochs * batches; first += workers * every) {
    std::vector<Model> copies(static_cast<std::size_t>(workers), mean);
    for (Index i = 0; i < workers * every; ++i) {
      const Example batch = table.rows((first + i) % batches * 4, 4);
      nth(copies, i % workers)
          .epoch(to_rows(batch.x), to_rows(batch.y), reference::single_rows(4), 4);
    }
    mean.steps = copies[0].steps;
    for (const auto part : {&Model::weights, &Model::mean, &Model::square}) {
      for (std::size_t i = 0; i < mean.weights.size(); ++i) {
        double sum = 0;
        for (const Model& copy : copies) sum += (copy.*part)[i];
        (mean.*part)[i] = sum / static_cast<double>(workers);
      }
    }
  }
  return reference::to_matrix({mean.weights});
}

TEST_CASE("Weight averaging matches the scalar reference on any number of threads") {
  for (const Index every : {0, 1, 2}) {
    for (const Index threads : {1, 2, 3}) {
      CAPTURE(every, threads);
      const Setup setup{{example(48, 1)},
                        {.epochs = 2,
                         .batch_size = 4,
                         .shuffle = false,
                         .threads = threads,
                         .threads_per_model = 3,
                         .sharing = mn::Sharing::AveragedWeights,
                         .average_every = every}};
      const Run run = train_rows<double>(setup);
      CHECK(gap(run.weights, averaged_by_reference(run.start, setup.tables[0], 3,
                                                   every == 0 ? 4 : every, 2)) < 1e-9);
    }
  }
}

TEST_CASE("Averaging and Hogwild are plain training with one worker, and learn with four") {
  for (const auto sharing : {mn::Sharing::AveragedWeights, mn::Sharing::Hogwild}) {
    CAPTURE(sharing);
    Setup setup{examples(3, 403), {.epochs = 8, .batch_size = 8, .layout = Layout::Samples}};
    setup.adam.learning_rate = 3e-3;
    setup.tables[1] = example(9, 1);  // fewer batches than workers
    setup.tables[2].y(200, 0) = 1e300;
    const Run plain = train_rows<double>(setup);
    setup.fit.sharing = sharing;
    setup.fit.threads_per_model = 1;
    CHECK(gap(train_rows<double>(setup).weights, plain.weights) < 1e-12);

    setup.fit.threads = setup.fit.threads_per_model = 4;
    setup.fit.history = true;
    const Run run = train_rows<double>(setup);
    CHECK(run.report.plan.sharing == sharing);
    CHECK(run.report[0].loss < 0.5 * run.report.history(0)[0].loss);
    CHECK(run.report[1].status == Status::Finished);
    CHECK(run.report[2].status == Status::Diverged);
    CHECK(same_bits(run.weights.row(2), run.start.row(2)));
  }
}

TEST_CASE("One thread means the caller's own") {
  Setup setup{examples(40, 10), {.threads = 1}};
  int calls_here = 0;
  setup.fit.on_epoch = [&, caller = std::this_thread::get_id()](const mn::EpochEvent&) {
    calls_here += std::this_thread::get_id() == caller ? 1 : 0;
    return mn::Action::Continue;
  };
  CHECK(train_rows<float>(setup).report.plan.threads == 1);
  CHECK(calls_here == 40);
}

TEST_CASE("Predictions have the same bits alone, batched, and from several threads at once") {
  const Examples tables = examples(19, 0, 3);
  const auto check = [&](const auto& fleet) {
    const auto data = dataset<float>(tables);
    const auto batched = fleet.predict(data, {.threads = 5});
    std::atomic<int> matches = 0;
    std::vector<std::thread> callers(3);
    for (std::thread& caller : callers) {
      caller = std::thread([&] {
        for (Index k = 0; k < 19; ++k) {
          matches += same_bits(wide(fleet[k].predict(nth(tables, k).x)), wide(nth(batched, k)));
        }
      });
    }
    for (std::thread& caller : callers) caller.join();
    CHECK(matches == 3 * 19);
  };
  check(make_fleet<Mlp, float>(19));
  check(make_fleet<Cells, float>(19));
}

#ifdef _OPENMP
TEST_CASE("A fit works inside the caller's own parallel region, nested or not") {
  const Setup setup{
      examples(2, 700),
      {.batch_size = 512, .threads = 4, .layout = Layout::Samples, .threads_per_model = 2}};
  const MatrixXd expected = train_rows<float>(setup).standing;
  const int kept = omp_get_max_active_levels();
  for (const int levels : {1, 2}) {
    omp_set_max_active_levels(levels);
    std::atomic<int> matches = 0;
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 3; ++i) matches += same_bits(train_rows<float>(setup).standing, expected);
    CHECK(matches == 3);
  }
  omp_set_max_active_levels(kept);
}
#endif

// The callback, the report and its plan, and misuse.
#pragma once

#include <unistd.h>

#include <cstdio>

#include "support/rig.hpp"

TEST_CASE("The callback sees each epoch of each model, as the history does") {
  auto fleet = described_fleet<Mlp>(20, 100);
  std::vector<std::vector<mn::EpochEvent>> seen(20);
  mn::FitOptions options{.epochs = 3, .threads = 3, .split = mn::Split::last(0.2), .history = true};
  options.on_epoch = [&](const mn::EpochEvent& event) {
    nth(seen, event.position).push_back(event);
    return mn::Action::Continue;
  };
  const mn::Report report =
      mn::Trainer(fleet, mn::Mse{}, mn::Adam{}).fit(dataset(examples(20, 10, 1)), options);
  for (Index k = 0; k < 20; ++k) {
    REQUIRE(nth(seen, k).size() == 3);
    for (Index epoch = 0; epoch < 3; ++epoch) {
      const mn::EpochEvent& event = nth(nth(seen, k), epoch);
      CHECK(event.id == fleet[k].id());
      CHECK(event.outcome.epochs == epoch + 1);
      CHECK(event.outcome.loss == nth(report.history(k), epoch).loss);
      CHECK(event.outcome.validation_loss == nth(report.history(k), epoch).validation_loss);
    }
  }
}

TEST_CASE("A callback may edit its model, but not train its trainer") {
  const auto data = dataset(examples(1, 20));
  Rig rig(1), by_calls(1);
  mn::FitOptions options{.split = mn::Split::last(0.2), .patience = GENERATE(0, 9)};
  for (Rig<>* each : {&rig, &by_calls}) {
    each->trainer.options().schedule = {
        .plateau_factor = 0.5, .plateau_patience = 0, .plateau_threshold = 0.9};
    each->trainer.fit(data, options);
  }
  options.patience = 0;
  for (int epoch = 0; epoch < 3; ++epoch) {
    by_calls.trainer.fit(data, options);
    by_calls.fleet[0].parameters()[0] = 0;
  }
  options.epochs = 3;
  options.on_epoch = [&](const mn::EpochEvent&) {
    rig.fleet[0].parameters()[0] = 0;
    CHECK_REFUSED("called from within fit", rig.trainer.fit(data));
    CHECK_REFUSED("called from within fit", rig.trainer.update());
    return mn::Action::Continue;
  };
  rig.trainer.fit(data, options);
  CHECK(same_bits(rig.weights(), by_calls.weights()));
}

TEST_CASE("The plan fills the lanes, and says what it chose") {
  const auto plan = [](Index models, Index batch) {
    const auto data = mn::Dataset<double>::shared(models, noise(2, 3, 1), noise(2, 2, 1));
    return Rig(models).trainer.fit(data, {.batch_size = batch, .threads = 2}).plan;
  };
  const mn::Plan many = plan(1000, 1), one = plan(1, 256);
  CHECK(many.lanes == mn::Pack<double>::lanes);
  CHECK(many.threads_per_model == 1);
  CHECK(plan(1, 1).threads == 1);
  CHECK_THAT(one.reason, says("batch 256"));
  if (many.lanes > 1) {
    CHECK(many.layout == Layout::Models);
    CHECK(one.layout == Layout::Samples);
  }
}

/// What `body` writes to standard output and standard error.
inline std::string output_of(const std::function<void()>& body) {
  std::FILE* file = std::tmpfile();
  if (file == nullptr) throw std::runtime_error("no temporary file");
  std::fflush(nullptr);
  const int out = dup(STDOUT_FILENO), error = dup(STDERR_FILENO);
  dup2(fileno(file), STDOUT_FILENO);
  dup2(fileno(file), STDERR_FILENO);
  body();
  std::fflush(nullptr);
  dup2(out, STDOUT_FILENO);
  dup2(error, STDERR_FILENO);
  std::string text(1 << 16, '\0');
  const auto size = pread(fileno(file), text.data(), text.size(), 0);
  text.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
  close(out);
  close(error);
  std::fclose(file);
  return text;
}

TEST_CASE("A fit is silent unless asked, and its bar reaches the end though models stop early") {
  Examples tables = examples(20, 10);
  tables[3].x(0, 0) = missing;
  const auto data = dataset(tables);
  CHECK(output_of([&] { trained_on(data, {.epochs = 30}); }).empty());
  const std::string bar =
      output_of([&] { trained_on(data, {.epochs = 30, .progress = true, .tolerance = 0.05}); });
  CHECK_THAT(bar, says("samples/s") && says("left") && says("100%"));
}

TEST_CASE("Misuse is refused by name before any work") {
  const auto data = dataset(examples(2, 10));
  Rig rig(2);
  const MatrixXd before = standing(rig.trainer);
  const auto fit = [&](const mn::FitOptions& options) { return rig.trainer.fit(data, options); };
  CHECK_REFUSED("epochs is -1, but must be at least 0", fit({.epochs = -1}));
  CHECK_REFUSED("batch_size is 0", fit({.batch_size = 0}));
  CHECK_REFUSED("threads is -2", fit({.threads = -2}));
  CHECK_REFUSED("threads is 1000000", fit({.threads = 1000000}));
  CHECK_REFUSED("patience is 3", fit({.patience = 3}));
  CHECK_REFUSED("length of tolerance is 3", fit({.tolerance = {1, 2, 3}}));
  CHECK_REFUSED("tolerance is", fit({.tolerance = missing}));
  CHECK_REFUSED("threads_per_model is -1", fit({.threads_per_model = -1}));
  CHECK_REFUSED("need Layout::Samples",
                fit({.layout = Layout::Models, .sharing = mn::Sharing::Hogwild}));
  CHECK_REFUSED("fraction is 1", mn::Split::last(1));
  CHECK_REFUSED("count is 1", mn::Split::folds(1));
  CHECK_REFUSED("number of tables is 3", rig.trainer.fit(dataset(examples(3, 10))));
  CHECK_REFUSED("input columns of table 1 is 4",
                rig.trainer.fit(dataset({example(0, 1), example(9, 1, 4, 2)})));
  CHECK_REFUSED("target columns of table 0 is 1",
                rig.trainer.fit(dataset({example(9, 1, 3, 1), example(9, 1, 3, 1)})));
  CHECK_REFUSED("position is 2", rig.trainer.reset(2));
  CHECK_REFUSED("moment's number is 2", rig.trainer.moments(2));
  CHECK(same_bits(standing(rig.trainer), before));
  CHECK_REFUSED("history is off", fit({}).history(0));
  rig.fleet = described_fleet<Mlp>(3);
  CHECK_REFUSED("this trainer was made for 2", fit({}));

  Rig<Cells> cells(2);
  CHECK_REFUSED("split is folds(3)",
                cells.trainer.fit(mn::series(data), {.split = mn::Split::folds(3)}));
  CHECK_REFUSED("use windows",
                cells.trainer.fit(mn::series(data), {.sharing = mn::Sharing::Hogwild}));
}

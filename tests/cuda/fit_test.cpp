// Stopping, the promises, and what is refused.
#include "cuda/twins.hpp"

#include <manynets/cuda/stream.hpp>

#include <thread>

#include "io/scratch.hpp"

namespace {

TEST_CASE("every split, shuffled or not, is the CPU's") {
  const auto data = dataset<float>(awkward(4, 50));
  for (const auto& split : {mn::Split::last(0.3), mn::Split::folds(3), mn::Split::bootstrap()}) {
    for (const bool shuffle : {true, false}) {
      CAPTURE(split.summary(), shuffle);
      check_against_cpu(make_fleet<Small, float>(4), mn::Mse{}, adam, data,
                        {.epochs = 20, .batch_size = 9, .shuffle = shuffle, .split = split});
    }
  }
}

TEST_CASE("models stop at the epochs at which they do on the CPU") {
  Examples tables = awkward(6, 30);
  for (Example& table : tables) table.y += noise(table.y.rows(), 2, 99) / 2;
  const auto data = dataset<float>(tables);
  const auto start = make_fleet<Small, float>(6);
  const mn::FitOptions patient{
      .epochs = 60, .batch_size = 5, .split = mn::Split::last(0.3), .patience = 2};
  const mn::FitOptions tolerant{
      .epochs = 40, .batch_size = 5, .tolerance = {0.2, 0.15, 1, 0, 0.12, 0.3}};
  check_against_cpu(start, mn::Mse{}, adam, data, patient);
  check_against_cpu(start, mn::Mse{}, adam, data, tolerant);
  check_against_cpu(
      start, mn::Mse{}, adam, data, {.epochs = 30, .batch_size = 5, .epoch_limit = 20},
      {.schedule = {.plateau_factor = 0.5, .plateau_patience = 1, .plateau_threshold = 0.05}});

  auto fleet = start, other = start;
  CHECK(mn::cuda::Trainer(fleet, mn::Mse{}, adam).fit(data, patient).count(Status::StoppedEarly) >
        3);
  CHECK(mn::cuda::Trainer(other, mn::Mse{}, adam).fit(data, tolerant).count(Status::Converged) > 2);
}

TEST_CASE("patience goes on over calls, and starts again on other validation rows") {
  const auto data = dataset<float>(awkward(4, 40));
  auto fleet = make_fleet<Small, float>(4), expected = fleet;
  mn::cuda::Trainer trainer(fleet, mn::Mse{}, adam);
  mn::Trainer cpu(expected, mn::Mse{}, adam);
  for (const auto& [held, patience] : {std::pair{0.2, 3}, {0.2, 3}, {0.5, 3}, {0.5, 0}}) {
    const mn::FitOptions fit{.epochs = 6,
                             .batch_size = 5,
                             .split = mn::Split::last(held),
                             .patience = patience,
                             .history = true};
    const mn::Report report = trainer.fit(data, fit), wanted = cpu.fit(data, fit);
    CHECK(gap(figures(trainer), figures(cpu)) < 1e-4);
    for (Index k = 0; k < 4; ++k) {
      REQUIRE(report.history(k).size() == wanted.history(k).size());
      for (std::size_t i = 0; i < report.history(k).size(); ++i) {
        CHECK_THAT(report.history(k)[i].validation_loss,
                   WithinAbs(wanted.history(k)[i].validation_loss, 1e-4));
      }
    }
  }
}

TEST_CASE("a model's bits depend on neither its company, its chunk nor the launches",
          "[sanitized]") {
  const Examples tables = awkward(11, 20);
  const auto check = [&]<class Net>(const mn::Fleet<Net>& start, const auto& view) {
    const mn::FitOptions fit{.epochs = 3,
                             .batch_size = 6,
                             .standardize = mn::Standardize::Inputs,
                             .split = mn::Split::last(0.2)};
    const auto data = dataset<float>(tables);
    auto fleet = start;
    mn::cuda::Trainer all(fleet, mn::Mse{}, adam);
    all.fit(view(data), fit);

    auto chunked = start;
    auto in_chunks = on_device(chunked, {.piece_bytes = 256, .chunk_models = 2});
    in_chunks.options().clip_norm = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1e9};
    mn::FitOptions watched = fit;
    watched.threads = 1;
    watched.on_epoch = [](const mn::EpochEvent&) { return mn::Action::Continue; };
    in_chunks.fit(view(data), watched);
    CHECK(same_bits(standing(in_chunks), standing(all)));
    CHECK(same_bits(stacked(in_chunks.predict(view(data))), stacked(all.predict(view(data)))));

    for (const Index k : {0, 6, 10}) {
      auto one = start.select({k});
      const auto own = dataset<float>({nth(tables, k)});
      mn::cuda::Trainer alone(one, mn::Mse{}, adam);
      alone.fit(view(own), fit);
      CHECK(same_bits(standing(alone), standing(all).row(k)));
    }
  };
  check(make_fleet<Small, float>(11), [](const auto& data) { return data; });
  for (const int truncation : {1, 4}) {
    check(make_fleet<Online, float>(11),
          [=](const auto& data) { return mn::series(data, {.truncation = truncation}); });
  }
}

TEST_CASE("an epoch or a prediction that is cut into launches has the same bits", "[sanitized]") {
  Examples tables = awkward(5, 30);
  tables[3].y(20, 0) = 1e30;  // which diverges
  const auto data = dataset<float>(tables);
  const mn::Schedule schedule{.step_every = 3, .step_factor = 0.9};
  const gpu::Tuning usual, cuts[] = {{.launch_work = 1}, {.launch_work = 2000}};  // one pass, a few
  const auto check = [&](const auto& start, const auto& view, const mn::FitOptions& fit) {
    const auto results = [&](const gpu::Tuning& tuning) {
      auto fleet = start;
      auto trainer = on_device(fleet, tuning);
      trainer.options().schedule = schedule;
      if (fit.patience > 0) trainer.options().clip_norm = 0.1;
      CHECK(trainer.fit(view, fit).count(Status::Finished) == 4);
      return std::array{standing(trainer), MatrixXd(trainer.evaluate(view)),
                        stacked(trainer.predict(view))};
    };
    const auto whole = results(usual);
    for (const gpu::Tuning& tuning : cuts) {
      CAPTURE(tuning.launch_work, fit.batch_size);
      in_both_directions([&] {
        const auto cut = results(tuning);
        for (std::size_t i = 0; i < cut.size(); ++i) CHECK(same_bits(cut[i], whole[i]));
      });
    }
  };
  const auto small = make_fleet<Small, float>(5);
  const auto online = make_fleet<Online, float>(5);
  const mn::Split last = mn::Split::last(0.4);
  check(small, data, {.epochs = 2, .batch_size = 3, .split = last, .patience = 9});
  check(small, data, {.epochs = 2, .batch_size = 1000, .split = mn::Split::folds(3)});
  check(small, data,
        {.epochs = 2, .batch_size = 20, .shuffle = false, .standardize = mn::Standardize::Inputs});
  check(online, mn::series(data), {.epochs = 2, .split = last});
  check(online, mn::series(data, {.truncation = 4}), {.epochs = 2, .split = last, .patience = 9});
}

TEST_CASE("a failure stays with its model", "[sanitized]") {
  Examples tables = awkward(7, 30);
  const auto clean = dataset<float>(tables);
  tables[1].x(3, 1) = infinity;
  tables[2].y.setConstant(missing);
  tables[3] = tables[3].rows(0, 0);
  tables[4].y(20, 0) = 1e30;
  const auto data = dataset<float>(tables);
  const auto start = make_fleet<Online, float>(7);
  auto fleet = start, sound = start, expected = start;
  // The sixth model's rate becomes huge in its third epoch.
  const mn::TrainerOptions options{.schedule = {.step_every = {0, 0, 0, 0, 0, 2, 0},
                                                .step_factor = 1e38,
                                                .unit = mn::Unit::Epochs}};
  mn::cuda::Trainer trainer(fleet, mn::Mse{}, adam, options), healthy(sound, mn::Mse{}, adam);
  mn::Trainer cpu(expected, mn::Mse{}, adam, options);
  const mn::Report report = trainer.fit(mn::series(data), {.epochs = 4});
  const mn::Report wanted = cpu.fit(mn::series(data), {.epochs = 4});
  healthy.fit(mn::series(clean), {.epochs = 4});

  const Status statuses[] = {Status::Finished, Status::BadData,  Status::NoData,  Status::NoData,
                             Status::Diverged, Status::Diverged, Status::Finished};
  for (Index k = 0; k < 7; ++k) CHECK(report[k].status == statuses[k]);
  for (Index k = 1; k < 5; ++k)
    CHECK(same_bits(wide(fleet[k].parameters()), wide(start[k].parameters())));
  for (const Index k : {0, 6}) CHECK(same_bits(standing(trainer).row(k), standing(healthy).row(k)));
  CHECK(report[1].reason() == wanted[1].reason());
  CHECK(report[5].epochs == 2);
  CHECK(gap(figures(trainer), figures(cpu)) < 1e-4);
  CHECK(std::isnan(trainer.evaluate(mn::series(data))[1]));
}

TEST_CASE("tables may be shared, borrowed in any order, or empty") {
  const Example table = example(40, 1);
  const Eigen::MatrixXf x = table.x.cast<float>(), y = table.y.cast<float>();
  auto data = mn::Dataset<float>::shared(3, x, y);
  data.borrow(x, y);
  data.borrow(x, y.rightCols(2));
  data.borrow(x.topRows(31), y.bottomRows(31));
  check_against_cpu(make_fleet<Small, float>(6), mn::Mse{}, adam, data, {.epochs = 5});

  auto none = make_fleet<Small, float>(0);
  mn::cuda::Trainer trainer(none, mn::Mse{}, adam);
  CHECK(trainer.fit(mn::Dataset<float>()).size() == 0);
  CHECK(trainer.predict(mn::Dataset<float>()).empty());
}

TEST_CASE("weights may be denormal, and a huge batch's still add up") {
  Example fading = example(60, 0);
  fading.options = {
      .weights = VectorXd(VectorXd::NullaryExpr(60, [](Index i) { return i < 9 ? 1e-40 : 0.5; }))};
  check_against_cpu(make_fleet<Small, float>(1), mn::Mse{}, adam, dataset<float>({fading}),
                    {.batch_size = 1, .shuffle = false});

  Example large = example(200'000, 1);
  large.options = {.weights = VectorXd::Constant(200'000, 0.1)};
  check_against_cpu(make_fleet<Small, float>(1), mn::Mse{}, adam, dataset<float>({large}),
                    {.epochs = 2, .batch_size = 200'000, .shuffle = false});
}

TEST_CASE("hidden inputs may hold anything") {
  Examples tables = awkward(3, 40);
  tables[0].x.col(1).setConstant(missing);
  tables[2].x(5, 0) = infinity;
  auto fleet = make_fleet<Small, float>(3);
  fleet.mask_inputs(MatrixXd{{1, 0, 1}, {1, 1, 1}, {0, 1, 0}});
  for (const auto standardize : {mn::Standardize::None, mn::Standardize::InputsAndTargets}) {
    check_against_cpu(fleet, mn::Mse{}, adam, dataset<float>(tables),
                      {.epochs = 5, .standardize = standardize});
  }
}

TEST_CASE("a checkpoint moves between the CPU and the device") {
  const scratch::Folder folder;
  const auto data = dataset<float>(awkward(3, 40));
  const mn::FitOptions fit{.epochs = 3,
                           .batch_size = 5,
                           .standardize = mn::Standardize::InputsAndTargets,
                           .split = mn::Split::last(0.2),
                           .patience = 50};
  auto a = make_fleet<Small, float>(3), b = a, c = a, d = a;
  mn::cuda::Trainer straight(a, mn::Mse{}, adam), resumed(b, mn::Mse{}, adam);
  mn::Trainer cpu(c, mn::Mse{}, adam), cpu_only(d, mn::Mse{}, adam);
  straight.fit(data, fit);
  mn::save_checkpoint(straight, folder / "device");
  straight.fit(data, fit);

  mn::load_checkpoint(resumed, folder / "device");
  resumed.fit(data, fit);
  CHECK(same_bits(standing(resumed), standing(straight)));

  mn::load_checkpoint(cpu, folder / "device");
  cpu.fit(data, fit);
  mn::save_checkpoint(cpu, folder / "cpu");
  mn::load_checkpoint(resumed, folder / "cpu");
  CHECK(same_bits(standing(resumed), standing(cpu)));
  resumed.fit(data, fit);
  for (int call = 0; call < 3; ++call) cpu_only.fit(data, fit);
  CHECK(gap(figures(resumed), figures(cpu_only)) < 1e-4);
}

TEST_CASE("a callback may predict, edit its model, stop the run or throw") {
  const auto data = dataset<float>(awkward(5, 30));
  const auto start = make_fleet<Small, float>(5);
  auto fleet = start, expected = start;
  auto trainer = on_device(fleet, {.chunk_models = 2});
  mn::Trainer cpu(expected, mn::Mse{}, adam);
  const auto halving = [&](auto& own) {
    return mn::FitOptions{.epochs = 3, .on_epoch = [&](const mn::EpochEvent& event) {
                            own[event.position].parameters() *= 0.5F;
                            return mn::Action::Continue;
                          }};
  };
  trainer.fit(data, halving(fleet));
  cpu.fit(data, halving(expected));
  CHECK(gap(figures(trainer), figures(cpu)) < 1e-4);

  auto whole = start, cut = start;
  mn::cuda::Trainer straight(whole, mn::Mse{}, adam);
  straight.fit(data, {.epochs = 6});
  auto interrupted = on_device(cut, {.chunk_models = 2});
  int calls = 0;
  mn::FitOptions fit{
      .epochs = 6, .epoch_limit = 6, .on_epoch = [&](const mn::EpochEvent&) {
        CHECK(gap(stacked(interrupted.predict(data)), stacked(cut.predict(data))) < 1e-5);
        if (++calls == 12) throw std::runtime_error("the caller's own");
        if (calls == 1) CHECK_REFUSED("from within fit", interrupted.fit(data));
        return calls == 7 ? mn::Action::Stop : mn::Action::Continue;
      }};
  CHECK(interrupted.fit(data, fit).count(Status::Interrupted) == 5);
  CHECK(calls == 7);
  CHECK_THROWS_WITH(interrupted.fit(data, fit), "the caller's own");
  CHECK(interrupted.fit(data, fit).count(Status::Finished) == 5);
  CHECK(calls == 30);
  CHECK(same_bits(standing(interrupted), standing(straight)));
}

TEST_CASE("a flag stops a run, and the next call goes on as if it had not") {
  const auto data = dataset<float>(awkward(3, 600));
  auto fleet = make_fleet<Online, float>(3), expected = fleet;
  mn::cuda::Trainer trainer(fleet, mn::Mse{}, adam), straight(expected, mn::Mse{}, adam);
  std::atomic<bool> stop = false;
  std::thread timer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    stop = true;
  });
  const mn::Report report = trainer.fit(mn::series(data), {.epochs = 1'000'000'000, .stop = &stop});
  timer.join();
  REQUIRE(report.count(Status::Interrupted) == 3);
  const Index epochs = std::ranges::max(report, {}, &mn::Outcome::epochs).epochs + 1;
  trainer.fit(mn::series(data), {.epochs = epochs, .epoch_limit = epochs});
  straight.fit(mn::series(data), {.epochs = epochs});
  CHECK(same_bits(standing(trainer), standing(straight)));
}

TEST_CASE("a stream trains on the device, and its store restores a trainer there") {
  const scratch::Folder folder;
  const Examples tables = awkward(7, 30);
  const auto load = [&](std::uint64_t id) {
    const Example& table = tables[id];
    return mn::ModelData<float>{table.x.cast<float>(), table.y.cast<float>(), table.options};
  };
  const auto stream = mn::cuda::stream<Small>(
      7, load, mn::Mse{}, adam, {.fleet = {.seed = 7}, .chunk_size = 3, .keep_state = true});
  CHECK_REFUSED("layout is models", stream.fit(folder / "store", {.layout = Layout::Models}));
  CHECK(stream.fit(folder / "store", {.epochs = 4}).trained == 7);

  auto fleet = make_fleet<Small, float>(7), expected = fleet;
  mn::cuda::Trainer restored(fleet, mn::Mse{}, adam), in_memory(expected, mn::Mse{}, adam);
  mn::Store<Small>(folder / "store").restore(restored);
  in_memory.fit(dataset<float>(tables), {.epochs = 4});
  CHECK(same_bits(standing(restored), standing(in_memory)));
}

TEST_CASE("what a GPU lacks is refused by name, before any work") {
  const auto data = dataset<float>(awkward(2, 30));
  auto fleet = make_fleet<Small, float>(2);
  mn::cuda::Trainer trainer(fleet, mn::Mse{}, adam);
  CHECK_REFUSED("layout is samples", trainer.fit(data, {.layout = Layout::Samples}));
  CHECK_REFUSED("Hogwild", trainer.fit(data, {.sharing = mn::Sharing::Hogwild}));
  CHECK_REFUSED("threads_per_model is 2", trainer.fit(data, {.threads_per_model = 2}));
  const std::vector<double> anchor(static_cast<std::size_t>(fleet.parameter_count()));
  for (const auto& [name, options] :
       std::map<std::string, mn::TrainerOptions>{{"dropout", {.dropout = {0, 0.1}}},
                                                 {"l1", {.l1 = 0.1}},
                                                 {"group_lasso", {.group_lasso = 0.1}},
                                                 {"frozen", {.frozen = {0}}},
                                                 {"pull", {.anchor = anchor, .pull = 1}}}) {
    mn::cuda::Trainer regularized(fleet, mn::Mse{}, adam, options);
    const std::string message = refusal([&] { regularized.fit(data); });
    CHECK_THAT(message, says(name + " is") && says("a GPU does not have it"));
  }
  CHECK_REFUSED("dropout is 0.5", trainer.predict(data, {.dropout = 0.5}));
  CHECK_REFUSED("batch_size is 0", trainer.fit(data, {.batch_size = 0}));
  CHECK_REFUSED("the number of tables", trainer.fit(dataset<float>(awkward(3, 30))));
  CHECK_REFUSED("a device's id is 99",
                mn::cuda::Trainer(fleet, mn::Mse{}, adam, {}, {.ids = {99}}));
  CHECK_REFUSED("listed once", mn::cuda::Trainer(fleet, mn::Mse{}, adam, {}, {.ids = {0, 0}}));
  CHECK(trainer.outcome(0).status == Status::Untrained);

  mn::cuda::Trainer cramped(fleet, mn::Mse{}, adam, {}, {.memory_mb = 1});
  const auto large = dataset<float>({example(10, 0), example(60'000, 1)});
  CHECK_REFUSED("model 1 and its table need is 2 MiB", cramped.fit(large));
  CHECK(cramped.outcome(0).status == Status::Untrained);

  auto recurrent = make_fleet<Online, float>(2);
  mn::cuda::Trainer too_long(recurrent, mn::Mse{}, adam);
  CHECK_REFUSED("too large for the chip", too_long.fit(mn::series(large, {.truncation = 5000}),
                                                       {.standardize = mn::Standardize::Inputs}));
  CHECK_REFUSED("with 5000 time steps", too_long.fit(mn::series(large, {.truncation = 5000})));
  CHECK(too_long.outcome(0).status == Status::Untrained);
  CHECK_FALSE(recurrent[0].standardized());
}

TEST_CASE("a fleet larger than the memory that it may take goes in chunks") {
  const auto data = dataset<float>(awkward(40, 2000));
  auto fleet = make_fleet<Small, float>(40), expected = fleet;
  mn::cuda::Trainer cramped(fleet, mn::Mse{}, adam, {}, {.memory_mb = 1}),
      roomy(expected, mn::Mse{}, adam);
  cramped.fit(data);
  roomy.fit(data);
  CHECK(same_bits(standing(cramped), standing(roomy)));
  CHECK(same_bits(stacked(cramped.predict(data)), stacked(roomy.predict(data))));
}

}  // namespace

#if defined(MANYNETS_CUDA_STAND_IN)
#include "cuda/stand_in_tests.hpp"
#endif

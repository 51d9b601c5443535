// What takes a device that can be told to fail, or several.
#pragma once

namespace {

using stand_in::machine;

TEST_CASE("no driver and no device are errors, and nothing runs on the CPU instead") {
  auto fleet = make_fleet<Small, float>(1);
  stand_in::reset({.driver = false});
  CHECK_THROWS_WITH(mn::cuda::Trainer(fleet, mn::Mse{}, adam), says("no NVIDIA driver"));
  stand_in::reset({.devices = 0});
  CHECK_THROWS_WITH(mn::cuda::Trainer(fleet, mn::Mse{}, adam), says("no CUDA device"));
  CHECK_THROWS_AS(mn::cuda::Trainer(fleet, mn::Mse{}, adam), mn::cuda::DeviceError);
  stand_in::reset();
}

TEST_CASE("devices share the chunks within their memory, and copies overlap kernels") {
  const auto data = dataset<float>(awkward(30, 100));
  auto fleet = make_fleet<Small, float>(30), expected = fleet;
  mn::cuda::Trainer one(expected, mn::Mse{}, adam);
  one.fit(data, {.epochs = 2});
  const MatrixXd predictions = stacked(one.predict(data));
  one = mn::cuda::Trainer(expected, mn::Mse{}, adam);  // frees its memory

  stand_in::reset({.devices = 4, .memory = 30'000});
  stand_in::current = 2;
  {
    mn::cuda::Trainer several(fleet, mn::Mse{}, adam, {}, {.ids = {3, 0, 1}});
    CHECK_THAT(several.fit(data, {.epochs = 2}).plan.reason, says("3 GPUs"));
    CHECK(same_bits(wide(fleet.parameters()), wide(expected.parameters())));
    for (const int id : {0, 1, 3}) CHECK(machine.launches[id] > 4);
    CHECK(machine.launches[2] == 0);
    CHECK(machine.copies_beside_kernels > 0);
    CHECK(same_bits(stacked(several.predict(data)), predictions));
    CHECK(machine.peak <= 25'000);
    CHECK(stand_in::current == 2);
  }
  CHECK(machine.holds_nothing());
  stand_in::reset();
}

TEST_CASE("a shared table goes to the device once, and a whole fit is one launch") {
  const Example table = example(2000, 0);
  auto fleet = make_fleet<Small, float>(8);
  stand_in::reset();
  mn::cuda::Trainer(fleet, mn::Mse{}, adam)
      .fit(mn::Dataset<float>::shared(8, table.x, table.y), {.epochs = 3, .shuffle = false});
  CHECK(machine.uploaded_bytes < 2 * 2000 * 5 * 4);
  CHECK(machine.launches[0] == 1);
}

TEST_CASE("launches do not grow with the table, the batch or the fleet") {
  const auto longest_launch = [](Index models, Index rows, Index batch) {
    stand_in::reset({.chip = 8000});  // which holds a few models
    const Example table = example(rows, 0);
    const auto data = mn::Dataset<float>::shared(models, table.x, table.y);
    auto fleet = make_fleet<Small, float>(models);
    auto trainer = on_device(fleet, {.launch_work = 5000});
    trainer.fit(data, {.batch_size = batch, .split = mn::Split::last(0.5)});
    trainer.evaluate(data);
    trainer.predict(data);
    return machine.longest_launch;
  };
  const long one_model = longest_launch(1, 400, 16);
  CHECK(longest_launch(1, 4000, 16) <= 2 * one_model);
  CHECK(longest_launch(1, 4000, 4000) <= 2 * one_model);
  CHECK(longest_launch(240, 64, 16) <= longest_launch(60, 64, 16));
  stand_in::reset();
}

TEST_CASE("a long shuffle takes several launches") {
  const auto data = dataset<float>({example(2000, 0)});
  const auto launches = [&](bool shuffle) {
    stand_in::reset();
    auto fleet = make_fleet<Small, float>(1);
    on_device(fleet, {.launch_work = 5000}).fit(data, {.shuffle = shuffle});
    return machine.launches[0];
  };
  CHECK(launches(true) > launches(false) + 4);
}

TEST_CASE("a run that stops in the middle of an epoch keeps the epochs before it") {
  const auto data = dataset<float>(awkward(2, 30));
  auto expected = make_fleet<Small, float>(2);
  const auto start = expected;
  const mn::FitOptions fit{.epochs = 2, .batch_size = 20, .epoch_limit = 2};
  auto straight = on_device(expected, {});
  straight.fit(data, fit);
  std::set<Index> kept;
  for (long launch = 1; !kept.contains(2); ++launch) {
    auto fleet = start;
    auto trainer = on_device(fleet, {.launch_work = 200});
    std::atomic<bool> stop = false;
    stand_in::reset({.after_call = [&] { stop = machine.launches[0] >= launch; }});
    mn::FitOptions stopped = fit;
    stopped.stop = &stop;
    kept.insert(trainer.fit(data, stopped)[1].epochs);
    CHECK(machine.launches[0] <= launch + 1);  // a shuffle's last launch goes with the first fit's
    stand_in::reset();
    trainer.fit(data, fit);
    REQUIRE(same_bits(standing(trainer), standing(straight)));
  }
  CHECK(kept == std::set<Index>{0, 1, 2});
}

TEST_CASE("a block may take more than the 48 KiB that CUDA allows unasked") {
  const auto data = dataset<float>({example(32, 0)});
  const auto series = mn::series(data, {.truncation = 32});
  auto fleet = make_fleet<Online, float>(1);
  stand_in::reset({.chip = std::size_t{48} * 1024});
  CHECK_REFUSED("too large for the chip", mn::cuda::Trainer(fleet, mn::Mse{}, adam).fit(series));
  stand_in::reset();
  CHECK(mn::cuda::Trainer(fleet, mn::Mse{}, adam).fit(series).count(Status::Finished) == 1);
}

TEST_CASE("a longer neighbour in the warp changes no bit") {
  const auto data = dataset<float>({example(10, 0), example(23, 1)});
  for (const int truncation : {1, 4}) {
    std::vector<MatrixXd> results;
    for (const auto& [rows, work] : {std::pair{0, 1 << 20}, {23, 1 << 20}, {23, 1}}) {
      stand_in::reset({.neighbour_rows = rows});
      auto fleet = make_fleet<Online, float>(2);
      auto trainer = on_device(fleet, {.launch_work = work});
      trainer.fit(mn::series(data, {.truncation = truncation}),
                  {.epochs = 2, .split = mn::Split::last(0.2)});
      auto states = fleet.initial_state();
      results.insert(results.end(),
                     {standing(trainer), stacked(trainer.predict(data, states)), wide(states)});
    }
    for (std::size_t i = 3; i < 9; ++i) CHECK(same_bits(results[i % 3], results[i]));
  }
  stand_in::reset();
}

TEST_CASE("a flag that is set and cleared again still ends the run") {
  const auto data = dataset<float>(awkward(4, 10));
  auto fleet = make_fleet<Small, float>(4);
  auto trainer = on_device(fleet, {.chunk_models = 1});
  std::atomic<bool> stop = false;
  int calls = 0;  // since the sixth launch
  stand_in::reset({.after_call = [&] { stop = machine.launches[0] >= 6 && ++calls < 8; }});
  CHECK(trainer
            .fit(data, {.epochs = 50,
                        .shuffle = false,
                        .split = mn::Split::last(0.2),
                        .patience = 99,
                        .stop = &stop})
            .count(Status::Interrupted) == 4);
  stand_in::reset();
}

TEST_CASE("a smaller chip takes fewer samples at once") {
  const auto data = dataset<float>(awkward(2, 60));
  auto fleet = make_fleet<Small, float>(2), expected = fleet;
  mn::Trainer cpu(expected, mn::Mse{}, adam);
  cpu.fit(data, {.epochs = 5});
  stand_in::reset({.chip = 3000});
  mn::cuda::Trainer trainer(fleet, mn::Mse{}, adam);
  trainer.fit(data, {.epochs = 5});
  CHECK(gap(figures(trainer), figures(cpu)) < 1e-4);
  stand_in::reset();
}

TEST_CASE("whichever call fails is named, nothing leaks, and the run can be finished") {
  const auto data = dataset<float>(awkward(3, 10));
  const auto start = make_fleet<Small, float>(3);
  const mn::FitOptions fit{
      .epochs = 2, .threads = 1, .split = mn::Split::last(0.2), .patience = 9, .epoch_limit = 2};
  const gpu::Tuning tuning{.piece_bytes = 256, .chunk_models = 2};
  MatrixXd expected;
  std::set<std::string> failed;
  for (long call = -1; call <= 0 || !machine.failed.empty(); ++call) {
    stand_in::reset({.devices = 2, .failing_call = call});
    auto fleet = start;
    std::optional<decltype(on_device(fleet, tuning))> trainer;
    const auto work = [&] {
      if (!trainer) trainer.emplace(on_device(fleet, tuning));
      trainer->fit(data, fit);
      trainer->predict(data);
    };
    try {
      work();
      CHECK((machine.failed.empty() ||
             machine.failed == "cudaSetDevice"));  // going back cannot throw
    } catch (const mn::cuda::DeviceError& error) {
      CHECK_THAT(error.what(), says(machine.failed + " failed: unknown error"));
      CHECK(cudaGetLastError() == cudaSuccess);
      failed.insert(machine.failed);
      work();
    }
    if (call < 0) expected = standing(*trainer);
    REQUIRE(same_bits(standing(*trainer), expected));
    trainer.reset();
    REQUIRE(machine.holds_nothing());
  }
  CHECK(failed.size() == 15);
  stand_in::reset();
}

}  // namespace

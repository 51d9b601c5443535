// Streaming fits, held against one Trainer with everything in memory.
#pragma once

#include "scale/job.hpp"

#include <cfenv>
#include <set>
#include <thread>

namespace stream_tests {

TEST_CASE("a store holds the bits and outcomes of a fit in memory") {
  const scratch::Folder folder;
  Job job;
  job.fit.threads = GENERATE(1, 3);
  job.options.chunk_size = GENERATE(0, 1, 21, 500);
  job.options.loaders = 2;
  const mn::StreamReport report = job.run(folder.path());
  const auto [fleet, expected] = job.in_memory();
  CHECK(report.trained == 100);
  CHECK(report.samples == expected.samples);
  CHECK(report.plan.layout == expected.plan.layout);
  CHECK_FALSE(report.interrupted);
  CHECK(expected.count(mn::Status::Converged) > 0);
  CHECK(job.matches(folder.path()));

  const Store store(folder.path());
  CHECK(store.written() == 100);
  for (Index k = 0; k < 100; k += 9) {
    const mn::Outcome outcome = store.outcome(1000 + k);
    CHECK(outcome.status == expected[k].status);
    CHECK(outcome.steps == expected[k].steps);
    CHECK(outcome.best_loss == expected[k].best_loss);
  }
  CHECK_THROWS_WITH(store.outcome(999), says("100 models from id 1000"));

  std::uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    bytes += entry.file_size();
  CHECK(std::cmp_less_equal(bytes, job.stream().needs(job.fit, view).disk_bytes));
}

TEST_CASE("a budget cuts chunks into parts and changes no byte") {
  const scratch::Folder folder;
  Job job;
  job.fit.epochs = 1;
  job.fit.threads = GENERATE(1, 2);
  job.options.chunk_size = 100;
  // The models that the budget is planned from have short tables, and most others long ones.
  job.load = [](std::uint64_t id) {
    auto [x, y] = table(id, (id - 1000) % 25 % 6 == 0 ? 30 : 8000);
    return mn::ModelData<float>{x, y};
  };
  job.fit.batch_size = 64;
  job.run(folder / "roomy");

  job.options.memory_mb = 8;
  std::atomic<Index> loaded = 0, most_ahead = 0;
  job.load = [&, inner = job.load](std::uint64_t id) { return ++loaded, inner(id); };
  Index trained = 0;
  job.fit.on_epoch = [&](const mn::EpochEvent& event) {
    if (event.id == 1000 + static_cast<std::uint64_t>(event.position)) ++trained;
    most_ahead = std::max<Index>(most_ahead, loaded - 16 - trained);
    return mn::Action::Continue;
  };
  CHECK(job.stream().needs(job.fit, view).memory_bytes <= 8 << 20);
  loaded = 0;
  job.run(folder / "tight");
  CHECK(trained == 100);
  CHECK(most_ahead < 35);  // 2.4 MiB are left for tables of 94 KiB
  CHECK((scratch::read(chunk(folder / "tight", 0)) == scratch::read(chunk(folder / "roomy", 0))));
}

TEST_CASE("what cannot fit or is misshapen is refused before the store is made") {
  const scratch::Folder folder;
  const auto refusal = [&](const auto& change) {
    Job job;
    change(job);
    job.run(folder / "store");
  };
  CHECK_THROWS_WITH(refusal([](Job& job) { job.options.memory_mb = 1; }),
                    says("needs at least 6 MiB"));
  CHECK_THROWS_WITH(refusal([](Job& job) { job.options.shard = {3, 3}; }),
                    says("shard.index is 3"));
  CHECK_THROWS_WITH(refusal([](Job& job) { job.models = 99; }), says("Adam.learning_rate"));
  CHECK_THROWS_WITH(refusal([](Job& job) { job.fit.history = true; }), says("history"));
  CHECK_THROWS_WITH(refusal([](Job& job) {
                      job.load = [](std::uint64_t) {
                        return mn::ModelData<float>{Rows::Zero(9, 3), Rows::Zero(9, 1)};
                      };
                    }),
                    says("input columns is 3"));
  CHECK_THROWS_WITH(mn::stream<Net>(Index{1} << 40, ragged, mn::Mse{}, mn::Adam{})
                        .fit(folder / "store", {}, view),
                    says("the disk has"));
  CHECK(scratch::entries(folder.path()) == 0);
}

TEST_CASE("the same call again keeps what is finished, and other settings are refused") {
  const scratch::Folder folder;
  Job job;
  job.fit.on_epoch = [](const mn::EpochEvent& event) {
    return event.position == 50 ? mn::Action::Stop : mn::Action::Continue;
  };
  const mn::StreamReport first = job.run(folder.path());
  CHECK(first.interrupted);
  CHECK(first.trained == 42);
  CHECK(scratch::entries(folder.path()) == 4);
  CHECK_THROWS_WITH(Store(folder.path()).load({1050}), says("not been trained yet"));

  job = {};
  const std::atomic<bool> stop = true;
  job.fit.stop = &stop;
  CHECK(job.run(folder.path()).interrupted);

  job = {};
  job.options.memory_mb = 20;
  job.fit.threads = 1;
  const mn::StreamReport second = job.run(folder.path());
  CHECK(second.kept == 42);
  CHECK(second.trained == 58);
  CHECK(job.matches(folder.path()));

  const auto with = [&](const auto& change) {
    Job other;
    change(other);
    other.run(folder.path());
  };
  CHECK_THROWS_WITH(with([](Job& j) { j.fit.epochs = 5; }), says("epochs is 4 there and 5 here"));
  CHECK_THROWS_WITH(with([](Job& j) { j.adam.beta1 = 0.8; }),
                    says("beta1 is 0.9 there and 0.8 here"));
  CHECK_THROWS_WITH(with([](Job& j) { j.adam.learning_rate = std::vector(100, 0.1); }),
                    says("learning_rate"));
  CHECK_THROWS_WITH(with([](Job& j) { j.options.fleet.seed = 5; }), says("seed is 4 there"));
  CHECK_THROWS_WITH(with([](Job& j) { j.options.notes["data"] = "v2"; }), says("notes.data"));
  const auto strided = [](const mn::Dataset<float>& data) {
    return mn::windows(data, {.length = 3, .stride = 2});
  };
  CHECK_THROWS_WITH(job.stream().fit(folder.path(), job.fit, strided),
                    says("data.stride is 1 there"));
}

TEST_CASE("shards make the same store, together or merged") {
  const scratch::Folder folder;
  Job job;
  for (int shard = 0; shard < 3; ++shard) {
    job.options.shard = {shard, 3};
    CHECK(job.run(folder / "together").trained == std::array{42, 37, 21}[md::to_size(shard)]);
    job.run(folder / std::to_string(shard));
    mn::merge_stores(folder / std::to_string(shard), folder / "merged");
  }
  CHECK(job.matches(folder / "together"));
  CHECK(job.matches(folder / "merged"));
  job.options.shard = {7, 9};
  CHECK(job.run(folder / "idle").trained == 0);
}

TEST_CASE("two writers of one shard share its work") {
  const scratch::Folder folder;
  const Job job;
  auto other = std::async(std::launch::async, [&] { return job.run(folder.path()); });
  const mn::StreamReport mine = job.run(folder.path());
  CHECK(Store(folder.path()).written() == 100);  // even while the other may still run
  CHECK(mine.trained + mine.kept == 100);
  CHECK(mine.trained + other.get().trained == 100);
  CHECK(job.matches(folder.path()));
}

TEST_CASE("a chunk is taken over once its writer is gone") {
  const scratch::Folder folder;
  Job job;
  job.options.shard = {0, 5};
  job.run(folder.path());
  job.options.shard = {};
  auto claim = md::Folder(folder.path()).lock(1, false);
  job.fit.on_epoch = [&](const mn::EpochEvent& event) {
    if (event.position == 99) claim.reset();
    return mn::Action::Continue;
  };
  CHECK(job.run(folder.path()).trained == 79);
}

TEST_CASE("damage gives a clear error, and only the damaged models are trained again") {
  const scratch::Folder folder;
  const Job job;
  job.run(folder.path());
  damage_model(chunk(folder.path(), 1), 4);
  std::filesystem::resize_file(chunk(folder.path(), 4), 3000);
  const Store store(folder.path());
  CHECK_THROWS_WITH(store.load({1025}), says("chunk-000001") && says("model 1025 does not match"));
  CHECK_THROWS_WITH(store.load({1099}), says("chunk-000004") && says("truncated"));
  CHECK(store.load({1026, 1024}).size() == 2);

  const mn::StreamReport report = job.run(folder.path());
  CHECK(report.repaired == 1 + 16);
  CHECK(report.trained == 1 + 16);
  CHECK(job.matches(folder.path()));
}

TEST_CASE("a full disk loses no finished model") {
  const scratch::Folder folder;
  Job job;
  job.fit.threads = GENERATE(1, 2);
  job.options.shard = {0, 2};
  job.run(folder.path());
  const std::string finished = scratch::read(chunk(folder.path(), 0));
  job.options.shard = {};
  const auto full = [&](const auto& action) {
    scratch::with_full_disk(finished.size() - 1, action);
  };
  CHECK_THROWS_WITH(full([&] { job.run(folder.path()); }),
                    says("chunk-000001") && says("cannot write"));
  CHECK_THROWS_WITH(full([&] { job.stream().retrain(folder.path(), {1003}, job.fit, view); }),
                    says("cannot write"));
  CHECK((scratch::read(chunk(folder.path(), 0)) == finished));
  CHECK(scratch::entries(folder.path()) == 3 + 2);
  CHECK(job.run(folder.path()).kept == 58);
  CHECK(job.matches(folder.path()));
}

TEST_CASE("with one thread the loader runs on the caller's") {
  const scratch::Folder folder;
  Job job;
  job.fit.threads = 1;
  std::set<std::thread::id> threads;
  job.load = [&](std::uint64_t id) {
    return threads.insert(std::this_thread::get_id()), ragged(id);
  };
  job.run(folder.path());
  CHECK(threads == std::set{std::this_thread::get_id()});
}

TEST_CASE("the caller's floating-point flags are left as they were") {
  const scratch::Folder folder;
  const Job job;
  const auto stream = job.stream();
  const auto model = folder / "model", copy = folder / "copy";
  std::feclearexcept(FE_ALL_EXCEPT);
  stream.fit(folder.path(), job.fit, view);
  const auto fleet = Store(folder.path()).load({1001});
  mn::export_model(fleet[0], model);
  mn::import_model<Net>(model);
  mn::save(fleet, model);
  mn::load<Net>(model);
  mn::merge_stores(folder.path(), copy);
  Store(copy).failed();
  CHECK(std::fetestexcept(FE_ALL_EXCEPT) == 0);
}

}  // namespace stream_tests

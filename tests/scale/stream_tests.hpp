// Streaming fits and their stores, held against one Trainer with everything in memory.
#pragma once

#include "io/common.hpp"

#include <manynets/scale.hpp>

#include <mutex>
#include <set>
#include <thread>

namespace stream_tests {

using namespace common;
namespace md = mn::detail;
using Ids = std::vector<std::uint64_t>;
using Store = mn::Store<Net>;

inline const auto view = [](const mn::Dataset<float>& data) {
  return mn::windows(data, {.length = 3});
};

inline mn::ModelData<float> ragged(std::uint64_t id) {
  auto [x, y] = table(id, 20 + static_cast<Index>(id % 23));
  return {x, y};
}

inline Ids id_range(std::uint64_t first, std::size_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

/// 100 models from id 1000, in five chunks, with settings of their own.
struct Job {
  Index models = 100;
  mn::Loader<float> load = ragged;
  mn::Adam adam{.learning_rate = Eigen::VectorXd::LinSpaced(100, 0.01, 0.3).eval()};
  mn::StreamOptions options{
      .fleet = {.seed = 4, .first_id = 1000},
      .trainer = {.schedule = {.warmup = Eigen::VectorXd::LinSpaced(100, 0, 9).eval()},
                  .clip_norm = Eigen::VectorXd::LinSpaced(100, 0.5, 2).eval()},
      .chunk_size = 21};
  mn::FitOptions fit{.epochs = 4,
                     .batch_size = 5,
                     .threads = 2,
                     .standardize = mn::Standardize::InputsAndTargets,
                     .split = mn::Split::last(0.25),
                     .patience = 2,
                     .tolerance = Eigen::VectorXd::LinSpaced(100, 0.8, 0).eval()};

  auto stream() const { return mn::stream<Net>(models, load, mn::Mse{}, adam, options); }
  mn::StreamReport run(const scratch::Path& path) const { return stream().fit(path, fit, view); }

  mn::Dataset<float> data(const Ids& ids) const {
    mn::Dataset<float> all;
    for (const std::uint64_t id : ids) {
      const auto one = load(id);
      all.add(one.inputs, one.targets, one.options);
    }
    return all;
  }

  Ids ids() const { return id_range(1000, md::to_size(models)); }

  std::pair<mn::Fleet<Net>, mn::Report> in_memory(int calls = 1) const {
    mn::Fleet<Net> fleet(models, options.fleet);
    mn::Trainer trainer(fleet, mn::Mse{}, adam, options.trainer);
    const auto all = data(ids());
    mn::Report report;
    for (int call = 0; call < calls; ++call) report = trainer.fit(view(all), fit);
    return {fleet, report};
  }

  bool matches(const scratch::Path& path) const {
    const auto stored = Store(path).load(ids());
    const auto expected = in_memory();
    return same_bits(stored.parameters(), expected.first.parameters());
  }
};

inline scratch::Path chunk(const scratch::Path& store, Index number) {
  return md::Folder(store).chunk_path(number);
}

inline void damage_model(const scratch::Path& file, Index place) {
  scratch::flip(file, md::ModelReader(file).tensor("parameters").offset + 4 * 22 * place);
}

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

  job.options.memory_mb = 6;
  std::atomic<Index> loaded = 0, most_ahead = 0;
  job.load = [&, inner = job.load](std::uint64_t id) { return ++loaded, inner(id); };
  Index trained = 0;
  job.fit.on_epoch = [&](const mn::EpochEvent& event) {
    if (event.id == 1000 + static_cast<std::uint64_t>(event.position)) ++trained;
    most_ahead = std::max<Index>(most_ahead, loaded - 16 - trained);
    return mn::Action::Continue;
  };
  CHECK(job.stream().needs(job.fit, view).memory_bytes <= 6 << 20);
  loaded = 0;
  job.run(folder / "tight");
  CHECK(trained == 100);
  CHECK(most_ahead < 30);  // 2 MiB are left for tables of 94 KiB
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
                    says("needs at least 5 MiB"));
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
  auto claim = md::Folder(folder.path()).claim(1, false);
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

TEST_CASE("a failure is one model's, and retraining mends it") {
  const scratch::Folder folder;
  Job job;
  job.load = [](std::uint64_t id) {
    if (id == 1000) throw std::runtime_error("no such product");
    if (id == 1001) throw 7;
    mn::ModelData<float> data = ragged(id);
    if (id == 1030) data.inputs = Rows::Zero(data.inputs.rows(), 5);
    if (id == 1031) data.targets = Rows::Zero(2, 1);
    if (id == 1060) data.inputs(0, 0) = std::nanf("");
    return id == 1061 ? mn::ModelData<float>{} : data;
  };
  const mn::StreamReport report = job.run(folder.path());
  REQUIRE(report.load_errors.size() == 4);
  CHECK(report.load_errors[0].message == "no such product");
  CHECK_THAT(report.load_errors[2].message, says("input columns is 5"));
  const Store store(folder.path());
  CHECK(store.failed() == Ids{1000, 1001, 1030, 1031, 1060, 1061});
  CHECK(store.outcome(1031).status == mn::Status::LoadFailed);
  CHECK(store.outcome(1060).status == mn::Status::BadData);

  const Job sound;
  CHECK(sound.stream().retrain(folder.path(), store.failed(), sound.fit, view).trained == 6);
  CHECK(store.failed().empty());
  CHECK(sound.matches(folder.path()));
  // A model whose loader fails now keeps what it had.
  CHECK(job.stream().retrain(folder.path(), {1000, 1002}, job.fit, view).load_errors.size() == 1);
  CHECK(sound.matches(folder.path()));
}

TEST_CASE("retraining may change the settings, but not the models") {
  const scratch::Folder folder;
  Job before, after;
  before.run(folder.path());
  after.adam.learning_rate = 0.05;
  after.fit.standardize = mn::Standardize::None;
  CHECK(after.stream().retrain(folder.path(), {1070, 1005, 1070}, after.fit, view).trained == 2);
  auto expected = before.in_memory().first;
  const auto changed = after.in_memory().first;
  for (const Index k : {5, 70}) expected[k].copy_from(changed[k]);
  const auto stored = Store(folder.path()).load(before.ids());
  CHECK(same_bits(stored.parameters(), expected.parameters()));
  CHECK(before.run(folder.path()).kept == 100);

  after.options.fleet.seed = 9;
  CHECK_THROWS_WITH(after.stream().retrain(folder.path(), {1005}, after.fit, view), says("seed"));
}

TEST_CASE("a store predicts as the fleet does, in the order of the ids") {
  const scratch::Folder folder;
  const Job job;
  job.run(folder.path());
  const auto long_inputs = [](std::uint64_t id) {
    return mn::ModelData<float>{table(id, 9000).first};
  };
  const auto sparse = [](const mn::Dataset<float>& data) {
    return mn::windows(data, {.length = 3, .stride = 1000});
  };
  mn::Dataset<float> all;
  for (const std::uint64_t id : job.ids()) all.add(long_inputs(id).inputs);
  const auto expected = job.in_memory().first.predict(sparse(all));
  Ids seen;
  const auto take = [&](std::uint64_t id, const Eigen::MatrixXf& predictions) {
    seen.push_back(id);
    CHECK(predictions.isApprox(expected[id - 1000], 1e-5F));
  };
  Store(folder.path()).predict(long_inputs, take, {.threads = 2, .memory_mb = 1}, sparse);
  CHECK(seen == job.ids());
}

TEST_CASE("with its state kept, a stored model trains on bit for bit") {
  const scratch::Folder folder;
  Job job;
  job.run(folder / "weights");
  job.options.keep_state = true;
  job.run(folder / "state");
  auto fleet = Store(folder / "state").load(job.ids());
  mn::Trainer trainer(fleet, mn::Mse{}, job.adam, job.options.trainer);
  CHECK_THROWS_WITH(Store(folder / "weights").restore(trainer), says("no trainer's state"));
  Store(folder / "state").restore(trainer);
  const auto data = job.data(job.ids());
  trainer.fit(view(data), job.fit);
  const auto twice = job.in_memory(2);
  CHECK(same_bits(fleet.parameters(), twice.first.parameters()));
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

inline Job small_job() {
  Job job{.models = 3, .adam = {.learning_rate = 0.1}, .fit = {.epochs = 2, .batch_size = 5}};
  job.options.trainer = {};
  job.options.chunk_size = 2;
  return job;
}

TEST_CASE("write a store", "[.formats]") { small_job().run(exchange_folder() / "store"); }

TEST_CASE("the store of version 1 opens and resumes") {
  const scratch::Folder folder;
  std::filesystem::copy(version_1 / "store", folder.path());
  std::filesystem::remove(chunk(folder.path(), 1));
  const mn::StreamReport report = small_job().run(folder.path());
  CHECK(report.kept == 2);
  CHECK(report.trained == 1);
  const auto kept = Store(version_1 / "store").load({1000, 1001, 1002});
  const auto now = small_job().in_memory();
  CHECK(kept.parameters().isApprox(now.first.parameters(), 1e-3F));
  CHECK(Store(version_1 / "store").outcome(1002).steps == now.second[2].steps);
}

}  // namespace stream_tests

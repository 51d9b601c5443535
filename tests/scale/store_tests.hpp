// What a finished store is used for: retraining, prediction, training on, and later versions.
#pragma once

#include "scale/job.hpp"
#include "support/fork.hpp"

namespace stream_tests {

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
  CHECK(report.failed == 6);
  REQUIRE(report.training_errors.size() == 2);
  CHECK_THAT(report.training_errors[0].message, says("row 0 has nan in input column 0"));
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

inline Job small_job() {
  Job job{.models = 3, .adam = {.learning_rate = 0.1}, .fit = {.epochs = 2, .batch_size = 5}};
  job.options.trainer = {};
  job.options.chunk_size = 2;
  return job;
}

TEST_CASE("a refused job leaves no manifest among another job's chunks") {
  const scratch::Folder folder;
  small_job().run(folder.path());
  std::filesystem::remove(folder / "manifest.json");
  if (GENERATE(false, true)) std::filesystem::remove(folder / "chunk-000000.safetensors");
  Job other = small_job();
  other.options.chunk_size = GENERATE(2, 50);
  other.fit.epochs = 3;
  CHECK_THROWS_WITH(other.run(folder.path()), says("another job"));
  CHECK(!md::present(folder / "manifest.json"));
  CHECK(small_job().run(folder.path()).kept > 0);
}

TEST_CASE("a read-only store is verified if it is finished, and refused before any work if not") {
  namespace fs = std::filesystem;
  const scratch::Folder folder;
  Job job = small_job();
  job.fit.threads = 1;
  job.run(folder.path());
  const bool finished = GENERATE(true, false);
  if (!finished) fs::remove(chunk(folder.path(), 1));
  fs::permissions(folder / "lock", fs::perms(0444));
  fs::permissions(folder.path(), fs::perms(0555));
  job.fit.on_epoch = [](const mn::EpochEvent&) -> mn::Action { throw 1; };
  const auto verified_or_refused = [&] {
    try {
      return job.run(folder.path()).kept == 3;
    } catch (const mn::FileError& error) {
      return !finished && std::strstr(error.what(), "cannot write") != nullptr;
    }
  };
#if defined(_WIN32)
  // Under Wine root may write anywhere, and cannot become another user.
  if (!std::ofstream(folder / "lock", std::ios::app)) CHECK(verified_or_refused());
  fs::permissions(folder / "lock", fs::perms::owner_all);
#else
  CHECK(holds_in_a_child([&] {  // root may write anywhere
    return (getuid() != 0 || setuid(65534) == 0) && verified_or_refused();
  }));
#endif
  fs::permissions(folder.path(), fs::perms::owner_all);
}

TEST_CASE("a job must fit in its control group's memory") {
  const scratch::Folder folder;
  scratch::write(folder / "groups", "0::/\n");
  scratch::write(folder / "memory.max", "104857600\n");
  const std::string root = folder.path().string(), list = root + "/groups";
  const md::ControlGroups groups{list.c_str(), root.c_str()};
  CHECK_NOTHROW(md::require_memory(100 << 20, 512, groups));
  CHECK_THROWS_WITH(md::require_memory(101 << 20, 512, groups),
                    says("control group allows 100 MiB"));
}

/// Every kind of setting that a manifest records, and the state of a trainer with patience.
inline Job full_job() {
  Job job{.models = 5, .adam = {.learning_rate = {0.1, 0.05, 0.1, 0.05, 0.1}}};
  job.options.trainer = {.schedule = {.warmup = 2, .plateau_factor = 0.5}, .clip_norm = 1};
  job.options.chunk_size = 2;
  job.options.keep_state = true;
  job.options.notes = {{"data", "week 1"}};
  job.fit.tolerance = 1e-3;
  return job;
}

TEST_CASE("write the stores", "[.formats]") {
  small_job().run(exchange_folder() / "store");
  Job half = full_job();
  half.options.shard = {1, 2};
  half.run(exchange_folder() / "half_store");
}

TEST_CASE("the store of version 1 opens and resumes") {
  const scratch::Folder folder;
  std::filesystem::copy(version_1 / "store", folder.path());
  std::filesystem::remove(chunk(folder.path(), 1));
  const mn::StreamReport report = small_job().run(folder.path());
  CHECK(report.kept == 2);
  CHECK(report.trained == 1);
  const auto kept = Store(version_1 / "store").load({1000, 1001, 1002});
  Job released = small_job();
  released.fit.standardize = mn::Standardize::None;
  const auto now = released.in_memory();
  CHECK(kept.parameters().isApprox(now.first.parameters(), 1e-3F));
  CHECK(Store(version_1 / "store").outcome(1002).steps == now.second[2].steps);
}

TEST_CASE("a store that version 1 left half finished resumes") {
  const scratch::Folder folder;
  std::filesystem::copy(version_1 / "half_store", folder.path());
  const Job job = full_job();
  const mn::StreamReport report = job.run(folder.path());
  CHECK(report.kept == 2);
  CHECK(report.trained == 3);
  CHECK(scratch::read(chunk(folder.path(), 1)) ==
        scratch::read(chunk(version_1 / "half_store", 1)));

  auto fleet = Store(folder.path()).load(job.ids());
  mn::Trainer trainer(fleet, mn::Mse{}, job.adam, job.options.trainer);
  Store(folder.path()).restore(trainer);
  const auto data = job.data(job.ids());
  trainer.fit(view(data), job.fit);
  const auto twice = job.in_memory(2);
  CHECK(fleet.parameters().isApprox(twice.first.parameters(), 1e-3F));
}

}  // namespace stream_tests

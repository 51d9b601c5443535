// Stores and checkpoints of versions 2 and 3 open, resume, and keep their failed models apart.
#pragma once

#include "scale/version_jobs.hpp"

namespace stream_tests {

TEST_CASE("write the files of this version", "[.formats]") {
  const auto folder =
      exchange_folder() / "latest";  // the first version's files have the same names
  std::filesystem::create_directories(folder);
  write_version_files(folder);
}

TEST_CASE("a half-finished store of each version resumes as it began") {
  const bool old = GENERATE(true, false);
  const scratch::Folder folder;
  std::filesystem::copy(version_1 / (old ? "../version_2" : "../version_3") / "half_store",
                        folder.path());
  Job job = job_with_a_failure();
  const mn::StreamReport report = job.run(folder.path());
  CHECK(report.trained == 2);
  CHECK(report.failed == 1);
  CHECK(report.unchecked == (old ? 2 : 0));

  const auto stored = Store(folder.path()).load(job.ids());
  CHECK(stored[3].predict(Rows::Ones(1, 2)).hasNaN());
  if (old) job.fit.standardize = mn::Standardize::None;
  job.fit.layout = report.plan.layout;  // which the store holds
  const auto whole = job.in_memory().first;
  CHECK(stored.parameters().topRows(2) == whole.parameters().topRows(2));
  job.fit.epochs = 3;
  const auto retrained = job.in_memory().first;
  CHECK(
      stored[2].predict(Rows::Ones(3, 2)).isApprox(retrained[2].predict(Rows::Ones(3, 2)), 1e-3F));
}

TEST_CASE("a checkpoint of each version resumes, and its frozen layer can be thawed") {
  const bool old = GENERATE(true, false);
  FrozenRun resumed, straight;
  mn::load_checkpoint(resumed.trainer, version_1 / (old ? "../version_2" : "../version_3") /
                                           "checkpoint.safetensors");
  CHECK(resumed.fleet[3].failed());
  if (old) straight.job.fit.standardize = mn::Standardize::None;
  straight.fit();
  for (FrozenRun* run : {&resumed, &straight}) {
    run->trainer.options().frozen = {};
    run->fit();
  }
  CHECK(resumed.fleet.parameters().isApprox(straight.fleet.parameters(), 1e-3F));
}

}  // namespace stream_tests

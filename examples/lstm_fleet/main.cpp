// Trains one LSTM for each of very many series, in bounded memory. Kill it at any moment, and the
// same command goes on from there: alone, as a shard of a job array, or under mpirun.
#include <manynets/scale.hpp>

#include <chrono>
#include <future>
#include <iostream>
#include <mutex>

#include "lstm_fleet/forecasts.hpp"
#include "lstm_fleet/job.hpp"
#include "lstm_fleet/launch.hpp"
#include "lstm_fleet/stale.hpp"
#include "lstm_fleet/summary.hpp"
#include "support/command_line.hpp"

namespace lstm_fleet {
namespace {

void print_rate(Index models, std::int64_t samples, double seconds, const mn::Plan& plan) {
  std::cout << "Trained " << models << " models in " << apps::fixed(seconds, 2) << " s";
  if (models > 0) {
    std::cout << ": " << apps::fixed(static_cast<double>(samples) / seconds / 1e6, 2)
              << " million time steps a second, " << plan.instruction_set;
  }
  std::cout << '\n';
}

std::vector<Data> load_all(const Job& job) {
  std::vector<Data> tables(static_cast<std::size_t>(job.models()));
  std::atomic<std::size_t> next = 0;
  const auto load = [&] {
    try {
      for (std::size_t id = next++; id < tables.size(); id = next++) tables[id] = job.training(id);
    } catch (...) {
      next = tables.size();  // so that the others stop too
      throw;
    }
  };
  const Index threads = job.flags.threads > 0 ? job.flags.threads : mn::default_threads();
  std::vector<std::future<void>> loaders(static_cast<std::size_t>(threads));
  for (auto& loader : loaders) loader = std::async(std::launch::async, load);
  for (auto& loader : loaders) loader.get();
  return tables;
}

/// Everything in memory at once, to compare the weights and the speed with.
int run_in_memory(const Job& job) {
  const apps::Interrupt interrupt;
  const auto start = std::chrono::steady_clock::now();
  const std::vector<Data> tables = load_all(job);
  mn::Dataset<float> data;
  for (const Data& table : tables) data.borrow(table.inputs, table.targets);
  mn::Fleet<Net> fleet(job.models(), job.widths(), {.seed = job.flags.seed});
  const mn::Report report = apps::with_trainer(
      job.flags.gpu, fleet, mn::Mse{}, job.adam(), [&](auto& trainer, const auto& /*nets*/) {
        return trainer.fit(job.view()(data), job.fit(interrupt));
      });
  if (interrupt.requested()) return apps::Interrupt::exit_code;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  print_rate(fleet.size(), report.samples, taken.count(), report.plan);

  Summary summary;
  summary.add_models(fleet, report.outcomes);
  if (!job.flags.forecasts.empty()) {
    Forecasts forecasts(job.flags, *job.data, job.flags.forecasts);
    forecasts.add(fleet, report.outcomes);
    forecasts.commit();
  }
  return summary.conclude(job.flags.digest);
}

/// Counts, scores and hashes the store, again in bounded memory.
Summary summarize(const Job& job, const mn::Store<Net>& store) {
  Summary summary;
  store.for_each(
      [&](const auto& fleet, const auto& outcomes) { summary.add_models(fleet, outcomes); });

  std::mutex mutex;
  std::map<std::uint64_t, Eigen::MatrixX2f> answers;  // each window's target, and the value before
  const auto load = [&](std::uint64_t id) {
    Data data = [&]() -> Data {
      try {
        return job.held_out(id);
      } catch (const std::exception&) {
        return {};  // the forecasts tell of a series that can no longer be read
      }
    }();
    Eigen::MatrixX2f answer(data.inputs.rows() / job.flags.window, 2);
    for (Index w = 0; w < answer.rows(); ++w) {
      const Index row = (w + 1) * job.flags.window - 1;
      answer.row(w) << data.targets(row, 0), data.inputs(row, 0);
    }
    const std::lock_guard lock(mutex);
    answers[id] = std::move(answer);
    return data;
  };
  const auto score = [&](std::uint64_t id, const Eigen::MatrixXf& forecasts) {
    const Eigen::MatrixX2f answer = std::move(answers.extract(id).mapped());
    for (Index w = 0; w < answer.rows(); ++w)
      summary.add_forecast(answer(w, 0), forecasts(w, 0), answer(w, 1));
  };
  store.predict(load, score,
                {.threads = job.flags.threads, .memory_mb = (job.flags.memory + 3) / 4},
                job.view());
  return summary;
}

void write_forecasts(const Job& job, const mn::Store<Net>& store) {
  std::filesystem::path path = job.flags.forecasts;
  if (path.empty() && ::access(job.flags.out.c_str(), W_OK) != 0) {
    std::cout << "The store is read-only, so forecasts need --forecasts FILE\n";
    return;
  }
  if (path.empty()) path = std::filesystem::path(job.flags.out) / "forecasts.csv";
  Forecasts forecasts(job.flags, *job.data, path);
  store.for_each([&](const auto& fleet, const auto& outcomes) { forecasts.add(fleet, outcomes); });
  forecasts.commit();
}

template <class Stream>
mn::StreamReport train(const Job& job, const Stream& stream, const Launch& launch) {
  const apps::Interrupt interrupt;
  const mn::FitOptions fit = job.fit(interrupt);
  const mn::StreamNeeds needs = stream.needs(fit, job.view());
  if (launch.leads()) {
    std::cout << "Needs up to " << (needs.memory_bytes >> 20) + 1 << " MiB of memory and "
              << (needs.disk_bytes >> 20) + 1 << " MiB of disk, in chunks of " << needs.chunk_size
              << " models\n"
              << std::flush;
  }
  try {
    if (!job.flags.retry) return launch.fit(stream, job.flags.out, fit, job.view());
  } catch (const mn::ChangedData&) {
    refuse_stale_models(job);  // in the words of this program
    throw;
  }
  if (!launch.leads()) return {};
  std::vector<std::uint64_t> ids = mn::Store<Net>(job.flags.out).failed();
  const Stale stale = stale_models(job);
  for (const auto& more : {stale.changed, stale.doubtful}) {
    ids.insert(ids.end(), more.begin(), more.end());
  }
  return stream.retrain(job.flags.out, ids, fit, job.view());
}

int report_on(const Job& job, const mn::StreamReport& report) {
  print_rate(report.trained, report.samples, report.seconds, report.plan);
  if (report.kept > 0) std::cout << report.kept << " models were already in the store\n";
  if (report.repaired > 0)
    std::cout << report.repaired << " were damaged there, and trained again\n";
  for (const auto* errors : {&report.load_errors, &report.training_errors}) {
    for (const auto& [id, message] : *errors)
      std::cerr << apps::printable(job.name(id) + ": " + message + job.blame_gaps(id)) << '\n';
  }
  if (report.interrupted) {
    std::cout << "Interrupted; the same command does the rest\n";
    return apps::Interrupt::exit_code;
  }

  // Only a whole store is scored, so that each of many shards does not read all the others' work.
  const mn::Store<Net> store(job.flags.out);
  if (const Index written = store.written(); written < store.size()) {
    std::cout << "The store has " << written << " of " << store.size()
              << " models. Run this again once it has all, for the scores and the digest\n";
    return report.failed > 0 && report.failed == report.trained + report.kept ? all_failed() : 0;
  }
  if (report.trained < store.size()) refuse_stale_models(job);
  const Summary summary = summarize(job, store);
  if (job.data && summary.sound() > 0) write_forecasts(job, store);
  return summary.conclude(job.flags.digest);
}

}  // namespace
}  // namespace lstm_fleet

int main(int argc, char** argv) {
  using namespace lstm_fleet;
  Flags flags;
  const apps::CommandLine line(
      "Trains one LSTM for each series, in bounded memory, into a store on disk.", "lstm_fleet");
  CLI::App& app = line.app();
  declare(app, flags);
  if (const auto status = line.parse(argc, argv)) return *status;
  try {
    const Job job{flags};
    if (job.data) job.data->require_readable();
    if (flags.in_memory) return run_in_memory(job);
    mn::StreamReport report;
    {
      const Launch launch(
          flags.mpi);  // it ends before the scoring, which the other ranks need not wait for
      report = job.with_stream([&](const auto& stream) { return train(job, stream, launch); });
      if (!launch.leads()) return 0;
    }
    return report_on(job, report);
  } catch (const std::exception& error) {
    std::cerr << "lstm_fleet: " << error.what() << '\n';
    return 1;
  }
}

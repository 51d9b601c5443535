// Trains one LSTM for each of very many series, in bounded memory. Kill it at any moment, and the
// same command goes on from there: alone, as a shard of a job array, or under mpirun.
#include <manynets/scale.hpp>

#include <chrono>
#include <iostream>
#include <mutex>

#include "common/interrupt.hpp"
#include "lstm_fleet/flags.hpp"
#include "lstm_fleet/launch.hpp"
#include "lstm_fleet/series.hpp"
#include "lstm_fleet/summary.hpp"

namespace lstm_fleet {
namespace {

using Net = mn::Sequential<mn::Dynamic, mn::Lstm<mn::Dynamic>, mn::Dense<1>>;
using Data = mn::ModelData<float>;

struct Job {
  const Flags& flags;

  Index inputs() const {
    return flags.data.empty() ? flags.inputs : 1 + std::ssize(flags.columns.features);
  }
  Index held_out_rows() const { return Index{flags.held_out} * flags.window; }

  Data series(std::uint64_t id) const {
    if (!flags.data.empty()) return read(flags.data, id, flags.columns);
    return generate(static_cast<std::uint64_t>(flags.seed), id,
                    Index{flags.windows} * flags.window + held_out_rows(), inputs());
  }

  /// The whole windows just before the held-out ones.
  Data training(std::uint64_t id) const {
    const Data all = series(id);
    const Index end = std::max<Index>(all.inputs.rows() - held_out_rows(), 0);
    const Index first = end % flags.window;
    return {all.inputs.middleRows(first, end - first), all.targets.middleRows(first, end - first)};
  }

  Data held_out(std::uint64_t id) const {
    const Data all = series(id);
    const Index rows = std::min(all.inputs.rows(), held_out_rows());
    return {all.inputs.bottomRows(rows), all.targets.bottomRows(rows)};
  }

  auto view() const {
    return [length = flags.window](const mn::Dataset<float>& data) {
      return mn::windows(data, {.length = length, .stride = length});
    };
  }

  mn::Widths widths() const { return {inputs(), flags.width, 1}; }
  mn::Adam adam() const { return {.learning_rate = flags.learning_rate}; }

  mn::FitOptions fit(const apps::Interrupt& interrupt) const {
    return {.epochs = flags.epochs,
            .batch_size = flags.batch,
            .threads = flags.threads,
            .progress = true,
            .standardize =
                flags.data.empty() ? mn::Standardize::None : mn::Standardize::InputsAndTargets,
            .stop = interrupt.flag()};
  }

  /// The store cannot see what decides the data, so it is told.
  std::map<std::string, std::string> notes() const {
    std::string source = flags.data.empty()
                             ? std::to_string(flags.windows) + " generated windows"
                             : std::filesystem::canonical(flags.data).string() + ": " +
                                   flags.columns.time + ", " + flags.columns.target;
    for (const std::string& feature : flags.columns.features) source += ", " + feature;
    return {{"data", apps::printable(source)}, {"held_out", std::to_string(flags.held_out)}};
  }

  auto stream() const {
    return mn::stream<Net>(flags.models, [this](std::uint64_t id) { return training(id); },
                           mn::Mse{}, adam(),
                           {.fleet = {.seed = flags.seed},
                            .widths = widths(),
                            .chunk_size = flags.chunk,
                            .keep_state = flags.keep_state,
                            .notes = notes(),
                            .memory_mb = flags.memory,
                            .shard = {flags.shard, flags.shards}});
  }
};

void print_rate(Index models, std::int64_t samples, double seconds, const mn::Plan& plan) {
  std::cout << "Trained " << models << " models in " << apps::fixed(seconds, 2) << " s";
  if (models > 0) {
    std::cout << ": " << apps::fixed(static_cast<double>(samples) / seconds / 1e6, 2)
              << " million time steps a second, " << plan.instruction_set;
  }
  std::cout << '\n';
}

/// Everything in memory at once, to compare the weights and the speed with.
int run_in_memory(const Job& job) {
  const apps::Interrupt interrupt;
  const auto start = std::chrono::steady_clock::now();
  std::vector<Data> tables(static_cast<std::size_t>(job.flags.models));
  [[maybe_unused]] const Index threads =
      job.flags.threads > 0 ? job.flags.threads : mn::default_threads();
  std::exception_ptr error;
#ifdef _OPENMP
#pragma omp parallel for num_threads(static_cast<int>(threads))
#endif
  for (std::size_t id = 0; id < tables.size(); ++id) {
    try {
      tables[id] = job.training(id);
    } catch (...) {
#ifdef _OPENMP
#pragma omp critical
#endif
      error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
  mn::Dataset<float> data;
  for (Data& table : tables) data.borrow(table.inputs, table.targets);
  mn::Fleet<Net> fleet(job.flags.models, job.widths(), {.seed = job.flags.seed});
  mn::Trainer trainer(fleet, mn::Mse{}, job.adam());
  const mn::Report report = trainer.fit(job.view()(data), job.fit(interrupt));
  if (interrupt.requested()) return apps::Interrupt::exit_code;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  print_rate(fleet.size(), report.samples, taken.count(), report.plan);

  Summary summary;
  summary.add_models(fleet, report.outcomes);
  summary.print();
  if (job.flags.digest) summary.print_digest();
  return 0;
}

/// Counts, scores and hashes the store, again in bounded memory.
Summary summarize(const Job& job, const mn::Store<Net>& store) {
  Summary summary;
  store.for_each(
      [&](const auto& fleet, const auto& outcomes) { summary.add_models(fleet, outcomes); });

  std::mutex mutex;
  std::map<std::uint64_t, Eigen::MatrixX2f> answers;  // each window's target, and the value before
  const auto load = [&](std::uint64_t id) {
    Data data = job.held_out(id);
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

mn::StreamReport train(const Job& job, const Launch& launch) {
  const apps::Interrupt interrupt;
  const auto stream = job.stream();
  const mn::FitOptions fit = job.fit(interrupt);
  const mn::StreamNeeds needs = stream.needs(fit, job.view());
  if (launch.leads()) {
    std::cout << "Needs up to " << (needs.memory_bytes >> 20) + 1 << " MiB of memory and "
              << (needs.disk_bytes >> 20) + 1 << " MiB of disk, in chunks of " << needs.chunk_size
              << " models\n"
              << std::flush;
  }
  if (!job.flags.retry) return launch.fit(stream, job.flags.out, fit, job.view());
  if (!launch.leads()) return {};
  return stream.retrain(job.flags.out, mn::Store<Net>(job.flags.out).failed(), fit, job.view());
}

int report_on(const Job& job, const mn::StreamReport& report) {
  print_rate(report.trained, report.samples, report.seconds, report.plan);
  if (report.kept > 0) std::cout << report.kept << " models were already in the store\n";
  if (report.repaired > 0)
    std::cout << report.repaired << " were damaged there, and trained again\n";
  for (const mn::LoadError& error : report.load_errors) {
    std::cerr << "model " << error.id << ": " << apps::printable(error.message) << '\n';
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
    return 0;
  }
  const Summary summary = summarize(job, store);
  summary.print();
  if (job.flags.digest) summary.print_digest();
  return 0;
}

}  // namespace
}  // namespace lstm_fleet

int main(int argc, char** argv) {
  using namespace lstm_fleet;
  Flags flags;
  CLI::App app("Trains one LSTM for each series, in bounded memory, into a store on disk.",
               "lstm_fleet");
  declare(app, flags);
  CLI11_PARSE(app, argc, argv);
  try {
    const Job job{flags};
    if (flags.in_memory) return run_in_memory(job);
    mn::StreamReport report;
    {
      const Launch launch;  // it ends before the scoring, which the other ranks need not wait for
      report = train(job, launch);
      if (!launch.leads()) return 0;
    }
    return report_on(job, report);
  } catch (const std::exception& error) {
    std::cerr << "lstm_fleet: " << error.what() << '\n';
    return 1;
  }
}

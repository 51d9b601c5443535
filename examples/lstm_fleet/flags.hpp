// The command line.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <string>

#include "support/gpu.hpp"
#include "table/flags.hpp"

namespace lstm_fleet {

struct Flags {
  std::int64_t models = 10'000, seed = 1;
  std::string out = "out/lstm_fleet";
  int threads = 0, memory = 512, chunk = 0, shard = 0, shards = 1;
  int inputs = 4, width = 16, window = 24, windows = 80, held_out = 8;
  int epochs = 4, batch = 8;
  double learning_rate = 0.03;
  std::string data, forecasts;
  int horizon = 1;
  csv::Columns columns{.time = "time", .target = "value"};
  csv::Options reading;
  bool keep_state = false, retry = false, in_memory = false, digest = false, mpi = false;
  bool gpu = false, models_given = false;
};

inline void declare(CLI::App& app, Flags& flags) {
  const auto number = [&](const char* name, auto& value, const char* meaning, std::int64_t least,
                          std::int64_t most) {
    return app.add_option(name, value, meaning)->check(CLI::Range(least, most).description(""));
  };
  app.option_defaults()->always_capture_default();
  number("--models", flags.models, "How many; their ids start at 0", 1, std::int64_t{1} << 40)
      ->each([&flags](const std::string&) { flags.models_given = true; });
  app.add_option("--out", flags.out, "The store; the same command resumes it")->type_name("DIR");
  number("--threads", flags.threads, "In each process; 0 for every core", 0, 4096);
  number("--memory", flags.memory, "In each process, in MiB", 1, 1 << 30)->type_name("MB");
  const auto set_shard = [&flags](const std::string& text) {
    const auto slash = text.find('/');
    if (slash == std::string::npos ||
        !CLI::detail::lexical_cast(text.substr(0, slash), flags.shard) ||
        !CLI::detail::lexical_cast(text.substr(slash + 1), flags.shards) || flags.shard < 0 ||
        flags.shard >= flags.shards) {
      throw CLI::ValidationError("--shard", "must be I/N with I from 0 to N - 1, such as 0/3");
    }
  };
  auto* shard =
      app.add_option_function<std::string>("--shard", set_shard, "Train only share I of N, from 0")
          ->type_name("I/N");
  number("--chunk", flags.chunk, "Models in a file; 0 chooses", 0, 1 << 20);
  number("--seed", flags.seed, "Of the weights and the series", 0, std::int64_t{1} << 62);
  auto* inputs = number("--inputs", flags.inputs, "Of a generated series", 2, 4096);
  number("--width", flags.width, "Of the LSTM", 1, 4096);
  number("--window", flags.window, "Rows in a window; windows do not overlap", 1, 10'000);
  auto* windows =
      number("--windows", flags.windows, "To train on in a generated series", 1, 100'000);
  number("--held-out", flags.held_out, "The last windows, which only score", 1, 100'000);
  number("--epochs", flags.epochs, "", 1, 1'000'000);
  number("--batch", flags.batch, "Windows in an update", 1, 1'000'000);
  app.add_option("--learning-rate", flags.learning_rate, "Adam's");
  auto* data = app.add_option("--data", flags.data,
                              "One long CSV table, or a folder with model ID's series in ID.csv")
                   ->type_name("PATH")
                   ->check(CLI::ExistingPath)
                   ->excludes(inputs, windows);
  csv::add_flags(app, flags.columns, flags.reading);
  for (const char* name : {"--id", "--time", "--target", "--features"})
    app.get_option(name)->needs(data);
  app.get_option("--features")->default_str("");
  number("--horizon", flags.horizon, "Steps to forecast after each series' last value", 1, 10'000)
      ->needs(data);
  app.add_option("--forecasts", flags.forecasts,
                 "Where to write them; by default OUT/forecasts.csv")
      ->type_name("FILE")
      ->needs(data);
  app.add_flag("--mpi", flags.mpi, "Share the work among srun's tasks; mpirun needs no flag");
  apps::add_gpu_flag(app, flags.gpu);
  app.add_flag("--keep-state", flags.keep_state, "Store Adam's state too");
  auto* retry = app.add_flag("--retry", flags.retry,
                             "Train the models again that failed, or whose data has changed");
  app.add_flag("--in-memory", flags.in_memory, "For comparison: one fit, and no store")
      ->excludes(shard, retry);
  app.add_flag("--digest", flags.digest,
               "End with one hash of all weights in the order of the ids");
}

}  // namespace lstm_fleet

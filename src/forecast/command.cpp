#include "forecast/command.hpp"

#include <CLI/CLI.hpp>

#include <iostream>

#include "forecast/job.hpp"
#include "support/interrupt.hpp"
#include "table/flags.hpp"

namespace {

using forecast::Absent;
using forecast::Metric;
using forecast::Model;
using forecast::Origin;
namespace limits = forecast::limits;

void add_flags(CLI::App& app, forecast::Settings& settings) {
  const auto count = [&](const char* flag, auto& value, std::size_t most, const char* help) {
    return app.add_option(flag, value, help)->check(CLI::Range(1, static_cast<int>(most)));
  };
  app.add_option("history", settings.history, "CSV file with a row for each series and time")
      ->required();
  csv::add_flags(app, settings.columns, settings.reading);
  count("--horizon", settings.horizon, limits::horizon, "Steps to forecast after the --origin");
  app.add_option("--future", settings.future,
                 "CSV file of the rows to forecast: keys, time, features");
  app.add_option("--step", settings.layout.step,
                 "Such as 1d; the units are s, min, h, d, w, mo, q and y. By default inferred");
  csv::add_choice(app, "--absent", settings.layout.absent,
                  {{"zero", Absent::Zero}, {"gap", Absent::Gap}},
                  "What a missing row means; by default told from the values");
  csv::add_choice(
      app, "--origin", settings.layout.origin,
      {{"row", Origin::Row}, {"target", Origin::Target}, {"end", Origin::End}},
      "Forecast from each series' last row or last target, or from the table's end; by default "
      "row, or end if missing rows are zeros");
  count("--season", settings.shape.season, limits::season,
        "Steps in a cycle, 1 for none; by default detected");
  app.add_option("--out", settings.out, "Folder for the forecasts, the report and the models")
      ->required();
  auto* resume =
      app.add_option("--resume", settings.resume, "Train the models in this folder further");
  const auto predict_from = [&](const std::string& folder) {
    settings.resume = folder;
    settings.epochs = 0;
  };
  auto* predict = app.add_option_function<std::string>(
      "--predict", predict_from, "Use the models in this folder without training");
  csv::add_choice(app, "--metric", settings.shape.metric,
                  {{"mae", Metric::Mae}, {"rmse", Metric::Rmse}, {"mape", Metric::Mape}},
                  "Forecast the median (the default), the mean, or the best for percentage errors");
  app.add_option("--quantiles", settings.quantiles, "Further columns, such as 0.05,0.5,0.95")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_flag("--local", settings.shape.local,
               "Use the nets per series alone, without pooled ones");
  app.add_flag("--pooled", settings.pooled, "Compare the pooled nets with the nets per series");
  app.add_flag("--excel", settings.excel,
               "Write the CSV files for a spreadsheet, not for a program");
  // Python's command takes this flag out before it calls the program.
  const auto lacks_parquet = [](const std::string&) {
    throw CLI::ValidationError("--parquet",
                               "only the manynets-forecast that pip installs writes Parquet");
  };
  app.add_option_function<std::string>(
      "--parquet", lacks_parquet,
      "Also write the forecasts to this Parquet file, if pip installed the program");
  app.add_flag_callback("--quiet", [&] { settings.progress = false; }, "Show no progress");

  app.option_defaults()->group("The nets (the defaults need no tuning)");
  csv::add_choice(
      app, "--model", settings.shape.model,
      {{"mlp", Model::Mlp}, {"rnn", Model::Rnn}, {"gru", Model::Gru}, {"lstm", Model::Lstm}},
      "The kind of net that reads the past; by default mlp");
  count("--width", settings.shape.width, limits::width, "Hidden units");
  count("--lookback", settings.shape.lookback, limits::lookback, "Past steps that a net reads");
  auto* epochs = app.add_option("--epochs", settings.epochs, "Passes over each series")
                     ->check(CLI::Range(0, 100'000))
                     ->capture_default_str();
  count("--nets", settings.shape.nets, limits::nets, "Nets averaged for each series");
  app.add_option("--seed", settings.seed, "Seed of the nets' first weights and shuffling");
  count("--threads", settings.threads, 4096, "Threads; by default all");
  predict->excludes(resume)->excludes(epochs);
}

}  // namespace

int forecast::command(int argc, char** argv) {
  forecast::Settings settings{.progress = true};
  CLI::App app("Trains small nets for each series of a table, and forecasts them all.");
  add_flags(app, settings);
  CLI11_PARSE(app, argc, argv);

  const apps::Interrupt interrupt;
  settings.stop = interrupt.flag();
  try {
    std::cout << forecast::run(settings) << "\nSee " << (settings.out / "forecasts.csv").string()
              << " and " << (settings.out / "report.html").string() << '\n';
    return 0;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: out of memory. Split the table by key, or lower --nets or --width\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return interrupt.requested() ? apps::Interrupt::exit_code : 1;
}

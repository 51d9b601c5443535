#include "forecast/command.hpp"

#include <iostream>

#include "forecast/files.hpp"
#include "support/interrupt.hpp"
#include "table/flags.hpp"

namespace forecast {
namespace {

void add_flags(CLI::App& app, Paths& paths, Settings& settings) {
  const auto path = [&](const char* flag, std::filesystem::path& field, const char* help) {
    return app.add_option_function<std::string>(
        flag, [&field](const std::string& text) { field = text; }, help);
  };
  path("history", paths.history, "CSV file with a row for each series and time")->required();
  path("--future", paths.future, "CSV file of the rows to forecast: keys, time, features");
  path("--out", paths.out, "Folder for the forecasts, the report and the models")->required();
  path("--resume", paths.resume, "Train the models in this folder further");
  csv::add_flags(app, options_of(settings));
  path("--predict", paths.resume, "Use the models in this folder without training")
      ->each([&](const std::string&) { settings.epochs = 0; })
      ->excludes("--resume", "--epochs");
  // Python's command takes this flag out before it calls the program.
  const auto lacks_parquet = [](const std::string&) {
    throw CLI::ValidationError("--parquet",
                               "only the manynets-forecast that pip installs writes Parquet");
  };
  app.add_option_function<std::string>(
      "--parquet", lacks_parquet,
      "Also write the forecasts to this Parquet file, if pip installed the program");
  app.add_flag_callback("--quiet", [&] { settings.progress = false; }, "Show no progress");
}

}  // namespace

int command(int argc, char** argv) {
  Paths paths;
  Settings settings{.progress = true};
  CLI::App app("Trains small nets for each series of a table, and forecasts them all.");
  add_flags(app, paths, settings);
  CLI11_PARSE(app, argc, argv);

  const apps::Interrupt interrupt;
  settings.stop = interrupt.flag();
  try {
    std::cout << forecast_files(paths, settings).text(csv::command_line) << "\nSee "
              << (paths.out / forecasts_file).string() << " and "
              << (paths.out / page_file).string() << '\n';
    return 0;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: out of memory. Split the table by key, or lower --nets or --width\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return interrupt.requested() ? apps::Interrupt::exit_code : 1;
}

}  // namespace forecast

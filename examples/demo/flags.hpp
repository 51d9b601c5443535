// The demo's command line.
#pragma once

#include <CLI/CLI.hpp>

#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "demo/tables.hpp"
#include "support/gpu.hpp"
#include "table/flags.hpp"
#include "table/time_column.hpp"

namespace demo {

struct Flags {
  int products = 30'000;
  int epochs = 7;
  int threads = 0;
  bool gpu = false;
  std::filesystem::path table;
  csv::Columns columns;
  csv::Options reading;
  std::string train_until;

  void add_to(CLI::App& app) {
    auto* file = app.add_option("table", table, "A long CSV table, in place of generated sales");
    app.add_option("--products", products, "Products to generate")
        ->check(CLI::Range(1, 1'000'000))
        ->capture_default_str()
        ->excludes(file);
    app.add_option("--epochs", epochs, "Passes over each product's rows")
        ->check(CLI::Range(1, 100'000))
        ->capture_default_str();
    app.add_option("--threads", threads, "Threads; by default all")->check(CLI::Range(1, 4096));
    apps::add_gpu_flag(app, gpu);
    csv::add_flags(app, columns, reading);
    app.add_option("--train-until", train_until,
                   "The last time to train on; by default 80% of each series")
        ->needs(file);
    for (const char* flag : {"--time", "--target"}) file->needs(app.get_option(flag)->needs(file));
  }
};

/// Reads --train-until as a cell of the table's time column.
inline std::int64_t last_training_time(const Flags& flags, const csv::Table& table) {
  csv::TimeColumn column(
      "--train-until", {.likely_dates = table.dates, .likely_weeks = table.time_style.is_weekly()});
  const auto time = column.read(flags.train_until, 1);
  if (time) column.settle();
  if (!time || column.style().is_calendar() != table.time_style.is_calendar()) {
    throw csv::Error("--train-until must be a time like the table's, such as " +
                     table.time_style.format(table.series[0].times[0]));
  }
  return column.resolve(*time);
}

inline std::vector<Product> read_products(const Flags& flags) {
  csv::Table table = csv::read_table(flags.table, flags.columns, flags.reading);
  for (const auto& warning : table.warnings) std::cerr << "warning: " << warning.words() << '\n';
  const std::int64_t until = flags.train_until.empty() ? 0 : last_training_time(flags, table);
  std::vector<Product> products;
  products.reserve(table.series.size());
  const auto calendars = forecast::infer_calendars(table, nullptr, {.has_step_flag = false});
  for (csv::Series& series : table.series) {
    const std::int64_t usual = series.times[(series.times.size() - 1) * 4 / 5];
    products.push_back(from_table(series, static_cast<Eigen::Index>(table.width),
                                  *calendars.of_series[products.size()],
                                  flags.train_until.empty() ? usual : until));
    series = {};
  }
  return products;
}

}  // namespace demo

// The tables that a run gives, and their CSV files.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "forecast/report/outcome.hpp"

namespace forecast {

/// One of the three is filled. A number is finite, or else NaN for none.
struct SheetColumn {
  std::string name;
  std::vector<float> numbers = {};
  std::vector<std::int64_t> counts = {};
  std::vector<std::string> texts = {};
};

/// The columns that follow the keys and times, which each front end takes from its own table.
using Sheet = std::vector<SheetColumn>;

struct CrossValidation {
  struct Row {
    std::size_t source;
    std::int64_t origin, step;  ///< indices in the source's calendar
  };

  std::vector<Row> rows = {};  ///< by series, origin and step; only those with a known target
  Sheet sheet = {};            ///< the target, and then the columns of the forecasts
  std::string summary = {};
  csv::Diagnostics warnings = {};  ///< on the table and on these forecasts
};

/// The names of the columns that give a cross-validation's origin.
csv::Key origin_columns(const csv::Table& history);

Sheet forecasts_sheet(std::span<const double> levels, std::span<const Result> results);
Sheet series_sheet(const Outcome& outcome);

void write_forecasts(const Outcome& outcome, const Sheet& sheet, std::ostream& out);
void write_cross_validation(const Outcome& outcome, const CrossValidation& validation,
                            std::ostream& out);
void write_series(const Outcome& outcome, const Sheet& sheet, std::ostream& out);

}  // namespace forecast

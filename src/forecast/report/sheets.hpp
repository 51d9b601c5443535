// The two tables that a run gives, and their CSV files.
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

Sheet forecasts_sheet(const Outcome& outcome);
Sheet series_sheet(const Outcome& outcome);

void write_forecasts(const Outcome& outcome, const Sheet& sheet, std::ostream& out);
void write_series(const Outcome& outcome, const Sheet& sheet, std::ostream& out);

}  // namespace forecast

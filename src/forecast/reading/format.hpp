// What is saved of how a table was read, so that later ones are read the same way.
#pragma once

#include <string>
#include <vector>

#include "forecast/settings.hpp"
#include "table/options.hpp"

namespace forecast {

struct Format {
  Layout layout = {};
  csv::DateOrder dates = csv::DateOrder::Detect;
  csv::DecimalMark decimal = csv::DecimalMark::Detect;
  csv::Duplicates duplicates = csv::Duplicates::Refuse;
  bool wide = false;
  bool text_as_missing = false;
  bool skip_undated = false;
  bool skips_hours = false;                   ///< Calendar::skips_hours
  std::vector<csv::Encoding> encodings = {};  ///< one for each feature
  std::string timezone = {};
};

}  // namespace forecast

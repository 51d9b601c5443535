// What is saved of how a table was read, so that later ones are read the same way.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "forecast/reading/input.hpp"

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

/// `resumed`: the run goes on from earlier models.
Format format_of(const Settings& settings, const Input& input, bool resumed);

/// Fills in the options of reading that were not given.
void inherit_format(Settings& settings, const Format& saved);

/// Makes the reader keep the blanks around a key that has them.
void note_padding(const csv::Key& key, csv::Options& options);

/// How to read the rows to forecast, given the history and its `options`.
csv::Options future_options(csv::Options options, const csv::Table& history);

/// What `time` is in this table, if it was saved as a plain number such as 202453 but the table's
/// cells of that kind are dates.
std::optional<std::int64_t> as_date(std::int64_t time, const Input& input);

}  // namespace forecast

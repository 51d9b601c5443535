// Reads the user's files, in the way that saved models' tables were read.
#pragma once

#include <cstdint>
#include <optional>

#include "forecast/reading/format.hpp"
#include "forecast/reading/input.hpp"

namespace forecast {

/// Fills in the reading flags that were not given.
void inherit_format(Settings& settings, const Format& saved);

/// Makes the reader keep the spaces around a key that has them.
void note_padding(const csv::Key& key, csv::Options& options);

/// How to read the rows to forecast, given how the history was read.
csv::Options future_options(const Settings& settings, const csv::Table& history);

Input read_input(const Settings& settings);

Format format_of(const Settings& settings, const Input& input);

/// What `time` is in this table, if it was saved as a plain number such as 202453 but the table's
/// cells of that kind are dates.
std::optional<std::int64_t> as_date(std::int64_t time, const Input& input);

}  // namespace forecast

// Reads tables from text, and shows what was read.
#pragma once

#include <ctime>
#include <sstream>
#include <string>

#include "table/table.hpp"

namespace testing {

inline csv::Table read(const std::string& text, const csv::Options& options = {},
                       const csv::Columns& columns = {{"id"}, "t", "y"}) {
  std::istringstream in(text);
  return csv::read_table(in, columns, options);
}

/// Everything that was read, as one comparable text.
inline std::string dump(const csv::Table& table) {
  std::ostringstream out;
  for (const auto& series : table.series) {
    out << csv::label(series.key) << ':';
    for (const auto time : series.times) out << ' ' << time;
    for (const float value : series.values) out << ' ' << value;
    out << '\n';
  }
  return out.str();
}

inline std::int64_t utc(int year, int month, int day, int hour = 0, int minute = 0) {
  std::tm fields{};
  fields.tm_year = year - 1900;
  fields.tm_mon = month - 1;
  fields.tm_mday = day;
  fields.tm_hour = hour;
  fields.tm_min = minute;
  return timegm(&fields);
}

inline std::string warnings(const csv::Table& table) {
  std::string all;
  for (const auto& warning : table.warnings) all += warning.words() + '\n';
  return all;
}

}  // namespace testing

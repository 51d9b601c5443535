// A data frame's columns, and the table that the program would have read from them.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "table/table.hpp"

namespace forecast::python {

/// The target or a feature: numbers, or for each row one of `texts`.
struct Column {
  std::span<const float> numbers;
  std::span<const std::int64_t> codes;
  std::vector<std::string> texts;
  bool categories = false;  ///< even if the texts are numbers
};

struct Frame {
  std::string name;  ///< of the argument, for messages
  csv::Columns columns;
  std::vector<std::string> time_columns;
  std::vector<csv::Key> keys;
  std::span<const std::int64_t> groups;  ///< for each row, one of `keys`
  /// For each row one of `time_cells`, or if there are none, seconds since 1970 in UTC.
  std::span<const std::int64_t> times;
  std::vector<std::vector<std::string>> time_cells;
  std::vector<csv::Offset> zone;  ///< empty if the seconds have none
  std::vector<Column> values;

  bool has_seconds() const { return time_cells.empty(); }
};

struct Reading {
  csv::Table table;
  std::map<csv::Key, std::size_t> groups;  ///< of the table's keys
  /// Under `keep_time_text`: where each of the frame's rows is among those of its series.
  std::vector<std::size_t> positions;
};

/// Makes the reader keep whatever blanks are around this key.
void keep_padding(const csv::Key& key, csv::Options& options);

/// Throws csv::Error, whose "line" is the row from 1.
Reading read_frame(const Frame& frame, const csv::Options& options);

}  // namespace forecast::python

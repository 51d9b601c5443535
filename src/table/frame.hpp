// A data frame's columns, and the table that a file of them would give.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "table/table.hpp"

namespace csv {

/// The target or a feature: numbers, or for each row one of `texts`.
struct FrameColumn {
  std::span<const float> numbers;
  std::span<const std::int64_t> codes;
  std::vector<std::string> texts;
  bool categories = false;  ///< even if the texts are numbers
};

struct Frame {
  std::string name;  ///< of the argument, for messages
  Columns columns;
  std::vector<std::string> time_columns;
  std::vector<Key> keys;
  std::span<const std::int64_t> groups;  ///< for each row, one of `keys`
  /// For each row one of `time_cells`, or if there are none, seconds since 1970 in UTC.
  std::span<const std::int64_t> times;
  std::vector<std::vector<std::string>> time_cells;
  std::vector<Offset> zone;  ///< empty if the seconds have none
  std::vector<FrameColumn> values;

  bool has_seconds() const { return time_cells.empty(); }
};

/// Where a frame's rows went in its table.
struct FrameIndex {
  std::map<Key, std::size_t> groups;  ///< of the table's keys
  /// Under `keep_time_text`: where each of the frame's rows is among those of its series.
  std::vector<std::size_t> positions;
};

/// Throws Error.
Table read_frame(const Frame& frame, const Options& options, FrameIndex& index);

}  // namespace csv

// A long table (key columns, a time column, numbers), grouped by key and sorted by time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "table/options.hpp"
#include "table/time.hpp"

namespace csv {

/// From `time` on, a series' clock is `seconds` ahead of UTC.
struct Offset {
  std::int64_t time = 0;
  int seconds = 0;

  bool operator==(const Offset&) const = default;
};

struct Series {
  Key key;                          ///< in UTF-8, one text for each key column
  std::vector<std::int64_t> times;  ///< rising; plain numbers, or seconds since 1970 in UTC
  /// Row by row: the target if one was asked for, then the features. NaN where a cell is missing.
  std::vector<float> values;
  std::vector<std::string> time_text;  ///< if Options::keep_time_text is set
  std::vector<Offset> offsets;  ///< rising; none if the clock is UTC or the file names no zone
  /// In their place, those of a zone that is known by name, which also run into the future.
  std::shared_ptr<const std::vector<Offset>> named_zone = {};
};

struct Table {
  Columns columns;             ///< as the header spells them
  std::size_t width = 0;       ///< values in a row, of which a text feature has several
  std::vector<Series> series;  ///< in the order of key_less()
  TimeStyle time_style;
  char separator = ',';
  DecimalMark decimal = DecimalMark::Detect;  ///< still Detect if no cell told
  DateOrder dates = DateOrder::Detect;
  std::uint64_t rows = 0;
  std::uint64_t skipped_rows = 0;  ///< under Options::skip_undated
  std::uint64_t text_cells = 0;    ///< under Options::text_as_missing
  bool wide = false;
  std::vector<std::string> time_columns;  ///< the parts of `columns.time`
  std::vector<Encoding> encodings;        ///< one for each feature
  Diagnostics warnings;                   ///< sentences on what may have been misread or lost
  Diagnostics notes;                      ///< sentences on how the cells were read
};

/// Merges the rows of a series that share a time, by a rule other than `Refuse`.
void merge_rows(const Table& table, Series& series, Duplicates rule);

/// Orders keys column by column, with H2 before H10.
bool key_less(const Key& a, const Key& b);

/// The key's parts joined by " / ".
std::string label(const Key& key);

/// Reads in one pass, so `in` may be a pipe. Throws Error.
Table read_table(std::istream& in, const Columns& columns, const Options& options = {});
Table read_table(const std::filesystem::path& path, const Columns& columns,
                 const Options& options = {});

}  // namespace csv

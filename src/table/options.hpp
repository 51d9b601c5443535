// What to read from a long table, and how to settle what its text leaves open.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "table/diagnostic.hpp"

namespace csv {

enum class DecimalMark { Detect, Point, Comma };
/// `Numbers` to `Unix` say what a time such as 202401 or 45292 is: a plain number, a month, a week,
/// one of a year's 13 periods, a spreadsheet's serial day, or seconds or milliseconds since 1970.
enum class DateOrder {
  Detect,
  DayFirst,
  MonthFirst,
  Numbers,
  Months,
  Weeks,
  Periods,
  Serial,
  Unix,
  YearFirst
};
enum class Duplicates { Refuse, Sum, Mean, First, Last };

// The names of their values, in options and in saved models.
inline constexpr std::array decimal_mark_names{"", "point", "comma"};
inline constexpr std::array date_order_names{"",       "day-first", "month-first", "numbers",
                                             "months", "weeks",     "periods",     "excel",
                                             "unix",   "year-first"};
inline constexpr std::array duplicates_names{"", "sum", "mean", "first", "last"};

using Key = std::vector<std::string>;

/// How a feature's cells become number columns.
struct Encoding {
  static constexpr std::size_t most_levels = 200;

  /// A text feature's values, commonest first. Each has a column of 0 and 1, and those past
  /// `most_columns` share the last. None: the feature is a number.
  std::vector<std::string> levels = {};
  bool percent = false;
  std::size_t most_columns = most_levels;  ///< saved models may read fewer

  std::size_t columns() const { return std::clamp<std::size_t>(levels.size(), 1, most_columns); }
  bool operator==(const Encoding&) const = default;
};

struct Limits {
  std::uint64_t file_bytes = std::uint64_t{32} << 30;
  std::size_t line_bytes = std::size_t{1} << 20;
  std::size_t columns = 16'384;
  std::size_t key_bytes = 1'024;
  std::size_t series = 5'000'000;
  std::uint64_t cells = 2'000'000'000;  ///< in the time and number columns that are asked for
  std::size_t lines_above_header = 100;
};

/// Column names match whatever their letter case and spacing.
struct Columns {
  std::vector<std::string> keys = {};  ///< none: the table is one series
  std::string time = {};               ///< or several, such as "year,month"
  std::string target = {};             ///< empty: the table has none
  std::vector<std::string> features = {};
};

struct Series;

struct Options {
  DecimalMark decimal = DecimalMark::Detect;
  DateOrder dates = DateOrder::Detect;
  Duplicates duplicates = Duplicates::Refuse;
  bool text_as_missing = false;
  bool skip_undated = false;
  bool keep_time_text = false;  ///< fills Series::time_text
  /// What another file of the same origin turned out to use; they settle what this one does not.
  DecimalMark likely_decimal = DecimalMark::Detect;
  DateOrder likely_dates = DateOrder::Detect;
  bool likely_weeks = false;  ///< 202402 is a week, not a month
  Limits limits = {};
  /// Also called while a pipe is silent, so that it can stop the reading by throwing.
  std::function<void(std::uint64_t bytes_read)> on_progress = {};
  bool wide = false;  ///< a column for each time
  /// More of what the other file used.
  bool likely_wide = false;
  int likely_year = 0;                   ///< two-digit years lie near it
  std::vector<Encoding> encodings = {};  ///< one for each feature; none: taken from the cells
  std::set<Key> padded_keys = {};        ///< these keep the spaces inside their quotes
  std::string encoding = {};             ///< by iconv's name; empty for UTF-8
  std::string timezone = {};             ///< such as Europe/Berlin
  /// Gets each series, with so many values to a row, before `duplicates` merges any of its rows.
  std::function<void(Series&, std::size_t width)> before_merging = {};
};

}  // namespace csv

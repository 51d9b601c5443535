// What to read from a long table, and how to settle what its text leaves open.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace csv {

/// A file that cannot be read. The message names the place, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class DecimalMark { Detect, Point, Comma };
/// `Numbers` stops 20240131 and 202401 from being taken for dates.
enum class DateOrder { Detect, DayFirst, MonthFirst, Numbers };
enum class Duplicates { Refuse, Sum, Mean, First, Last };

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
  std::string time = {};
  std::string target = {};  ///< empty: the table has none
  std::vector<std::string> features = {};
};

struct Options {
  DecimalMark decimal = DecimalMark::Detect;   ///< --decimal
  DateOrder dates = DateOrder::Detect;         ///< --dates
  Duplicates duplicates = Duplicates::Refuse;  ///< --duplicates
  bool text_as_missing = false;                ///< --text-as-missing
  bool skip_undated = false;                   ///< --skip-undated
  bool keep_time_text = false;                 ///< fills Series::time_text
  /// What another file of the same origin turned out to use; they settle what this one does not.
  DecimalMark likely_decimal = DecimalMark::Detect;
  DateOrder likely_dates = DateOrder::Detect;
  bool likely_weeks = false;  ///< 202402 is a week, not a month
  Limits limits = {};
  std::function<void(std::uint64_t bytes_read)> on_progress = {};
};

}  // namespace csv

// Times as seconds since 1970, and how to write them in a column's own spelling.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/text.hpp"

namespace csv {

inline constexpr std::int64_t seconds_per_day = 86'400;

constexpr std::int64_t floor_divide(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0); }

constexpr std::int64_t floor_modulo(std::int64_t a, std::int64_t b) {
  return a - floor_divide(a, b) * b;
}

inline std::chrono::sys_days day_of(std::int64_t seconds) {
  return std::chrono::sys_days(std::chrono::days(floor_divide(seconds, seconds_per_day)));
}

inline std::int64_t seconds_of(std::chrono::sys_days day) {
  return std::int64_t{day.time_since_epoch().count()} * seconds_per_day;
}

inline int year_of(std::int64_t seconds) {
  return static_cast<int>(std::chrono::year_month_day(day_of(seconds)).year());
}

/// Two digits mean 1969 to 2068, as in POSIX.
constexpr int full_year(int digits) { return digits + (digits < 69 ? 2000 : 1900); }

/// Days since the first of January.
inline int day_of_year(std::chrono::sys_days day) {
  using namespace std::chrono;
  return static_cast<int>((day - sys_days(year_month_day(day).year() / 1 / 1)).count());
}

/// Day 0 of a spreadsheet's serial days, 1899-12-30.
inline constexpr std::int64_t serial_epoch = -25'569 * seconds_per_day;

/// Seconds from 1970 to the start of that day, if there is such a day.
inline std::optional<std::int64_t> civil_seconds(int year, int month, int day) {
  if (month < 1 || month > 12 || day < 1 || day > 31) return {};
  const auto date = std::chrono::year(year) / month / day;
  return date.ok() ? std::optional(seconds_of(date)) : std::nullopt;
}

/// The Thursday of a day's week, whose year is the week's under ISO 8601.
inline std::chrono::sys_days thursday_of(std::chrono::sys_days day) {
  return day + std::chrono::days(4 - static_cast<int>(std::chrono::weekday(day).iso_encoding()));
}

/// A week, or a fiscal period, by its number.
struct Week {
  int year = 0;
  int number = 0;  ///< 0 to 53
};

inline Week iso_week(std::int64_t seconds) {
  const auto thursday = thursday_of(day_of(seconds));
  return {year_of(seconds_of(thursday)), day_of_year(thursday) / 7 + 1};
}

/// The Monday of that ISO week. So that every label has a time of its own, a week 53 that ISO lacks
/// is the Thursday of week 52, and week 0 is the Saturday before week 1.
inline std::int64_t week_seconds(Week week) {
  using namespace std::chrono;
  const sys_days thursday = thursday_of(year(week.year) / 1 / 4) + weeks(week.number - 1);
  if (week.number == 0) return seconds_of(thursday + days(2));
  return seconds_of(thursday - days(year_of(seconds_of(thursday)) == week.year ? 3 : 7));
}

/// The inverse of week_seconds().
inline Week week_of(std::int64_t seconds) {
  const std::chrono::weekday day(day_of(seconds));
  const Week week = iso_week(seconds);
  if (day == std::chrono::Saturday && week.number >= 52) return {week.year + 1, 0};
  return day == std::chrono::Thursday && week.number == 52 ? Week{week.year, 53} : week;
}

/// Stand between the cells of joined time columns, and before a cell whose column's name says that
/// it counts weeks, quarters or periods.
namespace mark {
inline constexpr char cell = '\x1F';
inline constexpr char week = '\x1E';
inline constexpr char quarter = '\x1D';
inline constexpr char period = '\x1C';
}  // namespace mark

/// The cells of a time that spans several columns.
inline std::vector<std::string> time_cells(std::string_view text) {
  std::vector<std::string> cells(1);
  for (const char c : text) {
    if (c == mark::cell) cells.emplace_back();
    if (c < mark::period || c > mark::cell) cells.back() += c;
  }
  return cells;
}

/// Those cells for a message.
inline std::string time_phrase(std::string_view text) {
  std::string out;
  for (const std::string& cell : time_cells(text)) out += (out.empty() ? "" : " ") + cell;
  return out;
}

inline constexpr auto month_names =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});

/// How a column spells its times.
struct TimeStyle {
  /// Empty if the times are plain numbers. Beside strftime's codes, %q is the quarter, %Q Unix
  /// milliseconds, %N the next year, %: and %o are offsets like +01:00 and +01, and %. or %, is a
  /// serial day with that decimal mark. What follows %> describes the end of a range.
  std::string pattern = {};
  int offset = 0;  ///< the latest
  bool pad_date = true;
  bool pad_hour = true;
  bool hour_24 = false;     ///< midnight is the end of a day
  bool zoned = false;       ///< the cells name an offset or UTC, or --timezone does
  bool periods = false;     ///< %V counts fiscal periods
  std::int64_t start = 0;   ///< the time of the cell that gave the pattern, which is a late one
  std::int64_t length = 0;  ///< from there to the end of that cell's range
  std::string prefix = {};  ///< before every time, such as the d_ of d_1
  bool in_utc = false;      ///< the cells are in UTC, whichever clock their series follow

  bool is_calendar() const { return !pattern.empty(); }
  bool is_weekly() const { return has("V") && !has("u"); }

  /// Whether the pattern has any of these codes.
  bool has(std::string_view codes) const {
    for (std::size_t i = 0; i + 1 < pattern.size(); ++i) {
      if (pattern[i] != '%') continue;
      ++i;
      if (codes.find(pattern[i]) != std::string_view::npos) return true;
    }
    return false;
  }

  std::string format(std::int64_t time) const {
    return time_phrase(spell(time, offset, time + length));
  }

  /// The text for time_cells(), on a clock `ahead` of UTC. A range runs to `end`.
  std::string spell(std::int64_t time, int ahead, std::int64_t end) const {
    if (!is_calendar()) return prefix + std::to_string(time);
    if (in_utc) ahead = 0;
    std::string out = prefix;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] != '%') {
        out += pattern[i];
      } else if (pattern[++i] == '>') {
        time = end;
      } else {
        out += field(pattern[i], time + ahead, ahead);
      }
    }
    return out;
  }

 private:
  static std::string two(std::int64_t value, bool pad = true) {
    return (pad && value < 10 ? "0" : "") + std::to_string(value);
  }

  /// Six decimals tell the seconds apart.
  static std::string serial(std::int64_t local, char decimal) {
    const std::int64_t clock = floor_modulo(local, seconds_per_day);
    std::string out = std::to_string(floor_divide(local - serial_epoch, seconds_per_day));
    if (clock == 0) return out;
    const std::int64_t millionths = (clock * 1'000'000 + seconds_per_day / 2) / seconds_per_day;
    out += decimal + std::to_string(1'000'000 + millionths).substr(1);
    return out.erase(out.find_last_not_of('0') + 1);
  }

  std::string field(char code, std::int64_t local, int ahead) const {
    using namespace std::chrono;
    const sys_days today = day_of(hour_24 ? local - 1 : local);
    const year_month_day date(today);
    const unsigned month = static_cast<unsigned>(date.month());
    const std::int64_t clock = local - seconds_of(today);
    const auto week = [&] { return has("u") ? iso_week(local) : week_of(local); };
    const auto year = [&] { return has("V") ? week().year : static_cast<int>(date.year()); };
    const auto zone_hours = [&] { return (ahead < 0 ? '-' : '+') + two(std::abs(ahead) / 3600); };
    // clang-format off
    switch (code) {
      case 'Y': return two(year() / 100) + two(year() % 100);
      case 'y': return two(year() % 100);
      case 'N': return two((year() + 1) % 100);
      case 'q': return std::to_string((month + 2) / 3);
      case 'm': return two(month, pad_date);
      case 'b': return std::string(month_names[month - 1].substr(0, 3));
      case 'B': return std::string(month_names[month - 1]);
      case 'V': return two(week().number, pad_date);
      case 'u': return std::to_string(weekday(today).iso_encoding());
      case 'j': return std::to_string(1001 + day_of_year(today)).substr(1);
      case 'd': return two(static_cast<unsigned>(date.day()), pad_date);
      case 'H': return two(clock / 3600, pad_hour);
      case 'I': return two((clock / 3600 + 11) % 12 + 1, pad_hour);
      case 'p': return clock < seconds_per_day / 2 ? "AM" : "PM";
      case 'M': return two(clock / 60 % 60);
      case 'S': return two(clock % 60);
      case 's': return std::to_string(local);
      case 'Q': return std::to_string(1000 * local);
      case 'o': return zone_hours();
      case 'z': return zone_hours() + two(std::abs(ahead) / 60 % 60);
      case ':': return zone_hours() + ':' + two(std::abs(ahead) / 60 % 60);
      default: return serial(local, code);
    }
    // clang-format on
  }
};

}  // namespace csv

// Dates and timestamps: reading their spellings, and writing new ones in the same spelling.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/csv/text.hpp"

namespace csv {

inline constexpr std::int64_t seconds_per_day = 86'400;

constexpr std::int64_t floor_divide(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0); }

inline std::chrono::sys_days day_of(std::int64_t seconds) {
  return std::chrono::sys_days(std::chrono::days(floor_divide(seconds, seconds_per_day)));
}

inline std::int64_t seconds_of(std::chrono::sys_days day) {
  return std::int64_t{day.time_since_epoch().count()} * seconds_per_day;
}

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

/// Seconds from 1970 to the Monday of that ISO week, if there is such a week.
inline std::optional<std::int64_t> week_seconds(int year, int week) {
  using namespace std::chrono;
  const sys_days thursday = thursday_of(std::chrono::year(year) / 1 / 4) + weeks(week - 1);
  if (year_month_day(thursday).year() != std::chrono::year(year)) return {};
  return seconds_of(thursday - days(3));
}

inline constexpr auto month_names =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});

/// A cell taken apart. In `pattern`, %1 and %2 are a day and a month in an order still unknown,
/// %q is the quarter, and the other codes are strftime's; the rest is literal.
struct Timestamp {
  int year = 0;
  int month = 1;  ///< or %1
  int day = 1;    ///< or %2
  int week = 0;
  int seconds = 0;  ///< since midnight
  int offset = 0;   ///< seconds ahead of UTC
  bool open_order = false;
  bool short_date = false;  ///< a day or month has one digit
  bool short_hour = false;
  std::string pattern;
};

/// Reads a date, then an optional time of day, then an optional offset.
class TimestampParser {
 public:
  static std::optional<Timestamp> parse(std::string_view text) {
    TimestampParser parser(text);
    if (!parser.date() || !parser.clock() || !parser.rest_.empty()) return {};
    return std::move(parser.stamp_);
  }

 private:
  explicit TimestampParser(std::string_view text) : rest_(text) {}

  template <class Test>
  std::size_t run(Test test) const {
    return static_cast<std::size_t>(std::ranges::find_if_not(rest_, test) - rest_.begin());
  }

  /// Takes a number of `least` to `most` digits.
  bool number(std::size_t least, std::size_t most, std::string_view code, int& value) {
    const std::size_t digits = run(is_digit);
    if (digits < least || digits > most) return false;
    value = 0;
    for (const char c : rest_.substr(0, digits)) value = 10 * value + (c - '0');
    take(digits, code);
    return true;
  }

  bool day_or_month(std::string_view code, int& value) {
    stamp_.short_date |= run(is_digit) == 1;
    return number(1, 2, code, value);
  }

  /// Two digits mean 1969 to 2068, as in POSIX.
  bool year() {
    if (number(4, 4, "%Y", stamp_.year)) return true;
    if (!number(2, 2, "%y", stamp_.year)) return false;
    stamp_.year += stamp_.year < 69 ? 2000 : 1900;
    return true;
  }

  void take(std::size_t count, std::string_view code) {
    stamp_.pattern += code;
    rest_.remove_prefix(count);
  }

  bool one_of(std::string_view characters) {
    if (rest_.empty() || characters.find(rest_.front()) == std::string_view::npos) return false;
    take(1, rest_.substr(0, 1));
    return true;
  }

  bool gap() {
    if (!one_of("-/., ")) return false;
    one_of(" ");
    return true;
  }

  bool word(std::string_view expected, std::string_view code) {
    if (!std::ranges::equal(rest_.substr(0, run(is_letter)), expected, {}, lower, lower)) {
      return false;
    }
    take(expected.size(), code);
    return true;
  }

  bool month_name() {
    if (run(is_letter) == 0) return false;
    for (std::size_t i = 0; i < month_names.size(); ++i) {
      const std::string_view name = month_names[i];
      if (word(name.substr(0, 3), "%b") || word(name, "%B") || (i == 8 && word("Sept", "%b"))) {
        stamp_.month = static_cast<int>(i) + 1;
        return true;
      }
    }
    return false;
  }

  bool quarter() {
    int value = 0;
    if (!number(1, 1, "%q", value)) return false;
    stamp_.month = 3 * value - 2;
    return true;
  }

  bool date() {
    if (number(4, 4, "%Y", stamp_.year)) return after_year();
    if (one_of("Qq")) return quarter() && gap() && year();
    if (month_name()) {  // Jan 2024, Jan-24, Jan 31, 2024
      if (!gap()) return false;
      if (run(is_digit) == 4 || (run(is_digit) == rest_.size() && stamp_.pattern.ends_with('-'))) {
        return year();
      }
      return day_or_month("%d", stamp_.day) && gap() && year();
    }
    int first = 0;
    if (!day_or_month("%1", first) || !gap()) return false;
    if (run(is_digit) == 4) {  // 01/2024
      stamp_.pattern[1] = 'm';
      stamp_.month = first;
      return year();
    }
    if (month_name()) {  // 31 Jan 2024
      stamp_.pattern[1] = 'd';
      stamp_.day = first;
      return gap() && year();
    }
    stamp_.open_order = true;
    stamp_.month = first;
    return day_or_month("%2", stamp_.day) && gap() && year();
  }

  bool after_year() {
    const bool decimal = rest_.starts_with('.');  // 2024.5 is no month
    const bool apart = gap();
    if (one_of("Qq")) return quarter();
    if (one_of("Ww")) return number(1, 2, "%V", stamp_.week) && stamp_.week > 0;
    if (!apart && !one_of("Mm")) return false;
    if (!month_name() && !day_or_month("%m", stamp_.month)) return false;
    return (rest_.empty() && !decimal) || (gap() && day_or_month("%d", stamp_.day));
  }

  bool clock() {
    if (rest_.empty()) return true;
    if (!one_of("T") && !gap()) return false;
    int hour = 0;
    int minute = 0;
    int second = 0;
    stamp_.short_hour = run(is_digit) == 1;
    const std::size_t hour_code = stamp_.pattern.size() + 1;
    if (!number(1, 2, "%H", hour) || !one_of(":") || !number(2, 2, "%M", minute)) return false;
    if (one_of(":") && !number(2, 2, "%S", second)) return false;
    if (one_of(".,")) take(run(is_digit), std::string(run(is_digit), '0'));
    one_of(" ");
    const bool afternoon = word("PM", "%p");
    if (afternoon || word("AM", "%p")) {
      if (hour < 1 || hour > 12) return false;
      hour = hour % 12 + (afternoon ? 12 : 0);
      stamp_.pattern[hour_code] = 'I';
      one_of(" ");
    }
    stamp_.seconds = 3600 * hour + 60 * minute + second;
    return minute < 60 && second < 60 && stamp_.seconds <= seconds_per_day && zone();
  }

  bool zone() {
    if (rest_.empty() || word("Z", "Z") || word("UTC", "UTC") || word("GMT", "GMT")) return true;
    const int sign = rest_.front() == '-' ? -1 : 1;
    int hours = 0;
    int minutes = 0;
    if (!one_of("+-")) return false;
    if (number(4, 4, rest_.substr(0, 4), minutes)) {
      hours = minutes / 100;
      minutes %= 100;
    } else if (!number(2, 2, rest_.substr(0, 2), hours) ||
               (one_of(":") && !number(2, 2, rest_.substr(0, 2), minutes))) {
      return false;
    }
    stamp_.offset = sign * (3600 * hours + 60 * minutes);
    return hours < 24 && minutes < 60;
  }

  std::string_view rest_;
  Timestamp stamp_;
};

/// How a column spells its times.
struct TimeStyle {
  std::string pattern = {};  ///< as in Timestamp; empty if the times are plain numbers
  int offset = 0;
  bool pad_date = true;
  bool pad_hour = true;

  bool is_calendar() const { return !pattern.empty(); }
  bool is_weekly() const { return pattern.find("%V") != std::string::npos; }

  std::string format(std::int64_t time) const {
    if (!is_calendar()) return std::to_string(time);
    std::string out;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      out += pattern[i] == '%' ? field(pattern[++i], time + offset) : pattern.substr(i, 1);
    }
    return out;
  }

 private:
  std::string field(char code, std::int64_t local) const {
    using namespace std::chrono;
    const sys_days today = is_weekly() ? thursday_of(day_of(local)) : day_of(local);
    const year_month_day date(today);
    const unsigned month = static_cast<unsigned>(date.month());
    const std::int64_t clock = local - seconds_of(day_of(local));
    const auto two = [](std::int64_t value, bool pad = true) {
      return (pad && value < 10 ? "0" : "") + std::to_string(value);
    };
    // clang-format off
    switch (code) {
      case 'Y': return two(static_cast<int>(date.year()) / 100) + field('y', local);
      case 'y': return two(static_cast<int>(date.year()) % 100);
      case 'q': return std::to_string((month + 2) / 3);
      case 'm': return two(month, pad_date);
      case 'b': return std::string(month_names[month - 1].substr(0, 3));
      case 'B': return std::string(month_names[month - 1]);
      case 'V': return two((today - sys_days(date.year() / 1 / 1)).count() / 7 + 1);
      case 'd': return two(static_cast<unsigned>(date.day()), pad_date);
      case 'H': return two(clock / 3600, pad_hour);
      case 'I': return two((clock / 3600 + 11) % 12 + 1, pad_hour);
      case 'p': return clock < seconds_per_day / 2 ? "AM" : "PM";
      case 'M': return two(clock / 60 % 60);
      default: return two(clock % 60);
    }
    // clang-format on
  }
};

}  // namespace csv

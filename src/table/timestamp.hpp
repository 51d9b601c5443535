// Takes one date or timestamp apart, and notes its spelling.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "table/time.hpp"

namespace csv {

/// A cell taken apart. `pattern` is as in TimeStyle, but %1 and %2 are a day and a month in an
/// order still unknown, and %n is a month or a week.
struct Timestamp {
  enum class Kind { Date, OpenOrder, Numbered, Week };

  Kind kind = Kind::Date;
  int year = 0;
  int month = 1;    ///< or %1, %n or the week
  int day = 1;      ///< or %2
  int seconds = 0;  ///< since midnight
  int offset = 0;   ///< seconds ahead of UTC
  bool zoned = false;
  bool period = false;      ///< the week is a fiscal period
  bool short_year = false;  ///< its century is a guess
  bool short_date = false;  ///< a day, week or month has one digit
  bool short_hour = false;
  std::string pattern = {};
};

/// Reads a date, then an optional time of day, then an optional offset.
class TimestampParser {
 public:
  /// With `year_first`, two digits at the front are a year.
  static std::optional<Timestamp> parse(std::string_view text, bool year_first = false) {
    TimestampParser parser(text);
    parser.year_first_ = year_first;
    if (!parser.date() || !parser.clock() || !parser.rest_.empty()) return {};
    return std::move(parser.stamp_);
  }

  struct Range {
    Timestamp from, to;
    std::string_view link;
  };

  /// Two times with the same spelling, such as 2024-01-01/2024-01-07.
  static std::optional<Range> parse_range(std::string_view text, bool year_first = false) {
    constexpr std::size_t longest = 80;
    if (text.size() > longest) return {};
    for (const std::string_view link : {"/", " - ", " – ", " to ", "--", "-"}) {
      for (auto at = text.find(link); at != text.npos; at = text.find(link, at + 1)) {
        const auto from = parse(text.substr(0, at), year_first);
        const auto to = from ? parse(text.substr(at + link.size()), year_first) : std::nullopt;
        if (to && to->pattern == from->pattern) return Range{*from, *to, link};
      }
    }
    return {};
  }

 private:
  using Kind = Timestamp::Kind;

  explicit TimestampParser(std::string_view text) : rest_(text) {}

  template <class Test>
  std::size_t run(Test test) const {
    return static_cast<std::size_t>(std::ranges::find_if_not(rest_, test) - rest_.begin());
  }

  /// Takes a number of `least` to `most` digits.
  bool number(std::size_t least, std::size_t most, std::string_view code, int& value) {
    const std::size_t digits = run(is_digit);
    return digits >= least && digits <= most && fixed(digits, code, value);
  }

  /// Takes the first `digits` of a longer run.
  bool fixed(std::size_t digits, std::string_view code, int& value) {
    if (run(is_digit) < digits) return false;
    value = 0;
    for (const char c : rest_.substr(0, digits)) value = 10 * value + (c - '0');
    take(digits, code);
    return true;
  }

  bool day_or_month(std::string_view code, int& value) {
    stamp_.short_date |= run(is_digit) == 1;
    return number(1, 2, code, value);
  }

  bool year() {
    if (number(4, 4, "%Y", stamp_.year)) return true;
    if (!number(2, 2, "%y", stamp_.year)) return false;
    stamp_.year = full_year(stamp_.year);
    stamp_.short_year = true;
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

  bool one_of(char character) { return one_of({&character, 1}); }

  bool gap() {
    if (!one_of("-/.,_ ") && !one_of(mark::cell)) return false;
    one_of(" ");
    return true;
  }

  /// Takes one of `words` in any letter case, and keeps it as it is written.
  bool label(std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(
        words, [&](std::string_view text) { return word(text, rest_.substr(0, text.size())); });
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

  /// Q1, W05 or P13. False, with nothing taken, if there is no such label; `sound` is then true.
  bool part_of_year(bool& sound) {
    sound = true;
    const bool marked_quarter = one_of(mark::quarter);
    const bool marked_week = one_of(mark::week);
    stamp_.period = one_of(mark::period);
    if (label({"Q", "Qtr", "T"}) || marked_quarter) {
      one_of(" ");
      sound = number(1, 1, "%q", stamp_.month);
      stamp_.month = 3 * stamp_.month - 2;
      return true;
    }
    stamp_.period |= label({"P", "Period"});
    if (!label({"W", "Wk", "Week", "KW", "CW"}) && !marked_week && !stamp_.period) return false;
    one_of(" ");
    stamp_.kind = Kind::Week;
    const bool has_weekday = run(is_digit) == 3;
    sound = has_weekday ? fixed(2, "%V", stamp_.month) : day_or_month("%V", stamp_.month);
    sound = sound && (!stamp_.period || (stamp_.month >= 1 && stamp_.month <= 13));
    return true;
  }

  /// Makes a plain date of the day `offset` after `start`.
  void set_date(std::int64_t start, int offset) {
    const std::chrono::year_month_day date(day_of(start) + std::chrono::days(offset));
    stamp_.kind = Kind::Date;
    stamp_.year = static_cast<int>(date.year());
    stamp_.month = static_cast<int>(static_cast<unsigned>(date.month()));
    stamp_.day = static_cast<int>(static_cast<unsigned>(date.day()));
  }

  /// The 3 of 2024-W05-3.
  bool weekday() {
    one_of("-");
    int day = 0;
    if (stamp_.month > 53 || !number(1, 1, "%u", day) || day < 1 || day > 7) return false;
    const std::int64_t monday = week_seconds({stamp_.year, stamp_.month});
    const bool exists = iso_week(monday).number == stamp_.month;
    set_date(monday, day - 1);
    return exists;
  }

  /// The 031 of 2024-031.
  bool ordinal() {
    const int year = stamp_.year;
    int day = 0;
    if (!number(3, 3, "%j", day)) return false;
    set_date(*civil_seconds(year, 1, 1), day - 1);
    return stamp_.year == year;
  }

  bool fiscal_year() {
    if (!label({"FY"})) return false;
    one_of(" ");
    return true;
  }

  bool date() {
    if (fiscal_year()) return year() && (rest_.empty() || after_year());
    if (number(4, 4, "%Y", stamp_.year)) return after_year();
    if (year_first_ && year()) return after_year();
    if (const std::size_t digits = run(is_digit); digits == 7 || digits == 8) {  // 20240131T1305
      fixed(4, "%Y", stamp_.year);
      if (digits == 7) return ordinal();
      return fixed(2, "%m", stamp_.month) && fixed(2, "%d", stamp_.day);
    }
    if (bool sound = true; part_of_year(sound)) {  // Q1 2024, W05 FY24
      if (!sound || !gap()) return false;
      fiscal_year();
      return year();
    }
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
      stamp_.pattern[1] = 'n';
      stamp_.kind = Kind::Numbered;
      stamp_.month = first;
      return year();
    }
    if (month_name()) {  // 31 Jan 2024
      stamp_.pattern[1] = 'd';
      stamp_.day = first;
      return gap() && year();
    }
    stamp_.kind = Kind::OpenOrder;
    stamp_.month = first;
    return day_or_month("%2", stamp_.day) && gap() && year();
  }

  bool after_year() {
    const bool decimal = rest_.starts_with('.');  // 2024.5 is no month
    const bool apart = gap();
    if (bool sound = true; part_of_year(sound)) {
      return sound && (rest_.empty() || (stamp_.kind == Kind::Week && weekday()));
    }
    if (apart && !decimal && run(is_digit) == 3) return ordinal();
    if (!apart && !one_of("Mm")) return false;
    const bool numbered = apart && run(is_digit) == rest_.size();
    if (numbered) stamp_.kind = Kind::Numbered;
    if (!month_name() && !day_or_month(numbered ? "%n" : "%m", stamp_.month)) return false;
    return (rest_.empty() && !decimal) || (gap() && day_or_month("%d", stamp_.day));
  }

  bool clock() {
    if (rest_.empty()) return true;
    const bool hour_suffices = one_of("T") || one_of(mark::cell);
    if (!hour_suffices && !gap()) return false;
    int hour = 0;
    int minute = 0;
    int second = 0;
    stamp_.short_hour = run(is_digit) == 1;
    const std::size_t hour_code = stamp_.pattern.size() + 1;
    const auto colon = [&] { return one_of(":") || one_of(mark::cell); };
    if (hour_suffices && run(is_digit) >= 4) {  // 1305 or 130500
      fixed(2, "%H", hour);
      fixed(2, "%M", minute);
      fixed(2, "%S", second);
    } else {
      if (!number(1, 2, "%H", hour)) return false;
      if (colon() ? !number(2 - (stamp_.pattern.back() == mark::cell), 2, "%M", minute)
                  : !hour_suffices)
        return false;
      if (colon() && !number(2, 2, "%S", second)) return false;
    }
    if (stamp_.pattern.ends_with("%S") && one_of(".,"))
      take(run(is_digit), std::string(run(is_digit), '0'));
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
    stamp_.zoned = !rest_.empty();
    if (rest_.empty() || word("Z", "Z") || word("UTC", "UTC") || word("GMT", "GMT")) return true;
    const int sign = rest_.front() == '-' ? -1 : 1;
    int hours = 0;
    int minutes = 0;
    if (rest_.front() != '+' && sign > 0) return false;
    take(1, "");
    if (number(4, 4, "%z", minutes)) {
      hours = minutes / 100;
      minutes %= 100;
    } else if (!number(2, 2, "%o", hours)) {
      return false;
    } else if (rest_.starts_with(':')) {
      stamp_.pattern.back() = ':';
      take(1, "");
      if (!number(2, 2, "", minutes)) return false;
    }
    stamp_.offset = sign * (3600 * hours + 60 * minutes);
    return hours < 24 && minutes < 60;
  }

  std::string_view rest_;
  Timestamp stamp_;
  bool year_first_ = false;
};

}  // namespace csv

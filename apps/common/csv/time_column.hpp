// A column of times. What one cell means (01/02/2024, 202402) can depend on all the others.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/csv/options.hpp"
#include "common/csv/time.hpp"

namespace csv {

/// Call read() on every cell, then settle(), then resolve() on every result of read().
class TimeColumn {
 public:
  TimeColumn(std::string name, const Options& options)
      : name_(std::move(name)), order_(options.dates), likely_(options.likely_dates) {
    if (order_ == DateOrder::Numbers || likely_ == DateOrder::Numbers) compact_ = {};
    if (options.likely_weeks) compact_.months = false;
  }

  /// A provisional time, or nothing if `text` is not a time.
  std::optional<std::int64_t> read(std::string_view text, std::uint64_t line) {
    if (const auto number = whole_number(text)) return read_number(*number, text, line);
    auto& recent = recent_[std::hash<std::string_view>()(text) % recent_.size()];
    if (recent.first != text) recent = std::pair(std::string(text), read_date(text, line));
    return recent.second;
  }

  void settle() {
    if (first_number_.line != 0 && first_date_.line != 0) {
      fail(first_number_, "is a number, but line " + std::to_string(first_date_.line) +
                              " has the date " + shown(first_date_.text) + ". Write them alike");
    }
    if (first_number_.line != 0) {
      style_.pattern = compact_.days ? "%Y%m%d" : compact_.months ? "%Y%m" : "";
      if (!style_.is_calendar() && compact_.weeks) style_.pattern = "%Y%V";
      if (!style_.is_calendar()) order_ = DateOrder::Numbers;
    }
    if (first_open_.line == 0) return;
    if (order_ == DateOrder::Detect) order_ = likely_;
    if (order_ != DateOrder::DayFirst && order_ != DateOrder::MonthFirst) {
      fail(first_open_,
           "could have the day or the month first, and no other line tells. Give "
           "--dates day-first or --dates month-first");
    }
    const bool day_first = order_ == DateOrder::DayFirst;
    for (std::size_t i = 1; i < style_.pattern.size(); ++i) {
      char& code = style_.pattern[i];
      if (style_.pattern[i - 1] == '%' && is_digit(code)) {
        code = (code == '1') == day_first ? 'd' : 'm';
      }
    }
  }

  /// A plain number, or seconds since 1970 in UTC.
  std::int64_t resolve(std::int64_t time) const {
    if (first_number_.line != 0) {
      if (compact_.days) return *compact_day(time);
      if (compact_.months) return *compact_day(100 * time + 1);
      return compact_.weeks ? *compact_week(time) : time;
    }
    if (time < open_flag) return time;
    const auto part = [&](int shift, int bits) {
      return static_cast<int>(time >> shift & ((1 << bits) - 1));
    };
    const int first = part(24, 4);
    const int second = part(20, 4);
    const bool day_first = order_ == DateOrder::DayFirst;
    return *civil_seconds(part(28, 14), day_first ? second : first, day_first ? first : second) +
           part(0, 20) - seconds_per_day;
  }

  const TimeStyle& style() const { return style_; }
  DateOrder order() const { return order_; }

 private:
  struct Sighting {
    std::string text;
    std::uint64_t line = 0;
  };
  /// Marks a provisional time that holds the fields of a date that can be read both ways.
  static constexpr std::int64_t open_flag = std::int64_t{1} << 62;

  static void note(Sighting& first, std::string_view text, std::uint64_t line) {
    if (first.line == 0) first = {std::string(text), line};
  }

  [[noreturn]] void fail(const Sighting& cell, const std::string& fault) const {
    throw Error("line " + std::to_string(cell.line) + ", column " + shown(name_) + ": " +
                shown(cell.text) + " " + fault);
  }

  /// 12 or 12.0, of at most 15 digits so that sums and differences of times cannot overflow.
  static std::optional<std::int64_t> whole_number(std::string_view text) {
    constexpr std::int64_t limit = 1'000'000'000'000'000;
    std::int64_t value = 0;
    const char* const first = text.data();
    const auto [end, error] = std::from_chars(first, first + text.size(), value);
    if (error != std::errc() || value <= -limit || value >= limit) return {};
    text.remove_prefix(static_cast<std::size_t>(end - first));
    const bool whole =
        text.empty() || text == ".0" || text == ".00" || text == ",0" || text == ",00";
    return whole ? std::optional(value) : std::nullopt;
  }

  static std::optional<std::int64_t> compact_day(std::int64_t number) {
    if (number < 1900'00'00 || number >= 2200'00'00) return {};
    const int digits = static_cast<int>(number);
    return civil_seconds(digits / 10'000, digits / 100 % 100, digits % 100);
  }

  static std::optional<std::int64_t> compact_week(std::int64_t number) {
    if (number < 1900'00 || number >= 2200'00) return {};
    return week_seconds(static_cast<int>(number / 100), static_cast<int>(number % 100));
  }

  std::int64_t read_number(std::int64_t number, std::string_view text, std::uint64_t line) {
    note(first_number_, text, line);
    compact_.days = compact_.days && compact_day(number);
    compact_.months = compact_.months && compact_day(100 * number + 1);
    compact_.weeks = compact_.weeks && compact_week(number);
    return number;
  }

  std::optional<std::int64_t> read_date(std::string_view text, std::uint64_t line) {
    auto stamp = TimestampParser::parse(text);
    if (!stamp) {
      const std::string simpler = plain(text);
      return simpler == text ? std::nullopt : read(simpler, line);
    }
    const auto time = stamp->open_order ? read_open(*stamp, text, line) : absolute(*stamp);
    if (!time) return {};
    note(first_date_, text, line);
    style_.pad_date &= !stamp->short_date;
    style_.pad_hour &= !stamp->short_hour;
    // The fullest spelling, as some programs leave out midnight; and the latest offset.
    const auto merit = [](const std::string& pattern) {
      return std::pair(std::ranges::count(pattern, '%'), pattern.find("%B") != std::string::npos);
    };
    if (stamp->pattern != style_.pattern &&
        std::pair(merit(stamp->pattern), *time) > std::pair(merit(style_.pattern), styled_time_)) {
      style_.pattern = std::move(stamp->pattern);
      style_.offset = stamp->offset;
    }
    styled_time_ = std::max(styled_time_, *time);
    return time;
  }

  static std::optional<std::int64_t> absolute(const Timestamp& stamp) {
    const auto start = stamp.week > 0 ? week_seconds(stamp.year, stamp.week)
                                      : civil_seconds(stamp.year, stamp.month, stamp.day);
    return start ? std::optional(*start + stamp.seconds - stamp.offset) : std::nullopt;
  }

  std::optional<std::int64_t> read_open(Timestamp& stamp, std::string_view text,
                                        std::uint64_t line) {
    const auto month_first = absolute(stamp);
    std::swap(stamp.day, stamp.month);
    const auto day_first = absolute(stamp);
    if (!month_first && !day_first) return {};
    if (stamp.pattern.starts_with("%1-%2-%y") && order_ == DateOrder::Detect &&
        likely_ == DateOrder::Detect) {
      fail({std::string(text), line},
           "could have the year first or last. Write years in full, or give --dates day-first or "
           "--dates month-first");
    }
    note(first_open_, text, line);
    if (month_first && day_first) {
      return open_flag | std::int64_t{stamp.year} << 28 | stamp.day << 24 | stamp.month << 20 |
             (stamp.seconds - stamp.offset + seconds_per_day);
    }
    const DateOrder order = day_first ? DateOrder::DayFirst : DateOrder::MonthFirst;
    if (order_ == DateOrder::Detect) {
      order_ = order;
      note(proof_, text, line);
    }
    if (order_ != order) {
      fail({std::string(text), line},
           std::string("has the ") + (day_first ? "day" : "month") + " first, unlike " +
               (proof_.line == 0 ? "what --dates says"
                                 : shown(proof_.text) + " on line " + std::to_string(proof_.line) +
                                       ". Write them alike"));
    }
    return day_first ? day_first : month_first;
  }

  std::string name_;
  DateOrder order_;
  DateOrder likely_;
  struct {
    bool days, months, weeks;  ///< whether every number so far fits 20240131, 202401 or 202452
  } compact_{true, true, true};
  Sighting first_number_, first_date_, first_open_, proof_;
  /// Series share their dates, so most cells have been seen before.
  std::vector<std::pair<std::string, std::optional<std::int64_t>>> recent_{std::size_t{4096}};
  TimeStyle style_;
  std::int64_t styled_time_ = -open_flag;
};

}  // namespace csv

// A column of times. What one cell means (01/02/2024, 2024-02, 1/15/60) can depend on all the
// others.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "table/number_times.hpp"
#include "table/options.hpp"
#include "table/table.hpp"
#include "table/time_names.hpp"
#include "table/timestamp.hpp"
#include "table/year_place.hpp"

namespace csv {

/// Call read() on every cell, then settle(), then resolve() on every result of read().
class TimeColumn {
 public:
  TimeColumn(std::string name, const Options& options)
      : name_(std::move(name)),
        order_(options.dates),
        likely_(options.likely_weeks && options.likely_dates != DateOrder::Periods
                    ? DateOrder::Weeks
                    : options.likely_dates),
        likely_year_(options.likely_year),
        numbers_(expected()) {}

  /// A provisional time, or nothing if `text` is not a time.
  std::optional<std::int64_t> read(std::string_view text, std::uint64_t line) {
    // Dates mostly have a dash here, and numbers never.
    if (text.size() < 5 || text[4] != '-') {
      if (const auto number = numbers_.read(text)) {
        if (!first_number_.seen()) note(first_number_, text, line);
        if (named_months_ && (*number % 100 < 1 || *number % 100 > 12))
          note(first_no_month_, text, line);
        return number;
      }
    }
    return recall_date(text, line);
  }

  void settle() {
    if (first_number_.seen() && first_date_.seen()) {
      fail(first_number_, "is a number, but " + at_row(first_date_.line) + " has the date " +
                              shown(first_date_.text) + ". Write them alike");
    }
    style_.periods |= expected() == DateOrder::Periods;
    if (first_number_.seen()) {
      if (const Diagnostic fault = numbers_.ambiguity(); !fault.empty()) fail(first_number_, fault);
      const DateOrder found = numbers_.settle(style_, doubts_);
      if (style_.is_weekly()) refuse_odd_month();
      if (found != DateOrder::Detect) order_ = found;
      if (likely_year_ != 0) doubts_.clear();
      return;
    }
    if (!year_place_.is_last()) {
      fail(first_open_, "could have the year first or last. Give " +
                            option("dates", {"year-first"}) + ", " + day_or_month_first());
    }
    if (expected() == DateOrder::YearFirst) order_ = expected();
    settle_century();
    settle_order();
    settle_numbered();
    style_.hour_24 = saw_hour_24_ && !saw_hour_0_ && style_.has("H");
    style_.start = resolve(range_.first);
    if (style_.has(">")) style_.length = resolve(range_.second) - style_.start;
  }

  /// A plain number, or seconds since 1970 in UTC.
  std::int64_t resolve(std::int64_t time) const {
    return first_number_.seen() ? numbers_.resolve(time) : resolve_date(time);
  }

  /// Resolves the series' times, and notes their offsets.
  void resolve_all(Series& series) const {
    if (!style_.zoned) {
      for (std::int64_t& time : series.times) time = resolve(time);
      return;
    }
    std::map<std::int64_t, int> offsets;
    for (std::int64_t& time : series.times) {
      const int ahead = offset(time);
      time = resolve(time);
      offsets.emplace_hint(offsets.end(), time, ahead);
    }
    for (const auto& [time, ahead] : offsets) {
      if (series.offsets.empty() || series.offsets.back().seconds != ahead)
        series.offsets.push_back({time, ahead});
    }
    if (series.offsets.size() == 1 && series.offsets[0].seconds == 0) series.offsets.clear();
  }

  /// The seconds by which that cell's clock is ahead of UTC.
  static int offset(std::int64_t time) { return time < packed ? 0 : unpack(time).offset; }

  const TimeStyle& style() const { return style_; }
  DateOrder order() const { return order_; }
  /// Sentences on what was settled by a guess.
  const Diagnostics& doubts() const { return doubts_; }

 private:
  using Kind = Timestamp::Kind;
  struct Sighting {
    std::string text;
    std::uint64_t line = 0;

    bool seen() const { return !text.empty(); }
  };
  /// Marks a provisional time that holds a cell's fields, since its meaning is still open.
  static constexpr std::int64_t packed = std::int64_t{1} << 62;
  static constexpr std::size_t recent_places = 4096;

  static std::int64_t pack(const Timestamp& stamp) {
    return packed | std::int64_t{stamp.short_year} << 58 |
           static_cast<std::int64_t>(stamp.kind) << 56 | std::int64_t{stamp.year} << 42 |
           std::int64_t{stamp.month} << 35 | std::int64_t{stamp.day} << 29 | stamp.seconds << 12 |
           (stamp.offset / 60 + 1440);
  }

  static Timestamp unpack(std::int64_t time) {
    const auto part = [&](int shift, int bits) {
      return static_cast<int>(time >> shift & ((1 << bits) - 1));
    };
    return {.kind = static_cast<Kind>(part(56, 2)),
            .year = part(42, 14),
            .month = part(35, 7),
            .day = part(29, 6),
            .seconds = part(12, 17),
            .offset = (part(0, 12) - 1440) * 60,
            .short_year = part(58, 1) != 0};
  }

  std::int64_t absolute(Timestamp stamp) const {
    if (stamp.short_year)
      stamp.year = last_year_ - static_cast<int>(floor_modulo(last_year_ - stamp.year, 100));
    if (stamp.kind == Kind::OpenOrder && order_ == DateOrder::DayFirst)
      std::swap(stamp.day, stamp.month);
    if (stamp.kind == Kind::Numbered && numbered_ == 'N') stamp.month = 1;
    const bool week =
        stamp.kind == Kind::Week || (stamp.kind == Kind::Numbered && numbered_ == 'V');
    const std::int64_t start =
        week ? week_seconds({stamp.year, stamp.month})
             : seconds_of(std::chrono::year(stamp.year) / stamp.month / stamp.day);
    return start + stamp.seconds - stamp.offset;
  }

  DateOrder expected() const { return order_ != DateOrder::Detect ? order_ : likely_; }

  static void note(Sighting& first, std::string_view text, std::uint64_t line) {
    if (!first.seen()) first = {time_phrase(text), line};
  }

  static Diagnostic day_or_month_first() {
    return option("dates", {"day-first"}) + " or " + option("dates", {"month-first"});
  }

  [[noreturn]] void fail(const Sighting& cell, const Diagnostic& fault) const {
    throw Error(at_cell(cell.line, name_) + ": " + shown(cell.text) + " " + fault);
  }

  /// Each hash has two places, of which the first is the newer.
  std::optional<std::int64_t> recall_date(std::string_view text, std::uint64_t line) {
    const std::size_t place = std::hash<std::string_view>()(text) % recent_places & ~std::size_t{1};
    if (recent_[place].first == text) return recent_[place].second;
    if (recent_[place + 1].first == text) return recent_[place + 1].second;
    const auto time = read_date(text, line);
    recent_[place + 1] = std::exchange(recent_[place], {std::string(text), time});
    return time;
  }

  std::optional<std::int64_t> read_date(std::string_view text, std::uint64_t line) {
    if (auto stamp = TimestampParser::parse(text, expected() == DateOrder::YearFirst)) {
      const auto time = provisional(*stamp, text, line);
      if (time && adopt_style(*stamp, *time)) range_ = {*time, *time};
      return time;
    }
    if (const auto start = read_range(text, line)) return start;
    const std::string simpler = plain(text);
    return simpler == text ? std::nullopt : read(simpler, line);
  }

  /// A range stands for its start.
  std::optional<std::int64_t> read_range(std::string_view text, std::uint64_t line) {
    auto range = TimestampParser::parse_range(text, expected() == DateOrder::YearFirst);
    if (!range) return {};
    const auto start = provisional(range->from, text, line);
    const auto end = provisional(range->to, text, line);
    if (!start || !end) return {};
    range->from.pattern.append(range->link).append("%>").append(range->to.pattern);
    if (adopt_style(range->from, *start)) range_ = {*start, *end};
    return start;
  }

  /// Checks that there is such a time, and notes what the cell tells of the column.
  std::optional<std::int64_t> provisional(Timestamp& stamp, std::string_view text,
                                          std::uint64_t line) {
    if (stamp.year < 0 || stamp.year > 9999) return {};
    if (stamp.kind == Kind::OpenOrder) {
      if (!read_order(stamp, text, line)) return {};
    } else if (stamp.kind == Kind::Date) {
      if (!civil_seconds(stamp.year, stamp.month, stamp.day)) return {};
    } else if (stamp.kind == Kind::Week) {
      if (stamp.month > 53) return {};
    } else {
      const bool next_year = stamp.month == (stamp.year + 1) % 100;
      if (stamp.month > 53 && !next_year) return {};
      all_next_years_ &= next_year;
      if (stamp.month < 1 || stamp.month > 12) note(first_no_month_, text, line);
      if (stamp.month > 53) note(first_no_week_, text, line);
    }
    if (stamp.kind != Kind::Numbered) note(first_unnumbered_, text, line);
    note(first_date_, text, line);
    if (stamp.short_year) short_years_.set(static_cast<std::size_t>(stamp.year % 100));
    const bool settled = stamp.kind == Kind::Date && !stamp.short_year && stamp.offset == 0;
    return settled ? absolute(stamp) : pack(stamp);
  }

  /// Keeps the fullest spelling, as some programs leave out midnight, and the latest offset.
  bool adopt_style(Timestamp& stamp, std::int64_t provisional) {
    style_.pad_date &= !stamp.short_date;
    style_.pad_hour &= !stamp.short_hour;
    style_.zoned |= stamp.zoned;
    style_.periods |= stamp.period;
    saw_hour_0_ |= stamp.seconds == 0;
    saw_hour_24_ |= stamp.seconds == seconds_per_day;
    const bool dated = stamp.kind != Kind::Numbered;
    const std::tuple merit(std::ranges::count(stamp.pattern, '%'),
                           stamp.pattern.find("%B") != std::string::npos,
                           dated ? resolve_date(provisional) : stamp.year * 100 + stamp.month);
    if (merit <= merit_) return false;
    merit_ = merit;
    style_.pattern = std::move(stamp.pattern);
    style_.offset = stamp.offset;
    return true;
  }

  std::int64_t resolve_date(std::int64_t time) const {
    return time < packed ? time : absolute(unpack(time));
  }

  /// Makes a plain date of one that can be read only one way.
  bool read_order(Timestamp& stamp, std::string_view text, std::uint64_t line) {
    const bool month_first = civil_seconds(stamp.year, stamp.month, stamp.day).has_value();
    const bool day_first = civil_seconds(stamp.year, stamp.day, stamp.month).has_value();
    if (!month_first && !day_first) return false;
    if (stamp.short_year && order_is_open_) {
      // A year has two digits, so a date such as 1/3/24 settles it.
      year_place_.add(stamp.month, is_digit(text[1]) ? stamp.day : 0, stamp.year % 100);
    }
    note(first_open_, text, line);
    if (month_first && day_first) return true;
    const DateOrder order = day_first ? DateOrder::DayFirst : DateOrder::MonthFirst;
    if (order_ == DateOrder::Detect) {
      order_ = order;
      note(proof_, text, line);
    }
    if (order_ != order) {
      fail({time_phrase(text), line},
           std::string("has the ") + (day_first ? "day" : "month") + " first, unlike " +
               (!proof_.seen()
                    ? "what " + option("dates") + " says"
                    : shown(proof_.text) + " on " + at_row(proof_.line) + ". Write them alike"));
    }
    if (day_first) std::swap(stamp.day, stamp.month);
    stamp.kind = Kind::Date;
    return true;
  }

  void recode(char from, char to) {
    for (std::size_t i = 1; i < style_.pattern.size(); ++i) {
      if (style_.pattern[i - 1] == '%' && style_.pattern[i] == from) style_.pattern[i] = to;
    }
  }

  void settle_order() {
    if (!first_open_.seen()) return;
    order_ = expected();
    if (order_ != DateOrder::DayFirst && order_ != DateOrder::MonthFirst) {
      fail(first_open_, Diagnostic("could have the day or the month first, and no other ") +
                            &Wording::row + " tells. Give " + day_or_month_first());
    }
    recode('1', order_ == DateOrder::DayFirst ? 'd' : 'm');
    recode('2', order_ == DateOrder::DayFirst ? 'm' : 'd');
  }

  bool expects_weeks() const {
    return expected() == DateOrder::Weeks || expected() == DateOrder::Periods;
  }

  /// One mistyped month must not turn a column of months into weeks.
  void refuse_odd_month() const {
    if (!named_months_ || !first_no_month_.seen() || expects_weeks()) return;
    fail(first_no_month_,
         "has no such month. Correct it, or give " + option("dates", {"weeks", "periods"}));
  }

  /// 2023-12 is a month unless other cells make it a week, or a year like 2023-24.
  void settle_numbered() {
    const bool weeks = expects_weeks();
    if (first_no_month_.seen() && first_unnumbered_.seen() && !style_.is_weekly()) {
      fail(first_no_month_, "has no such month. Correct it");
    }
    if (first_no_month_.seen() && all_next_years_ && !weeks) {
      numbered_ = 'N';
    } else if (first_no_month_.seen() || weeks || style_.is_weekly()) {
      if (first_no_week_.seen()) fail(first_no_week_, "has no such month or week. Correct it");
      if (!style_.is_weekly()) refuse_odd_month();
      numbered_ = 'V';
    }
    recode('n', numbered_);
  }

  /// Years that run through 68 and 69 do not jump back a century there.
  void settle_century() {
    if (likely_year_ != 0) {
      last_year_ = likely_year_ + 50;
      return;
    }
    const auto any = [&](std::size_t first, std::size_t count) {
      return (short_years_ >> first << (100 - count)).any();
    };
    if (!any(59, 10) || !any(69, 10)) return;
    int widest = 0;
    int first_year = 0;
    for (int year = 1969, before = year; year < 2079; ++year) {
      if (!short_years_[static_cast<std::size_t>(year % 100)]) continue;
      if (year - before > widest) {
        widest = year - before;
        last_year_ = before;
        first_year = year - 100;
      }
      before = year;
    }
    doubts_.emplace_back("The two-digit years were read as " + std::to_string(first_year) + " to " +
                         std::to_string(last_year_) + ". If they are not, write them in full.");
  }

  std::string name_;
  bool named_months_ = names_months(name_);
  DateOrder order_;
  DateOrder likely_;
  int likely_year_;
  NumberTimes numbers_;
  bool order_is_open_ = expected() != DateOrder::DayFirst && expected() != DateOrder::MonthFirst;
  Sighting first_number_, first_date_, first_open_, proof_;
  Sighting first_unnumbered_, first_no_month_, first_no_week_;
  bool all_next_years_ = true;
  char numbered_ = 'm';  ///< the code that %n turns out to be
  YearPlace year_place_;
  std::bitset<100> short_years_;
  int last_year_ = 2068;  ///< that two digits can mean
  bool saw_hour_0_ = false;
  bool saw_hour_24_ = false;
  std::pair<std::int64_t, std::int64_t> range_;  ///< of the cell that gave the style
  /// Series share their dates, so most cells have been seen before.
  std::vector<std::pair<std::string, std::optional<std::int64_t>>> recent_{recent_places};
  TimeStyle style_;
  std::tuple<std::ptrdiff_t, bool, std::int64_t> merit_;  ///< of the cell that gave the style
  Diagnostics doubts_;
};

}  // namespace csv

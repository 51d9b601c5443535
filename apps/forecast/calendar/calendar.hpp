// The regular steps on which a table's rows lie.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>

#include "common/csv/table.hpp"
#include "common/csv/text.hpp"

namespace forecast {

class Calendar {
 public:
  /// Takes the step from the distances between a series' rows.
  explicit Calendar(const csv::Table& table) : style_(table.time_style) {
    std::map<std::int64_t, std::size_t> distances;
    std::size_t total = 0;
    for (const csv::Series& series : table.series) {
      for (std::size_t i = 1; i < series.times.size(); ++i, ++total) {
        ++distances[series.times[i] - series.times[i - 1]];
      }
    }
    step_ = style_.is_calendar() ? day : 1;
    if (total == 0) return;

    // The commonest distance, unless one of half as much or less is more than a stray.
    step_ =
        std::ranges::max_element(distances, {}, [](auto& entry) { return entry.second; })->first;
    for (const auto& [distance, count] : distances) {
      if (2 * distance <= step_ && 100 * count > total) step_ = distance;
    }
    if (style_.is_calendar()) {
      const std::int64_t months = nearest(step_, month);
      const bool monthly = months > 0 && std::abs(step_ - months * month) < 3 * day;
      const bool even = std::ranges::all_of(
          distances, [&](const auto& entry) { return entry.first % step_ == 0; });
      if (monthly && (!even || keeps_day_of_month(table))) step_ = months * month;
      if (step_ == day) find_open_days(table);
    }
    for (const csv::Series& series : table.series) require_regular(series);
  }

  /// In the times' own unit, or in seconds with months of equal length.
  std::int64_t step() const { return step_; }

  /// To the nearest step.
  std::int64_t steps_between(std::int64_t from, std::int64_t to) const {
    const std::int64_t steps = nearest(to - from, step_);
    if (open_days_ == every_day || steps <= 0) return steps;
    std::int64_t open = steps / 7 * std::popcount(open_days_);
    for (std::int64_t i = 1; i <= steps % 7; ++i) open += is_open(from + i * day) ? 1 : 0;
    return std::max<std::int64_t>(open, 1);
  }

  std::int64_t after(std::int64_t time, std::int64_t steps) const {
    if (in_months()) return add_months(time, steps * (step_ / month));
    if (open_days_ == every_day) return time + steps * step_;
    while (steps > 0) steps -= is_open(time += day) ? 1 : 0;
    return time;
  }

  /// Steps in the day, week or year that comes naturally; 0 if the times do not tell.
  std::size_t season() const {
    if (!style_.is_calendar()) return 0;
    if (step_ == day) return static_cast<std::size_t>(std::popcount(open_days_));
    if (step_ == week) return 52;
    const std::int64_t cycle = in_months() ? 12 * month : step_ < 60 ? 60 : day;
    return cycle % step_ == 0 ? static_cast<std::size_t>(cycle / step_) : 0;
  }

  /// Such as "2 weeks".
  std::string describe() const {
    if (!style_.is_calendar()) return std::to_string(step_);
    constexpr std::array<std::pair<std::int64_t, const char*>, 6> units{{{month, "month"},
                                                                         {week, "week"},
                                                                         {day, "day"},
                                                                         {3600, "hour"},
                                                                         {60, "minute"},
                                                                         {1, "second"}}};
    const auto unit = *std::ranges::find_if(units, [&](auto& u) { return step_ % u.first == 0; });
    const std::int64_t count = step_ / unit.first;
    return std::to_string(count) + ' ' + unit.second + (count == 1 ? "" : "s") +
           (open_days_ == every_day ? "" : ", " + std::to_string(season()) + " days a week");
  }

 private:
  static constexpr std::int64_t day = csv::seconds_per_day;
  static constexpr std::int64_t week = 7 * day;
  static constexpr std::int64_t month = std::chrono::seconds(std::chrono::months(1)).count();
  static constexpr unsigned every_day = 0x7F;

  static std::int64_t nearest(std::int64_t amount, std::int64_t unit) {
    return csv::floor_divide(amount + unit / 2, unit);
  }

  bool in_months() const { return style_.is_calendar() && step_ % month == 0; }

  unsigned weekday_bit(std::int64_t time) const {
    return 1U << std::chrono::weekday(csv::day_of(time + style_.offset)).c_encoding();
  }
  bool is_open(std::int64_t time) const { return (open_days_ & weekday_bit(time)) != 0; }

  /// A weekday that has no row in a table of four weeks or more is not a step.
  void find_open_days(const csv::Table& table) {
    unsigned seen = 0;
    bool long_enough = false;
    for (const csv::Series& series : table.series) {
      long_enough |= series.times.back() - series.times.front() >= 4 * week;
      for (const std::int64_t time : series.times) seen |= weekday_bit(time);
      if (seen == every_day) break;
    }
    if (long_enough) open_days_ = seen;
  }

  /// The end of a month leads to the ends of months.
  std::int64_t add_months(std::int64_t time, std::int64_t count) const {
    using namespace std::chrono;
    const sys_days today = csv::day_of(time + style_.offset);
    const year_month_day date(today);
    const year_month then = date.year() / date.month() + months(count);
    const auto end = (then / last).day();
    const bool at_end = date.day() == (date.year() / date.month() / last).day();
    return time - csv::seconds_of(today) +
           csv::seconds_of(then / (at_end ? end : std::min(end, date.day())));
  }

  /// Tells months from steps of four weeks, and quarters from thirteen.
  bool keeps_day_of_month(const csv::Table& table) const {
    const auto drifts = [&](std::int64_t from, std::int64_t to) {
      return add_months(from, nearest(to - from, month)) != to;
    };
    return std::ranges::all_of(table.series, [&](const csv::Series& series) {
      return std::ranges::adjacent_find(series.times, drifts) == series.times.end();
    });
  }

  void require_regular(const csv::Series& series) const {
    for (std::size_t i = 1; i < series.times.size(); ++i) {
      if (steps_between(series.times[i - 1], series.times[i]) > 0) continue;
      throw std::runtime_error(
          "the table's rows are " + describe() + " apart, but " +
          (series.key.empty() ? "it" : csv::shown(csv::label(series.key))) + " has rows at " +
          style_.format(series.times[i - 1]) + " and " + style_.format(series.times[i]) +
          ". Give the rows of one step the same time, and merge them with --duplicates");
    }
  }

  csv::TimeStyle style_;
  std::int64_t step_ = 1;
  unsigned open_days_ = every_day;  ///< a bit for each weekday
};

}  // namespace forecast

// Rising sequences of times on a local clock, of which a calendar is one: the base, and even steps.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "forecast/calendar/cycle.hpp"
#include "table/diagnostic.hpp"
#include "table/time.hpp"

namespace forecast {

/// In seconds. Months and years have their mean length.
namespace length {
inline constexpr std::int64_t minute = 60;
inline constexpr std::int64_t hour = 3600;
inline constexpr std::int64_t day = csv::seconds_per_day;
inline constexpr std::int64_t week = 7 * day;
inline constexpr std::int64_t month = std::chrono::seconds(std::chrono::months(1)).count();
inline constexpr std::int64_t year = 12 * month;
}  // namespace length

inline constexpr std::int64_t first_monday = 4 * length::day;

constexpr double ratio(auto a, auto b) { return static_cast<double>(a) / static_cast<double>(b); }

constexpr std::int64_t nearest_multiple(std::int64_t amount, std::int64_t unit) {
  return csv::floor_divide(amount + unit / 2, unit);
}

/// The signed distance from `amount` to the nearest multiple of `unit`.
constexpr std::int64_t off_multiple(std::int64_t amount, std::int64_t unit) {
  return amount - nearest_multiple(amount, unit) * unit;
}

inline std::string describe_length(std::int64_t seconds) {
  constexpr std::array<std::pair<std::int64_t, const char*>, 6> units{{{length::month, "month"},
                                                                       {length::week, "week"},
                                                                       {length::day, "day"},
                                                                       {length::hour, "hour"},
                                                                       {length::minute, "minute"},
                                                                       {1, "second"}}};
  const auto unit = *std::ranges::find_if(units, [&](auto& u) { return seconds % u.first == 0; });
  return csv::counted(static_cast<std::uint64_t>(seconds / unit.first), unit.second);
}

inline Cycle year_cycle(std::size_t slots, double steps) {
  return {slots, steps, "year", length::year};
}

/// Counts as a leap year does, so that a date has the same slot in every year.
inline std::size_t day_slot(std::int64_t time) {
  using namespace std::chrono;
  const year_month_day date(csv::day_of(time));
  return static_cast<std::size_t>(csv::day_of_year(year(2000) / date.month() / date.day()));
}

class Grid {
 public:
  explicit Grid(std::int64_t step) : step(step) {}
  virtual ~Grid() = default;

  virtual std::int64_t time(std::int64_t index) const = 0;
  virtual std::string describe() const { return describe_length(step); }
  virtual std::vector<Cycle> cycles() const = 0;

  virtual std::size_t season() const {
    const std::vector<Cycle> all = cycles();
    return all.empty() ? 0 : static_cast<std::size_t>(std::lround(all.back().steps));
  }

  /// This suits a grid whose index 0 starts every cycle.
  virtual std::size_t slot(const Cycle& cycle, std::int64_t time) const {
    return static_cast<std::size_t>(
        csv::floor_modulo(nearest(time), static_cast<std::int64_t>(cycle.slots)));
  }

  /// The last step at or before `at`. This suits a grid whose mean step is near `step`.
  virtual std::int64_t floor(std::int64_t at) const {
    std::int64_t index = csv::floor_divide(at - time(0), step);
    while (time(index) > at) --index;
    while (time(index + 1) <= at) ++index;
    return index;
  }

  virtual std::int64_t steps_between(std::int64_t from, std::int64_t to) const {
    return nearest(to) - nearest(from);
  }

  /// See Calendar::doubt.
  virtual csv::Diagnostic doubt(std::int64_t /*from*/, std::int64_t /*to*/) const { return {}; }

  std::int64_t nearest(std::int64_t at) const {
    const std::int64_t index = floor(at);
    const std::int64_t past = at - time(index);
    return past == 0 || past < time(index + 1) - at ? index : index + 1;
  }

  /// How far `at` is from a step.
  std::int64_t miss(std::int64_t at) const { return std::abs(at - time(nearest(at))); }

  std::int64_t step;        ///< see Calendar::step
  std::int64_t jitter = 0;  ///< by which any row may miss its step
  std::int64_t leeway = 0;  ///< by which a holiday or a 53rd week may move a step
  bool universal = false;   ///< the times are in UTC, though those for slot() are local
  bool skips_hours = false;
};

using GridPointer = std::shared_ptr<Grid>;

/// Plain numbers, or times that are always the same number of seconds apart.
class EvenGrid : public Grid {
 public:
  EvenGrid(std::int64_t step, std::int64_t phase, bool dated)
      : Grid(step), phase_(csv::floor_modulo(phase, step)), dated_(dated) {}

  std::int64_t time(std::int64_t index) const override { return phase_ + index * step; }
  std::int64_t floor(std::int64_t at) const override {
    return csv::floor_divide(at - phase_, step);
  }

  /// Rounds the distance and not its ends, so that a clock may drift or restart.
  std::int64_t steps_between(std::int64_t from, std::int64_t to) const override {
    return to - from == step ? 1 : nearest_multiple(to - from, step);
  }

  std::string describe() const override { return dated_ ? Grid::describe() : std::to_string(step); }

  std::vector<Cycle> cycles() const override {
    std::vector<Cycle> all;
    if (!dated_) return all;
    const auto add = [&](std::int64_t seconds, const char* name) {
      if (seconds <= step || seconds % step != 0) return;
      all.push_back(
          {static_cast<std::size_t>(seconds / step), ratio(seconds, step), name, seconds});
    };
    add(length::minute, "minute");
    if (step <= 5 * length::minute) add(length::hour, "hour");
    add(length::day, "day");
    add(length::week, "week");
    const double steps = 365.25 * ratio(length::day, step);
    const auto slots = step <= length::day ? 366 : step == length::week ? 53 : std::lround(steps);
    if (slots > 1) all.push_back(year_cycle(static_cast<std::size_t>(slots), steps));
    return all;
  }

  std::size_t season() const override {
    if (!dated_) return 0;
    const std::int64_t cycle = step < length::minute ? length::minute
                               : step < length::day  ? length::day
                               : step == length::day ? length::week
                                                     : 52 * length::week;
    const bool natural = cycle % step == 0 && (step <= length::day || step % length::week == 0);
    return natural ? static_cast<std::size_t>(cycle / step) : 0;
  }

  std::size_t slot(const Cycle& cycle, std::int64_t time) const override {
    if (cycle.seconds != length::year) {
      return static_cast<std::size_t>(csv::floor_modulo(time - first_monday, cycle.seconds) / step);
    }
    if (step == length::week) return static_cast<std::size_t>(csv::iso_week(time).number - 1);
    return day_slot(time) * cycle.slots / 366;
  }

 private:
  std::int64_t phase_;
  bool dated_;
};

}  // namespace forecast

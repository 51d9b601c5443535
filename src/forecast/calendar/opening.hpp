// Steps that repeat every week but leave some times out: business days and opening hours.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "forecast/calendar/survey.hpp"
#include "forecast/settings.hpp"

namespace forecast {

inline std::int64_t into_week(std::int64_t time) {
  return csv::floor_modulo(time - first_monday, length::week);
}

template <class Part>
Times distinct(const Times& times, const Part& part) {
  Times out(times.size());
  std::transform(times.begin(), times.end(), out.begin(), part);
  sort_distinct(out);
  return out;
}

inline Times clocks_of(const Times& times) {
  return distinct(times, [](std::int64_t time) { return csv::floor_modulo(time, length::day); });
}

/// From 0 for Monday.
inline Times weekdays_of(const Times& week_times) {
  return distinct(week_times, [](std::int64_t time) { return time / length::day; });
}

class OpeningGrid : public Grid {
 public:
  /// `open` holds seconds into the week, rising.
  OpeningGrid(std::int64_t step, Times open)
      : Grid(step),
        open_(std::move(open)),
        clocks_(clocks_of(open_)),
        days_(weekdays_of(open_).size()) {
    skips_hours = step < length::day;
  }

  std::int64_t time(std::int64_t index) const override {
    const std::int64_t weeks = csv::floor_divide(index, std::ssize(open_));
    return first_monday + weeks * length::week +
           open_[static_cast<std::size_t>(index - weeks * std::ssize(open_))];
  }

  std::int64_t floor(std::int64_t at) const override {
    return csv::floor_divide(at - first_monday, length::week) * std::ssize(open_) +
           (std::ranges::upper_bound(open_, into_week(at)) - open_.begin()) - 1;
  }

  std::string describe() const override {
    const bool all_day = std::ssize(clocks_) * step == length::day;
    return Grid::describe() +
           (all_day && is_regular() ? ""
                                    : (is_regular() ? ", " : ", up to ") +
                                          csv::counted(clocks_.size(), "step") + " a day") +
           (days_ == 7 ? "" : ", " + csv::counted(days_, "day") + " a week");
  }

  std::vector<Cycle> cycles() const override {
    std::vector<Cycle> all;
    const auto weekly = static_cast<double>(open_.size());
    if (clocks_.size() > 1)
      all.push_back({clocks_.size(), ratio(weekly, days_), "day", length::day});
    if (days_ > 1) all.push_back({open_.size(), weekly, "week", length::week});
    all.push_back(year_cycle(366, weekly * 365.25 / 7));
    return all;
  }

  /// The day, unless days differ in their hours.
  std::size_t season() const override {
    if (clocks_.size() > 1 && is_regular())
      return clocks_.size() <= limits::season ? clocks_.size() : 0;
    return open_.size() <= limits::season ? open_.size() : 0;
  }

  std::size_t slot(const Cycle& cycle, std::int64_t time) const override {
    if (cycle.seconds == length::year) return day_slot(time);
    if (cycle.seconds == length::week) return Grid::slot(cycle, time);
    const auto next = std::ranges::upper_bound(clocks_, csv::floor_modulo(time, length::day));
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(next - clocks_.begin() - 1, 0));
  }

 private:
  bool is_regular() const { return open_.size() == clocks_.size() * days_; }

  Times open_;
  Times clocks_;
  std::size_t days_;
};

/// Whether places that no row has are closed. With `rows` spread over `seen` places and `rounds`
/// days or weeks, a place is filled with probability p, and stays empty by chance with (1 -
/// p)^rounds.
inline bool rest_is_closed(std::size_t seen, std::size_t rows, double rounds) {
  const double filled = std::min(ratio(rows, seen) / rounds, 1.0);
  return rounds >= 2 && static_cast<double>(seen) * std::pow(1 - filled, rounds) < 0.02;
}

inline double weeks_in(const Times& times, std::int64_t step) {
  return ratio(times.back() - times.front() + step, length::week);
}

/// The times of the week that are steps, or none if all are. `times` lie on multiples of `step`,
/// but for a phase. `next_days` tells that rows on consecutive days are common.
inline Times opening_times(const Times& times, std::int64_t step, bool next_days) {
  const double weeks = weeks_in(times, step);
  Times seen = distinct(times, into_week);
  if (rest_is_closed(seen.size(), times.size(), weeks)) {
    return std::ssize(seen) * step == length::week ? Times() : seen;
  }

  // Too few rows for each weekday to have its own hours.
  const std::size_t dates =
      distinct(times, [](std::int64_t t) { return csv::floor_divide(t, length::day); }).size();
  Times days = weekdays_of(seen);
  const bool no_weekends = days.back() < 5 && (dates >= 10 || (next_days && weeks >= 4));
  if (!rest_is_closed(days.size(), dates, weeks)) {
    days.resize(no_weekends ? 5 : 7);
    std::iota(days.begin(), days.end(), 0);
  }
  Times clocks = clocks_of(seen);
  if (dates < 3 || !rest_is_closed(clocks.size(), times.size(), static_cast<double>(dates))) {
    if (days.size() == 7) return {};
    const std::int64_t first = clocks[0] % step;
    clocks.clear();
    for (std::int64_t clock = first; clock < length::day; clock += step) clocks.push_back(clock);
  }
  if (std::ssize(days) * std::ssize(clocks) * step == length::week) return {};
  seen.clear();
  for (const std::int64_t day : days) {
    for (const std::int64_t clock : clocks) seen.push_back(day * length::day + clock);
  }
  return seen;
}

/// The times of the week that nearly always had a row lately, where the others hardly ever had one.
/// Null if the rows are too few or too irregular to tell, or if those are all the grid's steps.
inline GridPointer usual_opening(const Times& times, const Grid& grid) {
  const auto weeks = static_cast<std::int64_t>(std::min(weeks_in(times, grid.step), 8.0));
  if (weeks < 4) return nullptr;
  const std::int64_t from = times.back() - weeks * length::week;
  std::map<std::int64_t, std::int64_t> counts;
  for (auto time = std::ranges::upper_bound(times, from); time != times.end(); ++time)
    ++counts[into_week(*time)];
  Times open;
  std::int64_t rows = 0;
  for (const auto& [place, count] : counts) {
    if (4 * count <= weeks) continue;
    open.push_back(place);
    rows += count;
  }
  const std::int64_t all = grid.floor(from + length::week) - grid.floor(from);
  if (open.empty() || std::ssize(open) >= all || ratio(rows, weeks * std::ssize(open)) < 0.88)
    return nullptr;
  return std::make_shared<OpeningGrid>(grid.step, std::move(open));
}

}  // namespace forecast

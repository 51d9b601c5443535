// Years of 52 or 53 weeks: periods that are given by their dates, and weeks or periods by number.
#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "forecast/calendar/months.hpp"
#include "table/options.hpp"

namespace forecast {

/// The year turns on a weekday, the first from a fixed date on. Its last period takes the 53rd
/// week.
class FiscalGrid : public Grid {
 public:
  /// The weeks in a quarter's periods, or in each of a year's equal ones.
  using Pattern = std::vector<int>;

  FiscalGrid(const Pattern& pattern, std::chrono::month_day from, std::chrono::weekday weekday,
             std::int64_t clock)
      : Grid(0), from_(from), weekday_(weekday), clock_(clock) {
    for (int weeks = 0; weeks < 52; weeks += pattern[(starts_.size() - 1) % pattern.size()])
      starts_.push_back(weeks);
    step = length::year / std::ssize(starts_);
    leeway = length::week;
    for (const int weeks : pattern) name_ += (name_.empty() ? "" : "-") + std::to_string(weeks);
  }

  std::int64_t time(std::int64_t index) const override {
    using namespace std::chrono;
    const std::int64_t years = csv::floor_divide(index, std::ssize(starts_));
    const sys_days from = year(1970 + static_cast<int>(years)) / from_;
    return csv::seconds_of(from + (weekday_ - weekday(from))) + clock_ +
           starts_[static_cast<std::size_t>(index - years * std::ssize(starts_))] * length::week;
  }

  std::string describe() const override { return "a fiscal period of " + name_ + " weeks"; }

  std::vector<Cycle> cycles() const override {
    if (starts_.size() == 1) return {};
    return {year_cycle(starts_.size(), static_cast<double>(starts_.size()))};
  }

  csv::Diagnostic doubt(std::int64_t, std::int64_t to) const override {
    if (to < sure_until) return {};
    return "The rows do not tell which fiscal year has the next week 53, so the dates ahead may be "
           "a week off. If they are, list the right ones in " +
           csv::option("future") + ".";
  }

  /// From this time on, other years that also fit the rows have other steps.
  std::int64_t sure_until = std::numeric_limits<std::int64_t>::max();

 private:
  std::chrono::month_day from_;
  std::chrono::weekday weekday_;
  std::int64_t clock_;
  std::vector<int> starts_;  ///< of the periods, in weeks
  std::string name_;
};

/// The fiscal year that has a step on each of `dates`, or null.
inline GridPointer fit_fiscal(const Survey& survey, const Times& dates, std::int64_t clock) {
  using namespace std::chrono;
  const auto weeks_apart = [&](std::int64_t least, std::int64_t most) {
    return survey.share([&](std::int64_t distance) {
      const std::int64_t weeks = nearest_multiple(distance, length::week);
      return weeks >= least && weeks <= most;
    }) >= 0.7;
  };
  if (dates.size() < 5 || survey.multiples(length::week, length::day / 4) < 1) return nullptr;
  std::vector<FiscalGrid::Pattern> patterns;
  if (weeks_apart(4, 6)) patterns = {{4, 4, 5}, {4, 5, 4}, {5, 4, 4}, {4}};
  if (weeks_apart(13, 14)) patterns = {{13}};
  if (weeks_apart(52, 53)) patterns = {{52}};

  const std::int64_t last_time = dates.back() + clock;
  std::vector<Times> futures;
  std::shared_ptr<FiscalGrid> best;
  std::pair<bool, std::int64_t> best_merit;
  Times best_future;
  for (const auto& pattern : patterns) {
    for (sys_days day = year(2001) / 1 / 1; day < sys_days(year(2002) / 1 / 1); day += days(1)) {
      const year_month_day date(day);
      const FiscalGrid grid(pattern, date.month() / date.day(), weekday(csv::day_of(dates[0])),
                            clock);
      if (!std::ranges::all_of(dates, [&](std::int64_t at) { return grid.miss(at + clock) == 0; }))
        continue;
      Times& future = futures.emplace_back();
      for (std::int64_t i = 1, now = grid.floor(last_time); i <= 80; ++i)
        future.push_back(grid.time(now + i));
      // Years end on a month's last such weekday or on the one nearest its end, and start a day
      // later. Among equals, the 53rd week comes as late as it can.
      const auto left = (sys_days(date.year() / date.month() / last) - day).count();
      const std::pair merit(left == 6 || left == 5 || left == 3 || left == 2,
                            -std::accumulate(future.begin(), future.end(), std::int64_t{0}));
      if (best && merit <= best_merit) continue;
      best = std::make_shared<FiscalGrid>(grid);
      best_merit = merit;
      best_future = future;
    }
  }
  for (const Times& future : futures) {
    const auto differs = std::ranges::mismatch(best_future, future).in1;
    if (differs != best_future.end()) best->sure_until = std::min(best->sure_until, *differs);
  }
  return best;
}

/// How many numbered weeks or periods each year has: as ISO 8601 says, unless the labels show
/// otherwise.
class NumberedYears {
 public:
  /// `times` are those of csv::week_seconds(), rising.
  NumberedYears(const Times& times, bool marked_as_periods, csv::DateOrder given) {
    std::map<int, std::pair<int, int>> seen;  // each year's first and last number
    int most = 0;
    for (const std::int64_t time : times) {
      const auto [year, number] = csv::week_of(time);
      seen.try_emplace(year, number, number).first->second.second = number;
      most = std::max(most, number);
    }
    const bool several = seen.size() > 1;
    if (marked_as_periods || (most == 13 && several && given != csv::DateOrder::Weeks)) {
      if (most > 13 ||
          std::ranges::any_of(seen, [](auto& year) { return year.second.first == 0; })) {
        throw csv::Error("the times are not periods from 1 to 13. Leave out " +
                         csv::option("dates", {"periods"}));
      }
      periods_ = most == 13 || (!several && given == csv::DateOrder::Periods) ? 13 : 12;
      guessed_ = !marked_as_periods;
      shown_ = several || most == 13;
      return;
    }
    guessed_ = most == 13 && given == csv::DateOrder::Detect;
    for (const auto& [year, range] : seen) {
      const auto next = seen.find(year + 1);
      const bool turns = next != seen.end() && next->second.first <= 1 && range.second >= 52;
      const bool iso_long = iso_start(year + 1) - iso_start(year) == 53;
      if (range.first == 0) with_zero_.push_back(year);
      if (range.second == 53) with_53_.push_back(year);
      fiscal_ |= range.first == 0 || (range.second == 53 ? !iso_long : turns && iso_long);
      shown_ |= range.second == 53;
    }
  }

  /// In a year; 0 for weeks.
  int periods() const { return periods_; }
  bool fiscal() const { return fiscal_; }

  std::int64_t index(csv::Week week) const {
    return start(week.year) + week.number - first(week.year);
  }

  csv::Week label(std::int64_t index) const {
    int year = static_cast<int>(csv::floor_divide(index, periods_ > 0 ? periods_ : 52));
    while (start(year) > index) --year;
    while (start(year + 1) <= index) ++year;
    return {year, static_cast<int>(index - start(year)) + first(year)};
  }

  csv::Diagnostic doubt(csv::Week from, csv::Week to) const {
    if (guessed_) {
      return periods_ > 0 ? "The times were read as years of 13 periods. If they are weeks, give " +
                                csv::option("dates", {"weeks"}) + "."
                          : "The times were read as weeks. If they are a year's 13 periods, give " +
                                csv::option("dates", {"periods"}) + ".";
    }
    if (from.year == to.year && to.number < 53) return {};
    const csv::Diagnostic remedy =
        " If that is wrong, list the times to forecast in " + csv::option("future") + ".";
    if (periods_ > 0) return shown_ ? "" : "A year is taken to have 12 periods." + remedy;
    if (fiscal_)
      return "The weeks are not ISO's, so the years ahead are taken to run from week 1 to 52, with "
             "no week 53." +
             remedy;
    if (shown_) return {};
    return "The weeks are taken to be ISO's, by which " + std::to_string(from.year) +
           (start(from.year + 1) - start(from.year) == 53 ? " has a" : " has no") + " week 53." +
           remedy;
  }

 private:
  static std::int64_t iso_start(int year) {
    return csv::floor_divide(csv::week_seconds({year, 1}) - csv::week_seconds({0, 1}),
                             length::week);
  }

  int first(int year) const { return std::ranges::binary_search(with_zero_, year) ? 0 : 1; }

  std::int64_t start(int year) const {
    if (periods_ > 0) return std::int64_t{year} * periods_;
    const auto before = [&](const std::vector<int>& years) {
      return std::ranges::lower_bound(years, year) - years.begin();
    };
    return fiscal_ ? std::int64_t{year} * 52 + before(with_zero_) + before(with_53_)
                   : iso_start(year);
  }

  int periods_ = 0;
  bool fiscal_ = false;
  bool guessed_ = false;  ///< weeks against periods
  bool shown_ = false;    ///< the rows show how long years are
  std::vector<int> with_zero_, with_53_;
};

class NumberedGrid : public Grid {
 public:
  /// Every `stride` weeks or periods, one of which has the time `sample`.
  NumberedGrid(NumberedYears years, std::int64_t stride, std::int64_t sample)
      : Grid(stride * unit(years)),
        years_(std::move(years)),
        stride_(stride),
        phase_(csv::floor_modulo(years_.index(csv::week_of(sample)), stride)) {}

  static std::int64_t unit(const NumberedYears& years) {
    return years.periods() > 0 ? length::year / years.periods() : length::week;
  }

  std::int64_t time(std::int64_t index) const override {
    return csv::week_seconds(years_.label(phase_ + index * stride_));
  }

  std::int64_t floor(std::int64_t at) const override {
    return csv::floor_divide(years_.index(csv::week_of(at)) - phase_, stride_);
  }

  std::string describe() const override {
    const auto count = static_cast<std::uint64_t>(stride_);
    if (years_.periods() == 0) return csv::counted(count, years_.fiscal() ? "fiscal week" : "week");
    return std::to_string(count) + " of a fiscal year's " + std::to_string(years_.periods()) +
           " periods";
  }

  std::vector<Cycle> cycles() const override {
    const int periods = years_.periods();
    const auto slots =
        static_cast<std::size_t>(((periods > 0 ? periods : 53) + stride_ - 1) / stride_);
    if (slots < 2) return {};
    return {year_cycle(slots, ratio(periods > 0 ? periods : 365.25 / 7, stride_))};
  }

  std::size_t slot(const Cycle& cycle, std::int64_t time) const override {
    const int number = csv::week_of(time).number;
    return std::min(cycle.slots - 1,
                    static_cast<std::size_t>((number > 0 ? number - 1 : 52) / stride_));
  }

  csv::Diagnostic doubt(std::int64_t from, std::int64_t to) const override {
    return years_.doubt(csv::week_of(from), csv::week_of(to));
  }

 private:
  NumberedYears years_;
  std::int64_t stride_;
  std::int64_t phase_;
};

}  // namespace forecast

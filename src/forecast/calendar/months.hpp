// Steps on certain days of the month: the 30th, the 1st and 15th, the last business day.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "forecast/calendar/survey.hpp"

namespace forecast {

inline constexpr auto weekday_names =
    std::to_array({"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});

/// Months since January 1970.
inline std::int64_t month_index(std::int64_t time) {
  const std::chrono::year_month_day date(csv::day_of(time));
  return (date.year() / date.month() - std::chrono::year(1970) / 1).count();
}

/// Picks one day in each month.
struct DayRule {
  enum class Move { None, Back, Forward, ToWeekday };

  int day = 1;             ///< the last, in a month that is shorter
  Move move = Move::None;  ///< off a weekend; or back to `weekday`
  unsigned weekday = 0;

  /// The start of that day.
  std::int64_t in(std::int64_t month) const {
    using namespace std::chrono;
    const year_month then = year(1970) / 1 + months(month);
    const sys_days date =
        then / std::min(std::chrono::day(static_cast<unsigned>(day)), (then / last).day());
    const std::chrono::weekday falls(date);
    if (move == Move::ToWeekday)
      return csv::seconds_of(date - (falls - std::chrono::weekday(weekday)));
    if (move == Move::None || (falls != Saturday && falls != Sunday)) return csv::seconds_of(date);
    return csv::seconds_of(move == Move::Back ? date - (falls - Friday) : date + (Monday - falls));
  }

  bool picks(std::int64_t date) const {
    const std::int64_t month = month_index(date);
    return in(month) == date || (move == Move::Back && in(month + 1) == date) ||
           (move == Move::Forward && in(month - 1) == date);
  }

  std::string describe() const {
    if (move == Move::ToWeekday) {
      constexpr auto ranks = std::to_array({"first ", "second ", "third ", "fourth ", "last "});
      return std::string("the ") + ranks[static_cast<std::size_t>(day - 1) / 7] +
             weekday_names[weekday];
    }
    if (day == 31 && move != Move::Forward)
      return move == Move::None ? "the last day" : "the last business day";
    if (day == 1 && move == Move::Forward) return "the first business day";
    return "day " + std::to_string(day) +
           (move == Move::None   ? ""
            : move == Move::Back ? " or the Friday before"
                                 : " or the Monday after");
  }
};

/// The rule that picks most of `dates`, which loses them. Among equals the plainest wins, and then
/// the latest: 30 April and 30 June are ends of months.
inline DayRule take_best_rule(Times& dates) {
  using Move = DayRule::Move;
  DayRule best;
  std::ptrdiff_t most = 0;
  const auto consider = [&](const DayRule& rule) {
    if (most == std::ssize(dates)) return;
    const auto count =
        std::ranges::count_if(dates, [&](std::int64_t date) { return rule.picks(date); });
    if (count > most) best = rule;
    most = std::max(most, count);
  };
  for (int day = 31; day >= 1; --day) consider({day});
  consider({1, Move::Forward});
  for (const Move move : {Move::Back, Move::Forward}) {
    for (int day = 31; day >= 1; --day) consider({day, move});
  }
  for (const int day : {31, 7, 14, 21, 28}) {
    for (unsigned weekday = 0; weekday < 7; ++weekday) consider({day, Move::ToWeekday, weekday});
  }
  std::erase_if(dates, [&](std::int64_t date) { return best.picks(date); });
  return best;
}

class MonthGrid : public Grid {
 public:
  /// Every `stride` months, one of which has the time `sample`, a step at `clock` on each rule's
  /// day.
  MonthGrid(std::vector<DayRule> rules, std::int64_t stride, std::int64_t clock,
            std::int64_t sample)
      : Grid(stride * length::month / std::ssize(rules)),
        rules_(std::move(rules)),
        stride_(stride),
        clock_(clock) {
    const std::int64_t month = month_index(sample);
    phase_ = csv::floor_modulo(
        month + nearest_multiple(sample - rules_[0].in(month), length::month), stride);
    leeway = 4 * length::day;
  }

  std::int64_t time(std::int64_t index) const override {
    const std::int64_t round = csv::floor_divide(index, std::ssize(rules_));
    return rules_[static_cast<std::size_t>(index - round * std::ssize(rules_))].in(
               phase_ + round * stride_) +
           clock_;
  }

  std::string describe() const override {
    if (rules_.size() == 1) {
      const bool plain = rules_[0].day == 1 && rules_[0].move == DayRule::Move::None;
      return Grid::describe() + (plain ? "" : ", on " + rules_[0].describe());
    }
    std::string out = rules_.size() == 2 ? "half a month" : "a third of a month";
    for (const DayRule& rule : rules_)
      out += (&rule == rules_.data() ? ", on " : " and ") + rule.describe();
    return out;
  }

  std::vector<Cycle> cycles() const override {
    std::vector<Cycle> all;
    if (rules_.size() > 1)
      all.push_back({rules_.size(), static_cast<double>(rules_.size()), "month", length::month});
    const std::size_t yearly = season();
    if (yearly > 1) all.push_back(year_cycle(yearly, static_cast<double>(yearly)));
    return all;
  }

  std::size_t season() const override {
    return 12 % stride_ == 0 ? static_cast<std::size_t>(12 / stride_) * rules_.size() : 0;
  }

 private:
  std::vector<DayRule> rules_;  ///< by day
  std::int64_t stride_;
  std::int64_t clock_;
  std::int64_t phase_ = 0;
};

/// Two or three rules that pick nearly all of `dates`, by day; or none.
inline std::vector<DayRule> several_rules(Times dates) {
  const std::size_t all = dates.size();
  std::vector<DayRule> rules;
  while (rules.size() < 3 && 7 * dates.size() > all) {
    const std::size_t before = dates.size();
    rules.push_back(take_best_rule(dates));
    if (before - dates.size() < std::max<std::size_t>(2, all / 5)) return {};
  }
  if (rules.size() < 2 || 7 * dates.size() > all) return {};
  std::sort(rules.begin(), rules.end(), [](auto& a, auto& b) { return a.day < b.day; });
  // Their days must keep their order whatever weekends do to them.
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const int next = i + 1 < rules.size() ? rules[i + 1].day : rules[0].day + 31;
    if (next - rules[i].day < 10) return {};
  }
  return rules;
}

}  // namespace forecast

// Chooses the grid that some series' times follow.
#pragma once

#include <optional>

#include "forecast/calendar/calendar.hpp"
#include "forecast/calendar/fiscal.hpp"
#include "forecast/calendar/opening.hpp"

namespace forecast {

/// The shortest step that a spelling can show.
inline std::int64_t resolution(const csv::TimeStyle& style) {
  if (!style.is_calendar() || style.has("S.,sQ")) return 1;
  if (style.has("HI")) return style.has("M") ? length::minute : length::hour;
  if (style.has("dju")) return length::day;
  if (style.has("V")) return length::week;
  return style.has("mbB") ? length::month : style.has("q") ? 3 * length::month : length::year;
}

class Inference {
 public:
  /// `years` is set if the times are numbered weeks or periods.
  Inference(const csv::TimeStyle& style, const CalendarHints& hints,
            std::optional<NumberedYears> years)
      : dated_(style.is_calendar()),
        resolution_(resolution(style)),
        hints_(hints),
        years_(std::move(years)) {}

  /// `local` and `universal` survey the same rows on two clocks. A `step` of 0 is inferred.
  GridPointer grid(const Survey& local, const Survey& universal, std::int64_t step) const {
    if (years_) return numbered(local, step);
    if (step == 0 && local.empty()) step = dated_ ? std::max(resolution_, length::day) : 1;
    if (!dated_) return even(local, step > 0 ? step : even_step(local));
    if (step > 0 && step % length::month == 0) return monthly(local, step / length::month);
    const bool given = step > 0;
    if (!given) {
      if (GridPointer found = by_the_date(local)) return found;
      if (GridPointer found = uneven_week(local)) return found;
      const bool within_hours = !universal.empty() && universal.commonest() <= length::hour;
      step = even_step(within_hours ? universal : local);
    }
    GridPointer found = even(local, step);
    if (GridPointer open = without_closed_times(local, *found, given)) return open;
    // Hours go on evenly while clocks change, and so do the stamps of a machine that runs on UTC.
    if (&local != &universal &&
        (step <= length::hour || universal.multiples(step) > local.multiples(step))) {
      found = even(universal, step);
      found->universal = true;
    }
    return found;
  }

 private:
  static constexpr double nearly_all = 0.9;

  GridPointer numbered(const Survey& survey, std::int64_t step) const {
    std::int64_t stride = step > 0 ? nearest_multiple(step, NumberedGrid::unit(*years_)) : 0;
    const auto index = [&](std::int64_t time) { return years_->index(csv::week_of(time)); };
    for (std::size_t i = 1; step == 0 && i < survey.times.size(); ++i) {
      stride = std::gcd(stride, index(survey.times[i]) - index(survey.times[0]));
    }
    if (stride == 0 || (step == 0 && survey.empty())) stride = 1;
    return std::make_shared<NumberedGrid>(*years_, stride, survey.times.back());
  }

  bool has_clock() const { return dated_ && resolution_ < length::day; }

  std::int64_t even_step(const Survey& survey) const {
    const std::int64_t commonest = survey.commonest();
    const auto roughly = [&](std::int64_t step) {
      return survey.multiples(step, step / 4) >= nearly_all;
    };
    const double exact = survey.multiples(commonest);
    if (exact >= nearly_all) return commonest;
    if (has_clock()) {
      // Where most rows are missing, only the shortest distances are single steps.
      const std::int64_t usual = round_step(survey.usual());
      const std::int64_t shortest = round_step(1.2 * static_cast<double>(survey.shortest()));
      if (roughly(usual) && 2 * survey.shortest() > usual) return usual;
      if (survey.multiples(shortest, shortest / 3) >= nearly_all && shortest > length::minute)
        return shortest;
      if (roughly(usual)) return usual;
    } else if (dated_ && survey.times.size() >= 8) {
      const std::int64_t usual = round_step(survey.usual());
      const auto about_usual = [&](std::int64_t d) { return 3 * std::abs(d - usual) <= usual; };
      if (survey.share(about_usual) >= nearly_all && exact < 0.5) return usual;
    }
    // Sparse rows have a commonest distance too, but it is not common.
    const double near =
        survey.share([&](std::int64_t d) { return 4 * std::abs(d - commonest) <= commonest; });
    if (near >= 0.5 && roughly(commonest)) return commonest;
    const std::int64_t divisor = survey.divisor();
    return has_clock() && divisor <= length::minute && commonest > divisor
               ? round_step(survey.usual())
               : divisor;
  }

  GridPointer even(const Survey& survey, std::int64_t step) const {
    const bool jitters = has_clock() && survey.multiples(std::gcd(step, length::day)) < nearly_all;
    auto grid = std::make_shared<EvenGrid>(
        step, jitters ? survey.round_phase(step) : survey.phase(step), dated_);
    grid->jitter = jitters ? std::min(step, length::day) / 4 : 0;
    grid->leeway = dated_ ? step / 4 : 0;
    return grid;
  }

  GridPointer without_closed_times(const Survey& survey, const Grid& grid, bool given) const {
    if (length::day % grid.step != 0 || survey.empty()) return nullptr;
    if (hints_.step > 0 && hints_.absent_is_zero) return nullptr;
    const Times times =
        distinct(survey.times, [&](std::int64_t at) { return grid.time(grid.nearest(at)); });
    Times open = opening_times(times, grid.step, survey.commonest() <= length::day);
    if (open.empty() || (given && open.size() == 1)) return nullptr;
    auto found = std::make_shared<OpeningGrid>(grid.step, std::move(open));
    found->jitter = grid.jitter;
    return found;
  }

  /// Mondays and Thursdays, or 8:00, 12:00 and 18:00: the same times nearly every week.
  GridPointer uneven_week(const Survey& survey) const {
    const Times& times = survey.times;
    const std::int64_t commonest = survey.commonest();
    if (commonest >= length::week ||
        (survey.multiples(commonest) == 1 && length::day % commonest == 0))
      return nullptr;
    const std::int64_t step = std::gcd(survey.divisor(), length::day);
    if (step < length::minute) return nullptr;
    const double weeks = weeks_in(times, commonest);
    Times open = opening_times(times, step, false);
    if (open.empty() || ratio(times.size(), open.size()) < 0.8 * weeks) return nullptr;
    return std::make_shared<OpeningGrid>(step, std::move(open));
  }

  /// The latest days that have rows, and the rows' time of day.
  struct Dates {
    Times days;
    std::int64_t clock = 0;
    std::int64_t jitter = 0;
  };

  Dates dates_of(const Survey& survey) const {
    const GridPointer daily = even(survey, length::day);
    Dates dates{{}, daily->time(0), daily->jitter};
    for (const std::int64_t time : latest(survey.times, 240))
      dates.days.push_back(daily->nearest(time) * length::day);
    sort_distinct(dates.days);
    return dates;
  }

  static GridPointer month_grid(std::vector<DayRule> rules, std::int64_t stride,
                                const Dates& dates) {
    auto grid =
        std::make_shared<MonthGrid>(std::move(rules), stride, dates.clock, dates.days.back());
    grid->jitter = dates.jitter;
    return grid;
  }

  GridPointer monthly(const Survey& survey, std::int64_t stride) const {
    const Dates dates = dates_of(survey);
    Times rest = dates.days;
    return month_grid({take_best_rule(rest)}, stride, dates);
  }

  /// Calendars of months or fiscal periods. One that explains every row goes before one that
  /// explains most.
  GridPointer by_the_date(const Survey& survey) const {
    if (survey.share([](std::int64_t d) { return d > 7 * length::day + length::day / 2; }) <
        nearly_all)
      return nullptr;
    const Dates dates = dates_of(survey);
    const std::int64_t days =
        std::max<std::int64_t>(nearest_multiple(survey.commonest(), length::day), 1);
    const bool is_even = survey.multiples(days * length::day, length::day / 4) == 1;
    if (days < 20 && !is_even) {
      if (auto rules = several_rules(dates.days); !rules.empty())
        return month_grid(std::move(rules), 1, dates);
    }
    const std::int64_t slack = length::week + length::day / 2;
    if (survey.multiples(length::month, slack) < 0.7) return nullptr;
    std::int64_t stride =
        std::max<std::int64_t>(nearest_multiple(days * length::day, length::month), 1);
    if (survey.multiples(stride * length::month, slack) < nearly_all)
      stride = survey.divisor(length::month);

    Times rest = dates.days;
    const DayRule rule = take_best_rule(rest);
    if (rest.empty() && (rule.move == DayRule::Move::None || !is_even))
      return month_grid({rule}, stride, dates);
    if (is_even) return nullptr;
    if (GridPointer fiscal = fit_fiscal(survey, dates.days, dates.clock)) return fiscal;
    const bool mostly = 10 * rest.size() <= 3 * dates.days.size();
    const bool about =
        std::abs(off_multiple(days * length::day, length::month)) < 3 * length::day &&
        survey.multiples(length::month, slack) >= nearly_all && survey.share([&](std::int64_t d) {
          return nearest_multiple(d, length::month) == stride;
        }) >= 0.5;
    // Steps of about 28 or 30 days drift through the month.
    const GridPointer grid = month_grid({rule}, stride, dates);
    const bool stays = std::ranges::all_of(
        dates.days, [&](std::int64_t day) { return grid->miss(day + dates.clock) <= slack; });
    return mostly || (about && stays) ? grid : nullptr;
  }

  bool dated_;
  std::int64_t resolution_;
  CalendarHints hints_;
  std::optional<NumberedYears> years_;
};

}  // namespace forecast

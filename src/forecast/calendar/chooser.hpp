// Gives each series the table's calendar, or its own where its rows show another.
#pragma once

#include <map>

#include "forecast/calendar/inference.hpp"

namespace forecast {

class Chooser {
 public:
  Chooser(const csv::Table& table, const csv::Table* future, const CalendarHints& hints)
      : table_(table), future_(future), hints_(hints) {}

  Calendars choose() {
    Zone ruled;
    for (const csv::Series& series : table_.series) {
      if (ruled.is_utc() && series.offsets.size() > 1) ruled = Zone(series, {});
      if (ruled.is_guessed()) ruled = {};
    }
    const auto zone_of = [&](const csv::Series& series) {
      Zone zone(series, ruled);
      if (future_ == nullptr || !zone.is_guessed()) return zone;
      const auto match =
          std::ranges::lower_bound(future_->series, series.key, csv::key_less, &csv::Series::key);
      if (match != future_->series.end() && match->key == series.key) zone.extend(*match);
      return zone;
    };
    Surveys all;
    for (const csv::Series& series : table_.series) all.add(series, zone_of(series));
    all.finish();
    const std::optional<NumberedYears> years = numbered_years(all.local);
    const Inference inference(table_.time_style, hints_, years);
    common_ = all.grid(inference, hints_.step);
    common_open_ = usual_opening_of(all.local.times, *common_);
    if (hints_.count_closed_hours && common_->skips_hours) {
      if (!common_open_) common_open_ = common_;
      common_ = std::make_shared<EvenGrid>(common_open_->step, common_open_->time(0), true);
      common_->jitter = common_open_->jitter;
    }

    Calendars out{.main = {},
                  .of_series = {},
                  .coarser = {},
                  .commonest_distance = all.universal().commonest(),
                  .periods = years && years->periods() > 0};
    std::map<std::int64_t, std::pair<std::size_t, std::shared_ptr<const Calendar>>> rows_by_step;
    const csv::Series* before = nullptr;
    for (const csv::Series& series : table_.series) {
      Zone zone = zone_of(series);
      const bool alike = before != nullptr && before->times == series.times &&
                         zone == out.of_series.back()->zone();
      out.of_series.push_back(alike ? out.of_series.back()
                                    : calendar_for(series, std::move(zone), inference));
      auto& [rows, first] = rows_by_step[out.of_series.back()->step()];
      rows += series.times.size();
      if (!first) first = out.of_series.back();
      before = &series;
    }
    out.main = std::ranges::max_element(rows_by_step, {}, [](auto& entry) {
                 return entry.second.first;
               })->second.second;
    if (out.main->step() == common_->step)
      out.main = std::make_shared<Calendar>(common_, common_open_, out.main->zone());
    out.coarser = std::move(coarser_);
    return out;
  }

 private:
  static Times local_times(const csv::Series& series, const Zone& zone) {
    Times times = series.times;
    for (std::int64_t& time : times) time = zone.local(time);
    return times;
  }

  /// The same rows on the local clock and in UTC.
  struct Surveys {
    Survey local;
    Survey zoned;  ///< in UTC, of the series that have a zone

    static Surveys of(const csv::Series& series, const Zone& zone) {
      Surveys own;
      own.add(series, zone);
      own.finish();
      return own;
    }
    void add(const csv::Series& series, const Zone& zone) {
      if (zone.is_utc()) return local.add(series.times);
      local.add(local_times(series, zone));
      zoned.add(series.times);
    }
    void finish() {
      local.finish();
      zoned.finish();
    }
    const Survey& universal() const { return zoned.empty() ? local : zoned; }
    GridPointer grid(const Inference& inference, std::int64_t step) const {
      return inference.grid(local, universal(), step);
    }
  };

  /// How a series' rows lie on a grid.
  struct Fit {
    std::size_t crowded = 0;  ///< a row on the same step as the one before it, or 0
    double filled = 1;        ///< the share of steps that have a row
    bool in_phase = true;     ///< the latest rows are on their steps

    Fit(const csv::Series& series, const GridPointer& grid, const Zone& zone) {
      const Calendar calendar(grid, nullptr, zone);
      std::int64_t steps = 1;
      for (std::size_t row = 1; row < series.times.size(); ++row) {
        const std::int64_t distance =
            calendar.steps_between(series.times[row - 1], series.times[row]);
        if (distance < 1 && crowded == 0) crowded = row;
        steps += distance;
      }
      filled = ratio(series.times.size(), std::max<std::int64_t>(steps, 1));
      for (const std::int64_t time : latest(series.times, 12)) {
        in_phase &= grid->miss(grid->universal ? time : zone.local(time)) <= grid->jitter;
      }
    }
  };

  std::optional<NumberedYears> numbered_years(const Survey& survey) const {
    if (!table_.time_style.is_weekly()) return {};
    Times times = survey.times;
    if (future_ != nullptr && future_->time_style.is_weekly()) {
      for (const csv::Series& series : future_->series)
        times.insert(times.end(), series.times.begin(), series.times.end());
      sort_distinct(times);
    }
    return NumberedYears(times, table_.time_style.periods, hints_.dates);
  }

  GridPointer usual_opening_of(const Times& local, const Grid& grid) const {
    if (!table_.time_style.is_calendar() || length::day % grid.step != 0) return nullptr;
    if (hints_.step > 0 && hints_.absent_is_zero) return nullptr;
    const EvenGrid snap(grid.step, grid.universal ? local.back() : grid.time(0), true);
    const Times recent(std::ranges::lower_bound(local, local.back() - 9 * length::week),
                       local.end());
    const Grid& on = grid.universal ? static_cast<const Grid&>(snap) : grid;
    return usual_opening(distinct(recent, [&](std::int64_t at) { return on.time(on.nearest(at)); }),
                         grid);
  }

  /// Whether the series has a step of its own. Each distance of a sparse one fits by chance with
  /// about 1 / (the ratio of the steps), but an unusual step was chosen to fit the first.
  bool convinces(const csv::Series& series, const Grid& own, const Fit& fit) const {
    if (own.step == common_->step || fit.crowded > 0 || fit.filled < 0.5) return false;
    if (!fit.in_phase && (series.times.size() < 12 || fit.filled < 0.9)) return false;
    const bool usual =
        own.step == length::day || own.step == length::week || own.step == length::month;
    const double distances = static_cast<double>(series.times.size()) - (usual ? 1 : 2);
    const double odds = std::max(500.0, 100 * static_cast<double>(table_.series.size()));
    return distances * std::abs(std::log(ratio(own.step, common_->step))) > std::log(odds);
  }

  std::shared_ptr<const Calendar> calendar_for(const csv::Series& series, Zone zone,
                                               const Inference& inference) {
    GridPointer grid = common_;
    Fit fit(series, grid, zone);
    const bool misfits = fit.crowded > 0 || !fit.in_phase;
    const bool sparse = fit.filled < 0.8 && series.times.size() > 2;
    if (sparse && hints_.step > 0) {
      const GridPointer free = Surveys::of(series, zone).grid(inference, 0);
      if (convinces(series, *free, Fit(series, free, zone)))
        coarser_.emplace_back(&series - table_.series.data(), free->describe());
    }
    if (table_.series.size() > 1 && (misfits || (sparse && hints_.step == 0))) {
      const Surveys own = Surveys::of(series, zone);
      const GridPointer free = own.grid(inference, hints_.step);
      const Fit free_fit(series, free, zone);
      const bool like_common = ratio(std::abs(free->step - common_->step), common_->step) < 0.15;
      if (convinces(series, *free, free_fit) || (misfits && like_common && free_fit.crowded == 0)) {
        grid = free;
      } else if (misfits &&
                 (!table_.time_style.is_calendar() || common_->step % length::month == 0 ||
                  common_->step % length::day == 0 || length::day % common_->step == 0)) {
        grid = own.grid(inference, common_->step);
      }
      if (grid != common_) fit = Fit(series, grid, zone);
    }
    GridPointer open = grid == common_ ? common_open_ : nullptr;
    if (table_.series.size() > 1 && !hints_.absent_is_zero && fit.filled < 1) {
      if (GridPointer own = usual_opening_of(local_times(series, zone), *grid)) open = own;
    }
    const bool plain = grid == common_ && open == common_open_;
    if (plain && shared_ && shared_->zone() == zone && fit.crowded == 0) return shared_;
    auto calendar = std::make_shared<const Calendar>(grid, open, std::move(zone));
    if (fit.crowded > 0) refuse(series, fit.crowded, *calendar);
    if (plain) shared_ = calendar;
    return calendar;
  }

  [[noreturn]] void refuse(const csv::Series& series, std::size_t row,
                           const Calendar& calendar) const {
    const csv::TimeStyle& style = table_.time_style;
    throw csv::Error("a step seems to be " + calendar.describe() + ", but " +
                     (series.key.empty() ? "it" : csv::shown(csv::label(series.key))) +
                     " has rows at " + style.format(series.times[row - 1]) + " and " +
                     style.format(series.times[row]) +
                     (hints_.has_step_flag ? ". Give the step with " + csv::option("step") +
                                                 ", and merge the rows of one step with " +
                                                 csv::option("duplicates", {"sum", "mean"})
                                           : ". Give the table at most one row for each step"));
  }

  const csv::Table& table_;
  const csv::Table* future_;
  const CalendarHints& hints_;
  std::vector<std::pair<std::size_t, std::string>> coarser_;
  GridPointer common_;
  GridPointer common_open_;
  std::shared_ptr<const Calendar> shared_;  ///< the latest that is the table's
};

}  // namespace forecast

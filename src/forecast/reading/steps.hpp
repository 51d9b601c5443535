// The steps that rows are merged into, and which of them the rows cover only in part.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "forecast/calendar/calendar.hpp"
#include "forecast/calendar/survey.hpp"
#include "forecast/rows.hpp"

namespace forecast {

/// All times are on the local clock.
class Steps {
 public:
  using Step = std::span<const std::int64_t>;  ///< the times of its rows

  Steps(std::int64_t step, const csv::TimeStyle& style) : step_(step), style_(style) {}

  std::int64_t start(std::int64_t time) const { return start_of_step(time, step_, style_); }
  /// Steps of months differ in length.
  std::int64_t end(std::int64_t time) const { return start(start(time) + step_ + step_ / 2); }

  /// Whether rows at even distances span the step, as a meter's do whatever its interval.
  bool fill_a_step(Step rows) const {
    if (rows.size() < 4) return false;
    const std::int64_t apart = rows[1] - rows[0];
    const auto is_uneven = [&](std::int64_t a, std::int64_t b) { return b - a != apart; };
    return apart * std::ssize(rows) == end(rows[0]) - start(rows[0]) &&
           std::ranges::adjacent_find(rows, is_uneven) == rows.end();
  }

  /// Whether a series starts so late in its first step that nearly all its others have several
  /// rows by then. With `backwards`, the same for the end of its last.
  bool is_cut(const Times& times, bool backwards) const {
    const auto place = [&](std::int64_t time) {
      return backwards ? end(time) - time : time - start(time);
    };
    const std::int64_t edge = backwards ? times.back() : times.front();
    std::map<std::int64_t, Mean> beyond;  // by step
    for (const std::int64_t time : times) beyond[start(time)].add(place(time) < place(edge));
    beyond.erase(start(times.front())), beyond.erase(start(times.back()));
    Mean any, rows, share;
    for (const auto& [from, own] : beyond)
      any.add(own.sum > 0), rows.add(own.sum), share.add(own.value());
    return any.count >= 4 && any.value() > 0.95 && rows.value() >= 3 && share.value() > 0.15;
  }

  /// The table's last time with a target, if its step is not over.
  std::optional<std::int64_t> unfinished() const {
    return unfinished_ ? std::optional(latest_) : std::nullopt;
  }
  bool is_unfinished(std::int64_t time) const {
    return unfinished_ && start(time) == start(latest_);
  }

  /// The last step is not over if earlier ones have rows nearer to their ends than it has.
  void find_unfinished_step(const csv::Table& table) {
    Times times;
    for (const csv::Series& series : table.series) {
      const Zone zone(series, {});
      for (std::size_t row = 0; row < series.times.size(); ++row) {
        if (known(series.values[row * table.width])) times.push_back(zone.local(series.times[row]));
      }
    }
    if (times.empty()) return;
    latest_ = std::ranges::max(times);
    const std::int64_t from = latest_ - std::max(14 * step_, 9 * length::week);
    std::erase_if(times, [&](std::int64_t time) { return time < from; });
    sort_distinct(times);
    if (fill_a_step({std::ranges::lower_bound(times, start(latest_)), times.end()})) return;
    const std::vector<Step> earlier = steps_like_last(times);
    std::size_t rows = 0, later_rows = 0, with_later = 0;
    std::map<std::int64_t, std::size_t> pauses;  // from a step's last row to its end
    for (const Step step : earlier) {
      const std::int64_t stop = end(step.back()), same_place = stop - (end(latest_) - latest_);
      const auto later =
          static_cast<std::size_t>(step.end() - std::ranges::upper_bound(step, same_place));
      rows += step.size();
      later_rows += later;
      with_later += later > 0 ? 1 : 0;
      ++pauses[stop - step.back()];
    }
    if (later_rows == 0) return;
    // Sales come at random, so a few that did not come prove nothing. Readings come on time.
    const bool on_time = std::ranges::any_of(pauses, [&](const auto& pause) {
      return pause.second >= 2 && 2 * pause.second >= earlier.size();
    });
    const bool always = 10 * with_later >= 9 * earlier.size();
    unfinished_ = (always && (on_time || later_rows >= 5 * earlier.size())) ||
                  (step_ > length::day && 4 * later_rows >= rows);
  }

 private:
  /// The latest steps before the last. A shop may close early on Saturdays, so those of the same
  /// weekday go first.
  std::vector<Step> steps_like_last(const Times& times) const {
    std::vector<Step> found;
    const auto add = [&](std::int64_t time) {
      const auto first = std::ranges::lower_bound(times, start(time));
      const auto last = std::ranges::lower_bound(times, end(time));
      if (first != last) found.emplace_back(first, last);
    };
    if (style_.is_calendar() && length::day % step_ == 0) {
      for (int weeks = 1; weeks <= 8; ++weeks) add(latest_ - weeks * length::week);
      if (found.size() >= 2) return found;
      found.clear();
    }
    std::int64_t time = latest_;
    for (int back = 0; back < 12; ++back) add(time = start(time) - 1);
    return found;
  }

  std::int64_t step_;
  const csv::TimeStyle& style_;
  std::int64_t latest_ = 0;
  bool unfinished_ = false;
};

}  // namespace forecast

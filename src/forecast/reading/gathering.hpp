// Moves rows to the starts of their steps, and merges those of one step.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "forecast/calendar/calendar.hpp"
#include "forecast/calendar/opening.hpp"
#include "forecast/reading/counts.hpp"
#include "forecast/reading/steps.hpp"
#include "forecast/settings.hpp"

namespace forecast {

class Gathering {
 public:
  Gathering(csv::Table& table, std::int64_t step, csv::Duplicates rule, Absent absent)
      : table_(table), step_(step), steps_(step, table.time_style), rule_(rule), absent_(absent) {
    if (uses_all_rows()) {
      for (csv::Series& series : table.series) put_on_time(series.times);
      steps_.find_unfinished_step(table);
    }
    for (csv::Series& series : table.series) gather(series);
  }

  void add_to(csv::Diagnostics& warnings, csv::Diagnostics& notes) const {
    notes.emplace_back("Each row was moved to the start of its step.");
    const bool drops = rule_ == csv::Duplicates::First || rule_ == csv::Duplicates::Last;
    if (merged_ > 0) {
      (drops ? warnings : notes)
          .push_back(csv::option("step") + " and " + csv::option("duplicates") +
                     (drops ? " dropped " : " merged away ") + csv::counted(merged_, "row") + ".");
    }
    if (const auto latest = steps_.unfinished()) {
      const csv::TimeStyle& style = table_.time_style;
      warnings.emplace_back("The table ends within a step, at " +
                            style.format(*latest - style.offset) +
                            ", so that step counts as not yet known.");
    }
    if (cut_steps_ > 0) {
      notes.emplace_back("A series starts or ends part of the way through " +
                         csv::counted(cut_steps_, "step") + ". Such a step counts as unknown.");
    }
    if (short_steps_ > 0) {
      warnings.push_back("Readings are missing from " + csv::counted(short_steps_, "sum") +
                         ". Each was estimated, or is unknown if it lacks too many. If a missing "
                         "reading means 0, write it so, or for missing rows give " +
                         csv::option("absent", {"zero"}) + ".");
    }
  }

 private:
  /// A place within the steps, such as 9:00 in a day.
  struct Slot {
    std::size_t rows = 0;
    float reading = gap;  ///< the latest that has been passed, or else the first
  };

  using Slots = std::unordered_map<std::int64_t, Slot>;

  bool uses_all_rows() const {
    return rule_ == csv::Duplicates::Sum || rule_ == csv::Duplicates::Mean;
  }
  float& target(csv::Series& series, std::size_t row) const {
    return series.values[row * table_.width];
  }

  /// Readings that come a little early or late get their due times, and so their places in a step.
  /// Of rows at random times, only half would lie so near to any.
  void put_on_time(Times& times) const {
    if (!table_.time_style.has("HIsQ.,") || times.size() < 30) return;
    Survey survey;
    survey.add(times);
    const std::int64_t apart = round_step(survey.usual());
    if (apart > length::day || 2 * apart > step_ || survey.multiples(apart) == 1) return;
    const std::int64_t phase = survey.round_phase(apart);
    const auto lateness = [&](std::int64_t time) { return off_multiple(time - phase, apart); };
    const auto is_near = [&](std::int64_t time) { return 4 * std::abs(lateness(time)) < apart; };
    if (10 * std::ranges::count_if(times, is_near) < 9 * std::ssize(times)) return;
    for (std::int64_t& time : times) time -= is_near(time) ? lateness(time) : 0;
  }

  /// The places at which every step should have a reading. There are none if the rows may be sales.
  /// Otherwise they are those that nearly every step has, or about as many as have any other.
  Times usual_places(const std::vector<float>& values, const Slots& slots, double steps) const {
    if (steps < 5 || absent_ == Absent::Zero ||
        (absent_ == Absent::Default && share_near_zero(values) > 0.05))
      return {};
    Mean filled;  // of the place that a row is in
    for (const auto& [place, slot] : slots) {
      const auto rows = static_cast<double>(slot.rows);
      filled = {filled.sum + rows * std::min(rows / steps, 1.0), filled.count + rows};
    }
    const double share = filled.value();
    if (share < 0.4 || vote_of(values, {.steps = 1, .runs = 1, .share = 1 - share}) != vote::lost)
      return {};
    const double least = std::clamp(share - 3 * std::sqrt(share * (1 - share) / steps), 0.25, 0.8);
    Times usual;
    for (const auto& [place, slot] : slots) {
      if (static_cast<double>(slot.rows) >= least * steps && known(slot.reading))
        usual.push_back(place);
    }
    std::ranges::sort(usual);
    return usual;
  }

  /// In a step of several weeks, a closed weekday has no fixed place.
  void zero_closed_times(csv::Series& series, const Times& local) const {
    if (!table_.time_style.is_calendar() || step_ <= length::week) return;
    Slots week;
    for (std::size_t row = 0; row < local.size(); ++row) {
      Slot& slot = week[into_week(local[row])];
      ++slot.rows;
      if (known(target(series, row))) slot.reading = target(series, row);
    }
    for (std::size_t row = 0; row < local.size(); ++row) {
      const Slot& slot = week[into_week(local[row])];
      if (slot.rows > 2 && !known(slot.reading)) target(series, row) = 0;
    }
  }

  /// A reading that is empty, or absent from a usual place, takes the value of that place in the
  /// step before. Where a place never has a value, the meter is off.
  void complete_sums(csv::Series& series, const Zone& zone, const Times& local) {
    const std::vector<float> values = known_targets(series, table_.width);
    zero_closed_times(series, local);
    Slots slots;
    std::size_t steps = 0;
    for (std::size_t row = local.size(); row-- > 0;) {
      Slot& slot = slots[local[row] - steps_.start(local[row])];
      ++slot.rows;
      if (known(target(series, row))) slot.reading = target(series, row);
      steps += row == 0 || series.times[row] != series.times[row - 1] ? 1U : 0U;
    }
    const Times usual = usual_places(values, slots, static_cast<double>(steps));
    // The series' own weeks tell an early closing on Saturdays from a loss.
    const Times open =
        usual.empty() || !table_.time_style.is_calendar() ? Times() : distinct(local, into_week);
    const auto is_seen = [&](std::int64_t time) {
      return std::ranges::binary_search(open, into_week(time));
    };
    // Where many rows are lost, a lone time may be so in every week.
    const bool by_luck = usual.size() > 1 && !open.empty() &&
                         !rest_is_closed(open.size(), local.size(), weeks_in(local, 0));
    const auto is_open = [&](std::int64_t time) {
      if (zone.local(zone.universal(time)) != time) return false;
      if (open.empty() || is_seen(time)) return true;
      return by_luck && is_seen(time - (usual[1] - usual[0])) &&
             is_seen(time + (usual[1] - usual[0]));
    };

    for (std::size_t first = 0, last = 0; first < local.size(); first = last) {
      while (last < local.size() && series.times[last] == series.times[first]) ++last;
      const std::int64_t from = steps_.start(local[first]);
      std::size_t present = 0, lost = 0, unplaced = 0;
      double estimate = 0;
      Times places;
      for (std::size_t row = first; row < last; ++row) {
        Slot& slot = slots[places.emplace_back(local[row] - from)];
        if (float& value = target(series, row); known(value)) {
          slot.reading = value;
          ++present;
        } else if (known(slot.reading) || slot.rows > 2) {
          lost += known(slot.reading) ? 1U : 0U;
          value = known(slot.reading) ? slot.reading : 0;
        } else {
          ++unplaced;  // csv::merge_rows deals with these
        }
      }
      std::ranges::sort(places);
      const bool is_whole = steps_.fill_a_step(std::span(local).subspan(first, last - first));
      for (const std::int64_t place : usual) {
        if (is_whole || std::ranges::binary_search(places, place) ||
            from + place >= steps_.end(from) || !is_open(from + place))
          continue;
        ++lost;
        estimate += slots[place].reading;
      }
      if (present == 0 || lost > present) {
        for (std::size_t row = first; row < last; ++row) target(series, row) = gap;
      }
      target(series, first) += static_cast<float>(estimate);
      short_steps_ += present > 0 && lost + unplaced > 0 && !steps_.is_unfinished(from) ? 1U : 0U;
    }
  }

  void gather(csv::Series& series) {
    const Zone zone(series, {});
    Times local = series.times;
    for (std::size_t row = 0; row < local.size(); ++row) {
      const std::int64_t time = series.times[row];
      const std::int64_t from = steps_.start(local[row] = zone.local(time));
      // Within an hour, this keeps apart the two that share a name when clocks go back.
      series.times[row] = step_ <= length::hour ? time - (local[row] - from) : zone.universal(from);
      if (rule_ != csv::Duplicates::Refuse || row == 0 ||
          series.times[row] != series.times[row - 1])
        continue;
      throw csv::Error((series.key.empty() ? "the table" : csv::shown(csv::label(series.key))) +
                       " has several rows in the step of " + table_.time_style.format(time) +
                       ". Give " + csv::option("duplicates", {"sum", "mean"}) + ", or a shorter " +
                       csv::option("step"));
    }
    if (rule_ == csv::Duplicates::Sum) complete_sums(series, zone, local);
    const bool late = uses_all_rows() && steps_.is_cut(local, false);
    const bool early =
        steps_.is_unfinished(local.back()) || (uses_all_rows() && steps_.is_cut(local, true));
    cut_steps_ += (late ? 1U : 0U) + (early && !steps_.is_unfinished(local.back()) ? 1U : 0U);
    for (std::size_t row = 0; row < local.size(); ++row) {
      if ((late && series.times[row] == series.times.front()) ||
          (early && series.times[row] == series.times.back()) || steps_.is_unfinished(local[row]))
        target(series, row) = gap;
    }
    csv::merge_rows(table_, series, rule_);
    merged_ += local.size() - series.times.size();
    // Without its row, the unfinished step is the first to be forecast.
    if (steps_.is_unfinished(local.back()) && series.times.size() > 1) {
      series.times.pop_back();
      series.values.resize(series.values.size() - table_.width);
    }
  }

  csv::Table& table_;
  std::int64_t step_;
  Steps steps_;
  csv::Duplicates rule_;
  Absent absent_;
  std::size_t merged_ = 0, cut_steps_ = 0, short_steps_ = 0;
};

}  // namespace forecast

// What a table's absent rows mean, where the user has not said.
//
// A sales export has no row for a day without sales, and a sensor has none for a lost reading.
// Each series with absent rows votes by its values, with the weight of those rows.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include <string>
#include <utility>
#include <vector>

#include "forecast/calendar/calendar.hpp"
#include "forecast/reading/counts.hpp"
#include "forecast/settings.hpp"

namespace forecast {

class Absence {
 public:
  Absence(const csv::Table& table, const Calendars& calendars) : step_(calendars.main->describe()) {
    for (std::size_t k = 0; k < table.series.size(); ++k)
      examine(table, k, *calendars.of_series[k]);
    // A table that writes its zeros would have written these.
    if (zeros_ > 0.002 * rows_) votes_[unclear] += std::exchange(votes_[zero], 0);
  }

  /// Throws if that cannot be told, and would change the forecasts.
  Absent meaning() const {
    if (votes_[zero] > 2 && votes_[zero] >= 2 * votes_[lost] && 4 * votes_[zero] >= votes_[unclear])
      return Absent::Zero;
    if (5 * at_stake_ <= absent()) return Absent::Gap;
    throw csv::Error(first_at_stake_ + " steps of " + step_ +
                     ", and its values do not tell why. Give " + csv::option("absent", {"zero"}) +
                     " if no row means 0, as in a sales export, or " +
                     csv::option("absent", {"gap"}) + " if the value is unknown");
  }

  /// Says what was taken, before all else if it matters much.
  void add_to(csv::Diagnostics& warnings, csv::Diagnostics& notes) const {
    if (absent() == 0) return;
    const std::string start =
        "There is no row for " + csv::counted(static_cast<std::uint64_t>(absent()), "step") +
        " of " + step_ + " (" + std::to_string(std::lround(100 * absent() / (absent() + rows_))) +
        "%). ";
    if (meaning() == Absent::Zero) {
      warnings.insert(
          warnings.begin(),
          start +
              "The values look like sales with their zeros left out, so such steps count as 0 "
              "up to the table's end, as with " +
              csv::option("absent", {"zero"}) + ". If they are unknown, give " +
              csv::option("absent", {"gap"}) + ".");
      return;
    }
    auto& list = absent() > 2 && (9 * absent() >= rows_ || at_stake_ > 0) ? warnings : notes;
    list.insert(list.begin(), start + "They count as unknown, as with " +
                                  csv::option("absent", {"gap"}) + ". If no row means 0, give " +
                                  csv::option("absent", {"zero"}) + ".");
  }

 private:
  using enum vote::Vote;

  double absent() const { return votes_[zero] + votes_[lost] + votes_[unclear]; }

  void examine(const csv::Table& table, std::size_t k, const Calendar& calendar) {
    const csv::Series& series = table.series[k];
    const auto& times = series.times;
    const auto rows = static_cast<double>(times.size());
    rows_ += rows;
    for (std::size_t i = 0; i < series.values.size(); i += table.width)
      zeros_ += series.values[i] == 0 ? 1 : 0;
    Holes holes{static_cast<double>(calendar.open_steps(times.front(), times.back())) - rows};
    if (holes.steps <= 0) return;
    holes.share = holes.steps / (holes.steps + rows);
    for (std::size_t row = 1; row < times.size(); ++row)
      holes.runs += calendar.missing_steps(times[row - 1], times[row]) > 0 ? 1 : 0;
    const vote::Vote own = vote_of(known_targets(series, table.width), holes);
    votes_[own] += holes.steps;
    if (own == lost || holes.share < Holes::many || holes.steps < 8) return;
    at_stake_ += holes.steps;
    if (!first_at_stake_.empty()) return;
    first_at_stake_ = (series.key.empty() ? "the table" : csv::shown(csv::label(series.key))) +
                      " has no row for " + std::to_string(std::lround(100 * holes.share)) +
                      "% of its";
  }

  std::string step_;
  std::array<double, 3> votes_{};
  double rows_ = 0, zeros_ = 0;
  double at_stake_ = 0;  ///< absent steps of the series that would suffer if theirs were gaps
  std::string first_at_stake_;
};

}  // namespace forecast

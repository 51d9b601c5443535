// The two chances by which odd values are judged: that they are luck, and that they will last.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "forecast/reading/timeline.hpp"

namespace forecast {

/// The logarithm of the chance of these hits and misses, in one order, after those `before`. Each
/// makes the next of its kind likelier, as the rate is not known.
inline double log_chance(const Mean& hits, const Mean& before) {
  const double a = before.sum + 0.5, b = before.count - before.sum + 0.5;
  double sum = 0;
  for (int i = 0; i < hits.sum; ++i) sum += std::log((a + i) / (a + b + i));
  for (int i = 0; i < hits.count - hits.sum; ++i) sum += std::log((b + i) / (a + b + hits.sum + i));
  return sum;
}

/// Steps in a day. Plain numbers are taken for parts of a day if their season is, and else for a
/// few days. A history of under ten days cannot show that one day is odd, so its days are shorter.
inline double steps_in_day(const Timeline& timeline, std::size_t season) {
  double steps = season % 24 == 0 ? static_cast<double>(season) : 0.4;
  if (timeline.dated) steps = 86'400 / static_cast<double>(timeline.calendar->step());
  return std::min(steps, std::max(static_cast<double>(timeline.target.size()) / 10, 1.0));
}

/// How long a departure from the usual lasts. Some are for good, and the others are mostly short,
/// so the longer one has lasted, the likelier it is to stay.
struct Lasting {
  double for_good = 0;
  double usual_steps = 1;
  double blips = 0;                ///< how many more last a single step, for each of those
  std::vector<double> ended = {};  ///< the lengths of the series' earlier ones

  /// A shift that passes usually takes two or three days, or half a day in hours.
  static Lasting of_shift(double day) {
    return {stays(0.25, day), std::max(2.5 * std::sqrt(day), 1.0)};
  }
  /// A single 0 is more often a holiday, or a step that was not counted yet.
  static Lasting of_pause(double day) {
    return {stays(0.087, day), 1.5 * of_shift(day).usual_steps, 3};
  }

  /// That one which is `age` steps old is still there so many steps ahead.
  double chance(double age, double ahead) const { return reaches(age + ahead) / reaches(age); }

 private:
  /// The chance for `odds` in daily rows. A departure that fills a week or a month has already
  /// outlasted most of those that pass.
  static double stays(double odds, double day) {
    return odds / (odds + std::pow(std::clamp(day, 0.01, 1.0), 0.4));
  }

  /// The general odds count as two of the series' own departures.
  double reaches(double steps) const {
    const auto own = std::ranges::count_if(ended, [&](double length) { return length >= steps; });
    return static_cast<double>(own) +
           2 * ((steps <= 1 ? blips : 0) + for_good +
                (1 - for_good) / std::pow(1 + (steps - 1) / usual_steps, 2));
  }
};

}  // namespace forecast

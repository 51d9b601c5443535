// Which of a series' steps tell something.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "forecast/reading/timeline.hpp"

namespace forecast {

inline std::size_t count_known(std::span<const float> values) {
  return static_cast<std::size_t>(std::ranges::count_if(values, known));
}

/// The zeros before a series' first other value and after its last, against those between.
class Zeros {
 public:
  explicit Zeros(std::span<const float> values) {
    double run = 0;
    for (std::size_t t = 0; t < values.size(); ++t) {
      if (values[t] == 0) ++run;
      if (values[t] == 0 || !known(values[t])) continue;
      if (others_++ == 0) {
        leading_ = run;
        first_other = t;
      } else {
        between_ += run;
        longest_ = std::max(longest_, run);
      }
      run = 0;
    }
    trailing_ = run;
  }

  std::size_t first_other = 0;

  /// The first zeros are from before its launch.
  bool launched_late() const {
    return leading_ > 1.5 * std::max(longest_, trailing_) && chance(leading_) < 1e-3;
  }

  /// It has been at zero for longer than a week or a day of hours, any earlier pause, or the part
  /// of `cycle` in which it has never been on sale.
  bool retired(std::size_t season, double cycle) const {
    const double least = season == 12 || season == 52
                             ? 4
                             : static_cast<double>(std::clamp<std::size_t>(season, 4, 48));
    const double off_season = others_ + between_ < cycle ? cycle : 0;
    return trailing_ > std::max({least, 2 * longest_, off_season}) && chance(trailing_) < 1e-6;
  }

 private:
  double chance(double run) const {
    return std::pow((between_ + 1) / (between_ + others_ + 1), run);
  }

  double leading_ = 0, trailing_ = 0, between_ = 0, longest_ = 0, others_ = 0;
};

/// The series from its launch on.
inline Timeline since_launch(Timeline timeline) {
  const Zeros zeros(timeline.target);
  if (!zeros.launched_late()) return timeline;
  const auto skipped = static_cast<std::ptrdiff_t>(zeros.first_other);
  timeline.target.erase(timeline.target.begin(), timeline.target.begin() + skipped);
  timeline.times.erase(timeline.times.begin(), timeline.times.begin() + skipped);
  Rows features(timeline.features.count, timeline.times.size());
  for (std::size_t f = 0; f < features.count; ++f) {
    std::ranges::copy(timeline.features[f].last(features.width), features[f].begin());
  }
  timeline.features = std::move(features);
  return timeline;
}

/// The step from which on `rows` values are known.
inline std::size_t start_of_last(std::span<const float> values, std::size_t rows) {
  std::size_t t = values.size();
  while (t > 0 && rows > 0) rows -= known(values[--t]) ? 1U : 0U;
  return t;
}

/// At most `most` steps of [first, end), evenly spaced but for rounding.
inline std::vector<std::size_t> spread(std::size_t first, std::size_t end, std::size_t most) {
  std::vector<std::size_t> steps(std::min(end - first, most));
  for (std::size_t i = 0; i < steps.size(); ++i)
    steps[i] = first + i * (end - first) / steps.size();
  return steps;
}

}  // namespace forecast

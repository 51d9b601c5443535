// How far a series' mean lies from its median.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "forecast/models/history.hpp"
#include "forecast/models/series.hpp"

namespace forecast {

/// Measured on smoothing's latest errors one step ahead, since a backtest has too few rows to show
/// rare peaks. Their median is taken off, so that lagging behind a trend does not count.
class Skew {
 public:
  /// `smoothed` is `Volatility::expected`, for the steps to learn from.
  Skew(const Series& series, std::span<const float> smoothed) : relative_(series.never_negative()) {
    constexpr std::size_t most_rows = 400;
    const auto target = std::span(series.timeline().target).first(smoothed.size());
    std::vector<double> errors;
    Mean error, level, logged, factor;
    for (std::size_t t = std::max<std::size_t>(start_of_last(target, most_rows), 1);
         t < target.size(); ++t) {
      if (!known(target[t])) continue;
      const double expected = series.in_units(smoothed[t]);
      error.add(errors.emplace_back(target[t] - expected));
      level.add(expected);
      const double miss =
          std::min((series.scaled()[t] - smoothed[t]) * series.profile.target.deviation, 20.0);
      if (series.profile.target.knee > 0) logged.add(miss), factor.add(std::exp(miss));
    }
    if (logged.count > 0)
      smear_ = std::lerp(1, factor.value() / std::exp(logged.value()),
                         logged.count / (logged.count + 10));
    if (errors.empty() || (relative_ && !(level.sum > 0))) return;
    std::ranges::nth_element(errors, errors.begin() + std::ssize(errors) / 2);
    const double trust = error.count / (error.count + 10);
    const double centre = errors[errors.size() / 2];
    const double median = std::max(level.value() + centre, level.value() / 2);
    gap_ = trust * (error.value() - centre) / (relative_ ? median : 1);
  }

  float mean(float median) const {
    constexpr double largest = std::numeric_limits<float>::max();
    const double value = relative_ ? median * std::max(1 + gap_, 0.0) : median + gap_;
    return static_cast<float>(std::clamp(value, -largest, largest));
  }

  /// The mean over the value whose logarithm is the mean logarithm, which is Duan's smearing.
  double smear() const { return smear_; }

 private:
  bool relative_;  ///< the gap is a share of the median, and not in the target's units
  double gap_ = 0, smear_ = 1;
};

}  // namespace forecast

// Brings a column to zero mean and unit variance, and back.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "forecast/models/history.hpp"

namespace forecast {

struct Scale {
  /// If above 0, values go through asinh(value / knee) first: a logarithm for values well above
  /// the knee that, unlike a logarithm, survives a later zero.
  double knee = 0;
  double mean = 0;
  double deviation = 1;

  static Scale fit(std::span<const float> values, double knee = 0) {
    Scale scale{knee};
    Mean mean;
    Mean square;
    std::vector<double> all(values.size());
    for (std::size_t t = 0; t < values.size(); ++t) mean.add(all[t] = scale.bent(values[t]));
    scale.mean = mean.value_or(0);
    for (const double value : all) square.add(std::pow(value - scale.mean, 2));
    scale.deviation = std::sqrt(square.value_or(0));
    const double size = std::abs(scale.mean);
    if (scale.deviation <= 1e-9 * size) scale.deviation = size > 0 ? size : 1;
    return scale;
  }

  /// A column that is positive, but for a rare 0, goes on the logarithmic scale, unless its changes
  /// are clearly more even without. A few tiny values do not move the knee, but a low level does,
  /// wherever it lies in `all` the rows. If that level comes after `values`, a season or effect
  /// that was added and not multiplied could reach below 0.
  /// With more zeros it is bent only `for_median`, and if a few large values would swamp the rest.
  static Scale of_target(std::span<const float> values, std::size_t season, bool for_median,
                         std::span<const float> all = {}) {
    std::vector<float> rows;
    std::ranges::copy_if(values, std::back_inserter(rows), known);
    const Scale plain = fit(values);
    const std::size_t zeros = std::erase(rows, 0.0F);
    if (rows.empty() || std::ranges::min(rows) < 0) return plain;
    if (50 * zeros > rows.size()) {
      const double usual = median(rows);
      return for_median && plain.deviation > 3 * usual ? fit(values, usual / 2) : plain;
    }
    const double knee = std::max(std::ranges::min(rows) / 2.0, quantile_of(rows, 0.25) / 8.0);
    const Scale bent = fit(values, std::min(knee, lowest_level(all) / 2.5));
    if (rows.size() < 8 || 2 * lowest_level(all) < lowest_level(values)) return bent;
    const double clearly = 0.9 - 2 / static_cast<double>(rows.size());
    return plain.roughness(values, season) < clearly * bent.roughness(values, season) ? plain
                                                                                      : bent;
  }

  /// A gap stays a gap; anything else stays small enough to be squared.
  float forward(float value) const {
    return static_cast<float>(std::clamp((bent(value) - mean) / deviation, -1e15, 1e15));
  }

  float back(double scaled) const {
    constexpr double largest = std::numeric_limits<float>::max();
    double value = mean + deviation * scaled;
    if (knee > 0) {  // std::sinh is slower, for digits that a float drops
      const double power = std::exp(value);
      value = knee * (power - 1 / power) / 2;
    }
    return static_cast<float>(std::clamp(value, -largest, largest));
  }

 private:
  /// The least that four positive values in a row stay under.
  static double lowest_level(std::span<const float> values) {
    double lowest = std::numeric_limits<double>::max();
    std::vector<float> run;
    for (const float value : values) {
      if (value > 0) run.push_back(value);
      if (run.size() >= 4)
        lowest = std::min<double>(lowest, std::ranges::max(std::span(run).last(4)));
    }
    return lowest;
  }

  /// The mean change that the same step a season ago does not explain. As in Box and Cox's
  /// likelihood, the mean slope of the scale makes two scales comparable. One jump makes the two
  /// largest changes and says nothing of the noise, so they count as the third largest.
  double roughness(std::span<const float> values, std::size_t season) const {
    const std::size_t lag = season + 8 <= values.size() ? std::max<std::size_t>(season, 1) : 1;
    std::vector<double> all(values.size());
    std::vector<double> changes;
    Mean change, log_slope;
    for (std::size_t t = 0; t < values.size(); ++t) {
      all[t] = bent(values[t]);
      if (t > lag)
        changes.push_back(std::abs(all[t] - all[t - 1] - all[t - lag] + all[t - lag - 1]));
      if (knee > 0) log_slope.add(std::log(double{values[t]} * values[t] + knee * knee) / 2);
    }
    std::erase_if(changes, [](double size) { return std::isnan(size); });
    if (changes.size() >= 6) {
      std::ranges::nth_element(changes, changes.end() - 3);
      std::fill(changes.end() - 2, changes.end(), *(changes.end() - 3));
    }
    for (const double size : changes) change.add(size);
    return change.value() * std::exp(log_slope.value_or(0));
  }

  double bent(double value) const { return knee > 0 ? std::asinh(value / knee) : value; }
};

}  // namespace forecast

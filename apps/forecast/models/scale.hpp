// Brings a column to zero mean and unit variance, and back.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "forecast/rows.hpp"

namespace forecast {

struct Scale {
  /// If above 0, values go through asinh(value / knee) first: a logarithm for values well above
  /// the knee that, unlike a logarithm, survives a later zero.
  double knee = 0;
  double mean = 0;
  double deviation = 1;

  /// With `compress`, a column that is always positive goes on the logarithmic scale.
  static Scale fit(std::span<const float> values, bool compress) {
    Scale scale;
    float least = std::numeric_limits<float>::max();
    for (const float value : values) least = known(value) ? std::min(least, value) : least;
    if (compress && least > 0) scale.knee = least / 2.0;
    Mean mean;
    Mean square;
    for (const float value : values) mean.add(scale.bent(value));
    scale.mean = mean.value_or(0);
    for (const float value : values) square.add(std::pow(scale.bent(value) - scale.mean, 2));
    scale.deviation = std::sqrt(square.value_or(0));
    const double size = std::abs(scale.mean);
    if (scale.deviation <= 1e-9 * size) scale.deviation = size > 0 ? size : 1;
    return scale;
  }

  /// A gap stays a gap; anything else stays small enough to be squared.
  float forward(float value) const {
    return static_cast<float>(std::clamp((bent(value) - mean) / deviation, -1e15, 1e15));
  }

  float back(double scaled) const {
    constexpr double largest = std::numeric_limits<float>::max();
    const double value = mean + deviation * scaled;
    return static_cast<float>(
        std::clamp(knee > 0 ? knee * std::sinh(value) : value, -largest, largest));
  }

 private:
  double bent(double value) const { return knee > 0 ? std::asinh(value / knee) : value; }
};

}  // namespace forecast

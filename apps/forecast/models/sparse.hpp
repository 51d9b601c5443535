// The quantiles of a slow seller, which no curve around a middle describes.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "forecast/rows.hpp"

namespace forecast {

/// A step has a sale with some chance, and then one of the recent sizes.
class SparseSales {
 public:
  explicit SparseSales(std::span<const float> recent) {
    for (const float value : recent) {
      mean_.add(value);
      if (value > 0) sizes_.push_back(value);
    }
    std::ranges::sort(sizes_);
  }

  /// For a step whose mean is `expected`. That many times the usual customers make a step without
  /// any rarer by that power, and the sizes take up the rest.
  double quantile(double level, double expected) const {
    if (sizes_.empty() || !(expected > 0)) return 0;
    const auto count = static_cast<double>(sizes_.size());
    const double ratio = expected / mean_.value(), usual = count / (mean_.count + 0.5);
    const double chance = 1 - std::pow(1 - usual, ratio);
    if (level <= 1 - chance) return 0;
    const double rank = (level - (1 - chance)) / chance * count;
    const double size = sizes_[static_cast<std::size_t>(std::min(rank, count - 1))];
    return size * std::max(ratio * usual / chance, 1.0);
  }

 private:
  Mean mean_;
  std::vector<float> sizes_;
};

}  // namespace forecast

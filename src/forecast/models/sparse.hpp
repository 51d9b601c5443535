// The quantiles of a slow seller, which no curve around a middle describes.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "forecast/models/series.hpp"

namespace forecast {

/// A step has a sale with some chance, and then one of the recent sizes.
class SparseSales {
 public:
  static std::span<const float> recent(const Series& series, std::size_t end) {
    const std::size_t rows =
        std::max<std::size_t>(60, 3 * std::min<std::size_t>(series.shape().season, 168));
    return std::span(series.timeline().target).first(end).last(std::min(end, rows));
  }

  /// Whether many recent steps have no sale, other than those that never have one, as a closed
  /// Sunday or a season's end.
  static bool applies(const Series& series) {
    const auto target = std::span(series.timeline().target);
    const std::size_t first = target.size() - recent(series, target.size()).size();
    if (std::ranges::find(target.subspan(first), 0.0F) == target.end()) return false;
    std::vector<bool> open(target.size(), true);
    for (const Season& season : series.seasons()) {
      std::vector<Mean> sales(season.slots);
      for (std::size_t t = 0; t < target.size(); ++t) {
        if (known(target[t]) && open[t]) sales[season.slot[t]].add(target[t] > 0);
      }
      for (std::size_t t = 0; t < target.size(); ++t)
        open[t] = open[t] && sales[season.slot[t]].sum > 0;
    }
    Mean zeros, all_zeros, after[2];
    for (std::size_t t = first; t < target.size(); ++t) {
      if (!known(target[t])) continue;
      all_zeros.add(target[t] == 0);
      if (open[t]) zeros.add(target[t] == 0);
    }
    for (std::size_t t = 1; t < target.size(); ++t) {
      if (known(target[t - 1] + target[t])) after[target[t - 1] == 0].add(target[t] == 0);
    }
    const bool in_spells = after[0].count >= 10 && after[1].value() - after[0].value() > 0.65;
    if (in_spells) return false;
    // In a few cycles, rare sales may well fall each in a slot of its own.
    return zeros.value() > 0.2 || all_zeros.value() > 0.85;
  }

  /// From the steps before `end`.
  SparseSales(const Series& series, std::size_t end) {
    for (const float value : recent(series, end)) {
      mean_.add(value);
      if (value > 0) sizes_.push_back(value);
    }
    std::ranges::sort(sizes_);
  }

  /// A step's mean. Smoothing is believed where a season or a feature lifts it by most of a sale.
  /// Otherwise it is as noisy as the recent average, and the longer one steadies both.
  float expected(float average, float smoothed, float unlifted) const {
    if ((smoothed - unlifted) * static_cast<double>(sizes_.size()) > 0.6 * mean_.sum)
      return smoothed;
    return (average + smoothed + static_cast<float>(mean_.value_or(0))) / 3;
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

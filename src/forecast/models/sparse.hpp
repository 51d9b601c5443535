// The quantiles of a slow seller, which no curve around a middle describes.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "forecast/models/history.hpp"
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

  static bool applies(const Series& series) {
    Mean zeros, returns;
    for (const float value : recent(series, series.steps())) {
      if (known(value)) zeros.add(value == 0), returns.add(value < 0);
    }
    const bool is_launch = zeros.sum == 1 && series.timeline().target[0] == 0;
    return !is_launch && zeros.value() > 0.2 &&
           5 * returns.sum <= zeros.count - zeros.sum;  // a few returns are no sales
  }

  /// Whether every sale is of a few units or packs.
  static bool come_singly(std::span<const float> values) {
    float unit = std::numeric_limits<float>::max();
    for (const float value : values) {
      if (value > 0) unit = std::min(unit, value);
    }
    return std::ranges::none_of(values, [&](float value) {
      return value > 4.5F * unit || std::abs(std::remainder(value, unit)) > 1e-3F * unit;
    });
  }

  /// From the steps before `end`.
  SparseSales(const Series& series, std::size_t end) {
    const Scale& scale = series.profile.target;
    Mean scaled;
    for (const float value : recent(series, end)) {
      mean_.add(value), scaled.add(scale.forward(value));
      if (value > 0) sizes_.push_back(value);
    }
    if (const float middle = scale.back(scaled.value()); scale.knee > 0 && middle > 0)
      to_mean_ = static_cast<float>(mean_.value()) / middle;
    std::ranges::sort(sizes_);
    if (!sizes_.empty()) grain_ = std::min(grain_of(sizes_), sizes_[0]);
  }

  /// A step's mean. Smoothing is believed where a season or a feature lifts it by most of a sale.
  /// Otherwise it is as noisy as the recent average, and the longer one steadies both.
  float expected(float average, float smoothed, float unlifted) const {
    smoothed *= to_mean_, unlifted *= to_mean_;
    if ((smoothed - unlifted) * static_cast<double>(sizes_.size()) > 0.6 * mean_.sum)
      return smoothed;
    return (average + smoothed + static_cast<float>(mean_.value_or(0))) / 3;
  }

  /// Of a sale on a step whose mean is `expected`. That many times the usual customers make a step
  /// without any rarer by that power.
  double chance(double expected) const {
    return sizes_.empty() || !(expected > 0)
               ? 0
               : 1 - std::pow(1 - usual_chance(), expected / mean_.value());
  }

  /// The sizes take up what the chance leaves of the mean.
  double quantile(double level, double expected) const {
    const auto count = static_cast<double>(sizes_.size());
    const double chance = this->chance(expected);
    if (level <= 1 - chance) return 0;
    const double rank = (level - (1 - chance)) / chance * count;
    const double size = sizes_[static_cast<std::size_t>(std::min(rank, count - 1))];
    const double growth = std::max(expected / mean_.value() * usual_chance() / chance, 1.0);
    return rounded(
        size * std::lerp(1, growth, std::min(2 * rank / count, 1.0)));  // one sale stays possible
  }

  /// To whole units, or whole packs.
  double rounded(double value) const { return grain_ * std::round(value / grain_); }

 private:
  double usual_chance() const { return static_cast<double>(sizes_.size()) / (mean_.count + 0.5); }

  Mean mean_;
  float to_mean_ = 1;  // from an average that was taken on a bent scale
  double grain_ = 1;
  std::vector<float> sizes_;
};

}  // namespace forecast

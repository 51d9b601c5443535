// A series' past in units that all series share, for the pooled nets.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "forecast/models/series.hpp"

namespace forecast {

/// The series without its features' effect. If it is always positive, this is its logarithm.
class Past {
 public:
  /// Beside the window: its filled share, its size, and the kind of series.
  static constexpr std::size_t facts = 4;

  /// A value enters a net as (value - centre) / unit.
  struct Frame {
    float centre, unit;
  };

  Past(const Series& series, std::size_t end) : series_(series), values_(end), so_far_(end) {
    const Scale& scale = series.profile.target;
    Mean size, zeros;
    for (std::size_t t = 0; t < end; ++t) {
      const float actual = series.timeline().target[t];
      values_[t] = known(actual) ? scale.back(series.lessons()[t]) : gap;
      if (known(actual)) size.add(std::abs(actual)), zeros.add(actual == 0);
      if (actual > 0) least_sale_ = std::min(least_sale_, actual);
      so_far_[t] = static_cast<float>(size.value_or(0));
    }
    if (size.sum == 0) least_sale_ = 1;
    size_ = static_cast<float>(std::max(size.value_or(1), 1e-30));
    sparse_ = series.never_negative() && zeros.value() > 0.1;
    // A mean must be learnt on the scale on which it is blended.
    logged_ = series.shape().metric == Metric::Rmse ? scale.knee > 0
                                                    : series.never_negative() && !sparse_;
    for (float& value : values_) {
      if (logged_ && known(value)) value = std::log(std::max(value, 0.0F) / size_ + offset);
    }
  }

  /// The frame of the window that ends at `origin`. Without `divides`, logarithms keep their size.
  Frame frame(std::size_t origin, std::size_t lookback, bool divides) const {
    const std::size_t first = origin + 1 - std::min(lookback, origin + 1);
    Mean centre, size;
    for (std::size_t t = origin + 1;
         !sparse_ && t-- > 0 && centre.count < static_cast<double>(series_.shape().season);) {
      centre.add(values_[t]);
    }
    const double middle = centre.value_or(0);
    if (logged_ && !divides) return {static_cast<float>(middle), 0.4F};
    for (std::size_t t = first; t <= origin; ++t) size.add(std::abs(values_[t] - middle));
    const double least = logged_   ? 0.01
                         : sparse_ ? 0.25 * (least_sale_ + so_far_[origin])
                                   : 0.01 * series_.profile.target.deviation;
    return {static_cast<float>(middle), static_cast<float>(size.value_or(0) + least + 1e-30)};
  }

  /// Writes the window and the facts. Before the series' start it is 0, and a gap holds its last
  /// value.
  float* write(std::size_t origin, std::size_t lookback, Frame frame, float* out) const {
    const std::size_t size = std::min(lookback, origin + 1);
    out = std::fill_n(out, lookback - size, 0.0F);
    float last = 0, filled = 0;
    for (std::size_t t = origin + 1 - size; t <= origin; ++t) {
      if (known(values_[t]))
        last = std::clamp((values_[t] - frame.centre) / frame.unit, -10.0F, 10.0F), ++filled;
      *out++ = last;
    }
    *out++ = filled / static_cast<float>(lookback);
    *out++ = bounded(std::log(logged_ || sparse_ ? frame.unit : frame.unit / size_) / 2);
    *out++ = logged_ ? 0 : 1;
    *out++ = sparse_ ? 1 : 0;
    return out;
  }

  /// NaN past the end.
  float target(std::size_t t, Frame frame) const {
    return t < values_.size() ? std::clamp((values_[t] - frame.centre) / frame.unit, -50.0F, 50.0F)
                              : gap;
  }

  /// From a frame's centre + unit * answer back to `Series::rest`.
  float rest(float value) const {
    if (logged_) value = (std::exp(std::min(value, 20.0F)) - offset) * size_;
    return series_.profile.target.forward(
        series_.never_negative() && series_.profile.target.knee > 0 ? std::max(value, 0.0F)
                                                                    : value);
  }

 private:
  static constexpr float offset = 0.02F;

  const Series& series_;
  std::vector<float> values_;
  std::vector<float>
      so_far_;  // the mean size up to each step: the whole mean would tell the future
  float size_ = 1, least_sale_ = 1e30F;
  bool logged_ = false, sparse_ = false;
};

}  // namespace forecast

// Planned values that the history says nothing about.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "forecast/models/result.hpp"
#include "forecast/reading/features.hpp"

namespace forecast {

/// The lowest and the highest known value.
struct Extent {
  float low = std::numeric_limits<float>::max(), high = -low;

  void add(float value) {
    if (known(value)) low = std::min(low, value), high = std::max(high, value);
  }

  /// A price in cents, where the history has dollars, is far beyond; a heat wave is not.
  bool is_far_from(float value) const {
    constexpr float far = 5;
    const float range = high - low, beyond = std::max(value - high, low - value);
    if (!(range > 0 && beyond > range)) return false;
    return low > 0 ? value > far * high || far * value < low : beyond > far * range;
  }
};

struct PlannedColumn {
  Extent past, planned;  ///< over all series
  /// Those whose plans are far from their own histories, and the first one's case.
  std::vector<std::size_t> far_series;
  float far_value = gap;
  Extent far_from;

  /// The plan changes what had one value all through the history.
  bool is_new() const {
    return past.low == past.high && (planned.low < past.low || planned.high > past.high);
  }
};

/// Codes are left out, as they have their own warning.
inline std::vector<PlannedColumn> planned_columns(const Input& input,
                                                  std::span<const Result> results) {
  std::vector<PlannedColumn> columns(input.features());
  for (std::size_t k = 0; k < results.size() && !columns.empty(); ++k) {
    const Source& source = input.sources[k];
    std::vector<Extent> own(columns.size());
    for (std::size_t row = 0; row < source.span.end; ++row) {
      for (std::size_t f = 0; f < own.size(); ++f)
        own[f].add(source.history->values[row * input.history.width + 1 + f]);
    }
    const Rows plan = planned_features(input, source);
    for (std::size_t f = 0; f < own.size(); ++f) {
      PlannedColumn& column = columns[f];
      column.past = {std::min(column.past.low, own[f].low),
                     std::max(column.past.high, own[f].high)};
      for (std::size_t row = 0; row < plan.count; ++row) {
        const float value = plan[row][f];
        if (std::ranges::count(results[k].codes.features, FeatureValue{f, value}) > 0) continue;
        column.planned.add(value);
        if (!own[f].is_far_from(value)) continue;
        if (column.far_series.empty()) column.far_value = value, column.far_from = own[f];
        if (column.far_series.empty() || column.far_series.back() != k)
          column.far_series.push_back(k);
      }
    }
  }
  return columns;
}

}  // namespace forecast

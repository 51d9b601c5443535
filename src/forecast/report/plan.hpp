// Planned values that the history says nothing about.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "forecast/models/result.hpp"

namespace forecast {

/// The lowest and the highest known value.
struct Extent {
  float low = std::numeric_limits<float>::max(), high = -low;

  void add(float value) {
    if (known(value)) low = std::min(low, value), high = std::max(high, value);
  }
  bool is_one_value() const { return low == high; }
  bool holds(const Extent& other) const { return low <= other.low && other.high <= high; }

  /// A price in cents, where the history has dollars, is far beyond; a heat wave is not.
  bool is_far_from(float value) const {
    constexpr float far = 5;
    const float range = high - low, beyond = std::max(value - high, low - value);
    if (!(range > 0 && beyond > range)) return false;
    return low > 0 ? value > far * high || far * value < low : beyond > far * range;
  }
};

/// Of each of the last `columns` columns.
inline std::vector<Extent> extents_of(std::span<const csv::Series> series, std::size_t width,
                                      std::size_t columns) {
  std::vector<Extent> extents(columns);
  for (const csv::Series& one : series) {
    for (std::size_t first = width - columns; first < one.values.size(); first += width) {
      for (std::size_t f = 0; f < columns; ++f) extents[f].add(one.values[first + f]);
    }
  }
  return extents;
}

/// The series whose plans put one column far from their histories, and the first one's case.
struct FarPlans {
  std::vector<std::size_t> series;
  Extent history;
  float planned = gap;
};

/// By column. Codes have their own warning.
inline std::vector<FarPlans> far_plans(const Input& input, std::span<const Result> results) {
  const std::size_t columns = input.features();
  std::vector<FarPlans> found(columns);
  for (std::size_t k = 0; k < results.size(); ++k) {
    const Source& source = input.sources[k];
    if (source.history == nullptr || source.future == nullptr) continue;
    const std::vector<Extent> extents = extents_of({source.history, 1}, columns + 1, columns);
    for (std::size_t i = 0; i < source.future->values.size(); ++i) {
      const FeatureValue planned{i % columns, source.future->values[i]};
      FarPlans& far = found[planned.column];
      if (!extents[planned.column].is_far_from(planned.value) ||
          std::ranges::count(results[k].codes.features, planned) > 0)
        continue;
      if (far.series.empty()) far = {{k}, extents[planned.column], planned.value};
      if (far.series.back() != k) far.series.push_back(k);
    }
  }
  return found;
}

}  // namespace forecast

// Small questions about a column with gaps.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "forecast/rows.hpp"

namespace forecast {

inline std::size_t count_known(std::span<const float> values) {
  return static_cast<std::size_t>(std::ranges::count_if(values, [](float x) { return known(x); }));
}

/// The step from which on `rows` values are known.
inline std::size_t start_of_last(std::span<const float> values, std::size_t rows) {
  std::size_t t = values.size();
  while (t > 0 && rows > 0) rows -= known(values[--t]) ? 1U : 0U;
  return t;
}

/// Of the known values, or 0.
inline double median(std::vector<float> values) {
  std::erase_if(values, [](float value) { return !known(value); });
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle
                                : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

/// The known value that has this share of the others below it, or 0.
inline float quantile_of(std::vector<float> values, double share) {
  std::erase_if(values, [](float value) { return !known(value); });
  if (values.empty()) return 0;
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  const auto at = values.begin() + std::min(rank, std::ssize(values) - 1);
  std::ranges::nth_element(values, at);
  return *at;
}

/// The different known values, in order of appearance. It stops after `most` + 1.
inline std::vector<float> distinct(std::span<const float> values, std::size_t most) {
  std::vector<float> found;
  for (const float value : values) {
    if (known(value) && std::ranges::find(found, value) == found.end()) found.push_back(value);
    if (found.size() > most) break;
  }
  return found;
}

/// The least difference between values, such as 1 for counts and 12 for packs of a dozen.
inline float grain_of(std::vector<float> values) {
  std::ranges::sort(values);
  float grain = std::numeric_limits<float>::max();
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i] > values[i - 1]) grain = std::min(grain, values[i] - values[i - 1]);
  }
  return grain;
}

/// Gives each gap the recent average, which starts at `recent`.
inline void fill_gaps(std::span<float> values, float recent) {
  if (count_known(values) == values.size()) return;
  for (float& value : values) {
    if (!known(value)) value = recent;
    recent += 0.1F * (value - recent);
  }
}

/// At most `most` steps of [first, end), evenly spaced but for rounding.
inline std::vector<std::size_t> spread(std::size_t first, std::size_t end, std::size_t most) {
  std::vector<std::size_t> steps(std::min(end - first, most));
  for (std::size_t i = 0; i < steps.size(); ++i)
    steps[i] = first + i * (end - first) / steps.size();
  return steps;
}

}  // namespace forecast

// What a series' targets say about whether they count something.
#pragma once

#include <cmath>
#include <vector>

#include "forecast/rows.hpp"
#include "table/table.hpp"

namespace forecast {

inline std::vector<float> known_targets(const csv::Series& series, std::size_t width) {
  std::vector<float> values;
  for (std::size_t i = 0; i < series.values.size(); i += width) {
    if (known(series.values[i])) values.push_back(series.values[i]);
  }
  return values;
}

inline double share(const std::vector<float>& values, const auto& test) {
  return static_cast<double>(std::ranges::count_if(values, test)) /
         static_cast<double>(std::max<std::size_t>(values.size(), 1));
}

inline bool is_whole(float value) { return value == std::floor(value); }

/// The share of 1s and 2s in whole numbers that are never 0, or else 0. Where those are common, so
/// would be 0, unless its rows were left out.
inline double share_near_zero(const std::vector<float>& values) {
  if (!std::ranges::all_of(values, [](float x) { return x != 0 && is_whole(x); })) return 0;
  return share(values, [](float x) { return x == 1 || x == 2; });
}

}  // namespace forecast

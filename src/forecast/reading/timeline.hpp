// One series laid out step by step, from its first known target to the last step to forecast.
#pragma once

#include <cstdint>
#include <vector>

#include "forecast/reading/input.hpp"
#include "forecast/rows.hpp"

namespace forecast {

struct Timeline {
  std::vector<float> target;        ///< up to its last known value
  Rows features;                    ///< a row for each feature, which runs on to the last forecast
  std::vector<std::int64_t> times;  ///< of every step, to the last forecast
  std::vector<std::size_t> ahead;   ///< see Input::steps_ahead
  const Calendar* calendar = nullptr;
  bool dated = false;  ///< its times are not plain numbers

  Timeline() = default;
  Timeline(const Input& input, const Source& source);

  std::size_t furthest() const { return ahead.empty() ? 0 : ahead.back(); }
  /// Of the last known target.
  std::int64_t last_time() const { return times[target.size() - 1]; }

  void drop_first(std::size_t steps);
};

}  // namespace forecast

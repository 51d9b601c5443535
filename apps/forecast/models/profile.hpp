// What is known about each series besides its nets' weights.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "common/csv/table.hpp"
#include "forecast/models/backtest.hpp"
#include "forecast/models/scale.hpp"
#include "forecast/models/smoothing.hpp"

namespace forecast {

/// All but `Ok` mean a naive forecast, or none for `NoData`.
enum class Status { Ok, TooShort, Constant, Diverged, NotTrained, NoData };

inline constexpr auto status_names = std::to_array<std::string_view>(
    {"ok", "too short", "constant", "diverged", "no saved model", "no data"});

inline std::string_view name(Status status) {
  return status_names[static_cast<std::size_t>(status)];
}

struct Profile {
  csv::Key key = {};
  Status status = Status::NotTrained;
  std::int64_t last_time =
      std::numeric_limits<std::int64_t>::min();  ///< later rows are new to the nets
  std::size_t epochs = 0;
  Scale target = {};
  std::vector<Scale> features = {};
  std::vector<float> relevance = {};  ///< multiplies each scaled feature
  float effect_unit = 1;              ///< of the feature net's output
  Gains gains = {};
  float input_unit = 1;  ///< of the lag net's inputs
  float output_unit = 1;
  Backtest backtest = {};
};

}  // namespace forecast

// What is known about each series besides its nets' weights.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "forecast/models/backtest.hpp"
#include "forecast/models/gains.hpp"
#include "forecast/models/scale.hpp"
#include "table/table.hpp"

namespace forecast {

/// Only `Ok` has nets of its own. Files keep these numbers.
enum class Status { Ok, TooShort, Constant, Diverged, NotTrained, NoData, Retired, New };

inline constexpr auto status_names = std::to_array<std::string_view>(
    {"ok", "too short", "constant", "diverged", "no saved model", "no data", "retired", "new"});

inline std::string_view name(Status status) {
  return status_names[static_cast<std::size_t>(status)];
}

/// What a series of a local run finds in its own rows, in place of the table's `Shape`. A 0 leaves
/// that as it is.
struct Rhythm {
  std::size_t season = 0, second_season = 0;
  std::size_t lookback = 0;  ///< the latest of the net's inputs; the others stay 0

  void apply_to(Shape& shape) const {
    if (season > 0) shape.season = season, shape.second_season = second_season;
  }
};

struct Profile {
  csv::Key key = {};
  std::size_t slot = 0;  ///< of its nets
  Status status = Status::NotTrained;
  /// Later rows are new to the nets.
  std::int64_t last_time = std::numeric_limits<std::int64_t>::min();
  std::size_t epochs = 0;
  std::size_t chosen_on = 0;  ///< the rows that it had when scales and gains were chosen
  Rhythm rhythm = {};
  Scale target = {};
  std::vector<Scale> features = {};
  std::vector<float> relevance = {};  ///< multiplies each scaled feature
  float effect_unit = 1;              ///< of the feature nets' output
  std::array<Gains, 2> gains = {};    ///< of `smoothed` and `other_smoothed`
  float input_unit = 1;               ///< of the lag net's inputs
  float output_unit = 1;
  Backtest backtest = {};
};

}  // namespace forecast

// One series' outcome.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "forecast/models/codes.hpp"
#include "forecast/models/profile.hpp"

namespace forecast {

struct Forecast {
  float value = gap;
  float lower = gap;
  float upper = gap;
  float mean = gap;  ///< which adds up over series and steps, as `value` need not
};

/// A series' target at a low, the usual and a high value of one feature column. A flag's low and
/// high values are 0 and 1.
struct Reach {
  float low = gap, usual = gap, high = gap;
  bool is_flag = false;
  float closes_at = gap;  ///< a value on which the target is 0
};

struct Result {
  /// What only a series with a backtest has.
  struct Tested {
    Backtest backtest;
    PerMethod<double> weights;
    /// The steps just after the backtest's first origin, as forecast from there.
    std::vector<Forecast> forecasts = {};
    std::size_t steps_from_end = 0;  ///< from that origin to the last known target
  };

  std::size_t rows = 0;  ///< with a known target
  std::size_t epochs = 0;
  Status status = Status::NoData;
  std::vector<Forecast> forecasts = {};  ///< for each row that was asked for
  std::vector<float> quantiles = {};     ///< for each such row, those of `Settings::quantiles`
  std::unique_ptr<Tested> tested = {};
  FoundCodes codes = {};
  /// How many rows were left empty, by when their target always is, such as `when "open is 0"`.
  std::map<std::string, std::size_t> unrecorded = {};
  std::vector<Reach> reach = {};  ///< by column, in a sample of the series
};

}  // namespace forecast

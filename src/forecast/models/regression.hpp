// A series' features, seasons and moving level, estimated together, so that a feature loses nothing
// to what the calendar or the level could also explain:
//
//   value = the features' effect + seasons + trend + level + noise,    level = last level + noise
//
// A Kalman filter takes the level out of every column, and what is left is a ridge regression.
// Each term's penalty is fitted too, and outliers weigh less. Only the features' effect is kept.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "forecast/models/common.hpp"
#include "forecast/models/seasons.hpp"

namespace forecast {

struct RegressionTask {
  std::span<const float> values;  ///< on the nets' scale
  std::size_t end;                ///< of the steps to learn from
  const Rows& columns;            ///< as `Timeline::features`
  const Common& common;
  const Seasons& seasons;
  std::span<const float> nets;          ///< the feature nets' effect at every step, or nothing
  std::span<const std::size_t> shifts;  ///< the steps at which the level may jump
  double relative_unit;                 ///< the target's usual size, on the nets' scale
  bool robust;                          ///< which leads to a median, and not a mean
  double most_wander;                   ///< see `Level`
};

struct Regression {
  /// For every step to the last forecast: the effect, and from `end` on the deviation of its error.
  std::vector<float> effect, doubt;
  /// For each value: what is left when its level is judged from the other rows.
  std::vector<float> residuals;
  /// What this series alone says, in the order of `Common::beliefs`.
  std::vector<Belief> estimates;
  /// The effect at a low value and a high one, which for a flag are 0 and 1.
  struct Ends {
    std::array<float, 2> effects{};
    bool is_flag = false;
  };
  std::vector<Ends> ends;  ///< for each column

  static Regression fit(const RegressionTask& task);
};

/// From each series' `estimates`: how each effect is spread over the series.
std::vector<Belief> beliefs_from(std::span<const std::vector<Belief>* const> estimates);

}  // namespace forecast

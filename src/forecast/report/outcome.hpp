// A finished job, and the figures that all of its files give alike.
#pragma once

#include <algorithm>
#include <span>

#include "forecast/models/result.hpp"
#include "forecast/saved/state.hpp"

namespace forecast {

inline const Result::Tested& tested(const Result& result) {
  static const Result::Tested none{};
  return result.tested ? *result.tested : none;
}

struct Outcome {
  const Settings& settings;
  const Input& input;
  const State& state;
  std::span<const Result> results;  ///< one for each of the input's sources

  bool blends_pooled() const { return state.consensus.blends_pooled(); }
  bool tried_pooled() const {
    return std::ranges::any_of(results, [](const Result& result) {
      return tested(result).backtest.error[method::pooled].count > 0;
    });
  }
};

/// How far the forecasts' sum lies above that of the actual values, as a share of it.
inline double relative_bias(const Backtest& test) {
  return test.actual.sum > 0 ? test.bias.sum / test.actual.sum : gap;
}

inline constexpr double largest_ratio = 10;

/// One score over another, up to `largest_ratio`. Those within rounding of 0 count as equal.
inline double ratio(double error, double other, Metric metric, const Backtest& test) {
  if (std::isnan(error) || std::isnan(other)) return gap;
  const double rounding = 1e-6 * (metric == Metric::Mape ? 100 : test.actual.value_or(0)) + 1e-30;
  return std::min(std::max(error, rounding) / std::max(other, rounding), largest_ratio);
}

/// The forecast's score over the better naive forecast's.
inline double against_naive(const Backtest& test, Metric metric) {
  return ratio(score(metric, test.blend_error), test.baseline(metric), metric, test);
}

inline double against_average(const Backtest& test, Metric metric) {
  return ratio(score(metric, test.blend_error), score(metric, test.error[method::recent_average]),
               metric, test);
}

}  // namespace forecast

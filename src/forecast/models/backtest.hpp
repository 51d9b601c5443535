// A series' errors on rows that its nets had not seen, and the blend that they lead to.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "forecast/rows.hpp"
#include "forecast/settings.hpp"

namespace forecast {

/// The forecasts that are blended. `nets` is `smoothed` with the lag net's correction, and
/// `other_smoothed` has a trend if `smoothed` has none, and the reverse. Files keep this order.
namespace method {
enum : std::size_t {
  nets,
  smoothed,
  naive,
  seasonal_naive,
  other_smoothed,
  recent_average,
  pooled,
  count
};
}
template <class T>
using PerMethod = std::array<T, method::count>;

inline double blend(const PerMethod<float>& forecasts, const PerMethod<double>& weights) {
  return std::inner_product(forecasts.begin(), forecasts.end(), weights.begin(), 0.0);
}

inline PerMethod<double> normalized(PerMethod<double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

/// What one miss adds to a mean, and the mean as the metric reads. A percentage passes over zeros.
inline double penalty(Metric metric, double forecast, double actual) {
  const double miss = std::abs(forecast - actual);
  if (metric == Metric::Mape) return actual != 0 ? 100 * miss / std::abs(actual) : gap;
  return metric == Metric::Rmse ? miss * miss : miss;
}
inline double score(Metric metric, const Mean& penalties) {
  return metric == Metric::Rmse ? std::sqrt(penalties.value()) : penalties.value();
}

/// One forecast of a held-out step by every method, on the nets' scale and at today's level.
struct Trial {
  std::size_t step, ahead;
  float actual;
  PerMethod<float> forecasts = {};
  float sparse_mean = 0;  ///< of a series with sparse sales, in the target's units
};

/// Kept as sums, so that a resumed run can add its new rows. A method that was not tried has none.
struct Backtest {
  double rows = 0;              ///< that were forecast
  PerMethod<Mean> scaled = {};  ///< misses on the nets' scale, squared under `Rmse`
  PerMethod<Mean> error = {};   ///< `penalty` in the target's units
  Mean blend_error = {};        ///< the same
  Mean surprise = {};           ///< the blend's misses over their expected size
  Mean covered = {};            ///< by the 80% interval
  Mean bias = {};               ///< the forecast less the actual value, in the target's units
  Mean actual = {};             ///< the size of the actual values

  /// What these errors say for each method. Under Laplace errors its likelihood is error^-n.
  /// Forecasts from neighbouring origins share their errors, so n is far below the number of rows.
  PerMethod<double> likelihoods(Metric metric, double most_evidence) const {
    const double evidence = std::min(rows / 2, most_evidence) / (metric == Metric::Rmse ? 2 : 1);
    constexpr double tiny = 1e-12, untried = 1e300;
    PerMethod<double> errors{}, out{};
    std::ranges::transform(scaled, errors.begin(),
                           [](const Mean& e) { return e.value_or(untried) + tiny; });
    for (std::size_t m = 0; m < method::count; ++m) {
      out[m] = std::pow(std::ranges::min(errors) / errors[m], evidence);
    }
    return out;
  }

  /// The score of the better naive forecast.
  double baseline(Metric metric) const {
    return std::min(score(metric, error[method::naive]),
                    score(metric, error[method::seasonal_naive]));
  }
};

}  // namespace forecast

// A series' errors on rows that its nets had not seen, and the blend and interval they lead to.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "forecast/rows.hpp"

namespace forecast {

/// The forecasts that are blended. `smoothed` is `nets` without the net that reads the past.
namespace method {
enum : std::size_t { nets, smoothed, naive, seasonal_naive, count };
}
template <class T>
using PerMethod = std::array<T, method::count>;

inline double blend(const PerMethod<float>& forecasts, const PerMethod<double>& weights) {
  return std::inner_product(forecasts.begin(), forecasts.end(), weights.begin(), 0.0);
}

/// Mean absolute errors, kept as sums so that a resumed run can add its new rows.
struct Backtest {
  double rows = 0;                 ///< that were forecast
  PerMethod<Mean> scaled = {};     ///< on the nets' scale
  PerMethod<Mean> error = {};      ///< in the target's units
  Mean blend_error = {};           ///< in the target's units
  std::vector<Mean> by_step = {};  ///< of the blend, on the nets' scale, by steps ahead

  /// Under Laplace errors a method's likelihood is error^-n. Forecasts from neighbouring origins
  /// share their errors, so n is far below the number of rows.
  PerMethod<double> weights() const {
    const double evidence = std::min(rows / 2, 8.0);
    constexpr double tiny = 1e-12;
    PerMethod<double> errors{};
    std::ranges::transform(scaled, errors.begin(),
                           [](const Mean& e) { return e.value_or(0) + tiny; });
    PerMethod<double> weights{4, 2, 1, 1};  // the odds before any evidence
    for (std::size_t m = 0; m < method::count; ++m) {
      weights[m] *= std::pow(std::ranges::min(errors) / errors[m], evidence);
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
    return weights;
  }

  /// The error of the better naive forecast, in the target's units.
  double baseline_error() const {
    return std::min(error[method::naive].value(), error[method::seasonal_naive].value());
  }
};

/// Half the width of the 80% interval, on the nets' scale.
class Spread {
 public:
  /// Fits error = near + growth (sqrt(steps) - 1), which holds for noise around a random walk.
  explicit Spread(const Backtest& test) : caution_(1 + 2 / std::max(test.rows, 2.0)) {
    const std::vector<Mean>& by_step = test.by_step;
    double n = 0, x = 0, xx = 0, y = 0, xy = 0;
    for (std::size_t i = 0; i < by_step.size(); ++i) {
      const double distance = std::sqrt(static_cast<double>(i + 1)) - 1;
      n += by_step[i].count;
      x += by_step[i].count * distance;
      xx += by_step[i].count * distance * distance;
      y += by_step[i].sum;
      xy += by_step[i].sum * distance;
    }
    if (n == 0) return;
    const double variance = xx - x * x / n;
    const double random_walk = y / (x + n);  // the fastest growth that is believed
    growth_ =
        variance > 1e-9 ? std::clamp((xy - x * y / n) / variance, 0.0, random_walk) : random_walk;
    near_ = (y - growth_ * x) / n;
  }

  /// 80% of errors lie within 1.61 mean absolute errors, be they normal or Laplace.
  double at(std::size_t steps) const {
    return 1.61 * caution_ * (near_ + growth_ * (std::sqrt(static_cast<double>(steps)) - 1));
  }

 private:
  double caution_;     // an error measured on few rows, which also chose the blend, is too low
  double near_ = 0.5;  // with no evidence at all: a random walk with large steps
  double growth_ = 0.5;
};

}  // namespace forecast

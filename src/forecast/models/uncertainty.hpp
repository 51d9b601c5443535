// From what is known about one forecast to the size and shape of its miss.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "forecast/models/backtest.hpp"

namespace forecast {

/// What may make a forecast miss by more than smoothing lately has. Files keep this order.
namespace sign {
enum : std::size_t {
  always,
  distance,  ///< the logarithm of the steps ahead
  growth,    ///< that of the series' errors over this distance
  few_rows,
  far_with_few_rows,
  calm_lately,   ///< against the series' long run
  disagreement,  ///< among the methods
  odd_step,      ///< a promotion or a time of day on which errors are larger
  effect,        ///< how far the features move it
  noisy,         ///< for its size
  plain_scale,
  count
};
}

struct Circumstances {
  float usual = 0;  ///< smoothing's recent error one step ahead, on the nets' scale
  float doubt = 0;  ///< the deviation of the features' effect
  std::array<float, sign::count> signs{};
};

/// Slow sellers are rare, occasional or frequent ones, by their chance of a sale.
using PerPace = std::array<double, 3>;
inline std::size_t pace_of(double chance) { return chance < 0.15 ? 0 : chance < 0.4 ? 1 : 2; }

/// One series' misses in its backtest.
struct Misses {
  std::vector<float> sizes = {};
  std::vector<Circumstances> circumstances = {};
  double weight = 0;  ///< as so many independent ones
  PerPace sold = {}, expected = {};
};

struct Uncertainty {
  static constexpr std::array levels{0.005, 0.025, 0.05, 0.1,   0.25, 0.5,
                                     0.75,  0.9,   0.95, 0.975, 0.995};

  /// The logarithm of a miss over `Circumstances::usual` is linear in the signs. The defaults were
  /// fitted on generated tables, and on the training rows of public ones.
  std::array<double, sign::count> slopes{-0.3, 0.07,  0.75, 1.2,   0.25, 0.3,
                                         0.55, -0.15, 0,    -0.13, 0.22};
  /// Of misses over their expected size, at `levels`. Empty for the logistic distribution's.
  std::vector<double> quantiles = {};
  PerPace sales{1, 1, 1};  ///< what slow sellers sell, over what their past suggests

  /// Moves all of these towards what a table's backtests show.
  void fit(std::span<const Misses> series, Metric metric);

  /// The expected absolute miss.
  double miss(const Circumstances& circumstances, double own_factor = 1) const;
  /// A miss over that, bounded so that one outlier does not rule a mean.
  double surprise(double size, const Circumstances& circumstances) const {
    return std::min(std::abs(size) / miss(circumstances), 6.0);
  }
  /// How far one series' mean surprise, of that weight, is expected to last.
  static double own_factor(const Mean& surprises, double weight);
  double quantile(double level) const;

 private:
  void fit_slopes(std::span<const Misses> series);
  void fit_quantiles(std::span<const Misses> series, Metric metric);
  void fit_sales(std::span<const Misses> series);
};

}  // namespace forecast

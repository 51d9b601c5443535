// What the backtests of a whole table say. One series' backtest is too noisy to stand alone.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "forecast/models/backtest.hpp"

namespace forecast {

/// The mean absolute miss on the nets' scale, by steps ahead.
class Spread {
 public:
  /// Fits miss = near + growth (sqrt(steps) - 1), which holds for noise around a random walk.
  explicit Spread(const Backtest& test);

  double at(std::size_t steps) const {
    return near_ + growth_ * (std::sqrt(static_cast<double>(steps)) - 1);
  }

  double caution;  ///< a miss measured on few rows, which also chose the blend, is too low

 private:
  double near_ = 0.5;  // with no evidence at all: a random walk with large steps
  double growth_ = 0.5;
};

/// What may make one forecast less certain than its series' others.
struct Circumstances {
  float effect = 0;  ///< how far the features move it, from 0 to 3
  float level = 0;   ///< the logarithm of its size over the backtest's, unless the scale is one

  bool promoted() const { return effect > 1; }
};

/// A miss in the backtest, in units of its `Spread`.
struct Miss {
  float size;
  Circumstances circumstances;
};

/// One series' part in choosing the odds.
struct Evidence {
  std::span<const Trial> trials;
  PerMethod<double> likelihoods;
};

struct Consensus {
  static constexpr std::array levels{0.005, 0.025, 0.05, 0.1,   0.25, 0.5,
                                     0.75,  0.9,   0.95, 0.975, 0.995};

  PerMethod<double> odds{4, 2, 1, 1, 0, 0, 0};  ///< before a series' own evidence
  double most_evidence = 8;
  double evidence_per_horizon = 0;      ///< of a series' backtest, beside pooled nets
  std::array<double, 2> widening = {};  ///< the spread's logarithm by effect and by level
  /// The quantiles of misses at `levels`, on ordinary and promoted steps; empty for Laplace's.
  std::array<std::vector<double>, 2> quantiles = {};

  /// Before any backtest, for pooled nets that learn from so many series, or 0 for none.
  static Consensus prior(std::size_t pooled_series);

  /// Moves the odds towards those with the least error over these series.
  void fit_odds(std::span<const Evidence> series, Metric metric);
  void fit_misses(std::span<const Miss> misses, double rows, Metric metric);

  double spread_factor(const Circumstances& c) const {
    return std::exp(widening[0] * c.effect + widening[1] * c.level);
  }
  /// Of a miss, in units of its spread times that factor.
  double quantile(double level, const Circumstances& circumstances) const;
};

}  // namespace forecast

// What the backtests of a whole table say. One series' backtest is too noisy to stand alone.
#pragma once

#include <span>

#include "forecast/models/uncertainty.hpp"

namespace forecast {

/// One series' part in choosing the odds.
struct Evidence {
  std::span<const Trial> trials;
  PerMethod<double> likelihoods;
};

struct Consensus {
  PerMethod<double> odds{4, 2, 1, 1, 0, 0, 0};  ///< before a series' own evidence
  double most_evidence = 8;
  double evidence_per_horizon = 0;  ///< of a series' backtest, beside pooled nets
  Uncertainty uncertainty = {};

  bool blends_pooled() const { return odds[method::pooled] > 0; }

  /// Before any backtest, for pooled nets that learn from so many series, or 0 for none.
  static Consensus prior(std::size_t pooled_series);

  /// Moves the odds towards those with the least error over these series.
  void fit_odds(std::span<const Evidence> series, Metric metric);
};

}  // namespace forecast

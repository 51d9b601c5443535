// What becomes of one series' methods: their backtest, their blend, and its uncertainty.
#pragma once

#include <optional>

#include "forecast/models/consensus.hpp"
#include "forecast/models/distribution.hpp"
#include "forecast/models/methods.hpp"
#include "forecast/models/volatility.hpp"

namespace forecast {

class Forecaster {
 public:
  Forecaster(Series& series, const Consensus& consensus) : series_(series), consensus_(consensus) {}

  /// Smoothing needs more to learn a season, so repeating it is the only method that has it.
  bool has_one_season() const;

  /// Spread over the held-out steps.
  Origins backtest_origins(std::size_t most) const;

  /// Tries every method on the steps after each origin.
  void try_methods(const Origins& origins, const Answers& answers);
  Evidence evidence() const;

  /// Settles the weights.
  void blend_methods();
  Misses misses() const;

  /// Scores the blend as the user gets it, and frees the trials.
  void finish_backtest(Result& result);

  /// The rows that were asked for, from the answers for the last step.
  void forecast(const Answers& answers, std::span<const double> levels, Result& result);

 private:
  /// Measures the series on the steps before `end`, for forecasts from there on.
  void prepare(std::size_t end);
  const SparseSales* sales_for_median() const;
  /// Too little is known to do better than the last value, the last season and the average.
  bool is_plain() const;
  bool is_count(const Trial& trial) const;
  Circumstances circumstances(const Trial& trial, double middle) const;
  Outlook outlook(const Trial& trial, const Circumstances& circumstances) const;
  double backtest_weight() const;

  Series& series_;
  const Consensus& consensus_;
  std::vector<Trial> trials_;
  PerMethod<double> weights_{};
  std::optional<Volatility> volatility_;
  std::optional<SparseSales> sales_;
  std::optional<Skew> skew_;
};

}  // namespace forecast

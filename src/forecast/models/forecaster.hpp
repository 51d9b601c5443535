// What becomes of one series' methods: their backtest, their blend, and its uncertainty.
#pragma once

#include "forecast/models/consensus.hpp"
#include "forecast/models/result.hpp"
#include "forecast/models/series.hpp"

namespace forecast {

/// What the nets say for each origin and step ahead. Either is empty without such nets.
struct Answers {
  Rows corrections;  ///< the lag net's
  Rows pooled;       ///< forecasts of `Series::rest`
};

class Forecaster {
 public:
  explicit Forecaster(Series& series) : series_(series) {}

  /// Spread over the held-out steps.
  Origins backtest_origins(std::size_t most) const;

  /// Tries every method on the steps after each origin.
  void try_methods(const Origins& origins, const Answers& answers, const Consensus& consensus);
  Evidence evidence(const Consensus& consensus) const;

  /// Settles the weights, and measures the blend's misses.
  void blend_methods(const Consensus& consensus);
  void add_misses(std::vector<Miss>& misses) const;

  /// Scores the blend as the user gets it, and frees the trials.
  void finish_backtest(const Consensus& consensus, Result& result);

  /// The rows that were asked for, from the answers for the last step.
  void forecast(const Answers& answers, const Consensus& consensus, std::span<const double> levels,
                Result& result);

 private:
  class Distribution;

  template <class Visit>
  void for_each_forecast(const Origins& origins, std::size_t horizon, std::size_t end,
                         const Answers& answers, const Visit& visit) const;
  /// Too little is known to do better than the last value.
  bool repeats_last_value() const;
  void note_usual_effect();
  Circumstances circumstances(std::size_t step, double middle) const;

  Series& series_;
  std::vector<Trial> trials_;
  PerMethod<bool> available_{};
  PerMethod<double> weights_{};
  double usual_effect_ = 0, usual_size_ = 0;
  bool sparse_ = false, whole_ = false;
};

}  // namespace forecast

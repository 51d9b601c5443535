#include "forecast/models/consensus.hpp"

namespace forecast {

Consensus Consensus::prior(std::size_t pooled_series) {
  const auto series = static_cast<double>(pooled_series);
  return {.odds = {2, 1, 1, 1, 1.5, 0.25, 8 * series / (series + 40)},
          .most_evidence = series > 40 ? 4.0 : 8.0,
          .evidence_per_horizon = 0.4 + 30 / (series + 1)};
}

void Consensus::fit_odds(std::span<const Evidence> series, Metric metric) {
  const PerMethod<double> before = normalized(odds);
  PerMethod<double> fitted = before;
  double first_error = 0, gain = 0;
  for (int round = 0; round < 30; ++round) {
    Mean log_error;
    // Each series' error counts by its logarithm, so that its units do not matter.
    PerMethod<double> slopes{};
    for (const Evidence& one : series) {
      PerMethod<double> weights{}, own{};
      std::ranges::transform(fitted, one.likelihoods, weights.begin(), std::multiplies());
      weights = normalized(weights);
      double error = 1e-3 * static_cast<double>(one.trials.size());
      for (const Trial& trial : one.trials) {
        const double middle = blend(trial.forecasts, weights), miss = middle - trial.actual;
        const double push = metric == Metric::Rmse ? miss : std::copysign(1.0, miss);
        error += push * miss;
        for (std::size_t m = 0; m < method::count; ++m)
          own[m] += push * (trial.forecasts[m] - middle);
      }
      log_error.add(std::log(error) / (metric == Metric::Rmse ? 2 : 1));
      for (std::size_t m = 0; m < method::count; ++m) slopes[m] += weights[m] * own[m] / error;
    }
    for (std::size_t m = 0; m < method::count; ++m) {
      if (fitted[m] == 0) continue;
      fitted[m] *= std::exp(
          std::clamp(-3 * slopes[m] / fitted[m] / static_cast<double>(series.size()), -0.5, 0.5));
    }
    fitted = normalized(fitted);
    if (round == 0) first_error = log_error.value();
    gain = std::max(first_error - log_error.value(), 0.0);
  }
  const auto count = static_cast<double>(series.size());
  // All series share the backtest's period, so a gain of a few percent may be that period's luck.
  const double trust = 0.95 * count / (count + 30) * gain / (gain + 0.08);
  for (std::size_t m = 0; m < method::count; ++m) odds[m] = std::lerp(before[m], fitted[m], trust);
}

}  // namespace forecast

#include "forecast/models/consensus.hpp"

namespace forecast {
namespace {

/// 80% of misses lie within 1.61 mean absolute ones, be they normal or Laplace.
double laplace_quantile(double level) {
  return (level < 0.5 ? std::log(2 * level) : -std::log(2 * (1 - level))) * 1.61 / std::log(5.0);
}

}  // namespace

Spread::Spread(const Backtest& test) : caution(1 + 2 / std::max(test.rows, 2.0)) {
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

Consensus Consensus::prior(std::size_t pooled_series) {
  const auto series = static_cast<double>(pooled_series);
  return {.odds = {2, 1, 0.35, 1, 1.5, 0.1, 8 * series / (series + 40)},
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

void Consensus::fit_misses(std::span<const Miss> misses, double rows, Metric metric) {
  if (misses.empty()) return;
  // Scoring steps on the Laplace likelihood of each slope in turn, with a prior worth a few rows.
  const double prior = 8 * static_cast<double>(misses.size()) / rows;
  const std::array<double, 2> expected{0, 0.4};
  widening = expected;
  for (std::size_t round = 0; round < 8; ++round) {
    Mean size, x, xx, product;
    const std::size_t i = round % 2;
    for (const Miss& miss : misses) {
      const double z = std::min(std::abs(miss.size) / spread_factor(miss.circumstances), 6.0);
      const double cause = i == 0 ? miss.circumstances.effect : miss.circumstances.level;
      size.add(z), x.add(cause), xx.add(cause * cause), product.add(z * cause);
    }
    if (size.sum == 0) return;
    const double step = (product.sum / size.value() - x.sum + prior * (expected[i] - widening[i])) /
                        (xx.sum - x.sum * x.value() + prior);
    widening[i] = std::clamp(widening[i] + step, -0.5, 1.2);
  }

  for (const bool promoted : {false, true}) {
    std::vector<double> sizes;
    for (const Miss& miss : misses) {
      if (miss.circumstances.promoted() == promoted)
        sizes.push_back(miss.size / spread_factor(miss.circumstances));
    }
    std::ranges::sort(sizes);
    const auto count = static_cast<double>(sizes.size());
    const auto at = [&](double level) {
      return sizes.empty() ? 0 : sizes[static_cast<std::size_t>(level * count)];
    };
    // The backtest's own bias is not expected to last, but a mean lies off the median for good.
    const double middle = metric == Metric::Rmse ? 0 : at(0.5);
    std::vector<double>& fitted = quantiles[promoted];
    fitted.clear();
    for (const double level : levels) {
      const double beyond =
          rows * count / static_cast<double>(misses.size()) * std::min(level, 1 - level);
      const double value =
          std::lerp(laplace_quantile(level), at(level) - middle, beyond / (beyond + 20));
      fitted.push_back(fitted.empty() ? value : std::max(value, fitted.back()));
    }
  }
}

double Consensus::quantile(double level, const Circumstances& circumstances) const {
  const std::vector<double>& fitted = quantiles[circumstances.promoted()];
  if (fitted.empty()) return laplace_quantile(level);
  // Straight lines against Laplace's quantiles, which also carry the tails on.
  const auto above = static_cast<std::size_t>(
      std::lower_bound(levels.begin() + 1, levels.end() - 1, level) - levels.begin());
  if (levels[above] == level) return fitted[above];
  const double from = laplace_quantile(levels[above - 1]), to = laplace_quantile(levels[above]);
  return std::lerp(fitted[above - 1], fitted[above],
                   (laplace_quantile(level) - from) / (to - from));
}

}  // namespace forecast

#include "forecast/models/uncertainty.hpp"

#include <Eigen/Cholesky>

namespace forecast {
namespace {

/// In units of the mean absolute value, within 1.6 of which lie 80% of normal or Laplace misses
/// too.
double logistic_quantile(double level) {
  return std::log(level / (1 - level)) * 1.6 / std::log(9.0);
}

}  // namespace

void Uncertainty::fit(std::span<const Misses> series, Metric metric) {
  fit_slopes(series);
  fit_quantiles(series, metric);
  fit_sales(series);
}

/// Fisher scoring on the Laplace likelihood, with the defaults as a prior worth 60 misses.
void Uncertainty::fit_slopes(std::span<const Misses> series) {
  constexpr int count = sign::count;
  Eigen::Map<Eigen::VectorXd> fitted(slopes.data(), count);
  const Eigen::VectorXd defaults = fitted;
  Eigen::VectorXd prior = Eigen::VectorXd::Constant(count, 60);
  prior[sign::always] = 15;
  Eigen::MatrixXd information = prior.asDiagonal();
  for (int round = 0; round < 8; ++round) {
    Eigen::VectorXd score = prior.cwiseProduct(defaults - fitted);
    for (const Misses& one : series) {
      for (std::size_t i = 0; i < one.sizes.size(); ++i) {
        const double weight = one.weight / static_cast<double>(one.sizes.size());
        const Eigen::Vector<double, count> signs =
            Eigen::Vector<float, count>(one.circumstances[i].signs.data()).cast<double>();
        score += weight * (surprise(one.sizes[i], one.circumstances[i]) - 1) * signs;
        if (round == 0) information += weight * signs.lazyProduct(signs.transpose());
      }
    }
    fitted += 0.9 * information.llt().solve(score);
  }
}

void Uncertainty::fit_quantiles(std::span<const Misses> series, Metric metric) {
  std::vector<double> sizes;
  double weight = 0;
  for (const Misses& one : series) {
    Mean surprises;
    for (std::size_t i = 0; i < one.sizes.size(); ++i)
      surprises.add(surprise(one.sizes[i], one.circumstances[i]));
    const double own = own_factor(surprises, one.weight);
    for (std::size_t i = 0; i < one.sizes.size(); ++i)
      sizes.push_back(one.sizes[i] / miss(one.circumstances[i], own));
    weight += one.sizes.empty() ? 0 : one.weight;
  }
  if (sizes.empty()) return;
  std::ranges::sort(sizes);
  const auto at = [&](double level) {
    return sizes[static_cast<std::size_t>(level * static_cast<double>(sizes.size()))];
  };
  // The backtest's own bias is not expected to last, but a mean lies off the median for good.
  const double middle = metric == Metric::Rmse ? 0 : at(0.5);
  quantiles.clear();
  for (const double level : levels) {
    // Each series' own factor was fitted on these misses, so new ones are a little larger.
    const double beyond = weight * std::min(level, 1 - level), found = 1.04 * (at(level) - middle);
    const double value = std::lerp(logistic_quantile(level), found, beyond / (beyond + 20));
    quantiles.push_back(quantiles.empty() ? value : std::max(value, quantiles.back()));
  }
}

/// Those that have lately sold often tend to slow down, and the others to pick up.
void Uncertainty::fit_sales(std::span<const Misses> series) {
  for (std::size_t pace = 0; pace < sales.size(); ++pace) {
    double sold = 0, expected = 0, squares = 0;
    for (const Misses& one : series)
      sold += one.sold[pace], expected += one.expected[pace],
          squares += std::pow(one.expected[pace], 2);
    if (!(squares > 0)) continue;
    const double count = expected * expected / squares;  // as many series of one size
    sales[pace] = std::lerp(1, sold / expected, count / (count + 30));
  }
}

double Uncertainty::miss(const Circumstances& c, double own_factor) const {
  const double sum = std::inner_product(slopes.begin(), slopes.end(), c.signs.begin(), 0.0);
  return std::hypot(c.usual * std::exp(sum) * own_factor, 0.8 * c.doubt) + 1e-30;
}

double Uncertainty::own_factor(const Mean& surprises, double weight) {
  const double found = std::log(surprises.value_or(1) + 1e-3);
  return std::exp(found * weight /
                  (weight + 8 / (1 + 2 * found * found)));  // a large one is no luck
}

double Uncertainty::quantile(double level) const {
  if (quantiles.empty()) return logistic_quantile(level);
  // Straight lines against the logistic quantiles, which also carry the tails on.
  const auto above = static_cast<std::size_t>(
      std::lower_bound(levels.begin() + 1, levels.end() - 1, level) - levels.begin());
  if (levels[above] == level) return quantiles[above];
  const double from = logistic_quantile(levels[above - 1]), to = logistic_quantile(levels[above]);
  return std::lerp(quantiles[above - 1], quantiles[above],
                   (logistic_quantile(level) - from) / (to - from));
}

}  // namespace forecast

#include "forecast/models/distribution.hpp"

namespace forecast {
namespace {

/// Where a rising function reaches 0.
template <class Function>
double root_of(double low, double high, const Function& function) {
  for (int round = 0; round < 24; ++round)
    (function((low + high) / 2) < 0 ? low : high) = (low + high) / 2;
  return (low + high) / 2;
}

}  // namespace

Distribution::Distribution(const Series& series, const Uncertainty& uncertainty,
                           const Outlook& outlook)
    : series_(series), uncertainty_(uncertainty), outlook_(outlook) {
  if (outlook_.passed < 0.01 || outlook_.sales != nullptr) outlook_.passed = 0;
}

Forecast Distribution::forecast() const {
  const Metric metric = series_.shape().metric;
  const auto mean_from = [&](float median) -> double {
    if (metric == Metric::Rmse) return point(median);
    return outlook_.sales  ? outlook_.sparse_mean
           : outlook_.skew ? outlook_.skew->mean(median)
                           : median;
  };
  double mean = mean_from(outlook_.median);
  if (outlook_.passed > 0) {
    const float before = series_.in_units(outlook_.middle - series_.shifts().doubtful);
    mean = std::lerp(mean, mean_from(before), outlook_.passed);
  }
  if (outlook_.bulk > 0) mean = std::lerp(mean, series_.bulk_orders().mean(), outlook_.bulk);
  const float expected = series_.limited((1 - outlook_.paused) * mean);
  const float value = metric == Metric::Rmse ? expected : point(quantile(0.5));
  return {value, std::min(value, quantile(0.1)), std::max(value, quantile(0.9)), expected};
}

float Distribution::quantile(double level) const {
  if (level <= outlook_.paused) return 0;
  level = (level - outlook_.paused) / (1 - outlook_.paused);
  const double ordinary = 1 - outlook_.bulk,
               among_those = std::min(level / ordinary, std::max(level, 0.995));
  const float found = outlook_.passed > 0 ? series_.in_units(with_shift_passing(among_those))
                                          : usual_quantile(among_those);
  return level > ordinary
             ? std::max(found, series_.bulk_orders().quantile((level - ordinary) / outlook_.bulk))
             : found;
}

/// From the middle to a quantile. In logarithms, a large one upwards is shortened: a series that
/// may well halve is less likely to double.
double Distribution::offset(double level) const {
  const Scale& scale = series_.profile.target;
  const double offset = outlook_.miss * uncertainty_.quantile(level), unit = 1.25 / scale.deviation;
  return scale.knee > 0 && offset > 0 ? unit * std::asinh(offset / unit) : offset;
}

float Distribution::usual_quantile(double level) const {
  const bool of_mean = series_.shape().metric == Metric::Rmse;
  if (outlook_.miss == 0 || (level == 0.5 && !of_mean)) return outlook_.median;
  const float found = outlook_.sales
                          ? series_.limited(outlook_.sales->quantile(
                                level, of_mean ? point(outlook_.median)
                                               : std::max(outlook_.median, outlook_.sparse_mean)))
                          : series_.in_units(outlook_.middle + offset(level));
  return of_mean       ? found
         : level < 0.5 ? std::min(found, outlook_.median)
                       : std::max(found, outlook_.median);
}

double Distribution::with_shift_passing(double level) const {
  const double back = -series_.shifts().doubtful;
  const auto share_below = [&](double value) {
    return root_of(0, 1, [&](double share) { return offset(share) - value; });
  };
  const double usual = offset(level);
  return outlook_.middle +
         root_of(usual + std::min(back, 0.0), usual + std::max(back, 0.0), [&](double value) {
           return std::lerp(share_below(value), share_below(value - back), outlook_.passed) - level;
         });
}

/// Of a log-normal number with variance v, the mean is exp(v / 2) times the median, and the best
/// point for percentage errors exp(-v) times. Rare peaks put the mean further off.
float Distribution::point(float median) const {
  const Scale& scale = series_.profile.target;
  const Metric metric = series_.shape().metric;
  if (metric == Metric::Mae || median <= 0 || (metric == Metric::Rmse && scale.knee == 0))
    return median;
  const double deviation = 1.25 * outlook_.miss * scale.deviation / (scale.knee > 0 ? 1 : median);
  const double variance = std::min(deviation * deviation, 1.0);
  if (metric == Metric::Mape) return median * static_cast<float>(std::exp(-variance));
  return median * static_cast<float>(
                      std::max(std::exp(variance / 2), outlook_.skew ? outlook_.skew->smear() : 1));
}

}  // namespace forecast

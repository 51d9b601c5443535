#include "forecast/models/volatility.hpp"

#include "forecast/models/history.hpp"
#include "forecast/models/regressor.hpp"
#include "forecast/models/smoothing.hpp"

namespace forecast {
namespace {

constexpr double tiny = 1e-7;

double square(double x) { return x * x; }

/// Averages of the errors' size over short and long memories, weighted by how well each has
/// foretold the next error. So it follows a series that calms down, and is steady for one that
/// does not change.
class RecentSize {
 public:
  double now() const {
    return std::inner_product(sizes_.begin(), sizes_.end(), weights_.begin(), 0.0);
  }
  double long_run() const { return sizes_.back(); }
  double count() const { return count_; }

  void add(double error) {
    double total = 0;
    for (std::size_t k = 0; k < memories.size(); ++k) {
      const double size = sizes_[k] + tiny, ratio = 1 + error / size / 7;
      // The likelihood of a Lomax distribution, for which one outlier is no great surprise.
      if (count_ > 2) weights_[k] /= size * square(square(square(std::min(ratio, 1e3))));
      total += weights_[k];
      const double bounded = count_ > 4 && size > 1e-4 ? std::min(error, 8 * size) : error;
      sizes_[k] += (bounded - sizes_[k]) / std::min(memories[k], count_ + 1);
    }
    for (std::size_t k = 0; k < memories.size(); ++k)
      weights_[k] = std::lerp(weights_[k] / total, prior[k], 0.02);
    ++count_;
  }

 private:
  static constexpr std::array memories{5.0, 14.0, 40.0, 150.0};
  static constexpr std::array prior{0.1, 0.25, 0.3, 0.35};

  std::array<double, 4> sizes_{}, weights_ = prior;
  double count_ = 0;
};

/// Each value over the mean of those around it.
std::vector<float> against_neighbours(std::span<const float> values) {
  std::vector<Mean> around(values.size());
  for (const bool forwards : {true, false}) {
    Mean run;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t t = forwards ? i : values.size() - 1 - i;
      run.add(values[t]);
      around[t] = {around[t].sum + run.sum, around[t].count + run.count};
      run = {0.97 * run.sum, 0.97 * run.count};
    }
  }
  std::vector<float> ratios(values.size());
  for (std::size_t t = 0; t < values.size(); ++t)
    ratios[t] = static_cast<float>((values[t] + tiny) / (around[t].value() + tiny));
  return ratios;
}

/// Gives each group of steps a factor, which is shrunk towards 1 as far as the groups' differences
/// could be luck. `ratios` are the errors over their expected size, and are brought up to date.
template <class GroupOf>
void add_factors(std::size_t groups, const GroupOf& group_of, std::span<float> ratios,
                 std::span<float> factors) {
  // Listed first: GCC 12.2 at -O3 miscompiles `x[t] *= found[a[t] == b ? 0U : 1U]`.
  std::vector<std::size_t> group(factors.size());
  for (std::size_t t = 0; t < group.size(); ++t) group[t] = group_of(t);
  std::vector<Mean> means(groups);
  Mean all, excess;
  for (std::size_t t = 0; t < ratios.size(); ++t)
    means[group[t]].add(ratios[t]), all.add(ratios[t]);
  const auto departure = [&](const Mean& mean) {
    return std::log(mean.value_or(all.value()) / all.value() + 0.01);
  };
  for (const Mean& mean : means) {
    if (mean.count > 1) excess.add(std::pow(departure(mean), 2) - 1.1 / mean.count);
  }
  if (!(excess.value() > 0)) return;
  std::vector<float> found(groups);
  for (std::size_t g = 0; g < groups; ++g) {
    const double evidence = excess.value() * means[g].count;
    found[g] = static_cast<float>(std::exp(departure(means[g]) * evidence / (evidence + 0.8)));
  }
  for (std::size_t t = 0; t < factors.size(); ++t) factors[t] *= found[group[t]];
  for (std::size_t t = 0; t < ratios.size(); ++t) ratios[t] /= found[group[t]];
}

}  // namespace

Volatility::Volatility(const Series& series, std::size_t end)
    : series_(series), first_origin_(end - 1) {
  const std::size_t furthest = std::max<std::size_t>(series.shape().reach, 4);
  distances_ = {1, static_cast<std::size_t>(std::lround(std::sqrt(furthest))), furthest};
  measure_errors(end);
  fit_factors(end);
  track();
  errors_ = {};
}

void Volatility::measure_errors(std::size_t end) {
  const std::span<const float> rest = series_.rest();
  errors_.fill(std::vector<float>(rest.size(), gap));
  expected_.assign(rest.size(), gap);
  sizes_.assign(rest.size(), 1);
  Smoother smoother(series_.profile.gains, series_.seasons(), series_.start());
  Mean size;
  for (std::size_t t = 0; t < rest.size(); ++t) {
    smoother.add(series_.lessons()[t]);
    size.add(std::abs(series_.timeline().target[t]));
    sizes_[t] = static_cast<float>(size.value_or(0));
    if (known(rest[t])) size = {0.98 * size.sum, 0.98 * size.count};
    for (std::size_t d = 0; d < distances_.size() && t + distances_[d] < rest.size(); ++d) {
      const std::size_t u = t + distances_[d];
      const float forecast = smoother.ahead(distances_[d])[0];
      if (d == 0) expected_[u] = forecast + series_.effect()[u] + series_.shifts().level[u];
      errors_[d][u] =
          std::abs(rest[u] - forecast + (u < end ? smoother.own_share(series_.start(), u)[0] : 0));
    }
  }
}

/// Where the scale is not a logarithm, errors grow with the root of the value, as those of counts.
double Volatility::by_size(double middle, double size) const {
  if (series_.profile.target.knee > 0 || !series_.never_negative() || !(size > 0)) return 1;
  return std::sqrt(std::min(series_.in_units(middle) / size + 0.05, 10.0));
}

void Volatility::fit_factors(std::size_t end) {
  for (std::size_t u = 1; u < expected_.size(); ++u) {
    const auto by = static_cast<float>(by_size(expected_[u], sizes_[u - 1]));
    for (std::vector<float>& errors : errors_) errors[u] /= by;
  }
  std::vector<float> ratios = against_neighbours(std::span(errors_[0]).first(end));
  factors_.assign(series_.effect().size(), 1);
  const Rows& columns = series_.timeline().features;
  for (const std::size_t f : moving_columns(columns, series_.regressed())) {
    if (distinct(columns[f], 2).size() > 2) continue;
    const float first = distinct(columns[f], 0)[0];
    add_factors(
        2, [&](std::size_t t) { return columns[f][t] == first ? 0U : 1U; }, ratios, factors_);
  }
  if (columns.count > 0) {
    const std::vector<float> effects(series_.effect().begin(),
                                     series_.effect().begin() + std::ssize(ratios));
    const std::array edges{quantile_of(effects, 0.15), quantile_of(effects, 0.6),
                           quantile_of(effects, 0.85)};
    const auto band = [&](std::size_t t) {
      return static_cast<std::size_t>(std::ranges::lower_bound(edges, series_.effect()[t]) -
                                      edges.begin());
    };
    add_factors(edges.size() + 1, band, ratios, factors_);
  }
  if (!series_.seasons().empty()) {
    const Season& season = series_.seasons()[0];
    const std::size_t parts = season.slots <= 24 ? season.slots : season.slots < 60 ? 13 : 24;
    add_factors(
        parts, [&](std::size_t t) { return season.slot[t] * parts / season.slots; }, ratios,
        factors_);
  }
}

void Volatility::track() {
  RecentSize recent;
  std::vector<float> usual(expected_.size());
  std::array<Mean, 3> ratios;
  for (std::size_t t = 0; t < expected_.size(); ++t) {
    if (known(errors_[0][t])) recent.add(errors_[0][t] / factors_[t]);
    usual[t] = static_cast<float>(recent.now() + tiny);
    for (std::size_t d = 0; d < distances_.size(); ++d) {
      if (!known(errors_[d][t])) continue;
      const double memory = 1 - 1 / (20 * static_cast<double>(distances_[2] + 4));
      ratios[d] = {memory * ratios[d].sum, memory * ratios[d].count};
      ratios[d].add(errors_[d][t] / factors_[t] / std::max(usual[t], usual[t - distances_[d]]));
    }
    if (t < first_origin_) continue;
    Moment& moment =
        moments_.emplace_back(Moment{usual[t], static_cast<float>(recent.long_run() + tiny),
                                     static_cast<float>(recent.count())});
    moment.size = sizes_[t];
    const auto growth = [&](std::size_t d) {
      return static_cast<float>(
          std::log((ratios[d].value_or(1) + 0.01) / (ratios[0].value_or(1) + 0.01)));
    };
    moment.growth = {growth(1), ratios[2].count > 0 ? growth(2) : 2 * growth(1)};
    moment.horizons = static_cast<float>(ratios[1].count / static_cast<double>(distances_[2]));
  }
}

/// Straight lines in logarithms through the measured distances. While those rest on few horizons,
/// it is nearer to what smoothing's gain implies.
double Volatility::log_growth(const Moment& moment, std::size_t ahead) const {
  const double x = std::log(ahead), middle = std::log(distances_[1]), end = std::log(distances_[2]);
  const auto [a, b] = moment.growth;
  const double measured =
      x <= middle ? a * x / middle : a + (b - a) * (x - middle) / (end - middle);
  const double gain = std::max(series_.profile.gains[0].level, 0.1F);
  const double implied = std::log1p(static_cast<double>(ahead - 1) * gain * gain) / 2;
  return std::lerp(implied, std::clamp(measured, 0.0, 1.2 * x),
                   moment.horizons / (moment.horizons + 3.0));
}

Circumstances Volatility::circumstances(const Trial& trial, double middle,
                                        double disagreement) const {
  const Moment& moment = moments_[trial.step - trial.ahead - first_origin_];
  const Scale& scale = series_.profile.target;
  const double size = std::min((scale.knee > 0 ? 1 : moment.size + 1e-30) / scale.deviation, 1e15);
  const double now = std::max<double>(moment.now, 1e-6 * size),
               few = 1 / std::sqrt(moment.errors + 1);
  // Without errors to go by, a series is missed by 15% of its size.
  // A few equal values make a change less likely, but say nothing of its size.
  const double relative = series_.varies()
                              ? std::log(now / size / 0.15) * moment.errors / (moment.errors + 1.5)
                              : -std::log1p(moment.errors);
  const double factor = factors_[trial.step] * by_size(middle, moment.size);
  const double usual = 0.15 * size * std::exp(relative) * factor;
  const double distance = std::log(trial.ahead), growth = log_growth(moment, trial.ahead);

  Circumstances found{.usual = static_cast<float>(usual), .doubt = series_.doubt(trial.step)};
  const auto set = [&](std::size_t which, double value) {
    found.signs[which] = static_cast<float>(value);
  };
  set(sign::always, 1);
  set(sign::distance, distance);
  set(sign::growth, growth);
  set(sign::few_rows, few);
  set(sign::far_with_few_rows, distance * few);
  set(sign::calm_lately, std::clamp(std::log((moment.long_run + 1e-6 * size) / now), -1.5, 1.5));
  set(sign::disagreement, std::log1p(disagreement / (usual * std::exp(growth))));
  set(sign::odd_step, std::log(factor));
  set(sign::effect, std::min(std::abs(series_.effect()[trial.step] - series_.usual_effect()) /
                                 series_.profile.effect_unit,
                             3.0F));
  set(sign::noisy, series_.never_negative() ? std::clamp(relative, -2.0, 2.0) : 0);
  set(sign::plain_scale, series_.never_negative() && scale.knee == 0);
  return found;
}

}  // namespace forecast

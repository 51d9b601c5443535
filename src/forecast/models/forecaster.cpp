#include "forecast/models/forecaster.hpp"

#include "forecast/models/history.hpp"

namespace forecast {
namespace {

/// Von Neumann's ratio, which is near 1 for noise around a level and near 0 for a steady trend.
double noisiness(std::span<const float> values) {
  Mean change;
  float last = gap;
  for (const float value : values) {
    if (known(value)) change.add(std::pow(value - std::exchange(last, value), 2));
  }
  if (change.count < 2) return 0.6;  // two values may be either
  const double squares = (change.count + 1) * std::pow(Scale::fit(values).deviation, 2);
  return std::min(change.sum / (2 * squares), 1.0);
}

}  // namespace

bool Forecaster::is_plain() const {
  return !series_.varies() || (!consensus_.blends_pooled() && series_.steps() < 6);
}

bool Forecaster::has_one_season() const {
  const std::size_t season = series_.shape().season;
  return season > 1 && series_.steps() >= season && 2 * series_.steps() < 3 * season;
}

Origins Forecaster::backtest_origins(std::size_t most) const {
  if (series_.steps() < 2) return {};
  const bool holds_out = series_.varies() && series_.steps() >= 6;
  const std::size_t last = start_of_last(series_.timeline().target, 1);
  return spread(holds_out ? std::min(series_.end(Stage::BeforeCut) - 1, last) : 0, last, most);
}

void Forecaster::prepare(std::size_t end) {
  volatility_.emplace(series_, end);
  if (series_.is_sparse()) sales_.emplace(series_, end);
  if (!is_plain()) skew_.emplace(series_, volatility_->expected().first(end));
}

const SparseSales* Forecaster::sales_for_median() const {
  return sales_ && series_.shape().metric != Metric::Rmse ? &*sales_ : nullptr;
}

void Forecaster::try_methods(const Origins& origins, const Answers& answers) {
  trials_.clear();
  if (origins.empty()) return;
  const Shape& shape = series_.shape();
  const auto target = std::span(series_.timeline().target);
  Backtest& test = series_.profile.backtest;
  test.rows += static_cast<double>(count_known(target.subspan(origins.front() + 1)));
  prepare(origins.front() + 1);
  Methods methods(series_, answers, sales_for_median());
  for (std::size_t i = 0; i < origins.size(); ++i) {
    methods.start_from(origins[i], i);
    for (std::size_t h = 1, t = origins[i] + 1; h <= shape.reach && t < target.size(); ++h, ++t) {
      if (!known(target[t])) continue;
      PerMethod<float> reported{};
      const Trial& trial = trials_.emplace_back(methods.forecast(h, &reported));
      for (std::size_t m = 0; m < method::count; ++m) {
        if (m == method::pooled && answers.pooled.count == 0) continue;
        test.scaled[m].add(penalty(shape.metric == Metric::Rmse ? Metric::Rmse : Metric::Mae,
                                   trial.forecasts[m], trial.actual));
        test.error[m].add(penalty(shape.metric, reported[m], target[t]));
      }
    }
  }
}

Evidence Forecaster::evidence() const {
  // Beside the table's odds, a series' say grows with the horizons that its backtest spans. One
  // without nets chose its gains on those rows, and has none.
  const double horizons =
      series_.profile.backtest.rows / static_cast<double>(series_.shape().reach);
  double most = consensus_.most_evidence;
  if (consensus_.blends_pooled())
    most = series_.has_nets() ? std::min(most, consensus_.evidence_per_horizon * horizons) : 0;
  Backtest test = series_.profile.backtest;
  if (!consensus_.blends_pooled()) test.scaled[method::pooled] = {};  // they are only compared
  Evidence found{trials_, test.likelihoods(series_.shape().metric, most)};
  if (has_one_season()) found.likelihoods[method::seasonal_naive] *= 5;
  return found;
}

void Forecaster::blend_methods() {
  weights_ = {};
  if (!series_.varies()) {
    weights_[method::naive] = 1;
  } else if (is_plain()) {
    if (consensus_.odds[method::recent_average] > 0)
      weights_[method::recent_average] = 0.6 * noisiness(series_.rest());
    weights_[method::naive] = 1 - weights_[method::recent_average];
    weights_[method::seasonal_naive] = has_one_season();
  } else {
    std::ranges::transform(consensus_.odds, evidence().likelihoods, weights_.begin(),
                           std::multiplies());
  }
  weights_ = normalized(weights_);
}

/// A slow seller's busy steps, on which a 0 is unlikely, are like any other series'.
bool Forecaster::is_count(const Trial& trial) const {
  const double mean =
      sales_for_median() ? trial.sparse_mean : series_.in_units(blend(trial.forecasts, weights_));
  return sales_ && sales_->chance(mean) < 0.97;
}

Circumstances Forecaster::circumstances(const Trial& trial, double middle) const {
  const PerMethod<double> weights = is_plain() ? normalized(consensus_.odds) : weights_;
  double disagreement = 0;
  for (std::size_t m = 0; m < method::count; ++m)
    disagreement += weights[m] * std::abs(trial.forecasts[m] - middle);
  return volatility_->circumstances(trial, middle, disagreement);
}

/// Neighbouring rows share their misses, the more so the further ahead they are forecast.
double Forecaster::backtest_weight() const {
  return series_.profile.backtest.rows / std::sqrt(static_cast<double>(series_.shape().reach));
}

Misses Forecaster::misses() const {
  Misses found{.weight = backtest_weight()};
  for (const Trial& trial : trials_) {
    if (is_count(trial)) {
      const std::size_t pace = pace_of(sales_->chance(trial.sparse_mean));
      found.sold[pace] += series_.timeline().target[trial.step];
      found.expected[pace] += trial.sparse_mean;
      continue;
    }
    const double middle = blend(trial.forecasts, weights_);
    found.sizes.push_back(static_cast<float>(trial.actual - middle));
    found.circumstances.push_back(circumstances(trial, middle));
  }
  return found;
}

Outlook Forecaster::outlook(const Trial& trial, const Circumstances& circumstances) const {
  const double own = Uncertainty::own_factor(series_.profile.backtest.surprise, backtest_weight());
  const double middle =
      blend(trial.forecasts, weights_) + series_.shifts().level[trial.step - trial.ahead];
  const bool counts = is_count(trial);
  const double bias =
      counts ? consensus_.uncertainty.sales[pace_of(sales_->chance(trial.sparse_mean))] : 1;
  return {.middle = middle,
          .miss = series_.is_certain() ? 0 : consensus_.uncertainty.miss(circumstances, own),
          .median = counts && sales_for_median()
                        ? static_cast<float>(sales_->rounded(series_.in_units(middle)))
                        : series_.in_units(middle),
          .sales = counts ? &*sales_ : nullptr,
          .sparse_mean = static_cast<float>(bias * trial.sparse_mean),
          .skew = skew_ ? &*skew_ : nullptr};
}

void Forecaster::finish_backtest(Result& result) {
  Backtest& test = series_.profile.backtest;
  if (test.rows == 0) return;
  std::vector<Circumstances> all;
  all.reserve(trials_.size());
  for (const Trial& trial : trials_) {
    const double middle = blend(trial.forecasts, weights_);
    all.push_back(circumstances(trial, middle));
    // One without nets chose its gains on these rows.
    if (series_.has_nets() && !is_count(trial))
      test.surprise.add(consensus_.uncertainty.surprise(trial.actual - middle, all.back()));
  }
  result.tested = std::make_unique<Result::Tested>(Result::Tested{{}, weights_});
  const std::size_t origin =
      trials_.empty() ? series_.steps() - 1 : trials_[0].step - trials_[0].ahead;
  result.tested->steps_from_end = series_.steps() - 1 - origin;
  for (std::size_t i = 0; const Trial& trial : trials_) {
    const Forecast forecast =
        Distribution(series_, consensus_.uncertainty, outlook(trial, all[i++])).forecast();
    const float actual = series_.timeline().target[trial.step];
    test.blend_error.add(penalty(series_.shape().metric, forecast.value, actual));
    test.covered.add(forecast.lower <= actual && actual <= forecast.upper);
    test.bias.add(double{forecast.value} - actual);
    test.actual.add(std::abs(actual));
    if (trial.step - trial.ahead != origin) continue;
    result.tested->forecasts.resize(trial.ahead);
    result.tested->forecasts.back() = forecast;
  }
  result.tested->backtest = test;
  trials_ = std::vector<Trial>();
}

void Forecaster::forecast(const Answers& answers, std::span<const double> levels, Result& result) {
  if (is_plain()) blend_methods();  // its nets may have failed since
  prepare(series_.steps());
  Methods methods(series_, answers, sales_for_median());
  methods.start_from(series_.steps() - 1, 0);
  const double day = steps_in_day(series_.timeline(), series_.shape().season);
  const std::size_t last = start_of_last(series_.scaled(), 1);
  const float now = series_.timeline().target[last];
  const bool collapsed =
      now >= 0 && 10 * now < series_.in_units(series_.scaled()[last] - series_.shifts().doubtful);
  result.forecasts.clear();
  for (const std::size_t ahead : series_.timeline().ahead) {
    const Trial trial = methods.forecast(ahead);
    Outlook next = outlook(trial, circumstances(trial, blend(trial.forecasts, weights_)));
    if (static_cast<float>(next.middle) == series_.scaled()[last])
      next.median = now;  // without rounding
    next.paused = series_.pauses().chance(ahead);
    next.bulk = series_.bulk_orders().chance();
    next.passed = series_.shifts().passed(ahead, day, collapsed);
    const Distribution distribution(series_, consensus_.uncertainty, next);
    result.forecasts.push_back(distribution.forecast());
    for (const double level : levels) result.quantiles.push_back(distribution.quantile(level));
  }
}

}  // namespace forecast

#include "forecast/models/forecaster.hpp"

#include <optional>

#include "forecast/models/history.hpp"
#include "forecast/models/skew.hpp"
#include "forecast/models/smoothing.hpp"
#include "forecast/models/sparse.hpp"

namespace forecast {

/// The points and quantiles of forecasts from the steps before `end`.
class Forecaster::Distribution {
 public:
  Distribution(const Forecaster& owner, const Consensus& consensus, std::size_t end)
      : owner_(owner),
        series_(owner.series_),
        consensus_(consensus),
        spread_(series_.profile.backtest),
        end_(end) {
    if (owner.sparse_) sales_.emplace(series_, end);
    if (series_.shape().metric != Metric::Rmse && !sales_ && !owner.repeats_last_value())
      skew_.emplace(series_, end);
  }

  /// Turns to one step, and gives its forecast.
  Forecast at(const Trial& trial) {
    middle_ = blend(trial.forecasts, owner_.weights_);
    circumstances_ = owner_.circumstances(trial.step, middle_);
    // A backtest that lay in an off-season has missed nothing, which says little about the season.
    const bool chosen =
        series_.has_nets() && series_.profile.chosen_on > 0 && series_.profile.output_unit > 1e-3;
    const double least = chosen ? series_.profile.output_unit / 16 : 0;
    miss_ = std::max(spread_.at(trial.ahead), least) * consensus_.spread_factor(circumstances_);
    median_ = series_.in_units(middle_);
    const bool last_value = owner_.repeats_last_value() && end_ == series_.steps();
    value_ = last_value ? median_ = series_.timeline().target.back() : point();
    expected_ =
        series_.shape().metric == Metric::Rmse ? value_ : std::max(median_, trial.sparse_mean);
    const bool sells_rarely = sales_ && series_.shape().metric != Metric::Rmse;
    const float mean = skew_ ? skew_->mean(median_) : sells_rarely ? trial.sparse_mean : value_;
    return {value_, std::min(value_, quantile(0.1)), std::max(value_, quantile(0.9)), mean};
  }

  /// Of the step that `at` was last given.
  float quantile(double level) const {
    if (miss_ == 0 || series_.profile.status == Status::Retired) return value_;
    float found = sales_
                      ? static_cast<float>(sales_->quantile(level, expected_))
                      : series_.in_units(middle_ + spread_.caution * miss_ *
                                                       consensus_.quantile(level, circumstances_));
    if (sales_ && owner_.whole_) found = std::round(found);
    if (series_.shape().metric == Metric::Rmse) return found;
    return level == 0.5  ? median_
           : level < 0.5 ? std::min(found, median_)
                         : std::max(found, median_);
  }

 private:
  /// Of a log-normal number with variance v, the mean is exp(v / 2) times the median, and the best
  /// point for percentage errors exp(-v) times.
  float point() const {
    const Scale& scale = series_.profile.target;
    const Metric metric = series_.shape().metric;
    if (metric == Metric::Mae || median_ <= 0 || (metric == Metric::Rmse && scale.knee == 0))
      return median_;
    const double deviation = 1.25 * miss_ * scale.deviation / (scale.knee > 0 ? 1 : median_);
    const double variance = std::min(deviation * deviation, 1.0);
    return median_ *
           static_cast<float>(std::exp(metric == Metric::Rmse ? variance / 2 : -variance));
  }

  const Forecaster& owner_;
  const Series& series_;
  const Consensus& consensus_;
  Spread spread_;
  std::size_t end_;
  std::optional<SparseSales> sales_;
  std::optional<Skew> skew_;
  Circumstances circumstances_;
  double middle_ = 0, miss_ = 0, expected_ = 0;
  float median_ = 0, value_ = 0;
};

/// Calls visit(trial, the forecasts to report) up to `horizon` from each origin, but
/// before `end`.
template <class Visit>
void Forecaster::for_each_forecast(const Origins& origins, std::size_t horizon, std::size_t end,
                                   const Answers& answers, const Visit& visit) const {
  const Shape& shape = series_.shape();
  const Profile& profile = series_.profile;
  const std::size_t reach = shape.reach, cycle = shape.season <= reach ? shape.season : 1;
  const std::size_t recent_rows = shape.season >= 12 ? shape.season
                                  : shape.season > 1 ? 4 * shape.season
                                                     : 8;
  const auto target = std::span(series_.timeline().target);
  Smoother smoother(profile.gains, series_.seasons(), series_.start());
  Smoother other(std::span(profile.gains).last(1), series_.seasons(), series_.start());
  std::optional<SparseSales> sales;
  if (sparse_ && shape.metric != Metric::Rmse && !origins.empty())
    sales.emplace(series_, origins[0] + 1);
  float last = 0;
  std::vector<float> last_in_phase(shape.season, gap);
  for (std::size_t i = 0, next = 0; i < origins.size(); ++i) {
    for (; next <= origins[i]; ++next) {
      smoother.add(series_.rest()[next]);
      other.add(series_.rest()[next]);
      if (known(target[next])) last = last_in_phase[next % shape.season] = series_.scaled()[next];
    }
    Mean recent;
    for (std::size_t t = start_of_last(target.first(next), recent_rows); t < next; ++t)
      recent.add(target[t]);
    const float average = profile.target.forward(static_cast<float>(recent.value_or(0)));

    for (std::size_t h = 1, t = next; h <= horizon && t < end; ++h, ++t) {
      // Beyond the nets' reach, their last season of departures from smoothing repeats.
      const std::size_t output = h <= reach ? h - 1 : reach - cycle + (h - reach - 1) % cycle;
      const float smoothed = series_.effect()[t] + smoother.ahead(h)[0];
      const float seasonal = last_in_phase[t % shape.season];
      PerMethod<float> forecasts{smoothed,
                                 smoothed,
                                 last,
                                 known(seasonal) ? seasonal : last,
                                 series_.effect()[t] + other.ahead(h)[0],
                                 average,
                                 smoothed};
      if (answers.corrections.count > 0)
        forecasts[method::nets] += answers.corrections[i][output] * profile.output_unit;
      if (answers.pooled.count > 0)
        forecasts[method::pooled] += answers.pooled[i][output] - smoother.ahead(output + 1)[0];
      const float mean =
          sales ? sales->expected(series_.in_units(average), series_.in_units(smoothed),
                                  series_.in_units(smoother.level()[0] + usual_effect_))
                : 0;
      // An average of sparse sales is far from their median, which is 0 if a sale is unlikely.
      Trial trial{t, h, t < target.size() ? series_.scaled()[t] : gap, forecasts, mean};
      // A series that smoothing follows closely is not drawn far off by what other series do, or by
      // a level that it has left. A slow seller's errors are mostly 0, and are no such measure.
      if (answers.pooled.count > 0 && series_.has_nets() && !sparse_) {
        const auto keep_near = [&](std::size_t m, float limit) {
          trial.forecasts[m] = std::clamp(forecasts[m], smoothed - limit, smoothed + limit);
        };
        keep_near(method::pooled, 3 * profile.output_unit);
        keep_near(method::seasonal_naive, profile.output_unit);
      }
      if (sales && sales->quantile(0.5, mean) == 0) {
        std::fill_n(trial.forecasts.begin(), method::pooled, profile.target.forward(0));
        for (const auto m : {method::nets, method::smoothed, method::other_smoothed})
          forecasts[m] = trial.forecasts[m];
      }
      visit(trial, forecasts);
    }
  }
}

bool Forecaster::repeats_last_value() const {
  return !series_.varies() || (!available_[method::pooled] && series_.steps() < 6);
}

Origins Forecaster::backtest_origins(std::size_t most) const {
  if (series_.steps() < 2) return {};
  const bool holds_out = series_.varies() && series_.steps() >= 6;
  return spread(holds_out ? series_.end(Stage::BeforeCut) - 1 : 0, series_.steps() - 1, most);
}

void Forecaster::note_usual_effect() {
  std::vector<float> effects(
      series_.effect().begin(),
      series_.effect().begin() + static_cast<std::ptrdiff_t>(series_.steps()));
  std::ranges::nth_element(effects, effects.begin() + std::ssize(effects) / 2);
  usual_effect_ = effects[effects.size() / 2];
}

void Forecaster::try_methods(const Origins& origins, const Answers& answers,
                             const Consensus& consensus) {
  const Shape& shape = series_.shape();
  const auto target = std::span(series_.timeline().target);
  available_.fill(true);
  available_[method::pooled] = consensus.odds[method::pooled] > 0;
  Backtest& test = series_.profile.backtest;
  test.by_step.resize(shape.reach);
  trials_.clear();

  Mean size;
  for (const float value : SparseSales::recent(series_, target.size())) size.add(std::abs(value));
  sparse_ = series_.varies() && series_.never_negative() && series_.profile.chosen_on > 0 &&
            SparseSales::applies(series_);
  whole_ = std::ranges::none_of(target, [](float x) { return x > std::floor(x); });
  usual_size_ = size.value_or(0);
  note_usual_effect();

  if (!origins.empty())
    test.rows += static_cast<double>(count_known(target.subspan(origins.front() + 1)));
  for_each_forecast(
      origins, shape.reach, series_.steps(), answers,
      [&](const Trial& trial, const PerMethod<float>& reported) {
        if (!known(trial.actual)) return;
        trials_.push_back(trial);
        for (std::size_t m = 0; m < method::count; ++m) {
          if (m == method::pooled && answers.pooled.count == 0) continue;
          test.scaled[m].add(penalty(shape.metric == Metric::Rmse ? Metric::Rmse : Metric::Mae,
                                     trial.forecasts[m], trial.actual));
          test.error[m].add(
              penalty(shape.metric, series_.in_units(reported[m]), target[trial.step]));
        }
      });
}

Evidence Forecaster::evidence(const Consensus& consensus) const {
  // Beside the table's odds, a series' say grows with the horizons that its backtest spans. One
  // without nets chose its gains on those rows, and has none.
  const double horizons =
      series_.profile.backtest.rows / static_cast<double>(series_.shape().reach);
  double most = consensus.most_evidence;
  if (available_[method::pooled])
    most = series_.has_nets() ? std::min(most, consensus.evidence_per_horizon * horizons) : 0;
  return {trials_, series_.profile.backtest.likelihoods(series_.shape().metric, most)};
}

void Forecaster::blend_methods(const Consensus& consensus) {
  weights_ = {};
  if (repeats_last_value()) {
    weights_[method::naive] = 1;
  } else {
    std::ranges::transform(consensus.odds, evidence(consensus).likelihoods, weights_.begin(),
                           std::multiplies());
    weights_ = normalized(weights_);
  }
  for (const Trial& trial : trials_) {
    series_.profile.backtest.by_step[trial.ahead - 1].add(
        std::abs(trial.actual - blend(trial.forecasts, weights_)));
  }
}

Circumstances Forecaster::circumstances(std::size_t step, double middle) const {
  const double effect =
      std::abs(series_.effect()[step] - usual_effect_) / series_.profile.effect_unit;
  Circumstances found{static_cast<float>(std::min(effect, 3.0))};
  if (series_.profile.target.knee == 0 && series_.never_negative() && usual_size_ > 0) {
    found.level =
        static_cast<float>(std::log(std::min(series_.in_units(middle) / usual_size_ + 0.05, 10.0)));
  }
  return found;
}

void Forecaster::add_misses(std::vector<Miss>& misses) const {
  const Spread spread(series_.profile.backtest);
  for (const Trial& trial : trials_) {
    const double middle = blend(trial.forecasts, weights_), usual = spread.at(trial.ahead);
    if (sparse_ || usual < 1e-5) return;
    misses.push_back(
        {static_cast<float>((trial.actual - middle) / usual), circumstances(trial.step, middle)});
  }
}

void Forecaster::finish_backtest(const Consensus& consensus, Result& result) {
  Backtest& test = series_.profile.backtest;
  if (test.rows == 0) return;
  result.tested = std::make_unique<Result::Tested>(Result::Tested{{}, weights_});
  const std::size_t origin =
      trials_.empty() ? series_.steps() - 1 : trials_[0].step - trials_[0].ahead;
  result.tested->steps_from_end = series_.steps() - 1 - origin;
  Distribution distribution(*this, consensus, origin + 1);
  for (const Trial& trial : trials_) {
    const Forecast forecast = distribution.at(trial);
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
  result.tested->backtest.by_step = std::vector<Mean>();
  trials_ = std::vector<Trial>();
}

void Forecaster::forecast(const Answers& answers, const Consensus& consensus,
                          std::span<const double> levels, Result& result) {
  note_usual_effect();
  const Timeline& timeline = series_.timeline();
  Distribution distribution(*this, consensus, series_.steps());
  result.forecasts.clear();
  for_each_forecast({series_.steps() - 1}, timeline.furthest(), timeline.times.size(), answers,
                    [&](const Trial& trial, const PerMethod<float>& /*reported*/) {
                      while (result.forecasts.size() < timeline.ahead.size() &&
                             timeline.ahead[result.forecasts.size()] == trial.ahead) {
                        result.forecasts.push_back(distribution.at(trial));
                        for (const double level : levels)
                          result.quantiles.push_back(distribution.quantile(level));
                      }
                    });
}

}  // namespace forecast

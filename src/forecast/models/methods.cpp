#include "forecast/models/methods.hpp"

#include "forecast/models/history.hpp"

namespace forecast {

Methods::Methods(const Series& series, const Answers& answers, const SparseSales* sales)
    : series_(series),
      answers_(answers),
      sales_(sales),
      smoother_(series.profile.gains, series.seasons(), series.start()),
      other_(std::span(series.profile.gains).last(1), series.seasons(), series.start()),
      last_in_phase_(series.shape().season),
      lowest_(series.rest()[0]),
      highest_(lowest_) {}

void Methods::start_from(std::size_t origin, std::size_t row) {
  row_ = row;
  for (; next_ <= origin; ++next_) {
    const float rest = series_.lessons()[next_];
    smoother_.add(rest);
    other_.add(rest);
    if (!known(rest)) continue;
    last_ = next_;
    last_in_phase_[next_ % last_in_phase_.size()] = next_ + 1;
    lowest_ = std::min(lowest_, rest), highest_ = std::max(highest_, rest);
    rest_in_units_.push_back(series_.profile.target.back(rest));
  }
  const std::size_t season = series_.shape().season;
  const std::size_t rows = season >= 12 ? season : season > 1 ? 4 * season : 8;
  const auto target = std::span(series_.timeline().target).first(next_);
  Mean rest, plain;
  for (const float value : std::span(rest_in_units_).last(std::min(rows, rest_in_units_.size())))
    rest.add(value);
  for (const float value : target.subspan(start_of_last(target, rows))) plain.add(value);
  average_ = series_.profile.target.forward(static_cast<float>(rest.value()));
  plain_average_ = static_cast<float>(plain.value());
}

/// On a logarithmic scale a straight line explodes. So beyond the values that were seen, a forecast
/// levels off at `limit` in logarithms.
float Methods::tamed(float rest, double limit) const {
  const Scale& scale = series_.profile.target;
  const float edge = std::clamp(rest, lowest_, highest_);
  if (scale.knee == 0 || edge == rest) return rest;
  const double beyond = (rest - edge) * scale.deviation / limit;
  return edge + static_cast<float>((rest - edge) / std::sqrt(std::hypot(1, beyond * beyond)));
}

/// A trend is trusted for about twice the steps that it was seen on. Within less than a season it
/// may be that season's rise or fall, and ends much sooner.
float Methods::levelled(Smoother& smoother, std::size_t ahead) const {
  const auto rows = static_cast<double>(rest_in_units_.size());
  const double lasts = rows * (rest_in_units_.size() < series_.shape().season ? 0.3 : 2);
  const auto lost = static_cast<float>(1 - 1 / std::hypot(1, static_cast<double>(ahead) / lasts));
  return tamed(smoother.ahead(ahead)[0] - lost * smoother.rise(ahead)[0],
               std::log(limits::growth) * rows / (rows + 8));
}

/// How far the seasons that no net sees whole differ between two steps.
float Methods::yearly_move(std::size_t from, std::size_t to) const {
  float move = 0;
  for (std::size_t i = 0; i < series_.seasons().size(); ++i) {
    const Season& season = series_.seasons()[i];
    if (season.steps <= static_cast<double>(std::max(limits::reach, series_.shape().season + 1)) ||
        (series_.profile.gains[0].unused >> i & 1) != 0)
      continue;
    const std::vector<float>& pattern = series_.start().patterns[i];
    move += pattern[season.slot[to]] - pattern[season.slot[from]];
  }
  return std::abs(move);
}

Trial Methods::forecast(std::size_t ahead, PerMethod<float>* reported) {
  const Shape& shape = series_.shape();
  const Profile& profile = series_.profile;
  const std::span<const float> rest = series_.rest();
  const std::size_t t = next_ - 1 + ahead, reach = shape.reach,
                    cycle = shape.season <= reach ? shape.season : 1;
  // Beyond the nets' reach, their last season of departures from smoothing repeats.
  const std::size_t output =
      ahead <= reach ? ahead - 1 : reach - cycle + (ahead - reach - 1) % cycle;
  const float smoothed = levelled(smoother_, ahead);
  const std::size_t phase = last_in_phase_[t % shape.season];

  Trial trial{t, ahead, t < rest.size() ? rest[t] + series_.effect()[t] : gap};
  PerMethod<float>& all = trial.forecasts;
  all = {
      smoothed, smoothed, rest[last_], rest[phase > 0 ? phase - 1 : last_], levelled(other_, ahead),
      average_, smoothed};
  if (answers_.corrections.count > 0)
    all[method::nets] += answers_.corrections[row_][output] * profile.output_unit;
  // The pooled nets cannot tell a window that ends in a pause from a flat one.
  if (answers_.pooled.count > 0 && last_ + 2 >= next_) {
    const float beyond_reach = smoother_.ahead(ahead)[0] - smoother_.ahead(output + 1)[0];
    all[method::pooled] =
        tamed(answers_.pooled[row_][output] + beyond_reach, std::log(limits::growth));
  }
  // Only smoothing knows a year of days, and a backtest seldom holds its peaks. So the others give
  // way where it expects a large move.
  const float move = std::max(yearly_move(last_, t), yearly_move(phase > 0 ? phase - 1 : last_, t));
  if (move > 0) {
    const float way = 1 / (1 + std::pow(profile.output_unit / (2 * move), 2.0F));
    for (const std::size_t m :
         {method::naive, method::seasonal_naive, method::recent_average, method::pooled})
      all[m] = std::lerp(all[m], smoothed, way);
  }
  for (float& value : all) value += series_.effect()[t];

  if (sales_ != nullptr) {
    trial.sparse_mean = sales_->expected(
        series_.in_units(average_ + series_.effect()[t]), series_.in_units(all[method::smoothed]),
        series_.in_units(smoother_.level()[0] + series_.usual_effect()));
    // An average of sparse sales is far from their median, which is 0 if a sale is unlikely.
    if (sales_->chance(trial.sparse_mean) <= 0.5)
      std::fill_n(all.begin(), method::pooled, profile.target.forward(0));
  }
  if (reported != nullptr) report(trial, *reported);
  // A series that smoothing follows closely is not drawn far off by what other series do, or by a
  // level that it has left. A slow seller's errors are mostly 0, and are no such measure.
  if (series_.has_nets() && !series_.is_sparse() && answers_.blends_pooled) {
    const auto keep_near = [&](std::size_t m, float limit) {
      all[m] = std::clamp(all[m], all[method::smoothed] - limit, all[method::smoothed] + limit);
    };
    keep_near(method::pooled, 3 * profile.output_unit);
    keep_near(method::seasonal_naive, profile.output_unit);
  }
  return trial;
}

void Methods::report(const Trial& trial, PerMethod<float>& reported) const {
  for (const std::size_t m :
       {method::nets, method::smoothed, method::other_smoothed, method::pooled})
    reported[m] = series_.in_units(trial.forecasts[m] + series_.shifts().level[next_ - 1]);
  const std::vector<float>& target = series_.timeline().target;
  const std::size_t phase = last_in_phase_[trial.step % last_in_phase_.size()];
  reported[method::naive] = target[last_];
  reported[method::seasonal_naive] = target[phase > 0 ? phase - 1 : last_];
  reported[method::recent_average] = plain_average_;
}

}  // namespace forecast

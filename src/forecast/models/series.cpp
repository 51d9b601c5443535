#include "forecast/models/series.hpp"

#include "forecast/models/history.hpp"
#include "forecast/models/smoothing.hpp"

namespace forecast {

Series::Series(const Input& input, const Source& source, const Shape& shape, const Profile* saved,
               bool trains)
    : profile(saved ? *saved : Profile{.key = source.key()}),
      timeline_(input, source),
      shape_(&shape) {
  all_rows_ = count_known(timeline_.target);
  const bool trained = profile.status == Status::Ok;
  const bool version_1 = trained && profile.chosen_on == 0 && !trains;
  if (!version_1) timeline_ = since_launch(std::move(timeline_));
  const std::span<const float> target = timeline_.target;
  const std::size_t rows = count_known(target);
  const Status found = examine(!version_1);
  resumed_ = trained && found == Status::Ok && !(trains && 4 * rows > 5 * profile.chosen_on);

  if (!resumed_ || !version_1) {
    seasons_ = seasons_of(timeline_, shape, source.calendar->step() == input.calendar().step());
  } else if (profile.gains[0].season > 0) {
    seasons_ = {Season::every(shape.season, timeline_.times.size())};
  }
  if (resumed_) {
    const auto first_new = std::ranges::upper_bound(timeline_.times, profile.last_time);
    cut_ = std::clamp<std::size_t>(static_cast<std::size_t>(first_new - timeline_.times.begin()), 1,
                                   steps());
  } else {
    profile = {.key = std::move(profile.key),
               .slot = profile.slot,
               .status = found,
               .epochs = trained ? profile.epochs : 0,
               .chosen_on = rows};
    cut_ = start_of_last(target, std::min(std::max(rows / 5, shape.reach), rows / 3));
    profile.target = Scale::of_target(target.first(has_nets() ? cut_ : steps()), shape.season);
    if (!trains && has_nets()) profile.status = Status::NotTrained;
  }
  if (steps() > 0) profile.last_time = std::max(profile.last_time, timeline_.last_time());
  scaled_.reserve(steps());
  for (const float value : target) scaled_.push_back(profile.target.forward(value));
  rest_ = scaled_;
  effect_ = pooled_effect_ = own_effect_ = std::vector<float>(timeline_.times.size());
  if (varies_) scale_features();
}

Status Series::examine(bool may_retire) {
  const auto& values = timeline_.target;
  if (values.empty()) return Status::NoData;
  float least = std::numeric_limits<float>::max();
  for (const float value : values) {
    never_negative_ &= !(value < 0);
    if (known(value) && value != 0) least = std::min(least, std::abs(value));
  }
  negligible_ = least * 1e-3F;
  const std::size_t rows = count_known(values);
  const bool constant =
      std::ranges::none_of(values, [&](float x) { return known(x) && x != values.back(); });
  double longest_cycle = static_cast<double>(shape_->season);
  for (const Cycle& cycle : timeline_.calendar->cycles()) {
    if (cycle.steps <= static_cast<double>(steps()))
      longest_cycle = std::max(longest_cycle, cycle.steps);
  }
  if (may_retire && !constant && never_negative_ &&
      Zeros(values).retired(shape_->season, longest_cycle)) {
    return Status::Retired;
  }
  varies_ = !constant;
  if (rows < least_rows(*shape_)) return Status::TooShort;
  return constant ? Status::Constant : Status::Ok;
}

float Series::in_units(double scaled) const {
  const float value = profile.target.back(scaled);
  return never_negative_ && value < negligible_ ? 0 : value;
}

/// Features are known in advance, so all rows may set their scales. A missing one takes its recent
/// average.
void Series::scale_features() {
  const Rows& raw = timeline_.features;
  features_ = Rows(raw.width, raw.count);
  for (std::size_t f = 0; f < raw.count; ++f) {
    if (!resumed_) profile.features.push_back(Scale::fit(raw[f].first(steps())));
    float recent = 0;
    for (std::size_t t = 0; t < raw.width; ++t) {
      features_[t][f] = known(raw[f][t]) ? bounded(profile.features[f].forward(raw[f][t])) : recent;
      recent += 0.1F * (features_[t][f] - recent);
    }
  }
  if (!resumed_ && raw.count > 0) fit_relevance();
}

/// A short series cannot tell a dozen features apart. Scaling each by how closely it follows the
/// target makes weight decay silence the doubtful ones first. One that first moves after the cut
/// has yet to be judged.
void Series::fit_relevance() {
  const std::vector<float> left = unexplained(has_nets() ? Stage::BeforeCut : Stage::AllRows);
  const Scale scale = Scale::fit(left);
  profile.effect_unit = static_cast<float>(scale.deviation);
  std::vector<Mean> products(features_.width);
  std::vector<bool> moves(features_.width);
  for (std::size_t t = 0; t < left.size(); ++t) {
    const float value = scale.forward(left[t]);
    for (std::size_t f = 0; f < features_.width; ++f) {
      products[f].add(features_[t][f] * value);
      if (features_[t][f] != features_[0][f]) moves[f] = true;
    }
  }
  for (std::size_t f = 0; f < features_.width; ++f) {
    profile.relevance.push_back(
        moves[f] ? 0.1F + static_cast<float>(std::abs(products[f].value_or(0))) : 1);
  }
}

Rows Series::weighted_features() const {
  Rows weighted = features_;
  for (std::size_t t = 0; t < weighted.count; ++t) {
    for (std::size_t f = 0; f < weighted.width; ++f) weighted[t][f] *= profile.relevance[f];
  }
  return weighted;
}

std::vector<float> Series::unexplained(Stage stage) const {
  std::vector<float> left = surroundings(rest().first(end(stage)), seasons_, shape_->season);
  for (std::size_t t = 0; t < left.size(); ++t)
    left[t] = (scaled_[t] - left[t]) / profile.effect_unit;
  return left;
}

Samples Series::feature_samples(Stage stage) const {
  const std::vector<float> left = unexplained(stage);
  const Origins steps = latest_known(end(stage));
  Samples samples{Rows(steps.size(), features_.width), Rows(steps.size(), 1)};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::size_t t = steps[i];
    std::ranges::transform(features_[t], profile.relevance, samples.inputs[i].begin(),
                           std::multiplies());
    samples.targets[i][0] = left[t] - pooled_effect_[t];
  }
  return samples;
}

void Series::set_pooled_effect(std::span<const float> answers) {
  std::ranges::copy(answers, pooled_effect_.begin());
  add_up_effects();
}

void Series::set_own_effect(std::span<const float> answers) {
  std::ranges::copy(answers, own_effect_.begin());
  add_up_effects();
}

void Series::add_up_effects() {
  for (std::size_t t = 0; t < effect_.size(); ++t)
    effect_[t] = (pooled_effect_[t] + own_effect_[t]) * profile.effect_unit;
  for (std::size_t t = 0; t < steps(); ++t) rest_[t] = scaled_[t] - effect_[t];
}

/// Inputs are kept where tanh is nearly linear, and targets small enough to reach despite weight
/// decay. A series without nets has too few rows to spare any for choosing.
void Series::choose_smoothing() {
  const Stage stage = has_nets() ? Stage::BeforeCut : Stage::AllRows;
  start_smoothing(stage);
  const SmoothingChoice choice = choose_gains(rest().first(end(stage)), seasons_, start_, *shape_);
  profile.gains = choice.gains;
  profile.output_unit = 4 * static_cast<float>(std::max(choice.error, 1e-4));
  if (!has_nets()) return;
  profile.input_unit = 1;
  Mean square;
  for (const Samples samples = lag_samples(spread(0, cut_, 16), 0);
       const float value : samples.inputs.values)
    square.add(value * value);
  profile.input_unit = 2 * static_cast<float>(std::max(std::sqrt(square.value_or(0)), 1e-4));
}

void Series::start_smoothing(Stage stage) {
  const bool version_1 = resumed_ && profile.chosen_on == 0;
  start_ = decompose(rest().first(version_1 ? 0 : end(stage)), seasons_);
}

Origins Series::latest_known(std::size_t end) const {
  Origins found;
  for (std::size_t t = end; t-- > 0 && found.size() < limits::windows;) {
    if (known(scaled_[t])) found.push_back(t);
  }
  std::ranges::reverse(found);
  return found;
}

Samples Series::lag_samples(const Origins& origins, std::size_t end) const {
  const std::size_t lookback = shape_->lookback;
  Samples samples{Rows(origins.size(), lookback), Rows(origins.size(), shape_->reach, gap)};
  Smoother smoother(profile.gains, seasons_, start_);
  std::vector<float> filled;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const std::size_t now = origins[i] + 1;
    for (std::size_t t = filled.size(); t < now; ++t) {
      filled.push_back(known(rest_[t]) ? rest_[t] : smoother.ahead(1)[0]);
      smoother.add(rest_[t]);
    }
    const float level = smoother.centre(std::min(shape_->season, lookback))[0];
    for (std::size_t lag = 1; lag <= std::min(lookback, now); ++lag) {
      samples.inputs[i][lookback - lag] = bounded((filled[now - lag] - level) / profile.input_unit);
    }
    for (std::size_t h = 1; h <= shape_->reach && origins[i] + h < end; ++h) {
      const std::size_t t = origins[i] + h;
      const Lanes error = rest_[t] - smoother.ahead(h) + smoother.own_share(start_, t);
      samples.targets[i][h - 1] = error[0] / profile.output_unit;
    }
  }
  return samples;
}

void Series::give_up(Status status) {
  profile.status = status;
  profile.backtest = {};
  varies_ = false;
}

}  // namespace forecast

#include "forecast/models/series.hpp"

#include "forecast/models/codes.hpp"
#include "forecast/models/defaults.hpp"
#include "forecast/models/history.hpp"
#include "forecast/models/one_offs.hpp"
#include "forecast/models/regressor.hpp"
#include "forecast/models/smoothing.hpp"
#include "forecast/models/sparse.hpp"

namespace forecast {

Series::Series(const Input& input, const Source& source, const Shape& shape, const Common& common,
               const Profile* saved, bool trains)
    : profile(saved ? *saved : Profile{.key = source.key()}),
      timeline_(input, source),
      shape_(shape),
      common_(&common),
      on_main_calendar_(source.calendar->step() == input.calendar().step()) {
  all_rows_ = count_known(timeline_.target);
  const bool trained = profile.status == Status::Ok;
  // Settings that were chosen on a quarter fewer rows are chosen again.
  const bool goes_on = trained && !(trains && 4 * all_rows_ > 5 * profile.chosen_on);
  const Rhythm rhythm = goes_on ? profile.rhythm : own_rhythm(timeline_, shape);
  rhythm.apply_to(shape_);
  const Status found = read_rows();
  const std::span<const float> target = timeline_.target;
  const std::size_t rows = count_known(target);
  resumed_ = found == Status::Ok && goes_on;

  if (resumed_) {
    const auto first_new = std::ranges::upper_bound(timeline_.times, profile.last_time);
    cut_ = std::clamp<std::size_t>(static_cast<std::size_t>(first_new - timeline_.times.begin()), 1,
                                   steps());
  } else {
    profile = {.key = std::move(profile.key),
               .slot = profile.slot,
               .status = found,
               .epochs = trained ? profile.epochs : 0,
               .chosen_on = all_rows_};
    cut_ = rows < 3 ? steps()
                    : start_of_last(target, std::min(std::max(rows / 5, shape.reach), rows / 3));
    profile.target = Scale::of_target(target.first(has_nets() ? cut_ : steps()), shape_.season,
                                      shape_.metric != Metric::Rmse, target);
    if (!trains && has_nets()) profile.status = Status::NotTrained;
  }
  profile.rhythm = rhythm;
  if (steps() > 0) profile.last_time = std::max(profile.last_time, timeline_.last_time());
  scaled_.reserve(steps());
  for (const float value : target) scaled_.push_back(profile.target.forward(value));
  pooled_effect_ = own_effect_ = effect_ = std::vector<float>(timeline_.times.size());
  rest_ = scaled_;
  shifts_.level.resize(steps());
  if (!varies_) return;
  scale_features();
  find_shifts();
  std::ranges::copy_if(shifts_.starts, std::back_inserter(unclaimed_shifts_),
                       [&](std::size_t shift) { return !teaches_a_feature(shift); });
}

/// Takes out what is not demand, and says what can be done with the rest.
Status Series::read_rows() {
  if (steps() == 0) return Status::NoData;
  seasons_ = seasons_of(timeline_, shape_, on_main_calendar_);
  if (shape_.codes != Codes::Keep) codes_ = take_out_codes(timeline_, seasons_, common_->codes);
  if (count_known(timeline_.target) == 0) {
    timeline_.target.clear();
    return Status::NoData;
  }
  float least = std::numeric_limits<float>::max();
  for (const float value : timeline_.target) {
    never_negative_ &= !(value < 0);
    if (known(value) && value != 0)
      least = std::min(least, std::abs(value)), largest_ = std::max(largest_, std::abs(value));
  }
  negligible_ = least * 1e-3F;
  if (never_negative_)
    pauses_ = Pauses(timeline_, seasons_, *common_, steps_in_day(timeline_, shape_.season));
  bulk_orders_ = BulkOrders(timeline_, seasons_);
  if (!known(timeline_.target[0])) {
    timeline_.drop_first(start_of_last(timeline_.target, count_known(timeline_.target)));
    seasons_ = seasons_of(timeline_, shape_, on_main_calendar_);
  }
  varies_ = distinct(timeline_.target, 1).size() > 1;
  sparse_ = varies_ && SparseSales::applies(*this);
  if (sparse_ && SparseSales::come_singly(timeline_.target)) {  // then one cycle's pattern is luck
    std::erase_if(seasons_, [&](const Season& season) {
      return static_cast<double>(steps()) < 2 * season.steps;
    });
  }
  if (pauses_.retired()) return Status::Retired;
  if (count_known(timeline_.target) < least_rows(shape_)) return Status::TooShort;
  return varies_ ? Status::Ok : Status::Constant;
}

float Series::limited(double value) const {
  const double most =
      std::min<double>(0.999 * limits::growth * largest_, std::numeric_limits<float>::max());
  return never_negative_ && value < negligible_
             ? 0
             : static_cast<float>(std::clamp(value, -most, most));
}

/// Features are known in advance, so all rows may set their scales.
void Series::scale_features() {
  const Rows& raw = timeline_.features;
  features_ = Rows(raw.width, raw.count);
  std::vector<float> column(raw.width);
  for (std::size_t f = 0; f < raw.count; ++f) {
    if (!resumed_) profile.features.push_back(Scale::fit(raw[f].first(steps())));
    std::ranges::transform(raw[f], column.begin(),
                           [&](float x) { return bounded(profile.features[f].forward(x)); });
    fill_gaps(column, 0);
    for (std::size_t t = 0; t < raw.width; ++t) features_[t][f] = column[t];
  }
  if (resumed_ || raw.count == 0) return;
  Mean square;
  float last = scaled_[0];
  for (const float value : scaled().first(end(Stage::BeforeCut))) {
    if (known(value)) square.add(std::pow(value - std::exchange(last, value), 2) / 2);
  }
  profile.effect_unit = static_cast<float>(std::sqrt(square.value()) + 1e-6);
  profile.relevance.assign(raw.count, 1);
}

Regression Series::regression(Stage stage, bool with_nets) const {
  const std::vector<float> nets = with_nets ? nets_effect() : std::vector<float>();
  return Regression::fit({.values = scaled_,
                          .end = has_nets() ? end(stage) : steps(),
                          .columns = timeline_.features,
                          .common = *common_,
                          .seasons = seasons_,
                          .nets = nets,
                          .shifts = shifts_.starts,
                          .relative_unit = relative_unit(),
                          .robust = follows_median(),
                          .most_wander = 1 / static_cast<double>(shape_.reach)});
}

double Series::relative_unit() const {
  if (profile.target.knee > 0) return 1 / profile.target.deviation;
  Mean size;
  for (const float value : timeline_.target) size.add(std::abs(value));
  return size.value() / profile.target.deviation;
}

/// Whether a feature changes at this shift of the target, and seldom without one. A number's only
/// change does not explain a jump of over six times as many percent.
bool Series::teaches_a_feature(std::size_t shift) const {
  const double jump = std::abs(shifts_.level[shift] - shifts_.level[shift - 1]) / relative_unit();
  return std::ranges::any_of(regressed(), [&](std::size_t f) {
    const auto changes = [&](std::size_t t) { return features_[t][f] != features_[t - 1][f]; };
    if (!changes(shift)) return false;
    std::size_t all = 0, elsewhere = 0;
    for (std::size_t t = 1; t < steps(); ++t) {
      all += changes(t) ? 1U : 0U;
      elsewhere += changes(t) && !std::ranges::binary_search(shifts_.starts, t) ? 1U : 0U;
    }
    const float from = timeline_.features[f][shift - 1], to = timeline_.features[f][shift];
    const bool too_slight = from > 0 && to > 0 && jump > 6 * std::abs(std::log(to / from));
    return elsewhere < 2 && !(all == 1 && too_slight);
  });
}

/// The features' effect is first learnt away from the target's jumps where it can be, so that a
/// collapse is not put down to a price that changed about then. What it leaves may be a shift.
void Series::separate(Stage stage) {
  if (!varies_ || features_.width == 0) return;
  const bool regresses = !moving_columns(timeline_.features, regressed()).empty();
  shifts_.starts = unclaimed_shifts_;
  for (int pass = 0; pass < 2; ++pass) {
    if (regresses) regression_ = regression(stage, true);
    find_shifts();
    if (!regresses || shifts_.starts == unclaimed_shifts_) break;
  }
  usual_effect_ = quantile_of({effect_.begin(), effect_.begin() + std::ssize(scaled_)}, 0.5);
}

void Series::find_shifts() {
  std::ranges::fill(shifts_.level, 0.0F);
  add_up_effects();
  if (!sparse_) shifts_ = Shifts::in(rest_, seasons_);
  add_up_effects();
  if (follows_median()) lessons_ = without_one_offs(rest_, seasons_);  // a mean must count them
}

std::vector<float> Series::unexplained(Stage stage) const {
  std::vector<float> left(end(stage));
  for (std::size_t t = 0; t < left.size() && !regression_.effect.empty(); ++t)
    left[t] = (regression_.residuals[t] + regression_.effect[t]) / profile.effect_unit;
  return left;
}

/// A short series cannot tell a dozen features apart. Scaling each by how closely it follows the
/// target makes weight decay silence the doubtful ones first.
void Series::choose_relevance() {
  if (regression_.effect.empty()) separate(Stage::BeforeCut);
  const std::vector<float> left = unexplained(Stage::BeforeCut);
  const Scale scale = Scale::fit(left);
  std::vector<Mean> products(features_.width);
  for (std::size_t t = 0; t < left.size(); ++t) {
    const float value = scale.forward(left[t]);
    for (std::size_t f = 0; f < features_.width; ++f) products[f].add(features_[t][f] * value);
  }
  for (std::size_t f = 0; f < features_.width; ++f)
    profile.relevance[f] = 0.1F + static_cast<float>(std::abs(products[f].value_or(0)));
}

Rows Series::weighted_features(std::span<const std::size_t> steps) const {
  Rows weighted(steps.size(), common_->read.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    std::ranges::transform(common_->read, weighted[i].begin(), [&](std::size_t f) {
      return features_[steps[i]][f] * profile.relevance[f];
    });
  }
  return weighted;
}

Samples Series::feature_samples(Stage stage) const {
  const Origins steps = latest_known(end(stage));
  Samples samples{weighted_features(steps), Rows(steps.size(), 1)};
  const std::vector<float> left = unexplained(stage);
  for (std::size_t i = 0; i < steps.size(); ++i)
    samples.targets[i][0] = left[steps[i]] - pooled_effect_[steps[i]];
  return samples;
}

void Series::set_pooled_effect(std::span<const float> answers) {
  std::ranges::copy(answers, pooled_effect_.begin());
}

void Series::set_own_effect(std::span<const float> answers) {
  std::ranges::copy(answers, own_effect_.begin());
}

std::vector<float> Series::nets_effect() const {
  std::vector<float> sum(effect_.size());
  for (std::size_t t = 0; t < sum.size(); ++t)
    sum[t] = (pooled_effect_[t] + own_effect_[t]) * profile.effect_unit;
  return sum;
}

double Series::held_out_error() const {
  Mean error;
  for (std::size_t t = cut_; has_nets() && t < regression_.residuals.size(); ++t)
    error.add(std::abs(regression_.residuals[t]));
  return error.value();
}

void Series::add_up_effects() {
  effect_ = regression_.effect.empty() ? nets_effect() : regression_.effect;
  for (std::size_t t = 0; t < steps(); ++t) rest_[t] = scaled_[t] - effect_[t] - shifts_.level[t];
}

/// Inputs are kept where tanh is nearly linear, and targets small enough to reach despite weight
/// decay. A series without nets has too few rows to spare any for choosing.
void Series::choose_smoothing() {
  const Stage stage = has_nets() ? Stage::BeforeCut : Stage::AllRows;
  start_smoothing(stage);
  const SmoothingChoice choice =
      choose_gains(lessons().first(end(stage)), seasons_, start_, shape_, follows_median());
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
  start_ = decompose(lessons().first(end(stage)), seasons_);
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
  const std::size_t lookback = shape_.lookback;
  Samples samples{Rows(origins.size(), lookback), Rows(origins.size(), shape_.reach, gap)};
  Smoother smoother(profile.gains, seasons_, start_);
  const std::span<const float> values = lessons();
  std::vector<float> filled;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const std::size_t now = origins[i] + 1;
    for (std::size_t t = filled.size(); t < now; ++t) {
      filled.push_back(known(values[t]) ? values[t] : smoother.ahead(1)[0]);
      smoother.add(values[t]);
    }
    const float level = smoother.level()[0];
    for (std::size_t lag = 1;
         lag <= std::min(profile.rhythm.lookback > 0 ? profile.rhythm.lookback : lookback, now);
         ++lag) {
      samples.inputs[i][lookback - lag] = bounded((filled[now - lag] - level) / profile.input_unit);
    }
    for (std::size_t h = 1; h <= shape_.reach && origins[i] + h < end; ++h) {
      const std::size_t t = origins[i] + h;
      const Lanes error = values[t] - smoother.ahead(h) + smoother.own_share(start_, t);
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

// The statistics of one series: what its nets learn from, and what becomes of their answers.
//
//   scaled target = effect of the step's features       (the feature net)
//                 + smoothed level and season of the rest
//                 + a correction read from the last steps (the lag net)
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "forecast/models/profile.hpp"
#include "forecast/reading/timeline.hpp"
#include "forecast/settings.hpp"

namespace forecast {

struct Forecast {
  float value = gap;
  float lower = gap;
  float upper = gap;
};

/// The last steps of windows, rising. A forecast from an origin uses nothing after it.
using Origins = std::vector<std::size_t>;

class Forecaster {
 public:
  /// Goes on from `saved` if it is that of trained nets, and otherwise starts it afresh.
  Forecaster(Timeline timeline, const Shape& shape, Profile saved)
      : timeline_(std::move(timeline)), shape_(&shape), profile_(std::move(saved)) {
    const Status found = examine();
    resumed_ = profile_.status == Status::Ok && found == Status::Ok;
    if (resumed_) {
      const auto first_new = std::ranges::upper_bound(timeline_.times, profile_.last_time);
      cut_ = std::clamp<std::size_t>(static_cast<std::size_t>(first_new - timeline_.times.begin()),
                                     1, steps());
    } else {
      profile_ = {.key = std::move(profile_.key), .status = found};
      cut_ = steps() - std::min(std::max(steps() / 5, shape.reach), steps() / 2);
      profile_.target = Scale::fit(target(found == Status::Ok ? cut_ : steps()), true);
    }
    if (steps() > 0) profile_.last_time = std::max(profile_.last_time, timeline_.last_time());
    scaled_.reserve(steps());
    for (const float value : timeline_.target) scaled_.push_back(profile_.target.forward(value));
    rest_ = scaled_;
    effect_.resize(timeline_.features.width);
    if (uses_nets()) scale_features();
  }

  const Profile& profile() const { return profile_; }
  bool uses_nets() const { return profile_.status == Status::Ok; }
  bool resumed() const { return resumed_; }
  std::size_t steps() const { return timeline_.target.size(); }
  /// The steps before this one may be learnt from before the backtest.
  std::size_t cut() const { return cut_; }
  std::size_t rows(std::size_t from = 0) const {
    return static_cast<std::size_t>(std::ranges::count_if(target(steps()).subspan(from), known));
  }
  /// The scaled features of every step, to the last forecast.
  const Rows& features() const { return features_; }

  /// The scaled features up to `origin`, averaged as smoothing averages the level.
  std::vector<float> recent_features(std::size_t origin) const {
    std::vector<float> mean(features_.width);
    for (std::size_t t = origin - std::min<std::size_t>(origin, 40); t <= origin; ++t) {
      for (std::size_t f = 0; f < mean.size(); ++f) {
        mean[f] += profile_.gains.level * (features_[t][f] - mean[f]);
      }
    }
    return mean;
  }

  /// The feature net's lesson: what level and season leave unexplained in the steps before `end`.
  /// They in turn depend on the features' effect, so fitting alternates between the two.
  Samples feature_samples(std::size_t end) const {
    const auto around = surroundings({rest_.data(), end}, shape_->season);
    const Origins steps = latest_known(end);
    Samples samples{Rows(steps.size(), features_.width), Rows(steps.size(), 1)};
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const std::size_t t = steps[i];
      std::ranges::copy(features_[t], samples.inputs[i].begin());
      samples.targets[i][0] = (scaled_[t] - around[t]) / profile_.effect_unit;
    }
    return samples;
  }

  /// Takes the feature net's answers to features().
  void set_effect(const Rows& answers) {
    for (std::size_t t = 0; t < effect_.size(); ++t)
      effect_[t] = answers[t][0] * profile_.effect_unit;
    for (std::size_t t = 0; t < steps(); ++t) rest_[t] = scaled_[t] - effect_[t];
  }

  /// Chooses the gains from the steps before `end`.
  void fit_smoothing(std::size_t end) {
    profile_.gains = fit_gains({rest_.data(), end}, shape_->season, shape_->reach);
  }

  /// Chooses the lag net's units, from the steps before the cut. Inputs are kept where tanh is
  /// nearly linear, and targets small enough to reach despite weight decay.
  void fit_units() {
    const std::span<const float> training(rest_.data(), cut_);
    const double error = smoothing_error(training, profile_.gains, shape_->season, shape_->reach,
                                         std::min(shape_->season, cut_ / 2));
    profile_.output_unit = 4 * static_cast<float>(std::max(error, 1e-4));
    profile_.input_unit = 1;
    Mean square;
    const Rows inputs = windows(spread(0, cut_, 16));
    for (const float value : inputs.values) square.add(value * value);
    profile_.input_unit = 2 * static_cast<float>(std::max(std::sqrt(square.value_or(0)), 1e-4));
  }

  /// Leaves out the first cycle, in which smoothing does not know the season yet.
  Origins training_origins(std::size_t end) const {
    Origins origins = latest_known(end - 1);
    const std::size_t early = profile_.gains.season > 0 ? std::min(shape_->season, end / 2) : 0;
    std::erase_if(origins, [&](std::size_t t) { return t + 1 < early; });
    return origins;
  }

  /// Spread over the held-out steps; without nets, nothing needs to be held out.
  Origins backtest_origins() const {
    return steps() < 2 ? Origins() : spread(uses_nets() ? cut_ - 1 : 0, steps() - 1, 64);
  }

  /// A window of past steps for each origin, and as targets the errors of smoothing at the steps
  /// that follow it and lie before `end`. A gap in a window is filled by its smoothed forecast.
  Samples lag_samples(const Origins& origins, std::size_t end) const {
    const std::size_t lookback = shape_->lookback;
    Samples samples{Rows(origins.size(), lookback), Rows(origins.size(), shape_->reach, gap)};
    Smoother smoother(profile_.gains, shape_->season);
    std::vector<float> filled;
    for (std::size_t i = 0; i < origins.size(); ++i) {
      const std::size_t now = origins[i] + 1;
      for (std::size_t t = filled.size(); t < now; ++t) {
        filled.push_back(known(rest_[t]) ? rest_[t] : smoother.ahead(1));
        smoother.add(rest_[t]);
      }
      Mean centre;
      for (std::size_t h = 1; h <= std::min(shape_->season, lookback); ++h)
        centre.add(smoother.ahead(h));
      const auto level = static_cast<float>(centre.value());
      for (std::size_t lag = 1; lag <= std::min(lookback, now); ++lag) {
        samples.inputs[i][lookback - lag] =
            bounded((filled[now - lag] - level) / profile_.input_unit);
      }
      for (std::size_t h = 1; h <= shape_->reach && origins[i] + h < end; ++h) {
        samples.targets[i][h - 1] =
            (rest_[origins[i] + h] - smoother.ahead(h)) / profile_.output_unit;
      }
    }
    return samples;
  }

  Rows windows(const Origins& origins) const { return lag_samples(origins, 0).inputs; }

  /// Scores every method on the steps after each origin. `answers` are the lag net's.
  void backtest(const Rows& answers) {
    const Origins origins = backtest_origins();
    Backtest& test = profile_.backtest;
    test.by_step.resize(shape_->reach);
    if (origins.empty()) return;
    test.rows += static_cast<double>(rows(origins.front() + 1));
    const auto for_each_known = [&](const auto& visit) {
      for_each_forecast(origins, shape_->reach, steps(), answers,
                        [&](std::size_t t, std::size_t h, const PerMethod<float>& forecasts) {
                          if (known(scaled_[t])) visit(t, h, forecasts);
                        });
    };
    const auto miss = [&](std::size_t t, double forecast) {
      return std::abs(double{timeline_.target[t]} - in_units(forecast));
    };
    for_each_known([&](std::size_t t, std::size_t, const PerMethod<float>& forecasts) {
      for (std::size_t m = 0; m < method::count; ++m) {
        test.scaled[m].add(std::abs(scaled_[t] - forecasts[m]));
        test.error[m].add(miss(t, forecasts[m]));
      }
    });
    const auto shares = weights();
    for_each_known([&](std::size_t t, std::size_t h, const PerMethod<float>& forecasts) {
      test.blend_error.add(miss(t, blend(forecasts, shares)));
      test.by_step[h - 1].add(std::abs(scaled_[t] - blend(forecasts, shares)));
    });
  }

  /// The rows that were asked for. `answers` are the lag net's for the last step.
  std::vector<Forecast> forecast(const Rows& answers) const {
    std::vector<Forecast> out(timeline_.ahead.size());
    if (steps() == 0) return out;
    const auto shares = weights();
    const Spread spread(profile_.backtest);
    std::vector<Forecast> by_step;
    for_each_forecast({steps() - 1}, timeline_.furthest(), effect_.size(), answers,
                      [&](std::size_t, std::size_t h, const PerMethod<float>& forecasts) {
                        const double middle = blend(forecasts, shares);
                        const float value =
                            uses_nets() ? in_units(middle) : timeline_.target.back();
                        if (spread.at(h) == 0) return by_step.push_back({value, value, value});
                        by_step.push_back({value, std::min(value, in_units(middle - spread.at(h))),
                                           std::max(value, in_units(middle + spread.at(h)))});
                      });
    std::ranges::transform(timeline_.ahead, out.begin(),
                           [&](std::size_t h) { return by_step[h - 1]; });
    return out;
  }

  PerMethod<double> weights() const {
    return uses_nets() ? profile_.backtest.weights() : PerMethod<double>{0, 0, 1, 0};
  }

  void count_epochs(std::size_t epochs) { profile_.epochs += epochs; }

  void give_up(Status status) {
    profile_.status = status;
    profile_.backtest = {};
  }

  /// At most `most` steps of [first, end), evenly spaced but for rounding.
  static Origins spread(std::size_t first, std::size_t end, std::size_t most) {
    Origins origins(std::min(end - first, most));
    for (std::size_t i = 0; i < origins.size(); ++i)
      origins[i] = first + i * (end - first) / origins.size();
    return origins;
  }

 private:
  /// Keeps an outlier, or a value far outside the training rows, from swamping a net.
  static float bounded(float value) { return std::clamp(value, -5.0F, 5.0F); }

  std::span<const float> target(std::size_t end) const { return {timeline_.target.data(), end}; }

  float in_units(double scaled) const {
    const float value = profile_.target.back(scaled);
    return has_negatives_ ? value : std::max(value, 0.0F);
  }

  Status examine() {
    const auto& values = timeline_.target;
    has_negatives_ = std::ranges::any_of(values, [](float value) { return value < 0; });
    if (values.empty()) return Status::NoData;
    if (rows() < std::max<std::size_t>(20, shape_->reach + 8)) return Status::TooShort;
    const auto differs = [&](float value) { return known(value) && value != values.back(); };
    return std::ranges::any_of(values, differs) ? Status::Ok : Status::Constant;
  }

  Origins latest_known(std::size_t end) const {
    Origins found;
    for (std::size_t t = end; t-- > 0 && found.size() < limits::windows;) {
      if (known(scaled_[t])) found.push_back(t);
    }
    std::ranges::reverse(found);
    return found;
  }

  /// A missing feature takes its recent average.
  void scale_features() {
    const Rows& raw = timeline_.features;
    features_ = Rows(raw.width, raw.count);
    for (std::size_t f = 0; f < raw.count; ++f) {
      if (!resumed_) profile_.features.push_back(Scale::fit(raw[f].first(cut_), false));
      float recent = 0;
      for (std::size_t t = 0; t < raw.width; ++t) {
        features_[t][f] =
            known(raw[f][t]) ? bounded(profile_.features[f].forward(raw[f][t])) : recent;
        recent += 0.1F * (features_[t][f] - recent);
      }
    }
    if (!resumed_ && raw.count > 0) fit_relevance();
    for (std::size_t t = 0; t < raw.width; ++t) {
      for (std::size_t f = 0; f < raw.count; ++f) features_[t][f] *= profile_.relevance[f];
    }
  }

  /// A short series cannot tell a dozen features apart. Scaling each by how closely it follows the
  /// target makes weight decay silence the doubtful ones first.
  void fit_relevance() {
    const Samples samples = feature_samples(cut_);
    const Scale unexplained = Scale::fit(samples.targets.values, false);
    profile_.effect_unit = static_cast<float>(unexplained.deviation);
    for (std::size_t f = 0; f < features_.width; ++f) {
      Mean correlation;
      for (std::size_t i = 0; i < samples.inputs.count; ++i) {
        correlation.add(samples.inputs[i][f] * unexplained.forward(samples.targets[i][0]));
      }
      profile_.relevance.push_back(0.1F + static_cast<float>(std::abs(correlation.value_or(0))));
    }
  }

  /// Beyond the net's reach, its last season of outputs repeats, or else its last output.
  std::size_t output_for(std::size_t steps_ahead) const {
    const std::size_t reach = shape_->reach;
    const std::size_t cycle = shape_->season <= reach ? shape_->season : 1;
    return steps_ahead <= reach ? steps_ahead - 1
                                : reach - cycle + (steps_ahead - reach - 1) % cycle;
  }

  /// Calls visit(step, steps ahead, forecasts) up to `horizon` from each origin, but before `end`.
  template <class Visit>
  void for_each_forecast(const Origins& origins, std::size_t horizon, std::size_t end,
                         const Rows& answers, const Visit& visit) const {
    Smoother smoother(profile_.gains, shape_->season);
    float last = 0;
    std::vector<float> last_in_phase(shape_->season, gap);
    for (std::size_t i = 0, next = 0; i < origins.size(); ++i) {
      for (; next <= origins[i]; ++next) {
        smoother.add(rest_[next]);
        if (known(scaled_[next])) last = last_in_phase[next % shape_->season] = scaled_[next];
      }
      for (std::size_t h = 1, t = next; h <= horizon && t < end; ++h, ++t) {
        const float smoothed = effect_[t] + smoother.ahead(h);
        const float correction = uses_nets() ? answers[i][output_for(h)] * profile_.output_unit : 0;
        const float seasonal = last_in_phase[t % shape_->season];
        visit(t, h, {smoothed + correction, smoothed, last, known(seasonal) ? seasonal : last});
      }
    }
  }

  Timeline timeline_;
  const Shape* shape_;
  Profile profile_;
  bool resumed_ = false;
  bool has_negatives_ = false;
  std::size_t cut_ = 0;
  std::vector<float> scaled_;  ///< the target
  std::vector<float> effect_;  ///< of the features, to the last forecast
  std::vector<float> rest_;    ///< scaled_ less effect_
  Rows features_;
};

}  // namespace forecast

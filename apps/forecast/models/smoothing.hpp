// Exponential smoothing of a level and a season. The nets learn what it gets wrong.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "forecast/rows.hpp"

namespace forecast {

/// The default gives the naive forecast, and {0, 1} the seasonal naive one.
struct Gains {
  float level = 1;
  float season = 0;  ///< 0 for no season
};

/// Holt-Winters' additive method without a trend. It skips gaps.
class Smoother {
 public:
  Smoother(const Gains& gains, std::size_t season)
      : gains_(gains), pattern_(gains.season > 0 ? season : 1), visits_(pattern_.size()) {}

  /// Takes the next step's value.
  void add(float value) {
    if (known(value)) update(value);
    if (++phase_ == pattern_.size()) phase_ = 0;
  }

  /// The forecast `steps` after the last one added.
  float ahead(std::size_t steps) const {
    std::size_t phase = phase_ + steps - 1;
    if (phase >= pattern_.size()) phase = pattern_.size() == 1 ? 0 : phase % pattern_.size();
    return level_ + pattern_[phase];
  }

 private:
  /// No gain is below 1 / count, so each estimate starts as a plain mean and needs no first guess.
  void update(float value) {
    const float error = value - ahead(1);
    const float visits = ++visits_[phase_];
    if (count_++ == 0) {
      level_ = value;
    } else if (gains_.season == 0) {
      level_ += std::max(gains_.level, 1 / count_) * error;
    } else if (visits == 1) {
      pattern_[phase_] = error;
    } else {
      level_ += gains_.level * error;
      pattern_[phase_] += std::max(gains_.season, 1 / visits) * (1 - gains_.level) * error;
    }
  }

  Gains gains_;
  std::vector<float> pattern_;
  std::vector<float> visits_;
  std::size_t phase_ = 0;
  float level_ = 0;
  float count_ = 0;
};

/// The mean absolute error of the nearest, middle and furthest forecasts, made from step `from` on.
inline double smoothing_error(std::span<const float> values, const Gains& gains, std::size_t season,
                              std::size_t reach, std::size_t from) {
  Smoother smoother(gains, season);
  Mean error;
  for (std::size_t t = 0; t < values.size(); ++t) {
    smoother.add(values[t]);
    if (t < from) continue;
    for (const std::size_t h : {std::size_t{1}, (reach + 1) / 2, reach}) {
      if (t + h < values.size()) error.add(std::abs(values[t + h] - smoother.ahead(h)));
    }
  }
  return error.value_or(0);
}

/// The best gains on a grid. A season is judged from the end of its first cycle.
inline Gains fit_gains(std::span<const float> values, std::size_t season, std::size_t reach) {
  constexpr std::array level_gains{1.0F, 0.6F, 0.35F, 0.2F, 0.1F, 0.04F, 0.0F};
  Gains best;
  const auto improve = [&](std::initializer_list<float> season_gains, std::size_t from) {
    double least = smoothing_error(values, best, season, reach, from);
    for (const float season_gain : season_gains) {
      for (const float level_gain : level_gains) {
        if (level_gain < 0.1F && season_gain == 0) continue;  // a level must be able to move
        const Gains gains{level_gain, season_gain};
        const double error = smoothing_error(values, gains, season, reach, from);
        if (error >= least) continue;
        least = error;
        best = gains;
      }
    }
  };
  improve({0.0F}, 0);
  if (season > 1 && values.size() >= season + 4) improve({1.0F, 0.5F, 0.2F, 0.05F}, season - 1);
  return best;
}

/// The level and season at each step as seen from the steps on both sides of it.
inline std::vector<float> surroundings(std::span<const float> values, std::size_t season) {
  const double decay = std::exp(-1 / std::max(10.0, static_cast<double>(season) / 4));
  std::vector<Mean> nearby(values.size());
  for (const bool forwards : {true, false}) {
    Mean run;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t t = forwards ? i : values.size() - 1 - i;
      nearby[t] = {nearby[t].sum + run.sum, nearby[t].count + run.count};
      run.add(values[t]);
      run = {decay * run.sum, decay * run.count};
    }
  }
  std::vector<Mean> pattern(values.size() >= 4 * season ? season : 1);
  for (std::size_t t = 0; t < values.size(); ++t) {
    pattern[t % pattern.size()].add(values[t] - nearby[t].value_or(0));
  }
  std::vector<float> out(values.size());
  for (std::size_t t = 0; t < values.size(); ++t) {
    out[t] = static_cast<float>(nearby[t].value_or(0) + pattern[t % pattern.size()].value_or(0));
  }
  return out;
}

}  // namespace forecast

// Exponential smoothing of a level, a damped trend and several seasons, with one set of gains in
// each SIMD lane.
#pragma once

#include <manynets/simd/math.hpp>

#include <array>
#include <span>
#include <vector>

#include "forecast/models/gains.hpp"
#include "forecast/models/seasons.hpp"

namespace forecast {

using Lanes = manynets::Pack<float>;

/// It starts from a decomposition of the rows that may be learnt from, and skips gaps.
class Smoother {
 public:
  /// Lanes past the last of `gains` repeat it.
  Smoother(std::span<const Gains> gains, const Seasons& seasons, const Decomposition& start)
      : seasons_(seasons), first_cycle_(gains[0].first_cycle && !seasons.empty()) {
    const auto lanes = [&](const auto& value) {
      return manynets::detail::pack_of<float>([&](auto lane) {
        return value(gains[std::min(static_cast<std::size_t>(lane), gains.size() - 1)]);
      });
    };
    level_gain_ = lanes([](const Gains& g) { return g.level; });
    slope_gain_ = lanes([](const Gains& g) { return g.level * g.slope; });
    damping_ = lanes([](const Gains& g) { return g.damping; });
    slope_ = lanes([&](const Gains& g) { return g.drift * start.slope; });
    bound_ = lanes([](const Gains& g) { return g.robust ? 3.0F : 1e9F; });
    for (std::size_t i = 0; i < seasons.size(); ++i) {
      used_[i] = lanes([&](const Gains& g) { return (g.unused >> i & 1) == 0; });
      season_gain_[i] =
          used_[i] * lanes([&](const Gains& g) { return i == 0 ? g.season : g.long_season; });
      patterns_[i].reserve(seasons[i].slots);
      for (const float value : start.patterns[i]) patterns_[i].push_back(used_[i] * value);
    }
    if (first_cycle_) visits_.resize(seasons[0].slots);
    // Where cycles are many, a part of one is often unusual, as a holiday's morning is.
    if (!start.own.empty() && start.own[0].size() >= 16 * seasons[0].slots)
      shift_run_ = std::max(shift_run_, std::floor(static_cast<float>(seasons[0].slots) / 3));
  }

  /// Takes the next step's value.
  void add(float value) {
    const Lanes error = value - ahead(1, damping_);
    level_ += slope_ *= damping_;
    if (known(value)) update(error);
    ++now_;
  }

  /// The steps' worth of slope in a forecast that many steps ahead.
  Lanes reach(std::size_t steps) {
    while (reaches_.size() <= steps) reaches_.push_back(damping_ * (1 + reaches_.back()));
    return reaches_[steps];
  }

  /// The forecast `steps` after the last one added.
  Lanes ahead(std::size_t steps) { return ahead(steps, reach(steps)); }
  Lanes level() const { return level_; }

  /// What the lag net's window is centred on: the level, with the pattern of so many coming steps.
  Lanes centre(std::size_t steps) const {
    Lanes sum = 0;
    for (std::size_t i = 0; first_cycle_ && i < steps; ++i)
      sum += patterns_[0][(now_ + i) % patterns_[0].size()];
    return level_ + sum / steps;
  }

  /// What step t's own value added to the first patterns. An error on it is fair with this added.
  Lanes own_share(const Decomposition& start, std::size_t t) const {
    Lanes sum = 0;
    for (std::size_t i = 0; i < seasons_.size(); ++i) sum = fma(used_[i], start.own[i][t], sum);
    return sum;
  }

 private:
  Lanes ahead(std::size_t steps, Lanes reach) const {
    Lanes sum = fma(slope_, reach, level_);
    for (std::size_t i = 0; i < seasons_.size(); ++i)
      sum += patterns_[i][seasons_[i].slot[now_ + steps - 1]];
    return sum;
  }

  /// No level gain is below 1 / the steps at this level, so it starts as a plain mean and needs no
  /// guess. A run of large errors, all on one side, begins a new level.
  void update(Lanes error) {
    if (first_cycle_) return update_from_first_cycle(error);
    const Lanes usual = ++count_ > 4 ? typical_ + 1e-3F : Lanes(1e20F);
    const Lanes side = select(error > 4 * usual, 1, select(error < -4 * usual, -1, 0));
    run_ = select(side * run_ > 0, run_ + side, side);
    const auto shifts = abs(run_) > shift_run_ - 1;
    run_ = select(shifts, 0, run_);
    at_level_ = select(shifts, 1, at_level_ + 1);
    if (count_ > 1)
      typical_ += std::max(0.1F, 1 / (count_ - 1)) * (min(abs(error), 4 * usual) - typical_);

    error = select(shifts, error, max(-bound_ * usual, min(bound_ * usual, error)));
    const Lanes gain = max(level_gain_, 1 / at_level_);
    level_ = fma(gain, error, level_);
    slope_ = fma(select(at_level_ > 1, slope_gain_, 0), error, slope_);
    Lanes left = (1 - gain) * error;
    for (std::size_t i = 0; i < seasons_.size(); ++i) {
      patterns_[i][seasons_[i].slot[now_]] += season_gain_[i] * left;
      left *= 1 - season_gain_[i];
    }
  }

  void update_from_first_cycle(Lanes error) {
    const std::size_t slot = seasons_[0].slot[now_];
    const float visits = ++visits_[slot];
    if (count_++ == 0) {
      level_ = error;
    } else if (visits == 1) {
      patterns_[0][slot] = error;
    } else {
      level_ += level_gain_ * error;
      patterns_[0][slot] += max(season_gain_[0], 1 / visits) * (1 - level_gain_) * error;
    }
  }

  const Seasons& seasons_;
  bool first_cycle_;
  Lanes level_gain_, slope_gain_, damping_, bound_;
  Lanes level_ = 0, slope_, typical_ = 0;  // the last is the recent size of errors
  Lanes run_ = 0, at_level_ = 0;
  float shift_run_ = 3;
  std::array<Lanes, most_seasons> used_{}, season_gain_{};
  std::array<std::vector<Lanes>, most_seasons> patterns_;
  std::vector<Lanes> reaches_{Lanes(0)};
  std::vector<float> visits_;
  std::size_t now_ = 0;
  float count_ = 0;
};

struct SmoothingChoice {
  /// The best gains, and the best of the other family: with a trend or without.
  std::array<Gains, 2> gains;
  double error;  ///< the first one's mean absolute error
};

/// Searches a grid for the least error of the nearest, middle and furthest forecasts.
SmoothingChoice choose_gains(std::span<const float> values, const Seasons& seasons,
                             const Decomposition& start, const Shape& shape);

/// The level and season at each step as seen from the steps on both sides of it.
std::vector<float> surroundings(std::span<const float> values, const Seasons& seasons,
                                std::size_t season);

}  // namespace forecast

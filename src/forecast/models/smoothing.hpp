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
      : seasons_(seasons) {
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
  /// The trend's part in that.
  Lanes rise(std::size_t steps) { return slope_ * reach(steps); }
  Lanes level() const { return level_; }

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

  /// No level gain is below 1 / the known steps, so the level starts as a plain mean and needs no
  /// guess.
  void update(Lanes error) {
    const Lanes usual = ++count_ > 4 ? typical_ + 1e-3F : Lanes(1e20F);
    if (count_ > 1)
      typical_ += std::max(0.1F, 1 / (count_ - 1)) * (min(abs(error), 4 * usual) - typical_);

    error = max(-bound_ * usual, min(bound_ * usual, error));
    const Lanes gain = max(level_gain_, 1 / count_);
    level_ = fma(gain, error, level_);
    if (count_ > 1) slope_ = fma(slope_gain_, error, slope_);
    Lanes left = (1 - gain) * error;
    for (std::size_t i = 0; i < seasons_.size(); ++i) {
      patterns_[i][seasons_[i].slot[now_]] += season_gain_[i] * left;
      left *= 1 - season_gain_[i];
    }
  }

  const Seasons& seasons_;
  Lanes level_gain_, slope_gain_, damping_, bound_;
  Lanes level_ = 0, slope_, typical_ = 0;  // the last is the recent size of errors
  std::array<Lanes, most_seasons> used_{}, season_gain_{};
  std::array<std::vector<Lanes>, most_seasons> patterns_;
  std::vector<Lanes> reaches_{Lanes(0)};
  std::size_t now_ = 0;
  float count_ = 0;
};

struct SmoothingChoice {
  /// The best gains, and the best of the other family: with a trend or without.
  std::array<Gains, 2> gains;
  double error;  ///< the first one's mean absolute error, or its root mean square
};

/// Searches a grid for the least error of the nearest, middle and furthest forecasts. Absolute
/// and bounded errors lead to a median, so squares are used if the series' mean is needed.
SmoothingChoice choose_gains(std::span<const float> values, const Seasons& seasons,
                             const Decomposition& start, const Shape& shape, bool for_median);

}  // namespace forecast

// One feature column as a series' regression sees it.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "forecast/models/history.hpp"

namespace forecast {

class Regressor {
 public:
  /// A change of slope, which acts from its knot outwards.
  struct Bend {
    double knot;
    double at(double x) const { return std::max(knot > 0 ? x - knot : knot - x, 0.0); }
  };

  /// `fitted` are the steps that the regression learns from.
  Regressor(std::span<const float> column, std::span<const std::size_t> fitted,
            bool may_bend = true)
      : given_(column), filled_(column.begin(), column.end()) {
    Mean mean, square;
    float low = std::numeric_limits<float>::max(), high = -low;
    for (const std::size_t t : fitted) {
      mean.add(column[t]);
      if (known(column[t])) low = std::min(low, column[t]), high = std::max(high, column[t]);
    }
    centre_ = mean.value_or(0);
    for (const std::size_t t : fitted) square.add((column[t] - centre_) * (column[t] - centre_));
    fill_gaps(filled_, static_cast<float>(centre_));
    if (mean.count == 0) low = high = 0;
    flag_ = std::ranges::all_of(column, [](float x) { return x == 0 || x == 1 || !known(x); });
    unit_ = !flag_ && low > 0 ? centre_ : 1;
    deviation_ = high > low ? std::sqrt(square.value()) : unit_;
    if (flag_) centre_ = std::round(centre_);
    low_ = low - centre_, high_ = high - centre_;
    if (flag_ || !may_bend || distinct(column, 2).size() <= 2) return;
    for (const double deviations : {-1.5, -0.8, -0.25, 0.25, 0.8, 1.5}) {
      if (const double knot = deviations * deviation_; knot > low_ && knot < high_)
        bends_.push_back({knot});
    }
  }

  bool varies() const { return high_ > low_; }
  bool is_flag() const { return flag_; }
  double deviation() const { return deviation_; }
  /// See `Belief`.
  double unit() const { return unit_; }
  const std::vector<Bend>& bends() const { return bends_; }

  /// The step's distance from the usual value. It ends three ranges beyond those that were seen.
  double line(std::size_t t) const {
    const double x = filled_[t] - centre_, beyond = varies() ? 3 * (high_ - low_) : unit_;
    return std::min(std::max(x, low_ - beyond), high_ + beyond);
  }

  /// A low value of `line` and a high one.
  std::array<double, 2> ends() const {
    if (flag_) return {-centre_, 1 - centre_};
    return {std::max(low_, -1.5 * deviation_), std::min(high_, 1.5 * deviation_)};
  }

  /// How far `line` may be from what acts on the target: all of its deviation if the cell is
  /// empty, and else half of its distance from the values that were seen.
  double unsure(std::size_t t) const {
    if (!known(given_[t])) return varies() ? deviation_ : 0;
    return flag_ ? 0 : outside(t) / 2;
  }

  /// The least doubt about a value far from all that were seen, as a share of the target.
  double novelty(std::size_t t) const {
    const double outside = this->outside(t),
                 size = std::max(std::abs(centre_), std::abs(double{filled_[t]}));
    if (!(outside > 0)) return 0;
    return std::min(1.5 * outside / size, 0.5) * std::pow(outside / (outside + high_ - low_), 2);
  }

 private:
  double outside(std::size_t t) const {
    const double x = filled_[t] - centre_;
    return std::max({low_ - x, x - high_, 0.0});
  }

  std::span<const float> given_;
  std::vector<float> filled_;
  double centre_ = 0, deviation_ = 1, unit_ = 1, low_ = 0, high_ = 0;
  bool flag_ = false;
  std::vector<Bend> bends_;
};

/// Those of the `wanted` columns that change, in the order in which they leave 0. The order of a
/// text feature's columns comes from all series, and must not change a local forecast's rounding.
inline std::vector<std::size_t> moving_columns(const Rows& columns,
                                               std::vector<std::size_t> wanted) {
  std::erase_if(wanted, [&](std::size_t f) { return distinct(columns[f], 1).size() < 2; });
  std::ranges::sort(wanted, {}, [&](std::size_t f) {
    const auto first = std::ranges::find_if(columns[f], [](float x) { return known(x) && x != 0; });
    return std::pair(first - columns[f].begin(), f);
  });
  return wanted;
}

}  // namespace forecast

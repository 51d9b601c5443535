// What a series' targets say about whether they count something, and so about its absent rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "forecast/rows.hpp"
#include "table/table.hpp"

namespace forecast {

inline std::vector<float> known_targets(const csv::Series& series, std::size_t width) {
  std::vector<float> values;
  for (std::size_t i = 0; i < series.values.size(); i += width) {
    if (known(series.values[i])) values.push_back(series.values[i]);
  }
  return values;
}

inline double share(const std::vector<float>& values, const auto& test) {
  return static_cast<double>(std::ranges::count_if(values, test)) /
         static_cast<double>(std::max<std::size_t>(values.size(), 1));
}

inline bool is_whole(float value) { return value == std::floor(value); }

/// The share of 1s and 2s in whole numbers that are never 0, or else 0. Where those are common, so
/// would be 0, unless its rows were left out.
inline double share_near_zero(const std::vector<float>& values) {
  if (!std::ranges::all_of(values, [](float x) { return x != 0 && is_whole(x); })) return 0;
  return share(values, [](float x) { return x == 1 || x == 2; });
}

/// What a series says that its absent rows mean.
namespace vote {
enum Vote : std::size_t { zero, lost, unclear };
}

/// The steps that a series lacks between its first row and its last.
struct Holes {
  double steps = 0, runs = 0;
  double share = 0;  ///< of all its steps

  /// From this share on, the choice changes a forecast much.
  static constexpr double many = 0.2;

  /// By chance, a run of absent steps is 1 / (1 - share) long on average.
  bool are_outages() const { return steps / runs > 3 / (1 - share); }
};

/// Such as 6, 12 and 18 bottles, or the revenue from one, two and three at 9.99.
inline bool are_packs(const std::vector<float>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  return least > 0 && most > 1.5F * least && most < 100 * least &&
         std::ranges::all_of(
             values,
             [unit = least](float x) { return std::abs(std::remainder(x, unit)) < 1e-3F * unit; });
}

struct Scatter {
  double mean, deviation;
  bool is_curve;

  explicit Scatter(const std::vector<float>& values) {
    Mean level, square, change;
    for (const float value : values) level.add(value);
    for (std::size_t i = 0; i < values.size(); ++i) {
      square.add(std::pow(values[i] - level.value(), 2));
      if (i > 0) change.add(std::pow(double{values[i]} - values[i - 1], 2));
    }
    mean = level.value(), deviation = std::sqrt(square.value());
    // Independent values change by twice their variance, and a measured curve by far less.
    is_curve = values.size() >= 20 && change.value() < 0.6 * square.value();
  }

  bool nears_zero(double deviations) const { return mean < deviations * deviation; }
};

inline vote::Vote vote_of(const std::vector<float>& values, const Holes& holes) {
  using enum vote::Vote;
  const double zeros = share(values, [](float x) { return x == 0; });
  // Sales have a few returns, and so a few days that come to 0.
  const double returns = share(values, [](float x) { return x < 0; });
  if (values.empty() || zeros > 0.02 || returns > 0.3) return lost;
  if (share_near_zero(values) >= std::min(holes.share, 0.3)) return zero;
  if (returns > 0.1 || holes.share < Holes::many || holes.are_outages()) return lost;

  const Scatter scatter(values);
  if (scatter.is_curve) return lost;
  if (zeros > 0) return unclear;
  const bool whole = std::ranges::all_of(values, is_whole);
  const bool mostly_absent = holes.share >= 0.5;
  if ((whole && scatter.nears_zero(mostly_absent ? 3 : 1.5)) || are_packs(values)) return zero;
  return scatter.nears_zero(whole ? 6 : 3) || (mostly_absent && whole) || scatter.deviation == 0
             ? unclear
             : lost;
}

}  // namespace forecast

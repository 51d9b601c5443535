// A series' seasons: where each step falls in them, and their patterns.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "forecast/reading/timeline.hpp"

namespace forecast {

struct Season {
  std::size_t slots = 1;
  double steps = 1;                      ///< its mean length
  std::vector<std::uint32_t> slot = {};  ///< of every step, to the last forecast

  /// One that simply counts steps.
  static Season every(std::size_t length, std::size_t steps);
};

/// Shortest first, and at most `most_seasons`.
using Seasons = std::vector<Season>;
inline constexpr std::size_t most_seasons = 4;

/// The calendar's cycles that the series has gone through, and the shape's seasons.
Seasons seasons_of(const Timeline& timeline, const Shape& shape, bool on_main_calendar);

/// What a decomposition of the first values finds.
struct Decomposition {
  std::vector<std::vector<float>> patterns;  ///< for each season and slot
  std::vector<std::vector<float>> own;       ///< for each season and step: that value's share in it
  float slope = 0;                           ///< of a straight line through the rest
};

/// A pattern is shrunk as far as its odd and even cycles disagree, so one that is not there is
/// flat.
Decomposition decompose(std::span<const float> values, const Seasons& seasons);

/// The length in steps at which these series repeat, or 1.
std::size_t detect_season(std::span<const std::vector<float>> series);

}  // namespace forecast

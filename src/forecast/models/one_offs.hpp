// Brief peaks and slumps that the other cycles of a season did not have, such as a strike.
// Repeating the last season, or following it quickly, would bring them back a year later.
#pragma once

#include <span>
#include <vector>

#include "forecast/models/seasons.hpp"

namespace forecast {

/// The values with gaps in their place, or nothing if there is none.
std::vector<float> without_one_offs(std::span<const float> values, const Seasons& seasons);

}  // namespace forecast

// Numbers that stand for a missing reading, such as -999.
#pragma once

#include <vector>

#include "forecast/models/seasons.hpp"

namespace forecast {

/// Turns the codes in the target and the features into gaps, and returns the target's. A code is
/// told by lying far from all other values, and not by its digits, so the unit does not matter.
/// Those of the table count even where the other values are too few to tell.
std::vector<float> take_out_codes(Timeline& timeline, const Seasons& seasons,
                                  std::span<const float> of_table = {});

}  // namespace forecast

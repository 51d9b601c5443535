// Numbers that stand for a missing reading, such as -999.
#pragma once

#include <vector>

#include "forecast/models/seasons.hpp"

namespace forecast {

struct FoundCodes {
  std::vector<float> target = {};
  std::vector<FeatureValue> features = {};
};

/// Turns the codes into gaps. Those of the table count even where the target's other values are too
/// few to tell.
FoundCodes take_out_codes(Timeline& timeline, const Seasons& seasons,
                          std::span<const float> of_table = {});

}  // namespace forecast

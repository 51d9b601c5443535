// The settings that follow from the data.
#pragma once

#include "forecast/models/profile.hpp"
#include "forecast/reading/timeline.hpp"

namespace forecast {

/// The settings' shape, with what was not given filled in.
Shape complete_shape(const Settings& settings, const Input& input);
/// How far the rows to forecast reach, but for a few series that stopped long ago.
std::size_t usual_horizon(const Input& input);
/// All zeros, unless the shape is local.
Rhythm own_rhythm(const Timeline& timeline, const Shape& shape);

}  // namespace forecast

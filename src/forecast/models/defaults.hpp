// Fills in what the user left open of the models' shape.
#pragma once

#include "forecast/reading/input.hpp"

namespace forecast {

Shape complete_shape(const Settings& settings, const Input& input);

}  // namespace forecast

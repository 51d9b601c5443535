// The whole job, from the user's files to the output folder.
#pragma once

#include <string>

#include "forecast/settings.hpp"

namespace forecast {

/// Returns a summary for the terminal. If it throws, the output folder's files are as they were.
std::string run(Settings settings);

}  // namespace forecast

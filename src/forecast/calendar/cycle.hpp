// The cycles that come with a calendar.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace forecast {

struct Cycle {
  std::size_t slots = 0;     ///< places in the cycle that can be told apart
  double steps = 0;          ///< its mean length
  std::string name = {};     ///< minute, hour, day, week, month or year
  std::int64_t seconds = 0;  ///< its mean length on the clock
};

}  // namespace forecast

// The settings of exponential smoothing.
#pragma once

namespace forecast {

/// The default gives the naive forecast.
struct Gains {
  float level = 1;
  float season = 0;       ///< of the shortest one
  float long_season = 0;  ///< of the others
  float slope = 0;        ///< as a share of the level's gain
  float damping = 1;      ///< multiplies the slope at each step
  float drift = 0;        ///< the first slope, as a share of the whole series' slope
  unsigned unused = 0;    ///< a bit for each season that is left out
  bool robust = false;    ///< an error counts as at most three times the usual one
};

}  // namespace forecast

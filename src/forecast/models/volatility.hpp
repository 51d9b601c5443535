// How far a series tends to be missed, from smoothing's errors over its whole past: how large they
// have lately been, how they grow with the distance ahead, and on which steps they are larger.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "forecast/models/series.hpp"
#include "forecast/models/uncertainty.hpp"

namespace forecast {

class Volatility {
 public:
  /// Forecasts will start from the step before `end`, or later ones.
  Volatility(const Series& series, std::size_t end);

  Circumstances circumstances(const Trial& trial, double middle, double disagreement) const;
  /// Smoothing's forecast of each step from the one before, on the nets' scale.
  std::span<const float> expected() const { return expected_; }

 private:
  /// What is known at one origin. Sizes are mean absolute errors on the nets' scale.
  struct Moment {
    float now = 0, long_run = 0;    ///< one step ahead, on an ordinary step
    float errors = 0;               ///< that those rest on
    std::array<float, 2> growth{};  ///< logarithms, at the two further distances
    float horizons = 0;             ///< that those rest on
    float size = 0;                 ///< of the recent values, in the target's units
  };

  double log_growth(const Moment& moment, std::size_t ahead) const;
  void measure_errors(std::size_t end);
  double by_size(double middle, double size) const;
  void fit_factors(std::size_t end);
  void track();

  const Series& series_;
  std::size_t first_origin_;
  std::array<std::size_t, 3> distances_{};
  std::array<std::vector<float>, 3> errors_;  // by distance and step
  std::vector<float> expected_, sizes_, factors_;
  std::vector<Moment> moments_;
};

}  // namespace forecast

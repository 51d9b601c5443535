// Sales of many times the usual size, on steps that nothing foretells. They would swamp a series'
// level and seasons, so the models see gaps in their place, and a forecast gets the chance of one.
#pragma once

#include <vector>

#include "forecast/models/seasons.hpp"

namespace forecast {

class BulkOrders {
 public:
  BulkOrders() = default;
  /// Turns them into gaps in the target.
  BulkOrders(Timeline& timeline, const Seasons& seasons);

  /// Of one on a step that is not paused.
  double chance() const { return chance_; }
  /// Of their sizes, if there is a chance.
  double mean() const;
  float quantile(double level) const;

 private:
  double chance_ = 0;
  std::vector<float> sizes_;  // the recent ones, rising
};

}  // namespace forecast

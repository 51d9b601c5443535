// Zeros that say nothing about demand: before a launch, on closed days, out of stock, and after a
// retirement. The models see gaps in their place, and a forecast gets the chance of another.
#pragma once

#include <span>
#include <vector>

#include "forecast/models/chances.hpp"
#include "forecast/models/common.hpp"
#include "forecast/models/seasons.hpp"

namespace forecast {

class Pauses {
 public:
  Pauses() = default;
  /// Turns them into gaps in a target that is never negative. `day` is `steps_in_day`.
  Pauses(Timeline& timeline, const Seasons& seasons, const Common& common, double day);

  /// Of a pause, so many steps after the last row.
  double chance(std::size_t ahead) const;
  /// It is in a pause that will probably never end.
  bool retired() const { return age_ > 0 && spells_.chance(age_, 1e9) > 0.5; }
  const std::vector<FeatureValue>& closers() const { return closers_; }

 private:
  void allow_for_unplanned(const Timeline& timeline, const Seasons& seasons, const Common& common,
                           double day);
  void take_out_spells(std::span<float> target, std::span<const float> closed, double slow_share);

  std::vector<FeatureValue> closers_;
  std::vector<float> closed_ahead_;
  std::vector<float> unplanned_;  // the whole chance, on the steps ahead whose closers are unknown
  Lasting spells_;                // the pauses that neither a feature nor a season explains
  double age_ = 0;                // of the spell that the rows end in
  double open_rows_ = 0;
};

}  // namespace forecast

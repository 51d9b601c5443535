// Sudden changes of a series' level. The models see its past moved to today's level, and a forecast
// gets the chance that the latest change passes.
#pragma once

#include <span>
#include <vector>

#include "forecast/models/seasons.hpp"

namespace forecast {

struct Shifts {
  std::vector<std::size_t> starts = {};
  std::vector<float> level = {};   ///< for each step: its level less today's
  double doubtful = 0;             ///< the latest shift's size, or 0 if it is sure to last
  double age = 1;                  ///< in rows
  std::vector<double> ended = {};  ///< the lengths of earlier departures

  /// The chance that the latest is over so many steps ahead. `day` is `steps_in_day`. If sales
  /// have `collapsed` to nearly nothing, that is as good as a pause.
  double passed(std::size_t ahead, double day, bool collapsed) const;

  /// `values` are on the nets' scale, without the features' effect.
  static Shifts in(std::span<const float> values, const Seasons& seasons);
};

}  // namespace forecast

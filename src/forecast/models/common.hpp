// What a table's series have in common. A text feature has a column for each of its values.
#pragma once

#include <cstddef>
#include <vector>

#include "forecast/rows.hpp"

namespace forecast {

/// About a column's effect, as a share of the target for each unit of the column. The unit of one
/// that is always positive, such as a price, is its mean.
struct Belief {
  double mean = 0;
  double variance = 0;  ///< 0 if nothing is known
};

class Input;

struct Common {
  std::vector<std::size_t> regressed = {};  ///< the columns of each series' regression
  std::vector<std::size_t> read = {};       ///< those that its feature net reads
  /// Over the series, for each column and then for the feature nets' effect. It may be empty.
  std::vector<Belief> beliefs = {};
  std::vector<FeatureValue> closers = {};  ///< on which nothing is sold
  std::vector<float> codes = {};           ///< that several series' targets have
  double slow_share = 0;                   ///< of the series, which sell nothing on many steps

  /// Without beliefs. For `local` nets it takes nothing from the rows.
  static Common of(const Input& input, bool local);
};

}  // namespace forecast

// What a table's series have in common. A text feature has a column for each of its values.
#pragma once

#include <cstddef>
#include <vector>

namespace forecast {

/// A value of a column on which nothing is sold, such as `open` at 0.
struct Closer {
  std::size_t column = 0;
  float value = 0;

  bool operator==(const Closer&) const = default;
};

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
  std::vector<Closer> closers = {};
  std::vector<float> codes = {};  ///< that several series' targets have
  double slow_share = 0;          ///< of the series, which sell nothing on many steps

  /// Without beliefs. For `local` nets it takes nothing from the rows.
  static Common of(const Input& input, bool local);
};

}  // namespace forecast

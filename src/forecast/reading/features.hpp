// The number columns that a table's features become, and what to call them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "support/text.hpp"
#include "table/table.hpp"

namespace forecast {

/// A number or a flag has one, and a text feature has one of 0 and 1 for each of its values.
struct FeatureColumn {
  std::string name;
  std::string category;    ///< empty for a number or a flag
  std::size_t levels = 0;  ///< of its feature, if that is text

  /// Such as "open is 0" or "event is not fair".
  std::string is(double value) const {
    return name + (category.empty() ? " is " + apps::number(value)
                                    : (value == 0 ? " is not " : " is ") + category);
  }
};

inline std::vector<FeatureColumn> feature_columns(const csv::Table& table) {
  std::vector<FeatureColumn> columns;
  for (std::size_t f = 0; f < table.encodings.size(); ++f) {
    const std::vector<std::string>& levels = table.encodings[f].levels;
    for (std::size_t i = 0; i < table.encodings[f].columns(); ++i)
      columns.push_back(
          {table.columns.features[f], levels.size() > 1 ? levels[i] : "", levels.size()});
  }
  return columns;
}

}  // namespace forecast

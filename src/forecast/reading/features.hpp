// The number columns that a table's features become: what to call them, and their plans.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "forecast/reading/timeline.hpp"
#include "support/text.hpp"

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
          {table.columns.features[f], levels.empty() ? "" : levels[i], levels.size()});
  }
  return columns;
}

/// Those of each row to forecast, from the future table or from the history's last rows. It is
/// empty if neither has any.
inline Rows planned_features(const Input& input, const Source& source) {
  Rows planned;
  if (source.future != nullptr) {
    planned = Rows(source.future->times.size(), input.features());
    planned.values = source.future->values;
  } else if (source.span.steps > 0 && source.span.end < source.history->times.size()) {
    const Timeline timeline(input, source);
    planned = Rows(timeline.ahead.size(), input.features());
    for (std::size_t row = 0; row < planned.count; ++row) {
      for (std::size_t f = 0; f < planned.width; ++f)
        planned[row][f] = timeline.features[f][source.span.steps - 1 + timeline.ahead[row]];
    }
  }
  return planned;
}

}  // namespace forecast

#include "forecast/models/unrecorded.hpp"

#include <set>

#include "forecast/reading/features.hpp"

namespace forecast {
namespace {

/// The rows between the first and the last target of some series.
class RecordedRows {
 public:
  RecordedRows(const Input& input, std::span<const Source> sources)
      : sources_(sources), width_(input.history.width) {
    any([&](const float* row, std::int64_t) {
      if (!known(row[0])) empty_.push_back(row);
      ++count_;
      return false;
    });
  }

  /// The values that never go with a target, if luck would do that less often than `odds`.
  std::vector<FeatureValue> unrecorded(std::span<const FeatureColumn> columns, double odds) const {
    std::vector<FeatureValue> found;
    for (std::size_t column = 0; column < columns.size() && !empty_.empty(); ++column) {
      for (const float value : suspects(column)) {
        const FeatureValue suspect{column, value};
        if (value == 0 && !columns[column].category.empty()) continue;
        if (luck(suspect, columns[column]) < odds) found.push_back(suspect);
      }
    }
    return found;
  }

 private:
  template <class Holds>
  bool any(const Holds& holds) const {
    return std::ranges::any_of(sources_, [&](const Source& source) {
      for (std::size_t row = source.span.first; row < source.span.end; ++row) {
        if (holds(&source.history->values[row * width_], source.history->times[row])) return true;
      }
      return false;
    });
  }

  /// The column's values on empty rows, or only 0 if those are many.
  std::set<float> suspects(std::size_t column) const {
    std::set<float> values;
    for (const float* row : empty_) {
      if (known(row[column + 1])) values.insert(row[column + 1]);
      if (values.size() > limits::few_values) return {0};
    }
    return values;
  }

  /// The chance that all its runs of rows are empty by luck. Series may lose the same day together,
  /// so runs that start at one time count once.
  double luck(FeatureValue suspect, const FeatureColumn& column) const {
    std::set<std::int64_t> starts;
    double rows = 0;
    float other = gap;
    bool in_run = false, is_flag = column.levels <= 2;
    const bool has_target = any([&](const float* row, std::int64_t time) {
      const float value = row[suspect.column + 1];
      const bool holds = value == suspect.value;
      if (holds && !in_run) starts.insert(time);
      if (!holds && known(value)) {
        is_flag &= !known(other) || value == other;
        other = value;
      }
      rows += in_run = holds;
      return holds && known(row[0]);
    });
    // A lost July is exactly the rows of one month, and says nothing about the next July.
    if (has_target || starts.size() < (is_flag ? 1U : 3U)) return 1;
    const double rate = (static_cast<double>(empty_.size()) - rows + 0.25) / (count_ - rows + 0.5);
    return std::pow(rate, static_cast<double>(starts.size()));
  }

  std::span<const Source> sources_;
  std::size_t width_;
  std::vector<const float*> empty_;
  double count_ = 0;
};

/// The features of each row to forecast.
Rows planned_features(const Input& input, const Source& source, std::size_t rows) {
  Rows planned(rows, input.features(), gap);
  if (source.future != nullptr) {
    planned.values = source.future->values;
  } else if (source.span.steps > 0) {
    const Timeline timeline(input, source);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t f = 0; f < planned.width; ++f)
        planned[row][f] = timeline.features[f][source.span.steps - 1 + timeline.ahead[row]];
    }
  }
  return planned;
}

}  // namespace

void leave_unrecorded_rows_empty(const Input& input, std::span<Result> results) {
  if (input.features() == 0) return;
  const std::vector<FeatureColumn> columns = feature_columns(input.history);
  const std::vector<FeatureValue> of_table =
      RecordedRows(input, input.sources).unrecorded(columns, 0.02);
  for (std::size_t k = 0; k < results.size(); ++k) {
    // Among thousands of series, one will lack its only holiday by luck.
    std::vector<FeatureValue> causes =
        RecordedRows(input, {&input.sources[k], 1}).unrecorded(columns, 1e-7);
    causes.insert(causes.end(), of_table.begin(), of_table.end());
    Result& result = results[k];
    if (causes.empty()) continue;
    const Rows planned = planned_features(input, input.sources[k], result.forecasts.size());
    for (std::size_t row = 0; row < planned.count; ++row) {
      const auto cause = std::ranges::find_if(
          causes, [&](FeatureValue one) { return planned[row][one.column] == one.value; });
      if (cause == causes.end() || !known(result.forecasts[row].value)) continue;
      const std::size_t levels = result.quantiles.size() / planned.count;
      result.forecasts[row] = {};
      std::ranges::fill(std::span(result.quantiles).subspan(row * levels, levels), gap);
      result.unrecorded.push_back(*cause);
    }
  }
}

}  // namespace forecast

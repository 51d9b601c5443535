#include "forecast/models/unrecorded.hpp"

#include <ranges>
#include <set>

#include "forecast/reading/features.hpp"
#include "table/text.hpp"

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
        if (value == 0 && columns[column].levels > 1) continue;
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

/// The places of a day or a week at which a series has rows, but never a target.
class UnrecordedPlaces {
 public:
  UnrecordedPlaces(const Input& input, const Source& source) : calendar_(*source.calendar) {
    const auto is_empty = [&](std::size_t row) {
      return !known(source.history->values[row * input.history.width]);
    };
    const auto rows = std::views::iota(source.span.first, source.span.end);
    if (std::ranges::none_of(rows, is_empty)) return;
    for (const Cycle& cycle : calendar_.cycles()) {
      if (cycle.name != "day" && cycle.name != "week") continue;
      std::vector<Mean> places(cycle.slots);
      for (const std::size_t row : rows)
        places[calendar_.slot(cycle, source.history->times[row])].add(is_empty(row));
      Mean others{0.25, 0.5};
      for (const Mean& place : places) {
        if (place.sum < place.count) others = {others.sum + place.sum, others.count + place.count};
      }
      std::vector<bool>& never = cycles_.emplace_back(cycle, std::vector<bool>()).second;
      for (const Mean& place : places)
        never.push_back(place.sum == place.count && place.count >= 3 &&
                        std::pow(others.value(), place.count) < 1e-5);
    }
  }

  bool any() const { return !cycles_.empty(); }
  /// The cycle in which that time has such a place, or null.
  const Cycle* cycle_of(std::int64_t time) const {
    for (const auto& [cycle, never] : cycles_) {
      if (never[calendar_.slot(cycle, time)]) return &cycle;
    }
    return nullptr;
  }

 private:
  const Calendar& calendar_;
  std::vector<std::pair<Cycle, std::vector<bool>>> cycles_;
};

void leave_empty(Result& result, std::size_t row, std::string when) {
  if (!known(result.forecasts[row].value)) return;
  const std::size_t levels = result.quantiles.size() / result.forecasts.size();
  result.forecasts[row] = {};
  std::ranges::fill(std::span(result.quantiles).subspan(row * levels, levels), gap);
  ++result.unrecorded[std::move(when)];
}

}  // namespace

void leave_unrecorded_rows_empty(const Input& input, std::span<Result> results) {
  const std::vector<FeatureColumn> columns = feature_columns(input.history);
  const std::vector<FeatureValue> of_table =
      RecordedRows(input, input.sources).unrecorded(columns, 0.02);
  for (std::size_t k = 0; k < results.size(); ++k) {
    const Source& source = input.sources[k];
    // Among thousands of series, one will lack its only holiday by luck.
    std::vector<FeatureValue> causes = RecordedRows(input, {&source, 1}).unrecorded(columns, 1e-7);
    causes.insert(causes.end(), of_table.begin(), of_table.end());
    const UnrecordedPlaces places(input, source);
    if (causes.empty() && !places.any()) continue;
    const Rows planned = planned_features(input, source);
    const std::vector<std::size_t> ahead = input.steps_ahead(source);
    for (std::size_t row = 0; row < ahead.size(); ++row) {
      bool is_planned = false;  // which overrules the calendar
      for (const auto& [column, value] : causes) {
        const float plan = row < planned.count ? planned[row][column] : gap;
        is_planned |= known(plan);
        if (plan == value)
          leave_empty(results[k], row, "when " + csv::shown(columns[column].is(value)));
      }
      const std::int64_t step = source.span.last + static_cast<std::int64_t>(ahead[row]);
      if (is_planned || !places.any()) continue;
      if (const Cycle* cycle = places.cycle_of(source.calendar->time(step)))
        leave_empty(results[k], row, "at some times of the " + cycle->name);
    }
  }
}

}  // namespace forecast

// What may make a run's forecasts wrong, beyond how its table was read.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "forecast/report/summary.hpp"

namespace forecast {

class Warnings {
 public:
  explicit Warnings(const Outcome& outcome)
      : all(outcome.input.warnings), outcome_(outcome), input_(outcome.input) {
    add_codes("The target", &FoundCodes::target);
    add_codes("A feature", &FoundCodes::features);
    add_new_values();
    add_empty_rows();
    add_low_medians();
  }

  csv::Diagnostics all;

 private:
  std::string in_series(const std::vector<std::size_t>& series) const {
    if (input_.history.columns.keys.empty()) return "";
    const std::string first = csv::shown(csv::label(input_.sources[series[0]].key()));
    return " in " + (series.size() == 1
                         ? first
                         : std::to_string(series.size()) + " series, such as " + first);
  }

  void add_codes(const std::string& column, std::vector<float> FoundCodes::* which) {
    std::set<float> codes;
    std::vector<std::size_t> series;
    for (std::size_t k = 0; k < outcome_.results.size(); ++k) {
      const std::vector<float>& own = outcome_.results[k].codes.*which;
      codes.insert(own.begin(), own.end());
      if (!own.empty()) series.push_back(k);
    }
    if (codes.empty()) return;
    std::string listed;
    for (std::size_t count = 0; const float code : codes) {
      if (++count <= 4)
        listed += (count == 1 ? "" : " or ") + (count < 4 ? apps::number(code, 7) : "the like");
    }
    all.push_back(column + " is sometimes " + listed +
                  ", far from its other values. That was taken for a missing reading" +
                  in_series(series) + ". If it is real, give " + csv::option("codes", {"keep"}) +
                  ".");
  }

  /// The plan changes a number or a flag that had one value all through the history.
  void add_new_values() {
    const csv::Table& history = input_.history;
    for (std::size_t f = 0, column = 0; input_.future && f < history.encodings.size();
         column += history.encodings[f++].columns()) {
      if (history.encodings[f].levels.size() > 1) continue;
      float value = gap;
      if (differs(history, column + 1, value) || !known(value) ||
          !differs(*input_.future, column, value))
        continue;
      all.push_back("Column " + csv::shown(history.columns.features[f]) + " is always " +
                    apps::number(value) + " in the history, but not in the " +
                    csv::Diagnostic(&csv::Wording::future) +
                    ". Its effect is unknown, so it only widens the intervals.");
    }
  }

  /// Whether a cell of the column differs from `value`, which is set to the first if it is a gap.
  static bool differs(const csv::Table& table, std::size_t column, float& value) {
    for (const csv::Series& series : table.series) {
      for (std::size_t i = column; i < series.values.size(); i += table.width) {
        if (!known(value)) value = series.values[i];
        if (known(series.values[i]) && series.values[i] != value) return true;
      }
    }
    return false;
  }

  void add_empty_rows() {
    std::vector<std::size_t> series;
    std::size_t empty = 0, rows = 0;
    for (std::size_t k = 0; k < outcome_.results.size(); ++k) {
      const std::vector<Forecast>& forecasts = outcome_.results[k].forecasts;
      rows += forecasts.size();
      if (forecasts.empty() || known(forecasts[0].value)) continue;
      series.push_back(k);
      empty += forecasts.size();
    }
    if (empty == 0) return;
    all.emplace_back(std::to_string(empty) + " of " + std::to_string(rows) +
                     " rows have no forecast, for lack of known targets" + in_series(series) + '.');
  }

  void add_low_medians() {
    double points = 0, means = 0;
    for (const Result& result : outcome_.results) {
      for (const Forecast& forecast : result.forecasts) {
        if (known(forecast.value))
          points += std::abs(forecast.value), means += std::abs(forecast.mean);
      }
    }
    if (outcome_.state.shape.metric != Metric::Mae || !(points < 0.8 * means)) return;
    all.emplace_back("The forecasts are medians, and add up to only " + percent(points / means) +
                     " of the expected total. For totals, add up the column \"mean\".");
  }

  const Outcome& outcome_;
  const Input& input_;
};

}  // namespace forecast

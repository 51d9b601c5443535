// What may make a run's forecasts wrong, beyond how its table was read.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "forecast/reading/features.hpp"
#include "forecast/report/plan.hpp"
#include "forecast/report/summary.hpp"

namespace forecast {

class Warnings {
 public:
  explicit Warnings(const Outcome& outcome)
      : all(outcome.input.warnings),
        outcome_(outcome),
        input_(outcome.input),
        columns_(feature_columns(input_.history)) {
    add_codes();
    add_plans();
    add_unrecorded_rows();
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

  std::string column_name(std::size_t f) const { return "Column " + csv::shown(columns_[f].name); }

  struct Coded {
    std::set<float> codes;
    std::vector<std::size_t> series;

    void add(std::size_t k, float code) {
      codes.insert(code);
      if (series.empty() || series.back() != k) series.push_back(k);
    }
  };

  void add_codes() {
    Coded target;
    std::map<std::size_t, Coded> features;
    const auto add = [&](std::size_t k, const FoundCodes& found) {
      for (const float code : found.target) target.add(k, code);
      for (const auto& [column, code] : found.features) features[column].add(k, code);
    };
    for (std::size_t k = 0; k < outcome_.results.size(); ++k) {
      add(k, outcome_.results[k].codes);
      const auto merged = input_.merged_codes.find(input_.sources[k].key());
      if (merged != input_.merged_codes.end()) add(k, merged->second);
    }
    if (!target.codes.empty()) add_codes("The target", target);
    for (const auto& [column, coded] : features) add_codes(column_name(column), coded);
  }

  void add_codes(const std::string& column, const Coded& coded) {
    std::string listed;
    for (std::size_t count = 0; const float code : coded.codes) {
      if (++count <= 4)
        listed += (count == 1 ? "" : " or ") + (count < 4 ? apps::number(code, 7) : "the like");
    }
    all.push_back(column + " is sometimes " + listed +
                  ", far from its other values. That was taken for a missing reading" +
                  in_series(coded.series) + ". If it is real, give " +
                  csv::option("codes", {"keep"}) + ".");
  }

  void add_plans() {
    for (std::size_t f = 0;
         const PlannedColumn& found : planned_columns(input_, outcome_.results)) {
      const std::string column = column_name(f);
      if (columns_[f++].levels <= 1 && found.is_new()) {
        all.push_back(column + " is always " + apps::number(found.past.low) +
                      " in the history, but not in the " +
                      (input_.future ? csv::Diagnostic(&csv::Wording::future)
                                     : csv::Diagnostic("rows to forecast")) +
                      ". Its effect is unknown, so it only widens the intervals.");
      }
      if (found.far_series.empty()) continue;
      all.emplace_back(column + " is planned far outside its history" +
                       in_series(found.far_series) + ": " + apps::number(found.far_value) +
                       ", where it was " + apps::number(found.far_from.low) + " to " +
                       apps::number(found.far_from.high) +
                       ". Its effect there is a guess. Check it for a slip or another unit.");
    }
  }

  void add_unrecorded_rows() {
    std::map<std::string, std::pair<std::size_t, std::vector<std::size_t>>> cases;
    for (std::size_t k = 0; k < outcome_.results.size(); ++k) {
      for (const auto& [when, rows] : outcome_.results[k].unrecorded)
        cases[when].first += rows, cases[when].second.push_back(k);
    }
    for (const auto& [when, found] : cases) {
      all.emplace_back("The target is always empty " + when + in_series(found.second) +
                       ", so the forecast is empty on " + csv::counted(found.first, "such row") +
                       ". If those cells mean 0, write 0 in them.");
    }
  }

  void add_empty_rows() {
    std::vector<std::size_t> series;
    std::size_t empty = 0, rows = 0;
    for (std::size_t k = 0; k < outcome_.results.size(); ++k) {
      const std::vector<Forecast>& forecasts = outcome_.results[k].forecasts;
      rows += forecasts.size();
      if (forecasts.empty() || known(forecasts[0].value) || !outcome_.results[k].unrecorded.empty())
        continue;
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
  std::vector<FeatureColumn> columns_;
};

}  // namespace forecast

// What a run did and how its backtest went, in sentences and small tables.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "forecast/report/outcome.hpp"
#include "support/table.hpp"
#include "table/text.hpp"

namespace forecast {

inline std::string percent(double share) { return apps::fixed(100 * share, 0) + '%'; }

inline std::string ratio_text(double ratio) {
  return ratio < largest_ratio ? apps::fixed(ratio, 2) : apps::number(largest_ratio) + '+';
}

class Summary {
 public:
  explicit Summary(const Outcome& outcome)
      : outcome_(outcome), shape_(outcome.state.shape), history_(outcome.input.history) {
    for (const Result& result : outcome.results) {
      ++statuses_[static_cast<std::size_t>(result.status)];
      // The others chose their settings, or their status, on the rows of their backtest.
      if (result.status == Status::Ok && tested(result).backtest.blend_error.count > 0)
        tests_.push_back(&result.tested->backtest);
    }
  }

  /// Those of the series with nets of their own.
  const std::vector<const Backtest*>& tests() const { return tests_; }

  csv::Diagnostics sentences() const {
    using csv::counted;
    const Input& input = outcome_.input;
    std::size_t forecasts = 0, horizon = 0;
    for (std::size_t k = 0; k < outcome_.results.size(); ++k) {
      forecasts += outcome_.results[k].forecasts.size();
      const auto ahead = input.steps_ahead(input.sources[k]);
      if (!ahead.empty()) horizon = std::max(horizon, ahead.back());
    }
    std::string tally;
    for (std::size_t s = 0; s < statuses_.size(); ++s) {
      if (statuses_[s] == 0) continue;
      tally += (tally.empty() ? "" : ", ") + std::to_string(statuses_[s]) + ' ';
      tally += status_names[s];
    }
    csv::Diagnostics out{counted(forecasts, "forecast") + ", up to " + counted(horizon, "step") +
                             " ahead, from " + counted(history_.rows, "row") + " in " +
                             std::to_string(outcome_.results.size()) + " series: " + tally + '.',
                         seasons()};
    if (statuses_[static_cast<std::size_t>(Status::Ok)] > 0) out.emplace_back(blend());
    if (!tests_.empty()) add_backtest(out);
    if (outcome_.settings.pooled) out.emplace_back(pooled_verdict());
    if (horizon > shape_.reach) {
      out.emplace_back("Beyond " + counted(shape_.reach, "step") +
                       ", the nets' last corrections are repeated.");
    }
    if (history_.width > 1 && !input.future) {
      out.push_back(csv::Diagnostic("With no ") + &csv::Wording::future +
                    ", features beyond the table's rows were held at their recent averages.");
    }
    out.insert(out.end(), input.notes.begin(), input.notes.end());
    if (history_.skipped_rows > 0)
      out.emplace_back("Left out: " + counted(history_.skipped_rows, "row") + " with no time.");
    if (history_.text_cells > 0)
      out.emplace_back("Treated as empty: " + counted(history_.text_cells, "cell") + " with text.");
    return out;
  }

  /// Each method against the better naive forecast. The last column divides the errors' sums.
  apps::Table errors() const {
    const Metric metric = shape_.metric;
    apps::Table table({std::string(name(metric)) + " / better naive " + std::string(name(metric)),
                       "best tenth", "median", "worst tenth", "all series"});
    const auto add = [&](const char* label, std::size_t m) {
      std::vector<double> ratios;
      Backtest all;
      double errors = 0, baselines = 0;
      for (const Backtest* test : tests_) {
        const double error = score(metric, m < method::count ? test->error[m] : test->blend_error);
        const double found = ratio(error, test->baseline(metric), metric, *test);
        if (std::isnan(found)) continue;
        ratios.push_back(found);
        errors += error;
        baselines += test->baseline(metric);
        all.actual.add(test->actual.value());
      }
      if (ratios.empty()) return;
      std::ranges::sort(ratios);
      const auto at = [&](std::size_t tenths) {
        return ratio_text(ratios[ratios.size() * tenths / 10]);
      };
      const auto count = static_cast<double>(ratios.size());
      table.row({label, at(1), at(5), at(9),
                 ratio_text(ratio(errors / count, baselines / count, metric, all))});
    };
    add("forecast (the blend)", method::count);
    add("nets per series", method::nets);
    add("pooled nets", method::pooled);
    add(history_.width > 1 ? "smoothing and features" : "smoothing", method::smoothed);
    add("recent average", method::recent_average);
    add("naive", method::naive);
    if (shape_.season > 1) add("seasonal naive", method::seasonal_naive);
    return table;
  }

  /// What became of the series without nets of their own.
  apps::Table statuses() const {
    apps::Table table({"status", "series", "means", "forecast"});
    const auto add = [&](Status status, const csv::Diagnostic& meaning, const char* forecast) {
      if (const std::size_t count = statuses_[static_cast<std::size_t>(status)]; count > 0)
        table.row({std::string(name(status)), std::to_string(count), meaning.words(), forecast});
    };
    const char* shared = outcome_.blends_pooled() ? "smoothing and the pooled nets"
                                                  : "smoothing, or an average under 6 rows";
    add(Status::TooShort, "too few rows for nets of its own", shared);
    add(Status::NotTrained, "the saved models have no nets for it", shared);
    add(Status::Constant, "the target never changes", "the last value");
    add(Status::Diverged, "its nets overflowed", "the last value");
    add(Status::Retired, "at 0 for so long that it will probably stay there", "0");
    add(Status::New, csv::Diagnostic("only in the ") + &csv::Wording::future,
        "pooled nets that know just its keys, features and dates");
    add(Status::NoData, "no known target, or none for too long", "empty cells");
    return table;
  }

 private:
  std::string seasons() const {
    const Calendar& calendar = outcome_.input.calendar();
    const std::string step = "A step is " + calendar.describe() + ", and ";
    if (shape_.own_season) return step + "each series has the season that its own rows show.";
    if (shape_.season <= 1) return step + "there is no season.";
    std::size_t longest = 0;
    for (const Source& source : outcome_.input.sources)
      longest = std::max(longest, source.span.steps);
    std::vector<std::string> others;
    if (shape_.second_season > 1) others.push_back(csv::counted(shape_.second_season, "step"));
    for (const Cycle& cycle : calendar.cycles()) {
      if (cycle.steps >= static_cast<double>(shape_.season + 1) &&
          cycle.steps <= static_cast<double>(longest))
        others.push_back("the " + cycle.name);
    }
    std::string out = step + "a season is " + csv::counted(shape_.season, "step");
    for (std::size_t i = 0; i < others.size(); ++i) {
      out += i > 0               ? (i + 1 < others.size() ? ", " : " and ")
             : others.size() > 1 ? ", with further cycles of "
                                 : ", with a further cycle of ";
      out += others[i];
    }
    return out + '.';
  }

  std::string blend() const {
    return std::string(outcome_.blends_pooled()
                           ? "The forecast blends smoothing, nets per series and pooled nets, "
                             "which all series share."
                           : "The forecast blends smoothing and nets per series.") +
           " Each ok series has " + csv::counted(shape_.nets, "net") + " of width " +
           std::to_string(shape_.width) + " on its last " + csv::counted(shape_.lookback, "step") +
           '.';
  }

  void add_backtest(csv::Diagnostics& out) const {
    const Metric metric = shape_.metric;
    std::size_t over_naive = 0, over_average = 0;
    Backtest all;
    for (const Backtest* test : tests_) {
      over_naive += against_naive(*test, metric) < 1 ? 1U : 0U;
      over_average += against_average(*test, metric) < 1 ? 1U : 0U;
      all.covered.sum += test->covered.sum;
      all.covered.count += test->covered.count;
      all.bias.sum += test->bias.sum;
      all.actual.sum += test->actual.sum;
    }
    out.emplace_back("In the backtest the forecast beat both naive forecasts in " +
                     std::to_string(over_naive) + " of " + std::to_string(tests_.size()) +
                     " series, and a recent average in " + std::to_string(over_average) + ", by " +
                     (metric == Metric::Rmse   ? "root mean squared error."
                      : metric == Metric::Mape ? "mean absolute percentage error."
                                               : "mean absolute error."));
    if (all.covered.count == 0) return;
    const double bias = relative_bias(all);
    std::string fit = "Its 80% interval covered " + percent(all.covered.value()) + " of the values";
    if (!std::isnan(bias)) {
      fit += ", and its total was " + apps::fixed(100 * std::abs(bias), 1) +
             (bias < 0 ? "% too low" : "% too high");
    }
    out.emplace_back(fit + '.');
    if (bias < -0.05 && metric != Metric::Rmse) {
      out.emplace_back(std::string(metric == Metric::Mape
                                       ? "Forecasts for percentage errors lie low"
                                       : "These forecasts are medians") +
                       ", and need not add up. For totals, add up the column \"mean\".");
    }
  }

  std::string pooled_verdict() const {
    std::size_t tried = 0, wins = 0;
    for (const Backtest* test : tests_) {
      tried += test->error[method::pooled].count > 0 ? 1U : 0U;
      wins += test->error[method::pooled].value() < test->error[method::nets].value() ? 1U : 0U;
    }
    if (tried == 0) return "No series had a backtest of both pooled nets and nets of its own.";
    return std::string(2 * wins > tried ? "One pooled net did better than nets per series"
                                        : "Nets per series did better than one pooled net") +
           ": pooling had the smaller error in " + std::to_string(wins) + " of " +
           std::to_string(tried) + " series. " +
           (outcome_.blends_pooled() ? "The forecast blends both."
                                     : "It has no part in the forecast.");
  }

  const Outcome& outcome_;
  const Shape& shape_;
  const csv::Table& history_;
  std::array<std::size_t, status_names.size()> statuses_{};
  std::vector<const Backtest*> tests_;
};

}  // namespace forecast

// The summary for the terminal, and report.html.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/page.hpp"
#include "forecast/reading/timeline.hpp"
#include "forecast/report/tables.hpp"

namespace forecast {

class Report {
 public:
  explicit Report(const Outcome& outcome) : outcome_(outcome) {
    for (std::size_t k = 0; k < outcome.results.size(); ++k) {
      const Result& result = outcome.results[k];
      if (result.status == Status::Ok && tested(result).backtest.baseline(Metric::Mae) > 0)
        ranked_.push_back(k);
    }
    std::ranges::sort(ranked_, {}, [&](std::size_t k) { return std::pair(ratio(k), k); });
  }

  std::string text() const {
    std::string out;
    for (const std::string& sentence : summary()) out += apps::printable(sentence) + '\n';
    return ranked_.empty() ? out : out + '\n' + errors().text();
  }

  std::string html() const {
    apps::Page page("Forecast of " + history().columns.target);
    for (const std::string& sentence : summary()) page.paragraph(sentence);
    if (!ranked_.empty()) {
      page.heading("Backtest")
          .paragraph(
              "The latest rows of each series were forecast by nets that had not seen them. Each "
              "error is divided by that of the better naive forecast, so below 1 is an "
              "improvement. The blend's weights come from the same rows, which flatters it a "
              "little.");
      std::vector<double> ratios(ranked_.size());
      std::ranges::transform(ranked_, ratios.begin(), [&](std::size_t k) { return ratio(k); });
      apps::Plot spread({.title = "Spread of errors",
                         .x_label = "error of the forecast / error of the better naive forecast",
                         .y_label = "series"});
      page.table(errors()).plot(spread.histogram(ratios).vertical(1));
    }
    const std::size_t count = ranked_.size();
    if (count > 6) {
      plots(page, "Best series", {ranked_[0], ranked_[1]});
      plots(page, "Typical series", {ranked_[count / 2 - 1], ranked_[count / 2]});
      plots(page, "Worst series", {ranked_[count - 1], ranked_[count - 2]});
    } else {
      plots(page, "Series, from best to worst", ranked_);
    }
    list_naive_series(page);
    return page.html();
  }

 private:
  const csv::Table& history() const { return outcome_.input.history; }

  double ratio(std::size_t k) const {
    const Backtest& test = tested(outcome_.results[k]).backtest;
    return test.blend_error.value() / test.baseline(Metric::Mae);
  }

  std::vector<std::string> summary() const {
    using csv::counted;
    const Shape& shape = outcome_.state.shape;
    std::array<std::size_t, status_names.size()> statuses{};
    std::size_t forecasts = 0;
    std::size_t horizon = 0;
    for (std::size_t k = 0; k < outcome_.results.size(); ++k) {
      const Result& result = outcome_.results[k];
      ++statuses[static_cast<std::size_t>(result.status)];
      forecasts += result.forecasts.size();
      const auto ahead = outcome_.input.steps_ahead(outcome_.input.sources[k]);
      if (!ahead.empty()) horizon = std::max(horizon, ahead.back());
    }
    std::string tally;
    for (std::size_t s = 0; s < statuses.size(); ++s) {
      if (statuses[s] == 0) continue;
      tally += (tally.empty() ? "" : ", ") + std::to_string(statuses[s]) + ' ';
      tally += status_names[s];
    }
    std::vector<std::string> out = outcome_.input.warnings;
    for (std::string& warning : out) warning.insert(0, "Warning: ");
    out.insert(out.end(), {counted(forecasts, "forecast") + ", up to " + counted(horizon, "step") +
                               " ahead, from " + counted(history().rows, "row") + " in " +
                               std::to_string(outcome_.results.size()) + " series: " + tally + '.',
                           "A step is " + outcome_.input.calendar().describe() + ", and " +
                               (shape.season > 1 ? "a season is " + counted(shape.season, "step")
                                                 : "there is no season") +
                               ". Each series has " + counted(shape.nets, "net") + " of width " +
                               std::to_string(shape.width) + " on its last " +
                               counted(shape.lookback, "step") + '.'});
    if (!ranked_.empty()) {
      const auto wins = std::ranges::count_if(ranked_, [&](std::size_t k) { return ratio(k) < 1; });
      out.push_back("In the backtest the forecast beat both naive forecasts in " +
                    std::to_string(wins) + " of " + std::to_string(ranked_.size()) + " series.");
      if (outcome_.settings.pooled) out.push_back(pooled_verdict());
    }
    if (horizon > shape.reach) {
      out.push_back("Beyond " + counted(shape.reach, "step") +
                    ", the nets' last corrections are repeated.");
    }
    if (history().width > 1 && outcome_.settings.future.empty()) {
      out.emplace_back(
          "With no --future file, features beyond the table's rows were held at their recent "
          "averages.");
    }
    out.insert(out.end(), outcome_.input.notes.begin(), outcome_.input.notes.end());
    if (history().skipped_rows > 0)
      out.push_back("Left out: " + counted(history().skipped_rows, "row") + " with no time.");
    if (history().text_cells > 0)
      out.push_back("Treated as empty: " + counted(history().text_cells, "cell") + " with text.");
    return out;
  }

  /// The sorted ratios of `error(result)` to the better naive forecast's error.
  template <class Error>
  std::vector<double> ratios(const Error& error) const {
    std::vector<double> out;
    for (const std::size_t k : ranked_) {
      const Result& result = outcome_.results[k];
      if (!std::isnan(error(result)))
        out.push_back(error(result) / tested(result).backtest.baseline(Metric::Mae));
    }
    std::ranges::sort(out);
    return out;
  }

  static double nets_error(const Result& result) {
    return tested(result).backtest.error[method::nets].value();
  }
  static double pooled_error(const Result& result) {
    return tested(result).backtest.error[method::pooled].value();
  }

  std::string pooled_verdict() const {
    const auto own = ratios(nets_error);
    const auto pooled = ratios(pooled_error);
    if (pooled.empty()) return "The pooled net diverged.";
    const auto wins = std::ranges::count_if(ranked_, [&](std::size_t k) {
      return pooled_error(outcome_.results[k]) < nets_error(outcome_.results[k]);
    });
    const bool pooled_better = 2 * wins > std::ssize(ranked_);
    return std::string(pooled_better ? "One pooled net did better than nets per series"
                                     : "Nets per series did better than one pooled net") +
           ": the pooled net had the smaller error in " + std::to_string(wins) + " of " +
           std::to_string(own.size()) + " series. The forecasts come from the nets per series.";
  }

  apps::Table errors() const {
    apps::Table table({"error / better naive error", "best tenth", "median", "worst tenth"});
    const auto add = [&](const char* method, const auto& error) {
      const std::vector<double> sorted = ratios(error);
      if (sorted.empty()) return;
      const auto at = [&](std::size_t tenths) {
        return apps::fixed(sorted[sorted.size() * tenths / 10], 2);
      };
      table.row({method, at(1), at(5), at(9)});
    };
    const auto of = [](std::size_t m) {
      return [m](const Result& result) { return tested(result).backtest.error[m].value(); };
    };
    add("forecast (the blend)",
        [](const Result& result) { return tested(result).backtest.blend_error.value(); });
    add("nets per series", nets_error);
    add("one pooled net", pooled_error);
    add(history().width > 1 ? "smoothing and feature nets" : "smoothing", of(method::smoothed));
    add("naive", of(method::naive));
    if (outcome_.state.shape.season > 1) add("seasonal naive", of(method::seasonal_naive));
    return table;
  }

  void plots(apps::Page& page, const char* heading, const std::vector<std::size_t>& series) const {
    if (!series.empty()) page.heading(heading);
    for (const std::size_t k : series) {
      const Backtest& test = tested(outcome_.results[k]).backtest;
      page.plot(plot(k), "Mean absolute error in the backtest: " +
                             apps::number(test.blend_error.value(), 4) + ", against " +
                             apps::number(test.baseline(Metric::Mae), 4) +
                             " for the better naive forecast.");
    }
  }

  apps::Plot plot(std::size_t k) const {
    const Timeline timeline(outcome_.input, outcome_.input.sources[k]);
    const std::size_t steps = timeline.target.size();
    const std::size_t shown = std::min(steps, std::max<std::size_t>(60, 3 * timeline.furthest()));
    std::vector<double> past_x, past_y, x, y, lower, upper;
    for (std::size_t t = steps - shown; t < steps; ++t) {
      if (!known(timeline.target[t])) continue;
      past_x.push_back(-static_cast<double>(steps - 1 - t));
      past_y.push_back(timeline.target[t]);
    }
    for (std::size_t row = 0; row < timeline.ahead.size(); ++row) {
      const Forecast& forecast = outcome_.results[k].forecasts[row];
      // A lone forecast is drawn a step wide, or its interval would have no area.
      for (const double shift :
           timeline.ahead.size() > 1 ? std::vector{0.0} : std::vector{-0.5, 0.5}) {
        x.push_back(static_cast<double>(timeline.ahead[row]) + shift);
        y.push_back(forecast.value);
        lower.push_back(forecast.lower);
        upper.push_back(forecast.upper);
      }
    }
    apps::Plot plot({.title = csv::label(outcome_.input.sources[k].key()),
                     .x_label = "steps after " + history().columns.time + ' ' +
                                history().time_style.format(timeline.last_time()),
                     .y_label = history().columns.target});
    plot.line(past_x, past_y, {.label = "history", .color = apps::gray, .width = 1.3});
    plot.band(x, lower, upper, {.label = "80% interval", .color = 0});
    return plot.line(x, y, {.label = "forecast", .color = 0});
  }

  void list_naive_series(apps::Page& page) const {
    constexpr std::size_t most = 100;
    apps::Table table({"series", "rows", "status"});
    for (std::size_t k = 0; k < outcome_.results.size() && table.rows().size() < most; ++k) {
      const Result& result = outcome_.results[k];
      if (result.status == Status::Ok) continue;
      table.row({csv::label(outcome_.input.sources[k].key()), std::to_string(result.rows),
                 std::string(name(result.status))});
    }
    if (table.rows().empty()) return;
    page.heading("Series without nets")
        .paragraph(
            "These repeat their last value, or have no forecast if they have no data. Up to " +
            std::to_string(most) + " are shown; models.csv has them all.");
    page.table(table);
  }

  const Outcome& outcome_;
  std::vector<std::size_t> ranked_;  ///< series with nets, from best to worst
};

}  // namespace forecast

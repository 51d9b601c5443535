#include "forecast/report/report.hpp"

#include "explorer_script.hpp"
#include "forecast/report/effects.hpp"
#include "forecast/report/listing.hpp"
#include "forecast/report/summary.hpp"
#include "forecast/report/total.hpp"
#include "forecast/report/warnings.hpp"
#include "support/page.hpp"

namespace forecast {
namespace {

void add_totals(const Outcome& outcome, apps::Page& page) {
  const Totals totals(outcome);
  const Total ahead = totals.ahead(), backtest = totals.backtest();
  if (ahead.series < 2 || ahead.chart.points.empty()) return;
  std::string caption = "The sum of " + std::to_string(ahead.series) + " series";
  caption +=
      ahead.series < outcome.results.size() ? ", without those that have another step." : ".";
  if (ahead.fewest_ahead < ahead.series) {
    caption += " Some steps ahead have forecasts for only " + std::to_string(ahead.fewest_ahead) +
               " of them.";
  }
  page.heading("Total").plot(picture(ahead.chart, outcome.input, "History and forecast"),
                             caption +
                                 " The forecast adds up their means, and a missing value adds "
                                 "nothing. There is no band, since intervals do not add up.");
  if (backtest.series < 2 || backtest.chart.points.empty()) return;
  page.plot(picture(backtest.chart, outcome.input, "Backtest"),
            "Both lines sum the " + std::to_string(backtest.series) +
                " series with nets whose backtests start at the same step.");
}

void add_largest(const Outcome& outcome, const Listing& listing, apps::Page& page) {
  const Metric metric = outcome.state.shape.metric;
  page.heading(outcome.results.size() > 1 ? "Largest series" : "The series")
      .paragraph(
          "Bands are 80% intervals. The backtest is shown from its first origin, and a dashed line "
          "marks steps that are left out." +
          (std::ranges::any_of(outcome.results,
                               [](const Result& result) {
                                 return result.forecasts.size() > most_plotted_forecasts;
                               })
               ? " Plots end after " + std::to_string(most_plotted_forecasts) + " forecasts."
               : ""));
  for (std::size_t i = 0; i < std::min<std::size_t>(listing.largest().size(), 6); ++i) {
    const std::size_t k = listing.largest()[i];
    const Chart chart = chart_of(outcome, k);
    if (chart.points.empty()) continue;
    const Backtest& test = tested(outcome.results[k]).backtest;
    const auto shown = [](double error) {
      return error < 1e3 || error > 1e12 ? apps::number(error, 4) : apps::fixed(error, 0);
    };
    std::string caption = "Status: " + std::string(name(outcome.results[k].status)) + '.';
    if (test.blend_error.count > 0) {
      caption += " Backtest " + std::string(name(metric)) + ": " +
                 shown(score(metric, test.blend_error)) + ", against " +
                 shown(test.baseline(metric)) + " for the better naive forecast.";
    }
    page.plot(picture(chart, outcome.input, title(outcome.input, k)), caption);
  }
}

void add_effects(const Outcome& outcome, apps::Page& page) {
  page.heading("What the features do")
      .paragraph(
          "Each row changes one feature and keeps the others as they usually are. Low and high "
          "lie 1.5 standard deviations from a feature's mean, within the values that were seen. "
          "The figures are medians over up to 200 series, from a regression that also fits their "
          "seasons and levels.")
      .table(Effects(outcome).table);
}

void add_explorer(const Outcome& outcome, const Listing& listing, apps::Page& page) {
  const std::size_t listed = listing.largest().size(), all = outcome.results.size();
  page.heading("Find a series")
      .paragraph((listed < all ? "The largest " + std::to_string(listed) + " of " +
                                     std::to_string(all) + " series are here; models.csv has all."
                               : "Every series is here.") +
                 " Size is the mean absolute value of the last " +
                 std::to_string(listing.recent_steps()) + " steps. The table needs JavaScript.")
      .script(explorer_script, listing.json());
}

void add_backtest(const Summary& summary, Metric metric, apps::Page& page) {
  page.heading("Backtest")
      .paragraph(
          "The latest rows of each series with nets were forecast by nets that had not seen them. "
          "Each error is divided by that of the better naive forecast, so below 1 is an "
          "improvement. The blend's weights and the intervals come from the same rows, which "
          "flatters them a little. Closed steps and stock-outs are not scored. For a test of the "
          "whole method, use --cross-validate.")
      .table(summary.errors());
  if (summary.tests().size() < 10) return;
  std::vector<double> ratios, coverages;
  for (const Backtest* test : summary.tests()) {
    ratios.push_back(std::min(against_naive(*test, metric), 2.0));
    coverages.push_back(100 * test->covered.value());
  }
  const auto spread = [&](const char* heading, const char* label, const std::vector<double>& values,
                          double mark) {
    apps::Plot plot({.title = heading, .x_label = label, .y_label = "series", .height = 260});
    page.plot(plot.histogram(values).vertical(mark));
  };
  spread("Errors", "error / that of the better naive forecast, cut off at 2", ratios, 1);
  spread("Coverage", "% of values within the 80% interval", coverages, 80);
}

}  // namespace

std::string Remarks::text(const csv::Wording& wording) const {
  std::string out;
  for (const auto& warning : warnings)
    out += "Warning: " + apps::printable(warning.words(wording)) + '\n';
  for (const auto& note : notes) out += apps::printable(note.words(wording)) + '\n';
  return backtest.empty() ? out : out + '\n' + backtest;
}

Remarks remarks_on(const Outcome& outcome) {
  const Summary summary(outcome);
  return {Warnings(outcome).all, summary.sentences(),
          summary.tests().empty() ? "" : summary.errors().text()};
}

std::string report_page(const Outcome& outcome, const Remarks& remarks) {
  const Summary summary(outcome);
  const Listing listing(outcome);
  apps::Page page("Forecast of " + outcome.input.history.columns.target);
  for (const auto& warning : remarks.warnings) page.warning("Warning: " + warning.words());
  for (const auto& note : remarks.notes) page.paragraph(note.words());
  add_totals(outcome, page);
  if (outcome.results.size() > 1) add_explorer(outcome, listing, page);
  add_largest(outcome, listing, page);
  if (!outcome.state.common.regressed.empty()) add_effects(outcome, page);
  if (!summary.tests().empty()) add_backtest(summary, outcome.state.shape.metric, page);
  if (const apps::Table statuses = summary.statuses(); !statuses.rows().empty())
    page.heading("Series without nets of their own").table(statuses);
  return page.html();
}

}  // namespace forecast

#include "forecast/report/report.hpp"

#include "forecast/dates.hpp"
#include "forecast/harness.hpp"
#include "forecast/report/total.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;
using namespace forecast;

/// An outcome with made-up results, in which every backtest has the same four values of 10.
struct Made {
  Settings settings{.horizon = 2};
  Input table;
  State state{.shape = {.season = 7, .reach = 2, .metric = Metric::Mae}};
  std::vector<Result> results;

  explicit Made(const std::string& lines = rows("a", days(30)) + rows("b", days(30)))
      : table(input(lines)), results(table.sources.size()) {
    for (Result& result : results) {
      result = {30, 1, Status::Ok, {{5, 4, 6, 6}, {7, 6, 8, 8}}};
      result.tested = std::make_unique<Result::Tested>(Result::Tested{
          {.blend_error = {4, 4}, .covered = {3, 4}, .bias = {-1, 4}, .actual = {40, 4}},
          {0.75, 0, 0.25},
          {{1, 0, 2, 1.5}, {2, 1, 3, 2.5}},
          6});
      result.tested->backtest.error = {{{16, 4}, {16, 4}, {64, 4}, {36, 4}, {}, {100, 4}, {}}};
    }
  }

  Backtest& test(std::size_t k) { return results[k].tested->backtest; }
  Outcome outcome() const { return {settings, table, state, results}; }
  std::string text() const { return remarks_on(outcome()).text(csv::command_line); }
  std::string models() const {
    std::ostringstream out;
    write_series(outcome(), series_sheet(outcome()), out);
    return out.str();
  }
};

}  // namespace

TEST_CASE("models.csv appends its new columns, with errors in the run's metric") {
  Made made;
  made.results[1] = {};
  CHECK(made.models() ==
        "id,rows,epochs,status,backtest_error,nets_error,naive_error,seasonal_naive_error,"
        "naive_share,recent_average_error,coverage,bias,metric\n"
        "a,30,1,ok,1,4,16,9,0.25,25,0.75,-0.025,mae\n"
        "b,0,0,no data,,,,,0,,,,mae\n");
  made.state.shape.metric = Metric::Rmse;
  made.test(0).error[method::pooled] = {9, 4};
  CHECK_THAT(made.models(), says("naive_share,pooled_error,recent_average_error") &&
                                says("a,30,1,ok,1,2,4,3,0.25,1.5,5,0.75,-0.025,rmse\n"));
}

TEST_CASE("the summary weighs coverage and bias by values, and tells when totals need means") {
  Made made;
  CHECK_THAT(made.text(), says("its total was 2.5% too low") && !says("For totals"));
  made.test(1).covered = {12, 12};
  made.test(1).bias = {-31, 12};
  made.test(1).actual = {120, 12};
  made.test(1).error[method::recent_average] = {2, 4};
  CHECK_THAT(made.text(), says("2 of 2 series, and a recent average in 1, by mean absolute") &&
                              says("covered 94% of the values, and its total was 20.0% too low") &&
                              says("For totals, add up the column"));
  made.state.shape.metric = Metric::Rmse;
  CHECK_THAT(made.text(), says("root mean squared") && says(" 0.33 ") && !says("For totals"));
}

TEST_CASE("a ratio to an error of nearly nothing is bounded") {
  Made made;
  made.test(0).error[method::naive] = {4e-8, 4};
  CHECK_THAT(made.text(), says(" 10+") && !says("0000"));
  made.test(0).blend_error = {1e-6, 4};
  CHECK(against_naive(made.test(0), Metric::Mae) == 1);
}

TEST_CASE("the summary says what part pooled nets had") {
  Made made;
  made.settings.pooled = true;
  CHECK_THAT(made.text(), says("blends smoothing and nets per series.") && !says("did better"));
  made.test(0).error[method::pooled] = {20, 4};
  CHECK_THAT(made.text(), says("Nets per series did better") && says("0 of 1 series. It has no"));
  made.test(0).error[method::pooled] = {8, 4};
  made.state.consensus.odds[method::pooled] = 1;
  CHECK_THAT(made.text(), says("One pooled net did better") && says("blends both"));
}

TEST_CASE("the summary names the cycles that the series have gone through") {
  Made made;
  CHECK_THAT(made.text(), says("A step is 1 day, and a season is 7 steps."));
  Made longer(rows("a", days(400)));
  longer.state.shape.second_season = 10;
  CHECK_THAT(longer.text(), says("7 steps, with further cycles of 10 steps") && says("the year."));
}

TEST_CASE("totals sum only what lies on the same steps") {
  // The third series ends ten days early, and so do its forecasts and its backtest.
  const Made made(rows("a", days(30)) + rows("b", days(30)) + rows("c", days(20)));
  const Outcome outcome = made.outcome();
  const Total ahead = Totals(outcome).ahead();
  REQUIRE(ahead.chart.points.size() == 32);
  CHECK(ahead.chart.points[19].actual == 3 * 15);
  CHECK(ahead.chart.points[20].actual == 2 * 16);
  CHECK(ahead.chart.points[31].forecast.value == 2 * 8);
  CHECK(ahead.fewest_ahead == 2);

  const Total backtest = Totals(outcome).backtest();
  REQUIRE(backtest.chart.points.size() == 26);
  CHECK(backtest.chart.points[19].actual == 2 * 15);
  CHECK(backtest.chart.points[24].backtest.value == 2 * 1.5);
  CHECK(backtest.chart.label(backtest.chart.points[24].step, made.table) == "2024-01-25");
}

TEST_CASE("a chart cuts out the steps between a far backtest and the end") {
  Made made(rows("a", days(400)));
  made.results[0].tested->steps_from_end = 300;
  const Chart chart = chart_of(made.outcome(), 0);
  REQUIRE(chart.points.size() == 48 + 2 + 1 + 48 + 2);
  CHECK(chart.points[48].backtest.value == 1);
  CHECK(chart.points[48].actual == 10 + 100 % 7);
  CHECK(chart.label(chart.points.back().step, made.table) == "2025-02-05");
}

TEST_CASE("a large table's report lists its largest series, and says so") {
  std::string lines;
  for (int k = 1; k <= 3002; ++k)
    lines += 's' + std::to_string(k) + ",1," + std::to_string(k) + '\n';
  const Made made(lines);
  const std::string page = report_page(made.outcome(), remarks_on(made.outcome()));
  CHECK(page.find("The largest 3000 of 3002 series") != std::string::npos);
  CHECK(page.find("\"s3\"") != std::string::npos);
  CHECK(page.find("\"s2\"") == std::string::npos);
}

// The steps that a plot shows of one series, and their picture.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "forecast/report/outcome.hpp"
#include "support/plot.hpp"

namespace forecast {

/// The targets of a series' last `count` steps at most. A `Timeline` would copy all its features.
inline std::vector<float> latest(const Input& input, const Source& source, std::size_t count) {
  const Span& span = source.span;
  std::vector<float> out(std::min(count, span.steps),
                         input.layout.absent == Absent::Zero ? 0 : gap);
  const bool dense = span.end - span.first + static_cast<std::size_t>(span.zeros) == span.steps;
  std::int64_t at = std::ssize(out) - 1 - span.zeros;
  for (std::size_t row = span.end; row-- > span.first && at >= 0;) {
    const auto& times = source.history->times;
    out[static_cast<std::size_t>(at)] = source.history->values[row * input.history.width];
    at -= dense || row == 0 ? 1 : source.calendar->steps_between(times[row - 1], times[row]);
  }
  return out;
}

/// The calendar's index of each row that was forecast.
inline std::vector<std::int64_t> forecast_steps(const Input& input, const Source& source) {
  std::vector<std::int64_t> out;
  if (source.span.end > 0) {
    for (const std::size_t ahead : input.steps_ahead(source))
      out.push_back(source.span.last + static_cast<std::int64_t>(ahead));
  } else if (source.future != nullptr) {
    for (const std::int64_t time : source.future->times)
      out.push_back(source.calendar->index(time));
  }
  return out;
}

/// The steps of history that lead up to a forecast in a plot.
inline std::size_t lead_in(const Shape& shape) {
  return std::clamp<std::size_t>(std::max(2 * shape.reach, 2 * shape.season), 48, 200);
}

/// A table without keys has one series, which goes by its target's name.
inline std::string title(const Input& input, std::size_t k) {
  const csv::Key& key = input.sources[k].key();
  return key.empty() ? input.history.columns.target : csv::label(key);
}

struct Chart {
  struct Point {
    std::int64_t step = 0;  ///< the calendar's index
    float actual = gap;
    Forecast backtest = {};
    Forecast forecast = {};
  };

  const Calendar* calendar = nullptr;
  std::vector<Point> points = {};  ///< rising; the axis is cut where their steps jump

  /// The point of a step that is no earlier than the last. A long way to it is cut out.
  Point& reach(std::int64_t step) {
    constexpr std::int64_t longest_pause = 72;
    if (points.empty()) return points.emplace_back(Point{step});
    if (step - points.back().step > longest_pause) {
      points.push_back({points.back().step + 1});  // stays empty, so no line crosses the cut
      points.push_back({step});
    }
    while (points.back().step < step) points.push_back({points.back().step + 1});
    return points.back();
  }

  std::string label(std::int64_t step, const Input& input) const {
    return csv::time_phrase(calendar->spell(step, input.history.time_style));
  }
};

inline constexpr std::size_t most_plotted_forecasts = 400;

inline Chart chart_of(const Outcome& outcome, std::size_t k) {
  const Source& source = outcome.input.sources[k];
  const Result& result = outcome.results[k];
  const Result::Tested& test = tested(result);
  const std::size_t lead = lead_in(outcome.state.shape);
  const std::size_t back = test.forecasts.empty() ? 0 : test.steps_from_end;
  const std::vector<float> past = latest(outcome.input, source, back + lead);
  // A long series' backtest starts far back, and what lies between would squeeze both ends.
  const bool cuts = back > test.forecasts.size() + lead + 100;

  Chart chart{source.calendar};
  for (std::size_t t = 0; t < past.size(); ++t) {
    const std::size_t age = past.size() - 1 - t;
    const bool in_test = age < back && back - 1 - age < test.forecasts.size();
    if (cuts && age >= lead && age < back && !in_test) continue;
    Chart::Point& point = chart.reach(source.span.last - static_cast<std::int64_t>(age));
    point.actual = past[t];
    if (in_test) point.backtest = test.forecasts[back - 1 - age];
  }
  const std::vector<std::int64_t> steps = forecast_steps(outcome.input, source);
  for (std::size_t row = 0; row < std::min(steps.size(), most_plotted_forecasts); ++row) {
    if (known(result.forecasts[row].value))
      chart.reach(steps[row]).forecast = result.forecasts[row];
  }
  return chart;
}

/// Of a chart that has points.
inline apps::Plot picture(const Chart& chart, const Input& input, const std::string& heading) {
  const auto& points = chart.points;
  apps::PlotOptions options{.title = heading,
                            .x_label = input.history.columns.time,
                            .y_label = input.history.columns.target,
                            .height = 300};
  const std::size_t letters = apps::characters(chart.label(points.back().step, input));
  const std::size_t stride = points.size() / std::max<std::size_t>(60 / (letters + 4), 1) + 1;
  for (std::size_t i = stride / 2; i + stride / 3 < points.size(); i += stride)
    options.x_ticks.push_back({static_cast<double>(i), chart.label(points[i].step, input)});

  // An empty half step at each end leaves room for the outer labels.
  const auto column = [&](double before, const auto& value, double after) {
    std::vector<double> out{before};
    for (const Chart::Point& point : points) out.push_back(value(point));
    out.push_back(after);
    return out;
  };
  const auto x = column(
      -0.5, [&](const Chart::Point& p) { return static_cast<double>(&p - points.data()); },
      static_cast<double>(points.size()) - 0.5);
  apps::Plot plot(options);
  plot.line(x,
            column(
                gap, [](const Chart::Point& p) { return p.actual; }, gap),
            {.label = "actual", .color = apps::gray, .width = 1.3});
  const auto add = [&](Forecast Chart::Point::* which, const char* label, int color) {
    const auto part = [&](float Forecast::* field) {
      return column(gap, [&](const Chart::Point& p) { return p.*which.*field; }, gap);
    };
    const auto count =
        std::ranges::count_if(points, [&](const auto& p) { return known((p.*which).value); });
    if (count == 0) return;
    if (count == 1) plot.points(x, part(&Forecast::value), {.color = color});
    plot.band(x, part(&Forecast::lower), part(&Forecast::upper), {.color = color});
    plot.line(x, part(&Forecast::value), {.label = label, .color = color});
  };
  add(&Chart::Point::backtest, "backtest", 1);
  add(&Chart::Point::forecast, "forecast", 0);
  for (std::size_t i = 1; i < points.size(); ++i) {
    if (points[i].step != points[i - 1].step + 1) plot.vertical(static_cast<double>(i - 1));
  }
  return plot;
}

}  // namespace forecast

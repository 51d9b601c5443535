// The largest series, and the JSON from which explorer.js makes their table and plots.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "forecast/report/chart.hpp"

namespace forecast {

class Listing {
 public:
  static constexpr std::size_t most_series = 3000;
  static constexpr std::size_t most_bytes = 4'500'000;

  explicit Listing(const Outcome& outcome) : outcome_(outcome), input_(outcome.input) {
    std::vector<std::pair<double, std::size_t>> sizes;
    sizes.reserve(outcome.results.size());
    for (std::size_t k = 0; k < outcome.results.size(); ++k) {
      sizes.emplace_back(-recent_size(k).value_or(std::abs(forecast_mean(k).value_or(0))), k);
    }
    std::ranges::sort(sizes);
    for (const auto& [size, k] : sizes) {
      if (largest_.size() == most_series || rows_.size() + label_bytes_ > most_bytes) break;
      largest_.push_back(k);
      add_row(k);
    }
  }

  /// By the mean size of their last `recent_steps`, or of their forecasts if they have none.
  const std::vector<std::size_t>& largest() const { return largest_; }
  std::size_t recent_steps() const { return lead_in(outcome_.state.shape) / 2; }

  std::string json() const {
    std::string times;
    for (const auto& [step, label] : labels_) times += ',' + quoted(label);
    std::string out = "{\"metric\":" + quoted(name(outcome_.state.shape.metric)) +
                      ",\"target\":" + quoted(input_.history.columns.target) +
                      ",\"largestRatio\":" + apps::number(largest_ratio) + ",\"times\":[null" +
                      times + "],\"series\":[" + rows_ + "],\"runs\":[";
    // Labels are in the order of their steps, so a run of steps is its first label and a count.
    std::map<Step, std::size_t> places;
    for (const auto& [step, label] : labels_)
      places.emplace_hint(places.end(), step, places.size() + 1);
    for (const auto& runs : runs_) {
      out += &runs == runs_.data() ? "[" : ",[";
      for (const Run& run : runs) {
        out += &run == runs.data() ? "[" : ",[";
        out += std::to_string(places.at(run.first)) + ',' + std::to_string(run.count) + ']';
      }
      out += ']';
    }
    return out + "]}";
  }

 private:
  using Step = std::pair<std::size_t, std::int64_t>;  // a calendar's number, and its index
  struct Run {
    Step first;
    std::size_t count;
  };

  Mean recent_size(std::size_t k) const {
    Mean size;
    for (const float value : latest(input_, input_.sources[k], recent_steps()))
      size.add(std::abs(value));
    return size;
  }

  Mean forecast_mean(std::size_t k) const {
    Mean mean;
    for (const Forecast& forecast : outcome_.results[k].forecasts) mean.add(forecast.value);
    return mean;
  }

  static std::string quoted(std::string_view text) {
    std::string out = "\"";
    for (const char byte : apps::printable(text)) {
      if (byte == '"' || byte == '\\') out += '\\';
      out += byte;
    }
    return out + '"';
  }

  void add_row(std::size_t k) {
    const Result& result = outcome_.results[k];
    const Backtest& test = tested(result).backtest;
    const Metric metric = outcome_.state.shape.metric;
    rows_ += rows_.empty() ? "[" : ",[";
    rows_ += quoted(title(input_, k)) + ',' + quoted(name(result.status));
    for (const double value :
         {recent_size(k).value(), forecast_mean(k).value(), score(metric, test.blend_error),
          against_naive(test, metric), against_average(test, metric), test.covered.value(),
          relative_bias(test)}) {
      rows_ += ',';
      rows_ += std::isfinite(value) ? apps::number(value, std::abs(value) < 100 ? 4 : 7) : "null";
    }
    const Chart chart = chart_of(outcome_, k);
    add_lines(chart);
    add_times(chart);
    rows_ += ']';
  }

  /// Each line is its first point's place, then its values, finer than a plot can show.
  void add_lines(const Chart& chart) {
    std::array<std::vector<float>, 7> lines;
    float low = std::numeric_limits<float>::max(), high = -low;
    for (const auto& [step, actual, test, ahead] : chart.points) {
      const std::array values{actual,      test.value,  test.lower, test.upper,
                              ahead.value, ahead.lower, ahead.upper};
      for (std::size_t i = 0; i < lines.size(); ++i) {
        lines[i].push_back(std::isfinite(values[i]) ? values[i] : gap);
        if (known(lines[i].back()))
          low = std::min(low, values[i]), high = std::max(high, values[i]);
      }
    }
    const double range = high > low ? double{high} - low : 0;
    const double decimals = range > 0 ? std::max(0.0, std::ceil(std::log10(300 / range))) : 99;
    const bool plain = decimals <= 6 && std::max(-low, high) < 1e9;
    for (std::vector<float>& line : lines) {
      while (!line.empty() && !known(line.back())) line.pop_back();
      auto value = std::ranges::find_if(line, known);
      rows_ += ",[" + std::to_string(value - line.begin());
      for (; value != line.end(); ++value) {
        rows_ += ',';
        rows_ +=
            !known(*value) ? "null"
            : plain
                ? apps::fixed(*value, *value == std::floor(*value) ? 0 : static_cast<int>(decimals))
                : apps::number(*value, 7);
      }
      rows_ += ']';
    }
  }

  void add_times(const Chart& chart) {
    const std::size_t calendar =
        calendars_.try_emplace(chart.calendar, calendars_.size()).first->second;
    std::vector<Run>& runs = runs_.emplace_back();
    auto label = labels_.end();
    for (const Chart::Point& point : chart.points) {
      const Step step{calendar, point.step};
      if (runs.empty() || label->first.second + 1 != point.step) runs.push_back({step, 0});
      label = labels_.try_emplace(runs.back().count++ > 0 ? std::next(label) : labels_.end(), step);
      if (!label->second.empty()) continue;
      label->second = chart.label(point.step, input_);
      label_bytes_ += label->second.size() + 3;
    }
  }

  const Outcome& outcome_;
  const Input& input_;
  std::vector<std::size_t> largest_;
  std::string rows_;
  std::map<const Calendar*, std::size_t> calendars_;
  std::map<Step, std::string> labels_;
  std::size_t label_bytes_ = 0;
  std::vector<std::vector<Run>> runs_;  // of each series
};

}  // namespace forecast

// One series laid out step by step, from its first known target to the last step to forecast.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/csv/table.hpp"
#include "forecast/calendar/calendar.hpp"
#include "forecast/rows.hpp"
#include "forecast/settings.hpp"

namespace forecast {

/// A series' rows in the two files. With a future file, either may be absent.
struct Source {
  const csv::Series* history = nullptr;
  const csv::Series* future = nullptr;

  const csv::Key& key() const { return (history != nullptr ? history : future)->key; }
};

/// The rows of `series` with a known target lie in [first, end); older ones are past the limit.
struct Span {
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t steps = 0;

  Span(const csv::Series* series, std::size_t width, const Calendar& calendar) {
    if (series == nullptr) return;
    const auto has_target = [&](std::size_t row) { return known(series->values[row * width]); };
    for (end = series->times.size(); end > 0 && !has_target(end - 1);) --end;
    std::size_t distance = 1;
    for (std::size_t row = end; row-- > 0 && distance <= limits::steps;) {
      if (has_target(row)) {
        first = row;
        steps = distance;
      }
      if (row == 0) break;
      distance += static_cast<std::size_t>(
          calendar.steps_between(series->times[row - 1], series->times[row]));
    }
  }
};

/// The two tables, joined by key.
class Input {
 public:
  /// `future` may be null; `horizon` then says what to forecast.
  Input(const csv::Table& history, const csv::Table* future, std::size_t horizon)
      : history(history), calendar(history), horizon_(future != nullptr ? 0 : horizon) {
    sources.reserve(history.series.size());
    for (const csv::Series& series : history.series) sources.push_back({&series});
    if (future == nullptr) return;
    if (future->time_style.is_calendar() != history.time_style.is_calendar()) {
      throw std::runtime_error("column " + csv::shown(history.columns.time) +
                               " holds dates in one file and plain numbers in the other");
    }
    for (const csv::Series& series : future->series) {
      const auto match =
          std::ranges::lower_bound(history.series, series.key, csv::key_less, &csv::Series::key);
      if (match == history.series.end() || match->key != series.key) {
        sources.push_back({nullptr, &series});
      } else {
        sources[static_cast<std::size_t>(match - history.series.begin())].future = &series;
      }
    }
    if (sources.size() == history.series.size() + future->series.size()) {
      throw std::runtime_error("no key of the --future file is in the history. Its first is " +
                               csv::shown(csv::label(future->series[0].key)));
    }
  }

  Span span(const Source& source) const { return {source.history, history.width, calendar}; }

  /// For each row to forecast, its steps after the last known target; 0 if there is none.
  std::vector<std::size_t> steps_ahead(const Source& source) const {
    std::vector<std::size_t> steps(source.future != nullptr ? source.future->times.size()
                                                            : horizon_);
    const std::size_t end = span(source).end;
    if (end == 0) return steps;
    const std::int64_t last = source.history->times[end - 1];
    const std::int64_t empty_tail = calendar.steps_between(last, source.history->times.back());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const std::int64_t ahead = source.future != nullptr
                                     ? calendar.steps_between(last, source.future->times[i])
                                     : empty_tail + static_cast<std::int64_t>(i) + 1;
      steps[i] = static_cast<std::size_t>(ahead);
      if (ahead >= 1 && steps[i] <= limits::horizon) continue;
      throw std::runtime_error("cannot forecast " + csv::shown(csv::label(source.key())) + " at " +
                               time_text(source, i) + ": a forecast must lie 1 to " +
                               std::to_string(limits::horizon) +
                               " steps after the series' last known target, which is at " +
                               history.time_style.format(last));
    }
    return steps;
  }

  /// The time of a row to forecast, as the user writes it.
  std::string time_text(const Source& source, std::size_t row) const {
    if (source.future != nullptr) return source.future->time_text[row];
    return history.time_style.format(
        calendar.after(source.history->times.back(), static_cast<std::int64_t>(row) + 1));
  }

  const csv::Table& history;
  Calendar calendar;
  std::vector<Source> sources;

 private:
  std::size_t horizon_;
};

struct Timeline {
  std::vector<float> target;        ///< up to its last known value
  Rows features;                    ///< a row for each feature, which runs on to the last forecast
  std::vector<std::int64_t> times;  ///< of `target`; a gap has the time of the row before it
  std::vector<std::size_t> ahead;   ///< see Input::steps_ahead

  Timeline() = default;
  Timeline(const Input& input, const Source& source) : ahead(input.steps_ahead(source)) {
    const Span span = input.span(source);
    if (span.steps == 0) return;
    const std::size_t width = input.history.width;
    target.assign(span.steps, gap);
    features = Rows(width - 1, span.steps + furthest(), gap);
    const auto set_features = [&](std::size_t t, const float* values) {
      for (std::size_t f = 0; f < features.count && t < features.width; ++f)
        features[f][t] = values[f];
    };
    const csv::Series& series = *source.history;
    for (std::size_t row = span.first, t = 0; row < series.times.size(); ++row) {
      if (row > span.first) {
        t += static_cast<std::size_t>(
            input.calendar.steps_between(series.times[row - 1], series.times[row]));
      }
      set_features(t, series.values.data() + row * width + 1);
      if (t >= span.steps) continue;
      target[t] = series.values[row * width];
      times.resize(t, times.empty() ? 0 : times.back());
      times.push_back(series.times[row]);
    }
    for (std::size_t row = 0; source.future != nullptr && row < ahead.size(); ++row) {
      set_features(span.steps - 1 + ahead[row], source.future->values.data() + row * (width - 1));
    }
  }

  std::size_t furthest() const { return ahead.empty() ? 0 : ahead.back(); }
};

}  // namespace forecast

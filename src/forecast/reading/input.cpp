#include "forecast/reading/input.hpp"

#include <algorithm>
#include <utility>

#include "forecast/reading/absence.hpp"
#include "forecast/reading/advice.hpp"
#include "forecast/reading/gathering.hpp"
#include "forecast/reading/strays.hpp"
#include "forecast/reading/timeline.hpp"
#include "forecast/reading/twins.hpp"

namespace forecast {
namespace {

/// One past the last row before `end` with a target.
std::size_t known_end(const csv::Series& series, std::size_t width, std::size_t end) {
  while (end > 0 && !known(series.values[(end - 1) * width])) --end;
  return end;
}

}  // namespace

Input::Input(csv::Table history_table, std::optional<csv::Table> future_table,
             const Settings& settings)
    : history(std::move(history_table)),
      future(std::move(future_table)),
      layout(settings.layout),
      horizon(future ? 0 : settings.horizon),
      warnings(history.warnings),
      notes(history.notes) {
  if (future) {
    if (future->time_style.is_calendar() != history.time_style.is_calendar()) {
      throw csv::Error(csv::at_column(history.columns.time) + " holds dates in one " +
                       &csv::Wording::table + " and plain numbers in the other");
    }
    for (const csv::Diagnostic& warning : future->warnings)
      warnings.push_back(csv::Diagnostic("In the ") + &csv::Wording::future + ": " + warning);
  }
  refuse_mixed_encodings(history, settings.reading.encoding);
  if (std::string strays = Strays::remove(history); !strays.empty())
    warnings.emplace_back(std::move(strays));

  const csv::Options& reading = settings.reading;
  CalendarHints hints{
      .step = layout.step.empty() ? 0 : parse_step(layout.step, history.time_style),
      .absent_is_zero = layout.absent == Absent::Zero,
      .count_closed_hours = layout.count_closed_hours,
      .dates = reading.dates != csv::DateOrder::Detect ? reading.dates : reading.likely_dates};
  const bool gathers = hints.step > 0 && lie_within_steps(history, hints.step);
  if (gathers)
    Gathering(history, hints.step, reading.duplicates, layout.absent).add_to(warnings, notes);
  calendars = infer_calendars(history, future ? &*future : nullptr, hints);
  std::optional<Absence> absence;
  if (layout.absent == Absent::Default &&
      absence.emplace(history, calendars).meaning() == Absent::Zero) {
    layout.absent = Absent::Zero;
    hints.absent_is_zero = true;
    calendars = infer_calendars(history, future ? &*future : nullptr, hints);
  }
  if (layout.absent == Absent::Zero && layout.origin == Origin::Default)
    layout.origin = Origin::End;
  join(reading.encoding);
  for (std::size_t k = 0; future && k < sources.size(); ++k) {
    if (sources[k].future == nullptr) continue;
    // A plan's times may leave out the history's offset, or lie anywhere within their steps.
    const Zone& zone = sources[k].calendar->zone();
    Times& times =
        future->series[static_cast<std::size_t>(sources[k].future - future->series.data())].times;
    for (std::int64_t& time : times) {
      if (!future->time_style.zoned) time = zone.universal(time);
      if (gathers)
        time = zone.universal(start_of_step(zone.local(time), hints.step, history.time_style));
    }
    if (const auto twice = std::ranges::adjacent_find(times); gathers && twice != times.end()) {
      throw csv::Error(csv::Diagnostic("the ") + &csv::Wording::future +
                       " has several rows in the step of " + history.time_style.format(*twice) +
                       ". Give it one row for each " + csv::option("step") +
                       ", with each feature's mean");
    }
  }

  end = std::numeric_limits<std::int64_t>::min();
  for (const csv::Series& series : history.series) {
    if (const std::size_t rows = known_end(series, history.width, series.times.size()); rows > 0)
      end = std::max(end, series.times[rows - 1]);
  }
  for (Source& source : sources) source.span = measure(source);
  Advice(*this).add_to(warnings, notes);
  if (absence) absence->add_to(warnings, notes);
}

void Input::join(const std::string& encoding) {
  sources.reserve(history.series.size());
  for (std::size_t k = 0; k < history.series.size(); ++k) {
    sources.push_back({&history.series[k], nullptr, calendars.of_series[k].get()});
  }
  if (!future) return;
  for (const csv::Series& series : future->series) {
    const auto match =
        std::ranges::lower_bound(history.series, series.key, csv::key_less, &csv::Series::key);
    if (match == history.series.end() || match->key != series.key) {
      sources.push_back({nullptr, &series, &calendar()});
    } else {
      sources[static_cast<std::size_t>(match - history.series.begin())].future = &series;
    }
  }
  refuse_twins(sources, encoding);
  if (sources.size() == history.series.size() + future->series.size()) {
    throw csv::Error(csv::Diagnostic("no key of the ") + &csv::Wording::future +
                     " is in the history. Its first is " +
                     csv::shown(csv::label(future->series[0].key)));
  }
}

Span Input::measure(const Source& source, std::optional<std::int64_t> cut) const {
  Span span;
  if (source.history == nullptr) return span;
  const Calendar& calendar = *source.calendar;
  std::span times(source.history->times);
  while (cut && !times.empty() && calendar.index(times.back()) > *cut)
    times = times.first(times.size() - 1);
  if (times.empty()) return span;
  span.end = known_end(*source.history, history.width, times.size());
  const std::int64_t last_time = span.end > 0 ? times[span.end - 1] : times.back();
  const std::int64_t last_known = calendar.index(last_time);
  const std::int64_t last_row = last_known + calendar.steps_between(last_time, times.back());
  const bool has_end = end > std::numeric_limits<std::int64_t>::min();
  const std::int64_t table_end = has_end ? std::max(last_known, calendar.reached(end)) : last_known;
  span.origin = cut                               ? *cut
                : layout.origin == Origin::End    ? table_end
                : layout.origin == Origin::Target ? last_known
                                                  : last_row;

  const bool dated = history.time_style.is_calendar();
  const double reach = static_cast<double>(calendar.step()) * static_cast<double>(horizon) +
                       static_cast<double>(std::max(times.back(), end));
  if (reach > (dated ? 2.53e11 : 1e18)) {
    throw csv::Error(csv::counted(horizon, "step") + " of " + calendar.describe() +
                     " lead past the " + (dated ? "year 9999" : "time 10^18") +
                     ". Check the table's last times, and " + csv::option("horizon"));
  }
  if (span.end == 0) return span;

  const bool fills = layout.absent == Absent::Zero;
  std::int64_t through = cut || layout.origin == Origin::End ? span.origin : last_known;
  if (source.future != nullptr)
    through = std::min(table_end, calendar.index(source.future->times[0]) - 1);
  if (fills && through > last_row) span.zeros = through - last_known;
  span.last = last_known + span.zeros;

  const std::int64_t furthest =
      source.future != nullptr
          ? calendar.index(source.future->times.back())
          : calendar.open_after(span.origin, static_cast<std::int64_t>(horizon));
  constexpr auto most = static_cast<std::int64_t>(limits::horizon);
  if (furthest - span.last > most && furthest - table_end <= most &&
      (!future || source.future != nullptr))
    return {.origin = span.origin, .dead = true};

  auto distance = static_cast<std::size_t>(span.zeros) + 1;
  span.first = span.end;
  for (std::size_t row = span.end; row-- > 0;) {
    if (distance > limits::steps) {
      if (fills) span.steps = limits::steps;
      break;
    }
    if (known(source.history->values[row * history.width])) {
      span.first = row;
      span.steps = distance;
    }
    if (row > 0)
      distance += static_cast<std::size_t>(calendar.steps_between(times[row - 1], times[row]));
  }
  return span;
}

std::size_t Input::known_rows() const {
  std::size_t rows = 0;
  for (const Source& source : sources) rows += source.span.end - source.span.first;
  return rows;
}

void Input::rewind(std::size_t back, std::size_t steps) {
  whole_sources_ = sources;
  whole_horizon_ = std::exchange(horizon, steps);
  for (Source& source : sources) {
    source.future = nullptr;
    if (source.span.steps == 0) continue;
    const std::int64_t last = layout.origin == Origin::End ? source.span.origin : source.span.last;
    std::int64_t cut = last - static_cast<std::int64_t>(back);
    while (source.calendar->open_after(cut, static_cast<std::int64_t>(back)) > last) --cut;
    source.span = measure(source, cut);
  }
}

void Input::restore() {
  sources = std::move(whole_sources_);
  horizon = whole_horizon_;
}

std::vector<std::size_t> Input::steps_ahead(const Source& source) const {
  std::vector<std::size_t> steps(source.future != nullptr ? source.future->times.size() : horizon);
  const Span& span = source.span;
  if (span.end == 0) return steps;
  const Calendar& calendar = *source.calendar;
  const std::int64_t last = source.history->times[span.end - 1];
  for (std::size_t i = 0; i < steps.size(); ++i) {
    std::int64_t ahead = 0;
    if (source.future == nullptr) {
      ahead = calendar.open_after(span.origin, static_cast<std::int64_t>(i) + 1) - span.last;
    } else if (const std::int64_t time = source.future->times[i]; time > last) {
      // A closed day is nearest to the last open one, but lies after it.
      ahead = std::max<std::int64_t>(calendar.steps_between(last, time) - span.zeros,
                                     calendar.is_step(time) ? 0 : 1);
    }
    steps[i] = static_cast<std::size_t>(ahead);
    if (ahead >= 1 && steps[i] <= limits::horizon) continue;
    throw csv::Error("cannot forecast " + csv::shown(csv::label(source.key())) + " at " +
                     csv::time_phrase(time_text(source, i)) + ": a forecast must lie 1 to " +
                     std::to_string(limits::horizon) +
                     " steps after the series' last known target, which is at " +
                     history.time_style.format(last));
  }
  return steps;
}

std::string Input::time_text(const Source& source, std::size_t row) const {
  if (source.future != nullptr) return source.future->time_text[row];
  const Calendar& calendar = *source.calendar;
  return calendar.spell(calendar.open_after(source.span.origin, static_cast<std::int64_t>(row) + 1),
                        history.time_style);
}

Timeline::Timeline(const Input& input, const Source& source)
    : ahead(input.steps_ahead(source)),
      calendar(source.calendar),
      dated(input.history.time_style.is_calendar()) {
  const Span& span = source.span;
  if (span.steps == 0) return;
  const csv::Series& series = *source.history;
  const std::size_t width = input.history.width;
  const auto steps = static_cast<std::int64_t>(span.steps);
  constexpr std::int64_t unset = std::numeric_limits<std::int64_t>::min();
  target.assign(span.steps, input.layout.absent == Absent::Zero ? 0 : gap);
  features = Rows(input.features(), span.steps + furthest(), gap);
  times.assign(features.width, unset);
  const auto set_features = [&](std::size_t t, const float* values) {
    for (std::size_t f = 0; f < features.count; ++f) features[f][t] = values[f];
  };
  const auto place = [&](std::size_t row, std::int64_t step) {
    const auto t = static_cast<std::size_t>(step);
    if (step < 0 || t >= times.size()) return;
    times[t] = series.times[row];
    set_features(t, series.values.data() + row * width + 1);
    if (step < steps) target[t] = series.values[row * width];
  };
  const auto distance = [&](std::size_t row) {
    return calendar->steps_between(series.times[row - 1], series.times[row]);
  };
  const std::int64_t last_row = steps - 1 - span.zeros;
  std::int64_t step = last_row;
  for (std::size_t row = span.end; row-- > span.first;) {
    place(row, step);
    if (row > 0) step -= distance(row);
  }
  step = last_row;
  for (std::size_t row = span.end; row < series.times.size(); ++row)
    place(row, step += distance(row));

  // A step without a row goes on from the one before it, as the clock may have drifted.
  std::int64_t index = span.last - steps;
  for (std::size_t t = 0; t < times.size(); ++t) {
    if (times[t] != unset) continue;
    const bool after_row = t > 0 && times[t - 1] != calendar->time(index);
    index = (after_row ? calendar->index(times[t - 1]) : index) + 1;
    times[t] = calendar->time(index);
  }
  // Rows between steps go first, so that a step's own row overwrites their features.
  for (const bool on_step : {false, true}) {
    for (std::size_t row = 0; source.future != nullptr && row < ahead.size(); ++row) {
      if (calendar->is_step(source.future->times[row]) != on_step) continue;
      set_features(span.steps - 1 + ahead[row], source.future->values.data() + row * (width - 1));
    }
  }
}

void Timeline::drop_first(std::size_t steps) {
  target.erase(target.begin(), target.begin() + static_cast<std::ptrdiff_t>(steps));
  times.erase(times.begin(), times.begin() + static_cast<std::ptrdiff_t>(steps));
  Rows kept(features.count, times.size());
  for (std::size_t f = 0; f < kept.count; ++f)
    std::ranges::copy(features[f].last(kept.width), kept[f].begin());
  features = std::move(kept);
}

}  // namespace forecast

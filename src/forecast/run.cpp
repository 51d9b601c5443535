#include "forecast/run.hpp"

#include <utility>

#include "forecast/cross_validation.hpp"
#include "forecast/models/codes.hpp"
#include "forecast/models/training.hpp"
#include "forecast/models/unrecorded.hpp"

namespace forecast {
namespace {

using csv::option;

void insist(bool holds, const csv::Diagnostic& fault) {
  if (!holds) throw csv::Error(fault);
}

/// What was not given comes from the saved models, and what was given must fit them.
void inherit(Settings& settings, const State& saved, bool has_future) {
  csv::Columns& columns = settings.columns;
  if (columns.keys.empty()) columns.keys = saved.columns.keys;
  if (columns.time.empty()) columns.time = saved.columns.time;
  if (columns.target.empty()) columns.target = saved.columns.target;
  if (columns.features.empty()) columns.features = saved.columns.features;
  if (settings.horizon == 0 && !has_future) settings.horizon = saved.horizon;
  inherit_format(settings, saved.format);
  for (const Profile& profile : saved.profiles) note_padding(profile.key, settings.reading);

  const auto same_names = [](const char* name, const csv::Key& given, const csv::Key& had) {
    insist(std::ranges::equal(given, had, {}, csv::folded, csv::folded),
           option(name) + " differs from the saved models', which is " +
               csv::shown(csv::label(had)) + ". Leave it out, or train new models");
  };
  same_names("id", columns.keys, saved.columns.keys);
  same_names("target", {columns.target}, {saved.columns.target});
  same_names("features", columns.features, saved.columns.features);
  const auto same = [&](const char* name, auto Shape::* field) {
    insist(settings.shape.*field == Shape{}.*field || settings.shape.*field == saved.shape.*field,
           option(name) + " differs from the saved models'. Leave it out, or train new models");
  };
  same("model", &Shape::model);
  same("season", &Shape::season);
  same("lookback", &Shape::lookback);
  same("width", &Shape::width);
  same("nets", &Shape::nets);
  same("metric", &Shape::metric);
  same("local", &Shape::local);
  same("codes", &Shape::codes);
  settings.shape.codes = saved.shape.codes;  // which the reading needs
}

void check_settings(const Settings& settings, bool has_future, bool resumed) {
  insist(!settings.columns.time.empty(), option("time") +
                                             " is needed: the column of dates or step numbers. If "
                                             "the table has a column for each time, give " +
                                             option("wide"));
  insist(!settings.columns.target.empty(), option("target") + " is needed: the column to forecast");
  insist(settings.horizon > 0 || has_future, "give " + option("horizon") + ", or a " +
                                                 &csv::Wording::future +
                                                 " with the rows to forecast");
  insist(settings.epochs > 0 || resumed, option("epochs") + " must be at least 1");
  insist(!settings.pooled || !resumed,
         option("pooled") +
             " compares nets that are trained afresh, so it cannot go with saved models");
  insist(settings.origins == 0 || !resumed,
         option("cross-validate") + " cannot go with saved models, which have seen the later rows");
  for (const double level : settings.quantiles) {
    insist(level > 0 && level < 1, "each of " + option("quantiles") +
                                       " must be above 0 and below 1, such as 0.05,0.5,0.95");
  }
}

/// The table must have the saved models' step. Folders may hold the commonest distance in its
/// place, and times such as 202453 as plain numbers.
void align(State& state, const Input& input) {
  const Calendar& calendar = input.calendar();
  bool same = state.step == calendar.step();
  if (!same) {
    const auto near = [&](std::int64_t step) {
      return state.step == step ||
             (input.history.time_style.is_calendar() && 5 * std::abs(state.step - step) < step);
    };
    same = near(calendar.step()) || near(input.calendars.commonest_distance);
    for (Profile& profile : state.profiles) {
      const auto date = as_date(profile.last_time, input);
      profile.last_time = date.value_or(profile.last_time);
      same |= date.has_value();
    }
  }
  insist(same, "a step of this table is " + calendar.describe() +
                   ", unlike the saved models'. Give their " + option("step") +
                   " if its rows are too few to tell or you gave another, or train new models");
  state.step = calendar.step();
}

/// Completes the settings, and checks them.
void settle(Settings& settings, bool has_future, const Models* earlier) {
  if (earlier != nullptr) inherit(settings, earlier->state, has_future);
  if (settings.reading.wide && settings.columns.time.empty()) settings.columns.time = "time";
  if (settings.reading.wide && settings.columns.target.empty()) settings.columns.target = "value";
  check_settings(settings, has_future, earlier != nullptr);
  std::ranges::sort(settings.quantiles);
  settings.quantiles.erase(std::ranges::unique(settings.quantiles).begin(),
                           settings.quantiles.end());
}

std::unique_ptr<Input> read_input(const Settings& settings, const TableSource& history,
                                  const TableSource& future) {
  csv::Columns columns = settings.columns;
  csv::Options options = settings.reading;
  options.on_progress = [&](std::uint64_t) { check_stop(settings); };
  std::map<csv::Key, FoundCodes> codes;
  options.before_merging = [&](csv::Series& series, std::size_t width) {
    if (settings.shape.codes != Codes::Keep) codes[series.key] = take_out_codes(series, width);
  };
  csv::Table past = history(columns, options);
  options.before_merging = {};
  std::optional<csv::Table> plan;
  columns.target.clear();
  if (future) plan = future(columns, future_options(options, past));
  auto input = std::make_unique<Input>(std::move(past), std::move(plan), settings);
  input->merged_codes = std::move(codes);
  return input;
}

}  // namespace

Answer run(Settings settings, const TableSource& history, const TableSource& future,
           const Models* earlier) {
  settle(settings, static_cast<bool>(future), earlier);
  Answer answer;
  answer.settings = settings;
  std::unique_ptr<Input> read = read_input(settings, history, future);
  check_stop(settings);
  if (settings.origins > 0) answer.validation = cross_validate(settings, *read);
  answer.input = std::move(read);
  const Input& input = *answer.input;

  State& state = answer.models.state;
  if (earlier != nullptr) {
    state = earlier->state;
    align(state, input);
    if (settings.epochs > 0) state.common.regressed = spread(0, input.features(), input.features());
  } else {
    state = first_state(settings, input);
  }
  state.format = format_of(settings, input, earlier != nullptr);
  answer.results = train_and_forecast(settings, input, earlier, answer.models);
  leave_unrecorded_rows_empty(input, answer.results);

  answer.forecasts = forecasts_sheet(settings.quantiles, answer.results);
  answer.series = series_sheet(answer.outcome());
  answer.remarks = remarks_on(answer.outcome());
  if (settings.origins > 0) answer.remarks.notes.emplace_back(answer.validation.summary);
  return answer;
}

Answer validate(Settings settings, const TableSource& history) {
  settle(settings, false, nullptr);
  std::unique_ptr<Input> input = read_input(settings, history, {});
  Answer answer;
  answer.settings = settings;
  answer.validation = cross_validate(settings, *input);
  answer.input = std::move(input);
  answer.remarks.warnings = answer.validation.warnings;
  answer.remarks.notes.emplace_back(answer.validation.summary);
  return answer;
}

}  // namespace forecast

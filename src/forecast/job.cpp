#include "forecast/job.hpp"

#include <utility>

#include "forecast/models/defaults.hpp"
#include "forecast/reading/files.hpp"
#include "forecast/report/report.hpp"
#include "forecast/steps.hpp"

namespace forecast {
namespace {

void require(bool holds, const std::string& fault) {
  if (!holds) throw std::runtime_error(fault);
}

/// What was not given comes from the saved models, and what was given must fit them.
void inherit(Settings& settings, const State& saved) {
  csv::Columns& columns = settings.columns;
  if (columns.keys.empty()) columns.keys = saved.columns.keys;
  if (columns.time.empty()) columns.time = saved.columns.time;
  if (columns.target.empty()) columns.target = saved.columns.target;
  if (columns.features.empty()) columns.features = saved.columns.features;
  if (settings.horizon == 0 && settings.future.empty()) settings.horizon = saved.horizon;
  inherit_format(settings, saved.format);
  for (const Profile& profile : saved.profiles) note_padding(profile.key, settings.reading);

  const auto same_names = [](const char* flag, const csv::Key& given, const csv::Key& had) {
    require(std::ranges::equal(given, had, {}, csv::folded, csv::folded),
            std::string(flag) + " differs from the saved models', which is " +
                csv::shown(csv::label(had)) + ". Leave it out, or train new models");
  };
  same_names("--id", columns.keys, saved.columns.keys);
  same_names("--target", {columns.target}, {saved.columns.target});
  same_names("--features", columns.features, saved.columns.features);
  const auto same = [&](const char* flag, auto Shape::* field) {
    require(
        settings.shape.*field == Shape{}.*field || settings.shape.*field == saved.shape.*field,
        std::string(flag) + " differs from the saved models'. Leave it out, or train new models");
  };
  same("--model", &Shape::model);
  same("--season", &Shape::season);
  same("--lookback", &Shape::lookback);
  same("--width", &Shape::width);
  same("--nets", &Shape::nets);
  same("--metric", &Shape::metric);
  same("--local", &Shape::local);
}

void check(const Settings& settings) {
  require(!settings.columns.time.empty(),
          "--time is needed: the column of dates or step numbers. If the table has a column "
          "for each time, give --wide");
  require(!settings.columns.target.empty(), "--target is needed: the column to forecast");
  require(settings.horizon > 0 || !settings.future.empty(),
          "give --horizon, or a --future file with the rows to forecast");
  require(settings.epochs > 0 || !settings.resume.empty(), "--epochs must be at least 1");
  require(!settings.pooled || settings.resume.empty(),
          "--pooled compares nets that are trained afresh, so it cannot go with saved models");
  for (const double level : settings.quantiles) {
    require(level > 0 && level < 1,
            "each of --quantiles must be above 0 and below 1, such as 0.05,0.5,0.95");
  }
}

void check_overwriting(const Settings& settings) {
  for (const char* name : {"forecasts.csv", "models.csv"}) {
    for (const auto& path : {settings.history, settings.future}) {
      std::error_code absent;
      require(!std::filesystem::equivalent(path, settings.out / name, absent),
              path.string() + " would be overwritten. Choose another --out");
    }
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
  require(same, "a step of this table is " + calendar.describe() +
                    ", unlike the saved models'. Give --step if its rows are too few to tell, or "
                    "train new models");
  state.step = calendar.step();
}

}  // namespace

void settle(Settings& settings, const State& saved) {
  if (!settings.resume.empty()) inherit(settings, saved);
  if (settings.reading.wide && settings.columns.time.empty()) settings.columns.time = "time";
  if (settings.reading.wide && settings.columns.target.empty()) settings.columns.target = "value";
  check(settings);
  std::ranges::sort(settings.quantiles);
  settings.quantiles.erase(std::ranges::unique(settings.quantiles).begin(),
                           settings.quantiles.end());
}

std::vector<Result> solve(const Settings& settings, const Input& input, const Restore& restore,
                          Models& models) {
  State& state = models.state;
  const Shape shape = complete_shape(settings, input);
  if (!settings.resume.empty()) {
    align(state, input);
  } else {
    state = {input.history.columns, shape, settings.horizon > 0 ? settings.horizon : shape.reach,
             input.calendar().step()};
  }
  state.format = format_of(settings, input);
  return train_and_forecast(settings, input, restore, models);
}

Restore restore_from(const SavedFolder& folder) {
  return [&folder](const std::string& file, const Design& design, const Settings& settings,
                   std::size_t slots, std::size_t saved) {
    return folder.load(
        file, [&](const auto& path) { return Nets::make(design, settings, slots, saved, path); });
  };
}

std::vector<NamedNets> nets_of(const Models& models) {
  std::vector<NamedNets> nets{{lag_file, models.lag_nets.get()},
                              {feature_file, models.feature_nets.get()}};
  if (models.pool) {
    models.pool->for_each_fleet(
        [&](const std::string& file, const Nets& own) { nets.push_back({file, &own}); });
  }
  return nets;
}

std::string run(Settings settings) {
  Models models;
  SavedFolder folder;
  if (!settings.resume.empty()) models.state = folder.open(settings.resume);
  settle(settings, models.state);
  check_overwriting(settings);
  apps::Output output(settings.out, is_output_file);

  const Input input = read_input(settings);
  const std::vector<Result> results = solve(settings, input, restore_from(folder), models);

  const Outcome outcome{settings, input, models.state, results};
  const Report report(outcome);
  write_forecasts(outcome, output.open("forecasts.csv"));
  write_models(outcome, output.open("models.csv"));
  output.write("report.html", report.html());
  save_and_commit(settings, models.state, nets_of(models), output);
  return report.text();
}

}  // namespace forecast

#include "forecast/job.hpp"

#include <map>
#include <numeric>
#include <utility>

#include "forecast/models/defaults.hpp"
#include "forecast/models/pooled.hpp"
#include "forecast/reading/files.hpp"
#include "forecast/report/report.hpp"
#include "forecast/saved/folder.hpp"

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
    same = state.step == input.calendars.commonest_distance ||
           (input.history.time_style.is_calendar() &&
            5 * std::abs(state.step - calendar.step()) < calendar.step());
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

/// Matches series to saved ones by key, and gives the others new slots.
std::vector<Result> assign_slots(const Input& input, std::vector<Profile>& profiles) {
  std::map<csv::Key, std::size_t> saved;
  // Saved keys may be several spellings of one. The nets that have seen the latest rows go on.
  const auto merit = [&](std::size_t slot) {
    return std::pair(profiles[slot].status == Status::Ok, profiles[slot].last_time);
  };
  for (std::size_t slot = 0; slot < profiles.size(); ++slot) {
    for (std::string& part : profiles[slot].key) part = csv::normal_key(part);
    std::size_t& best = saved.try_emplace(profiles[slot].key, slot).first->second;
    if (merit(slot) > merit(best)) best = slot;
  }
  std::vector<Result> results(input.sources.size());
  for (std::size_t k = 0; k < results.size(); ++k) {
    const auto match = saved.find(input.sources[k].key());
    results[k].slot = match != saved.end() ? match->second : profiles.size();
    if (match == saved.end()) profiles.push_back({.key = input.sources[k].key()});
  }
  return results;
}

/// A recurrent net reads a season at each of its steps, if the window holds whole seasons. It takes
/// at most 32 steps, which bounds its time and memory.
Design lag_design(const Shape& shape) {
  const bool seasons = shape.lookback % shape.season == 0;
  std::size_t steps = std::min<std::size_t>(shape.lookback / (seasons ? shape.season : 1), 32);
  while (shape.lookback % steps != 0) --steps;
  return {shape.model, shape.lookback, shape.width,
          shape.reach, shape.nets,     shape.model == Model::Mlp ? 1 : steps};
}

void make_nets(Models& models, const Settings& settings, std::size_t features, std::size_t saved,
               const SavedFolder& folder) {
  const Shape& shape = models.state.shape;
  const std::size_t slots = models.state.profiles.size();
  models.lag_nets = folder.load(lag_file, [&](const auto& path) {
    return Nets::make(lag_design(shape), settings, slots, saved, path);
  });
  if (features == 0) return;
  const Design design{Model::Mlp, features, shape.width, 1, shape.nets};
  models.feature_nets = folder.load(feature_file, [&](const auto& path) {
    return Nets::make(design, settings, slots, saved, path);
  });
}

/// Threads take batches of 16 series, which fill the widest SIMD register. Series of like length
/// share one, since a register is busy until its longest series is done.
void train_and_forecast(const Settings& settings, const Input& input, Models& models,
                        std::span<Result> results) {
  constexpr std::size_t size = 16;
  std::vector<std::size_t> steps(results.size());
  std::ranges::transform(input.sources, steps.begin(),
                         [&](const Source& source) { return input.span(source).steps; });
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t k) { return std::pair(steps[k], k); });

  Progress progress(settings, settings.epochs > 0 ? "Training" : "Forecast",
                    static_cast<double>(order.size()), "series");
  in_parallel(settings, (order.size() + size - 1) / size, [&](std::size_t batch) {
    const auto positions =
        std::span(order).subspan(batch * size, std::min(size, order.size() - batch * size));
    Batch(settings, input, models, positions, results).run();
    progress.advance(static_cast<double>(positions.size()));
  });
  progress.finish();
}

}  // namespace

std::string run(Settings settings) {
  Models models;
  State& state = models.state;
  const bool resumes = !settings.resume.empty();
  SavedFolder folder;
  if (resumes) {
    state = folder.open(settings.resume);
    inherit(settings, state);
  }
  if (settings.reading.wide && settings.columns.time.empty()) settings.columns.time = "time";
  if (settings.reading.wide && settings.columns.target.empty()) settings.columns.target = "value";
  check(settings);
  apps::Output output(settings.out, is_output_file);

  const Input input = read_input(settings);
  const Shape shape = complete_shape(settings, input);
  if (resumes) {
    align(state, input);
  } else {
    state = {input.history.columns, shape, settings.horizon > 0 ? settings.horizon : shape.reach,
             input.calendar().step()};
  }
  state.format = format_of(settings, input);

  const std::size_t saved = state.profiles.size();
  std::vector<Result> results = assign_slots(input, state.profiles);
  make_nets(models, settings, input.features(), saved, folder);
  train_and_forecast(settings, input, models, results);
  if (settings.pooled) Pooled(settings, input, state.shape).compare(results);

  const Outcome outcome{settings, input, state, results};
  const Report report(outcome);
  write_forecasts(outcome, output.open("forecasts.csv"));
  write_models(outcome, output.open("models.csv"));
  output.write("report.html", report.html());
  const std::vector<NamedNets> nets{{lag_file, models.lag_nets.get()},
                                    {feature_file, models.feature_nets.get()}};
  save_and_commit(settings, state, nets, output);
  return report.text();
}

}  // namespace forecast

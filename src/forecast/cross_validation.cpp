#include "forecast/cross_validation.hpp"

#include "forecast/models/defaults.hpp"
#include "forecast/models/series.hpp"
#include "forecast/models/training.hpp"
#include "forecast/report/warnings.hpp"
#include "forecast/work.hpp"
#include "support/text.hpp"
#include "table/text.hpp"

namespace forecast {
namespace {

/// The target at a step after the series' first row.
float actual_at(const Input& input, const Source& source, std::int64_t step) {
  const std::vector<std::int64_t>& times = source.history->times;
  const auto index = [&](std::int64_t time) { return source.calendar->index(time); };
  const auto row = std::ranges::lower_bound(times, step, {}, index);
  if (row == times.end() || index(*row) != step)
    return input.layout.absent == Absent::Zero ? 0 : gap;
  return source.history
      ->values[static_cast<std::size_t>(row - times.begin()) * input.history.width];
}

/// One series' rows from all origins.
struct Gathered {
  std::vector<CrossValidation::Row> rows;
  std::vector<float> actual;
};

void gather(const Input& input, std::size_t k, const Result& result, Gathered& gathered,
            Result& all) {
  const Source& source = input.sources[k];
  for (std::size_t i = 0; i < result.forecasts.size() && source.span.steps > 0; ++i) {
    const std::int64_t step =
        source.calendar->open_after(source.span.origin, static_cast<std::int64_t>(i) + 1);
    const float actual = actual_at(input, source, step);
    if (!known(actual) || !known(result.forecasts[i].value) ||
        std::ranges::count(all.codes.target, actual) > 0)
      continue;
    gathered.rows.push_back({k, source.span.origin, step});
    gathered.actual.push_back(actual);
    all.forecasts.push_back(result.forecasts[i]);
    const std::size_t levels = result.quantiles.size() / result.forecasts.size();
    std::ranges::copy(std::span(result.quantiles).subspan(i * levels, levels),
                      std::back_inserter(all.quantiles));
  }
}

/// From all rows, since a code may first occur after an origin.
void find_codes(const Settings& settings, const State& state, const Input& input,
                std::span<Result> all) {
  in_parallel(settings, all.size(), [&](std::size_t k) {
    all[k].codes =
        Series(input, input.sources[k], state.shape, state.common, nullptr, false).codes();
  });
}

std::string summary_of(const Settings& settings, Metric metric, std::span<const Result> results,
                       std::span<const float> actual) {
  Mean error, covered;
  for (auto value = actual.begin(); const Result& result : results) {
    for (const Forecast& forecast : result.forecasts) {
      error.add(penalty(metric, forecast.value, *value));
      covered.add(forecast.lower <= *value && *value <= forecast.upper);
      ++value;
    }
  }
  return "Cross-validation: " + csv::counted(actual.size(), "forecast") + " from " +
         csv::counted(settings.origins, "origin") + ". Their " + name(metric) + " is " +
         apps::number(score(metric, error), 4) + ", and the 80% interval covers " +
         apps::fixed(100 * covered.value(), 0) + "%.";
}

}  // namespace

CrossValidation cross_validate(Settings settings, Input& input) {
  if (settings.horizon == 0) settings.horizon = usual_horizon(input);
  settings.pooled = false;
  std::vector<Gathered> gathered(input.sources.size());
  std::vector<Result> all(input.sources.size());
  const State whole = first_state(settings, input);
  find_codes(settings, whole, input, all);
  for (std::size_t origin = settings.origins; origin > 0; --origin) {
    input.rewind(origin * settings.horizon, settings.horizon);
    if (input.known_rows() == 0) {
      throw csv::Error("no series has rows " + csv::counted(origin * settings.horizon, "step") +
                       " before its end. Lower " + csv::option("cross-validate") + " or " +
                       csv::option("horizon"));
    }
    Models models{first_state(settings, input)};
    const std::vector<Result> results = train_and_forecast(settings, input, nullptr, models);
    for (std::size_t k = 0; k < results.size(); ++k)
      gather(input, k, results[k], gathered[k], all[k]);
    input.restore();
  }
  CrossValidation found{.sheet = forecasts_sheet(settings.quantiles, all)};
  SheetColumn actual{input.history.columns.target};
  for (const Gathered& one : gathered) {
    found.rows.insert(found.rows.end(), one.rows.begin(), one.rows.end());
    actual.numbers.insert(actual.numbers.end(), one.actual.begin(), one.actual.end());
  }
  if (found.rows.empty())
    throw csv::Error("no target is known after the origins of " + csv::option("cross-validate"));
  found.summary = summary_of(settings, whole.shape.metric, all, actual.numbers);
  found.warnings = Warnings({settings, input, whole, all}).all;
  while (std::ranges::count(found.sheet, actual.name, &SheetColumn::name) > 0) actual.name += '_';
  found.sheet.insert(found.sheet.begin(), std::move(actual));
  return found;
}

}  // namespace forecast

#include "forecast/models/defaults.hpp"

#include "forecast/models/history.hpp"
#include "forecast/models/scale.hpp"
#include "forecast/models/seasons.hpp"

namespace forecast {
namespace {

std::size_t percentile(std::vector<std::size_t> values, std::size_t percent) {
  if (values.empty()) return 1;
  std::ranges::sort(values);
  return values[values.size() * percent / 100];
}

/// The season in a sample of the series, beyond those that `shape` already gives them.
std::size_t further_season(const Input& input, const Shape& shape, std::size_t typical_steps) {
  constexpr std::size_t most_steps = 4000;
  std::vector<std::vector<float>> rests;
  const std::size_t most =
      std::clamp<std::size_t>(20'000 / std::min(typical_steps, most_steps), 4, 64);
  for (const std::size_t k : spread(0, input.sources.size(), most)) {
    if (input.sources[k].calendar->step() != input.calendar().step()) continue;
    const Timeline timeline = since_launch(Timeline(input, input.sources[k]));
    if (timeline.target.size() < 8) continue;
    const Scale scale = Scale::of_target(timeline.target, shape.season);
    std::vector<float> rest(timeline.target.size());
    std::ranges::transform(timeline.target, rest.begin(),
                           [&](float x) { return scale.forward(x); });
    const Seasons seasons = seasons_of(timeline, shape, true);
    const Decomposition found = decompose(rest, seasons);
    for (std::size_t i = 0; i < seasons.size(); ++i) {
      for (std::size_t t = 0; t < rest.size(); ++t)
        rest[t] -= found.patterns[i][seasons[i].slot[t]];
    }
    rests.emplace_back(rest.end() - static_cast<std::ptrdiff_t>(std::min(rest.size(), most_steps)),
                       rest.end());
  }
  return detect_season(rests);
}

}  // namespace

Shape complete_shape(const Settings& settings, const Input& input) {
  std::vector<std::size_t> lengths;
  std::vector<std::size_t> reaches;
  for (const Source& source : input.sources) {
    const std::size_t steps = source.span.steps;
    if (steps == 0) continue;
    lengths.push_back(steps);
    const auto ahead = input.steps_ahead(source);
    if (!ahead.empty()) reaches.push_back(ahead.back());
  }
  const std::size_t typical_steps = percentile(lengths, 50);

  Shape shape = settings.shape;
  if (shape.model == Model::Default) shape.model = Model::Mlp;
  if (shape.metric == Metric::Default) shape.metric = Metric::Mae;
  const auto fill = [](std::size_t& field, std::size_t value) {
    field = field > 0 ? field : value;
  };
  // A few series that stopped long ago should not set the size of every net.
  shape.reach =
      std::min(settings.horizon > 0 ? settings.horizon : percentile(reaches, 90), limits::reach);
  fill(shape.season, input.calendar().season());
  if (shape.season == 0) shape.season = further_season(input, {.season = 1}, typical_steps);
  if (shape.season > 1) {
    const std::size_t second = further_season(input, shape, typical_steps);
    const auto near = [&](const Cycle& cycle) {
      return std::abs(cycle.steps / static_cast<double>(second) - 1) < 0.05;
    };
    if (shape.season % second != 0 && std::ranges::none_of(input.calendar().cycles(), near))
      shape.second_season = second;
  }
  std::size_t lookback = std::clamp<std::size_t>(7 * shape.season, 12, 168);
  lookback = std::clamp<std::size_t>(typical_steps / 4, 4, lookback);
  fill(shape.lookback, lookback >= shape.season ? lookback - lookback % shape.season : lookback);
  fill(shape.width, std::clamp<std::size_t>(shape.reach, 8, 48));
  fill(shape.nets, 1);
  return shape;
}

}  // namespace forecast

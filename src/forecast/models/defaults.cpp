#include "forecast/models/defaults.hpp"

#include "forecast/models/codes.hpp"
#include "forecast/models/history.hpp"
#include "forecast/models/scale.hpp"
#include "forecast/models/seasons.hpp"

namespace forecast {
namespace {

constexpr std::size_t most_steps = 4000;  // of a series, in the search for a season

std::size_t lookback_of(std::size_t season, std::size_t steps) {
  const std::size_t most =
      std::clamp<std::size_t>(steps / 4, 4, std::clamp<std::size_t>(7 * season, 12, 168));
  return most >= season ? most - most % season : most;
}

std::size_t percentile(std::vector<std::size_t> values, std::size_t percent) {
  if (values.empty()) return 1;
  std::ranges::sort(values);
  return values[values.size() * percent / 100];
}

/// The season in these series, beyond those that `shape` already gives them.
std::size_t further_season(std::span<const Timeline> sample, const Shape& shape) {
  std::vector<std::vector<float>> rests;
  for (const Timeline& timeline : sample) {
    if (timeline.target.size() < 2 * shape.season) continue;  // the rest still holds that season
    const Scale scale = Scale::of_target(timeline.target, shape.season, true);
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

/// Adds a series from its launch on and without its codes, if that leaves enough of it.
void add_to_sample(Timeline timeline, const Shape& shape, std::vector<Timeline>& sample) {
  if (timeline.target.size() < 8) return;
  if (shape.codes != Codes::Keep) take_out_codes(timeline, {});
  const auto launch =
      std::ranges::find_if(timeline.target, [](float x) { return known(x) && x != 0; });
  if (timeline.target.end() - launch < 8) return;
  timeline.drop_first(static_cast<std::size_t>(launch - timeline.target.begin()));
  timeline.features = {};
  sample.push_back(std::move(timeline));
}

/// `season` is 0 if it has yet to be found.
Rhythm rhythm_of(std::span<const Timeline> sample, const Calendar& calendar, std::size_t season,
                 std::size_t steps) {
  Rhythm found{season > 0 ? season : further_season(sample, {.season = 1})};
  if (found.season > 1) {
    const std::size_t second = further_season(sample, {.season = found.season});
    const auto is_near = [&](const Cycle& cycle) {
      return std::abs(cycle.steps / static_cast<double>(second) - 1) < 0.05;
    };
    if (found.season % second != 0 && std::ranges::none_of(calendar.cycles(), is_near))
      found.second_season = second;
  }
  found.lookback = lookback_of(found.season, steps);
  return found;
}

}  // namespace

std::size_t usual_horizon(const Input& input) {
  std::vector<std::size_t> reaches;
  for (const Source& source : input.sources) {
    const auto ahead = input.steps_ahead(source);
    if (source.span.steps > 0 && !ahead.empty()) reaches.push_back(ahead.back());
  }
  return percentile(reaches, 90);
}

Shape complete_shape(const Settings& settings, const Input& input) {
  std::vector<std::size_t> lengths;
  for (const Source& source : input.sources) {
    if (source.span.steps > 0) lengths.push_back(source.span.steps);
  }
  const std::size_t typical_steps = percentile(lengths, 50);

  Shape shape = settings.shape;
  if (shape.model == Model::Default) shape.model = Model::Mlp;
  if (shape.metric == Metric::Default) shape.metric = Metric::Mae;
  if (shape.codes == Codes::Default) shape.codes = Codes::Gap;
  const auto fill = [](std::size_t& field, std::size_t value) {
    field = field > 0 ? field : value;
  };
  const Calendar& calendar = input.calendar();
  fill(shape.season, calendar.season());
  std::size_t reach = usual_horizon(input);
  if (shape.local) {  // the nets' shape follows from no series' rows
    shape.own_season = shape.season == 0, shape.own_lookback = shape.lookback == 0;
    fill(shape.lookback, lookback_of(shape.own_season ? 12 : shape.season, limits::steps));
    fill(shape.season, 1);
    reach = std::clamp<std::size_t>(shape.season, 12, 48);
  } else {
    std::vector<Timeline> sample;
    const std::size_t most =
        std::clamp<std::size_t>(20'000 / std::min(typical_steps, most_steps), 4, 64);
    for (const std::size_t k : spread(0, input.sources.size(), most)) {
      if (input.sources[k].calendar->step() == calendar.step())
        add_to_sample(Timeline(input, input.sources[k]), shape, sample);
    }
    const Rhythm rhythm = rhythm_of(sample, calendar, shape.season, typical_steps);
    rhythm.apply_to(shape);
    fill(shape.lookback, rhythm.lookback);
  }
  shape.reach = std::min(settings.horizon > 0 ? settings.horizon : reach, limits::reach);
  fill(shape.width, std::clamp<std::size_t>(shape.reach, 8, 48));
  fill(shape.nets, 1);
  return shape;
}

Rhythm own_rhythm(const Timeline& timeline, const Shape& shape) {
  if (!shape.local) return {};
  std::vector<Timeline> sample;
  add_to_sample(timeline, shape, sample);
  Rhythm own = rhythm_of(sample, *timeline.calendar, shape.own_season ? 0 : shape.season,
                         timeline.target.size());
  own.lookback = shape.own_lookback ? std::min(own.lookback, shape.lookback) : 0;
  return own;
}

}  // namespace forecast

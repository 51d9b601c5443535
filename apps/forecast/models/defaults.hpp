// Fills in what the user left open of the models' shape.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "forecast/reading/timeline.hpp"
#include "forecast/settings.hpp"

namespace forecast {

inline std::size_t percentile(std::vector<std::size_t> values, std::size_t percent) {
  if (values.empty()) return 1;
  std::ranges::sort(values);
  return values[values.size() * percent / 100];
}

/// The shortest lag at which the series' step-to-step changes repeat nearly as well as at any, over
/// a sample of the series; 1 if they do not repeat.
inline std::size_t detect_season(const Input& input, std::size_t typical_steps) {
  constexpr std::size_t sample = 64;
  std::vector<Mean> correlation(std::min<std::size_t>(typical_steps / 3, 400) + 1);
  for (std::size_t k = 0; k < input.sources.size(); k += input.sources.size() / sample + 1) {
    std::vector<float> change = Timeline(input, input.sources[k]).target;
    if (change.size() < 3) continue;
    for (std::size_t t = 0; t + 1 < change.size(); ++t) change[t] = change[t + 1] - change[t];
    change.pop_back();
    Mean drift;
    for (const float value : change) drift.add(value);
    const auto covariance = [&](std::size_t lag) {
      Mean product;
      for (std::size_t t = lag; t < change.size(); ++t) {
        product.add((change[t] - drift.value()) * (change[t - lag] - drift.value()));
      }
      return product.value();
    };
    const double variance = covariance(0);
    for (std::size_t lag = 2; lag < correlation.size() && 3 * lag <= change.size(); ++lag) {
      correlation[lag].add(covariance(lag) / variance);
    }
  }
  const auto strength = [&](std::size_t lag) { return correlation[lag].value_or(0); };
  // A smooth series is like itself at every short lag, so its season must follow an unlike one.
  std::size_t first = 2;
  if (correlation.size() > 3 && strength(2) > 0 && strength(3) > 0) {
    while (first < correlation.size() && strength(first) >= 0) ++first;
  }
  std::size_t best = 1;
  for (std::size_t lag = first; lag < correlation.size(); ++lag) {
    const double chance =
        4 / std::sqrt(correlation[lag].count * static_cast<double>(typical_steps) + 1);
    if (strength(lag) > std::max({0.15, chance, strength(best)})) best = lag;
  }
  for (std::size_t lag = first; lag < best; ++lag) {
    if (best % lag == 0 && strength(lag) > 0.7 * strength(best)) return lag;
  }
  return best;
}

inline Shape complete_shape(const Settings& settings, const Input& input) {
  std::vector<std::size_t> lengths;
  std::vector<std::size_t> reaches;
  for (const Source& source : input.sources) {
    const std::size_t steps = input.span(source).steps;
    if (steps == 0) continue;
    lengths.push_back(steps);
    const auto ahead = input.steps_ahead(source);
    if (!ahead.empty()) reaches.push_back(ahead.back());
  }
  const std::size_t typical_steps = percentile(lengths, 50);

  Shape shape = settings.shape;
  if (shape.model == Model::Default) shape.model = Model::Mlp;
  const auto fill = [](std::size_t& field, std::size_t value) {
    field = field > 0 ? field : value;
  };
  // A few series that stopped long ago should not set the size of every net.
  shape.reach =
      std::min(settings.horizon > 0 ? settings.horizon : percentile(reaches, 90), limits::reach);
  fill(shape.season, input.calendar().season());
  if (shape.season == 0) shape.season = detect_season(input, typical_steps);
  std::size_t lookback = std::clamp<std::size_t>(7 * shape.season, 12, 168);
  lookback = std::clamp<std::size_t>(typical_steps / 4, 4, lookback);
  fill(shape.lookback, lookback >= shape.season ? lookback - lookback % shape.season : lookback);
  fill(shape.width, std::clamp<std::size_t>(shape.reach, 8, 48));
  fill(shape.nets, 1);
  return shape;
}

}  // namespace forecast

// What the models keep, as JSON, and its checks.
#pragma once

#include <nlohmann/json.hpp>

#include "forecast/saved/state.hpp"

namespace forecast {

inline void to_json(nlohmann::json& json, const Mean& mean) { json = {mean.sum, mean.count}; }
inline void from_json(const nlohmann::json& json, Mean& mean) { mean = {json.at(0), json.at(1)}; }
inline void to_json(nlohmann::json& json, const Scale& s) { json = {s.knee, s.mean, s.deviation}; }
inline void from_json(const nlohmann::json& json, Scale& s) {
  s = {json.at(0), json.at(1), json.at(2)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, model, season, lookback, reach, width, nets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gains, level, season)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Backtest, rows, scaled, error, blend_error, by_step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, key, status, last_time, epochs, target, features,
                                   relevance, effect_unit, gains, input_unit, output_unit, backtest)

inline void require(bool holds, const std::string& fault) {
  if (!holds) throw std::runtime_error(fault);
}

inline void check(const State& state) {
  const Shape& shape = state.shape;
  const auto within = [](std::size_t value, std::size_t most) {
    return value >= 1 && value <= most;
  };
  require(shape.model >= Model::Mlp && shape.model <= Model::Lstm &&
              within(shape.season, limits::season) && within(shape.lookback, limits::lookback) &&
              within(shape.reach, limits::reach) && within(shape.width, limits::width) &&
              within(shape.nets, limits::nets) && state.horizon <= limits::horizon,
          "the models' shape is out of range");
}

inline void check(const Profile& profile, const State& state) {
  require(profile.status >= Status::Ok && profile.status <= Status::NoData, "unknown status");
  if (profile.status != Status::Ok) return;
  std::size_t features = 0;
  for (const csv::Encoding& encoding : state.format.encodings) features += encoding.columns();
  require(profile.features.size() == features && profile.relevance.size() == features,
          "the number of features differs from line 1's");
  const auto spreads = [](const Scale& scale) { return scale.deviation > 0; };
  require(spreads(profile.target) && std::ranges::all_of(profile.features, spreads) &&
              std::min({profile.effect_unit, profile.input_unit, profile.output_unit}) > 0,
          "a scale is not positive");
}

inline void write_shared(const State&, nlohmann::json&) {}
inline void read_shared(const nlohmann::json&, State&) {}
inline void add_profile(const nlohmann::json& line, State& state) {
  check(state.profiles.emplace_back(line.get<Profile>()), state);
}

}  // namespace forecast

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

inline void to_json(nlohmann::json& json, const Shape& s) {
  json = {{"model", s.model},
          {"season", s.season},
          {"lookback", s.lookback},
          {"reach", s.reach},
          {"width", s.width},
          {"nets", s.nets},
          {"second_season", s.second_season},
          {"metric", s.metric},
          {"local", s.local}};
}
inline void from_json(const nlohmann::json& json, Shape& s) {
  s = {json.at("model"),
       json.at("season"),
       json.at("lookback"),
       json.at("reach"),
       json.at("width"),
       json.at("nets"),
       json.value("second_season", std::size_t{0}),
       json.value("metric", Metric::Mae),
       json.value("local", false)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gains, level, season, long_season, slope, damping, drift, unused,
                                   robust, first_cycle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Backtest, rows, scaled, error, blend_error, by_step, covered,
                                   bias, actual)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, key, status, last_time, epochs, chosen_on, target,
                                   features, relevance, effect_unit, gains, input_unit, output_unit,
                                   backtest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Consensus, odds, most_evidence, evidence_per_horizon, widening,
                                   quantiles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identities, shared, features, constant)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PoolShape, lookbacks, width, effect_nets, effect_width, cycles,
                                   identities, level, never_negative, new_series_miss)

/// A line of version 1 with today's fields, at the values that give its forecasts.
inline nlohmann::json upgraded(nlohmann::json line) {
  if (line.contains("chosen_on")) return line;
  const nlohmann::json& old = line.at("gains");
  const Gains gains{.level = old.at("level"), .season = old.at("season"), .first_cycle = true};
  line["gains"] = std::array{gains, gains};
  line["chosen_on"] = 0;
  nlohmann::json& test = line.at("backtest");
  for (const char* key : {"scaled", "error"}) {
    while (test.at(key).size() < method::count) test[key].push_back(Mean{});
  }
  for (const char* key : {"covered", "bias", "actual"}) test[key] = Mean{};
  return line;
}

inline void require(bool holds, const std::string& fault) {
  if (!holds) throw std::runtime_error(fault);
}

inline std::size_t feature_count(const State& state) {
  std::size_t features = 0;
  for (const csv::Encoding& encoding : state.format.encodings) features += encoding.columns();
  return features;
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
  const PoolShape& pool = state.pool;
  const auto below = [](std::size_t end) {
    return [end](std::size_t value) { return value < end; };
  };
  const auto whole = [](const auto& list) {
    return list.empty() || list.size() == Consensus::levels.size();
  };
  require(shape.second_season <= limits::season && shape.metric >= Metric::Mae &&
              shape.metric <= Metric::Mape && pool.lookbacks.size() <= 8 &&
              std::ranges::all_of(pool.lookbacks, below(limits::lookback)) &&
              pool.effect_nets <= limits::nets &&
              std::max(pool.width, pool.effect_width) <= limits::width &&
              std::ranges::all_of(state.consensus.quantiles, whole) &&
              (state.consensus.odds[method::pooled] > 0) == !pool.lookbacks.empty(),
          "the pooled nets' shape is out of range");
  require(pool.lookbacks.empty() ||
              (pool.identities.shared.size() == state.columns.keys.size() &&
               pool.identities.features.size() == feature_count(state) &&
               std::ranges::all_of(pool.identities.constant, below(feature_count(state)))),
          "the pooled nets read other columns than the table has");
}

inline void check(const Profile& profile, const State& state) {
  require(profile.status >= Status::Ok && profile.status <= Status::New, "unknown status");
  if (profile.status != Status::Ok) return;
  const std::size_t features = feature_count(state);
  require(profile.features.size() == features && profile.relevance.size() == features,
          "the number of features differs from line 1's");
  const auto spreads = [](const Scale& scale) { return scale.deviation > 0; };
  require(spreads(profile.target) && std::ranges::all_of(profile.features, spreads) &&
              std::min({profile.effect_unit, profile.input_unit, profile.output_unit}) > 0,
          "a scale is not positive");
}

inline void write_shared(const State& state, nlohmann::json& head) {
  head["consensus"] = state.consensus;
  head["pool"] = state.pool;
}

inline void read_shared(const nlohmann::json& head, State& state) {
  state.consensus = head.value("consensus", Consensus{});
  if (!head.contains("pool")) return;
  const nlohmann::json& pool = head["pool"];
  for (const auto* list :
       {&pool.at("lookbacks"), &pool.at("cycles"), &pool.at("identities").at("constant")}) {
    for (const nlohmann::json& size : *list)
      require(size.is_number_unsigned(), size.dump() + " is not a size");
  }
  pool.get_to(state.pool);
}

inline void add_profile(nlohmann::json line, State& state) {
  Profile& profile = state.profiles.emplace_back(upgraded(std::move(line)).get<Profile>());
  profile.slot = state.profiles.size() - 1;
  check(profile, state);
}

}  // namespace forecast

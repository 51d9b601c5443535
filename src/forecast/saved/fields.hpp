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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, model, season, lookback, reach, width, nets,
                                   second_season, metric, local, own_season, own_lookback, codes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gains, level, season, long_season, slope, damping, drift, unused,
                                   robust)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Backtest, rows, scaled, error, blend_error, surprise, covered,
                                   bias, actual)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rhythm, season, second_season, lookback)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, key, status, last_time, epochs, chosen_on, rhythm,
                                   target, features, relevance, effect_unit, gains, input_unit,
                                   output_unit, backtest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Uncertainty, slopes, quantiles, sales)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Consensus, odds, most_evidence, evidence_per_horizon,
                                   uncertainty)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FeatureValue, column, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Belief, mean, variance)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Common, regressed, read, beliefs, closers, codes, slow_share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identities, shared, features, constant)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PoolShape, lookbacks, width, effect_nets, effect_width, cycles,
                                   identities, level, never_negative, new_series_miss)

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
  require(shape.second_season <= limits::season && shape.metric >= Metric::Mae &&
              shape.metric <= Metric::Mape && pool.lookbacks.size() <= 8 &&
              std::ranges::all_of(pool.lookbacks, below(limits::lookback)) &&
              pool.effect_nets <= limits::nets &&
              std::max(pool.width, pool.effect_width) <= limits::width &&
              state.consensus.blends_pooled() == !pool.lookbacks.empty(),
          "the pooled nets' shape is out of range");
  require(pool.lookbacks.empty() ||
              (pool.identities.shared.size() == state.columns.keys.size() &&
               pool.identities.features.size() == feature_count(state) &&
               std::ranges::all_of(pool.identities.constant, below(feature_count(state)))),
          "the pooled nets read other columns than the table has");
  const std::vector<double>& quantiles = state.consensus.uncertainty.quantiles;
  require(quantiles.empty() || quantiles.size() == Uncertainty::levels.size(),
          "it has another number of quantiles");
  const Common& common = state.common;
  const auto is_column = below(feature_count(state));
  require(std::ranges::all_of(common.regressed, is_column) &&
              std::ranges::all_of(common.read, is_column) &&
              std::ranges::all_of(common.closers, is_column, &FeatureValue::column),
          "the models read other columns than the table has");
}

inline void check(const Profile& profile, const State& state) {
  require(profile.status >= Status::Ok && profile.status <= Status::New, "unknown status");
  if (profile.status != Status::Ok) return;
  const Rhythm& rhythm = profile.rhythm;
  require(std::max(rhythm.season, rhythm.second_season) <= limits::season &&
              rhythm.lookback <= state.shape.lookback,
          "its seasons or lookback are out of range");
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
  head["common"] = state.common;
}

inline void read_shared(const nlohmann::json& head, State& state) {
  const auto check_size = [](const nlohmann::json& size) {
    require(size.is_number_unsigned(), size.dump() + " is not a size");
  };
  const nlohmann::json &pool = head.at("pool"), &common = head.at("common");
  for (const auto* list :
       {&pool.at("lookbacks"), &pool.at("cycles"), &pool.at("identities").at("constant"),
        &common.at("regressed"), &common.at("read")})
    std::for_each(list->begin(), list->end(), check_size);
  for (const nlohmann::json& closer : common.at("closers")) check_size(closer.at("column"));
  head.at("consensus").get_to(state.consensus);
  pool.get_to(state.pool);
  common.get_to(state.common);
}

inline void add_profile(const nlohmann::json& line, State& state) {
  Profile& profile = state.profiles.emplace_back(line.get<Profile>());
  profile.slot = state.profiles.size() - 1;
  check(profile, state);
}

}  // namespace forecast

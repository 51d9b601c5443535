#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "forecast/saved/state.hpp"

namespace csv {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Columns, keys, time, target, features)
}

namespace forecast {

void to_json(nlohmann::json& json, const Mean& mean) { json = {mean.sum, mean.count}; }
void from_json(const nlohmann::json& json, Mean& mean) { mean = {json.at(0), json.at(1)}; }
void to_json(nlohmann::json& json, const Scale& s) { json = {s.knee, s.mean, s.deviation}; }
void from_json(const nlohmann::json& json, Scale& s) { s = {json.at(0), json.at(1), json.at(2)}; }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, model, season, lookback, reach, width, nets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gains, level, season)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Backtest, rows, scaled, error, blend_error, by_step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, key, status, last_time, epochs, target, features,
                                   relevance, effect_unit, gains, input_unit, output_unit, backtest)

namespace {

constexpr int version = 1;

void require(bool holds, const std::string& fault) {
  if (!holds) throw std::runtime_error(fault);
}

void check(const State& state) {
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

void check(const Profile& profile, const State& state) {
  require(profile.status >= Status::Ok && profile.status <= Status::NoData, "unknown status");
  if (profile.status != Status::Ok) return;
  const std::size_t features = state.columns.features.size();
  require(profile.features.size() == features && profile.relevance.size() == features,
          "the number of features differs from line 1's");
  const auto spreads = [](const Scale& scale) { return scale.deviation > 0; };
  require(spreads(profile.target) && std::ranges::all_of(profile.features, spreads) &&
              std::min({profile.effect_unit, profile.input_unit, profile.output_unit}) > 0,
          "a scale is not positive");
}

}  // namespace

void write_state(const State& state, std::ostream& out) {
  out << nlohmann::json{{"version", version},   {"columns", state.columns},
                        {"shape", state.shape}, {"horizon", state.horizon},
                        {"step", state.step},   {"series", state.profiles.size()}}
      << '\n';
  for (const Profile& profile : state.profiles) out << nlohmann::json(profile) << '\n';
}

State read_state(const std::filesystem::path& path) {
  std::ifstream in(path);
  if (!in) {
    throw std::runtime_error("cannot read " + path.string() + ": " +
                             std::generic_category().message(errno) +
                             ". Name the --out folder of an earlier run");
  }
  std::size_t number = 0;
  const auto next = [&] {
    std::string line;
    ++number;
    require(static_cast<bool>(std::getline(in, line)), "the file is cut short");
    return nlohmann::json::parse(line);
  };
  try {
    const nlohmann::json head = next();
    require(head.at("version") == version, "it was written by another version of this program");
    State state{head.at("columns"), head.at("shape"), head.at("horizon"), head.at("step")};
    check(state);
    for (const std::size_t series = head.at("series"); state.profiles.size() < series;) {
      check(state.profiles.emplace_back(next().get<Profile>()), state);
    }
    return state;
  } catch (const std::exception& error) {
    throw std::runtime_error(path.string() + ", line " + std::to_string(number) + ": " +
                             error.what());
  }
}

}  // namespace forecast

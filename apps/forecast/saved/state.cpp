#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "forecast/saved/fields.hpp"
#include "forecast/saved/state.hpp"

namespace csv {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Columns, keys, time, target, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Encoding, levels, percent)
}  // namespace csv

namespace forecast {

namespace {

constexpr int version = 1;

/// Calls visit(key, field of `a`, that of `b`). An enumeration also has its values' names, in
/// order.
template <class Visit>
void for_each_field(auto& a, const Format& b, const Visit& visit) {
  using Names = std::vector<std::string>;
  visit("given_step", a.layout.step, b.layout.step);
  visit("absent", a.layout.absent, b.layout.absent, Names{"", "gap", "zero"});
  visit("origin", a.layout.origin, b.layout.origin, Names{"", "row", "target", "end"});
  visit("dates", a.dates, b.dates,
        Names{"", "day-first", "month-first", "numbers", "months", "weeks", "periods", "excel"});
  visit("decimal", a.decimal, b.decimal, Names{"", "point", "comma"});
  visit("duplicates", a.duplicates, b.duplicates, Names{"", "sum", "mean", "first", "last"});
  visit("wide", a.wide, b.wide);
  visit("text_as_missing", a.text_as_missing, b.text_as_missing);
  visit("skip_undated", a.skip_undated, b.skip_undated);
  visit("skips_hours", a.skips_hours, b.skips_hours);
  visit("encodings", a.encodings, b.encodings);
}

Format default_format(const State& state) {
  return {.encodings = std::vector<csv::Encoding>(state.columns.features.size())};
}

/// A key is left out while it is at its default.
void write_format(const State& state, nlohmann::json& head) {
  for_each_field(state.format, default_format(state),
                 [&](const char* key, const auto& value, const auto& usual, const auto&... names) {
                   if (value == usual) return;
                   if constexpr (sizeof...(names) == 0) {
                     head[key] = value;
                   } else {
                     head[key] = (names.at(static_cast<std::size_t>(value)), ...);
                   }
                 });
}

void read_format(const nlohmann::json& head, State& state) {
  state.format = default_format(state);
  for_each_field(
      state.format, {}, [&]<class T>(const char* key, T& value, const T&, const auto&... names) {
        if (!head.contains(key)) return;
        if constexpr (sizeof...(names) == 0) {
          head.at(key).get_to(value);
        } else {
          const std::vector<std::string>& all = (names, ...);
          const auto found = std::ranges::find(all, head.at(key).template get<std::string>());
          require(found != all.end(), std::string("unknown ") + key);
          value = static_cast<T>(found - all.begin());
        }
      });
  require(state.format.encodings.size() == state.columns.features.size(),
          "each feature needs one encoding");
}

}  // namespace

void write_state(const State& state, std::ostream& out) {
  nlohmann::json head{{"version", version},   {"columns", state.columns},
                      {"shape", state.shape}, {"horizon", state.horizon},
                      {"step", state.step},   {"series", state.profiles.size()}};
  write_format(state, head);
  write_shared(state, head);
  out << head << '\n';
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
    read_format(head, state);
    read_shared(head, state);
    check(state);
    for (const std::size_t series = head.at("series"); state.profiles.size() < series;) {
      add_profile(next(), state);
    }
    return state;
  } catch (const std::exception& error) {
    throw std::runtime_error(path.string() + ", line " + std::to_string(number) + ": " +
                             error.what());
  }
}

}  // namespace forecast

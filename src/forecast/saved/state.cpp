#include <nlohmann/json.hpp>

#include "forecast/saved/fields.hpp"
#include "forecast/saved/lines.hpp"
#include "forecast/saved/old_versions.hpp"
#include "forecast/saved/state_file.hpp"

namespace csv {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Columns, keys, time, target, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Encoding, levels, percent, most_columns)
}  // namespace csv

namespace forecast {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fingerprint, bytes, crc32)

namespace {

constexpr int version = 3;

/// Calls visit(key, field of `a`, that of `b`). An enumeration also has its values' names, in
/// order.
template <class Visit>
void for_each_field(auto& a, const Format& b, const Visit& visit) {
  visit("given_step", a.layout.step, b.layout.step);
  visit("absent", a.layout.absent, b.layout.absent, absent_names);
  visit("origin", a.layout.origin, b.layout.origin, origin_names);
  visit("dates", a.dates, b.dates, csv::date_order_names);
  visit("decimal", a.decimal, b.decimal, csv::decimal_mark_names);
  visit("duplicates", a.duplicates, b.duplicates, csv::duplicates_names);
  visit("timezone", a.timezone, b.timezone);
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
          const auto& all = (names, ...);
          const auto found = std::ranges::find(all, head.at(key).template get<std::string>());
          require(found != all.end(), std::string("unknown ") + key);
          value = static_cast<T>(found - all.begin());
        }
      });
  require(state.format.encodings.size() == state.columns.features.size(),
          "each feature needs one encoding");
  for (const nlohmann::json& encoding : head.value("encodings", nlohmann::json::array())) {
    const nlohmann::json& most = encoding.at("most_columns");
    require(most.is_number_unsigned() && most >= 1, most.dump() + " is not a number of columns");
  }
}

nlohmann::json head_of(const State& state, const NetsFiles& files) {
  nlohmann::json head{{"version", version},   {"columns", state.columns},
                      {"shape", state.shape}, {"horizon", state.horizon},
                      {"step", state.step},   {"series", state.profiles.size()},
                      {"files", files}};
  write_format(state, head);
  write_shared(state, head);
  return head;
}

/// Refuses a fraction or an exponent wherever `pattern` has a whole number. The parser would cast
/// it, which is undefined if it is too large.
void check_whole(const nlohmann::json& value, const nlohmann::json& pattern) {
  if (pattern.is_number_integer() && value.is_number_float()) {
    throw std::runtime_error(value.dump() + " is not a whole number");
  }
  if (pattern.is_object() && value.is_object()) {
    for (auto field = pattern.begin(); field != pattern.end(); ++field) {
      if (const auto found = value.find(field.key()); found != value.end())
        check_whole(*found, *field);
    }
  } else if (pattern.is_array() && value.is_array()) {
    for (std::size_t i = 0; i < std::min(pattern.size(), value.size()); ++i)
      check_whole(value[i], pattern[i]);
  }
}

/// Version 1 lists no files, and has no checksum.
std::optional<NetsFiles> read_files(const nlohmann::json& head) {
  const nlohmann::json& found = head.at("version");
  require(found.is_number_integer() && found >= 1, "the version is not a whole number from 1");
  require(found <= version, "it was written by a newer version of this program, in format " +
                                found.dump() + ". This one reads up to format " +
                                std::to_string(version));
  if (found == 1) {
    require(!head.contains("files"), "it was edited, since format 1 lists no files");
    return {};
  }
  for (const nlohmann::json& file : head.at("files")) check_whole(file, Fingerprint());
  auto files = head.at("files").get<NetsFiles>();
  require(files.size() <= limits::nets_files,
          "it lists more than " + std::to_string(limits::nets_files) + " files");
  for (const auto& [name, fingerprint] : files) {
    require(is_nets_file(name), name + " is not the name of a nets file");
  }
  return files;
}

}  // namespace

void write_state(const State& state, const NetsFiles& files, std::ostream& out) {
  LineWriter lines(out);
  lines.write(head_of(state, files));
  for (const Profile& profile : state.profiles) lines.write(profile);
  lines.seal();
}

StateFile read_state(std::istream& in, const std::filesystem::path& name) {
  LineReader lines(in);
  try {
    nlohmann::json head = lines.read();
    std::optional<NetsFiles> files = read_files(head);
    const bool is_old = head.at("version") < version;
    if (is_old) upgrade_head(head);
    check_whole(head, head_of({}, {}));
    State state{head.at("columns"), head.at("shape"), head.at("horizon"), head.at("step")};
    read_format(head, state);
    read_shared(head, state);
    check(state);
    const nlohmann::json pattern = Profile();
    for (const std::size_t series = head.at("series"); state.profiles.size() < series;) {
      nlohmann::json line = lines.read();
      if (is_old) upgrade_profile(line, state.shape);
      check_whole(line, pattern);
      add_profile(line, state);
    }
    if (files) lines.check_seal();
    lines.check_end();
    return {std::move(state), std::move(files)};
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error(name.string() + ", line " + std::to_string(lines.number()) + ": " +
                             manynets::detail::excerpt(error.what()));
  }
}

NetsFiles listed_files(std::istream& in) {
  try {
    return read_files(LineReader(in).read()).value_or(NetsFiles());
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace forecast

// JSON from a file that may hold anything.
#pragma once

#include <manynets/io/file.hpp>

#include <nlohmann/json.hpp>

#include <charconv>
#include <map>
#include <memory>
#include <set>
#include <vector>

namespace manynets::inline MANYNETS_ISA::detail {

using Json = nlohmann::json;
using Metadata = std::map<std::string, std::string>;

/// Listens to a parse, for what the parser would let pass: a repeated key, of which it keeps the
/// last, and nesting without end.
struct JsonCheck {
  static constexpr std::size_t most_depth = 64;

  std::string fault = "is not a JSON object";
  std::vector<std::set<std::string>> keys{};  // of each open object or list

  bool key(const std::string& name) {
    return keys.back().insert(name).second ||
           stop(text("has the key \"", excerpt(name), "\" twice"));
  }
  bool start_object(std::size_t /*size*/) {
    keys.emplace_back();
    return keys.size() <= most_depth || stop(text("is nested more than ", most_depth, " deep"));
  }
  bool end_object() { return keys.pop_back(), true; }
  bool start_array(std::size_t size) { return !keys.empty() && start_object(size); }
  bool end_array() { return end_object(); }
  static bool null() { return true; }
  static bool boolean(bool) { return true; }
  static bool number_integer(std::int64_t) { return true; }
  static bool number_unsigned(std::uint64_t) { return true; }
  static bool number_float(double, const std::string&) { return true; }
  static bool string(const std::string&) { return true; }
  static bool binary(const Json::binary_t&) { return true; }
  static bool parse_error(std::size_t, const std::string&, const Json::exception&) { return false; }

  bool stop(std::string why) { return fault = std::move(why), false; }
};

/// `what` names the text in a message, as "its header".
inline Json read_object(const Path& path, const std::string& source, std::string_view what) {
  JsonCheck check;
  // The parser would take a zero byte for the end of the text.
  if (source.find('\0') == std::string::npos && Json::sax_parse(source, &check)) {
    if (Json object = Json::parse(source); object.is_object()) return object;
  }
  damaged(path, what, ' ', check.fault);
}

/// A whole number from text, with nothing before or after it.
template <class Integer>
bool parse_integer(std::string_view digits, Integer& value) {
  const char* end = std::to_address(digits.end());
  const auto [stop, error] = std::from_chars(std::to_address(digits.begin()), end, value);
  return error == std::errc{} && stop == end;
}

/// An untrusted JSON list of sizes.
inline std::vector<Index> read_sizes(const Path& path, const Json& list, const std::string& what) {
  if (!list.is_array()) damaged(path, what, " is not a list");
  std::vector<Index> sizes;
  for (const Json& size : list) {
    if (!size.is_number_unsigned() ||
        size.get<std::uint64_t>() > std::uint64_t{std::numeric_limits<Index>::max()}) {
      damaged(path, what, " holds something that is not a size");
    }
    sizes.push_back(size.get<Index>());
  }
  return sizes;
}

/// An untrusted JSON object of strings.
inline Metadata read_strings(const Path& path, const Json& object, const char* what) {
  if (!object.is_object()) damaged(path, what, " is not a JSON object");
  Metadata strings;
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    if (!entry->is_string()) damaged(path, excerpt(entry.key()), " in ", what, " is not a string");
    strings[entry.key()] = entry->get<std::string>();
  }
  return strings;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

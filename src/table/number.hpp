// Numbers as spreadsheets and people write them.
#pragma once

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "table/text.hpp"

namespace csv {

inline constexpr float missing = std::numeric_limits<float>::quiet_NaN();

inline bool means_missing(std::string_view text) {
  constexpr auto words = std::to_array<std::string_view>(
      {"", "na", "n/a", "#n/a", "#na", "<na>", "n.a.", "nan", "-nan", "null", "none", "\\n", "."});
  return std::ranges::any_of(
      words, [&](std::string_view word) { return std::ranges::equal(text, word, {}, lower); });
}

/// The truth value of a word in the form of folded(), as spreadsheets of several languages write
/// it.
inline std::optional<bool> parse_boolean(std::string_view word) {
  constexpr auto pairs = std::to_array<std::array<std::string_view, 2>>({{"true", "false"},
                                                                         {"t", "f"},
                                                                         {"yes", "no"},
                                                                         {"y", "n"},
                                                                         {"on", "off"},
                                                                         {"wahr", "falsch"},
                                                                         {"ja", "nein"},
                                                                         {"j", "nee"},
                                                                         {"vrai", "faux"},
                                                                         {"oui", "non"},
                                                                         {"verdadero", "falso"},
                                                                         {"sí", "no"},
                                                                         {"si", "no"},
                                                                         {"sì", "no"},
                                                                         {"vero", "falso"},
                                                                         {"sim", "não"},
                                                                         {"verdadeiro", "falso"},
                                                                         {"waar", "onwaar"},
                                                                         {"да", "нет"},
                                                                         {"истина", "ложь"}});
  for (const auto& [yes, no] : pairs) {
    if (word == yes || word == no) return word == yes;
  }
  return {};
}

/// The fast path, for such as -12.5; NaN for anything else. With at most 15 digits both sides of
/// the division are exact, so the result is that of from_chars.
inline float parse_short_number(std::string_view text, char mark) {
  static constexpr std::array<double, 16> powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  if (text.empty() || text.size() >= powers.size() || !is_digit(text.back())) return missing;
  const int negative = text.front() == '-';
  const char* at = text.data() + negative;
  const char* const end = text.data() + text.size();
  std::int64_t digits = 0;
  const auto take_digits = [&] {
    for (; at != end && is_digit(*at); ++at) digits = 10 * digits + (*at - '0');
  };
  take_digits();
  if (at != end && *at != mark) return missing;
  if (at != end) ++at;
  const auto decimals = static_cast<std::size_t>(end - at);
  take_digits();
  if (at != end) return missing;
  return static_cast<float>(static_cast<double>((1 - 2 * negative) * digits) / powers[decimals]);
}

/// A number with no grouping or ornament, which must be finite as a float.
inline std::optional<float> parse_bare_number(std::string_view text, char mark) {
  std::array<char, 64> copy;
  if (mark == ',') {
    if (text.size() > copy.size()) return {};
    std::ranges::transform(text, copy.begin(),
                           [](char c) { return c == ',' ? '.' : (c == '.' ? ',' : c); });
    text = {copy.data(), text.size()};
  }
  double value = 0;
  const char* const first = text.data();
  const auto [end, error] = fast_float::from_chars(first, first + text.size(), value);
  const bool fits = std::abs(value) <= std::numeric_limits<float>::max();
  if (error != std::errc() || end != first + text.size() || !fits) return {};
  return static_cast<float>(value);
}

/// Drops a currency sign and puts the minus first: "($5)", "5-" and "-5 €" all give "-5". The
/// accounting format's "$ -" gives "0".
inline std::string without_ornaments(std::string_view cell) {
  std::string text = plain(cell);
  for (const std::string_view currency : {"R$", "US$", "$", "€", "£", "¥", "₹", "₩", "₽", "zł",
                                          "Kč", "kr.", "kr", "CHF", "EUR", "USD", "GBP"}) {
    const std::size_t at = text.find(currency);
    if (at == std::string::npos) continue;
    const bool outside = text.find_first_of("0123456789") > at ||
                         text.find_first_of("0123456789", at) == std::string::npos;
    if (outside) text.erase(at, currency.size());
    if (trim(text) == "-") return "0";
    break;
  }
  std::string_view rest = trim(text);
  const auto negative = [](std::string_view digits) { return '-' + std::string(trim(digits)); };
  if (rest.size() < 2) return std::string(rest);
  if (rest.front() == '(' && rest.back() == ')') return negative(rest.substr(1, rest.size() - 2));
  if (rest.front() == '-') return negative(rest.substr(1));
  if (rest.back() == '-') return negative(rest.substr(0, rest.size() - 1));
  if (rest.front() == '+' && rest[1] != '-') rest.remove_prefix(1);
  return std::string(rest);
}

/// Reads the result of without_ornaments() with `mark` as its decimal mark. Digits before the mark
/// may be grouped, in threes or the Indian way, by the other mark, a space or an apostrophe.
inline std::optional<float> parse_grouped_number(std::string_view text, char mark) {
  const std::size_t first = text.starts_with('-') ? 1 : 0;
  const std::size_t at = text.find_first_not_of("0123456789", first);
  const char grouper = at == std::string_view::npos ? mark : text[at];
  if (grouper == mark || std::string_view(".,' ").find(grouper) == std::string_view::npos) {
    return parse_bare_number(text, mark);
  }
  if (at == first || at > first + 3 || text[first] == '0') return {};
  std::string bare(text.substr(0, at));
  std::size_t group = 0;
  for (text.remove_prefix(at); text.starts_with(grouper); text.remove_prefix(group + 1)) {
    group = std::min(text.find_first_not_of("0123456789", 1), text.size()) - 1;
    const bool indian = group == 2 && grouper == ',' && at <= first + 2;
    if (group != 3 && !indian) return {};
    bare += text.substr(1, group);
  }
  if (group != 3 || (!text.empty() && text.front() != mark)) return {};
  return parse_bare_number(bare.append(text), mark);
}

}  // namespace csv

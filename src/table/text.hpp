// UTF-8, spaces and letter case.
#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <vector>

namespace csv {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
constexpr bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }

inline void append_utf8(std::string& out, char32_t code) {
  if (code < 0x80) return out.push_back(static_cast<char>(code));
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  out.append(bytes.begin(), bytes.begin() + length);
}

inline const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// Decodes the character at the front of `text` and returns its length, or 0 if it is not UTF-8.
inline std::size_t front_character(std::string_view text, char32_t& code) {
  code = static_cast<unsigned char>(text.front());
  if (code < 0x80) return 1;
  utf8proc_int32_t decoded = 0;
  const auto length = utf8proc_iterate(bytes_of(text), std::ssize(text), &decoded);
  code = static_cast<char32_t>(decoded);
  return length < 0 ? 0 : static_cast<std::size_t>(length);
}

inline bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
}

inline bool is_utf8(std::string_view text) {
  for (char32_t code = 0; !text.empty();) {
    const std::size_t length = front_character(text, code);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

/// Calls `visit` with each character of `text`, and with U+FFFD for each byte that is not UTF-8.
template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    char32_t code = 0;
    const std::size_t length = front_character(text, code);
    visit(length > 0 ? code : U'\uFFFD');
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

/// Drops spaces, and the NULs with which fixed-width exports pad, from both ends.
constexpr std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\0' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

/// The pieces of `text` between any of `marks`.
inline std::vector<std::string_view> split_at(std::string_view text, std::string_view marks) {
  std::vector<std::string_view> pieces;
  for (std::size_t at = 0; at <= text.size(); at += pieces.back().size() + 1)
    pieces.push_back(text.substr(at, text.find_first_of(marks, at) - at));
  return pieces;
}

/// Replaces typographic spaces, minus signs and full-width forms by ASCII, and trims.
inline std::string plain(std::string_view text) {
  std::string out;
  for_each_character(text, [&](char32_t code) {
    if (code >= 0xFF01 && code <= 0xFF5E) code -= 0xFEE0;
    if (code == 0xA0 || code == 0x2009 || code == 0x202F || code == 0x3000) code = ' ';
    if (code == 0x2212 || code == 0x2013) code = '-';
    if (code == 0x2019) code = '\'';
    if (code != 0xFEFF && code != 0x200B) append_utf8(out, code);
  });
  return std::string(trim(out));
}

/// UTF-8 text in Unicode's composed normal form, after utf8proc's `extra` mappings.
inline std::string composed(const std::string& text, int extra = 0) {
  if (is_ascii(text)) return text;
  utf8proc_uint8_t* mapped = nullptr;
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | extra);
  const auto length = utf8proc_map(bytes_of(text), std::ssize(text), &mapped, options);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  if (length < 0) throw std::bad_alloc();
  return {mapped, mapped + length};
}

/// The form in which names are compared: one letter case, one width and single spaces.
inline std::string folded(std::string_view name) {
  std::string out;
  for (const char c : composed(plain(name), UTF8PROC_COMPAT | UTF8PROC_CASEFOLD)) {
    if (static_cast<unsigned char>(c) > ' ') {
      out += lower(c);
    } else if (!out.ends_with(' ')) {
      out += ' ';
    }
  }
  return out;
}

/// One spelling for the parts of keys that differ only in normal form or in no-break spaces.
inline std::string normal_key(const std::string& part) {
  if (is_ascii(part)) return part;
  std::string out;
  for_each_character(part, [&](char32_t code) {
    append_utf8(out, code == 0xA0 || code == 0x2007 || code == 0x202F ? U' ' : code);
  });
  return composed(std::string(trim(out)));
}

/// Such as "1 row" or "2 rows".
inline std::string counted(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

/// A cell as a message shows it: in quotes, cut short, and with nothing that a terminal obeys.
inline std::string shown(std::string_view text) {
  constexpr std::size_t longest = 48;
  std::string out = "\"";
  std::size_t count = 0;
  for_each_character(text, [&](char32_t code) {
    const bool control = code < ' ' || (code >= 0x7F && code < 0xA0);
    if (++count <= longest) append_utf8(out, control ? U'?' : code);
  });
  return out + (count > longest ? "...\"" : "\"");
}

}  // namespace csv

// Encodings, spaces and letter case.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace csv {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
constexpr bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }

inline void append_utf8(std::string& out, char32_t code) {
  constexpr std::array<char32_t, 4> lead{0x00, 0xC0, 0xE0, 0xF0};
  const std::size_t tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(lead[tail] | code >> (6 * tail));
  for (std::size_t i = tail; i-- > 0;) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

/// Decodes the character at the front of `text` and returns its length, or 0 if it is not UTF-8.
inline std::size_t front_character(std::string_view text, char32_t& code) {
  code = static_cast<unsigned char>(text.front());
  if (code < 0x80) return 1;
  const std::size_t length = code < 0xC2 ? 0 : code < 0xE0 ? 2 : code < 0xF0 ? 3 : 4;
  if (length == 0 || length > text.size() || code > 0xF4) return 0;
  code &= 0x7FU >> length;
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xC0) != 0x80) return 0;
    code = code << 6 | static_cast<char32_t>(c & 0x3F);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return code < least[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

inline bool is_utf8(std::string_view text) {
  for (char32_t code = 0; !text.empty();) {
    const std::size_t length = front_character(text, code);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

/// `text` itself if it is UTF-8, and otherwise its reading as Windows-1252.
inline std::string to_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  // Windows-1252 is Latin-1 but for the bytes 0x80 to 0x9F.
  constexpr std::u32string_view extras = U"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  static_assert(extras.size() == 32);
  std::string out;
  for (const char c : text) {
    const char32_t byte = static_cast<unsigned char>(c);
    append_utf8(out, byte >= 0x80 && byte < 0xA0 ? extras[byte - 0x80] : byte);
  }
  return out;
}

/// Calls `visit` with each character of `text`, in either of the encodings of to_utf8().
template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  const std::string utf8 = to_utf8(text);
  for (std::string_view rest = utf8; !rest.empty();) {
    char32_t code = 0;
    rest.remove_prefix(front_character(rest, code));
    visit(code);
  }
}

/// Drops spaces, and the NULs with which fixed-width exports pad, from both ends.
constexpr std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\0' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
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

/// The form in which names are compared: Latin-1, Greek and Cyrillic in lower case, single spaces.
inline std::string folded(std::string_view name) {
  std::string out;
  for_each_character(plain(name), [&](char32_t code) {
    const auto within = [&](char32_t first, char32_t last) {
      return code >= first && code <= last;
    };
    if (within('A', 'Z') || within(0xC0, 0xDE) || within(0x391, 0x3A9) || within(0x410, 0x42F)) {
      code += 32;
    }
    if (code > ' ') {
      append_utf8(out, code);
    } else if (!out.ends_with(' ')) {
      out += ' ';
    }
  });
  return out;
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

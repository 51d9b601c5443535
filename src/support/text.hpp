// Numbers as text, and text made safe for a page or a terminal.
#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>

namespace apps {
namespace detail {

template <class... Format>
std::string to_text(double value, Format... format) {
  std::array<char, 400> buffer{};  // the largest double has 309 digits before the point
  return {buffer.data(),
          std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, format...).ptr};
}

/// The length of the printable UTF-8 character that starts `text`, or 0 if there is none.
inline std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  unsigned code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3FU);
  }
  const unsigned least = length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;
  const bool reserved = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
  return code >= least && code <= 0x10FFFF && !reserved ? length : 0;
}

}  // namespace detail

/// `value` to `digits` significant digits, as printf's %g, in any locale.
inline std::string number(double value, int digits = 3) {
  return detail::to_text(value, std::chars_format::general, digits);
}

inline std::string fixed(double value, int decimals) {
  return detail::to_text(value, std::chars_format::fixed, decimals);
}

inline std::string scientific(double value, int decimals = 1) {
  return detail::to_text(value, std::chars_format::scientific, decimals);
}

/// The shortest text that reads back as the same double.
inline std::string exact(double value) { return detail::to_text(value); }

/// Valid UTF-8 on one line: white space becomes a space, other controls and bad bytes U+FFFD.
inline std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = detail::printable_length(text);
    if (length > 0) {
      out += text.substr(0, length);
    } else {
      out += text[0] >= '\t' && text[0] <= '\r' ? " " : "\xEF\xBF\xBD";
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return out;
}

/// Characters, not bytes, in UTF-8 text.
inline std::size_t characters(std::string_view text) {
  std::size_t count = 0;
  for (const char byte : text) count += (static_cast<unsigned char>(byte) & 0xC0U) != 0x80 ? 1 : 0;
  return count;
}

/// `text` as it must be written in an HTML or SVG element or attribute to stay text.
inline std::string escape(std::string_view text) {
  std::string out;
  for (const char byte : printable(text)) {
    if (std::string_view("&<>\"'").find(byte) == std::string_view::npos) {
      out += byte;
    } else {
      out += "&#" + std::to_string(static_cast<int>(byte)) + ';';
    }
  }
  return out;
}

}  // namespace apps

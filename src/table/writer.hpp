// Writes CSV in which a spreadsheet takes no text for a formula.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>

#include "table/formulas.hpp"

namespace csv {

struct Dialect {
  char separator = ',';
  char decimal = '.';
  /// Adds a byte-order mark and writes 007 as ="007": spreadsheets need both, programs neither.
  bool excel = false;
};

class Writer {
 public:
  explicit Writer(std::ostream& out, const Dialect& dialect = {}) : out_(out), dialect_(dialect) {
    if (dialect.excel) out_ << "\xEF\xBB\xBF";
  }

  /// Text that came from a user.
  Writer& text(std::string_view text) {
    if (dialect_.excel && would_be_converted(text)) return cell("=\"" + std::string(text) + '"');
    if (needs_guard(text)) return cell('\'' + std::string(text));
    return cell(text);
  }

  /// Text that a spreadsheet is welcome to interpret, such as a date.
  Writer& cell(std::string_view text) {
    separate();
    if (text.find_first_of(",;\t|\"\r\n") == std::string_view::npos && trim(text) == text) {
      line_ += text;
      return *this;
    }
    line_ += '"';
    for (const char c : text) line_.append(c == '"' ? 2 : 1, c);
    line_ += '"';
    return *this;
  }

  Writer& count(std::uint64_t value) { return cell(std::to_string(value)); }

  /// The shortest digits that read back as `value`; an empty cell if it is not finite.
  Writer& number(float value) {
    separate();
    if (!std::isfinite(value)) return *this;
    std::array<char, 32> digits{};
    char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value + 0.0F).ptr;
    std::replace(digits.data(), end, '.', dialect_.decimal);
    line_.append(digits.data(), end);
    return *this;
  }

  void end_row() {
    out_ << line_ << '\n';
    line_.clear();
    row_started_ = false;
  }

 private:
  /// Whatever has a digit may pass for a number or a date: 007, 1E5, 3-4, MAR1. Only harmless
  /// characters go into the formula, whose text can be 255 long.
  static bool would_be_converted(std::string_view text) {
    const auto harmless = [](char c) {
      return is_digit(c) || is_letter(c) ||
             std::string_view(" +-.,/:%").find(c) != std::string::npos;
    };
    return text.size() <= 255 && std::ranges::any_of(text, is_digit) &&
           std::ranges::all_of(text, harmless);
  }

  void separate() {
    if (row_started_) line_ += dialect_.separator;
    row_started_ = true;
  }

  std::ostream& out_;
  Dialect dialect_;
  std::string line_;
  bool row_started_ = false;
};

}  // namespace csv

// The words and numbers of a description, whatever the caller's locale.
#pragma once

#include <manynets/core/error.hpp>

#include <algorithm>
#include <cmath>

namespace manynets::inline MANYNETS_ISA::detail {

/// Someone's text in quotes, short and printable.
inline std::string in_quotes(std::string_view given) {
  constexpr std::size_t limit = 80;
  std::string shown(given.substr(0, limit));
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return text('"', shown, given.size() > limit ? "...\"" : "\"");
}

constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

inline bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_case, lower_case);
}

/// Cuts text into words and single marks.
class Words {
 public:
  explicit Words(std::string_view all) : rest_(all) { skip_blanks(); }

  bool done() const { return rest_.empty(); }
  bool at_word() const { return !done() && marks.find(rest_[0]) == npos; }

  /// What is left, for a message.
  std::string rest() const { return done() ? "nothing" : in_quotes(rest_); }

  /// Empty at a mark or at the end.
  std::string_view peek() const {
    return rest_.substr(0, std::min(rest_.find_first_of(marks), rest_.find_first_of(blanks)));
  }

  std::string_view word() {
    const std::string_view next = peek();
    pass(next.size());
    return next;
  }

  bool take(char mark) {
    const bool there = rest_.starts_with(mark);
    if (there) pass(1);
    return there;
  }

  double number(std::string_view field) {
    double value = 0;
    if (!read(peek(), value))
      refuse(field, at_word() ? in_quotes(peek()) : rest(), "must be a number");
    word();
    return value;
  }

  /// Few digits that read back as `value`.
  static std::string of(double value) {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    double back = 0;
    for (int digits = 15; digits <= 17 && !(read(out.str(), back) && back == value); ++digits) {
      out.str("");
      out.precision(digits);
      out << value;
    }
    return out.str();
  }

 private:
  static constexpr std::string_view marks = ",()=[]", blanks = " \t\r\n";
  static constexpr std::size_t npos = std::string_view::npos;

  static bool read(std::string_view word, double& value) {
    std::istringstream in{std::string(word)};
    in.imbue(std::locale::classic());
    return in >> value && in.eof() && std::isfinite(value);
  }

  void pass(std::size_t size) {
    rest_.remove_prefix(size);
    skip_blanks();
  }
  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
  }

  std::string_view rest_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// Splits a stream into records and fields, holding only a few lines of it at a time.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <istream>
#include <string>
#include <string_view>
#include <vector>

#include "table/decoder.hpp"
#include "table/options.hpp"
#include "table/text.hpp"

namespace csv {

struct Field {
  std::string_view text;  ///< without its quotes and the spaces around it
  bool quoted = false;    ///< a quote in `text` is then still doubled
};

/// The field's content. The spreadsheet idiom ="007" gives 007.
inline std::string content(const Field& field) {
  std::string out;
  for (std::size_t i = 0; i < field.text.size(); ++i) {
    const char c = field.text[i];
    if (c != '\r' || !field.text.substr(i).starts_with("\r\n")) out += c;
    if (field.quoted && c == '"') ++i;
  }
  if (out.size() >= 3 && out.starts_with("=\"") && out.find('"', 2) == out.size() - 1) {
    out = out.substr(2, out.size() - 3);
  }
  return out;
}

/// RFC 4180 records, with any line end and with spaces allowed around a field.
class Records {
 public:
  Records(std::istream& in, const Options& options)
      : decoder_(in, options), limits_(options.limits) {}

  /// Goes back to the first line, which is possible while near_start() holds.
  void restart(char separator) {
    separator_ = separator;
    position_ = 0;
    next_line_ = 1;
  }
  /// False until the start of the stream has been decoded.
  bool started() const { return line_ > 0; }
  bool near_start() const { return position_ <= limits_.line_bytes; }

  /// Reads a record into fields(), whose views last until the next call. False at the end.
  bool next() {
    refill();
    // Files that were joined each bring their byte-order mark.
    if (buffer_[position_] == '\xEF' && buffer_.compare(position_, 3, "\xEF\xBB\xBF") == 0)
      position_ += 3;
    if (position_ == buffer_.size()) return false;
    line_ = next_line_;
    fields_.clear();
    const char* const start = buffer_.data() + position_;
    end_ = start + std::min(buffer_.size() - position_, limits_.line_bytes + 1);
    const char* at = read_field(start);
    while (at != end_ && *at == separator_) {
      if (fields_.size() == limits_.columns) {
        fail("has more than the limit of " + std::to_string(limits_.columns) + " columns");
      }
      at = read_field(at + 1);
    }
    if (static_cast<std::size_t>(at - start) > limits_.line_bytes) {
      fail("is longer than the limit of " + std::to_string(limits_.line_bytes) + " bytes");
    }
    text_ = {start, at};
    position_ += text_.size();
    if (at != end_) position_ += at[0] == '\r' && at[1] == '\n' ? 2U : 1U;
    ++next_line_;
    return true;
  }

  const std::vector<Field>& fields() const { return fields_; }
  /// The line on which the record starts, from 1.
  std::uint64_t line() const { return line_; }
  /// A later one if a cell in quotes holds line ends.
  std::uint64_t last_line() const { return next_line_ - 1; }
  /// The record as it is written, without its line end.
  std::string_view text() const { return text_; }
  /// False for a last line that stops where the file does.
  bool has_line_end() const { return text_.data() + text_.size() != end_; }

  [[noreturn]] void fail(const Diagnostic& fault) const {
    throw Error(at_row(line_) + " " + fault);
  }

 private:
  /// Keeps the longest line, a mark and a line end in the buffer, so that no record has to be
  /// resumed.
  void refill() {
    if (position_ > 4 * limits_.line_bytes && more_) {
      buffer_.erase(0, position_);
      position_ = 0;
    }
    while (more_ && buffer_.size() - position_ < limits_.line_bytes + 5) {
      more_ = decoder_.append_to(buffer_);
    }
  }

  bool ends_field(const char* at) const {
    return at == end_ || *at == separator_ || *at == '\n' || *at == '\r';
  }
  const char* skip_spaces(const char* at) const {
    while (!ends_field(at) && (*at == ' ' || *at == '\t')) ++at;
    return at;
  }

  /// Passes, eight bytes at a time, over what is neither a separator, a space, a quote nor a line's
  /// end. It may stop early. A byte of `word` is below n if subtracting n sets its top bit.
  const char* skip_ordinary(const char* at) const {
    constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
    const auto below = [](std::uint64_t word, std::uint64_t n) {
      return (word - n * ones) & ~word & 0x80 * ones;
    };
    for (; std::endian::native == std::endian::little && end_ - at >= 8; at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, at, sizeof word);
      const std::uint64_t separators = ones * static_cast<unsigned char>(separator_);
      const std::uint64_t special = below(word, '"' + 1) | below(word ^ separators, 1);
      if (special != 0) return at + std::countr_zero(special) / 8;
    }
    return at;
  }

  /// Adds the field that starts at `start` and returns its end.
  const char* read_field(const char* start) {
    const char* const at = skip_ordinary(start);
    if (!ends_field(at)) return read_unusual(start);
    fields_.emplace_back().text = {start, at};
    return at;
  }

  const char* read_unusual(const char* at) {
    const char* const start = at = skip_spaces(at);
    if (at != end_ && *at == '"') return read_quoted(at + 1);
    while (!ends_field(at)) ++at;
    fields_.push_back({trim({start, at}), false});
    return at;
  }

  const char* read_quoted(const char* const start) {
    const char* at = start;
    for (;; ++at) {
      if (at == end_) {
        fail("opens a quote in column " + std::to_string(fields_.size() + 1) +
             " that is not closed within " + std::to_string(limits_.line_bytes) + " bytes");
      }
      const char following = at + 1 == end_ ? '\0' : at[1];
      if (*at == '\n' || (*at == '\r' && following != '\n')) ++next_line_;
      if (*at != '"') continue;
      if (following != '"') break;
      ++at;
    }
    fields_.push_back({trim({start, at}), true});
    at = skip_spaces(at + 1);
    if (!ends_field(at)) {
      fail("has text after the closing quote in column " + std::to_string(fields_.size()) +
           ". A quote inside quotes must be doubled");
    }
    return at;
  }

  Decoder decoder_;
  const Limits& limits_;
  std::string buffer_;
  std::size_t position_ = 0;
  const char* end_ = nullptr;  ///< where the current record must have ended
  bool more_ = true;
  char separator_ = ',';
  std::uint64_t line_ = 0;
  std::uint64_t next_line_ = 1;
  std::string_view text_;
  std::vector<Field> fields_;
};

}  // namespace csv

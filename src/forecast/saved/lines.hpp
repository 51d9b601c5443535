// Lines of JSON within limits. The last is {"crc32":N}, zlib's CRC-32 of all the bytes before it.
#pragma once

#include <manynets/io/checksum.hpp>
#include <manynets/io/file.hpp>

#include <nlohmann/json.hpp>

#include <array>
#include <istream>
#include <ostream>
#include <stdexcept>
#include <string>

#include "forecast/saved/state_file.hpp"

namespace forecast {

/// The lines so far. Reader and writer share it, so that nothing is saved that cannot be read.
class LineTally {
 public:
  void check_room(std::size_t line_bytes) const {
    if (line_bytes > limits::state_line_bytes) {
      throw std::runtime_error("a line is longer than " +
                               std::to_string(limits::state_line_bytes >> 20) + " MiB");
    }
    if (bytes_ + line_bytes > limits::state_bytes) {
      throw std::runtime_error("the file is larger than " +
                               std::to_string(limits::state_bytes >> 30) + " GiB");
    }
  }

  /// `line` has its newline.
  void add(const std::string& line) {
    check_room(line.size());
    check_depth(line);
    bytes_ += line.size();
    crc_ = manynets::detail::crc32_of(crc_, line.data(), std::ssize(line));
  }

  std::string seal() const { return "{\"crc32\":" + std::to_string(crc_) + "}\n"; }

 private:
  /// Copying or comparing JSON recurses, so deep nesting would overflow the stack.
  static void check_depth(const std::string& line) {
    int depth = 0;
    bool quoted = false;
    for (std::size_t i = 0; i < line.size(); ++i) {
      const char c = line[i];
      if (c == '"') {
        quoted = !quoted;
      } else if (quoted) {
        i += c == '\\' ? 1 : 0;
      } else if (c == ']' || c == '}') {
        --depth;
      } else if ((c == '[' || c == '{') && ++depth > limits::state_depth) {
        throw std::runtime_error("it is nested more than " + std::to_string(limits::state_depth) +
                                 " deep");
      }
    }
  }

  std::uint64_t bytes_ = 0;
  std::uint32_t crc_ = 0;
};

class LineWriter {
 public:
  explicit LineWriter(std::ostream& out) : out_(out) {}

  void write(const nlohmann::json& value) { put(value.dump() + '\n'); }
  void seal() { put(tally_.seal()); }

 private:
  void put(const std::string& line) {
    try {
      tally_.add(line);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(std::string("cannot write ") + state_file + ": " + error.what());
    }
    out_ << line;
  }

  std::ostream& out_;
  LineTally tally_;
};

class LineReader {
 public:
  explicit LineReader(std::istream& in) : in_(in) {}

  /// Of the line that was read last, from 1.
  std::size_t number() const { return number_; }

  nlohmann::json read() {
    next();
    tally_.add(line_);
    return nlohmann::json::parse(line_);
  }

  void check_seal() {
    next();
    if (line_ != tally_.seal()) {
      throw std::runtime_error("the checksum does not match, so the file was edited or damaged");
    }
  }

  void check_end() {
    if (in_.peek() == std::istream::traits_type::eof()) return;
    ++number_;
    throw std::runtime_error("the file goes on after its end");
  }

 private:
  /// In pieces, so that a line without an end is refused before it fills the memory.
  void next() {
    ++number_;
    line_.clear();
    while (true) {
      in_.getline(piece_.data(), std::ssize(piece_));
      if (in_.bad()) throw std::runtime_error("the file cannot be read");
      if (in_.eof()) throw std::runtime_error("the file is cut short");
      const auto count = static_cast<std::size_t>(in_.gcount());
      const bool whole = !in_.fail();  // then `count` includes the newline, which was not stored
      if (whole) piece_[count - 1] = '\n';
      tally_.check_room(line_.size() + count);
      line_.append(piece_.data(), count);
      if (whole) return;
      in_.clear();
    }
  }

  std::istream& in_;
  LineTally tally_;
  std::size_t number_ = 0;
  std::string line_;
  std::array<char, 4096> piece_{};
};

}  // namespace forecast

// A stream's bytes as UTF-8.
#pragma once

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <istream>
#include <memory>
#include <string>
#include <string_view>

#include "table/options.hpp"
#include "table/text.hpp"

namespace csv {

inline Diagnostic encoding_remedy() {
  return "Name the file's encoding with " + option("encoding") +
         ", such as windows-1252, or save it as UTF-8";
}

/// A byte-order mark names the encoding, or else the options do. UTF-8 is passed on unchecked, so
/// that stray bytes matter only in the cells that are used.
class Decoder {
 public:
  Decoder(std::istream& in, const Options& options) : in_(in), options_(options) {}

  /// Appends some more text. False once the stream has ended.
  bool append_to(std::string& out) {
    const bool first = bytes_read_ == 0;
    in_.read(block_.data(), static_cast<std::streamsize>(block_.size()));
    if (in_.bad()) throw Error("reading failed");
    std::string_view bytes(block_.data(), static_cast<std::size_t>(in_.gcount()));
    const bool more = bytes.size() == block_.size();
    bytes_read_ += bytes.size();
    require_size(bytes_read_, options_.limits);
    if (options_.on_progress) options_.on_progress(bytes_read_);
    if (first) open(bytes);
    if (converter_) {
      convert(bytes, more, out);
    } else {
      out += bytes;
    }
    return more;
  }

  static void require_size(std::uint64_t bytes, const Limits& limits) {
    if (bytes <= limits.file_bytes) return;
    throw Error("the file is larger than the limit of " + std::to_string(limits.file_bytes) +
                " bytes. Split it by key");
  }

 private:
  struct Signature {
    std::string_view start, meaning;
  };

  void open(std::string_view start) {
    using namespace std::string_view_literals;
    constexpr auto formats = std::to_array<Signature>({{"PK\3\4", "a workbook or a zip archive"},
                                                       {"\xD0\xCF\x11\xE0", "an old workbook"},
                                                       {"\x1F\x8B", "compressed by gzip"},
                                                       {"\x28\xB5\x2F\xFD", "compressed by zstd"},
                                                       {"\xFD\x37zXZ", "compressed by xz"},
                                                       {"BZh91AY", "compressed by bzip2"},
                                                       {"ARROW1\0"sv, "Arrow"},
                                                       {"PAR1\x15", "Parquet"}});
    constexpr auto marks = std::to_array<Signature>({{"\xEF\xBB\xBF", "UTF-8"},
                                                     {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                     {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                     {"\xFF\xFE", "UTF-16LE"},
                                                     {"\xFE\xFF", "UTF-16BE"}});
    const auto matches = [&](const Signature& one) { return start.starts_with(one.start); };
    if (const auto format = std::ranges::find_if(formats, matches); format != formats.end()) {
      throw Error("this file is " + std::string(format->meaning) +
                  ". Turn it into a plain CSV file. The manynets-forecast that pip installs also "
                  "reads files named .csv.gz, .parquet and .xlsx");
    }
    const auto mark = std::ranges::find_if(marks, matches);
    name_ = mark != marks.end() ? mark->meaning : options_.encoding;
    if (name_.empty() || folded(name_) == "utf-8" || folded(name_) == "utf8") return;
    iconv_t converter = ::iconv_open("UTF-8", name_.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1)
      throw Error(option("encoding") + " " + shown(name_) +
                  " is not among the names that iconv -l lists");
    converter_.reset(converter);
  }

  void convert(std::string_view bytes, bool more, std::string& out) {
    pending_ += bytes;
    std::string text(8 * pending_.size() + 16, '\0');
    char* from = pending_.data();
    char* to = text.data();
    std::size_t left = pending_.size(), room = text.size();
    const bool stopped = ::iconv(converter_.get(), &from, &left, &to, &room) == ~std::size_t{0};
    const bool faulty = stopped && (errno != EINVAL || !more);  // a block may end in a character
    if (!more) ::iconv(converter_.get(), nullptr, nullptr, &to, &room);
    text.resize(text.size() - room);
    line_ += static_cast<std::uint64_t>(std::ranges::count(text, '\n'));
    if (faulty) {
      throw Error(at_row(line_) + " has bytes that are not " + name_ + ". " + encoding_remedy());
    }
    pending_.erase(0, pending_.size() - left);
    out += text;
  }

  std::istream& in_;
  const Options& options_;
  std::string block_ = std::string(std::size_t{1} << 15, '\0');
  std::uint64_t bytes_read_ = 0;
  std::string name_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter_{nullptr,
                                                                               ::iconv_close};
  std::string pending_;  ///< bytes that are yet to be converted
  std::uint64_t line_ = 1;
};

}  // namespace csv

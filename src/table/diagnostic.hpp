// What an error, a warning or a note says, as data that each front end puts into its own words.
//
//   at_row(7) + " is ambiguous. Give " + option("dates", {"day-first"})
//   the command line:  line 7 is ambiguous. Give --dates day-first
//   Python:            row 7 is ambiguous. Give dates='day-first'
#pragma once

#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <vector>

namespace csv {

/// A front end's words.
struct Wording {
  /// The `values` are alternatives, and there may be none.
  std::string (*option)(const std::string& name, const std::vector<std::string>& values);
  const char* table;          ///< a file or a frame
  const char* row;            ///< one of its lines or rows
  const char* future;         ///< the table of the rows to forecast
  const char* or_blank_text;  ///< a further remedy for text among numbers, or nothing
  const char* give_all_rows;  ///< the remedy for a table of only new rows
  const char* saved_folder;   ///< where saved models come from
};

using Term = const char* Wording::*;

/// For any program that takes flags and reads files.
extern const Wording command_line;

struct Diagnostic {
  struct Part {
    enum class Kind { Text, Row, Column, Option, Term } kind = Kind::Text;
    std::string text = {};  ///< or the name of the column or the option
    std::uint64_t row = 0;  ///< a file's line from 1, or a frame's row from 0
    std::vector<std::string> values = {};
    Term term = {};
  };

  Diagnostic() = default;
  Diagnostic(const char* text);
  Diagnostic(std::string text);
  Diagnostic(Term term);
  explicit Diagnostic(Part part);

  bool empty() const { return parts.empty(); }
  std::string words(const Wording& wording = command_line) const;
  Diagnostic& operator+=(const Diagnostic& more);

  std::vector<Part> parts;
};

using Diagnostics = std::vector<Diagnostic>;

Diagnostic operator+(Diagnostic start, const Diagnostic& more);

Diagnostic at_row(std::uint64_t row);
Diagnostic at_column(const std::string& name);
/// Such as `line 7, column "day"`.
Diagnostic at_cell(std::uint64_t row, const std::string& column);
/// `name` is that of an `Option`.
Diagnostic option(const char* name, std::initializer_list<const char*> values = {});

/// Such as "a, b or c", with `quote` around each.
std::string alternatives(const std::vector<std::string>& values, const char* quote = "");

/// A table or a request that is refused. It names the place, the cause and the remedy, and `what`
/// has it in the command line's words.
class Error : public std::runtime_error {
 public:
  explicit Error(Diagnostic fault);

  Diagnostic diagnostic;
};

}  // namespace csv

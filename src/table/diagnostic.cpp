#include "table/diagnostic.hpp"

#include <utility>

#include "table/option.hpp"
#include "table/text.hpp"

namespace csv {
namespace {

using Kind = Diagnostic::Part::Kind;

std::string flag_with(const std::string& name, const std::vector<std::string>& values) {
  return flag_of(name) + (values.empty() ? "" : " ") + alternatives(values);
}

}  // namespace

const Wording command_line{
    .option = flag_with,
    .table = "file",
    .row = "line",
    .future = "--future file",
    .or_blank_text = ", or give --text-as-missing to treat such cells as empty",
    .give_all_rows = "give them the whole table, with the new rows appended",
    .saved_folder = "the --out folder of an earlier run"};

Diagnostic::Diagnostic(const char* text) : Diagnostic(std::string(text)) {}
Diagnostic::Diagnostic(std::string text) {
  if (!text.empty()) parts.push_back({.text = std::move(text)});
}
Diagnostic::Diagnostic(Term term) : Diagnostic(Part{.kind = Kind::Term, .term = term}) {}
Diagnostic::Diagnostic(Part part) { parts.push_back(std::move(part)); }

std::string Diagnostic::words(const Wording& wording) const {
  std::string out;
  for (const Part& part : parts) {
    out += part.kind == Kind::Row      ? wording.row + (' ' + std::to_string(part.row))
           : part.kind == Kind::Column ? "column " + shown(part.text)
           : part.kind == Kind::Option ? wording.option(part.text, part.values)
           : part.kind == Kind::Term   ? wording.*part.term
                                       : part.text;
  }
  return out;
}

Diagnostic& Diagnostic::operator+=(const Diagnostic& more) {
  parts.insert(parts.end(), more.parts.begin(), more.parts.end());
  return *this;
}

Diagnostic operator+(Diagnostic start, const Diagnostic& more) { return std::move(start += more); }

Diagnostic at_row(std::uint64_t row) { return Diagnostic({.kind = Kind::Row, .row = row}); }

Diagnostic at_column(const std::string& name) { return Diagnostic({Kind::Column, name}); }

Diagnostic at_cell(std::uint64_t row, const std::string& column) {
  return at_row(row) + ", " + at_column(column);
}

Diagnostic option(const char* name, std::initializer_list<const char*> values) {
  return Diagnostic({.kind = Kind::Option, .text = name, .values = {values.begin(), values.end()}});
}

std::string alternatives(const std::vector<std::string>& values, const char* quote) {
  std::string out;
  for (std::size_t i = 0; i < values.size(); ++i)
    out += (i == 0 ? "" : i + 1 < values.size() ? ", " : " or ") + (quote + values[i]) + quote;
  return out;
}

Error::Error(Diagnostic fault) : std::runtime_error(fault.words()), diagnostic(std::move(fault)) {}

}  // namespace csv

// Finds the header line and the separator: they are those that give the columns asked for.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "table/formulas.hpp"
#include "table/records.hpp"
#include "table/time_column.hpp"

namespace csv {

struct WantedColumn {
  std::string name;
  const char* role;  ///< the option that named it
};

struct Header {
  char separator = ',';
  std::uint64_t line = 0;
  std::vector<WantedColumn> wanted;
  std::vector<std::string> names;      ///< every column, as written
  std::vector<std::size_t> positions;  ///< of the wanted columns that were found
  Diagnostic fault;                    ///< about the first one that was not
  std::vector<std::size_t> times;      ///< in a wide table, the columns that are named by a time
  std::string time_prefix;             ///< before each of those times
};

/// The current record's fields, by their position in the header.
struct Cells {
  const Records& records;
  const Header& header;

  const Field& operator[](std::size_t position) const { return records.fields()[position]; }
  std::uint64_t line() const { return records.line(); }

  Diagnostic place(std::size_t position) const {
    return at_cell(line(), header.names[position]) + ": " + shown((*this)[position].text);
  }
};

/// `cells` is like Cells.
void require_utf8(const auto& cells, std::size_t position) {
  if (is_utf8(cells[position].text)) return;
  throw Error(cells.place(position) + " is not UTF-8. " + encoding_remedy());
}

inline std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most = 30;
  std::string out;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) {
    out += (i > 0 ? ", " : "") + shown(names[i]);
  }
  return names.size() > most ? out + ", ..." : out;
}

/// The current record, read as a header. An exact spelling wins over a folded one.
inline Header as_header(const Records& records, const std::vector<WantedColumn>& wanted) {
  Header header;
  header.line = records.line();
  header.wanted = wanted;
  std::vector<std::string> comparable;
  for (const Field& field : records.fields()) {
    header.names.push_back(content(field));
    comparable.push_back(folded(unguarded(header.names.back())));
  }
  for (const auto& [name, role] : wanted) {
    const bool exact = std::ranges::count(header.names, name) > 0;
    const auto& among = exact ? header.names : comparable;
    const std::string sought = exact ? name : folded(unguarded(name));
    const auto count = std::ranges::count(among, sought);
    if (count > 0) {
      header.positions.push_back(
          static_cast<std::size_t>(std::ranges::find(among, sought) - among.begin()));
    }
    if (count == 1 || !header.fault.empty()) continue;
    header.fault = count > 1 ? "has more than one " + at_column(name) + ", which " + option(role) +
                                   " names. Rename one of them"
                             : "has no " + at_column(name) + ". Give " + option(role) + " one of " +
                                   listed(header.names);
  }
  return header;
}

inline bool is_time(std::string_view text) {
  const std::string simple = plain(text);
  return NumberTimes(DateOrder::Detect).read(simple) || TimestampParser::parse(simple) ||
         TimestampParser::parse_range(simple);
}

/// Finds the other columns whose names are times, bare or after a prefix such as R's X.
inline void find_time_columns(Header& header) {
  const auto collect = [&] {
    header.times.clear();
    for (std::size_t i = 0; i < header.names.size(); ++i) {
      const std::string_view name = header.names[i];
      if (std::ranges::count(header.positions, i) == 0 && name.starts_with(header.time_prefix) &&
          is_time(name.substr(header.time_prefix.size()))) {
        header.times.push_back(i);
      }
    }
  };
  collect();
  if (header.times.size() >= 2 || header.names.empty()) return;
  const std::string& middle = header.names[header.names.size() / 2];
  const auto in_prefix = [](char c) { return is_letter(c) || c == '_' || c == ' '; };
  header.time_prefix.assign(middle.begin(), std::ranges::find_if_not(middle, in_prefix));
  collect();
}

/// Leaves `records` just after the header.
inline Header find_header(Records& records, const std::vector<WantedColumn>& wanted,
                          const Limits& limits, bool wide) {
  Header best;
  Diagnostic first_error;
  bool cut_short = false;
  const auto merit = [](const Header& header) {
    return std::pair(header.positions.size(), header.names.size());
  };
  for (const char separator : {',', ';', '\t', '|'}) {
    records.restart(separator);
    try {
      while (records.near_start() && records.next() &&
             records.line() <= limits.lines_above_header + 1) {
        Header header = as_header(records, wanted);
        header.separator = separator;
        if (header.fault.empty() && wide) {
          find_time_columns(header);
          if (header.times.size() < 2)
            header.fault = "has no columns that are named by times. Leave out " + option("wide");
        }
        if (header.fault.empty()) return header;
        const bool blank = std::ranges::all_of(header.names, &std::string::empty);
        if (!blank && merit(header) > merit(best)) best = std::move(header);
      }
      cut_short |= records.line() > limits.lines_above_header + 1;
    } catch (const Error& error) {
      if (!records.started()) throw;
      // Quotes that are sound under the right separator can be faulty under a wrong one.
      if (first_error.empty()) first_error = error.diagnostic;
    }
  }
  if (best.names.size() < 2 && !first_error.empty()) throw Error(first_error);
  if (best.names.empty()) throw Error("the file is empty");
  if (std::ranges::any_of(best.names,
                          [](auto& name) { return std::ranges::count(name, '\0') > 0; })) {
    throw Error(at_row(best.line) +
                " has bytes of 0, so it is not UTF-8. Name the file's encoding with " +
                option("encoding") + ", such as utf-16le, or save it as UTF-8");
  }
  if (!std::ranges::all_of(best.names, is_utf8))
    best.fault += ". That line is not UTF-8. " + encoding_remedy();
  if (!wide) find_time_columns(best);
  // Features are often named x1, x2 and so on, but a long table has its time or target besides.
  const bool named_apart =
      best.time_prefix.empty() || best.names.size() - best.times.size() <= best.times.size() / 10;
  if (!wide && best.times.size() >= 3 && named_apart) {
    best.fault += ". It seems to have a column for each time, such as " +
                  shown(best.names[best.times[0]]) + ": give " + option("wide");
  }
  if (cut_short && best.positions.empty()) {
    best.fault +=
        ". At most " + counted(limits.lines_above_header, "line") + " may lie above the header";
  }
  throw Error(at_row(best.line) + " " + best.fault);
}

}  // namespace csv

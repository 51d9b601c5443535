// Finds the header line and the separator: they are those that give the columns asked for.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/csv/records.hpp"

namespace csv {

struct WantedColumn {
  std::string name;
  std::string flag;  ///< the flag that named it
};

struct Header {
  char separator = ',';
  std::uint64_t line = 0;
  std::vector<std::string> names;      ///< every column, as written
  std::vector<std::size_t> positions;  ///< of the wanted columns that were found
  std::string fault;                   ///< about the first one that was not
};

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
  std::vector<std::string> comparable;
  for (const Field& field : records.fields()) {
    header.names.push_back(content(field));
    comparable.push_back(folded(header.names.back()));
  }
  for (const auto& [name, flag] : wanted) {
    const bool exact = std::ranges::count(header.names, name) > 0;
    const auto& among = exact ? header.names : comparable;
    const std::string sought = exact ? name : folded(name);
    const auto count = std::ranges::count(among, sought);
    if (count > 0) {
      header.positions.push_back(
          static_cast<std::size_t>(std::ranges::find(among, sought) - among.begin()));
    }
    if (count == 1 || !header.fault.empty()) continue;
    header.fault = count > 1 ? "has more than one column " + shown(name) + ", which " + flag +
                                   " names. Rename one of them"
                             : "has no column " + shown(name) + ". Give " + flag + " one of " +
                                   listed(header.names);
  }
  return header;
}

/// Leaves `records` just after the header.
inline Header find_header(Records& records, const std::vector<WantedColumn>& wanted,
                          const Limits& limits) {
  Header best;
  std::string first_error;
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
        if (header.fault.empty()) return header;
        const bool blank = std::ranges::all_of(header.names, &std::string::empty);
        if (!blank && merit(header) > merit(best)) best = std::move(header);
      }
    } catch (const Error& error) {
      if (!records.started()) throw;
      // Quotes that are sound under the right separator can be faulty under a wrong one.
      if (first_error.empty()) first_error = error.what();
    }
  }
  if (best.names.size() < 2 && !first_error.empty()) throw Error(first_error);
  if (best.names.empty()) throw Error("the file is empty");
  throw Error("line " + std::to_string(best.line) + " " + best.fault);
}

}  // namespace csv

// Matches the columns that were asked for to those of the header.
#pragma once

#include <string>
#include <vector>

#include "table/header.hpp"
#include "table/table.hpp"

namespace csv {

inline std::vector<WantedColumn> wanted_columns(const Columns& columns, bool wide,
                                                bool split_time) {
  std::vector<WantedColumn> wanted;
  wanted.reserve(columns.keys.size() + 2 + columns.features.size());
  for (const auto& name : columns.keys) wanted.push_back({name, "id"});
  if (wide && !columns.features.empty()) {
    throw Error("a " + option("wide") + " table has no place for " + option("features") +
                ". Give it a row for each time");
  }
  if (!wide) {
    wanted.push_back({"", "time"});
    for (const char c : columns.time) {
      if (c == ',' && split_time) {
        wanted.push_back({"", "time"});
      } else {
        wanted.back().name += c;
      }
    }
    if (!columns.target.empty()) wanted.push_back({columns.target, "target"});
  }
  for (const auto& name : columns.features) wanted.push_back({name, "features"});
  for (const auto& [name, role] : wanted) {
    if (folded(name).empty()) throw Error(option(role) + " needs the name of a column");
  }
  return wanted;
}

/// A comma in the time's name joins columns, unless one column has that very name. A table that is
/// only likely to be wide is first tried as a long one.
inline Header read_header(Records& records, const Columns& columns, const Options& options) {
  std::vector<WantedColumn> wanted = wanted_columns(columns, options.wide, false);
  Header header;
  try {
    header = find_header(records, wanted, options.limits, options.wide);
  } catch (const Error&) {
    const bool joins = columns.time.find(',') != std::string::npos;
    if ((!joins && !options.likely_wide) || options.wide || !records.started()) throw;
    wanted = wanted_columns(columns, options.likely_wide, true);
    header = find_header(records, wanted, options.limits, options.likely_wide);
  }
  for (std::size_t a = 0; a < wanted.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      if (header.positions[a] != header.positions[b]) continue;
      throw Error(at_column(header.names[header.positions[a]]) + " is named twice, by " +
                  option(wanted[b].role) + " and by " + option(wanted[a].role));
    }
  }
  return header;
}

/// A table with no rows yet, whose columns are spelled as in the header.
inline Table empty_table(const Header& header, const Columns& columns, const Options& options) {
  Table table;
  table.columns = columns;
  table.width = columns.features.size() + (columns.target.empty() ? 0 : 1);
  table.separator = header.separator;
  table.decimal = options.decimal;
  auto next = header.positions.begin();
  for (std::string& key : table.columns.keys) key = header.names[*next++];
  table.wide = !header.times.empty();
  if (table.wide) {
    if (table.width == 0) throw Error(option("target") + " needs a name for the table's numbers");
    table.time_columns = {columns.time};
    return table;
  }
  table.columns.time.clear();
  while (next != header.positions.end() - static_cast<std::ptrdiff_t>(table.width)) {
    table.columns.time += (table.time_columns.empty() ? "" : ",") + header.names[*next];
    table.time_columns.push_back(header.names[*next++]);
  }
  if (!columns.target.empty()) table.columns.target = header.names[*next++];
  for (std::string& feature : table.columns.features) feature = header.names[*next++];
  return table;
}

}  // namespace csv

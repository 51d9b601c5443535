// What the names of time columns say of their cells.
#pragma once

#include <algorithm>
#include <string>

#include "table/text.hpp"
#include "table/time.hpp"

namespace csv {

inline bool mentions(const std::string& name, std::initializer_list<const char*> words) {
  return std::ranges::any_of(
      words, [&](const char* word) { return name.find(word) != std::string::npos; });
}

/// What the name of one of two joined columns says that it counts, as a mark; empty for months.
inline std::string unit_mark(const std::string& column) {
  const std::string name = folded(column);
  if (mentions(name, {"week", "wk", "kw", "woche", "semaine", "semana", "settimana"}))
    return {mark::week};
  if (mentions(name, {"quart", "qtr", "trimest"}) || name == "q") return {mark::quarter};
  return mentions(name, {"period"}) ? std::string{mark::period} : "";
}

/// Whether the name of a time column, or of several joined ones, says that it counts months.
inline bool names_months(const std::string& columns) {
  return mentions(folded(columns), {"month", "monat", "mois", "maand"}) &&
         unit_mark(columns).empty();
}

/// Adds the cell of one of several time columns, whose unit_mark() is `unit`.
inline void append_time_cell(std::string& out, std::string_view cell, const std::string& unit) {
  if (cell.ends_with(".0") && cell.size() <= 6) cell.remove_suffix(2);
  if (!cell.empty() && is_digit(cell[0]) && cell.size() <= 2) out += unit;
  out += cell;
}

}  // namespace csv

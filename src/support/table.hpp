// A table of text, aligned for a terminal. `Page::table` takes the same object.
//
//   apps::Table table({"threads", "seconds"});
//   table.row({"2", apps::fixed(seconds, 2)});
//   std::cout << table;
#pragma once

#include <algorithm>
#include <cstddef>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "support/text.hpp"

namespace apps {

class Table {
 public:
  using Row = std::vector<std::string>;

  explicit Table(Row header) : header_(std::move(header)) {}

  Table& row(Row cells) {
    if (cells.size() != header_.size()) {
      throw std::invalid_argument("a row has " + std::to_string(cells.size()) +
                                  " cells, but the table has " + std::to_string(header_.size()) +
                                  " columns");
    }
    rows_.push_back(std::move(cells));
    return *this;
  }

  const Row& header() const { return header_; }
  const std::vector<Row>& rows() const { return rows_; }

  /// A column is set flush right when each of its cells is empty or starts like a number.
  bool numeric(std::size_t column) const {
    return std::ranges::all_of(rows_, [&](const Row& cells) {
      return cells[column].empty() || cells[column].find_first_of("0123456789+-.") == 0;
    });
  }

  std::string text() const {
    std::vector<std::string> lines(rows_.size() + 2);
    for (std::size_t column = 0; column < header_.size(); ++column) {
      Row cells{printable(header_[column]), ""};
      for (const Row& row : rows_) cells.push_back(printable(row[column]));
      std::size_t width = 0;
      for (const std::string& cell : cells) width = std::max(width, characters(cell));
      cells[1].assign(width, '-');
      const bool right = numeric(column);
      for (std::size_t i = 0; i < lines.size(); ++i) {
        const std::size_t pad = width - characters(cells[i]);
        lines[i].append(right ? pad : 0, ' ').append(cells[i]).append(right ? 2 : pad + 2, ' ');
      }
    }
    std::string out;
    for (const std::string& line : lines) {
      out.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
    }
    return out;
  }

  friend std::ostream& operator<<(std::ostream& out, const Table& table) {
    return out << table.text();
  }

 private:
  Row header_;
  std::vector<Row> rows_;
};

}  // namespace apps

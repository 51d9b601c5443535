// Turns the cells of the target and the features into numbers, and settles the decimal mark.
#pragma once

#include <string>
#include <vector>

#include "table/header.hpp"
#include "table/number.hpp"
#include "table/table.hpp"
#include "table/words.hpp"

namespace csv {

/// `Cells` is like csv::Cells: it gives the current row's fields, their places and its line.
template <class Cells>
class Values {
 public:
  Values(const Cells& cells, const Options& options, Table& table)
      : cells_(cells), options_(options), table_(table), words_(table.width) {}

  /// The value that comes next in series `k`: that of the cell at `position`, in number `column`.
  float read(std::size_t position, std::size_t column, std::size_t k) {
    // Until the mark is known, a digit in its place lets only whole numbers take the fast path.
    const char known_mark = table_.decimal == DecimalMark::Detect ? '0' : mark();
    const float value = parse_short_number(cells_[position].text, known_mark);
    return std::isnan(value) ? read_unusual(position, words_[column], k) : value;
  }

  /// The same for a column that is known to hold categories, even where they look like numbers.
  float read_category(std::size_t position, std::size_t column) {
    const std::string_view cell = cells_[position].text;
    Words& words = words_[column];
    words.categories = true;
    if (const auto known = words.find(cell)) return *known;
    if (means_missing(cell) || plain(cell).empty()) return missing;
    if (words.first_place.empty()) words.first_place = cells_.place(position);
    return words.add(cells_[position]);
  }

  void finish() {
    if (!undecided_.empty()) assume_decimal();
    encode(words_, options_, table_);
  }

 private:
  /// A number such as 1,234, stored as read with a decimal point until some cell settles the mark.
  struct Undecided {
    std::size_t series, value;
    float with_comma;
  };
  static constexpr std::size_t most_undecided = 1'000'000;

  char mark() const { return table_.decimal == DecimalMark::Comma ? ',' : '.'; }

  float read_unusual(std::size_t position, Words& words, std::size_t k) {
    const std::string_view cell = cells_[position].text;
    if (table_.decimal != DecimalMark::Detect) {
      if (const auto value = parse_bare_number(cell, mark())) return *value;
    }
    if (cell.empty()) return missing;
    if (const auto known = words.find(cell)) return *known;
    if (means_missing(cell) || plain(cell).empty()) return missing;
    std::string text = without_ornaments(cell);
    const bool percent = text.ends_with('%');
    if (percent) text = without_ornaments(text.erase(text.size() - 1));
    auto with_point = parse_grouped_number(text, '.');
    auto with_comma = parse_grouped_number(text, ',');
    if (!with_point && !with_comma) {
      require_utf8(cells_, position);
      if (words.first_place.empty()) words.first_place = cells_.place(position);
      return words.add(cells_[position]);
    }
    words.percent |= percent;
    if (percent && with_point) *with_point /= 100;
    if (percent && with_comma) *with_comma /= 100;
    if (table_.decimal == DecimalMark::Detect) {
      if (with_point == with_comma) return *with_point;
      if (!with_point || !with_comma) {
        decimal_proof_ = shown(cell) + " on " + at_row(cells_.line());
        settle_decimal(with_point ? DecimalMark::Point : DecimalMark::Comma);
      } else if (undecided_.size() == most_undecided) {
        assume_decimal();
      } else {
        if (undecided_.empty()) first_undecided_ = cells_.place(position);
        undecided_.push_back({k, table_.series[k].values.size(), *with_comma});
        return *with_point;
      }
    }
    if (const auto value = mark() == '.' ? with_point : with_comma) return *value;
    throw Error(cells_.place(position) + " has a decimal " + (with_point ? "point" : "comma") +
                ", unlike " + decimal_proof_ + ". Write all numbers alike");
  }

  void settle_decimal(DecimalMark decimal) {
    table_.decimal = decimal;
    if (decimal == DecimalMark::Comma) {
      for (const Undecided& cell : undecided_) {
        table_.series[cell.series].values[cell.value] = cell.with_comma;
      }
    }
    undecided_ = std::vector<Undecided>();
  }

  /// Programs separate cells by commas only where the decimal mark is the point.
  void assume_decimal() {
    decimal_proof_ = Diagnostic("the ") + &Wording::row + "s above it";
    if (table_.separator == ',') return settle_decimal(DecimalMark::Point);
    if (options_.likely_decimal != DecimalMark::Detect) {
      return settle_decimal(options_.likely_decimal);
    }
    throw Error(
        first_undecided_ +
        " could hold a decimal mark or a thousands separator, and no other cell tells. Give " +
        option("decimal", {"point"}) + " or " + option("decimal", {"comma"}));
  }

  const Cells& cells_;
  const Options& options_;
  Table& table_;
  std::vector<Words> words_;
  std::vector<Undecided> undecided_;
  Diagnostic first_undecided_;
  Diagnostic decimal_proof_ = "what " + option("decimal") + " says";
};

}  // namespace csv

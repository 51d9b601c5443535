#include "common/csv/table.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <numeric>
#include <system_error>
#include <tuple>
#include <unordered_map>

#include "common/csv/header.hpp"
#include "common/csv/number.hpp"
#include "common/csv/records.hpp"
#include "common/csv/time_column.hpp"

namespace csv {
namespace {

std::vector<WantedColumn> wanted_columns(const Columns& columns) {
  std::vector<WantedColumn> wanted;
  wanted.reserve(columns.keys.size() + 2 + columns.features.size());
  for (const auto& name : columns.keys) wanted.push_back({name, "--id"});
  wanted.push_back({columns.time, "--time"});
  if (!columns.target.empty()) wanted.push_back({columns.target, "--target"});
  for (const auto& name : columns.features) wanted.push_back({name, "--features"});
  for (const auto& [name, flag] : wanted) {
    if (folded(name).empty()) throw Error(flag + " needs the name of a column");
  }
  return wanted;
}

/// Grows by a quarter, not by double, since the table is most of a program's memory.
template <class T>
void make_room(std::vector<T>& items, std::size_t count) {
  if (items.size() + count > items.capacity()) items.reserve(items.size() * 5 / 4 + 4 * count);
}

/// Merges rows of one key and time. A missing cell gives way to one that is present.
float merged(const std::vector<float>& present, Duplicates rule, bool is_target) {
  if (present.empty()) return missing;
  if (rule == Duplicates::First) return present.front();
  if (rule == Duplicates::Last) return present.back();
  const double sum = std::accumulate(present.begin(), present.end(), 0.0);
  const double count = rule == Duplicates::Sum && is_target ? 1.0 : double(present.size());
  constexpr double largest = std::numeric_limits<float>::max();
  return static_cast<float>(std::clamp(sum / count, -largest, largest));
}

class Reader {
 public:
  Reader(std::istream& in, const Columns& columns, const Options& options)
      : options_(options),
        records_(in, options),
        wanted_(wanted_columns(columns)),
        header_(find_header(records_, wanted_, options.limits)),
        time_index_(columns.keys.size()),
        times_(name(time_index_), options) {
    std::size_t next = 0;
    for (; next < time_index_; ++next) table_.columns.keys.push_back(name(next));
    table_.columns.time = name(next++);
    if (!columns.target.empty()) table_.columns.target = name(next++);
    for (; next < wanted_.size(); ++next) table_.columns.features.push_back(name(next));
    table_.width = wanted_.size() - time_index_ - 1;
    table_.separator = header_.separator;
    table_.decimal = options.decimal;
    for (std::size_t a = 0; a < wanted_.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (header_.positions[a] != header_.positions[b]) continue;
        throw Error("column " + shown(name(a)) + " is named twice, by " + wanted_[b].flag +
                    " and by " + wanted_[a].flag);
      }
    }
    while (header_.names.back().empty()) header_.names.pop_back();
  }

  Table read() && {
    while (records_.next()) read_row();
    if (table_.rows == 0) {
      throw Error("there are no rows below the header on line " + std::to_string(header_.line));
    }
    if (!undecided_.empty()) assume_decimal();
    times_.settle();
    table_.time_style = times_.style();
    table_.dates = times_.order();
    for (std::size_t k = 0; k < table_.series.size(); ++k) finish(table_.series[k], lines_[k]);
    std::ranges::sort(table_.series, key_less, &Series::key);
    return std::move(table_);
  }

 private:
  /// A number such as 1,234, stored as read with a decimal point until some cell settles the mark.
  struct Undecided {
    std::size_t series, value;
    float with_comma;
  };
  static constexpr std::size_t most_undecided = 1'000'000;

  const std::string& name(std::size_t wanted) const {
    return header_.names[header_.positions[wanted]];
  }
  const Field& field(std::size_t wanted) const {
    return records_.fields()[header_.positions[wanted]];
  }
  std::string place(std::size_t wanted) const {
    return "line " + std::to_string(records_.line()) + ", column " + shown(name(wanted)) + ": " +
           shown(field(wanted).text);
  }

  void read_row() {
    const auto& fields = records_.fields();
    std::size_t used = fields.size();
    while (used > 0 && fields[used - 1].text.empty()) --used;
    if (used == 0) return;

    const bool has_time = header_.positions[time_index_] < fields.size();
    const auto time =
        has_time ? times_.read(field(time_index_).text, records_.line()) : std::nullopt;
    if (!time) {
      // Files that were joined end to end repeat their header.
      if (has_time && folded(content(field(time_index_))) == folded(name(time_index_))) return;
      if (options_.skip_undated) {
        ++table_.skipped_rows;
        return;
      }
      if (!has_time) records_.fail(count_fault() + ". Give --skip-undated to leave such rows out");
    }
    if (fields.size() < header_.names.size()) records_.fail(count_fault());
    if (used > header_columns_) {
      records_.fail(count_fault() + ". A cell that holds the separator must be in quotes");
    }
    if (!time) {
      const bool serial =
          !std::isnan(parse_short_number(field(time_index_).text.substr(0, 12), '.'));
      throw Error(place(time_index_) + " is not a whole number, a date or a timestamp. " +
                  (serial ? "If it is a spreadsheet's serial time, format the column as dates"
                          : "Give --skip-undated to leave such rows out"));
    }
    if (++table_.rows * (table_.width + 1) > options_.limits.cells) {
      records_.fail("takes the table past the limit of " + std::to_string(options_.limits.cells) +
                    " cells. Split it by key");
    }
    store(find_series(), *time);
  }

  std::string count_fault() const {
    const std::size_t count = records_.fields().size();
    return "has " + std::to_string(count) + (count == 1 ? " cell" : " cells") +
           ", but the header on line " + std::to_string(header_.line) + " has " +
           std::to_string(header_.names.size());
  }

  void store(std::size_t k, std::int64_t time) {
    Series& series = table_.series[k];
    make_room(series.times, 1);
    make_room(series.values, table_.width);
    make_room(lines_[k], 1);
    series.times.push_back(time);
    lines_[k].push_back(static_cast<std::uint32_t>(records_.line()));
    if (options_.keep_time_text) series.time_text.push_back(content(field(time_index_)));
    // Until the mark is known, a digit in its place lets only whole numbers take the fast path.
    const char known_mark = table_.decimal == DecimalMark::Detect ? '0' : mark();
    for (std::size_t column = time_index_ + 1; column < wanted_.size(); ++column) {
      const float value = parse_short_number(field(column).text, known_mark);
      series.values.push_back(std::isnan(value) ? read_number(column, k) : value);
    }
  }

  /// In a table sorted by key or by time, a row's series is the last row's or the one after it.
  std::size_t find_series() {
    for (const std::size_t k : {current_, current_ + 1}) {
      if (k >= table_.series.size()) break;
      const auto matches = [&, column = std::size_t{0}](const std::string& part) mutable {
        return field(column++).text == part && part.find('"') == std::string::npos;
      };
      if (std::ranges::all_of(table_.series[k].key, matches)) return current_ = k;
    }
    return current_ = look_up_series();
  }

  /// Looks the key up by its bytes, so that each spelling of it is decoded only once.
  std::size_t look_up_series() {
    spelling_.clear();
    for (std::size_t column = 0; column < time_index_; ++column) {
      const Field& part = field(column);
      if (part.text.size() > options_.limits.key_bytes) {
        throw Error(place(column) + " is longer than the limit of " +
                    std::to_string(options_.limits.key_bytes) + " bytes for a key");
      }
      append_part(spelling_, part.text, part.quoted && part.text.find('"') != std::string::npos);
    }
    if (const auto known = index_.find(spelling_); known != index_.end()) return known->second;

    Key key;
    std::string canonical;
    for (std::size_t column = 0; column < time_index_; ++column) {
      key.push_back(content(field(column)));
      append_part(canonical, key.back(), false);
    }
    if (!key.empty() && std::ranges::all_of(key, &std::string::empty)) {
      throw Error(place(0) + " is empty, but every row needs a key. Fill in merged cells");
    }
    const auto [entry, is_new] = index_.try_emplace(canonical, table_.series.size());
    const std::size_t k = entry->second;
    if (is_new) {
      if (k == options_.limits.series) {
        records_.fail("takes the table past the limit of " + std::to_string(k) +
                      " series. Check --id");
      }
      table_.series.emplace_back().key = std::move(key);
      lines_.emplace_back();
    }
    index_.try_emplace(spelling_, k);
    return k;
  }

  static void append_part(std::string& out, std::string_view text, bool escaped) {
    out.append(std::to_string(text.size())).append(1, escaped ? '"' : ':').append(text);
  }

  char mark() const { return table_.decimal == DecimalMark::Comma ? ',' : '.'; }

  float read_number(std::size_t column, std::size_t k) {
    const std::string_view cell = field(column).text;
    if (table_.decimal != DecimalMark::Detect) {
      if (const auto value = parse_bare_number(cell, mark())) return *value;
    }
    if (means_missing(cell) || plain(cell).empty()) return missing;
    const std::string text = without_ornaments(cell);
    const auto with_point = parse_grouped_number(text, '.');
    const auto with_comma = parse_grouped_number(text, ',');
    if (!with_point && !with_comma) {
      if (!options_.text_as_missing) {
        throw Error(place(column) +
                    " is not a number between -3e38 and 3e38. Correct it, or give "
                    "--text-as-missing to treat such cells as empty");
      }
      ++table_.text_cells;
      return missing;
    }
    if (table_.decimal == DecimalMark::Detect) {
      if (with_point == with_comma) return *with_point;
      if (!with_point || !with_comma) {
        decimal_proof_ = shown(cell) + " on line " + std::to_string(records_.line());
        settle_decimal(with_point ? DecimalMark::Point : DecimalMark::Comma);
      } else if (undecided_.size() == most_undecided) {
        assume_decimal();
      } else {
        if (undecided_.empty()) first_undecided_ = place(column);
        undecided_.push_back({k, table_.series[k].values.size(), *with_comma});
        return *with_point;
      }
    }
    if (const auto value = mark() == '.' ? with_point : with_comma) return *value;
    throw Error(place(column) + " has a decimal " + (with_point ? "point" : "comma") + ", unlike " +
                decimal_proof_ + ". Write all numbers alike");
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
    decimal_proof_ = "the lines above it";
    if (header_.separator == ',') return settle_decimal(DecimalMark::Point);
    if (options_.likely_decimal != DecimalMark::Detect) {
      return settle_decimal(options_.likely_decimal);
    }
    throw Error(first_undecided_ +
                " could hold a decimal mark or a thousands separator, and no other cell tells. "
                "Give --decimal point or --decimal comma");
  }

  void finish(Series& series, std::vector<std::uint32_t>& lines) {
    for (std::int64_t& time : series.times) time = times_.resolve(time);
    if (std::ranges::adjacent_find(series.times, std::greater_equal()) != series.times.end()) {
      sort_rows(series, lines);
    }
    lines = std::vector<std::uint32_t>();
    series.times.shrink_to_fit();
    series.values.shrink_to_fit();
  }

  void sort_rows(Series& series, const std::vector<std::uint32_t>& lines) const {
    std::vector<std::size_t> order(series.times.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](std::size_t row) { return std::pair(series.times[row], row); });
    Series sorted;
    sorted.times.reserve(series.times.size());
    sorted.values.reserve(series.values.size());
    std::vector<float> present;
    for (auto first = order.begin(), last = first; first != order.end(); first = last) {
      const std::int64_t time = series.times[*first];
      while (last != order.end() && series.times[*last] == time) ++last;
      if (last - first > 1 && options_.duplicates == Duplicates::Refuse) {
        throw Error("line " + std::to_string(lines[first[1]]) + ", column " +
                    shown(name(time_index_)) + ": " + shown(table_.time_style.format(time)) +
                    " is also on line " + std::to_string(lines[*first]) +
                    (series.key.empty() ? "" : " for the key " + shown(label(series.key))) +
                    ". Add a column to --id, or give --duplicates sum, mean, first or last");
      }
      sorted.times.push_back(time);
      if (options_.keep_time_text) sorted.time_text.push_back(series.time_text[*first]);
      for (std::size_t column = 0; column < table_.width; ++column) {
        present.clear();
        for (auto row = first; row != last; ++row) {
          const float value = series.values[*row * table_.width + column];
          if (!std::isnan(value)) present.push_back(value);
        }
        const bool is_target = column == 0 && !table_.columns.target.empty();
        sorted.values.push_back(merged(present, options_.duplicates, is_target));
      }
    }
    sorted.key = std::move(series.key);
    series = std::move(sorted);
  }

  const Options& options_;
  Records records_;
  std::vector<WantedColumn> wanted_;  ///< the keys, the time, then the numbers
  Header header_;
  std::size_t header_columns_ = header_.names.size();  ///< with unnamed ones at the end
  std::size_t time_index_;
  TimeColumn times_;
  Table table_;
  std::vector<std::vector<std::uint32_t>> lines_;  ///< of each series' rows, for messages
  std::unordered_map<std::string, std::size_t> index_;
  std::string spelling_;
  std::size_t current_ = 0;
  std::vector<Undecided> undecided_;
  std::string first_undecided_;
  std::string decimal_proof_ = "what --decimal says";
};

}  // namespace

bool key_less(const Key& a, const Key& b) {
  const auto rank = [](std::string_view text) {
    const std::size_t stem = text.find_last_not_of("0123456789") + 1;
    return std::tuple(text.substr(0, stem), text.size(), text);
  };
  return std::ranges::lexicographical_compare(a, b, {}, rank, rank);
}

std::string label(const Key& key) {
  std::string out;
  for (std::size_t i = 0; i < key.size(); ++i) out += (i > 0 ? " / " : "") + key[i];
  return out;
}

Table read_table(std::istream& in, const Columns& columns, const Options& options) {
  return Reader(in, columns, options).read();
}

Table read_table(const std::filesystem::path& path, const Columns& columns,
                 const Options& options) {
  try {
    std::error_code unknown;
    if (std::filesystem::is_directory(path, unknown)) throw Error("this is a folder, not a file");
    std::ifstream in(path, std::ios::binary);
    if (!in) throw Error(std::generic_category().message(errno));
    const std::uint64_t size = std::filesystem::file_size(path, unknown);
    if (!unknown) Decoder::require_size(size, options.limits);
    return read_table(in, columns, options);
  } catch (const Error& error) {
    throw Error(path.string() + ": " + error.what());
  }
}

}  // namespace csv

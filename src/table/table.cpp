#include "table/table.hpp"

#include <algorithm>
#include <istream>
#include <system_error>
#include <tuple>

#include "table/columns.hpp"
#include "table/duplicates.hpp"
#include "table/file.hpp"
#include "table/keys.hpp"
#include "table/values.hpp"
#include "table/zones.hpp"

namespace csv {
namespace {

/// Grows by a quarter, not by double, since the table is most of a program's memory.
template <class T>
void make_room(std::vector<T>& items, std::size_t count) {
  if (items.size() + count > items.capacity()) items.reserve(items.size() * 5 / 4 + 4 * count);
}

class Reader {
 public:
  Reader(std::istream& in, const Columns& columns, const Options& options)
      : options_(options),
        records_(in, options),
        header_(read_header(records_, columns, options)),
        table_(empty_table(header_, columns, options)),
        keys_(cells_, columns.keys.size(), options, table_.series),
        times_(table_.columns.time, options),
        values_(cells_, options, table_) {
    if (table_.wide) {
      measure_header();
      read_wide_header();
      return;
    }
    time_positions_ =
        std::span(header_.positions).subspan(columns.keys.size(), table_.time_columns.size());
    value_positions_ = std::span(header_.positions).last(table_.width);
    measure_header();
    for (const std::string& name : table_.time_columns) {
      marks_.push_back(time_positions_.size() == 2 ? unit_mark(name) : "");
    }
  }

  Table read() && {
    while (records_.next()) read_row();
    check_undated();
    if (table_.rows == 0) {
      throw Error("there are no rows below the header on " + at_row(header_.line));
    }
    times_.settle();
    values_.finish();
    table_.time_style = times_.style();
    table_.time_style.prefix = header_.time_prefix;
    table_.dates = times_.order();
    for (const Diagnostic& doubt : times_.doubts()) table_.warnings.push_back(doubt);
    if (std::string alike = keys_.finish(); !alike.empty())
      table_.warnings.emplace_back(std::move(alike));
    for (Series& series : table_.series) times_.resolve_all(series);
    if (!options_.timezone.empty()) set_zone(table_, options_.timezone);
    Repeats repeats(table_, options_);
    for (std::size_t k = 0; k < table_.series.size(); ++k) {
      Series& series = table_.series[k];
      repeats.sort(series, lines_[k]);
      lines_[k] = std::vector<std::uint32_t>();
      series.times.shrink_to_fit();
      series.values.shrink_to_fit();
    }
    repeats.finish();
    std::ranges::sort(table_.series, key_less, &Series::key);
    return std::move(table_);
  }

 private:
  void measure_header() {
    header_columns_ = header_.names.size();
    while (header_.names.back().empty()) header_.names.pop_back();
    needed_cells_ = table_.wide ? header_.times.back() + 1 : 0;
    for (const std::size_t position : header_.positions)
      needed_cells_ = std::max(needed_cells_, position + 1);
    if (!table_.wide) last_time_position_ = std::ranges::max(time_positions_);
  }

  void read_wide_header() {
    std::vector<std::string> unread;
    for (std::size_t i = header_.times.front(), next = 0; i < header_.names.size(); ++i) {
      const std::string& name = header_.names[i];
      if (next < header_.times.size() && header_.times[next] == i) {
        const auto time =
            times_.read(std::string_view(name).substr(header_.time_prefix.size()), header_.line);
        if (!time)
          records_.fail("names a column " + shown(name) +
                        ", but there is no such time. Correct it");
        column_times_.push_back(*time);
        ++next;
      } else if (std::ranges::count(header_.positions, i) == 0) {
        unread.push_back(name);
      }
    }
    if (!unread.empty())
      table_.warnings.emplace_back(
          "These columns are no times, and were left out: " + listed(unread) + '.');
  }

  void read_row() {
    const auto& fields = records_.fields();
    std::size_t used = fields.size();
    while (used > 0 && fields[used - 1].text.empty()) --used;
    if (used == 0) return;
    if (records_.last_line() > records_.line()) check_quotes();
    if (table_.wide) return read_wide_row(used);

    const bool has_time = last_time_position_ < fields.size();
    const auto time = has_time ? times_.read(time_text(), records_.line()) : std::nullopt;
    if (!time) return read_undated(has_time, used);
    check_count(used);
    const std::size_t k = keys_.find();
    Series& series = add_row(k, *time);
    if (options_.keep_time_text) {
      series.time_text.push_back(time_positions_.size() > 1 ? joined_
                                                            : content(cells_[time_positions_[0]]));
    }
    for (std::size_t column = 0; column < value_positions_.size(); ++column) {
      series.values.push_back(values_.read(value_positions_[column], column, k));
    }
  }

  [[gnu::cold]] void read_undated(bool has_time, std::size_t used) {
    if (follow_header()) return;
    if (has_time && !options_.skip_undated) check_count(used);
    for (const std::size_t position : time_positions_) {
      if (position < records_.fields().size()) require_utf8(cells_, position);
    }
    if (table_.skipped_rows++ > 0) return;
    year_may_be_first_ = has_time && options_.dates == DateOrder::Detect &&
                         TimeColumn("", {.dates = DateOrder::YearFirst}).read(time_text(), 1);
    first_undated_ =
        at_row(records_.line()) +
        (has_time ? ", " + at_column(table_.columns.time) + ": " + shown(time_phrase(time_text())) +
                        " is not a whole number of up to 15 digits, a date or a "
                        "timestamp"
                  : " " + count_fault());
  }

  /// An empty cell is an absent row, though a series keeps at least one.
  void read_wide_row(std::size_t used) {
    if (follow_header()) return;
    check_count(used);
    const std::size_t k = keys_.find();
    for (std::size_t i = 0; i < column_times_.size(); ++i) {
      const bool needed = i + 1 == column_times_.size() && table_.series[k].times.empty();
      if (cells_[header_.times[i]].text.empty() && !needed) continue;
      Series& series = add_row(k, column_times_[i]);
      if (options_.keep_time_text) series.time_text.push_back(header_.names[header_.times[i]]);
      series.values.push_back(values_.read(header_.times[i], 0, k));
    }
  }

  /// Files that were joined end to end repeat their header, perhaps with the columns in another
  /// order. True if this record is such a header, which then holds for the rows below it.
  bool follow_header() {
    const auto& fields = records_.fields();
    const auto is_name = [](const Field& field, const std::string& name) {
      return std::ranges::equal(field.text, name, {}, lower, lower);
    };
    if (table_.wide && std::ranges::all_of(header_.times, [&](std::size_t i) {
          return i < fields.size() && is_name(fields[i], header_.names[i]);
        })) {
      const auto stays = [&](std::size_t i) {
        return i < fields.size() && folded(content(fields[i])) == folded(header_.names[i]);
      };
      if (std::ranges::all_of(header_.positions, stays)) return true;
    }
    const auto is_here = [&](std::size_t i) {
      return std::ranges::any_of(fields, [&](auto& one) { return is_name(one, header_.names[i]); });
    };
    if (std::ranges::none_of(header_.positions, is_here)) return false;
    Header next = as_header(records_, header_.wanted);
    if (2 * next.positions.size() < header_.positions.size()) return false;
    if (table_.wide) {
      find_time_columns(next);
      if (!next.fault.empty() || next.times.size() < 2) return false;
      records_.fail("is a header whose columns differ from those on " + at_row(header_.line) +
                    ". Give the table one header");
    }
    if (!next.fault.empty()) records_.fail("is another header, which " + next.fault);
    std::ranges::copy(next.positions, header_.positions.begin());  // in place, for the spans
    header_.names = std::move(next.names);
    header_.line = next.line;
    measure_header();
    return true;
  }

  /// A cell in quotes may hold line ends, but two lone quotes, as in "big and 12", look the same.
  /// They are told apart by whether several of the record's lines would be rows by themselves.
  [[gnu::cold]] void check_quotes() const {
    const auto is_row = [&](std::string_view line) {
      const auto cells = split_at(line, {&header_.separator, 1});
      const auto dated = [&](std::size_t position) { return is_time(cells[position]); };
      return cells.size() >= needed_cells_ &&
             (table_.wide || std::ranges::any_of(time_positions_, dated));
    };
    if (std::ranges::count_if(split_at(records_.text(), "\r\n"), is_row) < 2) return;
    records_.fail("opens a quote that runs to " + at_row(records_.last_line()) +
                  ", over lines that look like rows. Put a cell that holds a quote in quotes, and "
                  "double the one inside");
  }

  std::string_view time_text() {
    if (time_positions_.size() == 1) {
      const Field& field = cells_[time_positions_[0]];
      if (!field.text.starts_with('=')) return field.text;
      return joined_ = content(field);  // ="2024-05", as written for a spreadsheet
    }
    joined_.clear();
    for (std::size_t i = 0; i < time_positions_.size(); ++i) {
      if (i > 0) joined_ += mark::cell;
      append_time_cell(joined_, cells_[time_positions_[i]].text, marks_[i]);
    }
    return joined_;
  }

  /// A row may lack cells at its end that are not used, unless the file seems to be cut off in it.
  void check_count(std::size_t used) {
    if (const std::size_t count = records_.fields().size(); count < header_.names.size()) {
      if (count < needed_cells_) records_.fail(count_fault());
      if (count == needed_cells_ && !records_.has_line_end() && !any_short_row_)
        records_.fail(count_fault() + ". The file may be cut off; if not, end the line");
      any_short_row_ = true;
    }
    if (used > header_columns_) {
      const bool joined = records_.fields()[used - 1].text == header_.names.back();
      records_.fail(count_fault() +
                    (joined ? ". A header seems to follow the row: end the line before it"
                            : ". A cell that holds the separator must be in quotes"));
    }
  }

  [[gnu::cold]] Diagnostic count_fault() const {
    return "has " + counted(records_.fields().size(), "cell") + ", but the header on " +
           at_row(header_.line) + " has " + std::to_string(header_.names.size());
  }

  /// Leaving rows out is advised only where most would stay.
  void check_undated() {
    if (table_.skipped_rows == 0) return;
    const bool most = table_.skipped_rows > table_.rows;
    const std::string share = std::to_string(table_.skipped_rows) + " of " +
                              counted(table_.skipped_rows + table_.rows, "row");
    if (!options_.skip_undated || table_.rows == 0) {
      if (year_may_be_first_)
        throw Error(first_undated_ + ". If its year is first, give " +
                    option("dates", {"year-first"}) + ", and if it has no year, add one");
      throw Error(first_undated_ +
                  (most ? ". There is no readable time in " + share + ". Check " + option("time") +
                              " and " + option("dates") + ", or write the times like 2024-01-31"
                        : ". Give " + option("skip_undated") + " to leave such rows out"));
    }
    if (most)
      table_.warnings.push_back(option("skip_undated") + " dropped " + share + ": " +
                                first_undated_ + ".");
  }

  Series& add_row(std::size_t k, std::int64_t time) {
    if (++table_.rows * (table_.width + 1) > options_.limits.cells) {
      records_.fail("takes the table past the limit of " + std::to_string(options_.limits.cells) +
                    " cells. Split it by key");
    }
    if (k == lines_.size()) lines_.emplace_back();
    Series& series = table_.series[k];
    make_room(series.times, 1);
    make_room(series.values, table_.width);
    make_room(lines_[k], 1);
    series.times.push_back(time);
    lines_[k].push_back(static_cast<std::uint32_t>(records_.line()));
    return series;
  }

  const Options& options_;
  Records records_;
  Header header_;
  std::size_t header_columns_ = 0;  ///< with unnamed ones at the end
  std::size_t needed_cells_ = 0;    ///< up to the last one that is used
  bool any_short_row_ = false;
  Cells cells_{records_, header_};
  Table table_;
  Keys keys_;
  TimeColumn times_;
  Values<Cells> values_;
  std::span<const std::size_t> time_positions_, value_positions_;
  std::size_t last_time_position_ = 0;
  std::vector<std::string> marks_;  ///< for each time column
  std::string joined_;
  std::vector<std::int64_t> column_times_;         ///< of a wide table
  std::vector<std::vector<std::uint32_t>> lines_;  ///< of each series' rows, for messages
  Diagnostic first_undated_;
  bool year_may_be_first_ = false;  ///< in that row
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

void merge_rows(const Table& table, Series& series, Duplicates rule) {
  sort_rows(table, series, [&](const auto&) { return rule; });
}

Table read_table(std::istream& in, const Columns& columns, const Options& options) {
  return Reader(in, columns, options).read();
}

Table read_table(const std::filesystem::path& path, const Columns& columns,
                 const Options& options) {
  try {
    std::error_code unknown;
    if (std::filesystem::is_directory(path, unknown)) throw Error("this is a folder, not a file");
    File file(path, options);
    std::istream in(&file);
    in.exceptions(std::ios::badbit);  // passes on what the file throws
    const std::uint64_t size = std::filesystem::file_size(path, unknown);
    if (!unknown) Decoder::require_size(size, options.limits);
    return read_table(in, columns, options);
  } catch (const Error& error) {
    throw Error(path.string() + ": " + error.diagnostic);
  }
}

}  // namespace csv

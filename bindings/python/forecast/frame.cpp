#include "frame.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "table/columns.hpp"
#include "table/duplicates.hpp"
#include "table/keys.hpp"
#include "table/values.hpp"
#include "table/zones.hpp"

namespace forecast::python {
namespace {

using csv::Error;

std::size_t index(std::int64_t code) { return static_cast<std::size_t>(code); }

std::string place(std::size_t row, const std::string& column) {
  return "line " + std::to_string(row + 1) + ", column " + csv::shown(column);
}

/// One row's texts, as csv::Values asks for them.
struct Cells {
  const Frame& frame;
  std::size_t row = 0;

  csv::Field operator[](std::size_t column) const {
    const Column& cells = frame.values[column];
    return {csv::trim(cells.texts.at(index(cells.codes[row])))};
  }
  std::uint64_t line() const { return row + 1; }
  std::size_t targets() const { return frame.columns.target.empty() ? 0 : 1; }
  std::string place(std::size_t column) const {
    return python::place(row, frame.columns.features.at(column - targets())) + ": " +
           csv::shown((*this)[column].text);
  }
};

/// The times of either kind, with the stages of csv::TimeColumn.
class Times {
 public:
  Times(const Frame& frame, const csv::Options& options)
      : frame_(frame), column_(frame.columns.time, options), known_(frame.time_cells.size()) {
    if (frame.has_seconds()) return;
    for (const std::vector<std::string>& cells : frame.time_cells) texts_.push_back(joined(cells));
  }

  std::int64_t read(std::size_t row) {
    const std::int64_t time = frame_.times[row];
    if (frame_.has_seconds()) {
      constexpr std::int64_t year_1 = -62'135'596'800, year_10000 = 253'402'300'800;
      if (time >= year_1 && time < year_10000) return time;
      throw Error(place(row, frame_.columns.time) + ": a time must lie in the years 1 to 9999");
    }
    // A doubt about bare numbers counts the rows, so each one is read.
    std::optional<std::int64_t>& read = known_.at(index(time));
    read = column_.read(texts_[index(time)], row + 1);
    if (read) return *read;
    throw Error(place(row, frame_.columns.time) + ": " +
                csv::shown(csv::time_phrase(texts_[index(time)])) +
                " is not a date, a timestamp or a whole number of at most 15 digits");
  }

  void settle(csv::Table& table) {
    if (!frame_.has_seconds()) {
      column_.settle();
      table.time_style = column_.style();
      table.warnings.insert(table.warnings.end(), column_.doubts().begin(), column_.doubts().end());
    } else {
      table.time_style = style_of_seconds();
    }
    table.dates = column_.order();
    if (std::ranges::any_of(frame_.zone, &csv::Offset::seconds))
      zone_ = std::make_shared<const std::vector<csv::Offset>>(frame_.zone);
  }

  void resolve_all(csv::Series& series) const {
    if (!frame_.has_seconds()) column_.resolve_all(series);
    series.named_zone = zone_;
  }

  std::int64_t resolved(std::size_t row) const {
    const std::int64_t time = frame_.times[row];
    return frame_.has_seconds() ? time : column_.resolve(*known_[index(time)]);
  }

  std::string text(std::size_t row, const csv::TimeStyle& style) const {
    const std::int64_t time = frame_.times[row];
    return frame_.has_seconds() ? style.spell(time, offset(time), time) : texts_[index(time)];
  }

 private:
  std::string joined(const std::vector<std::string>& cells) const {
    if (cells.size() == 1) return std::string(csv::trim(cells[0]));
    std::string out;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) out += csv::mark::cell;
      csv::append_time_cell(out, csv::trim(cells[i]),
                            cells.size() == 2 ? csv::unit_mark(frame_.time_columns.at(i)) : "");
    }
    return out;
  }

  int offset(std::int64_t time) const {
    return frame_.zone.empty() ? 0 : csv::offset_at(frame_.zone, time);
  }

  /// As pandas writes them.
  csv::TimeStyle style_of_seconds() const {
    const auto has_clock = [](std::int64_t time) { return time % csv::seconds_per_day != 0; };
    const std::int64_t latest = std::ranges::max(frame_.times);
    const bool zoned = !frame_.zone.empty();
    return {.pattern = zoned                                          ? "%Y-%m-%d %H:%M:%S%:"
                       : std::ranges::any_of(frame_.times, has_clock) ? "%Y-%m-%d %H:%M:%S"
                                                                      : "%Y-%m-%d",
            .offset = offset(latest),
            .zoned = zoned,
            .start = latest};
  }

  const Frame& frame_;
  csv::TimeColumn column_;
  std::vector<std::string> texts_;
  std::vector<std::optional<std::int64_t>> known_;  ///< for each text
  std::shared_ptr<const std::vector<csv::Offset>> zone_;
};

class Reader {
 public:
  Reader(const Frame& frame, const csv::Options& options)
      : frame_(frame), options_(options), times_(frame, options), lines_(frame.keys.size()) {
    table_.columns = frame.columns;
    table_.time_columns = frame.time_columns;
    table_.width = frame.values.size();
    table_.rows = frame.groups.size();
    table_.decimal = options.decimal;
  }

  Reading read() && {
    if (table_.rows == 0) throw Error("it has no rows");
    if (table_.rows * (table_.width + 1) > options_.limits.cells) {
      throw Error("it is past the limit of " + std::to_string(options_.limits.cells) +
                  " cells. Split it by key");
    }
    make_series();
    read_rows();
    if (std::string alike = csv::lookalikes(table_.series); !alike.empty())
      table_.warnings.push_back(std::move(alike));
    sort_rows();
    std::ranges::sort(table_.series, csv::key_less, &csv::Series::key);
    return std::move(out_);
  }

 private:
  /// Keys are spelled as the program would save them, so that either finds the other's models.
  void make_series() {
    if (frame_.keys.size() > options_.limits.series) {
      throw Error("it is past the limit of " + std::to_string(options_.limits.series) +
                  " series. Check --id");
    }
    std::vector<std::size_t> rows(frame_.keys.size());
    for (const std::int64_t group : frame_.groups) ++rows.at(index(group));
    table_.series.resize(rows.size());
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (rows[k] == 0) throw std::logic_error("a key has no rows");
      csv::Series& series = table_.series[k];
      for (const std::string& part : frame_.keys[k]) series.key.push_back(csv::normal_key(part));
      series.times.reserve(rows[k]);
      series.values.reserve(rows[k] * table_.width);
      lines_[k].reserve(rows[k]);
    }
    csv::trim_keys(table_.series, options_);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const auto [earlier, is_new] = out_.groups.try_emplace(table_.series[k].key, k);
      if (!is_new) refuse_twins(earlier->second, k);
    }
  }

  [[noreturn]] void refuse_twins(std::size_t a, std::size_t b) const {
    const auto line = [&](std::size_t k) {
      const auto found = std::ranges::find(frame_.groups, static_cast<std::int64_t>(k));
      return "line " + std::to_string(found - frame_.groups.begin() + 1);
    };
    throw Error("the keys of " + line(a) + " and " + line(b) + " differ, but both read as " +
                csv::shown(csv::label(table_.series[a].key)) + ". Write them alike, or rename one");
  }

  void read_rows() {
    Cells cells{frame_};
    csv::Values values(cells, options_, table_);
    const auto value = [&](std::size_t c, std::size_t k) {
      const Column& column = frame_.values[c];
      if (column.texts.empty()) {
        const float number = column.numbers[cells.row];
        return std::isnan(number) ? csv::missing : number;  // other NaNs may stand for words
      }
      const bool as_numbers =
          !options_.encodings.empty() && options_.encodings.at(c - cells.targets()).levels.empty();
      return column.categories && !as_numbers ? values.read_category(c, c) : values.read(c, c, k);
    };
    for (std::size_t& row = cells.row; row < table_.rows; ++row) {
      if (row % 4096 == 0 && options_.on_progress) options_.on_progress(row);
      const std::size_t k = index(frame_.groups[row]);
      csv::Series& series = table_.series.at(k);
      series.times.push_back(times_.read(row));
      lines_[k].push_back(static_cast<std::uint32_t>(row + 1));
      for (std::size_t c = 0; c < table_.width; ++c) series.values.push_back(value(c, k));
    }
    values.finish();
    times_.settle(table_);
  }

  void sort_rows() {
    csv::Repeats repeats(table_, options_.duplicates);
    if (options_.keep_time_text) out_.positions.resize(table_.rows);
    for (std::size_t k = 0; k < table_.series.size(); ++k) {
      if (options_.on_progress) options_.on_progress(table_.rows);
      csv::Series& series = table_.series[k];
      const std::vector<std::uint32_t> lines = std::move(lines_[k]);
      const auto kept = std::span(lines).first(options_.keep_time_text ? lines.size() : 0);
      for (const std::uint32_t line : kept)
        series.time_text.push_back(times_.text(line - 1, table_.time_style));
      times_.resolve_all(series);
      repeats.sort(series, lines);
      for (const std::uint32_t line : kept) {
        const auto found = std::ranges::lower_bound(series.times, times_.resolved(line - 1));
        out_.positions[line - 1] = index(found - series.times.begin());
      }
    }
    repeats.finish();
  }

  const Frame& frame_;
  const csv::Options& options_;
  Times times_;
  std::vector<std::vector<std::uint32_t>> lines_;  ///< of each series' rows
  Reading out_;
  csv::Table& table_ = out_.table;
};

}  // namespace

void keep_padding(const csv::Key& key, csv::Options& options) {
  const auto padded = [](const std::string& part) { return csv::trim(part) != part; };
  if (std::ranges::any_of(key, padded)) options.padded_keys.insert(key);
}

Reading read_frame(const Frame& frame, const csv::Options& options) {
  try {
    return Reader(frame, options).read();
  } catch (const Error& error) {
    throw Error(frame.name + ": " + error.what());
  }
}

}  // namespace forecast::python

#include "table/frame.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "table/columns.hpp"
#include "table/duplicates.hpp"
#include "table/keys.hpp"
#include "table/values.hpp"
#include "table/zones.hpp"

namespace csv {
namespace {

std::size_t index(std::int64_t code) { return static_cast<std::size_t>(code); }

/// One row's texts, as Values asks for them.
struct FrameCells {
  const Frame& frame;
  std::size_t row = 0;

  Field operator[](std::size_t column) const {
    const FrameColumn& cells = frame.values[column];
    return {trim(cells.texts.at(index(cells.codes[row])))};
  }
  std::uint64_t line() const { return row; }
  std::size_t targets() const { return frame.columns.target.empty() ? 0 : 1; }
  Diagnostic place(std::size_t column) const {
    return at_cell(row, frame.columns.features.at(column - targets())) + ": " +
           shown((*this)[column].text);
  }
};

/// The times of either kind, with the stages of TimeColumn.
class Times {
 public:
  Times(const Frame& frame, const Options& options)
      : frame_(frame), column_(frame.columns.time, options) {
    if (frame.has_seconds()) return;
    for (const std::vector<std::string>& cells : frame.time_cells) texts_.push_back(joined(cells));
  }

  std::int64_t read(std::size_t row) {
    const std::int64_t time = frame_.times[row];
    if (frame_.has_seconds()) {
      constexpr std::int64_t year_1 = -62'135'596'800, year_10000 = 253'402'300'800;
      if (time >= year_1 && time < year_10000) return time;
      throw Error(at_cell(row, frame_.columns.time) + ": a time must lie in the years 1 to 9999");
    }
    // A doubt about bare numbers counts the rows, so each one is read.
    if (const auto read = column_.read(texts_.at(index(time)), row)) return *read;
    throw Error(at_cell(row, frame_.columns.time) + ": " + shown(time_phrase(texts_[index(time)])) +
                " is not a date, a timestamp or a whole number of at most 15 digits");
  }

  void settle(Table& table) {
    if (!frame_.has_seconds()) {
      column_.settle();
      table.time_style = column_.style();
      table.warnings.insert(table.warnings.end(), column_.doubts().begin(), column_.doubts().end());
    } else {
      table.time_style = style_of_seconds();
    }
    table.dates = column_.order();
    if (std::ranges::any_of(frame_.zone, &Offset::seconds))
      zone_ = std::make_shared<const std::vector<Offset>>(frame_.zone);
  }

  void resolve_all(Series& series) const {
    if (!frame_.has_seconds()) column_.resolve_all(series);
    series.named_zone = zone_;
  }

  std::string text(std::size_t row, const TimeStyle& style) const {
    const std::int64_t time = frame_.times[row];
    return frame_.has_seconds() ? style.spell(time, offset(time), time) : texts_[index(time)];
  }

 private:
  std::string joined(const std::vector<std::string>& cells) const {
    if (cells.size() == 1) return std::string(trim(cells[0]));
    std::string out;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) out += mark::cell;
      append_time_cell(out, trim(cells[i]),
                       cells.size() == 2 ? unit_mark(frame_.time_columns.at(i)) : "");
    }
    return out;
  }

  int offset(std::int64_t time) const {
    return frame_.zone.empty() ? 0 : offset_at(frame_.zone, time);
  }

  /// As pandas writes them.
  TimeStyle style_of_seconds() const {
    const auto has_clock = [](std::int64_t time) { return time % seconds_per_day != 0; };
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
  TimeColumn column_;
  std::vector<std::string> texts_;

  std::shared_ptr<const std::vector<Offset>> zone_;
};

class FrameReader {
 public:
  FrameReader(const Frame& frame, const Options& options, FrameIndex& out)
      : frame_(frame),
        options_(options),
        out_(out),
        times_(frame, options),
        rows_(frame.keys.size()) {
    table_.columns = frame.columns;
    table_.time_columns = frame.time_columns;
    table_.width = frame.values.size();
    table_.rows = frame.groups.size();
    table_.decimal = options.decimal;
  }

  Table read() && {
    if (table_.rows == 0) throw Error("it has no rows");
    if (table_.rows * (table_.width + 1) > options_.limits.cells) {
      throw Error("it is past the limit of " + std::to_string(options_.limits.cells) +
                  " cells. Split it by key");
    }
    make_series();
    read_rows();
    if (std::string alike = lookalikes(table_.series); !alike.empty())
      table_.warnings.emplace_back(std::move(alike));
    sort_rows();
    std::ranges::sort(table_.series, key_less, &Series::key);
    return std::move(table_);
  }

 private:
  /// Keys are spelled as the reader of files would have them, so that either finds the other's
  /// models.
  void make_series() {
    if (frame_.keys.size() > options_.limits.series) {
      throw Error("it is past the limit of " + std::to_string(options_.limits.series) +
                  " series. Check " + option("id"));
    }
    std::vector<std::size_t> rows(frame_.keys.size());
    for (const std::int64_t group : frame_.groups) ++rows.at(index(group));
    table_.series.resize(rows.size());
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (rows[k] == 0) throw std::logic_error("a key has no rows");
      Series& series = table_.series[k];
      for (const std::string& part : frame_.keys[k]) series.key.push_back(normal_key(part));
      series.times.reserve(rows[k]);
      series.values.reserve(rows[k] * table_.width);
      rows_[k].reserve(rows[k]);
    }
    trim_keys(table_.series, options_);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const auto [earlier, is_new] = out_.groups.try_emplace(table_.series[k].key, k);
      if (!is_new) refuse_twins(earlier->second, k);
    }
  }

  [[noreturn]] void refuse_twins(std::size_t a, std::size_t b) const {
    const auto row = [&](std::size_t k) {
      const auto found = std::ranges::find(frame_.groups, static_cast<std::int64_t>(k));
      return at_row(index(found - frame_.groups.begin()));
    };
    throw Error("the keys of " + row(a) + " and " + row(b) + " differ, but both read as " +
                shown(label(table_.series[a].key)) + ". Write them alike, or rename one");
  }

  void read_rows() {
    FrameCells cells{frame_};
    Values values(cells, options_, table_);
    const auto value = [&](std::size_t c, std::size_t k) {
      const FrameColumn& column = frame_.values[c];
      if (column.texts.empty()) {
        const float number = column.numbers[cells.row];
        return std::isnan(number) ? missing : number;  // other NaNs may stand for words
      }
      const bool as_numbers =
          !options_.encodings.empty() && options_.encodings.at(c - cells.targets()).levels.empty();
      return column.categories && !as_numbers ? values.read_category(c, c) : values.read(c, c, k);
    };
    for (std::size_t& row = cells.row; row < table_.rows; ++row) {
      if (row % 4096 == 0 && options_.on_progress) options_.on_progress(row);
      const std::size_t k = index(frame_.groups[row]);
      Series& series = table_.series.at(k);
      series.times.push_back(times_.read(row));
      rows_[k].push_back(static_cast<std::uint32_t>(row));
      for (std::size_t c = 0; c < table_.width; ++c) series.values.push_back(value(c, k));
    }
    values.finish();
    times_.settle(table_);
    for (Series& series : table_.series) times_.resolve_all(series);
  }

  void sort_rows() {
    for (std::size_t row = 0; options_.keep_time_text && row < table_.rows; ++row)
      table_.series[index(frame_.groups[row])].time_text.push_back(
          times_.text(row, table_.time_style));
    if (!options_.timezone.empty()) set_zone(table_, options_.timezone);
    Repeats repeats(table_, options_);
    if (options_.keep_time_text) out_.positions.resize(table_.rows);
    for (std::size_t k = 0; k < table_.series.size(); ++k) {
      if (options_.on_progress) options_.on_progress(table_.rows);
      Series& series = table_.series[k];
      const std::vector<std::uint32_t> rows = std::move(rows_[k]);
      const auto unsorted = options_.keep_time_text ? series.times : std::vector<std::int64_t>();
      repeats.sort(series, rows);
      for (std::size_t i = 0; i < unsorted.size(); ++i) {
        const auto found = std::ranges::lower_bound(series.times, unsorted[i]);
        out_.positions[rows[i]] = index(found - series.times.begin());
      }
    }
    repeats.finish();
  }

  const Frame& frame_;
  const Options& options_;
  FrameIndex& out_;
  Times times_;
  std::vector<std::vector<std::uint32_t>> rows_;  ///< the frame's, for each series
  Table table_;
};

}  // namespace

Table read_frame(const Frame& frame, const Options& options, FrameIndex& index) {
  try {
    return FrameReader(frame, options, index).read();
  } catch (const Error& error) {
    throw Error(frame.name + ": " + error.diagnostic);
  }
}

}  // namespace csv

// Sorts a series' rows by time, and merges or refuses those that share one.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "table/number.hpp"
#include "table/table.hpp"

namespace csv {

/// Merges the cells of `rows` rows of one key and time. A missing cell gives way to one that is
/// present. In a sum it counts as their mean, and more than one in ten make the sum unknown.
inline float merged(const std::vector<float>& present, std::size_t rows, Duplicates rule,
                    bool is_target) {
  const bool adds = rule == Duplicates::Sum && is_target;
  if (present.empty() || (adds && 10 * present.size() < 9 * rows)) return missing;
  if (rule == Duplicates::First) return present.front();
  if (rule == Duplicates::Last) return present.back();
  const double sum = std::accumulate(present.begin(), present.end(), 0.0);
  const double count = double(present.size()) / (adds ? double(rows) : 1.0);
  constexpr double largest = std::numeric_limits<float>::max();
  return static_cast<float>(std::clamp(sum / count, -largest, largest));
}

/// Calls `rule_for` with the positions of each time's rows, if there are several, and merges them.
template <class RuleFor>
void sort_rows(const Table& table, Series& series, const RuleFor& rule_for) {
  if (std::ranges::adjacent_find(series.times, std::greater_equal()) == series.times.end()) return;
  std::vector<std::pair<std::size_t, std::size_t>> order(series.times.size());
  const std::int64_t earliest = std::ranges::min(series.times);
  for (std::size_t row = 0; row < order.size(); ++row) {
    order[row] = {static_cast<std::size_t>(series.times[row] - earliest), row};
  }
  std::ranges::sort(order);
  Series sorted;
  sorted.times.reserve(series.times.size());
  sorted.values.reserve(series.values.size());
  std::vector<std::size_t> rows;
  std::vector<float> present;
  for (auto next = order.begin(); next != order.end();) {
    rows.clear();
    for (const std::size_t time = next->first; next != order.end() && next->first == time; ++next) {
      rows.push_back(next->second);
    }
    const Duplicates rule = rows.size() > 1 ? rule_for(rows) : Duplicates::First;
    sorted.times.push_back(series.times[rows[0]]);
    if (!series.time_text.empty()) sorted.time_text.push_back(series.time_text[rows[0]]);
    for (std::size_t column = 0; column < table.width; ++column) {
      present.clear();
      for (const std::size_t row : rows) {
        const float value = series.values[row * table.width + column];
        if (!std::isnan(value)) present.push_back(value);
      }
      sorted.values.push_back(
          merged(present, rows.size(), rule, column == 0 && !table.columns.target.empty()));
    }
  }
  series.times = std::move(sorted.times);
  series.values = std::move(sorted.values);
  series.time_text = std::move(sorted.time_text);
}

/// Sorts every series of a table. What to advise about repeated rows depends on how many there are.
class Repeats {
 public:
  Repeats(Table& table, const Options& options) : table_(table), options_(options) {}

  /// `lines` has the number of each of the series' rows, for `at_row`.
  void sort(Series& series, const std::vector<std::uint32_t>& lines) {
    if (rule_ != Duplicates::Refuse && options_.before_merging)
      options_.before_merging(series, table_.width);
    sort_rows(table_, series, [&](const std::vector<std::size_t>& rows) {
      const std::int64_t time = series.times[rows[0]];
      if (rule_ == Duplicates::Refuse && rows.size() == 2 && clocks_may_go_back(time)) {
        if (twice_++ == 0) first_twice_ = time;
        return Duplicates::Mean;
      }
      if (repeats_ == 0) {
        first_ = at_cell(lines[rows[1]], table_.columns.time) + ": " +
                 shown(table_.time_style.format(time)) + " is also on " + at_row(lines[rows[0]]) +
                 (series.key.empty() ? "" : " for the key " + shown(label(series.key)));
      }
      repeats_ += rows.size() - 1;
      if (table_.columns.target.empty()) return rule_;
      // Sales at one price are alike too, but do not differ from one time to the next.
      const float value = series.values[rows[0] * table_.width];
      const auto is_copy = [&](std::size_t row) {
        return series.values[row * table_.width] == value;
      };
      if (std::ranges::all_of(rows, is_copy) && value != std::exchange(last_copy_, value))
        copies_ += rows.size() - 1;
      return rule_;
    });
  }

  void finish() {
    if (twice_ > 0) {
      table_.warnings.push_back("The time " + table_.time_style.format(first_twice_) +
                                " comes twice, as when clocks go back. Such rows were averaged; " +
                                option("duplicates") + " chooses another way, and " +
                                option("timezone") + " keeps both.");
    }
    if (repeats_ == 0) return;
    const bool most = 2 * repeats_ >= table_.rows && repeats_ > 2;
    const std::string share = std::to_string(repeats_) + " of " + counted(table_.rows, "row");
    if (rule_ == Duplicates::Refuse) {
      throw Error(
          first_ +
          (most
               ? ", and " + share + " are such repeats. Add the column that tells them apart to " +
                     option("id") + ", or give " + option("duplicates", {"sum"}) + " to add them up"
               : ". Add a column to " + option("id") + ", or give " +
                     option("duplicates", {"sum", "mean", "first", "last"})));
    }
    if (most && (rule_ == Duplicates::First || rule_ == Duplicates::Last)) {
      table_.warnings.push_back(option("duplicates") + " dropped " + share +
                                ". Is a column missing from " + option("id") + "?");
    } else if (rule_ == Duplicates::Sum && copies_ >= 5 && 3 * copies_ >= 2 * repeats_) {
      table_.warnings.push_back(option("duplicates") + " added " + share +
                                " to others of the same time, and most have the same target too. "
                                "If exports overlap, remove those rows.");
    } else {
      table_.notes.push_back(option("duplicates") + " merged " + share + " into others.");
    }
  }

 private:
  /// An hour comes twice in the small hours of a Sunday in autumn, north or south.
  bool clocks_may_go_back(std::int64_t time) const {
    using namespace std::chrono;
    const TimeStyle& style = table_.time_style;
    if (style.zoned || !style.has("HI")) return false;
    const sys_days today = day_of(time);
    const month_day date = year_month_day(today).month() / year_month_day(today).day();
    const std::int64_t hour = (time - seconds_of(today)) / 3600;
    return weekday(today) == Sunday && hour >= 1 && hour <= 3 &&
           ((date >= October / 25 && date <= November / 7) ||
            (date >= April / 1 && date <= April / 7));
  }

  Table& table_;
  const Options& options_;
  Duplicates rule_ = options_.duplicates;
  std::uint64_t repeats_ = 0, copies_ = 0;
  float last_copy_ = missing;
  Diagnostic first_;
  std::uint64_t twice_ = 0;
  std::int64_t first_twice_ = 0;
};

}  // namespace csv

// Rows whose times lie far from all the others, such as a mistyped year or a database's 9999-12-31.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "table/table.hpp"

namespace forecast {

class Strays {
 public:
  /// Takes them out of the table, and returns a warning that names them, or nothing.
  static std::string remove(csv::Table& table) { return Strays(table).warning(); }

 private:
  using Times = std::vector<std::int64_t>;
  /// The times to keep.
  struct Range {
    std::int64_t first, last;
  };
  static constexpr std::int64_t year = 365 * csv::seconds_per_day;

  explicit Strays(csv::Table& table) : table_(table) {
    if (table.time_style.is_calendar()) remove_other_eras();
    std::vector<Range> cores;
    cores.reserve(table.series.size());
    std::int64_t end = std::numeric_limits<std::int64_t>::min();
    for (const csv::Series& series : table.series)
      end = std::max(end, cores.emplace_back(core(series.times)).last);
    // A late row is no stray while other series run on.
    for (std::size_t k = 0; k < cores.size(); ++k) keep(table.series[k], {cores[k].first, end});
  }

  /// This also finds those of series that are too short to tell.
  void remove_other_eras() {
    Times ends;
    for (const csv::Series& series : table_.series) {
      ends.insert(ends.end(), {series.times.front(), series.times[series.times.size() / 2],
                               series.times.back()});
    }
    std::nth_element(ends.begin(), ends.begin() + std::ssize(ends) / 2, ends.end());
    const std::int64_t middle = ends[ends.size() / 2];
    const auto [earliest, latest] = std::ranges::minmax(ends);
    constexpr std::int64_t era = 20 * year;
    if (latest - middle < era && middle - earliest < era) return;

    Times all;
    for (const csv::Series& series : table_.series)
      all.insert(all.end(), series.times.begin(), series.times.end());
    std::sort(all.begin(), all.end());
    auto first = all.begin() + std::ssize(all) / 2;
    auto last = first;
    while (first != all.begin() && first[0] - first[-1] < era) --first;
    while (last + 1 != all.end() && last[1] - last[0] < era) ++last;
    // Rows of every 25th year have no era.
    if (2 * (last - first + 1) <= std::ssize(all)) return;
    for (csv::Series& series : table_.series) keep(series, {*first, *last});
    std::erase_if(table_.series, [](const csv::Series& series) { return series.times.empty(); });
  }

  /// All but a few rows at either end, beyond a gap that dwarfs those between the others.
  Range core(const Times& times) const {
    Range range{times.front(), times.back()};
    if (times.size() < 9) return range;
    const std::size_t few =
        std::clamp<std::size_t>(times.size() / 50, times.size() < 20 ? 1 : 3, 20);
    const auto gap_before = [&](std::size_t row) { return times[row] - times[row - 1]; };
    std::int64_t widest = 0;
    for (std::size_t row = few + 1; row < times.size() - few; ++row)
      widest = std::max(widest, gap_before(row));
    const std::int64_t span = times[times.size() - few - 1] - times[few];
    const std::int64_t usual = span / static_cast<std::int64_t>(times.size() - 2 * few - 1);
    const std::int64_t far = std::max(10 * widest, 30 * usual);
    // The latest rows matter most, so a pause of some months does not make strays of them.
    const std::int64_t far_ahead =
        std::max(far, table_.time_style.is_calendar() ? year * 5 / 6 : span);
    for (std::size_t row = 1; row <= few; ++row) {
      if (gap_before(row) > far) range.first = times[row];
      if (gap_before(times.size() - row) > far_ahead) range.last = times[times.size() - row - 1];
    }
    return range;
  }

  void keep(csv::Series& series, Range range) {
    const auto remove = [&](Times::iterator from, Times::iterator to) {
      for (auto time = from; time != to; ++time) {
        if (++count_ > named) continue;
        names_ += (count_ > 1 ? ", " : "") + table_.time_style.format(*time) +
                  (series.key.empty() ? "" : " of " + csv::shown(csv::label(series.key)));
      }
      const auto value = [&](Times::iterator time) {
        return series.values.begin() +
               (time - series.times.begin()) * static_cast<std::ptrdiff_t>(table_.width);
      };
      series.values.erase(value(from), value(to));
      series.times.erase(from, to);
    };
    if (series.times.back() > range.last)
      remove(std::ranges::upper_bound(series.times, range.last), series.times.end());
    remove(series.times.begin(), std::ranges::lower_bound(series.times, range.first));
  }

  std::string warning() const {
    if (count_ == 0) return {};
    return "Left out: " + csv::counted(count_, "row") +
           " dated far from all the others: " + names_ + (count_ > named ? ", ..." : "") +
           ". If a time is mistyped, correct it.";
  }

  static constexpr std::size_t named = 5;
  csv::Table& table_;
  std::size_t count_ = 0;
  std::string names_;
};

}  // namespace forecast

// Whether dates such as 24/03/31 have their year at the end.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <vector>

#include "table/time.hpp"

namespace csv {

/// Nearly every such date exists under both readings, so only all of them together can tell. The
/// wrong reading scatters them over decades, or bunches them at one end of each month.
class YearPlace {
 public:
  void add(int first, int middle, int last) { dates_.insert({first, middle, last}); }

  /// False if the year may be first, which is then for the user to say.
  bool is_last() const {
    std::vector<std::int64_t> year_first, year_last;
    for (const auto& [first, middle, last] : dates_) {
      const auto leading = civil_seconds(full_year(first), middle, last);
      if (!leading) return true;
      year_first.push_back(*leading);
      year_last.push_back(civil_seconds(full_year(last), middle, first).value_or(*leading));
    }
    if (dates_.size() < 2) return dates_.empty();
    const Spread a(std::move(year_last)), b(std::move(year_first));
    if (a.filled > 1.5 * b.filled) return true;
    return b.filled <= 1.5 * a.filled && 2 * a.days < b.days;
  }

 private:
  struct Spread {
    double days;    ///< from the first date to the last
    double filled;  ///< the share of steps that have a date, if the least distance is a step

    explicit Spread(std::vector<std::int64_t> times) {
      std::ranges::sort(times);
      const std::int64_t span = std::max(times.back() - times.front(), seconds_per_day);
      std::int64_t step = span;
      for (std::size_t i = 1; i < times.size(); ++i) step = std::min(step, times[i] - times[i - 1]);
      days = static_cast<double>(span) / seconds_per_day;
      filled = static_cast<double>(step * (std::ssize(times) - 1)) / static_cast<double>(span);
    }
  };

  std::set<std::array<int, 3>> dates_;
};

}  // namespace csv

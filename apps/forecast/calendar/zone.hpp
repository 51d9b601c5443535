// A series' local clock, which may change with the seasons.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

#include "common/csv/table.hpp"

namespace forecast {

/// Cells give offsets but no zone's name. Where they follow one of the common rules for summer
/// time, that rule gives the offsets to come; otherwise the last one stays. A data frame names its
/// zone, which leaves nothing to guess.
class Zone {
 public:
  Zone() = default;

  /// A series that has seen no change of clocks takes the rule of `neighbour`, if that fits.
  Zone(const csv::Series& series, const Zone& neighbour)
      : offsets_(series.named_zone ? *series.named_zone : series.offsets),
        named_(series.named_zone != nullptr) {
    if (offsets_.empty() || named_) return;
    Zone ruled = neighbour;
    const auto fits = [&] {
      return std::ranges::all_of(
          series.times, [&](std::int64_t time) { return ruled.offset(time) == offset(time); });
    };
    if (ruled.rule_ != nullptr && fits()) {
      *this = ruled;
      return;
    }
    if (offsets_.size() == 1) return;
    ruled.offsets_ = {{0, std::ranges::min(offsets_, {}, &csv::Offset::seconds).seconds}};
    for (const Rule& rule : rules) {
      ruled.rule_ = &rule;
      if (!fits()) continue;
      *this = ruled;
      return;
    }
  }

  /// Adds what the rows to forecast tell.
  void extend(const csv::Series& future) {
    if (!is_guessed()) return;
    for (const csv::Offset& change : future.offsets) {
      if (change.time > offsets_.back().time && change.seconds != offsets_.back().seconds)
        offsets_.push_back(change);
    }
  }

  bool is_utc() const { return offsets_.empty(); }
  /// Whether the offsets to come are taken to stay as they are.
  bool is_guessed() const { return !is_utc() && rule_ == nullptr && !named_; }

  /// Seconds ahead of UTC.
  int offset(std::int64_t time) const {
    if (is_utc()) return 0;
    if (rule_ != nullptr) return offsets_[0].seconds + (is_summer(time) ? 3600 : 0);
    const auto next = std::ranges::upper_bound(offsets_, time, {}, &csv::Offset::time);
    return (next == offsets_.begin() ? next : next - 1)->seconds;
  }

  std::int64_t local(std::int64_t time) const { return time + offset(time); }

  std::int64_t universal(std::int64_t local) const {
    if (is_utc() || rule_ != nullptr) return local - offset(local - offset(local - offset(local)));
    const auto since = [](const csv::Offset& change) { return change.time + change.seconds; };
    const auto next = std::ranges::upper_bound(offsets_, local, {}, since);
    return local - (next == offsets_.begin() ? next : next - 1)->seconds;
  }

  bool operator==(const Zone&) const = default;

 private:
  /// The first Sunday from that day on, at that hour of standard time.
  struct Change {
    int month, day, hour;
  };
  struct Rule {
    Change start, end;
    bool in_utc;
  };
  static constexpr std::array<Rule, 4> rules{{
      {{3, 25, 1}, {10, 25, 1}, true},  // Europe
      {{3, 8, 2}, {11, 1, 1}, false},   // North America
      {{10, 1, 2}, {4, 1, 2}, false},   // Australia
      {{9, 24, 2}, {4, 1, 2}, false},   // New Zealand
  }};

  bool is_summer(std::int64_t time) const {
    using namespace std::chrono;
    if (!rule_->in_utc) time += offsets_[0].seconds;
    const year now(csv::year_of(time));
    const auto passed = [&](const Change& change) {
      const sys_days from = now / change.month / change.day;
      return time >= csv::seconds_of(from + (Sunday - weekday(from))) + 3600 * change.hour;
    };
    const bool southern = rule_->start.month > rule_->end.month;
    return (passed(rule_->start) != passed(rule_->end)) != southern;
  }

  std::vector<csv::Offset> offsets_;  ///< under a rule, only the standard one
  const Rule* rule_ = nullptr;
  bool named_ = false;
};

}  // namespace forecast

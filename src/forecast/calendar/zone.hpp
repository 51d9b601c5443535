// A series' local clock, which may change with the seasons.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "table/zones.hpp"

namespace forecast {

/// --timezone or a data frame names the zone, which leaves nothing to guess. Cells give only
/// offsets. Where those have changed as in one of the common zones, that zone gives the offsets to
/// come; otherwise the last one stays.
class Zone {
 public:
  Zone() = default;

  /// A series that has seen no change of clocks takes the zone of `neighbour`, if that fits.
  Zone(const csv::Series& series, const Zone& neighbour) : named_(series.named_zone) {
    if (named_ || series.offsets.empty()) return;
    const auto fits = [&](const Named& zone) {
      return zone && std::ranges::all_of(series.times, [&](std::int64_t time) {
               return csv::offset_at(*zone, time) == csv::offset_at(series.offsets, time);
             });
    };
    if (fits(neighbour.named_)) {
      named_ = neighbour.named_;
    } else if (series.offsets.size() > 1) {
      if (const auto found = std::ranges::find_if(common(), fits); found != common().end())
        named_ = *found;
    }
    if (!named_) seen_ = series.offsets;
  }

  /// Adds what the rows to forecast tell.
  void extend(const csv::Series& future) {
    if (!is_guessed()) return;
    for (const csv::Offset& change : future.offsets) {
      if (change.time > seen_.back().time && change.seconds != seen_.back().seconds)
        seen_.push_back(change);
    }
  }

  bool is_utc() const { return !named_ && seen_.empty(); }
  /// Whether the offsets to come are taken to stay as they are.
  bool is_guessed() const { return !seen_.empty(); }

  /// Seconds ahead of UTC.
  int offset(std::int64_t time) const { return is_utc() ? 0 : csv::offset_at(offsets(), time); }
  std::int64_t local(std::int64_t time) const { return time + offset(time); }
  std::int64_t universal(std::int64_t local) const {
    return is_utc() ? local : csv::universal_time(offsets(), local);
  }

  bool operator==(const Zone&) const = default;

 private:
  using Named = std::shared_ptr<const csv::Offsets>;

  const csv::Offsets& offsets() const { return named_ ? *named_ : seen_; }

  /// Each is null on a system without the database.
  static const std::vector<Named>& common() {
    static const std::vector<Named> zones = [] {
      std::vector<Named> all;
      for (const char* name :
           {"Europe/Berlin", "Europe/London", "Europe/Helsinki", "Atlantic/Azores",
            "America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles",
            "America/Anchorage", "America/Halifax", "America/St_Johns", "Australia/Sydney",
            "Australia/Adelaide", "Pacific/Auckland"})
        all.push_back(csv::zone_offsets(name));
      return all;
    }();
    return zones;
  }

  Named named_;
  csv::Offsets seen_;  ///< in the cells, if the zone has no name
};

}  // namespace forecast

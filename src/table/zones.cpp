#include "table/zones.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <unordered_set>

namespace csv {
namespace {

/// Of two rows in the hour that comes twice, the file's order tells which is the earlier.
void to_universal(Series& series, const Offsets& offsets, const TimeStyle& style) {
  const bool newest_first = series.times.front() > series.times.back();
  std::unordered_set<std::int64_t> seen;
  for (std::int64_t& time : series.times) {
    const std::int64_t local = time;
    time = universal_time(offsets, local);
    if (time + offset_at(offsets, time) != local) {
      throw Error("the clocks of " + option("timezone") + " skip " + shown(style.format(local)) +
                  ". Correct it, or leave that option out if the table's clock does not change");
    }
    const std::int64_t earlier = local - offset_at(offsets, time - seconds_per_day);
    const bool twice = earlier < time && earlier + offset_at(offsets, earlier) == local;
    if (twice && seen.insert(local).second != newest_first) time = earlier;
  }
}

}  // namespace

std::shared_ptr<const Offsets> zone_offsets(const std::string& name) {
  cctz::time_zone zone;
  if (!cctz::load_time_zone(name, &zone)) return nullptr;
  auto offsets = std::make_shared<Offsets>();
  cctz::time_point<cctz::seconds> time = cctz::convert(cctz::civil_second(1900, 1, 1), zone);
  while (true) {
    offsets->push_back({time.time_since_epoch().count(), zone.lookup(time).offset});
    cctz::time_zone::civil_transition change;
    if (!zone.next_transition(time, &change) || change.to.year() >= 2200) return offsets;
    time = zone.lookup(change.to).trans;
  }
}

int offset_at(const Offsets& offsets, std::int64_t time) {
  const auto next = std::ranges::upper_bound(offsets, time, {}, &Offset::time);
  return (next == offsets.begin() ? next : next - 1)->seconds;
}

std::int64_t universal_time(const Offsets& offsets, std::int64_t local) {
  const auto since = [](const Offset& change) { return change.time + change.seconds; };
  const auto next = std::ranges::upper_bound(offsets, local, {}, since);
  return local - (next == offsets.begin() ? next : next - 1)->seconds;
}

void set_zone(Table& table, const std::string& name) {
  const auto offsets = zone_offsets(name);
  if (!offsets) {
    throw Error(option("timezone") + " " + shown(name) +
                " is not in the system's database, the package tzdata. Give a name such as "
                "Europe/Berlin");
  }
  TimeStyle& style = table.time_style;
  if (!style.is_calendar())
    throw Error(option("timezone") + " needs timestamps, but the times are plain numbers. Check " +
                option("dates"));
  if (!style.has("HIsQ.,")) return;
  const bool is_local = !style.zoned && !style.has("sQ");
  for (Series& series : table.series) {
    if (is_local) to_universal(series, *offsets, style);
    series.offsets.clear();
    series.named_zone = offsets;
  }
  if (is_local) style.start = universal_time(*offsets, style.start);
  style.in_utc = !is_local && !style.has("z:o");
  style.zoned = true;
  style.offset = offset_at(*offsets, style.start);
}

}  // namespace csv

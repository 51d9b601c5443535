// Time zones by name, from the system's database.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "table/table.hpp"

namespace csv {

using Offsets = std::vector<Offset>;

/// A zone's changes of clocks from 1900 to 2200, or null if there is no such zone.
std::shared_ptr<const Offsets> zone_offsets(const std::string& name);

/// Seconds ahead of UTC. The first offset also holds before its time.
int offset_at(const Offsets& offsets, std::int64_t time);

/// The time at which the clock shows `local`; the later one if it does so twice.
std::int64_t universal_time(const Offsets& offsets, std::int64_t local);

/// Puts the series of a table on the clock of that name, while their rows are still in the
/// order of the source. Dates without a time of day are on no clock, and stay as they are.
void set_zone(Table& table, const std::string& name);

}  // namespace csv

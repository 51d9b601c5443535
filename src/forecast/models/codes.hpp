// Numbers that stand for a missing reading, such as -999.
#pragma once

#include <vector>

#include "forecast/models/seasons.hpp"

namespace forecast {

/// All nines, or the largest whole number of so many bits. Any other high value that repeats may be
/// an order of a fixed size.
bool looks_like_code(double value);

/// Turns the codes into gaps. Those of the table count even where the target's other values are too
/// few to tell.
FoundCodes take_out_codes(Timeline& timeline, const Seasons& seasons,
                          std::span<const float> of_table = {});

/// The same for rows that are yet to be merged, which would hide a code in a sum. They may be
/// single sales, among which a large order or a return is real, so fewer values count as codes.
FoundCodes take_out_codes(csv::Series& rows, std::size_t width);

}  // namespace forecast

// Rows that never have a target, such as those of a shop that leaves its sales empty on Sundays or
// when `open` is 0. They may stand for 0 or, as a price on a holiday, for nothing. So their
// forecast is empty too, which is right either way and adds nothing to a total.
#pragma once

#include <span>

#include "forecast/models/result.hpp"

namespace forecast {

void leave_unrecorded_rows_empty(const Input& input, std::span<Result> results);

}  // namespace forecast

// docs/long-series.md
#pragma once

#include "manual/context.hpp"

namespace manual::long_series_page {

TEST_CASE("long-series.md: training on windows") {
#include "long-series/train-on-windows.inc"
  CHECK(report[0].succeeded());

  // The page reads its prediction from the last row of one window.
  const auto of_windows = fleet.predict(mn::windows(data, {.length = 24}));
  CHECK_THAT(outputs(23, 0), WithinAbs(of_windows[0](rows - 24, 0), 1e-5));
}

}  // namespace manual::long_series_page

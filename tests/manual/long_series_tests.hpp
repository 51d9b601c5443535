// docs/long-series.md
#pragma once

#include "manual/context.hpp"

namespace manual::long_series_page {

TEST_CASE("long-series.md: training on windows") {
  const Eigen::MatrixXf x = Eigen::VectorXf::LinSpaced(43, -1, 1).replicate(1, 4), y = x.col(0);
#include "long-series/train-on-windows.inc"
  CHECK(report[0].succeeded());

  // The page reads its prediction from the last row of one window.
  const auto of_windows = fleet.predict(mn::windows(data, {.length = 24}));
  CHECK_THAT(outputs(23, 0), WithinAbs(of_windows[0](19, 0), 1e-5));
}

}  // namespace manual::long_series_page

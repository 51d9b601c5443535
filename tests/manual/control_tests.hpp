// docs/control.md
#pragma once

#include <manynets/control.hpp>

#include "manual/context.hpp"

namespace manual::control_page {

#include "control/state-the-model.inc"

TEST_CASE("control.md: the growth model") {
#include "control/solve-it.inc"
  // With gamma equal to capital's share, consumption is in proportion to capital.
  CHECK_THAT(found.policy(9, 0), WithinRel(10 * (0.05 + 0.05 * 0.7) / 0.3, 1e-3));
#include "control/simulate-it.inc"
  CHECK_THAT(paths[2].states(0, 0), WithinRel(std::pow(3, 1 / 0.7), 1e-3));
  CHECK_THAT(long_run.states.mean(), WithinRel(std::pow(3, 1 / 0.7), 1e-3));
}

}  // namespace manual::control_page

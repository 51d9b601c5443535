// docs/api.md
#pragma once

#include "manual/context.hpp"

namespace manual::api_page {

TEST_CASE("api.md: a deep net") {
#include "api/nets.inc"
  CHECK(mn::Fleet<Deep>(1).parameter_count() == 9 * 32 + 2 * 32 + 33 * 32 + 33);
}

TEST_CASE("api.md: a net for all products") {
#include "api/categories-and-periodic-features.inc"
  CHECK(Pooled::widths[2] == 3 * 2 * 4 + 1 + 2 * 8);
}

TEST_CASE("api.md: a sweep with a schedule") {
  mn::Fleet<Net> fleet(3);
#include "api/optimizers-and-schedules.inc"
  CHECK(trainer.optimizer().learning_rate[2] == 1e-2);
}

TEST_CASE("api.md: your own loop") {
  const auto batch = tables(3);
  mn::Fleet<Net> fleet(3);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
#include "api/your-own-loop.inc"
  CHECK(predictions.size() == 3);
  CHECK(trainer.evaluate(batch)[0] < losses[0]);
}

}  // namespace manual::api_page

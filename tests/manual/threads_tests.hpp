// docs/threads.md
#pragma once

#include "manual/context.hpp"

namespace manual::threads_page {

TEST_CASE("threads.md: two threads give the weights of one") {
#include "threads/a-net-on-each-core-or-one-gradient-split-among-the-cores.inc"
  CHECK(report[0].status == mn::Status::Finished);

  mn::Fleet<Net> alone(1, {.seed = 1});
  mn::Trainer(alone, mn::Mse{}, mn::Adam{})
      .fit(data, {.epochs = 20, .batch_size = 256, .threads = 1});
  CHECK(fleet.parameters() == alone.parameters());
}

TEST_CASE("threads.md: teams of five") {
  const auto data = tables(8, 640);
  mn::Fleet<Net> fleet(8);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
#include "threads/can-each-of-8-nets-have-5-of-my-40-cores.inc"
  CHECK(trainer.outcome(7).steps == 1);
}

}  // namespace manual::threads_page

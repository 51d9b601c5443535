// What outlives the object that it came from.
#pragma once

#include "support/rig.hpp"

TEST_CASE("A temporary report, trainer or fleet gives copies") {
  const auto data = dataset(examples(1, 10));
  Rig rig(1), twin(1);
  const mn::Report expected = twin.trainer.fit(data, {.epochs = 3, .history = true});
  STATIC_REQUIRE(!std::is_reference_v<decltype(rig.trainer.fit(data).history(0))>);
  Index epoch = 0;
  for (const mn::EpochLoss& losses :
       rig.trainer.fit(data, {.epochs = 3, .history = true}).history(0)) {
    CHECK(losses.loss == nth(expected.history(0), epoch++).loss);
  }
  CHECK(epoch == 3);

  const mn::Outcome& outcome = rig.trainer.fit(data)[0];
  const auto moments = decltype(twin.trainer)(twin.trainer).moments(0);
  const mn::Architecture& shape = make_fleet<Mlp>(1).architecture();
  CHECK(outcome.epochs == 4);
  CHECK(same_bits(moments, twin.trainer.moments(0)));
  CHECK(shape.inputs() == 3);
}

TEST_CASE("A fleet that was moved from is refused") {
  Rig rig(0);
  const auto moved = std::move(rig.fleet);
  // NOLINTBEGIN(bugprone-use-after-move)
  CHECK_REFUSED("moved from", rig.trainer.fit(dataset({})));
  CHECK_REFUSED("moved from", rig.fleet.predict(dataset({})));
  CHECK_REFUSED("moved from", rig.fleet.append(moved));
  CHECK_REFUSED("moved from", moved.append(rig.fleet));
  // NOLINTEND(bugprone-use-after-move)
}

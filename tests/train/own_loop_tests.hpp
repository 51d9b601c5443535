// A caller's own loop of forward, backward and update.
#pragma once

#include "support/rig.hpp"

TEST_CASE("A loop of forward, backward and update trains as fit does") {
  const Examples tables = examples(3, 24);
  const mn::TrainerOptions options{.schedule = {.warmup = 4}, .clip_norm = {0, 0.1, 0.2}};
  Rig by_hand(3, {0.01, 0.02, 0.03}, options), by_fit(3, {0.01, 0.02, 0.03}, options);
  for (Index first = 0; first < 24; first += 4) {
    const auto batch =
        dataset({tables[0].rows(first, 4), tables[1].rows(first, 4), tables[2].rows(first, 4)});
    const MatrixXd before = by_hand.weights();
    const double error =
        squared_error(by_hand.trainer.forward(batch)[2], tables[2].rows(first, 4).y);
    CHECK_THAT(by_hand.trainer.backward(batch)[2], WithinRel(error, 1e-12));
    CHECK(same_bits(by_hand.weights(), before));
    by_hand.trainer.update();
  }
  by_fit.trainer.fit(dataset(tables), {.batch_size = 4, .shuffle = false});
  CHECK(gap(by_hand.weights(), by_fit.weights()) < 1e-12);
  CHECK(gap(by_hand.trainer.moments(1), by_fit.trainer.moments(1)) < 1e-12);
  CHECK(by_hand.trainer.outcome(1).steps == 6);
  CHECK_REFUSED("calls of backward", by_hand.trainer.update());
  CHECK_REFUSED("calls of backward", by_fit.trainer.gradients());
}

TEST_CASE("In a caller's loop too, one model's failure is its own") {
  Examples tables = examples(5, 6);
  tables[1].x(0, 0) = missing;
  tables[2] = example(0, 1);
  Rig rig(5);
  const MatrixXd start = rig.weights();
  const VectorXd losses = rig.trainer.backward(dataset(tables));
  CHECK(losses.array().isNaN().count() == 2);
  rig.trainer.gradients()(3, 7) = infinity;
  rig.trainer.gradients().row(4).setZero();
  rig.trainer.update();
  using enum Status;
  const std::vector expected{Finished, BadData, NoData, Diverged, Finished};
  for (Index k = 0; k < 5; ++k) {
    CHECK(rig.trainer.outcome(k).status == nth(expected, k));
    CHECK(same_bits(rig.weights().row(k), start.row(k)) == (k > 0));
  }
}

TEST_CASE("Under Adam a zero gradient does not freeze a weight whose moments are warm") {
  const auto data = dataset(examples(1, 10));
  Rig rig(1);
  rig.trainer.fit(data);
  const VectorXd frozen = rig.fleet.parameters().col(0);
  rig.trainer.backward(data);
  rig.trainer.gradients().col(0).setZero();
  rig.trainer.update();
  CHECK(rig.weights()(0, 0) != frozen[0]);
}

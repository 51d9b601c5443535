// Best weights and plateaus, from one call of fit to the next.
#pragma once

#include "engine/stopping_tests.hpp"

TEST_CASE("Patience compares losses on one set of validation samples only") {
  Example easy = example(60, 1), other = example(60, 2);
  other.y = 2 - other.y.array();
  const Layout layout = GENERATE(Layout::Models, Layout::Samples);
  Rig rig(1);
  mn::FitOptions options = patient(60, 5, layout);
  const mn::Outcome first =
      rig.trainer.fit(dataset({easy}), GENERATE(true, false) ? options : patient(9, 99, layout))[0];
  if (first.status != Status::Finished) rig.trainer.reset();

  Example held_out = other.rows(36, 24);
  options.epochs = 4;
  SECTION("other data") {}
  SECTION("another split") {
    other = easy;
    other.y.bottomRows(5).array() += 3;
    options.split = mn::Split::last_samples(5);
    held_out = other.rows(55, 5);
  }
  const double stale_weights = rig.trainer.evaluate(dataset({held_out}))[0];
  const mn::Outcome second = rig.trainer.fit(dataset({other}), options)[0];
  CHECK_THAT(second.best_loss, WithinRel(rig.trainer.evaluate(dataset({held_out}))[0], 1e-9));
  CHECK(second.best_loss <= stale_weights * (1 + 1e-9));
  CHECK(second.epochs == first.epochs + 4);
  CHECK((second.best_epoch > first.epochs || options.split == mn::Split::last_samples(5)));
}

TEST_CASE("A plateau of earlier data does not lower the rate on new data") {
  Example easy = example(60, 1), other = example(60, 2);
  other.y.array() += 20;
  const mn::FitOptions options{.epochs = 4, .split = GENERATE(mn::Split{}, mn::Split::last(0.3))};
  Rig rig(1, 0.01, {.schedule = {.plateau_factor = 0.1, .plateau_patience = 0}}), constant(1);
  for (Rig<>* each : {&rig, &constant}) {
    each->trainer.fit(dataset({easy}), options);
    if (!options.split.validates()) each->trainer.reset();
    each->trainer.fit(dataset({other}), options);
  }
  CHECK(same_bits(rig.weights(), constant.weights()));
}

TEST_CASE("A fit that keeps no epoch keeps the best weights, and the last ones") {
  const auto data = dataset(overfitted(1));
  const mn::FitOptions options = patient(20, 99, Layout::Models);
  Rig rig(1, 0.05), undisturbed(1, 0.05);
  const mn::Outcome before = rig.trainer.fit(data, options)[0];
  REQUIRE(before.best_epoch < 20);
  const MatrixXd best = rig.weights();

  Examples spoilt = overfitted(1);
  spoilt[0].y(0, 0) = 1e200;
  const std::atomic<bool> stop = true;
  SECTION("zero epochs") { rig.trainer.fit(data, {.epochs = 0}); }
  SECTION("at the limit") { rig.trainer.fit(data, {.epoch_limit = 20}); }
  SECTION("diverging") { rig.trainer.fit(dataset(spoilt)); }
  SECTION("without targets") {
    spoilt[0].y.setConstant(missing);
    rig.trainer.fit(dataset(spoilt));
  }
  SECTION("stopped") { rig.trainer.fit(data, {.stop = &stop}); }
  CHECK(same_bits(rig.weights(), best));
  CHECK(rig.trainer.outcome(0).best_loss == before.best_loss);

  rig.trainer.reset();
  rig.trainer.fit(data, options);
  undisturbed.trainer.fit(data, patient(40, 99, Layout::Models));
  CHECK(same_bits(standing(rig.trainer), standing(undisturbed.trainer)));
}

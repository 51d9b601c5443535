// Each model stops on its own, and a run that is continued equals one that never paused.
#pragma once

#include "support/rig.hpp"

/// Small tables of which half is noise, so that the validation loss soon turns up.
inline Examples overfitted(Index models) {
  Examples tables = examples(models, 24, 1);
  for (Index k = 0; k < models; ++k) nth(tables, k).y += noise(24 + k, 2, 100 + k);
  return tables;
}

inline mn::FitOptions patient(Index epochs, Index patience, Layout layout) {
  return {.epochs = epochs,
          .batch_size = 4,
          .layout = layout,
          .split = mn::Split::last(0.4),
          .patience = patience,
          .history = true};
}

TEST_CASE("A model stops at the first epoch within its own tolerance, until it is reset") {
  const auto data = dataset(examples(3, 40));
  for (const Layout layout : layouts) {
    Rig rig(3);
    mn::FitOptions options{.epochs = 30,
                           .batch_size = 8,
                           .layout = layout,
                           .tolerance = {0.1, 0.02, 0},
                           .history = true};
    const mn::Report report = rig.trainer.fit(data, options);
    for (const Index k : {0, 1}) {
      CHECK(report[k].status == Status::Converged);
      CHECK(report[k].steps == 5 * report[k].epochs);
      REQUIRE(std::ssize(report.history(k)) == report[k].epochs);
      for (Index epoch = 0; epoch < report[k].epochs; ++epoch) {
        CHECK((nth(report.history(k), epoch).loss <= options.tolerance[k]) ==
              (epoch + 1 == report[k].epochs));
      }
    }
    CHECK(report[2].status == Status::Finished);
    CHECK(report.samples == 40 * (report[0].epochs + report[1].epochs + 30));

    const MatrixXd stopped = standing(rig.trainer);
    rig.trainer.reset(1);
    const mn::Report next = rig.trainer.fit(data, {.epochs = 2, .layout = layout});
    CHECK(same_bits(standing(rig.trainer).row(0), stopped.row(0)));
    CHECK(next[1].epochs == report[1].epochs + 2);
    CHECK(next[2].epochs == 32);
  }
}

TEST_CASE("Patience gives each model its best weights back, also at the epoch limit") {
  constexpr Index models = 12, epochs = 10, patience = 3;
  const auto data = dataset(overfitted(models));
  for (const Layout layout : layouts) {
    Rig rig(models), stepwise(models);
    const mn::Report report = rig.trainer.fit(data, patient(epochs, patience, layout));
    std::vector<MatrixXd> weights;
    std::vector<mn::Report> reports;
    for (Index epoch = 0; epoch < epochs; ++epoch) {
      reports.push_back(stepwise.trainer.fit(data, patient(1, 0, layout)));
      weights.push_back(stepwise.weights());
    }
    int restored_at_limit = 0;
    for (Index k = 0; k < models; ++k) {
      CAPTURE(layout, k);
      const auto loss = [&](Index epoch) { return nth(reports, epoch - 1)[k].validation_loss; };
      Index best = 1, last = 1;
      while (last < epochs && last - best < patience) {
        if (loss(++last) < loss(best)) best = last;
      }
      CHECK(report[k].epochs == last);
      CHECK(report[k].best_epoch == best);
      CHECK(report[k].best_loss == loss(best));
      CHECK(report[k].status ==
            (last - best == patience ? Status::StoppedEarly : Status::Finished));
      CHECK(same_bits(rig.weights().row(k), nth(weights, best - 1).row(k)));
      restored_at_limit += report[k].status == Status::Finished && best < last;
    }
    CHECK(report.count(Status::StoppedEarly) > 0);
    CHECK(restored_at_limit > 0);
  }
}

TEST_CASE("Ten epochs equal four and six, with shuffling, schedules and patience") {
  const auto data = dataset(overfitted(12));
  const mn::TrainerOptions options{
      .schedule = {.warmup = 5, .cosine = 60, .plateau_factor = 0.5, .plateau_patience = 1}};
  for (const Layout layout : {Layout::Auto, Layout::Models, Layout::Samples}) {
    Rig whole(12, 0.05, options), halves(12, 0.05, options);
    CHECK(whole.trainer.fit(data, patient(10, 3, layout)).count(Status::StoppedEarly) > 0);
    halves.trainer.fit(data, patient(4, 3, layout));
    halves.trainer.fit(data, patient(6, 3, layout));
    CHECK(same_bits(standing(halves.trainer), standing(whole.trainer)));
  }
}

TEST_CASE("Training goes on from the last weights, unless the caller has edited that model") {
  const auto data = dataset(overfitted(2));
  Rig rig(2, 0.05), never_patient(2, 0.05);
  const mn::Report report = rig.trainer.fit(data, patient(20, 99, Layout::Models));
  never_patient.trainer.fit(data, patient(20, 0, Layout::Models));
  REQUIRE(std::max(report[0].best_epoch, report[1].best_epoch) < 20);

  rig.fleet[1].parameters()[0] += 0.25;
  never_patient.fleet[1].copy_from(rig.fleet[1]);
  const Index patience = GENERATE(0, 99);
  const mn::Report next = rig.trainer.fit(data, patient(1, patience, Layout::Models));
  never_patient.trainer.fit(data, patient(1, 0, Layout::Models));
  CHECK(same_bits(rig.trainer.moments(0), never_patient.trainer.moments(0)));
  CHECK(same_bits(rig.weights().row(1), never_patient.weights().row(1)));
  if (patience > 0) CHECK(next[0].best_epoch == report[0].best_epoch);
}

TEST_CASE("A diverged model goes back to the start of that epoch, and can be reset") {
  Examples tables = examples(3, 40);
  for (const Layout layout : layouts) {
    const mn::FitOptions options{.epochs = 2, .batch_size = 4, .shuffle = false, .layout = layout};
    Rig rig(3), sound(3);
    rig.trainer.fit(dataset(tables), options);
    Examples spoilt = tables;
    spoilt[1].y(30, 0) = 1e200;
    CHECK(rig.trainer.fit(dataset(spoilt), options)[1].status == Status::Diverged);
    CHECK(rig.trainer.fit(dataset(tables), options)[1].epochs == 2);
    rig.trainer.reset();
    rig.trainer.fit(dataset(tables), options);
    sound.trainer.fit(dataset(tables), options);
    sound.trainer.fit(dataset(tables), options);
    CHECK(same_bits(standing(rig.trainer).row(1), standing(sound.trainer).row(1)));

    rig.fleet[2].parameters()[5] = missing;
    CHECK(rig.trainer.fit(dataset(tables), options).count(Status::Diverged) == 1);
  }
}

TEST_CASE("A stopped run leaves a usable fleet, and repeating the call finishes it bit for bit") {
  const auto data = dataset(overfitted(40));
  for (const Layout layout : layouts) {
    for (const bool by_flag : {false, true}) {
      CAPTURE(layout, by_flag);
      mn::FitOptions options = patient(8, 2, layout);
      options.threads = 2;
      options.epoch_limit = 8;
      const MatrixXd expected = trained_on(data, options);

      std::atomic<bool> stop = false;
      Index events = 0;
      options.stop = &stop;
      options.on_epoch = [&](const mn::EpochEvent&) {
        if (++events != 50) return mn::Action::Continue;
        stop = by_flag;
        return by_flag ? mn::Action::Continue : mn::Action::Stop;
      };
      Rig rig(40);
      const mn::Report cut = rig.trainer.fit(data, options);
      CHECK(cut.count(Status::Interrupted) > 0);
      CHECK(rig.weights().allFinite());
      Index epochs = 0;
      for (const mn::Outcome& outcome : cut) epochs += outcome.epochs;
      CHECK(epochs == events);

      stop = false;
      rig.trainer.fit(data, options);
      CHECK(same_bits(standing(rig.trainer), expected));
    }
  }
}

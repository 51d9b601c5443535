// Settings for each model, and Adam's far ends. The including file names the type `Scalar`.
#pragma once

#include "pytorch/fixtures.hpp"
#include "support/fleets.hpp"

/// Sweeps one setting over 16 models in one fit, and compares each with a run of its own.
template <class Loss, class Optimizer>
void check_sweeps(const Loss& loss, const Optimizer& optimizer, const char* targets) {
  struct Settings {
    Optimizer optimizer;
    mn::TrainerOptions options;
  };
  const auto run = [&](const Settings& settings, Layout layout, Index models, Index first_id) {
    auto fleet = make_fleet<Activations, Scalar>(models, first_id);
    mn::Trainer trainer(fleet, loss, settings.optimizer, settings.options);
    trainer.fit(mn::Dataset<Scalar>::shared(models, fixture("inputs"), fixture(targets)),
                {.epochs = 5, .batch_size = 7, .layout = layout});
    return standing(trainer);
  };
  const Settings base{optimizer,
                      {.schedule = {.warmup = 4,
                                    .cosine = 40,
                                    .cosine_floor = 0.2,
                                    .step_every = 9,
                                    .step_factor = 0.7,
                                    .plateau_factor = 0.5,
                                    .plateau_patience = 1,
                                    .plateau_threshold = 0.5,
                                    .plateau_floor = 0.6},
                       .clip_norm = 0.1}};
  const auto sweep = [&](const char* name, const std::function<mn::PerModel&(Settings&)>& field) {
    Settings settings = base;
    const VectorXd values = VectorXd::LinSpaced(16, 0.05, 1) * field(settings)[0];
    for (const Layout layout : layouts) {
      CAPTURE(Optimizer::name, name, layout);
      field(settings) = values;
      const MatrixXd together = run(settings, layout, 16, 0);
      for (Index k = 0; k < 16; ++k) {
        field(settings) = values[k];
        CHECK(same_bits(together.row(k), run(settings, layout, 1, k)));
      }
    }
  };
  for (const auto& s : Optimizer::settings()) {
    sweep(s.name, [&](Settings& all) -> auto& { return all.optimizer.*s.field; });
  }
  for (const auto& s : mn::Schedule::settings()) {
    sweep(s.name, [&](Settings& all) -> auto& { return all.options.schedule.*s.field; });
  }
  sweep("clip_norm", [](Settings& all) -> auto& { return all.options.clip_norm; });
}

TEST_CASE("A sweep of any setting over 16 models equals 16 runs alone") {
  check_sweeps(mn::Mse{}, mn::Adam{.learning_rate = 0.01}, "targets");
  check_sweeps(mn::Huber{}, mn::AdamW{.learning_rate = 0.01}, "targets");
  check_sweeps(mn::SoftmaxCrossEntropy{},
               mn::Sgd{.learning_rate = 0.1, .momentum = 0.9, .weight_decay = 0.01}, "classes");
}

TEST_CASE("Adam follows its formula for gradients of any size, zero included") {
  const auto data = dataset<Scalar>({example(1, 1, 3, 6)});
  for (const double beta : {0.9, 0.0}) {
    for (const double first : {0.0, 1e-30, 1e-9, 1.0, -1e15}) {
      for (const double second : {0.0, -1e-5, 1e3}) {
        CAPTURE(beta, first, second);
        auto fleet = make_fleet<Activations, Scalar>(1);
        mn::Trainer trainer(fleet, mn::Mse{},
                            mn::Adam{.learning_rate = 1, .beta1 = beta, .beta2 = beta});
        double weight = fleet.parameters()(0), m = 0, v = 0, decayed = 1;
        for (const double gradient : {first, second}) {
          trainer.backward(data);
          trainer.gradients().setConstant(static_cast<Scalar>(gradient));
          trainer.update();
          m = beta * m + (1 - beta) * gradient;
          v = beta * v + (1 - beta) * gradient * gradient;
          decayed *= beta;
          weight -= m / (1 - decayed) / (std::sqrt(v / (1 - decayed)) + 1e-8);
        }
        CHECK_THAT(fleet.parameters()(0), WithinAbs(weight, sizeof(Scalar) == 4 ? 1e-5 : 1e-13));
      }
    }
  }
}

TEST_CASE("Behind dead ReLUs the moments decay to zero, not to slow denormals") {
  const auto data = dataset<Scalar>({example(100, 1, 3, 6)});
  for (const Layout layout : layouts) {
    auto fleet = make_fleet<Activations, Scalar>(1);
    mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.beta1 = 0.6, .beta2 = 0.7});
    trainer.fit(data, {.batch_size = 1, .layout = layout});
    REQUIRE(trainer.moments(1)(0, 0) > 0);
    fleet[0].tensor(1, "bias").setConstant(-100);
    CHECK(trainer.fit(data, {.epochs = 30, .batch_size = 1, .layout = layout})[0].status ==
          Status::Finished);
    // A moment may also come to rest just above the denormals, where its decay is flushed.
    for (const int which : {0, 1}) {
      const Scalar moment = trainer.moments(which)(0, 0);
      CHECK(std::fpclassify(moment) != FP_SUBNORMAL);
      CHECK(std::abs(moment) < 10 * std::numeric_limits<Scalar>::min());
    }
  }
}

TEST_CASE("Optimizers and schedules refuse bad settings by name") {
  auto fleet = make_fleet<Activations, Scalar>(3);
  const auto with = [&](const auto& optimizer, const mn::TrainerOptions& options = {}) {
    return mn::Trainer(fleet, mn::Mse{}, optimizer, options);
  };
  CHECK_REFUSED("Adam.learning_rate is -1", with(mn::Adam{.learning_rate = -1}));
  CHECK_REFUSED("Adam.learning_rate[1] is", with(mn::Adam{.learning_rate = {1, missing, 1}}));
  CHECK_REFUSED("length of Adam.learning_rate is 2", with(mn::Adam{.learning_rate = {1, 2}}));
  CHECK_REFUSED("Adam.beta2 is 1", with(mn::Adam{.beta2 = 1}));
  CHECK_REFUSED("Adam.epsilon is 0", with(mn::Adam{.epsilon = 0}));
  CHECK_REFUSED("AdamW.weight_decay is inf", with(mn::AdamW{.weight_decay = infinity}));
  CHECK_REFUSED("Sgd.momentum is 2", with(mn::Sgd{.momentum = 2}));
  CHECK_REFUSED("clip_norm is -1", with(mn::Adam{}, {.clip_norm = -1}));
  CHECK_REFUSED("Schedule.cosine_floor is 2", with(mn::Adam{}, {.schedule = {.cosine_floor = 2}}));

  auto trainer = with(mn::Adam{});
  trainer.optimizer().beta1 = -0.5;
  const auto data = mn::Dataset<Scalar>::shared(3, fixture("inputs"), fixture("targets"));
  CHECK_REFUSED("Adam.beta1 is -0.5", trainer.fit(data));
}

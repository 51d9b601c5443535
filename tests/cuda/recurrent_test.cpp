// The recurrent layers on series and windows, against the CPU's trainer.
#include "cuda/twins.hpp"

namespace {

TEST_CASE("Rnn, Gru and Lstm train along a series as on the CPU", "[sanitized]") {
  const auto data = dataset<float>(awkward(5, 16));
  for (const int truncation : {1, 6, 100}) {
    CAPTURE(truncation);
    check_against_cpu(make_fleet<Cells, float>(5), mn::Mse{}, gentle_adam,
                      mn::series(data, {.truncation = truncation}),
                      {.epochs = 6,
                       .standardize = mn::Standardize::InputsAndTargets,
                       .split = mn::Split::last(0.2)});
  }
}

TEST_CASE("Rnn, Gru and Lstm train on windows as on the CPU", "[sanitized]") {
  const auto data = dataset<float>(awkward(3, 50));
  for (const auto targets : {mn::Targets::Last, mn::Targets::Every}) {
    for (const int batch : {5, 19}) {
      CAPTURE(targets, batch);
      check_against_cpu(make_fleet<Cells, float>(3), mn::Mse{}, gentle_adam,
                        mn::windows(data, {.length = 5, .stride = 2, .targets = targets}),
                        {.epochs = 8, .batch_size = batch, .split = mn::Split::last_samples(4)});
    }
  }
}

TEST_CASE("cells go on from one launch to the next with the same bits", "[sanitized]") {
  const auto data = dataset<float>(awkward(2, 20));
  const mn::FitOptions fit{.epochs = 2, .batch_size = 11, .split = mn::Split::last_samples(4)};
  const gpu::Tuning usual, one_pass{.launch_work = 1};
  const auto check = [&](const auto& view) {
    const auto results = [&](const gpu::Tuning& tuning) {
      auto fleet = make_fleet<Cells, float>(2);
      auto trainer = on_device(fleet, tuning);
      trainer.fit(view, fit);
      return std::pair{standing(trainer), stacked(trainer.predict(view))};
    };
    const auto whole = results(usual), cut = results(one_pass);
    CHECK(same_bits(cut.first, whole.first));
    CHECK(same_bits(cut.second, whole.second));
  };
  check(mn::series(data, {.truncation = 3}));
  check(mn::windows(data, {.length = 3, .targets = mn::Targets::Every}));
}

TEST_CASE("a net may begin with a dense layer and end with a recurrent one, of any widths",
          "[sanitized]") {
  using Net = mn::Sequential<mn::Dynamic, mn::Dense<mn::Dynamic, mn::Silu>, mn::Lstm<mn::Dynamic>,
                             mn::Gru<2>>;
  const auto data = dataset<float>(awkward(2, 40));
  for (const int length : {1, 4}) {
    check_against_cpu(mn::Fleet<Net>(2, mn::Widths{3, 6, 21, 2}), mn::Mse{},
                      mn::Adam{.learning_rate = 3e-3, .epsilon = 1e-6},
                      mn::windows(data, {.length = length}), {.epochs = 4, .batch_size = 8});
  }
}

TEST_CASE("predictions carry a series' state on", "[sanitized]") {
  auto fleet = make_fleet<Cells, float>(6);
  Examples tables = awkward(6, 5);
  tables[2] = tables[2].rows(0, 0);
  const auto data = dataset<float>(tables);
  const mn::cuda::Trainer trainer(fleet, mn::Mse{}, gentle_adam);
  auto expected = fleet.initial_state(), states = fleet.initial_state();
  for (int call = 0; call < 2; ++call) {
    CHECK(gap(stacked(trainer.predict(data, states)), stacked(fleet.predict(data, expected))) <
          1e-5);
    CHECK(gap(wide(states), wide(expected)) < 1e-5);
  }
  CHECK(expected.cwiseAbs().maxCoeff() > 0.1);
  CHECK(gap(stacked(trainer.predict(tables[1].x)), stacked(fleet.predict(tables[1].x))) < 1e-5);
  states.resize(6, 1);
  CHECK_REFUSED("the states' shape", trainer.predict(data, states));
}

}  // namespace

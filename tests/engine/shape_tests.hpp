// Shapes at the two ends of the library's range, with their widths in the type.
#pragma once

#include <pthread.h>

#include "support/twin.hpp"

/// Runs `body` on a thread with a stack of 1 MiB.
inline void on_small_stack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, std::size_t{1} << 20) == 0);
  const auto call = [](void* erased) -> void* {
    (*static_cast<std::function<void()>*>(erased))();
    return nullptr;
  };
  pthread_t thread;
  REQUIRE(pthread_create(&thread, &attributes, call, &body) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_CASE("A large shape trains under a stack of 1 MiB, as it does with Dynamic widths") {
  using Large =
      mn::Sequential<300, mn::Dense<512, mn::Tanh>, mn::Dense<512, mn::Silu>, mn::Dense<1>>;
  const auto data = dataset<float>({example(70, 1, 300, 1)});
  for (const Layout layout : layouts) {
    mn::Fleet<Large> fixed(1);
    mn::Fleet<Mlp> dynamic(1, mn::Widths{300, 512, 512, 1});
    mn::Report report;
    on_small_stack([&] {
      const mn::FitOptions options{.batch_size = 64, .threads = 1, .layout = layout};
      report = mn::Trainer(fixed, mn::Mse{}, mn::Adam{}).fit(data, options);
      mn::Trainer(dynamic, mn::Mse{}, mn::Adam{}).fit(data, options);
    });
    CHECK(report[0].steps == 2);
    CHECK(same_bits(wide(fixed.parameters()), wide(dynamic.parameters())));
  }
}

TEST_CASE("The sales net learns a year online as the scalar reference does") {
  using reference::Kind;
  mn::Fleet<mn::Sequential<14, mn::Rnn<7>, mn::Rnn<7>, mn::Dense<1>>> fleet(2, {.seed = 1});
  REQUIRE(fleet.parameter_count() == 267);
  const Examples tables{example(365, 1, 14, 1), example(365, 2, 14, 1)};
  const auto data = dataset<float>(tables);
  reference::Model model{{{Kind::Rnn, 7}, {Kind::Rnn, 7}, {Kind::Linear, 1}},
                         reference::to_rows(wide(fleet.parameters()))[1],
                         6e-4};
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 6e-4});
  const mn::Report report = trainer.fit(mn::series(data, {.truncation = 1}),
                                        {.epochs = 7, .layout = Layout::Models, .history = true});
  for (const mn::EpochLoss& epoch : report.history(1)) {
    const double loss = model.epoch(reference::to_rows(tables[1].x),
                                    reference::to_rows(tables[1].y), reference::series(365, 1), 1);
    CHECK_THAT(epoch.loss, WithinRel(loss, 1e-4));
  }
  CHECK(report[1].steps == 7 * 365);
  CHECK(gap(wide(fleet.parameters()).row(1), reference::to_matrix({model.weights})) < 1e-4);
}

// Twenty steps from the same weights, against PyTorch. The including file names the type `Scalar`,
// and generate.py has the other half of each case.
#pragma once

#include "pytorch/fixtures.hpp"
#include "support/fleets.hpp"

inline constexpr double parity_tolerance = std::same_as<Scalar, double> ? 1e-9 : 1e-4;

template <class Net>
mn::Fleet<Net, Scalar> pytorch_fleet() {
  mn::Fleet<Net, Scalar> fleet(1);
  const MatrixXd& start = fixture(Net::recurrent ? "cells.start" : "dense.start");
  REQUIRE(fleet.parameter_count() == start.size());
  fleet.parameters() = start.cast<Scalar>();
  return fleet;
}

inline mn::Dataset<Scalar> pytorch_table(const char* targets,
                                         const mn::TableOptions& options = {}) {
  return dataset<Scalar>({{fixture("inputs"), fixture(targets), options}});
}

inline void check_parity(const std::string& name, const MatrixXd& end, const mn::Report& report) {
  CAPTURE(name, report.plan.layout);
  CHECK(report[0].steps >= 20);
  CHECK(gap(end, fixture(name + ".end")) < parity_tolerance);
  MatrixXd losses(1, std::ssize(report.history(0)));
  for (Index i = 0; i < losses.size(); ++i) losses(i) = nth(report.history(0), i).loss;
  CHECK(gap(losses, fixture(name + ".losses")) < parity_tolerance);
}

template <class Net = Activations, class Problem, class Loss = mn::Mse, class Optimizer = mn::Adam>
void compare(const std::string& name, const Problem& problem, Index batch = 7,
             const Loss& loss = {}, const Optimizer& optimizer = {.learning_rate = 0.01},
             const mn::TrainerOptions& options = {}) {
  for (const Layout layout : layouts) {
    auto fleet = pytorch_fleet<Net>();
    const mn::Report report = mn::Trainer(fleet, loss, optimizer, options)
                                  .fit(problem, {.epochs = fixture(name + ".losses").size(),
                                                 .batch_size = batch,
                                                 .shuffle = false,
                                                 .layout = layout,
                                                 .history = true});
    check_parity(name, wide(fleet.parameters()), report);
  }
}

TEST_CASE("Every layer and activation predicts as in PyTorch") {
  const auto dense = pytorch_fleet<Activations>();
  const auto cells = pytorch_fleet<Cells>();
  CHECK(gap(wide(dense[0].predict(fixture("inputs"))), fixture("dense.outputs")) <
        parity_tolerance);
  CHECK(gap(wide(cells[0].predict(fixture("inputs"))), fixture("cells.outputs")) <
        parity_tolerance);
}

TEST_CASE("Every loss trains as in PyTorch") {
  compare("mse", pytorch_table("targets"));
  compare("missing", pytorch_table("gappy"));
  compare("weighted", pytorch_table("gappy", {.weights = VectorXd(fixture("weights"))}));
  compare("mae", pytorch_table("targets"), 7, mn::Mae{});
  compare("quantile", pytorch_table("pairs"), 7, mn::Quantile{{0.1, 0.5, 0.8}});
  compare("binary", pytorch_table("chances"), 7, mn::BinaryCrossEntropy{});
  compare("gaussian", pytorch_table("triples"), 7, mn::GaussianLikelihood{});
  compare("own_loss", pytorch_table("gappy"), 7,
          [](auto y, auto t) { return log(1 + (y - t) * (y - t)) + sqrt(1 + exp(-y * t)); });
}

TEST_CASE("Every optimizer and clipping train as in PyTorch") {
  const auto data = pytorch_table("targets"), classes = pytorch_table("classes");
  compare("adam_settings", data, 7, mn::Mse{},
          mn::Adam{.learning_rate = 0.02, .beta1 = 0.7, .beta2 = 0.95, .epsilon = 1e-3});
  compare("clip", data, 7, mn::Mse{}, mn::Adam{.learning_rate = 0.01}, {.clip_norm = 0.5});

  compare("huber_adamw", data, 7, mn::Huber{0.6}, mn::AdamW{.learning_rate = 0.01});
  const mn::AdamW decay{.learning_rate = 0.01, .weight_decay = 0.5};
  compare("huber_decay", data, 7, mn::Huber{0.6}, decay);
  compare("huber_warmup_cosine", data, 7, mn::Huber{0.6}, decay,
          {.schedule = {.warmup = 6, .cosine = 15, .cosine_floor = 0.1}});

  const mn::SoftmaxCrossEntropy softmax;
  const mn::Sgd momentum{.learning_rate = 0.05, .momentum = 0.9, .weight_decay = 0.01};
  compare("softmax_sgd", classes, 7, softmax, mn::Sgd{.learning_rate = 0.05});
  compare("softmax_momentum", classes, 7, softmax, momentum);
  compare("softmax_clip", classes, 7, softmax, momentum, {.clip_norm = 1});
}

TEST_CASE("Every schedule trains as in PyTorch") {
  const auto data = pytorch_table("targets");
  const auto with = [&](const char* name, const mn::Schedule& schedule, Index batch = 7) {
    compare(name, data, batch, mn::Mse{}, mn::Adam{.learning_rate = 0.01}, {.schedule = schedule});
  };
  with("warmup", {.warmup = 6});
  with("cosine", {.cosine = 15, .cosine_floor = 0.1});
  with("step", {.step_every = 6, .step_factor = 0.5});
  with("step_by_epoch", {.step_every = 2, .step_factor = 0.5, .unit = mn::Unit::Epochs});
  with("plateau", {.plateau_factor = 0.5, .plateau_patience = 1, .plateau_threshold = 0.2}, 33);
}

TEST_CASE("Rnn, Gru and Lstm train as in PyTorch on series, windows and sequences") {
  const mn::TableOptions cut{.lengths = {5, 1, 9, 3, 2, 7, 6}};
  const auto full = pytorch_table("pairs", cut), gappy = pytorch_table("gappy_pairs", cut);
  const auto first_rows =
      dataset<Scalar>({Example{fixture("inputs"), fixture("pairs")}.rows(0, 20)});
  constexpr auto every = mn::Targets::Every;
  compare<Cells>("online", mn::series(first_rows, {.truncation = 1}));
  compare<Cells>("series", mn::series(gappy, {.truncation = 7}));
  compare<Cells>("windows_last", mn::windows(full, {.length = 5, .stride = 2}), 3);
  compare<Cells>("windows_every", mn::windows(gappy, {.length = 5, .stride = 2, .targets = every}),
                 3);
  compare<Cells>("sequences_last", mn::sequences(full), 3);
  compare<Cells>("sequences_every", mn::sequences(gappy, {.targets = every}), 3);
}

TEST_CASE("First, second and mixed input derivatives have PyTorch's gradients") {
  using mn::d;
  const auto residual = [](const auto& x, const auto& u, const auto& c) {
    const auto v = u[4];
    return 8 * u(d<0, 0>) + 5 * u(d<0, 2>) * v() + 3 * u(d<0>) * v(d<2>) - 7 * v(d<2, 0>) +
           u() * x[1] - c[0];
  };
  const mn::Equations equation(VectorXd::Constant(1, 0.25),
                               mn::term(mn::Grid(fixture("inputs")), residual, d<0, 0>, d<0, 2>));
  auto fleet = pytorch_fleet<Activations>();
  const MatrixXd mixed = wide(fleet[0].derivative(fixture("inputs"), d<0, 2>));
  CHECK(gap(mixed.col(0), fixture("derivatives.values").col(4)) < parity_tolerance);
  CHECK(gap(mixed.col(4), fixture("derivatives.values").col(9)) < parity_tolerance);

  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
  trainer.backward(equation);
  CHECK(gap(wide(trainer.gradients()), fixture("derivatives.gradient")) < parity_tolerance / 100);
  compare("derivatives", equation);
}

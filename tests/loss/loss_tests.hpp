// The losses' gradients, their far ends, and what they refuse.
#pragma once

#include "pytorch/fixtures.hpp"
#include "support/fleets.hpp"

template <class Loss>
double loss_gradient_error(const Loss& loss, const MatrixXd& targets) {
  auto fleet = make_fleet<Activations>(1);
  fleet.parameters() = fixture("dense.start");
  Example table{fixture("inputs"), targets, {.weights = VectorXd(fixture("weights"))}};
  table.y(4, 0) = missing;
  mn::Trainer trainer(fleet, loss, mn::Adam{});
  return gradient_error(trainer, dataset({table}));
}

TEST_CASE("Every loss's gradient matches finite differences") {
  CHECK(loss_gradient_error(mn::Mae{}, fixture("targets")) < 1e-8);
  CHECK(loss_gradient_error(mn::Huber{0.6}, fixture("targets")) < 1e-8);
  CHECK(loss_gradient_error(mn::Quantile{{0.1, 0.8}}, fixture("triples")) < 1e-8);
  CHECK(loss_gradient_error(mn::BinaryCrossEntropy{}, fixture("chances")) < 1e-8);
  CHECK(loss_gradient_error(mn::SoftmaxCrossEntropy{}, fixture("classes")) < 1e-8);
  CHECK(loss_gradient_error(mn::GaussianLikelihood{}, fixture("triples")) < 1e-8);
}

TEST_CASE("A user's formula is differentiated, also where it is steep in a target of zero") {
  const auto on_counts = [](auto y, auto t) {
    return (y - sqrt(t)) * (y - sqrt(t)) + softplus(y) * pow(t, 1.5) / (2 + tanh(y));
  };
  CHECK(loss_gradient_error(on_counts, fixture("chances")) < 1e-8);

  const auto laplace = mn::joint_loss<2>([](const auto& outputs, auto t) {
    return abs(outputs[0] - t) * exp(-outputs[1]) + outputs[1];
  });
  CHECK(loss_gradient_error(laplace, fixture("triples")) < 1e-8);
}

/// The loss and its slopes by the outputs, for a net that outputs just its last bias.
template <class Loss>
std::pair<double, VectorXd> score_of(const Loss& loss, const MatrixXd& outputs,
                                     const MatrixXd& targets) {
  auto fleet = make_fleet<Activations>(1);
  fleet.parameters().setZero();
  fleet.parameters().rightCols(6) = outputs;
  mn::Trainer trainer(fleet, loss, mn::Adam{});
  const double value = trainer.backward(dataset({{MatrixXd::Zero(1, 3), targets}}))[0];
  return {value, trainer.gradients().rightCols(6).transpose()};
}

TEST_CASE("Cross-entropies stay exact at huge logits") {
  const MatrixXd logits{{900, -900, 900, -900, 0, 0}};
  const auto binary = score_of(mn::BinaryCrossEntropy{}, logits, MatrixXd{{1, 0, 0, 1, 0, 1}});
  CHECK_THAT(binary.first * 6, WithinRel(1800 + 2 * std::log(2), 1e-14));
  CHECK(gap(binary.second * 6, VectorXd{{0, 0, 1, -1, 0.5, -0.5}}) < 1e-14);

  const auto softmax = score_of(mn::SoftmaxCrossEntropy{}, logits, MatrixXd::Constant(1, 1, 3));
  CHECK_THAT(softmax.first, WithinRel(1800 + std::log(2), 1e-14));
  CHECK(gap(softmax.second, VectorXd{{0.5, 0, 0.5, -1, 0, 0}}) < 1e-14);
}

TEST_CASE("A Gaussian's variance is clamped at 1e-6, and still passes its gradient") {
  const auto scored =
      score_of(mn::GaussianLikelihood{}, MatrixXd{{0.01, std::log(1e-8), 0, 0, 0, 0}},
               MatrixXd{{0, missing, missing}});
  CHECK_THAT(scored.first, WithinRel((std::log(1e-6) + 100) / 2, 1e-12));
  CHECK(gap(scored.second, VectorXd{{1e4, 1e-8 * (1e6 - 1e8) / 2, 0, 0, 0, 0}}) < 1e-9);
}

TEST_CASE("A label that cannot be is its own model's bad data") {
  const auto statuses = [](const auto& loss, const auto& optimizer, Index columns,
                           const mn::Numbers& labels) {
    Examples tables;
    for (const double label : labels) {
      tables.push_back({noise(5, 3, 1), MatrixXd::Zero(5, columns)});
      tables.back().y(4, columns - 1) = label;
    }
    auto fleet = make_fleet<Activations>(labels.size());
    mn::Trainer trainer(fleet, loss, optimizer);
    const auto data = dataset(tables);
    CHECK_REFUSED("takes labels",
                  trainer.fit(data, {.standardize = mn::Standardize::InputsAndTargets}));
    std::vector<Status> found;
    for (const mn::Outcome& outcome : trainer.fit(data)) found.push_back(outcome.status);
    return found;
  };
  using enum Status;
  CHECK(statuses(mn::SoftmaxCrossEntropy{}, mn::Sgd{}, 1, {5, missing, 6, -1, 0.5}) ==
        std::vector{Finished, Finished, BadData, BadData, BadData});
  CHECK(statuses(mn::BinaryCrossEntropy{}, mn::Adam{}, 6, {1, missing, 2, -1}) ==
        std::vector{Finished, Finished, BadData, BadData});
}

TEST_CASE("Standardised quantiles and variances come back in the target's units") {
  const auto predict = [](const auto& loss, double offset, double scale) {
    auto fleet = make_fleet<Activations>(1);
    const MatrixXd targets = fixture("triples").array() * scale + offset;
    mn::Trainer(fleet, loss, mn::Adam{})
        .fit(dataset({{fixture("inputs"), targets}}),
             {.epochs = 3, .standardize = mn::Standardize::InputsAndTargets});
    return fleet[0].predict(fixture("inputs"));
  };
  const mn::Quantile quantile{{0.1, 0.8}};
  CHECK(gap(predict(quantile, 50, 8), predict(quantile, 0, 1).array() * 8 + 50) < 1e-9);

  MatrixXd expected = predict(mn::GaussianLikelihood{}, 0, 1);
  for (Index mean = 0; mean < 6; mean += 2) {
    expected.col(mean) = expected.col(mean).array() * 8 + 50;
    expected.col(mean + 1).array() += std::log(64);
  }
  CHECK(gap(predict(mn::GaussianLikelihood{}, 50, 8), expected) < 1e-9);
}

TEST_CASE("A loss refuses bad settings by name") {
  auto fleet = make_fleet<Activations>(1);
  const auto with = [&](const auto& loss) { return mn::Trainer(fleet, loss, mn::Adam{}); };
  CHECK_REFUSED("Huber.delta is 0", with(mn::Huber{0}));
  CHECK_REFUSED("Quantile.levels is 1", with(mn::Quantile{{0.5, 1}}));
  CHECK_REFUSED("length of Quantile.levels", with(mn::Quantile{mn::Numbers{}}));
  CHECK_REFUSED("needs 4 for each target", with(mn::Quantile{{0.1, 0.2, 0.3, 0.4}}));
  CHECK_REFUSED("need 3", with(mn::GaussianLikelihood{}).fit(dataset({example(5, 1, 3, 6)})));
}

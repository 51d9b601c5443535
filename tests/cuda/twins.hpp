// One fleet on the CPU and its twin on the device: a real one under nvcc, or else the stand-in.
#pragma once

#if !defined(__CUDACC__)
#include "cuda/stand_in.hpp"
#endif

#include <manynets/cuda.hpp>

#include "support/fleets.hpp"
#if defined(MANYNETS_COMPILED)
#include "support/described.hpp"
#endif

namespace gpu = mn::detail::gpu;

using Small = mn::Sequential<3, mn::Dense<5, mn::Tanh>, mn::Dense<2>>;
using Online = mn::Sequential<3, mn::Rnn<7>, mn::Rnn<5>, mn::Dense<2>>;

/// Calls `body()` for each order in which the stand-in can run a phase's threads.
template <class Body>
void in_both_directions(const Body& body) {
#if defined(MANYNETS_CUDA_STAND_IN)
  stand_in::reset({.backwards = true});
  body();
  stand_in::reset();
#else
  body();
#endif
  body();
}

/// Tables of different lengths, with missing targets and, in every other one, weights.
inline Examples awkward(Index models, Index rows, Index inputs = 3, Index targets = 2) {
  Examples tables;
  for (Index k = 0; k < models; ++k) {
    Example table = example(rows + 7 * k % 23, k, inputs, targets);
    table.options = {};
    for (Index i = k % 5; i < table.y.rows(); i += 9) table.y(i, i % targets) = missing;
    if (k % 2 == 1)
      table.options.weights = VectorXd((noise(table.y.rows(), 1, k).array() + 0.8).max(0));
    tables.push_back(table);
  }
  return tables;
}

/// `standing`, with a number in place of the losses that do not exist.
template <class Trainer>
MatrixXd figures(const Trainer& trainer) {
  return standing(trainer).unaryExpr([](double x) { return std::isnan(x) ? -1 : x; });
}

inline MatrixXd stacked(const std::vector<Eigen::MatrixXf>& parts) {
  MatrixXd all(0, parts.at(0).cols());
  for (const auto& part : parts) {
    all.conservativeResize(all.rows() + part.rows(), Eigen::NoChange);
    all.bottomRows(part.rows()) = wide(part);
  }
  return all;
}

/// Weights, moments, outcomes, evaluations and predictions are the CPU's to 1e-4, and have the
/// same bits each time.
template <class Net, class L, class O, class D>
void check_against_cpu(const mn::Fleet<Net>& start, const L& loss, const O& optimizer,
                       const D& data, const mn::FitOptions& fit,
                       const mn::TrainerOptions& options = {}) {
#if defined(MANYNETS_COMPILED)
  auto expected = described(start);
#else
  auto expected = start;
#endif
  mn::Trainer cpu(expected, loss, optimizer, options);
  const mn::Report wanted = cpu.fit(data, fit);
  REQUIRE(gap(wide(expected.parameters()), wide(start.parameters())) > 1e-2);

  MatrixXd first;
  in_both_directions([&] {
    mn::Fleet<Net> fleet = start;
    mn::cuda::Trainer trainer(fleet, loss, optimizer, options);
    CHECK(trainer.fit(data, fit).samples == wanted.samples);
    CHECK(gap(figures(trainer), figures(cpu)) < 1e-4);
    CHECK(gap(trainer.evaluate(data), cpu.evaluate(data)) < 1e-4);
    const MatrixXd predictions = stacked(expected.predict(data));
    CHECK(gap(stacked(trainer.predict(data)), predictions) <
          1e-4 * std::max(1.0, predictions.cwiseAbs().maxCoeff()));
    if (first.size() > 0) CHECK(same_bits(standing(trainer), first));
    first = standing(trainer);
  });
}

inline const mn::Adam adam{.learning_rate = 1e-2}, gentle_adam{.learning_rate = 3e-3};

template <class Net>
auto on_device(mn::Fleet<Net>& fleet, gpu::Tuning tuning, const mn::cuda::Devices& devices = {}) {
  return mn::cuda::Trainer<Net, float, mn::Mse, mn::Adam>(
      std::make_shared<gpu::Rig>(devices, tuning), fleet, {}, adam);
}

// A fleet with its trainer, for tests that look at both between calls.
#pragma once

#include "support/described.hpp"

template <class Net = Mlp>
struct Rig {
  explicit Rig(Index models, const mn::PerModel& rate = 0.01,
               const mn::TrainerOptions& options = {})
      : fleet(described_fleet<Net>(models)), trainer(fleet, {}, {.learning_rate = rate}, options) {}
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  MatrixXd weights() const { return fleet.parameters(); }

  DescribedFleet<> fleet;
  mn::Trainer<mn::runtime::Net, double, mn::Mse, mn::Adam> trainer;
};

/// The weights and outcomes of new models after one fit.
template <class Net = Mlp, class Data>
MatrixXd trained_on(const Data& data, const mn::FitOptions& options) {
  Rig<Net> rig(data.size());
  rig.trainer.fit(data, options);
  return standing(rig.trainer);
}

inline double squared_error(const MatrixXd& predictions, const MatrixXd& targets) {
  REQUIRE(predictions.rows() == targets.rows());
  return (predictions - targets).array().square().mean();
}

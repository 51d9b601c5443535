// A fleet with its trainer, for tests that look at both between calls.
#pragma once

#include "support/fleets.hpp"

template <class Net = Mlp>
struct Rig {
  explicit Rig(Index models, const mn::PerModel& rate = 0.01,
               const mn::TrainerOptions& options = {})
      : fleet(make_fleet<Net>(models)), trainer(fleet, {}, {.learning_rate = rate}, options) {}
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  MatrixXd weights() const { return fleet.parameters(); }

  mn::Fleet<Net, double> fleet;
  mn::Trainer<Net, double, mn::Mse, mn::Adam> trainer;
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

// How far can a fitted curve be trusted? 128 nets each learn it from their own bootstrap resample
// of one table, and where they disagree the data says little.
#include <manynets/manynets.hpp>

#include <iostream>
#include <random>

#include "support/interrupt.hpp"
#include "support/table.hpp"

namespace mn = manynets;

int main() {
  // Noisy measurements from -3 to 3.
  const auto truth = [](float x) { return std::sin(2 * x) + x / 2; };
  std::mt19937 bits(1);
  std::normal_distribution<float> noise(0, 0.2F);
  const Eigen::VectorXf x = Eigen::VectorXf::LinSpaced(200, -3, 3);
  Eigen::VectorXf y(x.size());
  for (Eigen::Index i = 0; i < x.size(); ++i) y[i] = truth(x[i]) + noise(bits);

  using Net = mn::Sequential<1, mn::Dense<16, mn::Tanh>, mn::Dense<16, mn::Tanh>, mn::Dense<1>>;
  mn::Fleet<Net> fleet(128, {.seed = 1});
  const auto data = mn::Dataset<float>::shared(fleet.size(), x, y);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0.01});

  // Each net validates on the rows that its resample missed, and keeps its best weights.
  const apps::Interrupt interrupt;
  const mn::Report report = trainer.fit(data, {.epochs = 2000,
                                               .progress = true,
                                               .split = mn::Split::bootstrap(),
                                               .patience = 100,
                                               .stop = interrupt.flag()});

  // After Ctrl-C, the nets that were done still make an ensemble.
  std::vector<mn::Index> done;
  for (mn::Index k = 0; k < fleet.size(); ++k) {
    const mn::Status status = report[k].status;
    if (status == mn::Status::Finished || status == mn::Status::StoppedEarly) done.push_back(k);
  }
  const int exit_code = interrupt.requested() ? apps::Interrupt::exit_code : 0;
  std::cout << done.size() << " of " << fleet.size() << " nets are trained.\n";
  if (done.empty()) return std::max(exit_code, 1);

  // The band is that of the curve: a new measurement has its own noise on top. Beyond the data it
  // widens, but there all nets can be wrong in the same way.
  const Eigen::VectorXf grid = Eigen::VectorXf::LinSpaced(11, -5, 5);
  const auto predictions = fleet.select(done).predict(grid);
  const Eigen::MatrixXf mean = mn::ensemble_mean(predictions);
  const Eigen::MatrixXf spread = mn::ensemble_spread(predictions);
  const Eigen::MatrixXf low = mn::ensemble_quantile(predictions, 0.05);
  const Eigen::MatrixXf high = mn::ensemble_quantile(predictions, 0.95);

  apps::Table table({"x", "truth", "mean", "spread", "5%", "95%", "note"});
  const auto text = [](float value) { return apps::fixed(value, 2); };
  for (Eigen::Index i = 0; i < grid.size(); ++i) {
    table.row({text(grid[i]), text(truth(grid[i])), text(mean(i)), text(spread(i)), text(low(i)),
               text(high(i)), std::abs(grid[i]) > x.maxCoeff() ? "beyond the data" : ""});
  }
  std::cout << '\n' << table;
  return exit_code;
}

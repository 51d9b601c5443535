// Which learning rate is best? Ten rates times five folds of cross-validation make 50 models, which
// read one table and train in one call.
#include <manynets/manynets.hpp>

#include <iostream>
#include <random>

#include "common/interrupt.hpp"
#include "common/table.hpp"

namespace mn = manynets;

int main() {
  // A smooth function of four inputs. The noise has variance 0.01, and no model can get below that.
  std::mt19937 bits(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::normal_distribution<float> noise(0, 0.1F);
  Eigen::MatrixXf x(2000, 4);
  Eigen::VectorXf y(x.rows());
  for (Eigen::Index i = 0; i < x.rows(); ++i) {
    for (float& input : x.row(i)) input = uniform(bits);
    y[i] = std::sin(3 * x(i, 0)) + x(i, 1) * x(i, 2) + noise(bits);
  }

  // Model k validates on fold k % folds, so each rate goes to `folds` models in a row.
  constexpr std::size_t folds = 5;
  const std::vector<double> rates{3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1};
  std::vector<double> rate_of_model;
  for (const double rate : rates) rate_of_model.insert(rate_of_model.end(), folds, rate);

  using Net = mn::Sequential<4, mn::Dense<16, mn::Tanh>, mn::Dense<16, mn::Tanh>, mn::Dense<1>>;
  mn::Fleet<Net> fleet(rate_of_model.size(), {.seed = 1});
  const auto data = mn::Dataset<float>::shared(fleet.size(), x, y);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = rate_of_model});

  const apps::Interrupt interrupt;
  const mn::Report report = trainer.fit(data, {.epochs = 100,
                                               .progress = true,
                                               .split = mn::Split::folds(folds),
                                               .stop = interrupt.flag()});

  // A rate is scored only if all its folds finished: after Ctrl-C, models are at different epochs.
  apps::Table table({"learning rate", "training loss", "validation loss", "status"});
  double best_rate = 0;
  double best_loss = std::numeric_limits<double>::infinity();
  for (std::size_t r = 0; r < rates.size(); ++r) {
    mn::Status status = mn::Status::Finished;
    double training = 0;
    double validation = 0;
    for (std::size_t fold = 0; fold < folds; ++fold) {
      const mn::Outcome& outcome = report[r * folds + fold];
      if (outcome.status != mn::Status::Finished) status = outcome.status;
      training += outcome.loss / folds;
      validation += outcome.validation_loss / folds;
    }
    const bool scored = status == mn::Status::Finished;
    table.row({apps::number(rates[r]), scored ? apps::fixed(training, 4) : "",
               scored ? apps::fixed(validation, 4) : "", mn::to_string(status)});
    if (scored && validation < best_loss) {
      best_rate = rates[r];
      best_loss = validation;
    }
  }
  std::cout << table;
  if (interrupt.requested()) return apps::Interrupt::exit_code;
  std::cout << "\nThe best rate is " << best_rate << ", with a validation loss of "
            << apps::fixed(best_loss, 4) << ".\n";
}

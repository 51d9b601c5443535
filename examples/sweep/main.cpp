// Which width, dropout and learning rate are best? Each width is a fleet. In it, three dropouts
// times five rates times five folds of cross-validation make 75 models, which read one table and
// train in one call.
#include <manynets/manynets.hpp>

#include <iostream>
#include <random>

#include "support/interrupt.hpp"
#include "support/table.hpp"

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

  // Model k validates on fold k % folds, so each setting goes to `folds` models in a row.
  constexpr std::size_t folds = 5;
  const std::vector<double> dropouts{0, 0.02, 0.2}, rates{1e-4, 1e-3, 3e-3, 0.01, 0.1};
  std::vector<double> dropout_of_model, rate_of_model;
  apps::Table::Row header{"width", "dropout"};
  for (const double rate : rates) header.push_back("rate " + apps::number(rate));
  for (const double dropout : dropouts) {
    for (const double rate : rates) {
      dropout_of_model.insert(dropout_of_model.end(), folds, dropout);
      rate_of_model.insert(rate_of_model.end(), folds, rate);
    }
  }
  const auto data = mn::Dataset<float>::shared(rate_of_model.size(), x, y);

  using Hidden = mn::Dense<mn::Dynamic, mn::Tanh>;
  using Net = mn::Sequential<4, Hidden, Hidden, mn::Dense<1>>;
  const apps::Interrupt interrupt;
  apps::Table table(header);
  std::string best;
  double best_loss = std::numeric_limits<double>::infinity();
  for (const int width : {4, 16, 32}) {
    mn::Fleet<Net> fleet(data.size(), mn::Widths{4, width, width, 1}, {.seed = 1});
    mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = rate_of_model},
                        {.dropout = dropout_of_model});
    const mn::Report report = trainer.fit(data, {.epochs = 100,
                                                 .progress = true,
                                                 .split = mn::Split::folds(folds),
                                                 .stop = interrupt.flag()});

    // A setting is scored only if all its folds finished: after Ctrl-C, models are at different
    // epochs.
    std::size_t k = 0;
    for (const double dropout : dropouts) {
      apps::Table::Row row{std::to_string(width), apps::number(dropout)};
      for (const double rate : rates) {
        mn::Status status = mn::Status::Finished;
        double loss = 0;
        for (std::size_t fold = 0; fold < folds; ++fold, ++k) {
          if (report[k].status != mn::Status::Finished) status = report[k].status;
          loss += report[k].validation_loss / folds;
        }
        row.push_back(status == mn::Status::Finished ? apps::fixed(loss, 4)
                                                     : mn::to_string(status));
        if (status == mn::Status::Finished && loss < best_loss) {
          best = "width " + row[0] + ", dropout " + row[1] + " and rate " + apps::number(rate);
          best_loss = loss;
        }
      }
      table.row(row);
    }
    if (interrupt.requested()) break;
  }
  std::cout << "Validation loss\n" << table;
  if (interrupt.requested()) return apps::Interrupt::exit_code;
  std::cout << "\nThe best is " << best << ", with a validation loss of "
            << apps::fixed(best_loss, 4) << ".\n";
}

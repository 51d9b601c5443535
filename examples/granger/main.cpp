// Which variables drive which? A net for each variable predicts its next change from all of them,
// and the group lasso switches off the inputs that it can do without. Twenty variables times twelve
// strengths of that penalty train in one call.
#include <manynets/manynets.hpp>

#include <iostream>

#include "granger/graph.hpp"
#include "support/command_line.hpp"
#include "support/output.hpp"
#include "support/table.hpp"

namespace mn = manynets;
using granger::variables;

int main(int argc, char** argv) try {
  const apps::CommandLine line("Recovers the causal graph of a simulated Lorenz-96 system.");
  CLI::App& app = line.app();
  int rows = 1000;
  unsigned seed = 1;
  std::string out = "out/granger";
  app.option_defaults()->always_capture_default();
  app.add_option("--rows", rows, "Time steps to simulate")->check(CLI::Range(50, 1'000'000));
  app.add_option("--seed", seed, "Of the simulation and the weights");
  app.add_option("--out", out, "A folder for graph.svg")->type_name("DIR");
  if (const auto status = line.parse(argc, argv)) return *status;
  apps::Output output(out);

  const Eigen::MatrixXf series = granger::simulate(rows + 1, seed);
  const Eigen::MatrixXf changes = series.bottomRows(rows) - series.topRows(rows);

  // Model k predicts variable k % 20 at strength k / 20. All borrow the same inputs.
  constexpr int strengths = 12;
  const auto strength = [](int s) { return 0.002 * std::pow(1.45, s); };
  mn::Dataset<float> data;
  std::vector<double> penalties;
  for (int k = 0; k < strengths * variables; ++k) {
    data.borrow(series.topRows(rows), changes.col(k % variables));
    penalties.push_back(strength(k / variables));
  }

  // Without weight decay, a net could dodge the penalty by growing its last layer. A batch is the
  // whole table, since a small one's noise would keep waking the inputs that are off.
  mn::Fleet<mn::Sequential<variables, mn::Dense<16, mn::Tanh>, mn::Dense<1>>> fleet(data.size(),
                                                                                    {.seed = seed});
  constexpr int epochs = 400;
  mn::Trainer trainer(fleet, mn::Mse{}, mn::AdamW{.learning_rate = 0.03, .weight_decay = 0.1},
                      {.schedule = {.cosine = epochs}, .group_lasso = penalties});
  const mn::Report report = trainer.fit(data, {.epochs = epochs,
                                               .batch_size = rows,
                                               .shuffle = false,
                                               .standardize = mn::Standardize::InputsAndTargets,
                                               .split = mn::Split::last(0.2)});
  if (report.count(mn::Status::Finished) < fleet.size())
    throw std::runtime_error("a net failed to train");
  std::cout << fleet.size() << " nets trained in " << apps::fixed(report.seconds, 1) << " s\n\n";

  // An edge scores the length of its cause's weights, as a share of the net's longest.
  apps::Table table({"group_lasso", "validation loss", "inputs off", "AUROC"});
  granger::Edges best = granger::Edges::Zero();
  double best_loss = std::numeric_limits<double>::infinity();
  for (int s = 0; s < strengths; ++s) {
    granger::Edges scores;
    double loss = 0;
    for (int effect = 0; effect < variables; ++effect) {
      const int k = s * variables + effect;
      const Eigen::RowVectorXd lengths = fleet[k].tensor(0).colwise().norm().cast<double>();
      scores.row(effect) = lengths / std::max(lengths.maxCoeff(), 1e-30);
      loss += report[k].validation_loss / variables;
    }
    table.row({apps::number(strength(s), 2), apps::fixed(loss, 3),
               apps::fixed(100 * (scores.array() == 0).cast<double>().mean(), 0) + "%",
               apps::fixed(granger::auroc(scores), 3)});
    if (loss < best_loss) best = scores, best_loss = loss;
  }
  output.write("graph.svg", granger::draw((best.array() > 0.5).cast<double>()));
  output.commit();
  std::cout << table << "\nThe strength that validates best has an AUROC of "
            << apps::fixed(granger::auroc(best), 3) << ". Its edges that score above 0.5 are in "
            << (std::filesystem::path(out) / "graph.svg").string() << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

// One net, several workers. Should they sum gradients, average weights, or share weights unlocked?
// And which batch size reaches a given loss soonest?

#include <iostream>
#include <manynets/manynets.hpp>
#include <random>

#include "support/command_line.hpp"
#include "support/output.hpp"
#include "support/page.hpp"

namespace mn = manynets;

namespace {

using Net = mn::Sequential<8, mn::Dense<64, mn::Tanh>, mn::Dense<64, mn::Tanh>, mn::Dense<1>>;

struct Flags {
  int rows = 32768;
  int epochs = 20;
  int batch = 256;
  double learning_rate = 2e-3;
  double target = 0;
  unsigned seed = 1;
  std::string out = "out/data_parallel";
};

/// A smooth function of eight inputs, with noise of variance 0.0025.
mn::Dataset<float> make_data(int rows, std::mt19937& engine) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::normal_distribution<float> noise(0, 0.05F);
  const Eigen::ArrayXXf x = Eigen::ArrayXXf::NullaryExpr(rows, 8, [&] { return uniform(engine); });
  const Eigen::ArrayXf y = (3 * x.col(0) * x.col(1)).sin() + x.col(2).square() +
                           x.col(3) * (2 * x.col(4)).cos() + 0.5F * x.col(5) +
                           Eigen::ArrayXf::NullaryExpr(rows, [&] { return noise(engine); });
  mn::Dataset<float> data;
  data.add(x, y);
  return data;
}

/// A run's standing after each epoch. The time leaves out the held-out evaluation.
struct Curve {
  std::vector<double> steps, seconds, losses;
  Eigen::RowVectorXf weights;
  mn::Index threads = 1;
};

struct Experiment {
  Flags flags;
  mn::Dataset<float> training, held_out;

  /// Trains one net, always from the same weights, until `epochs` or the `target` loss.
  Curve train(const mn::FitOptions& each_epoch, double learning_rate, int epochs,
              double target = 0) const {
    mn::Fleet<Net> fleet(1, {.seed = flags.seed});
    mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = learning_rate});
    Curve curve;
    double seconds = 0;
    for (int epoch = 0; epoch < epochs; ++epoch) {
      const mn::Report report = trainer.fit(training, each_epoch);
      curve.threads = report.plan.threads;
      curve.steps.push_back(static_cast<double>(report[0].steps));
      curve.seconds.push_back(seconds += report.seconds);
      curve.losses.push_back(trainer.evaluate(held_out, {.threads = 1})(0));
      if (curve.losses.back() <= target || report[0].status != mn::Status::Finished) break;
    }
    curve.weights = fleet.parameters().row(0);
    return curve;
  }
};

apps::Plot loss_plot(const std::string& title, const std::string& x_label) {
  return apps::Plot(
      {.title = title, .x_label = x_label, .y_label = "held-out loss", .log_y = true});
}

void tell(apps::Page& page, const std::string& text, const apps::Table& table) {
  std::cout << text << "\n\n" << table << '\n' << std::flush;
  page.paragraph(text).table(table);
}

/// Returns the run with summed gradients on one worker.
Curve compare_sharing(const Experiment& experiment, apps::Page& page) {
  const Flags& flags = experiment.flags;
  apps::Table table({"sharing", "workers", "steps each", "seconds", "held-out loss",
                     "weights, against one worker"});
  std::vector<apps::Plot> plots;
  Curve reference;
  for (const auto& [name, sharing] : {std::pair{"summed gradients", mn::Sharing::SummedGradients},
                                      {"averaged each epoch", mn::Sharing::AveragedWeights},
                                      {"Hogwild", mn::Sharing::Hogwild}}) {
    apps::Plot by_steps = loss_plot(name, "steps of each worker");
    apps::Plot by_time = loss_plot(name, "seconds");
    Curve alone;
    for (const int workers : {1, 2, 4, 8}) {
      const Curve curve = experiment.train({.batch_size = flags.batch,
                                            .threads = workers,
                                            .layout = mn::Layout::Samples,
                                            .threads_per_model = workers,
                                            .sharing = sharing},
                                           flags.learning_rate, flags.epochs);
      if (workers == 1) alone = curve;
      table.row({name, std::to_string(workers), apps::fixed(curve.steps.back(), 0),
                 apps::fixed(curve.seconds.back(), 3), apps::fixed(curve.losses.back(), 5),
                 workers == 1                     ? ""
                 : curve.weights == alone.weights ? "identical"
                                                  : "different"});
      const std::string label = workers == 1 ? "1 worker" : std::to_string(workers) + " workers";
      by_steps.line(curve.steps, curve.losses, {.label = label});
      by_time.line(curve.seconds, curve.losses, {.label = label});
    }
    plots.insert(plots.end(), {by_steps, by_time});
    if (sharing == mn::Sharing::SummedGradients) reference = alone;
  }
  page.heading("Three ways to share one net");
  tell(page,
       "One 8-64-64-1 net, " + std::to_string(flags.epochs) + " epochs at batch " +
           std::to_string(flags.batch) +
           ". Threads that can run at once here: " + std::to_string(mn::default_threads()) + ".",
       table);
  for (const apps::Plot& plot : plots) page.plot(plot);
  return reference;
}

void sweep_batch_size(const Experiment& experiment, double target, apps::Page& page) {
  const Flags& flags = experiment.flags;
  apps::Table table({"batch", "learning rate", "threads", "epochs", "steps", "seconds", "target"});
  apps::Plot plot = loss_plot("Batch sizes", "seconds");
  std::string verdict = "No batch size reaches that loss.";
  double soonest = std::numeric_limits<double>::infinity();
  for (int batch = 16; batch <= std::min(2048, flags.rows); batch *= 2) {
    // Adam's best rate grows roughly as the square root of the batch size.
    const double rate = flags.learning_rate * std::sqrt(static_cast<double>(batch) / flags.batch);
    const Curve curve = experiment.train({.batch_size = batch}, rate, 3 * flags.epochs, target);
    const bool reached = curve.losses.back() <= target;
    table.row({std::to_string(batch), apps::fixed(rate, 5), std::to_string(curve.threads),
               std::to_string(curve.losses.size()), apps::fixed(curve.steps.back(), 0),
               apps::fixed(curve.seconds.back(), 3), reached ? "reached" : "not reached"});
    plot.line(curve.seconds, curve.losses, {.label = std::to_string(batch)});
    if (reached && curve.seconds.back() < soonest) {
      soonest = curve.seconds.back();
      verdict = "Batch " + std::to_string(batch) + " gets there soonest, in " +
                apps::fixed(soonest, 3) + " s.";
    }
  }
  page.heading("The batch size");
  tell(page, "Summed gradients, until a held-out loss of " + apps::number(target) + ".", table);
  std::cout << verdict << '\n';
  page.paragraph(verdict).plot(plot.horizontal(target));
}

int run(int argc, char** argv) {
  Flags flags;
  const apps::CommandLine line(
      "Compares three ways for threads to train one net, then sweeps the batch size.");
  CLI::App& app = line.app();
  app.option_defaults()->always_capture_default();
  app.add_option("--rows", flags.rows, "Training rows")->check(CLI::Range(16, 50'000'000));
  app.add_option("--epochs", flags.epochs, "Epochs of each run")->check(CLI::Range(1, 100'000));
  app.add_option("--batch", flags.batch, "Batch size")->check(CLI::Range(1, 50'000'000));
  app.add_option("--learning-rate", flags.learning_rate, "Adam's, at that batch size")
      ->check(CLI::Range(1e-9, 10.0));
  app.add_option("--target", flags.target, "The sweep's loss; 0 is one worker's best")
      ->check(CLI::Range(0.0, 1e9));
  app.add_option("--seed", flags.seed, "Of the data and the weights");
  app.add_option("--out", flags.out, "Folder for report.html");
  if (const auto status = line.parse(argc, argv)) return *status;

  apps::Output output(flags.out);
  std::mt19937 engine(flags.seed);
  const Experiment experiment{flags, make_data(flags.rows, engine), make_data(4096, engine)};
  apps::Page page("One net on several threads");
  const Curve alone = compare_sharing(experiment, page);
  sweep_batch_size(experiment, flags.target > 0 ? flags.target : std::ranges::min(alone.losses),
                   page);
  output.write("report.html", page.html());
  output.commit();
  std::cout << "The plots are in " << flags.out << "/report.html\n";
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "data_parallel: " << error.what() << '\n';
    return 1;
  }
}

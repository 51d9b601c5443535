// Which split of this machine's cores suits your job? This times each one, in both layouts.

#include <iostream>
#include <manynets/manynets.hpp>

#include "support/command_line.hpp"
#include "support/table.hpp"

namespace mn = manynets;

namespace {

using Hidden = mn::Dense<mn::Dynamic, mn::Tanh>;
using Output = mn::Dense<mn::Dynamic>;

struct Flags {
  std::vector<int> widths{16, 64, 64, 1};
  int models = 3;
  int batch = 256;
  int threads = static_cast<int>(mn::default_threads());
  int rounds = 5;
};

struct Trial {
  mn::FitOptions options;
  mn::Plan plan{};  ///< what the library made of the options
  double rate = 0;  ///< the best, in samples a second
};

/// For 1, 2, 4, ... and all threads: each way to cut them into equal teams, in each layout.
std::vector<Trial> every_split(const Flags& flags) {
  std::vector<int> totals;
  for (int threads = 1; threads < flags.threads; threads *= 2) totals.push_back(threads);
  totals.push_back(flags.threads);
  std::vector<Trial> trials;
  for (const mn::Layout layout : {mn::Layout::Models, mn::Layout::Samples}) {
    for (const int threads : totals) {
      for (int team = 1; team <= threads; ++team) {
        if (threads % team != 0) continue;
        trials.push_back({{.batch_size = flags.batch,
                           .threads = threads,
                           .layout = layout,
                           .threads_per_model = team}});
      }
    }
  }
  return trials;
}

/// Runs the trials in turn, so that a slow spell of the machine touches all alike.
template <class Net>
void time_each(std::vector<Trial>& trials, const Flags& flags) {
  const mn::Fleet<Net> untrained(flags.models, mn::Widths(flags.widths));
  // Time does not depend on the numbers, so every model reads one table of noise.
  const mn::Index rows = mn::Index{flags.batch} * std::max(8, 256 / flags.batch);
  const auto data =
      mn::Dataset<float>::shared(flags.models, Eigen::MatrixXf::Random(rows, flags.widths.front()),
                                 Eigen::MatrixXf::Random(rows, flags.widths.back()));
  constexpr double seconds_each = 0.1;
  for (int round = 0; round <= flags.rounds; ++round) {
    for (Trial& trial : trials) {
      mn::Fleet<Net> fleet = untrained;
      const mn::Report report = mn::Trainer(fleet, mn::Mse{}, mn::Adam{}).fit(data, trial.options);
      trial.plan = report.plan;
      if (round == 0) {  // one epoch, to learn how many fill the time
        trial.options.epochs = 1 + static_cast<int>(seconds_each / std::max(report.seconds, 1e-6));
      } else {
        trial.rate = std::max(trial.rate, report.samples_per_second());
      }
    }
  }
}

std::string as_options(const mn::Plan& plan) {
  return "{.threads = " + std::to_string(plan.threads) +
         ", .layout = Layout::" + (plan.layout == mn::Layout::Models ? "Models" : "Samples") +
         ", .threads_per_model = " + std::to_string(plan.threads_per_model) + "}";
}

void print(const std::vector<Trial>& forced, const Trial& automatic) {
  double one_thread = 0;
  for (const Trial& trial : forced) {
    if (trial.plan.threads == 1) one_thread = std::max(one_thread, trial.rate);
  }
  apps::Table table({"layout", "threads", "teams", "of", "busy threads", "M samples/s", "speed-up",
                     "efficiency"});
  for (const Trial& trial : forced) {
    const mn::Index threads = trial.options.threads, team = trial.options.threads_per_model;
    const double speed_up = trial.rate / one_thread;
    table.row({to_string(trial.plan.layout), std::to_string(threads),
               std::to_string(threads / team), std::to_string(team),
               std::to_string(trial.plan.threads), apps::fixed(trial.rate / 1e6, 2),
               apps::fixed(speed_up, 2),
               apps::fixed(100 * speed_up / static_cast<double>(threads), 0) + "%"});
  }
  const Trial& best = *std::ranges::max_element(forced, {}, &Trial::rate);
  std::cout << table << "\nSpeed-up is over the better layout on one thread, with "
            << automatic.plan.instruction_set << ".\nBest:      " << as_options(best.plan)
            << "\nAutomatic: " << as_options(automatic.plan) << ", at "
            << apps::fixed(100 * automatic.rate / best.rate, 0) << "% of the best\n           "
            << automatic.plan.reason << '\n';
}

int run(int argc, char** argv) {
  Flags flags;
  const apps::CommandLine line(
      "Times a fleet of tanh MLPs under every split of the cores and both layouts.");
  CLI::App& app = line.app();
  app.option_defaults()->always_capture_default();
  app.add_option("--widths", flags.widths, "Inputs, one or two hidden layers, outputs")
      ->delimiter(',')
      ->check(CLI::Range(1, 4096));
  app.add_option("--models", flags.models, "Number of models")->check(CLI::Range(1, 10'000'000));
  app.add_option("--batch", flags.batch, "Batch size")->check(CLI::Range(1, 1'000'000));
  app.add_option("--threads", flags.threads, "The most threads to try")->check(CLI::Range(1, 256));
  app.add_option("--rounds", flags.rounds, "The best of these is kept")->check(CLI::Range(1, 1000));
  if (const auto status = line.parse(argc, argv)) return *status;

  std::vector<Trial> trials = every_split(flags);
  trials.push_back({{.batch_size = flags.batch, .threads = flags.threads}});
  if (flags.widths.size() == 3) {
    time_each<mn::Sequential<mn::Dynamic, Hidden, Output>>(trials, flags);
  } else if (flags.widths.size() == 4) {
    time_each<mn::Sequential<mn::Dynamic, Hidden, Hidden, Output>>(trials, flags);
  } else {
    throw std::invalid_argument("--widths takes three or four numbers, such as 16,64,64,1");
  }
  print({trials.begin(), trials.end() - 1}, trials.back());
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "scaling: this job does not fit in memory\n";
  } catch (const std::exception& error) {
    std::cerr << "scaling: " << error.what() << '\n';
  }
  return 1;
}

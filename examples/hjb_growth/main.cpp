// Solves the growth model's HJB equation with one small net a model. See docs/hjb.md.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <iostream>
#include <limits>
#include <string>
#include <vector>

#include "hjb_growth/flags.hpp"
#include "hjb_growth/growth.hpp"
#include "hjb_growth/report.hpp"
#include "support/command_line.hpp"
#include "support/interrupt.hpp"
#include "support/output.hpp"

namespace {

struct Flags {
  int models = 10;
  growth::Sweeps sweeps = growth::default_sweeps();
  std::int64_t seed = 1;
  int threads = 0;
  bool stochastic = false, precise = false;
  int mesh = 0;
  std::string out = "out/hjb_growth";
};

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Times and scores finite differences on the same economies, on one thread.
void compare_with_upwind(std::vector<growth::Model> models, const growth::States& states,
                         const growth::Settings& settings, int steps) {
  const auto start = Clock::now();
  for (growth::Model& model : models) {
    if (*settings.stop) return;
    model.solution = growth::upwind(model.economy, states, {.x_steps = steps});
    model.converged = model.solution.value.allFinite();
  }
  const double seconds = seconds_since(start);
  std::cout << "\nUpwind differences with " << steps << " steps, on one thread:\n";
  for (const auto& line : growth::summary(models, growth::score(models, states), seconds)) {
    std::cout << line << '\n';
  }
}

int run(const Flags& flags) {
  const auto economies =
      growth::make_economies(flags.sweeps, static_cast<std::size_t>(flags.models));
  const growth::States states(flags.stochastic);
  const apps::Interrupt interrupt;
  apps::Output output(flags.out);
  const growth::Settings settings{.seed = static_cast<std::uint64_t>(flags.seed),
                                  .threads = flags.threads,
                                  .progress = true,
                                  .stop = interrupt.flag(),
                                  .precise = flags.precise};

  std::cerr << "Training with Adam, then with Levenberg-Marquardt\n";
  const auto start = Clock::now();
  const std::vector<growth::Model> models = growth::solve(economies, states, settings);
  const double seconds = seconds_since(start);
  if (!interrupt.requested()) std::cerr << "Scoring against the reference\n";
  const std::vector<growth::Score> scores = growth::score(models, states, settings);
  if (interrupt.requested()) {
    std::cerr << "hjb_growth: interrupted; nothing was written\n";
    return apps::Interrupt::exit_code;
  }

  const growth::Report report(models, scores, states);
  growth::write_csv(output.open("solution.csv"), models, states);
  output.write("report.html", report.html(seconds));
  output.write("consumption.svg", report.consumption().svg());
  output.commit();

  if (models.size() <= 100) std::cout << '\n' << growth::model_table(models, scores) << '\n';
  for (const auto& line : growth::summary(models, scores, seconds)) std::cout << line << '\n';
  std::cout << "Wrote solution.csv, report.html and consumption.svg in " << flags.out << '\n';
  if (flags.mesh > 0) compare_with_upwind(models, states, settings, flags.mesh);
  const bool solved = std::ranges::all_of(models, &growth::Model::converged) &&
                      std::ranges::all_of(scores, &growth::Score::concave) &&
                      std::ranges::all_of(scores, &growth::Score::close);
  return solved ? 0 : 2;
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  const apps::CommandLine line("Solves the growth model's HJB equation with one small net a model.",
                               "hjb_growth");
  CLI::App& app = line.app();
  app.footer(
      "A parameter is one value, or LOW:HIGH to sweep it across the models.\n"
      "With no sweep the models differ only in their initial weights.\n"
      "The exit status is 2 unless every c is within 1e-3 of the reference, and V within 1e-2.");
  app.option_defaults()->always_capture_default();
  app.add_option("--models", flags.models, "How many")->check(CLI::Range(1, 100'000));
  for (std::size_t i = 0; i < flags.sweeps.size(); ++i) {
    const growth::Parameter& parameter = growth::parameters[i];
    app.add_option(std::string("--") + parameter.name, flags.sweeps[i], parameter.meaning)
        ->type_name("X|LOW:HIGH");
  }
  app.add_option("--seed", flags.seed, "Of the initial weights")
      ->check(
          CLI::Range(std::int64_t{0}, std::numeric_limits<std::int64_t>::max()).description(""));
  app.add_option("--threads", flags.threads, "0 for every core")->check(CLI::Range(0, 1024));
  auto* stochastic = app.add_flag("--stochastic", flags.stochastic, "Add productivity shocks");
  app.add_flag("--precise", flags.precise, "Go on until c is within 1e-6")->excludes(stochastic);
  app.add_option("--upwind", flags.mesh, "Also time finite differences with this many steps")
      ->check(CLI::Range(10, 1'000'000))
      ->default_str("")
      ->excludes(stochastic);
  app.add_option("--out", flags.out, "Where to write")->type_name("DIR");
  if (const auto status = line.parse(argc, argv)) return *status;
  try {
    return run(flags);
  } catch (const std::exception& error) {
    std::cerr << "hjb_growth: " << error.what() << '\n';
    return 1;
  }
}

// Control problems with known answers, solved from their formulas alone. See docs/control.md.
#include <iostream>
#include <map>

#include "hjb_gallery/gallery.hpp"
#include "support/command_line.hpp"
#include "support/interrupt.hpp"
#include "support/output.hpp"

namespace {

struct Problem {
  const char* title;
  gallery::Result (*solve)(const gallery::Settings&);
};

int run(const Problem& problem, gallery::Settings settings, const std::string& folder) {
  const apps::Interrupt interrupt;
  apps::Output output(folder);
  settings.stop = interrupt.flag();
  const gallery::Result result = problem.solve(settings);
  if (interrupt.requested()) {
    std::cerr << "hjb_gallery: interrupted; nothing was written\n";
    return apps::Interrupt::exit_code;
  }

  const char* warning =
      "This solution failed a check, or is further from the answer than is allowed.";
  apps::Page page(problem.title);
  if (!result.solved) page.warning(warning);
  for (const std::string& line : result.summary) page.paragraph(line);
  for (const apps::Plot& plot : result.plots) page.plot(plot);
  output.write("report.html", page.table(result.table).html());
  output.write("solution.csv", result.csv);
  output.commit();

  std::cout << '\n' << result.table << '\n';
  for (const std::string& line : result.summary) std::cout << line << '\n';
  if (!result.solved) std::cout << warning << '\n';
  std::cout << "Wrote solution.csv and report.html in " << folder << '\n';
  return result.solved ? 0 : 2;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Problem> problems{
      {"merton", {"Merton's portfolio", gallery::solve_merton}},
      {"cara", {"Saving with constant absolute risk aversion", gallery::solve_cara}},
      {"huggett", {"Saving with a borrowing limit", gallery::solve_huggett}},
      {"life_cycle", {"A portfolio over a finite life", gallery::solve_life_cycle}},
      {"put", {"The perpetual American put", gallery::solve_put}},
      {"regulator", {"The linear regulator", gallery::solve_regulator}},
      {"orchard", {"The Lucas orchard", gallery::solve_orchard}}};
  gallery::Settings settings;
  std::string name, folder;
  const apps::CommandLine line("Solves a control problem with a known answer.", "hjb_gallery");
  CLI::App& app = line.app();
  app.footer("The exit status is 2 unless every model converged and is within the stated error.");
  app.option_defaults()->always_capture_default();
  app.add_option("problem", name)->required()->check(CLI::IsMember(problems));
  app.add_option("--out", folder, "Where to write; out/PROBLEM by default")->type_name("DIR");
  app.add_option("--seed", settings.seed, "Of the first weights and the points")
      ->check(CLI::NonNegativeNumber.description(""));
  app.add_option("--threads", settings.threads, "0 for every core")->check(CLI::Range(0, 1024));
  auto* sets =
      app.add_option("--sets", settings.sets, "The most parameter sets; not for the orchard")
          ->check(CLI::Range(1, 32));
  auto* states =
      app.add_option("--states", settings.states, "Of the regulator")->check(CLI::Range(1, 32));
  const CLI::Option* orchard[] = {
      app.add_option("--trees", settings.trees, "In the orchard")->check(CLI::Range(1, 100)),
      app.add_option("--rho", settings.rho, "Its discount rate")->check(CLI::Range(1e-3, 10.0)),
      app.add_option("--sigma", settings.sigma, "Its dividends' volatility")
          ->check(CLI::Range(0.0, 10.0)),
      app.add_option("--steps", settings.steps, "Adam's steps in each of its time steps")
          ->check(CLI::Range(1, 1'000'000))};
  if (const auto status = line.parse(argc, argv)) return *status;
  try {
    for (const CLI::Option* flag : orchard) {
      if (name != "orchard" && *flag)
        throw std::invalid_argument(flag->get_name() + " is for the orchard");
    }
    if (name == "orchard" && *sets) throw std::invalid_argument("the orchard has no --sets");
    if (name != "regulator" && *states)
      throw std::invalid_argument("--states is for the regulator");
    return run(problems.at(name), settings, folder.empty() ? "out/" + name : folder);
  } catch (const std::exception& error) {
    std::cerr << "hjb_gallery: " << error.what() << '\n';
    return 1;
  }
}

// What the program asks of each problem, and gets back.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "support/page.hpp"

namespace gallery {

struct Settings {
  std::int64_t seed = 1;
  int threads = 0;
  int sets = 32, states = 5;
  int trees = 2, steps = 600;
  double rho = 0.04, sigma = 0.2;
  const std::atomic<bool>* stop = nullptr;
};

struct Result {
  std::string csv{};
  apps::Table table;
  std::vector<apps::Plot> plots{};
  std::vector<std::string> summary{};
  bool solved = false;  ///< every model converged, and is within the stated error of the reference
};

Result solve_merton(const Settings& settings);
Result solve_cara(const Settings& settings);
Result solve_huggett(const Settings& settings);
Result solve_life_cycle(const Settings& settings);
Result solve_put(const Settings& settings);
Result solve_regulator(const Settings& settings);
Result solve_orchard(const Settings& settings);

}  // namespace gallery

// hjb_sweep [--seeds N] [--verbose] [FAMILY ...]
//
// Exits with 1 if a set is converged and wrong, or if too few of a family's sets converge.
#include "control/sweep/sweep.hpp"

int main(int argc, char** argv) {
  using namespace sweep;
  int seeds = 5;
  std::vector<Family> chosen;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    const auto named = std::ranges::find(families, word, &Family::name);
    if (word == "--seeds" && i + 1 < argc) {
      seeds = std::atoi(argv[++i]);
    } else if (word == "--verbose") {
      verbose = true;
    } else if (named != families.end()) {
      chosen.push_back(*named);
    } else {
      std::fprintf(stderr, "hjb_sweep: there is no family or flag %s\n", argv[i]);
      return 2;
    }
  }

  bool passed = true;
  for (const Family& family : chosen.empty() ? families : chosen) {
    Tally t;
    for (int seed = 1; seed <= std::min(seeds, family.most_seeds); ++seed) family.run(seed, t);
    std::printf(
        "%s: %d of %d converged, %d of them wrong; %d more are right. Worst V %.1e, policy %.1e. "
        "CPU seconds a set: mean %.2f, most %.2f\n",
        family.name, t.converged, t.sets, t.wrong, t.failed_but_right, t.worst.value,
        t.worst.policy, t.seconds / t.sets, t.slowest);
    std::fflush(stdout);
    passed = passed && t.sets > 0 && t.wrong == 0 && t.converged >= family.least_share * t.sets;
  }
  return passed ? 0 : 1;
}

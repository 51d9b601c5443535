// Serves one workload to compare.py, as `bench serve` does. usage: PEER WORKLOAD MODELS THREADS
// FOLDER
#include <algorithm>

#include "../../serve.hpp"
#include "peer.hpp"

int main(int argc, char** argv) try {
  using namespace bench;
  if (argc != 5) throw std::invalid_argument("give a workload, models, threads and a folder");
  const auto* workload = std::ranges::find(workloads, argv[1], &Workload::name);
  if (workload == workloads.end()) throw std::invalid_argument("no workload has that name");
  const Problem problem(workload->with_models(std::stol(argv[2])));
  serve(problem, argv[4], sides_of(problem, std::stoi(argv[3])));
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}

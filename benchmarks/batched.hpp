// The K-batched side: manynets, through its public API.
#pragma once

#include <functional>
#include <manynets/engine/options.hpp>
#include <vector>

#include "workloads.hpp"

namespace bench {

using manynets::Layout;

struct Settings {
  int threads = 1;
  Layout layout = Layout::Auto;
  int threads_per_model = 0;  ///< 0 leaves the choice to the library
  bool shuffle = false;
  manynets::PerModel tolerance = manynets::FitOptions{}.tolerance;
  manynets::TrainerOptions trainer{};
  manynets::Precision precision = manynets::Precision::Full;
};

/// Each call trains a new fleet from the problem's weights, and times the whole `fit`.
/// It borrows the problem.
using Batched = std::function<Outcome(const Settings&)>;

/// With widths fixed at compile time, for the five workloads at any batch size.
Batched batched(const Problem& problem);

/// With `Dynamic` widths, for any net but `hjb`.
Batched batched_dynamic(const Problem& problem);

/// With the net, the loss and the optimizer all chosen at run time.
Batched batched_at_run_time(const Problem& problem);

/// Trains on data that exists only in the library's own storage, to show what a job takes.
void fit_once(const Workload& workload, int threads);

/// Trains a ReLU net, switches half of its units off for good, and then times `stretches` runs of
/// `steps` steps each. The dead units' moments decay towards the denormal numbers.
std::vector<double> seconds_with_dead_units(const Problem& problem, Index stretches, Index steps);

}  // namespace bench

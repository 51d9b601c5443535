// The K-sequential side: hand-written Eigen code that trains one model after another.
#pragma once

#include "workloads.hpp"

namespace bench {

/// One thread is a plain loop, and more share that loop under OpenMP. Takes the five workloads,
/// and the two MLPs at batch 1, 16 and any multiple of their own.
Outcome fit_sequential(const Problem& problem, int threads);

}  // namespace bench

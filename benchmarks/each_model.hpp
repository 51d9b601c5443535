// The loop of every K-sequential contender.
#pragma once

#ifndef __FAST_MATH__  // which our headers refuse, and which flushes denormals in the whole program
#include <manynets/core/float_mode.hpp>
#endif
#include <memory>

#include "workloads.hpp"

namespace bench {

/// Each thread has one `Model`, whose `train(workload, table, weights)` returns the loss.
template <class Model>
Outcome fit_each(const Problem& problem, [[maybe_unused]] int threads) {
  Eigen::setNbThreads(1);  // or each small product would start threads of its own
  Outcome outcome;
  outcome.losses.resize(problem.workload.models);
  outcome.seconds = seconds_of([&] {
#ifdef _OPENMP
#pragma omp parallel num_threads(threads) if (threads > 1)
#endif
    {
#ifndef __FAST_MATH__
      const manynets::detail::WorkingFloatMode denormals_flushed;
#endif
      const auto model = std::make_unique<Model>();
#ifdef _OPENMP
#pragma omp for schedule(dynamic)
#endif
      for (Index k = 0; k < problem.workload.models; ++k) {
        outcome.losses(k) =
            model->train(problem.workload, problem.table(k), problem.weights.row(k).data());
      }
    }
  });
  return outcome;
}

}  // namespace bench

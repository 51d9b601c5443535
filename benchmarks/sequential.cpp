#include "sequential.hpp"

#include <manynets/core/float_mode.hpp>
#include <memory>
#include <stdexcept>

#include "eigen/hjb.hpp"
#include "eigen/lstm.hpp"
#include "eigen/mlp.hpp"
#include "eigen/rnn.hpp"

namespace bench {
namespace {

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
      const manynets::detail::WorkingFloatMode denormals_flushed;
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

template <const Workload& Shape>
Outcome fit_mlp(const Problem& problem, int threads) {
  const Index batch = problem.workload.batch;
  if (batch % Shape.batch == 0) {
    return fit_each<eigen::Mlp<Shape.inputs, Shape.width, Shape.batch>>(problem, threads);
  }
  if (batch == 16) return fit_each<eigen::Mlp<Shape.inputs, Shape.width, 16>>(problem, threads);
  if (batch == 1) return fit_each<eigen::Mlp<Shape.inputs, Shape.width, 1>>(problem, threads);
  throw std::invalid_argument("tuned Eigen is not built for batch " + std::to_string(batch));
}

}  // namespace

Outcome fit_sequential(const Problem& problem, int threads) {
  const Workload& workload = problem.workload;
  if (workload.same_net(rnn_online)) {
    return fit_each<eigen::OnlineRnn<rnn_online.inputs, rnn_online.width>>(problem, threads);
  }
  if (workload.same_net(mlp_small)) return fit_mlp<mlp_small>(problem, threads);
  if (workload.same_net(mlp_wide)) return fit_mlp<mlp_wide>(problem, threads);
  if (workload.same_net(lstm)) {
    return fit_each<eigen::Lstm<lstm.inputs, lstm.width, lstm.batch>>(problem, threads);
  }
  if (workload.same_net(hjb)) return fit_each<eigen::Hjb<hjb.width, hjb.batch>>(problem, threads);
  throw std::invalid_argument("tuned Eigen is not built for this net");
}

}  // namespace bench

#include "sequential.hpp"

#include <stdexcept>

#include "each_model.hpp"
#include "eigen/hjb.hpp"
#include "eigen/lstm.hpp"
#include "eigen/mlp.hpp"
#include "eigen/rnn.hpp"

namespace bench {
namespace {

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

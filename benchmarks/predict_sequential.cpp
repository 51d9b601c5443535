// Predictions by hand-written Eigen code, one model after another.

#include <manynets/core/float_mode.hpp>
#include <stdexcept>

#include "eigen/forward.hpp"
#include "predict.hpp"

namespace bench {
namespace {

template <class Model>
Answer each_model(const Problem& problem, Task task, [[maybe_unused]] int threads) {
  Answer answer;
  answer.seconds = seconds_of([&] {
    answer.predictions.resize(problem.tables.size());
#ifdef _OPENMP
#pragma omp parallel num_threads(threads) if (threads > 1)
#endif
    {
      const manynets::detail::WorkingFloatMode denormals_flushed;
      Model model;
#ifdef _OPENMP
#pragma omp for schedule(dynamic)
#endif
      for (Index k = 0; k < problem.workload.models; ++k) {
        const Rows& inputs = problem.table(task == Task::Ensemble ? 0 : k).inputs;
        Eigen::MatrixXf& out = answer.predictions[static_cast<std::size_t>(k)];
        out.resize(inputs.rows(), 1);
        model.set(problem.weights.row(k).data());
        model.predict(inputs, out.data());
      }
    }
  });
  return answer;
}

template <class Model>
Predict prepare(const Problem& problem, Task task, int threads) {
  if (task != Task::Row) {
    return [=, &problem] { return each_model<Model>(problem, task, threads); };
  }
  return [&problem] {
    Model model;
    model.set(problem.weights.data());
    return row_by_row<Model::inputs>(
        problem.table(0).inputs, [&](const auto& x) { return model.next(x); },
        [&] { model.reset(); });
  };
}

}  // namespace

Predict predict_sequential(const Problem& problem, Task task, int threads) {
  if (problem.workload.same_net(rnn_online)) {
    return prepare<eigen::RnnForward<rnn_online.inputs, rnn_online.width>>(problem, task, threads);
  }
  if (problem.workload.same_net(mlp_small)) {
    return prepare<eigen::MlpForward<mlp_small.inputs, mlp_small.width>>(problem, task, threads);
  }
  throw std::invalid_argument("tuned Eigen's prediction is not built for this net");
}

}  // namespace bench

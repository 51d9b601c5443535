// Predictions as a user of manynets asks for them.

#include "predict.hpp"
#include "with_library.hpp"

namespace bench {
namespace {

template <const Workload& Shape>
Predict prepare_prediction(const Problem& problem, Task task, int threads) {
  auto fleet = make_fleet<Shape.kind, Shape.inputs, Shape.width>(problem.workload);
  fleet.parameters() = problem.weights;
  const Rows& first = problem.table(0).inputs;
  if (task == Task::Row) {
    return [fleet, &first] {
      auto rows = fleet[0].row_predictor();
      return row_by_row<Shape.inputs>(
          first, [&](const auto& x) { return rows.next(x)(0); }, [&] { rows.reset(); });
    };
  }
  return [=, &first, data = dataset_of(problem)] {
    Answer answer;
    answer.seconds = seconds_of([&] {
      answer.predictions = task == Task::Ensemble ? fleet.predict(first, {.threads = threads})
                                                  : fleet.predict(data, {.threads = threads});
    });
    return answer;
  };
}

}  // namespace

Predict predict_batched(const Problem& problem, Task task, int threads) {
  if (problem.workload.same_net(rnn_online)) {
    return prepare_prediction<rnn_online>(problem, task, threads);
  }
  if (problem.workload.same_net(mlp_small)) {
    return prepare_prediction<mlp_small>(problem, task, threads);
  }
  throw std::invalid_argument("the prediction benchmark is not built for this net");
}

}  // namespace bench

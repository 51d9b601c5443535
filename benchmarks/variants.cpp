// The workloads with widths known only at run time.

#include <manynets/runtime.hpp>

#include "with_library.hpp"

namespace bench {

Batched batched_dynamic(const Problem& problem) {
  switch (problem.workload.kind) {
    case Kind::RnnOnline:
      return prepare<Kind::RnnOnline, mn::Dynamic, mn::Dynamic>(problem);
    case Kind::Mlp:
      return prepare<Kind::Mlp, mn::Dynamic, mn::Dynamic>(problem);
    case Kind::Lstm:
      return prepare<Kind::Lstm, mn::Dynamic, mn::Dynamic>(problem);
    default:
      throw std::invalid_argument("the benchmark builds hjb with static widths only");
  }
}

Batched batched_at_run_time(const Problem& problem) {
  namespace rt = mn::runtime;
  return [&problem, data = dataset_of(problem)](const Settings& settings) {
    const Workload& workload = problem.workload;
    const auto run = [&]<Kind K>() {
      const auto typed = make_fleet<K, mn::Dynamic, mn::Dynamic>(workload.with_models(0));
      mn::Fleet fleet(workload.models, rt::Net(typed.architecture().summary()));
      fleet.parameters() = problem.weights;
      return fit<K, rt::Loss, rt::Optimizer>(fleet, data, workload, settings);
    };
    return workload.kind == Kind::RnnOnline ? run.operator()<Kind::RnnOnline>()
           : workload.kind == Kind::Lstm    ? run.operator()<Kind::Lstm>()
                                            : run.operator()<Kind::Mlp>();
  };
}

std::vector<double> seconds_with_dead_units(const Problem& problem, Index stretches, Index steps) {
  const Workload& workload = problem.workload;
  const mn::Dataset<float> data = dataset_of(problem);
  auto fleet = make_fleet<Kind::Mlp, mn::Dynamic, mn::Dynamic, mn::Relu>(workload);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = learning_rate});
  const mn::FitOptions stretch{
      .epochs = steps * workload.batch / workload.rows, .batch_size = workload.batch, .threads = 1};
  trainer.fit(data, {.batch_size = workload.batch, .threads = 1});  // gives every weight moments

  const Index first_biases = workload.inputs * workload.width;
  const Index second_biases = first_biases + workload.width * (1 + workload.width);
  for (const Index biases : {first_biases, second_biases}) {
    fleet.parameters().middleCols(biases, workload.width / 2).setConstant(-1000);
  }
  std::vector<double> seconds(static_cast<std::size_t>(stretches));
  for (double& time : seconds) time = seconds_of([&] { trainer.fit(data, stretch); });
  return seconds;
}

}  // namespace bench

// The workloads as a user of manynets writes them.
#pragma once

#include <manynets/manynets.hpp>
#include <stdexcept>

#include "batched.hpp"

namespace bench {

namespace mn = manynets;

template <Kind K, Index Inputs, Index Width, class Activation = mn::Tanh>
using Net = std::conditional_t<
    K == Kind::RnnOnline, mn::Sequential<Inputs, mn::Rnn<Width>, mn::Rnn<Width>, mn::Dense<1>>,
    std::conditional_t<K == Kind::Lstm, mn::Sequential<Inputs, mn::Lstm<Width>, mn::Dense<1>>,
                       mn::Sequential<Inputs, mn::Dense<Width, Activation>,
                                      mn::Dense<Width, Activation>, mn::Dense<1>>>>;

template <Kind K, Index Inputs, Index Width, class Activation = mn::Tanh>
auto make_fleet(const Workload& workload) {
  const Index in = workload.inputs, n = workload.width;
  return mn::Fleet<Net<K, Inputs, Width, Activation>>(
      workload.models, K == Kind::Lstm ? mn::Widths{in, n, 1} : mn::Widths{in, n, n, 1});
}

inline mn::Dataset<float> dataset_of(const Problem& problem) {
  mn::Dataset<float> data;
  for (const Table& table : problem.tables) data.add(table.inputs, table.targets);
  return data;
}

template <Kind K>
decltype(auto) samples_of(const mn::Dataset<float>& data, const Workload& workload) {
  if constexpr (K == Kind::RnnOnline) {
    return mn::series(data, {.truncation = workload.truncation});
  } else if constexpr (K == Kind::Lstm) {
    return mn::windows(data, {.length = window, .stride = window});
  } else if constexpr (K == Kind::Mlp) {
    return data;
  } else {
    const auto residual = [](const auto& k, const auto& v, const auto& /*constants*/) {
      const auto price = mn::softplus(v(mn::d<0>));
      const auto income = mn::pow(k[0], growth::alpha) - growth::delta * k[0];
      return growth::rho * v() + 2 * mn::sqrt(price) - price * income;
    };
    const mn::Grid grid(make_table(workload, 0, workload.batch).inputs);
    return mn::Equations(mn::term(grid, residual, mn::d<0>));
  }
}

inline Outcome outcome_of(const mn::Report& report, double seconds, std::string plan) {
  if (report.count(mn::Status::Finished) + report.count(mn::Status::Converged) < report.size()) {
    throw std::runtime_error("a model failed to train, so the time would mean nothing");
  }
  Outcome outcome{seconds, Eigen::VectorXd(report.size()), std::move(plan)};
  std::ranges::transform(report, outcome.losses.begin(), &mn::Outcome::loss);
  return outcome;
}

template <Kind K, class Loss = mn::Mse, class Optimizer = mn::Adam>
Outcome fit(auto& fleet, const mn::Dataset<float>& data, const Workload& workload,
            const Settings& settings) {
  mn::Trainer trainer(fleet, Loss(mn::Mse{}), Optimizer(mn::Adam{.learning_rate = learning_rate}),
                      settings.trainer);
  const auto& samples = samples_of<K>(data, workload);
  mn::Report report;
  const double seconds = seconds_of([&] {
    report = trainer.fit(samples,
                         {.epochs = workload.epochs,
                          .batch_size = workload.batch,
                          .shuffle = settings.shuffle,
                          .threads = settings.threads,
                          .layout = settings.layout,
                          .tolerance = settings.tolerance,
                          .threads_per_model = settings.threads_per_model,
                          .steps_per_epoch = K == Kind::Hjb ? workload.rows / workload.batch : 1,
                          .precision = settings.precision});
  });
  return outcome_of(report, seconds,
                    to_string(report.plan.layout) +
                        (" x" + std::to_string(report.plan.threads_per_model)) +
                        (report.plan.precision == mn::Precision::Full ? "" : ", bfloat16"));
}

template <Kind K, Index Inputs, Index Width>
Batched prepare(const Problem& problem) {
  return [&problem, data = dataset_of(problem)](const Settings& settings) {
    auto fleet = make_fleet<K, Inputs, Width>(problem.workload);
    fleet.parameters() = problem.weights;
    return fit<K>(fleet, data, problem.workload, settings);
  };
}

}  // namespace bench

// A ratio means something only if both sides do the same work.

#include "batched.hpp"
#include "predict.hpp"
#include "sequential.hpp"
#include "support/catch.hpp"

namespace {

using namespace bench;

double largest_gap(const Outcome& a, const Outcome& b) {
  return (a.losses.array() / b.losses.array() - 1).abs().maxCoeff<Eigen::PropagateNaN>();
}

constexpr double rounding = 2e-4;

}  // namespace

TEST_CASE("Tuned Eigen reaches the library's loss from the same weights") {
  const Workload shape = GENERATE(values<Workload>(
      {rnn_online, mlp_small, mlp_small.with_batch(1), mlp_small.with_batch(256), mlp_wide,
       mlp_wide.with_batch(1), mlp_wide.with_batch(16), mlp_wide.with_batch(1024), lstm, hjb}));
  CAPTURE(shape.name, shape.batch);
  Problem problem(shape.with_models(3));
  problem.workload.epochs = 2;
  const Batched fit = batched(problem);

  const Outcome loop = fit_sequential(problem, 1);
  CHECK(largest_gap(loop, fit({.layout = Layout::Models})) < rounding);
  CHECK(largest_gap(loop, fit({.layout = Layout::Samples})) < rounding);
  CHECK(largest_gap(loop, fit_sequential(problem, 2)) == 0);

  // The tolerance is far less than what one epoch changes.
  problem.workload.epochs = 1;
  CHECK(largest_gap(loop, fit({})) > 100 * rounding);
}

TEST_CASE("Tuned Eigen gives the library's predictions") {
  for (const auto& [name, task, workload] : questions) {
    CAPTURE(name, workload.name);
    Problem problem(workload.with_models(3), {37, 1, 70});
    const Answer ours = predict_batched(problem, task, 2)();
    CHECK(largest_gap(ours, predict_sequential(problem, task, 2)()) < prediction_tolerance);

    problem.weights *= 1.01F;
    CHECK(largest_gap(ours, predict_sequential(problem, task, 2)()) > 100 * prediction_tolerance);
  }
}

TEST_CASE("A baseline refuses a shape that it was not built for") {
  Workload narrower = mlp_wide.with_models(1);
  narrower.width = 32;
  CHECK_THROWS_WITH(fit_sequential(Problem(narrower), 1), says("not built for this net"));
  CHECK_THROWS_WITH(fit_sequential(Problem(mlp_wide.with_models(1).with_batch(24)), 1),
                    says("batch 24"));
  CHECK_THROWS_WITH(predict_sequential(Problem(narrower), Task::Fleet, 1),
                    says("not built for this net"));
}

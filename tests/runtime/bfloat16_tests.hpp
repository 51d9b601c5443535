// Products in bfloat16, against the same sums by Eigen and against full precision. On a CPU without
// them, the option must change nothing.
#pragma once

#include "twin_tests.hpp"

namespace {

constexpr mn::Precision bfloat16 = mn::Precision::Bfloat16;

MatrixXd rounded(const MatrixXd& x) {
  return x.cast<float>().cast<Eigen::bfloat16>().cast<double>();
}

/// How far one epoch moves the weights, and whether it rounded.
template <class Data>
std::pair<MatrixXd, bool> moved(Described fleet, const Data& data, const mn::FitOptions& options) {
  const MatrixXd before = wide(fleet.parameters());
  const mn::Report report =
      mn::Trainer(fleet, rt::Loss("Mse"), rt::Optimizer(mn::Sgd{1})).fit(data, options);
  REQUIRE(report.count(Status::Finished) == fleet.size());
  const bool rounds = report.plan.precision == bfloat16;
  CHECK((report.plan.reason.find("full precision") != std::string::npos) ==
        (options.precision == bfloat16 && !rounds));
  return {before - wide(fleet.parameters()), rounds};
}

}  // namespace

TEST_CASE("a step in bfloat16 rounds the operands of the wide products, and nothing else") {
  const Index inputs = GENERATE(32, 37), width = GENERATE(33, 64, 83), rows = GENERATE(16, 33, 64);
  CAPTURE(inputs, width, rows);
  const Described fleet(1, rt::Net(inputs, {{"dense", 35}, {"dense", width}, {"dense", 1}}));
  const Example table = example(rows, 1, inputs, 1);
  const auto [step, rounds] = moved(fleet, dataset<float>({table}),
                                    {.batch_size = rows,
                                     .shuffle = false,
                                     .standardize = mn::Standardize::None,
                                     .precision = bfloat16});

  const auto product = [rounds = rounds](const MatrixXd& a, const MatrixXd& b) -> MatrixXd {
    return rounds ? rounded(a) * rounded(b) : (a * b).eval();
  };
  const auto weight = [&](Index layer) { return wide(fleet[0].tensor(layer)); };
  const auto biased = [&](const MatrixXd& z, Index layer) -> MatrixXd {
    return z.rowwise() + wide(fleet[0].tensor(layer, "bias")).col(0).transpose();
  };
  const MatrixXd h = biased(product(table.x, weight(0).transpose()), 0);
  const MatrixXd g = biased(product(h, weight(1).transpose()), 1);
  const MatrixXd by_g = (biased(g * weight(2).transpose(), 2) - table.y) * 2 / rows * weight(2);
  const MatrixXd expected = product(product(by_g, weight(1)).transpose(), table.x);
  const MatrixXd got = step.leftCols(expected.size()).reshaped(inputs, 35).transpose();
  // A number that lies between two bfloat16 may round the other way here, so this takes the mean.
  CHECK((got - expected).cwiseAbs().mean() < 3e-4 * expected.cwiseAbs().mean());
}

TEST_CASE("every layer trains in bfloat16 nearly as in full precision, alone and in company") {
  const Described fleet(3, rt::Net("33, rnn 35, gru 40, lstm 32, dense 33 tanh, dense 2"));
  const Examples tables{example(30, 1, 33), example(200, 2, 33), example(23, 3, 33)};
  const auto data = dataset<float>(tables), second = dataset<float>({tables[1]});
  const mn::WindowOptions windows{.length = 3};
  mn::FitOptions options{.batch_size = 200, .threads = 1, .layout = Layout::Samples};
  const MatrixXd full = moved(fleet, mn::windows(data, windows), options).first;

  options.precision = bfloat16;
  const auto [step, rounds] = moved(fleet, mn::windows(data, windows), options);
  CHECK(same_bits(step, full) == !rounds);
  CHECK(gap(step, full) < 0.01 * full.cwiseAbs().maxCoeff());
  options.threads = options.threads_per_model = 2;
  CHECK(same_bits(moved(fleet.select({1}), mn::windows(second, windows), options).first,
                  step.row(1)));
}

TEST_CASE("bfloat16 is accepted where it has no effect, and the plan says so") {
  const auto data = dataset<float>({example(40, 1, 33)});
  const Described narrow(1, rt::Net("33, dense 8 tanh, dense 2")),
      wide_net(1, rt::Net("33, dense 64, dense 2"));
  CHECK_FALSE(moved(narrow, data, {.batch_size = 40, .precision = bfloat16}).second);
  CHECK_FALSE(
      moved(wide_net, data, {.batch_size = 40, .layout = Layout::Models, .precision = bfloat16})
          .second);
}

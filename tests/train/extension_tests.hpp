// A layer, an activation, a loss, an optimizer and a source, written as a user would: with public
// names alone.
#pragma once

#include "support/fleets.hpp"

namespace outside {

/// y_j = gain_j x_j + keep y_j(t - 1), with one `keep` for all units.
template <int Width>
struct Smoother {
  static constexpr std::string_view name = "smoother";
  static constexpr int width = Width;
  static constexpr int state = 1;
  static constexpr int tape = 2;  // each row's share of the two gradients

  static std::vector<mn::Tensor> tensors(Index /*inputs*/, Index outputs) {
    return {{.name = "gain", .rows = outputs, .centre = 1},
            {.name = "keep", .rows = 1, .bound = 0.1, .centre = 0.5}};
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    const auto x = mn::block(pass.x, pass.rows(), pass.width);
    const auto y = mn::block(pass.y, pass.rows(), pass.width);
    for (Index row = 0; row < pass.rows(); ++row) {
      for (Index j = 0; j < pass.width; ++j) {
        y(row, j) = x(row, j) * pass.weights[j] + y(row - pass.samples, j) * pass.weights[Width];
      }
    }
  }

  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    const Index rows = pass.rows();
    const auto y = mn::block(pass.y, rows, pass.width);
    const auto dy = mn::block(pass.dy, rows, pass.width);
    const auto by_gain = mn::block(pass.tape, rows, pass.width);
    const auto by_keep = mn::block(pass.tape + rows * Width, rows, Index{1});
    for (Index row = rows - 1; row >= 0; --row) {
      by_keep(row, 0) = 0;
      for (Index j = 0; j < Width; ++j) {
        if (row >= pass.samples) dy(row - pass.samples, j) += dy(row, j) * pass.weights[Width];
        if (pass.dx) pass.dx[row * Width + j] = dy(row, j) * pass.weights[j];
        by_gain(row, j) = dy(row, j) * pass.x[row * Width + j];
        by_keep(row, 0) += dy(row, j) * y(row - pass.samples, j);
      }
    }
    sink.sum(pass.offset, by_gain);
    sink.sum(pass.offset + Width, by_keep);
  }
};

struct Bump {
  static constexpr std::string_view name = "bump";
  static constexpr bool needs_input = true;

  template <class P>
  static P value(P z) {
    return mn::exp(z * z * -0.5);
  }
  template <class P>
  static std::array<P, 3> derivatives(P z, P y) {
    return {-z * y, (z * z - 1) * y, (3 - z * z) * z * y};
  }
};

/// The squared error, which counts how often it is called.
struct CountedError {
  std::atomic<long>* calls;

  template <class V>
  V operator()(const V& output, const V& target) const {
    ++*calls;
    return (output - target) * (output - target);
  }
};

struct Adagrad {
  mn::PerModel learning_rate = 0.05;

  static constexpr std::string_view name = "Adagrad";
  static constexpr std::array<std::string_view, 1> moments{"sum"};
  static std::vector<mn::Setting<Adagrad>> settings() {
    return {{"learning_rate", &Adagrad::learning_rate, mn::range::positive}};
  }

  std::array<double, 1> constants(Index k) const { return {learning_rate[k]}; }

  template <class P>
  static auto rule(const std::array<P, 1>& constants, P /*step*/, P rate_factor) {
    return [rate = constants[0] * rate_factor](P& weight, P gradient, std::array<P, 1>& sum) {
      sum[0] += gradient * gradient;
      weight -= rate * gradient / (mn::sqrt(sum[0]) + 1e-3);
    };
  }
};

/// Windows of 4 rows over a plain array, the newest first. All models read the one table, in which
/// the two targets are the two values after the three inputs.
struct NewestFirst {
  using Scalar = double;
  static constexpr mn::Order order = mn::Order::Sequences;

  NewestFirst(Index count, const MatrixXd& signal)
      : models(count), lags{signal.size() - 4, {signal.data(), 3, 1}, {signal.data() + 3, 2, 1}} {}

  mn::Reading reading() const { return {.steps = 4, .targets = mn::Targets::Last}; }
  Index size() const { return models; }
  const mn::Table<double>& table(Index /*k*/) const { return lags; }
  Index samples(const mn::Table<double>& table) const { return table.rows / 4; }
  mn::Span sample(const mn::Table<double>& table, Index i) const {
    return {table.rows - 4 * (i + 1), 4};
  }

  Index models;
  mn::Table<double> lags;
};

struct FalseSeries : NewestFirst {
  static constexpr mn::Order order = mn::Order::Series;
};

using Net = mn::Sequential<3, mn::Dense<4, Bump>, Smoother<4>, mn::Dense<2>>;

/// The mean squared error of model k on `count` windows from the `first` on, by plain Eigen.
inline double error_by_hand(const mn::Fleet<Net, double>& fleet, Index k, const MatrixXd& signal,
                            Index first, Index count) {
  const auto tensor = [&](Index layer, const char* name) -> MatrixXd {
    return fleet[k].tensor(layer, name);
  };
  double sum = 0;
  for (Index i = first; i < first + count; ++i) {
    const Index end = signal.size() - 4 - 4 * i;
    VectorXd y = VectorXd::Zero(4);
    for (Index row = end - 4; row < end; ++row) {
      const VectorXd z =
          tensor(0, "weight").lazyProduct(signal.middleRows(row, 3)) + tensor(0, "bias");
      y *= tensor(1, "keep")(0);
      for (Index j = 0; j < 4; ++j) y[j] += tensor(1, "gain")(j) * std::exp(-z[j] * z[j] / 2);
    }
    const VectorXd output = tensor(2, "weight").lazyProduct(y) + tensor(2, "bias");
    sum += (output - signal.middleRows(end + 2, 2)).squaredNorm();
  }
  return sum / static_cast<double>(2 * count);
}

}  // namespace outside

TEST_CASE("A user's layer, activation, loss, optimizer and source work together") {
  using namespace outside;
  const MatrixXd signal = noise(45, 1, 1);
  const NewestFirst source(3, signal);
  const Adagrad adagrad{{0.01, 0.05, 0.1}};
  std::atomic<long> calls = 0;

  auto by_hand = make_fleet<Net>(3);
  CHECK(by_hand.architecture().summary() == "3, dense 4 bump, smoother 4, dense 2");
  CHECK(by_hand[0].tensor(1, "gain").isOnes());
  mn::Trainer probe(by_hand, CountedError{&calls}, adagrad);
  CHECK_THAT(probe.evaluate(source)[2], WithinRel(error_by_hand(by_hand, 2, signal, 0, 10), 1e-12));
  CHECK(gradient_error(probe, source) < 1e-8);

  Eigen::ArrayXXd sum = Eigen::ArrayXXd::Zero(3, by_hand.parameter_count());
  for (int step = 0; step < 5; ++step) {
    probe.backward(source);
    const Eigen::ArrayXXd gradient = probe.gradients();
    sum += gradient.square();
    for (Index k = 0; k < 3; ++k) {
      by_hand.parameters().row(k).array() -=
          adagrad.learning_rate[k] * gradient.row(k) / (sum.row(k).sqrt() + 1e-3);
    }
  }
  for (const Layout layout : layouts) {
    auto fleet = make_fleet<Net>(3);
    mn::Trainer trainer(fleet, CountedError{&calls}, adagrad);
    trainer.fit(source, {.epochs = 5, .layout = layout});
    CHECK(gap(fleet.parameters(), by_hand.parameters()) < 1e-12);
    CHECK(gap(trainer.moments(0), sum) < 1e-12);

    const mn::Report report =
        trainer.fit(source, {.layout = layout, .split = mn::Split::last(0.3)});
    CHECK_THAT(report[1].validation_loss, WithinRel(error_by_hand(fleet, 1, signal, 7, 3), 1e-12));
  }
  CHECK_REFUSED("Adagrad.learning_rate is 0", mn::Trainer(by_hand, mn::Mse{}, Adagrad{0}));
}

namespace outside {

/// A step of fixed length against the gradient's sign, which is 0 / 0 for a gradient of 0.
struct SignDescent {
  static constexpr std::string_view name = "SignDescent";
  static constexpr std::array<std::string_view, 1> moments{"sign"};
  static std::vector<mn::Setting<SignDescent>> settings() { return {}; }
  std::array<double, 1> constants(Index /*k*/) const { return {0.125}; }

  template <class P>
  static auto rule(const std::array<P, 1>& rate, P /*step*/, P /*rate_factor*/) {
    return [rate](P& weight, P gradient, std::array<P, 1>& sign) {
      weight -= rate[0] * (sign[0] = gradient / mn::abs(gradient));
    };
  }
};

}  // namespace outside

TEST_CASE("An optimizer's 0 / 0 in the padding of a pack is no divergence") {
  const auto data = dataset({example(9, 1, 2, 1)});
  mn::Fleet<mn::Sequential<2, mn::Dense<1>>, double> start(1), by_hand = start;
  mn::Trainer own(by_hand, mn::Mse{}, outside::SignDescent{});
  own.backward(data);
  const MatrixXd expected = start.parameters().array() - 0.125 * own.gradients().array().sign();
  own.update();
  CHECK(gap(by_hand.parameters(), expected) == 0);
  for (const Layout layout : layouts) {
    auto fleet = start;
    mn::Trainer trainer(fleet, mn::Mse{}, outside::SignDescent{});
    CHECK(trainer.fit(data, {.layout = layout})[0].status == Status::Finished);
    CHECK(gap(fleet.parameters(), expected) == 0);
  }
}

TEST_CASE("A user's series must be its table's rows, in order") {
  const MatrixXd signal = noise(45, 1, 1);
  const auto fleet = make_fleet<outside::Net>(1);
  CHECK_REFUSED("samples of a series is 10", fleet.predict(outside::FalseSeries{{1, signal}}));
}

TEST_CASE("Stopped models give up their lanes") {
  // Every tenth model runs 20 epochs, and the others stop after 2.
  using namespace outside;
  constexpr Index models = 640;
  const MatrixXd signal = noise(21, 1, 1);
  const auto work = [&](bool stopping) {
    std::atomic<long> calls = 0;
    auto fleet = make_fleet<Net>(models);
    mn::Trainer trainer(fleet, CountedError{&calls}, Adagrad{});
    trainer.fit(NewestFirst(models, signal), {.threads = 1, .layout = Layout::Models});
    std::vector<double> tolerances(models, stopping ? 1e9 : 0);
    for (Index k = 0; k < models; k += 10) nth(tolerances, k) = 0;
    trainer.fit(NewestFirst(models, signal),
                {.epochs = 19, .threads = 1, .layout = Layout::Models, .tolerance = tolerances});
    return static_cast<double>(calls);
  };
  CHECK(work(true) < 0.25 * work(false));
}

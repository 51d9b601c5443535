// The nets, tables and comparisons that the tests of the core share.
#pragma once

#include <manynets/manynets.hpp>

#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "support/catch.hpp"

namespace mn = manynets;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using mn::Index;
using mn::Layout;
using mn::Status;

using Mlp = mn::Sequential<mn::Dynamic, mn::Dense<mn::Dynamic, mn::Tanh>,
                           mn::Dense<mn::Dynamic, mn::Silu>, mn::Dense<mn::Dynamic>>;
using Cells = mn::Sequential<3, mn::Rnn<4>, mn::Gru<3>, mn::Lstm<2>, mn::Dense<2>>;
using Activations =
    mn::Sequential<3, mn::Dense<5, mn::Tanh>, mn::Dense<5, mn::Relu>, mn::Dense<4, mn::Sigmoid>,
                   mn::Dense<4, mn::Softplus>, mn::Dense<5, mn::Silu>, mn::Dense<6>>;

inline constexpr Layout layouts[] = {Layout::Models, Layout::Samples};
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// `Mlp` gets a layer that is wider than any register.
template <class Net, class T = double>
mn::Fleet<Net, T> make_fleet(Index models, mn::Id first_id = 0) {
  const mn::FleetOptions options{.seed = 7, .first_id = first_id};
  if constexpr (Net::dynamic) {
    return {models, mn::Widths{3, 19, 6, 2}, options};
  } else {
    return mn::Fleet<Net, T>(models, options);
  }
}

template <class Items>
auto& nth(Items& items, Index i) {
  return items.at(static_cast<std::size_t>(i));
}

/// Multiples of 1/1024 in [-1, 1], which float holds exactly.
inline MatrixXd noise(Index rows, Index columns, Index seed) {
  std::mt19937_64 random(static_cast<std::uint64_t>(seed));
  MatrixXd values(rows, columns);
  for (Index i = 0; i < values.size(); ++i) {
    values(i / columns, i % columns) = static_cast<double>(random() % 2049) / 1024 - 1;
  }
  return values;
}

struct Example {
  MatrixXd x, y;
  mn::TableOptions options{};

  Example rows(Index first, Index count) const {
    return {x.middleRows(first, count), y.middleRows(first, count)};
  }
};

using Examples = std::vector<Example>;

/// A table with something to learn. For `sequences` it is cut into runs of 5, 1, 9, 3, 5, ... rows.
inline Example example(Index rows, Index seed, Index inputs = 3, Index targets = 2) {
  Example made{noise(rows, inputs, seed), MatrixXd(rows, targets)};
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < targets; ++j) {
      made.y(i, j) = made.x(i, j % inputs) - made.x(i, 0) * made.x(i, inputs - 1) / 2;
    }
  }
  const Index cycle[] = {5, 1, 9, 3};
  std::vector<Index> lengths;
  for (Index left = rows; left > 0; left -= lengths.back()) {
    lengths.push_back(std::min(left, cycle[lengths.size() % 4]));
  }
  made.options.lengths = lengths;
  return made;
}

/// Model k gets `rows + k * more` rows of its own.
inline Examples examples(Index models, Index rows, Index more = 0) {
  Examples made;
  for (Index k = 0; k < models; ++k) made.push_back(example(rows + k * more, k));
  return made;
}

template <class T = double>
mn::Dataset<T> dataset(const Examples& tables) {
  mn::Dataset<T> data;
  for (const Example& table : tables) data.add(table.x, table.y, table.options);
  return data;
}

template <class M>
MatrixXd wide(const M& values) {
  return values.template cast<double>();
}

/// The largest difference, or infinity if the shapes differ or there is a NaN.
inline double gap(const MatrixXd& a, const MatrixXd& b) {
  if (a.rows() != b.rows() || a.cols() != b.cols()) return infinity;
  double largest = 0;
  for (Index i = 0; i < a.size(); ++i) {
    if (std::isnan(a(i) - b(i))) return infinity;
    largest = std::max(largest, std::abs(a(i) - b(i)));
  }
  return largest;
}

inline bool same_bits(const MatrixXd& a, const MatrixXd& b) {
  const auto bytes = static_cast<std::size_t>(a.size()) * sizeof(double);
  return a.rows() == b.rows() && a.cols() == b.cols() &&
         (bytes == 0 || std::memcmp(a.data(), b.data(), bytes) == 0);
}

/// A row for each model, of all that training gave it: weights, moments and outcome.
template <class Trainer>
MatrixXd standing(const Trainer& trainer) {
  std::vector<MatrixXd> parts{wide(trainer.fleet().parameters())};
  for (std::size_t i = 0; i < trainer.optimizer().moments.size(); ++i) {
    parts.push_back(wide(trainer.moments(i)));
  }
  MatrixXd all(parts[0].rows(), parts[0].cols() * std::ssize(parts) + 6);
  for (Index k = 0; k < all.rows(); ++k) {
    const mn::Outcome& o = trainer.outcome(k);
    Index column = 0;
    for (const MatrixXd& part : parts) {
      for (Index i = 0; i < part.cols(); ++i) all(k, column++) = part(k, i);
    }
    for (const double x : {o.loss, o.validation_loss}) all(k, column++) = x;
    for (const auto n : {std::int64_t(o.status), o.epochs, o.steps, o.best_epoch}) {
      all(k, column++) = static_cast<double>(n);
    }
  }
  return all;
}

/// The message of the `UsageError` that `misuse` throws.
inline std::string refusal(const std::function<void()>& misuse) {
  try {
    misuse();
  } catch (const mn::UsageError& error) {
    return error.what();
  }
  return "nothing was thrown";
}

#define CHECK_REFUSED(text, ...) CHECK_THAT(refusal([&] { (void)(__VA_ARGS__); }), says(text))

/// Central differences of `losses()`, one loss for each model, by each of the fleet's weights.
inline MatrixXd differences(Eigen::Map<Eigen::Matrix<double, -1, -1, Eigen::RowMajor>> weights,
                            const std::function<VectorXd()>& losses) {
  constexpr double step = 1e-6;
  MatrixXd slopes(weights.rows(), weights.cols());
  for (Index i = 0; i < weights.cols(); ++i) {
    const VectorXd kept = weights.col(i);
    weights.col(i) = kept.array() + step;
    slopes.col(i) = losses();
    weights.col(i) = kept.array() - step;
    slopes.col(i) = (slopes.col(i) - losses()) / (2 * step);
    weights.col(i) = kept;
  }
  return slopes;
}

/// How far the gradient is from finite differences, as a share of its largest entry.
template <class Trainer, class Problem>
double gradient_error(Trainer& trainer, const Problem& problem) {
  trainer.backward(problem, {.threads = 1});
  const MatrixXd expected = differences(trainer.fleet().parameters(),
                                        [&] { return trainer.evaluate(problem, {.threads = 1}); });
  return gap(trainer.gradients(), expected) / expected.cwiseAbs().maxCoeff();
}

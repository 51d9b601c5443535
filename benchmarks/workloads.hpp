// The five workloads: their shapes, their data and their first weights.
#pragma once

#include <Eigen/Core>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

using Eigen::Index;
using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

enum class Kind { RnnOnline, Mlp, Lstm, Hjb };

/// All are float, tanh and Adam. The loss is the mean squared error, or residual for `Hjb`.
struct Workload {
  std::string_view name;
  Kind kind;
  Index inputs;
  Index width;  ///< of each hidden layer: one for `Lstm`, otherwise two
  Index rows;   ///< of each model's table; `Hjb` repeats one grid of points for each step
  Index batch;  ///< rows, or windows for `Lstm`
  Index epochs;
  Index models;
  Index truncation = 1;  ///< for `RnnOnline`; only the library takes another

  [[nodiscard]] bool same_net(const Workload& other) const {
    return kind == other.kind && inputs == other.inputs && width == other.width;
  }

  [[nodiscard]] Workload with_models(Index count) const {
    Workload changed = *this;
    changed.models = count;
    return changed;
  }

  /// Rounds the rows up to whole batches.
  [[nodiscard]] Workload with_batch(Index size) const {
    Workload changed = *this;
    changed.batch = size;
    changed.rows = (rows + size - 1) / size * size;
    return changed;
  }
};

inline constexpr float learning_rate = 1e-3F;
inline constexpr int window = 24;  ///< rows in each of the LSTM's windows, which do not overlap

inline constexpr Workload rnn_online{"rnn_online", Kind::RnnOnline, 14, 7, 365, 1, 7, 1024};
inline constexpr Workload mlp_small{"mlp_small", Kind::Mlp, 8, 16, 800, 16, 4, 1024};
inline constexpr Workload mlp_wide{"mlp_wide", Kind::Mlp, 16, 64, 3200, 64, 4, 128};
inline constexpr Workload lstm{"lstm", Kind::Lstm, 4, 16, 80 * window, 8, 4, 128};
inline constexpr Workload hjb{"hjb", Kind::Hjb, 1, 20, 100 * 64, 64, 1, 96};
inline constexpr std::array workloads{rnn_online, mlp_small, mlp_wide, lstm, hjb};

/// The growth model at gamma = 2. With p = softplus(dV/dk), consumption is 1 / sqrt(p) and the
/// residual is rho V + 2 sqrt(p) - p (k^alpha - delta k).
namespace growth {
inline constexpr float alpha = 0.3F;
inline constexpr float rho = 0.05F;
inline constexpr float delta = 0.05F;
inline constexpr float steady_capital = 4.804F;
}  // namespace growth

struct Tensor {
  Index rows;
  Index cols;
  Index fan;  ///< its entries start uniform within 1 / sqrt(fan), as in PyTorch
};

/// A model's tensors, in the order of its flat weights. Each is stored row by row.
inline std::vector<Tensor> tensors(const Workload& workload) {
  const Index in = workload.inputs;
  const Index n = workload.width;
  switch (workload.kind) {
    case Kind::RnnOnline:
      return {{n, in, n}, {n, n, n}, {n, 1, n}, {n, n, n},
              {n, n, n},  {n, 1, n}, {1, n, n}, {1, 1, n}};
    case Kind::Lstm:
      return {{4 * n, in, n}, {4 * n, n, n}, {4 * n, 1, n}, {1, n, n}, {1, 1, n}};
    default:
      return {{n, in, in}, {n, 1, in}, {n, n, n}, {n, 1, n}, {1, n, n}, {1, 1, n}};
  }
}

inline Index parameter_count(const Workload& workload) {
  Index count = 0;
  for (const Tensor& tensor : tensors(workload)) count += tensor.rows * tensor.cols;
  return count;
}

inline double data_bytes(const Workload& workload) {
  return static_cast<double>(workload.models * workload.rows * (workload.inputs + 1)) *
         sizeof(float);
}

struct Table {
  Rows inputs;
  Eigen::VectorXf targets;
};

/// Noise for inputs, and a target that depends on this row and the ones before it.
inline Table make_table(const Workload& workload, Index model, Index rows) {
  Table table{Rows(rows, workload.inputs), Eigen::VectorXf::Zero(rows)};
  if (workload.kind == Kind::Hjb) {
    const Eigen::VectorXf grid = Eigen::VectorXf::LinSpaced(workload.batch, 0.1F, 2.0F);
    table.inputs.col(0) = growth::steady_capital * grid.replicate(rows / workload.batch, 1);
    return table;
  }
  std::mt19937 engine(static_cast<std::uint32_t>(2 * model));
  const auto draw = [&] { return std::uniform_real_distribution<float>(-1, 1)(engine); };
  const Eigen::VectorXf direction = Eigen::VectorXf::NullaryExpr(workload.inputs, draw);
  table.inputs = Rows::NullaryExpr(rows, workload.inputs, draw);
  table.targets = (table.inputs * direction).array().sin();
  if (workload.kind != Kind::Mlp) {
    for (Index row = 1; row < rows; ++row) table.targets(row) += 0.5F * table.targets(row - 1);
  }
  return table;
}

inline Eigen::RowVectorXf make_weights(const Workload& workload, Index model) {
  std::mt19937 engine(static_cast<std::uint32_t>(2 * model + 1));
  Eigen::RowVectorXf weights(parameter_count(workload));
  Index next = 0;
  for (const Tensor& tensor : tensors(workload)) {
    const float bound = 1 / std::sqrt(static_cast<float>(tensor.fan));
    std::uniform_real_distribution<float> uniform(-bound, bound);
    for (Index i = 0; i < tensor.rows * tensor.cols; ++i) weights(next++) = uniform(engine);
  }
  return weights;
}

/// What every contender starts from.
struct Problem {
  Workload workload;
  std::vector<Table> tables;
  Rows weights;  ///< a row per model

  /// `lengths`, if given, holds each model's number of rows.
  explicit Problem(const Workload& shape, const std::vector<Index>& lengths = {})
      : workload(shape), weights(shape.models, parameter_count(shape)) {
    tables.resize(static_cast<std::size_t>(shape.models));
#pragma omp parallel for if (shape.models >= 10'000)
    for (Index k = 0; k < shape.models; ++k) {
      const Index rows = lengths.empty() ? shape.rows : lengths[static_cast<std::size_t>(k)];
      tables[static_cast<std::size_t>(k)] = make_table(shape, k, rows);
      weights.row(k) = make_weights(shape, k);
    }
  }

  [[nodiscard]] const Table& table(Index model) const {
    return tables[static_cast<std::size_t>(model)];
  }

  /// Rows that one fit takes through forward, backward and update.
  [[nodiscard]] double samples() const {
    Index rows = 0;
    for (const Table& table : tables) rows += table.inputs.rows();
    return static_cast<double>(rows * workload.epochs);
  }
};

/// What every contender ends with.
struct Outcome {
  double seconds = 0;
  Eigen::VectorXd losses;  ///< each model's mean over its last epoch
  std::string plan;        ///< the layout and team that the library used
};

template <class Work>
double seconds_of(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench

// The two sides of the prediction benchmark: tuned Eigen, and manynets through its public API.
#pragma once

#include <functional>
#include <limits>

#include "workloads.hpp"

namespace bench {

enum class Task {
  Fleet,     ///< each model predicts its own table
  Ensemble,  ///< every model predicts the first table
  Row        ///< the first model predicts its table, with a call for each row
};

struct Question {
  std::string_view name;
  Task task;
  Workload workload;
};

inline constexpr std::array questions{
    Question{"fleet", Task::Fleet, rnn_online}, Question{"fleet", Task::Fleet, mlp_small},
    Question{"ensemble", Task::Ensemble, mlp_small}, Question{"row", Task::Row, rnn_online},
    Question{"row", Task::Row, mlp_small}};

struct Answer {
  double seconds = 0;                        ///< for these predictions, with their allocation
  std::vector<Eigen::MatrixXf> predictions;  ///< a column for each model

  [[nodiscard]] double millions_a_second() const {
    Index rows = 0;
    for (const Eigen::MatrixXf& own : predictions) rows += own.rows();
    return static_cast<double>(rows) / seconds / 1e6;
  }
};

/// Each call predicts afresh. It borrows the problem, which has `rnn_online`'s or `mlp_small`'s
/// net.
using Predict = std::function<Answer()>;

Predict predict_sequential(const Problem& problem, Task task, int threads);
Predict predict_batched(const Problem& problem, Task task, int threads);

/// The largest difference, or infinity if the shapes differ or there is a NaN.
inline double largest_gap(const Answer& a, const Answer& b) {
  constexpr double apart = std::numeric_limits<double>::infinity();
  if (a.predictions.size() != b.predictions.size()) return apart;
  double largest = 0;
  for (std::size_t k = 0; k < a.predictions.size(); ++k) {
    const Eigen::MatrixXf &x = a.predictions[k], &y = b.predictions[k];
    if (x.rows() != y.rows() || x.cols() != y.cols()) return apart;
    for (Index i = 0; i < x.size(); ++i) {
      if (std::isnan(x(i) - y(i))) return apart;
      largest = std::max<double>(largest, std::abs(x(i) - y(i)));
    }
  }
  return largest;
}

/// The sides round differently. Predictions are about 0.1 to 1.
inline constexpr double prediction_tolerance = 1e-5;

/// Times `next(row)` along a table, from zero state. Both sides share this loop.
template <int Inputs, class Next, class Reset>
Answer row_by_row(const Rows& inputs, const Next& next, const Reset& reset) {
  constexpr int passes = 200;  // since one takes only microseconds
  Answer answer{0, {Eigen::MatrixXf(inputs.rows(), 1)}};
  float* const out = answer.predictions[0].data();
  answer.seconds = seconds_of([&] {
    for (int pass = 0; pass < passes; ++pass) {
      reset();
      for (Index row = 0; row < inputs.rows(); ++row) {
        out[row] = next(Eigen::Map<const Eigen::Matrix<float, Inputs, 1>>(&inputs(row, 0)));
        // A caller does other work between rows, so no weight may stay in a register.
        asm volatile("" : : "r"(out), "r"(&next) : "memory");
      }
    }
  });
  answer.seconds /= passes;
  return answer;
}

}  // namespace bench

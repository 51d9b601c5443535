// Passes the library's weights and tables to the scalar reference, and its results back.
#pragma once

#include "support/fleets.hpp"
#include "support/reference.hpp"

namespace reference {

inline const Layers mlp{{Kind::Tanh, 19}, {Kind::Silu, 6}, {Kind::Linear, 2}};
inline const Layers cells{{Kind::Rnn, 4}, {Kind::Gru, 3}, {Kind::Lstm, 2}, {Kind::Linear, 2}};

inline Rows to_rows(const MatrixXd& matrix) {
  Rows rows;
  for (Index i = 0; i < matrix.rows(); ++i) {
    rows.emplace_back();
    for (Index j = 0; j < matrix.cols(); ++j) rows.back().push_back(matrix(i, j));
  }
  return rows;
}

inline MatrixXd to_matrix(const Rows& rows) {
  MatrixXd matrix(std::ssize(rows), std::ssize(rows.at(0)));
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) matrix(i, j) = nth(nth(rows, i), j);
  }
  return matrix;
}

inline Samples sequences(const Example& table, bool every) {
  Samples samples;
  std::size_t first = 0;
  for (const double length : table.options.lengths) {
    samples.push_back({first, first + static_cast<std::size_t>(length), every});
    first = samples.back().last;
  }
  return samples;
}

/// How far a model's weights, loss and step count are from the reference's, after as many epochs
/// at the rate 0.01.
inline double distance(const Layers& layers, const MatrixXd& start, const MatrixXd& end,
                       const mn::Outcome& outcome, const Example& table, const Samples& samples,
                       std::size_t batch) {
  Model model{layers, to_rows(start).at(0), 0.01};
  double loss = missing;
  for (Index epoch = 0; epoch < outcome.epochs; ++epoch) {
    loss = model.epoch(to_rows(table.x), to_rows(table.y), samples, batch);
  }
  if (model.steps != outcome.steps) return infinity;
  return gap(end, to_matrix({model.weights})) + std::abs(outcome.loss - loss);
}

}  // namespace reference

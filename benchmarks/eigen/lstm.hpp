// One LSTM layer and one output, trained on each window's last row, for one model at a time.
#pragma once

#include "parameters.hpp"

namespace bench::eigen {

/// A sample is a column, and the time steps lie side by side, so that each weight gradient is one
/// large product.
template <int Inputs, int Width, int Batch, class Products = OwnProducts>
class Lstm {
 public:
  [[gnu::flatten]] float train(const Workload& workload, const Table& table, const float* weights) {
    parameters_.template start<U, R, B1, W, B2>(weights);
    at(hidden_, 0).setZero();
    at(cell_, 0).setZero();
    float squares = 0;
    for (Index epoch = 0; epoch < workload.epochs; ++epoch) {
      squares = 0;
      for (Index first = 0; first < table.inputs.rows(); first += columns) {
        const Matrix<1, Batch> error = forward(table, first);
        squares += error.squaredNorm();
        backward(2.0F / Batch * error);
        parameters_.adam_step();
      }
    }
    return squares * window / static_cast<float>(table.inputs.rows());
  }

 private:
  static constexpr int columns = Batch * window;
  using State = Eigen::Array<float, Width, Batch>;
  using U = Slot<0, 4 * Width, Inputs>;
  using R = Slot<U::end, 4 * Width, Width>;
  using B1 = Slot<R::end, 4 * Width, 1>;
  using W = Slot<B1::end, Width, 1>;
  using B2 = Slot<W::end, 1, 1>;

  static auto at(auto& steps, Index t) { return steps.template middleCols<Batch>(t * Batch); }
  auto gate(Index t, Index which) {
    return gates_.template block<Width, Batch>(which * Width, t * Batch).array();
  }

  Matrix<1, Batch> forward(const Table& table, Index first) {
    auto& w = parameters_.weights;
    Matrix<1, Batch> error;
    for (Index sample = 0; sample < Batch; ++sample) {
      const Index row = first + sample * window;
      for (Index t = 0; t < window; ++t) {
        at(x_, t).col(sample) = table.inputs.row(row + t).head<Inputs>();
      }
      error(sample) = B2::in(w)(0) - table.targets(row + window - 1);
    }
    for (Index t = 0; t < window; ++t) {
      Products::set(at(gates_, t), U::in(w).lazyProduct(at(x_, t)));
      at(gates_, t).colwise() += B1::in(w);
      Products::add(at(gates_, t), R::in(w)*at(hidden_, t));
      auto i = gate(t, 0), f = gate(t, 1), g = gate(t, 2), o = gate(t, 3);
      i = i.logistic();
      f = f.logistic();
      g = g.tanh();
      o = o.logistic();
      at(cell_, t + 1) = f * at(cell_, t).array() + i * g;
      at(squashed_, t) = at(cell_, t + 1).array().tanh();
      at(hidden_, t + 1) = o * at(squashed_, t).array();
    }
    return error + W::in(w).transpose().lazyProduct(at(hidden_, window));
  }

  /// Overwrites each gate with the loss's derivative by that gate's input.
  void backward(const Matrix<1, Batch>& d_output) {
    auto& w = parameters_.weights;
    auto& gradient = parameters_.gradient;
    W::in(gradient) = at(hidden_, window).lazyProduct(d_output.transpose());
    B2::in(gradient)(0) = d_output.sum();
    const Matrix<Width, 4 * Width> transposed = R::in(w).transpose();
    Matrix<Width, Batch> d_hidden = W::in(w).lazyProduct(d_output);
    State d_cell = State::Zero();
    for (Index t = window - 1; t >= 0; --t) {
      auto i = gate(t, 0), f = gate(t, 1), g = gate(t, 2), o = gate(t, 3);
      const auto squashed = at(squashed_, t).array();
      d_cell += d_hidden.array() * o * (1 - squashed.square());
      o = d_hidden.array() * squashed * o * (1 - o);
      const State d_input = d_cell * g * i * (1 - i);
      g = d_cell * i * (1 - g.square());
      i = d_input;
      d_cell *= f;
      f = d_cell * at(cell_, t).array() * (1 - f);
      if (t > 0) Products::set(d_hidden, transposed * at(gates_, t));
    }
    Products::set(U::in(gradient), gates_ * x_.transpose());
    Products::set(R::in(gradient), gates_ * hidden_.template leftCols<columns>().transpose());
    B1::in(gradient) = gates_.rowwise().sum();
  }

  Parameters<B2::end> parameters_;
  Matrix<Inputs, columns> x_;
  Matrix<4 * Width, columns> gates_;
  Matrix<Width, columns + Batch> hidden_, cell_;
  Matrix<Width, columns> squashed_;  ///< tanh of the cell
};

}  // namespace bench::eigen

// Two recurrent tanh layers and one output, updated after every row, for one model at a time.
#pragma once

#include "parameters.hpp"

namespace bench::eigen {

template <int Inputs, int Width, class Products = OwnProducts>
class OnlineRnn {
 public:
  [[gnu::flatten]] float train(const Workload& workload, const Table& table, const float* weights) {
    parameters_.template start<U1, R1, B1, U2, R2, B2, W3, B3>(weights);
    float squares = 0;
    for (Index epoch = 0; epoch < workload.epochs; ++epoch) {
      squares = 0;
      Vector state1 = Vector::Zero();
      Vector state2 = Vector::Zero();
      for (Index row = 0; row < table.inputs.rows(); ++row) {
        const Eigen::Map<const Matrix<Inputs, 1>> x(table.inputs.row(row).data());
        squares += gradient(x, table.targets(row), state1, state2);
        parameters_.adam_step();
      }
    }
    return squares / static_cast<float>(table.inputs.rows());
  }

 private:
  using Vector = Matrix<Width, 1>;
  using U1 = Slot<0, Width, Inputs>;
  using R1 = Slot<U1::end, Width, Width>;
  using B1 = Slot<R1::end, Width, 1>;
  using U2 = Slot<B1::end, Width, Width>;
  using R2 = Slot<U2::end, Width, Width>;
  using B2 = Slot<R2::end, Width, 1>;
  using W3 = Slot<B2::end, Width, 1>;
  using B3 = Slot<W3::end, 1, 1>;

  /// Advances the states and returns the squared error. The gradient stops at the old states.
  float gradient(const auto& x, float target, Vector& state1, Vector& state2) {
    auto& w = parameters_.weights;
    auto& g = parameters_.gradient;
    Vector h1, h2;
    Products::set(h1, B1::in(w) + U1::in(w).lazyProduct(x) + R1::in(w).lazyProduct(state1));
    h1 = h1.array().tanh();
    Products::set(h2, B2::in(w) + U2::in(w).lazyProduct(h1) + R2::in(w).lazyProduct(state2));
    h2 = h2.array().tanh();
    const float error = W3::in(w).dot(h2) + B3::in(w)(0) - target;

    W3::in(g) = 2 * error * h2;
    B3::in(g)(0) = 2 * error;
    const Vector d2 = 2 * error * W3::in(w).array() * (1 - h2.array().square());
    Products::set(U2::in(g), d2.lazyProduct(h1.transpose()));
    Products::set(R2::in(g), d2.lazyProduct(state2.transpose()));
    B2::in(g) = d2;
    Vector d1 = U2::in(w).transpose().lazyProduct(d2);
    d1.array() *= 1 - h1.array().square();
    Products::set(U1::in(g), d1.lazyProduct(x.transpose()));
    Products::set(R1::in(g), d1.lazyProduct(state1.transpose()));
    B1::in(g) = d1;

    state1 = h1;
    state2 = h2;
    return error * error;
  }

  Parameters<B3::end> parameters_;
};

}  // namespace bench::eigen

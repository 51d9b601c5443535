// A value function V(k) trained on its squared HJB residual, for one model at a time.
#pragma once

#include "parameters.hpp"

namespace bench::eigen {

/// A point is a row, since the grid fills registers and the width does not. Each layer's values
/// lie above their slopes by k, so that one product advances both.
template <int Width, int Points, class Products = OwnProducts>
class Hjb {
 public:
  [[gnu::flatten]] float train(const Workload& workload, const Table& table, const float* weights) {
    parameters_.template start<W1, B1, W2, B2, W3, B3>(weights);
    const Column capital = table.inputs.col(0).head<Points>();
    const Column income = capital.pow(growth::alpha) - growth::delta * capital;
    const Index steps = workload.rows / Points;
    float losses = 0;
    for (Index epoch = 0; epoch < workload.epochs; ++epoch) {
      losses = 0;
      for (Index step = 0; step < steps; ++step) {
        losses += gradient(capital, income);
        parameters_.adam_step();
      }
    }
    return losses / static_cast<float>(steps);
  }

 private:
  using Column = Eigen::Array<float, Points, 1>;
  using Layer = Matrix<2 * Points, Width>;
  using W1 = Slot<0, Width, 1>;
  using B1 = Slot<W1::end, Width, 1>;
  using W2 = Slot<B1::end, Width, Width>;
  using B2 = Slot<W2::end, Width, 1>;
  using W3 = Slot<B2::end, Width, 1>;
  using B3 = Slot<W3::end, 1, 1>;

  static auto value(auto& stacked) { return stacked.template topRows<Points>().array(); }
  static auto slope(auto& stacked) { return stacked.template bottomRows<Points>().array(); }

  /// Takes derivatives back through h = tanh(z) and h' = (1 - h^2) z'.
  static void through_tanh(Layer& d, const Layer& h) {
    value(d) = value(d) * (1 - value(h).square()) - 2 * slope(d) * value(h) * slope(h);
    slope(d) *= 1 - value(h).square();
  }

  float gradient(const Column& capital, const Column& income) {
    auto& w = parameters_.weights;
    auto& g = parameters_.gradient;
    for (Index j = 0; j < Width; ++j) {
      value(h1_).col(j) = (W1::in(w)(j)*capital + B1::in(w)(j)).tanh();
      slope(h1_).col(j) = W1::in(w)(j) * (1 - value(h1_).col(j).square());
    }
    Products::set(h2_, h1_ * W2::in(w).transpose());
    for (Index j = 0; j < Width; ++j) {
      value(h2_).col(j) = (value(h2_).col(j) + B2::in(w)(j)).tanh();
      slope(h2_).col(j) *= 1 - value(h2_).col(j).square();
    }
    const Matrix<2 * Points, 1> v = h2_ * W3::in(w);
    const Column price = slope(v).exp().log1p();
    const Column root = price.sqrt();
    const Column residual = growth::rho * (value(v) + B3::in(w)(0)) + 2 * root - price * income;

    Matrix<2 * Points, 1> d_v;
    value(d_v) = 2.0F / Points * growth::rho * residual;
    slope(d_v) = 2.0F / Points * residual * (1 / root - income) * slope(v).logistic();
    W3::in(g).noalias() = h2_.transpose() * d_v;
    B3::in(g)(0) = value(d_v).sum();
    d2_.noalias() = d_v.lazyProduct(W3::in(w).transpose());
    through_tanh(d2_, h2_);
    Products::set(W2::in(g), d2_.transpose() * h1_);
    B2::in(g) = value(d2_).colwise().sum().transpose();
    Products::set(d1_, d2_ * W2::in(w));
    through_tanh(d1_, h1_);
    W1::in(g) = (value(d1_).colwise() * capital + slope(d1_)).colwise().sum().transpose();
    B1::in(g) = value(d1_).colwise().sum().transpose();
    return residual.square().mean();
  }

  Parameters<B3::end> parameters_;
  Layer h1_, h2_, d1_, d2_;
};

}  // namespace bench::eigen

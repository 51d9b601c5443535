// Two tanh layers and one output, for one model at a time.
#pragma once

#include "parameters.hpp"

namespace bench::eigen {

/// A batch is a whole number of chunks, whose activations stay in cache. A sample is a column.
template <int Inputs, int Width, int Chunk, class Products = OwnProducts>
class Mlp {
 public:
  [[gnu::flatten]] float train(const Workload& workload, const Table& table, const float* weights) {
    parameters_.template start<W1, B1, W2, B2, W3, B3>(weights);
    const float scale = 2 / static_cast<float>(workload.batch);
    float squares = 0;
    for (Index epoch = 0; epoch < workload.epochs; ++epoch) {
      squares = 0;
      for (Index first = 0; first < table.inputs.rows(); first += workload.batch) {
        squares += chunk<false>(table, first, scale);
        if constexpr (Chunk > 1) {
          for (Index row = first + Chunk; row < first + workload.batch; row += Chunk) {
            squares += chunk<true>(table, row, scale);
          }
        }
        parameters_.adam_step();
      }
    }
    return squares / static_cast<float>(table.inputs.rows());
  }

 private:
  using W1 = Slot<0, Width, Inputs>;
  using B1 = Slot<W1::end, Width, 1>;
  using W2 = Slot<B1::end, Width, Width>;
  using B2 = Slot<W2::end, Width, 1>;
  using W3 = Slot<B2::end, Width, 1>;
  using B3 = Slot<W3::end, 1, 1>;

  /// Eigen's blocked product repays its packing only on the wider net.
  static constexpr bool blocked = Width > 16;

  static auto times(const auto& left, const auto& right) {
    if constexpr (blocked) {
      return left * right;
    } else {
      return left.lazyProduct(right);
    }
  }

  template <bool Accumulate>
  float chunk(const Table& table, Index row, float scale) {
    auto& w = parameters_.weights;
    auto& g = parameters_.gradient;
    const auto put = [](auto slot, const auto& value) {
      if constexpr (Accumulate) {
        Products::add(slot, value);
      } else {
        Products::set(slot, value);
      }
    };
    const Eigen::Map<const Matrix<Inputs, Chunk>> x(table.inputs.row(row).data());
    const Eigen::Map<const Matrix<1, Chunk>> y(table.targets.data() + row);

    Products::set(h1_, times(W1::in(w), x));
    h1_.colwise() += B1::in(w);
    h1_ = h1_.array().tanh();
    Products::set(h2_, times(W2::in(w), h1_));
    h2_.colwise() += B2::in(w);
    h2_ = h2_.array().tanh();
    Matrix<1, Chunk> error = W3::in(w).transpose().lazyProduct(h2_);
    error.array() += B3::in(w)(0) - y.array();
    const float squares = error.squaredNorm();

    error *= scale;
    put(W3::in(g), h2_.lazyProduct(error.transpose()));
    put(B3::in(g), error.rowwise().sum());
    d2_.noalias() = W3::in(w).lazyProduct(error);
    d2_.array() *= 1 - h2_.array().square();
    put(W2::in(g), times(d2_, h1_.transpose()));
    put(B2::in(g), d2_.rowwise().sum());
    if constexpr (blocked || Chunk == 1) {
      Products::set(d1_, times(W2::in(w).transpose(), d2_));
    } else {  // A lazy product vectorises well only down stored columns.
      const Matrix<Width, Width> transposed = W2::in(w).transpose();
      Products::set(d1_, times(transposed, d2_));
    }
    d1_.array() *= 1 - h1_.array().square();
    put(W1::in(g), times(d1_, x.transpose()));
    put(B1::in(g), d1_.rowwise().sum());
    return squares;
  }

  Parameters<B3::end> parameters_;
  Matrix<Width, Chunk> h1_, h2_, d1_, d2_;
};

}  // namespace bench::eigen

// One model's weights, gradient and Adam state as flat arrays, with its tensors as views.
#pragma once

#include <Eigen/Core>
#include <cmath>

#include "../workloads.hpp"

namespace bench::eigen {

template <int R, int C, int Order = Eigen::ColMajor>
using Matrix = Eigen::Matrix<float, R, C,
                             (R == 1 && C > 1)   ? Eigen::RowMajor
                             : (C == 1 && R > 1) ? Eigen::ColMajor
                                                 : Order>;

/// Who computes the matrix products. Each comes as Eigen's expression, so LIBXSMM can take over.
struct OwnProducts {
  static void set(auto&& to, const auto& product) { to.noalias() = product; }
  static void add(auto&& to, const auto& product) { to.noalias() += product; }
};

/// Where a tensor lies in the flat arrays, and which storage order it has there.
template <int Begin, int R, int C, int Order = Eigen::ColMajor>
struct Slot {
  static constexpr int end = Begin + R * C;

  template <class Flat>
  static auto in(Flat& flat) {
    return Eigen::Map<Matrix<R, C, Order>>(flat.data() + Begin);
  }

  template <class Flat>
  static void load(Flat& flat, const float* row_major) {
    in(flat) = Eigen::Map<const Matrix<R, C, Eigen::RowMajor>>(row_major + Begin);
  }
};

template <int Count>
class Parameters {
 public:
  /// Padded to whole registers, so that Adam has no scalar remainder.
  using Flat = Eigen::Array<float, (Count + 15) / 16 * 16, 1>;

  Flat weights;
  Flat gradient;

  template <class... Slots>
  void start(const float* first_weights) {
    weights.setZero();
    gradient.setZero();
    mean_.setZero();
    square_.setZero();
    beta1_power_ = beta2_power_ = 1;
    (Slots::load(weights, first_weights), ...);
  }

  void adam_step() {
    beta1_power_ *= beta1;
    beta2_power_ *= beta2;
    // Both bias corrections move into two scalars, which leaves one root and one division.
    const float correction = std::sqrt(1 - beta2_power_);
    const float step = learning_rate * correction / (1 - beta1_power_);
    mean_ = beta1 * mean_ + (1 - beta1) * gradient;
    square_ = beta2 * square_ + (1 - beta2) * gradient.square();
    weights -= step * mean_ / (square_.sqrt() + epsilon * correction);
  }

 private:
  static constexpr float beta1 = 0.9F;
  static constexpr float beta2 = 0.999F;
  static constexpr float epsilon = 1e-8F;

  Flat mean_;
  Flat square_;
  float beta1_power_ = 1;
  float beta2_power_ = 1;
};

}  // namespace bench::eigen

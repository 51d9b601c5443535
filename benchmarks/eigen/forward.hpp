// The forward passes of mlp.hpp and rnn.hpp by themselves, for one model at a time.
#pragma once

#include "parameters.hpp"

namespace bench::eigen {

/// Copies a row-major tensor into the corner of `to`, and moves `from` past it.
template <int R, int C>
void load(auto& to, const float*& from) {
  to.setZero();
  to.template topLeftCorner<R, C>() = Eigen::Map<const Matrix<R, C, Eigen::RowMajor>>(from);
  from += R * C;
}

/// A sample is a column, as in training.
template <int Inputs, int Width>
class MlpForward {
 public:
  static constexpr int inputs = Inputs;

  void set(const float* weights) {
    load<Width, Inputs>(w1_, weights);
    load<Width, 1>(b1_, weights);
    load<Width, Width>(w2_, weights);
    load<Width, 1>(b2_, weights);
    load<Width, 1>(w3_, weights);
    b3_ = *weights;
  }

  void reset() {}

  [[gnu::flatten]] float next(const Eigen::Map<const Matrix<Inputs, 1>>& x) const {
    float y = 0;
    columns<1>(x.data(), &y);
    return y;
  }

  [[gnu::flatten]] void predict(const Rows& table, float* out) const {
    Index row = 0;
    for (; row + chunk <= table.rows(); row += chunk) columns<chunk>(&table(row, 0), out + row);
    for (; row < table.rows(); ++row) columns<1>(&table(row, 0), out + row);
  }

 private:
  static constexpr int chunk = 16;  // rows whose activations stay in cache

  template <int Count>
  void columns(const float* rows, float* out) const {
    const Eigen::Map<const Matrix<Inputs, Count>> x(rows);
    Matrix<Width, Count> h1 = w1_.lazyProduct(x);
    h1.colwise() += b1_;
    h1 = h1.array().tanh();
    Matrix<Width, Count> h2 = w2_.lazyProduct(h1);
    h2.colwise() += b2_;
    h2 = h2.array().tanh();
    Eigen::Map<Matrix<1, Count>>{out} = w3_.transpose().lazyProduct(h2).array() + b3_;
  }

  Matrix<Width, Inputs> w1_;
  Matrix<Width, Width> w2_;
  Matrix<Width, 1> b1_, b2_, w3_;
  float b3_ = 0;
};

/// The layers are padded with zeros to whole registers, which Eigen needs to vectorise them.
template <int Inputs, int Width>
class RnnForward {
 public:
  static constexpr int inputs = Inputs;

  void set(const float* weights) {
    load<Width, Inputs>(u1_, weights);
    load<Width, Width>(r1_, weights);
    load<Width, 1>(b1_, weights);
    load<Width, Width>(u2_, weights);
    load<Width, Width>(r2_, weights);
    load<Width, 1>(b2_, weights);
    load<Width, 1>(w3_, weights);
    b3_ = *weights;
    reset();
  }

  void reset() {
    h1_.setZero();
    h2_.setZero();
  }

  [[gnu::flatten]] float next(const Eigen::Map<const Matrix<Inputs, 1>>& x) {
    advance_first(x.data());
    return finish(second_sums());
  }

  /// The first layer runs a row ahead, so that the two layers' latencies overlap.
  [[gnu::flatten]] void predict(const Rows& table, float* out) {
    if (table.rows() > 0) advance_first(table.data());
    for (Index row = 0; row < table.rows(); ++row) {
      const Vector sums = second_sums();
      if (row + 1 < table.rows()) advance_first(&table(row + 1, 0));
      out[row] = finish(sums);
    }
  }

 private:
  static constexpr int padded = (Width + 7) / 8 * 8;
  using Vector = Matrix<padded, 1>;

  void advance_first(const float* row) {
    const Eigen::Map<const Matrix<Inputs, 1>> x(row);
    const Vector sums = b1_ + u1_.lazyProduct(x) + r1_.lazyProduct(h1_.template head<Width>());
    h1_ = sums.array().tanh();
  }

  [[nodiscard]] Vector second_sums() const {
    return b2_ + u2_.lazyProduct(h1_.template head<Width>()) +
           r2_.lazyProduct(h2_.template head<Width>());
  }

  float finish(const Vector& sums) {
    h2_ = sums.array().tanh();
    return w3_.dot(h2_) + b3_;
  }

  Matrix<padded, Inputs> u1_;
  Matrix<padded, Width> r1_, u2_, r2_;
  Vector b1_, b2_, w3_, h1_, h2_;
  float b3_ = 0;
};

}  // namespace bench::eigen

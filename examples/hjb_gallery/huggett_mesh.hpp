// Huggett's problem by finite differences, as a reference.
#pragma once

#include <Eigen/LU>

#include "hjb_gallery/huggett.hpp"

namespace gallery {

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd;
using Set = Eigen::RowVectorXd;

/// Upwind differences with implicit steps, as in Achdou, Han, Lasry, Lions and Moll (2022), on a
/// mesh that crowds at the limit.
class HuggettMesh {
  using H = Huggett;
  using Pairs = Eigen::Matrix<double, 2, Eigen::Dynamic>;

 public:
  HuggettMesh(Set set, Index nodes)
      : p_(std::move(set)), c_(2, nodes), up_(2, nodes), down_(2, nodes) {
    above_ = top * VectorXd::LinSpaced(nodes, 0, 1).array().cube();
    Pairs v = Pairs::NullaryExpr(
        2, nodes, [&](Index j, Index i) { return utility(income(j, i)) / p_[H::rho]; });
    for (int step = 0; step < 200; ++step) {
      improve(v);
      const Pairs next = evaluate(v, step < 20 ? 0.1 : 1e-3);
      const double change = ((next - v).array() / v.array()).abs().maxCoeff();
      v = next;
      if (change < 1e-11) return;
    }
    throw std::runtime_error("the finite differences did not converge");
  }

  MatrixXd policy(const MatrixXd& points) const {
    return VectorXd::NullaryExpr(points.rows(), [&](Index row) {
      const double at = std::cbrt(points(row, 0) / top) * static_cast<double>(above_.size() - 1);
      const Index i = static_cast<Index>(at), j = points(row, 1) == H::high;
      return std::lerp(c_(j, i), c_(j, i + 1), at - static_cast<double>(i));
    });
  }

 private:
  static constexpr double top = 4;

  double utility(double c) const { return std::pow(c, 1 - p_[H::gamma]) / (1 - p_[H::gamma]); }
  double income(Index j, Index i) const {
    return (j == 0 ? H::low : H::high) + p_[H::r] * (p_[H::limit] + above_[i]);
  }

  void improve(const Pairs& v) {
    up_.setZero(), down_.setZero();
    for (Index n = 0; n < v.size(); ++n) {
      const Index j = n % 2, i = n / 2;
      const auto towards = [&](Index other) {
        const double slope = (v(j, other) - v(j, i)) / (above_[other] - above_[i]);
        return std::pow(std::max(slope, 1e-6), -1 / p_[H::gamma]);
      };
      const double y = c_(j, i) = income(j, i);
      if (i + 1 < v.cols() && towards(i + 1) < y) {
        up_(j, i) = (y - (c_(j, i) = towards(i + 1))) / (above_[i + 1] - above_[i]);
      } else if (i > 0 && towards(i - 1) > y) {
        down_(j, i) = ((c_(j, i) = towards(i - 1)) - y) / (above_[i] - above_[i - 1]);
      }
    }
  }

  /// The system is tridiagonal in blocks of two wages.
  Pairs evaluate(const Pairs& before, double hurry) const {
    const Index nodes = before.cols();
    const double lambda = p_[H::lambda];
    std::vector<Eigen::Matrix2d> ahead(static_cast<std::size_t>(nodes));
    Pairs v(2, nodes);
    for (Index i = 0; i < nodes; ++i) {
      Eigen::Matrix2d block{{lambda, -lambda}, {-lambda, lambda}};
      block.diagonal().array() += hurry + p_[H::rho] + up_.col(i).array() + down_.col(i).array();
      Eigen::Vector2d right =
          Eigen::Vector2d(utility(c_(0, i)), utility(c_(1, i))) + hurry * before.col(i);
      const auto at = static_cast<std::size_t>(i);
      if (i > 0) block -= down_.col(i).asDiagonal() * ahead[at - 1];
      if (i > 0) right += down_.col(i).cwiseProduct(v.col(i - 1));
      const Eigen::Matrix2d inverse = block.inverse();
      ahead[at] = inverse * up_.col(i).asDiagonal();
      v.col(i) = inverse * right;
    }
    for (Index i = nodes - 2; i >= 0; --i)
      v.col(i) += ahead[static_cast<std::size_t>(i)] * v.col(i + 1);
    return v;
  }

  Set p_;
  VectorXd above_;  // each node's distance from the limit
  Pairs c_, up_, down_;
};

}  // namespace gallery

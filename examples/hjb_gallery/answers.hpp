// The parameter sets, and each problem's answer by another way than a net.
#pragma once

#include <Eigen/LU>

#include "hjb_gallery/cara.hpp"
#include "hjb_gallery/huggett.hpp"
#include "hjb_gallery/merton.hpp"
#include "hjb_gallery/orchard.hpp"

namespace gallery {

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd;
using Set = Eigen::RowVectorXd;

/// A row for every combination, with the last list varying fastest.
inline MatrixXd combinations(const std::vector<std::vector<double>>& lists) {
  Index rows = 1;
  for (const auto& list : lists) rows *= std::ssize(list);
  MatrixXd all(rows, std::ssize(lists));
  Index column = 0, run = rows;
  for (const auto& list : lists) {
    run /= std::ssize(list);
    for (Index row = 0; row < rows; ++row) {
      all(row, column) = list[static_cast<std::size_t>(row / run) % list.size()];
    }
    ++column;
  }
  return all;
}

inline std::vector<double> evenly(Index count, double low, double high) {
  const VectorXd values = VectorXd::LinSpaced(count, low, high);
  return {values.begin(), values.end()};
}

inline MatrixXd merton_sets() {
  return combinations({{2, 3, 4, 5}, {0.05, 0.06, 0.07, 0.08}, {0.15, 0.25}, {0.02}, {0.05}});
}
inline MatrixXd merton_points() { return combinations({evenly(41, -1, 1)}); }

inline MatrixXd merton_policy(const Set& p, const MatrixXd& points) {
  using M = Merton;
  const double gamma = p[M::gamma], sharpe = (p[M::mu] - p[M::r]) / p[M::sigma];
  const double spent = (p[M::rho] - (1 - gamma) * (p[M::r] + sharpe * sharpe / (2 * gamma))) / gamma;
  return Eigen::RowVector2d(spent, sharpe / (gamma * p[M::sigma])).replicate(points.rows(), 1);
}

inline MatrixXd cara_sets() {
  return combinations({{1, 3}, {0.2, 0.5}, {0.1, 0.2}, {0.03, 0.04}, {0.04, 0.05}});
}
inline MatrixXd cara_points() {
  return combinations({{0.5, 1, 1.5}, evenly(21, -10, 10)}).rowwise().reverse();
}

inline MatrixXd cara_policy(const Set& p, const MatrixXd& points) {
  using C = Cara;
  const double r = p[C::r], a = p[C::a], pull = r + p[C::theta];
  const double tilt = (p[C::rho] - r) / (a * r) - a * r * std::pow(p[C::sigma] / pull, 2) / 2;
  const auto wealth = points.col(0).array(), wage = points.col(1).array();
  return r * wealth + (r * wage + p[C::theta]) / pull + tilt;
}

inline MatrixXd huggett_sets() {
  return combinations({{1.5, 3}, {0.5, 1.2}, {-0.15, 0}, {0.01, 0.02, 0.03, 0.04}, {0.05}});
}
/// From the limit itself to 1 above it. The nearest point beside the limit is 4e-7 from it.
inline MatrixXd huggett_points() {
  MatrixXd points = combinations({{Huggett::low, Huggett::high}, evenly(41, 0, 1)}).rowwise().reverse();
  points.col(0) = points.col(0).array().pow(4);
  return points;
}

/// Upwind differences with implicit steps, as in Achdou, Han, Lasry, Lions and Moll (2022), on a
/// mesh that crowds at the limit.
class HuggettMesh {
  using H = Huggett;
  using Pairs = Eigen::Matrix<double, 2, Eigen::Dynamic>;

 public:
  HuggettMesh(Set set, Index nodes) : p_(std::move(set)), c_(2, nodes), up_(2, nodes), down_(2, nodes) {
    above_ = top * VectorXd::LinSpaced(nodes, 0, 1).array().cube();
    Pairs v = Pairs::NullaryExpr(2, nodes, [&](Index j, Index i) { return utility(income(j, i)) / p_[H::rho]; });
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
      Eigen::Vector2d right = Eigen::Vector2d(utility(c_(0, i)), utility(c_(1, i))) + hurry * before.col(i);
      const auto at = static_cast<std::size_t>(i);
      if (i > 0) block -= down_.col(i).asDiagonal() * ahead[at - 1];
      if (i > 0) right += down_.col(i).cwiseProduct(v.col(i - 1));
      const Eigen::Matrix2d inverse = block.inverse();
      ahead[at] = inverse * up_.col(i).asDiagonal();
      v.col(i) = inverse * right;
    }
    for (Index i = nodes - 2; i >= 0; --i) v.col(i) += ahead[static_cast<std::size_t>(i)] * v.col(i + 1);
    return v;
  }

  Set p_;
  VectorXd above_;  // each node's distance from the limit
  Pairs c_, up_, down_;
};

inline MatrixXd huggett_policy(const Set& p, const MatrixXd& points) {
  return HuggettMesh(p, 2000).policy(points);
}

inline MatrixXd orchard_points(Index trees) {
  mn::Random random(2024);
  return MatrixXd::NullaryExpr(200, trees, [&] { return random.normal(); });
}

/// The mean of s / rho after an exponential time. Times are stratified and shocks antithetic.
inline VectorXd orchard_values(const Orchard& model, const MatrixXd& points, Index pairs) {
  const MatrixXd dividends = points.array().exp();
  VectorXd sum = VectorXd::Zero(points.rows()), moves(points.cols());
  mn::Random random(7);
  for (Index n = 0; n < pairs; ++n) {
    const double t = -std::log1p(-(static_cast<double>(n) + 0.5) / static_cast<double>(pairs)) / model.rho;
    for (double& move : moves) move = model.sigma * std::sqrt(t) * random.normal();
    for (const double sign : {1, -1}) {
      const VectorXd growth = ((sign * moves).array() - (sign * moves).maxCoeff()).exp();
      sum.array() += dividends.col(0).array() * growth[0] / (dividends * growth).array();
    }
  }
  return sum / (2 * static_cast<double>(pairs) * model.rho);
}

}  // namespace gallery

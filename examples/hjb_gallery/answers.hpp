// The parameter sets, and each problem's answer by another way than a net.
#pragma once

#include "hjb_gallery/cara.hpp"
#include "hjb_gallery/huggett_mesh.hpp"
#include "hjb_gallery/merton.hpp"
#include "hjb_gallery/orchard.hpp"

namespace gallery {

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
  const double spent =
      (p[M::rho] - (1 - gamma) * (p[M::r] + sharpe * sharpe / (2 * gamma))) / gamma;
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
  MatrixXd points =
      combinations({{Huggett::low, Huggett::high}, evenly(41, 0, 1)}).rowwise().reverse();
  points.col(0) = points.col(0).array().pow(4);
  return points;
}

inline MatrixXd huggett_policy(const Set& p, const MatrixXd& points) {
  return HuggettMesh(p, 4000).policy(points);
}

inline MatrixXd orchard_points(Index trees) {
  mn::Random random(2024);
  return MatrixXd::NullaryExpr(200, trees, [&] { return random.normal(); });
}

/// The mean of s / rho after an exponential time. Most of its noise would come from that time and
/// the first tree's shock, so Sobol's points give those. Shocks are antithetic.
inline VectorXd orchard_values(const Orchard& model, const MatrixXd& points, Index pairs) {
  const MatrixXd dividends = points.array().exp();
  const mn::Sobol even(pairs, {{0, 1}, {0, 1}, {0, 2 * std::numbers::pi}});
  VectorXd sum = VectorXd::Zero(points.rows()), shocks(points.cols());
  mn::Random random(7);
  for (Index n = 0; n < pairs; ++n) {
    std::array<double, 3> u{};
    mn::Random shift(1);
    even(0, n, shift, u);
    for (double& shock : shocks) shock = random.normal();
    shocks[0] = std::sqrt(-2 * std::log1p(-u[1])) * std::cos(u[2]);
    if (shocks.size() > 1) shocks[1] = std::sqrt(-2 * std::log1p(-u[1])) * std::sin(u[2]);
    for (const double sign : {1, -1}) {
      const VectorXd moves =
          sign * model.sigma * std::sqrt(-std::log1p(-u[0]) / model.rho) * shocks;
      const VectorXd growth = (moves.array() - moves.maxCoeff()).exp();
      sum.array() += dividends.col(0).array() * growth[0] / (dividends * growth).array();
    }
  }
  return sum / (2 * static_cast<double>(pairs) * model.rho);
}

}  // namespace gallery

// The parameter sets, and each problem's answer by another way than a net.
#pragma once

#include "hjb_gallery/cara.hpp"
#include "hjb_gallery/huggett.hpp"
#include "hjb_gallery/life_cycle.hpp"
#include "hjb_gallery/orchard.hpp"
#include "hjb_gallery/put.hpp"
#include "hjb_gallery/regulator.hpp"
#include "hjb_gallery/saving_mesh.hpp"

namespace gallery {

using Set = Eigen::RowVectorXd;

/// A row for each point.
struct Answer {
  VectorXd value;
  MatrixXd policy;
};

struct Errors {
  double value = 0, policy = 0;
};

/// Relative errors, at the worst point. What crosses zero is measured against its root mean square.
inline Errors errors_of(const mn::Solution& found, const Answer& answer) {
  const auto worst = [](const VectorXd& got, const VectorXd& want) {
    const bool crosses = want.minCoeff() * want.maxCoeff() <= 0;
    const double floor = crosses ? want.norm() / std::sqrt(want.size()) : 0;
    const VectorXd errors = (got - want).array().abs() / want.array().abs().max(floor);
    return errors.allFinite() ? errors.maxCoeff() : HUGE_VAL;
  };
  Errors errors{worst(found.value, answer.value)};
  for (Index c = 0; c < answer.policy.cols(); ++c)
    errors.policy = std::max(worst(found.policy.col(c), answer.policy.col(c)), errors.policy);
  return errors;
}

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

/// The share of wealth that someone who lives for ever spends.
inline double merton_spending(const Set& p) {
  using M = Merton;
  const double gamma = p[M::gamma], sharpe = (p[M::mu] - p[M::r]) / p[M::sigma];
  return (p[M::rho] - (1 - gamma) * (p[M::r] + sharpe * sharpe / (2 * gamma))) / gamma;
}

/// From the share that is spent at each point.
inline Answer merton_answer_for(const Set& p, const MatrixXd& points, const Eigen::ArrayXd& spent) {
  using M = Merton;
  const double gamma = p[M::gamma];
  Answer answer{spent.pow(-gamma) * ((1 - gamma) * points.col(0).array()).exp() / (1 - gamma),
                MatrixXd(points.rows(), 2)};
  answer.policy.col(M::spent) = spent;
  answer.policy.col(M::risky).setConstant((p[M::mu] - p[M::r]) /
                                          (gamma * p[M::sigma] * p[M::sigma]));
  return answer;
}

inline Answer merton_answer(const Set& p, const MatrixXd& points) {
  return merton_answer_for(p, points, Eigen::ArrayXd::Constant(points.rows(), merton_spending(p)));
}

inline MatrixXd life_cycle_sets() {
  return combinations({{0.5, 2, 5}, {0.06}, {0.2}, {0.02}, {0.05}, {10, 40}, {1, 20}});
}

/// The points are log wealth and the time.
inline Answer life_cycle_answer(const Set& p, const MatrixXd& points) {
  using L = LifeCycle;
  const double nu = merton_spending(p), last = std::pow(p[L::bequest], 1 / p[L::gamma]);
  const auto left = p[L::years] - points.col(1).array();
  return merton_answer_for(p, points, nu / (1 + (nu * last - 1) * (-nu * left).exp()));
}

inline MatrixXd cara_sets() {
  return combinations({{1, 3}, {0.2, 0.5}, {0.1, 0.2}, {0.03, 0.04}, {0.04, 0.05}});
}
inline MatrixXd cara_points() {
  return combinations({{0.5, 1, 1.5}, evenly(21, -10, 10)}).rowwise().reverse();
}

inline Answer cara_answer(const Set& p, const MatrixXd& points) {
  using C = Cara;
  const double r = p[C::r], a = p[C::a], pull = r + p[C::theta];
  const double tilt = (p[C::rho] - r) / (a * r) - a * r * std::pow(p[C::sigma] / pull, 2) / 2;
  const auto wealth = points.col(0).array(), wage = points.col(1).array();
  const Eigen::ArrayXd c = r * wealth + (r * wage + p[C::theta]) / pull + tilt;
  return {-(-a * c).exp() / (a * r), c};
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

/// The points are assets, and an income that is `high` in the second regime.
inline Answer mesh_answer(const SavingMesh& mesh, const MatrixXd& points, double high) {
  Answer answer{VectorXd(points.rows()), MatrixXd(points.rows(), 1)};
  for (Index j = 0; j < points.rows(); ++j) {
    const Index regime = points.cols() > 1 && points(j, 1) == high;
    answer.value[j] = mesh.value(regime, points(j, 0));
    answer.policy(j, 0) = mesh.consumption(regime, points(j, 0));
  }
  return answer;
}

inline Answer huggett_answer(const Set& p, const MatrixXd& points) {
  using H = Huggett;
  const auto income = [&](Index regime, double above) {
    return (regime == 0 ? H::low : H::high) + p[H::r] * (p[H::limit] + above);
  };
  const SavingMesh mesh({p[H::gamma], p[H::rho], income, 0, 4, {p[H::lambda], p[H::lambda]}, 2},
                        8000);
  return mesh_answer(mesh, points, H::high);
}

inline MatrixXd put_sets() { return combinations({{0.03, 0.06}, {0.15, 0.25, 0.4}}); }

/// The price below which the put is exercised.
inline double put_boundary(const Set& p) {
  return 1 / (1 + p[Put::sigma] * p[Put::sigma] / (2 * p[Put::r]));
}

inline Answer put_answer(const Set& p, const MatrixXd& points) {
  const double boundary = put_boundary(p), power = boundary / (1 - boundary);
  const Eigen::ArrayXd price = points.col(0).array().exp();
  return {(price > boundary).select((1 - boundary) * (price / boundary).pow(-power), 1 - price),
          MatrixXd(points.rows(), 0)};
}

/// V's error as a share of the strike, and the boundary's as a share of itself.
inline Errors put_errors(const Set& p, const MatrixXd& points, const mn::Solution& found) {
  const VectorXd misses = found.value - put_answer(p, points).value;
  Errors errors{misses.allFinite() ? misses.cwiseAbs().maxCoeff() : HUGE_VAL};
  for (Index j = 0; j < points.rows(); ++j) {
    const double off = std::exp(points(j, 0)) / put_boundary(p) - 1;
    if (found.stops[j] != (off < 0)) errors.policy = std::max(errors.policy, std::abs(off));
  }
  return errors;
}

inline MatrixXd regulator_points(Index states) {
  mn::Random random(5);
  return MatrixXd::NullaryExpr(500, states, [&] { return random.symmetric(); });
}

/// A is dense and random. The first set's is unstable, the second's stable, and so on.
inline MatrixXd regulator_sets(Index states, Index count) {
  MatrixXd sets(count, 2 * states * states);
  for (Index k = 0; k < count; ++k) {
    mn::Random random(29, states, k);
    const auto dense = [&]() -> MatrixXd {
      return MatrixXd::NullaryExpr(states, states,
                                   [&] { return random.normal() / std::sqrt(states); });
    };
    const MatrixXd one = MatrixXd::Identity(states, states), root = dense();
    const MatrixXd a = dense() / 2 - (k % 2 == 0 ? -0.2 : 1) * one;
    const MatrixXd q = (one + root.lazyProduct(root.transpose())) / 2;
    sets.row(k) << a.reshaped().transpose(), q.reshaped().transpose();
  }
  return sets;
}

/// V = -(x' P x + sigma^2 trace(P) / rho) / 2, where P is the limit of Riccati's equation
/// dP/dt = Q + A' P + P A - P P - rho P.
inline Answer regulator_answer(const Set& p, const MatrixXd& points) {
  using R = Regulator;
  const Index n = points.cols();
  const MatrixXd a = p.head(n * n).reshaped(n, n).transpose(), q = p.tail(n * n).reshaped(n, n);
  MatrixXd cost = q;
  for (int step = 0; step < 3000; ++step) {
    const MatrixXd half = cost.lazyProduct(a - cost / 2);
    cost += 0.05 * (q + half + half.transpose() - R::rho * cost);
  }
  const MatrixXd slopes = -points.lazyProduct(cost);
  return {(slopes.cwiseProduct(points).rowwise().sum().array() -
           R::sigma * R::sigma * cost.trace() / R::rho) /
              2,
          slopes};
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

// A problem of saving by finite differences, as a reference.
#pragma once

#include <Eigen/LU>

#include <functional>
#include <stdexcept>
#include <vector>

namespace gallery {

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd;

/// Assets between two limits grow by an income less consumption. The income has two regimes.
struct Saving {
  double gamma, rho;
  std::function<double(Index regime, double assets)> income;
  double low, high;
  std::array<double, 2> switch_rates{};  // out of each regime
  double crowding = 1;                   // the nodes lie at this power of even shares
};

/// Upwind differences with implicit steps, as in Achdou, Han, Lasry, Lions and Moll (2022).
class SavingMesh {
  using Pairs = Eigen::Matrix<double, 2, Eigen::Dynamic>;

 public:
  SavingMesh(Saving problem, Index nodes)
      : p_(std::move(problem)), c_(2, nodes), up_(2, nodes), down_(2, nodes) {
    above_ = (p_.high - p_.low) * VectorXd::LinSpaced(nodes, 0, 1).array().pow(p_.crowding);
    income_ = Pairs::NullaryExpr(
        2, nodes, [&](Index j, Index i) { return p_.income(j, p_.low + above_[i]); });
    v_ = income_.unaryExpr([&](double y) { return utility(y) / p_.rho; });
    for (Index step = 0; step < nodes; ++step) {
      improve();
      const Pairs next = evaluate(step < 20 ? 0.1 : 1e-3);
      const double change = (next - v_).cwiseAbs().maxCoeff() / v_.cwiseAbs().maxCoeff();
      v_ = next;
      if (change < 1e-9) return;
    }
    throw std::runtime_error("the finite differences did not converge");
  }

  double value(Index regime, double assets) const { return read(v_, regime, assets); }
  double consumption(Index regime, double assets) const { return read(c_, regime, assets); }

 private:
  double utility(double c) const {
    return p_.gamma == 1 ? std::log(c) : std::pow(c, 1 - p_.gamma) / (1 - p_.gamma);
  }

  double read(const Pairs& table, Index j, double assets) const {
    const double at = std::pow((assets - p_.low) / (p_.high - p_.low), 1 / p_.crowding) *
                      static_cast<double>(above_.size() - 1);
    const auto i = static_cast<Index>(at);
    return std::lerp(table(j, i), table(j, i + 1), at - static_cast<double>(i));
  }

  /// Each node stays, saves or spends, whichever has the highest Hamiltonian.
  void improve() {
    up_.setZero(), down_.setZero();
    for (Index n = 0; n < v_.size(); ++n) {
      const Index j = n % 2, i = n / 2;
      const double y = c_(j, i) = income_(j, i);
      double best = -HUGE_VAL;
      for (const Index other : {i - 1, i + 1}) {
        if (other < 0 || other == v_.cols()) continue;
        const double step = above_[other] - above_[i];
        const double slope = std::max((v_(j, other) - v_(j, i)) / step, 1e-12);
        const double c = std::pow(slope, -1 / p_.gamma), rate = (y - c) / step;
        if (rate <= 0 || utility(c) + slope * (y - c) < best) continue;
        best = utility(c) + slope * (y - c);
        c_(j, i) = c;
        up_(j, i) = other > i ? rate : 0;
        down_(j, i) = other > i ? 0 : rate;
      }
    }
  }

  /// The system is tridiagonal in blocks of two regimes.
  Pairs evaluate(double hurry) const {
    const Index nodes = v_.cols();
    const auto [first, second] = p_.switch_rates;
    std::vector<Eigen::Matrix2d> ahead(static_cast<std::size_t>(nodes));
    Pairs v(2, nodes);
    for (Index i = 0; i < nodes; ++i) {
      Eigen::Matrix2d block{{first, -first}, {-second, second}};
      block.diagonal().array() += hurry + p_.rho + up_.col(i).array() + down_.col(i).array();
      Eigen::Vector2d right =
          Eigen::Vector2d(utility(c_(0, i)), utility(c_(1, i))) + hurry * v_.col(i);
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

  Saving p_;
  VectorXd above_;  // each node's distance from the lower limit
  Pairs income_, v_, c_, up_, down_;
};

}  // namespace gallery

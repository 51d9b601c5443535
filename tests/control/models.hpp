// Models with known answers that the tests and the sweep share.
#pragma once

#include "hjb_gallery/answers.hpp"

namespace models {

using namespace gallery;

inline auto utility(auto c, auto gamma) { return pow(c, 1 - gamma) / (1 - gamma); }

/// The growth model, or Skiba's with its second technology from kappa on. The state is capital, or
/// its logarithm.
struct Growth {
  enum : std::uint8_t { gamma, kappa };
  static constexpr double rho = 0.05, delta = 0.05;
  static constexpr int states = 1;
  bool poor_guess = false, in_logs = false, skiba = false;

  auto capital(auto x) const { return in_logs ? exp(x[0]) : x[0]; }
  auto output(auto k, auto p) const {
    return skiba ? max(0.4 * pow(k, 0.3), 0.6 * pow(max(k - p[kappa], 1e-9), 0.3)) : pow(k, 0.3);
  }

  double discount(auto /*p*/) const { return rho; }
  auto reward(auto /*x*/, auto c, auto p) const { return utility(c, p[gamma]); }
  auto drift(auto x, auto c, auto p, Index /*i*/) const {
    const auto k = capital(x);
    return (output(k, p) - delta * k - c) / (in_logs ? k : 1);
  }
  auto policy(auto x, auto v, auto p) const {
    return pow(v(mn::d<0>) / (in_logs ? capital(x) : 1), -1 / p[gamma]);
  }
  auto guess(auto x, auto p) const {
    const auto k = capital(x);
    return utility(poor_guess ? 1 + rho * k : (skiba ? 0.4 : 1) * pow(k, 0.3), p[gamma]) / rho;
  }
};

inline SavingMesh growth_mesh(const Set& p, bool skiba, Index nodes) {
  const auto income = [&](Index /*regime*/, double k) {
    const double better = 0.6 * std::pow(std::max(k - p[Growth::kappa], 0.0), 0.3);
    return (skiba ? std::max(0.4 * std::pow(k, 0.3), better) : std::pow(k, 0.3)) -
           Growth::delta * k;
  };
  return {{p[Growth::gamma], Growth::rho, income, 0.1, skiba ? 8.0 : 12.0, {}, 2}, nodes};
}

/// Merton's investor with Duffie and Epstein's aggregator. The state is log wealth.
struct EpsteinZin : Merton {
  enum : std::uint8_t { psi = rho + 1 };

  /// The constant consumption that is worth V.
  static auto equivalent(auto v, auto p) { return pow((1 - p[gamma]) * v, 1 / (1 - p[gamma])); }

  auto reward(auto x, auto a, auto v, auto p) const {
    const auto power = 1 - 1 / p[psi], ratio = a[spent] * exp(x[0]) / equivalent(v, p);
    return p[rho] * v * (1 + (1 - p[gamma]) * (pow(ratio, power) - 1) / power);
  }
  auto policy(auto x, auto v, auto p) const {
    const auto level = equivalent(v(), p) / exp(x[0]);
    const auto price = v(mn::d<0>) * level / (p[rho] * (1 - p[gamma]) * v());
    return std::array{level * pow(price, -p[psi]), Merton::policy(x, v, p)[risky]};
  }
  auto guess(auto x, auto p) const { return utility(p[rho] * exp(x[0]), p); }
};

/// For rho = 0.05, r = 0.02 and a Sharpe ratio of 0.2 at a volatility of 0.2.
inline Answer epstein_zin_answer(const Set& p, const MatrixXd& points) {
  const double gamma = p[EpsteinZin::gamma], psi = p[EpsteinZin::psi];
  const double spent = psi * 0.05 + (1 - psi) * (0.02 + 0.02 / gamma);
  const double level = std::pow(spent / std::pow(0.05, psi), 1 / (1 - psi));
  return {(level * points.array().exp()).pow(1 - gamma) / (1 - gamma),
          Eigen::RowVector2d(spent, 1 / gamma).replicate(points.rows(), 1)};
}

/// Cash is a Brownian motion. What rises above 2 is paid out, and a shortfall costs 1.5 times
/// itself.
struct Firm {
  enum : std::uint8_t { mu, sigma };
  static constexpr int states = 1, shocks = 1;

  double discount(auto /*p*/) const { return 0.05; }
  double reward(auto /*x*/, auto /*a*/, auto /*p*/) const { return 0; }
  auto drift(auto /*x*/, auto /*a*/, auto p, Index /*i*/) const { return p[mu]; }
  auto volatility(auto /*x*/, auto /*a*/, auto p, Index /*i*/, Index /*k*/) const {
    return p[sigma];
  }
  double lowest(auto /*p*/, Index /*i*/) const { return 0; }
  double highest(auto /*p*/, Index /*i*/) const { return 2; }
  bool reflects(Index /*i*/) const { return true; }
  auto barrier_slope(auto x, auto /*p*/, Index /*i*/) const { return select(x[0] < 1, 1.5, 1); }
};

inline Answer firm_answer(const Set& p, const MatrixXd& points) {
  const double mu = p[Firm::mu], variance = p[Firm::sigma] * p[Firm::sigma];
  const double root = std::sqrt(mu * mu + 0.1 * variance);
  const double up = (root - mu) / variance, down = (-root - mu) / variance;
  const Eigen::Matrix2d slopes{{up, down}, {up * std::exp(2 * up), down * std::exp(2 * down)}};
  const Eigen::Vector2d c = slopes.inverse() * Eigen::Vector2d(1.5, 1);
  return {c[0] * (up * points).array().exp() + c[1] * (down * points).array().exp(), {}};
}

}  // namespace models

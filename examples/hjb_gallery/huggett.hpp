// Huggett's saver, whose wage switches between two levels, and who may not borrow past a limit:
//
//   rho V_j = max over c of  u(c) + V_j' (y_j + r a - c) + lambda (V_other - V_j),   a >= limit
//
// The poor reach the limit in finite time, so much happens near it. The first coordinate is a root
// of the distance, which spreads that out. The second is -1 for the poor and 1 for the rich.
#pragma once

#include <manynets/control.hpp>

namespace gallery {

namespace mn = manynets;

struct Huggett {
  enum : std::uint8_t { gamma, lambda, limit, r, rho };  // the constants
  static constexpr double low = 0.1, high = 0.2;         // the wages
  static inline double edge = getenv("EDGE") ? atof(getenv("EDGE")) : 0.02;                   // x[0] at the limit

  static auto assets(auto x, auto p) { return p[limit] + (x[0] * x[0] - edge * edge); }
  static auto income(auto x, auto p) {
    return low + (high - low) * (1 + x[1]) / 2 + p[r] * assets(x, p);
  }
  static auto utility(auto c, auto p) { return pow(c, 1 - p[gamma]) / (1 - p[gamma]); }

  auto discount(auto p) const { return p[rho]; }
  auto reward(auto /*x*/, auto c, auto p) const { return utility(c, p); }

  auto drift(auto x, auto c, auto p, mn::Index i) const {
    return (income(x, p) - c) / (2 * x[0]) * (i == 0 ? 1 : 0);
  }
  auto jump_rate(auto /*x*/, auto /*c*/, auto p) const { return p[lambda]; }
  auto jump(auto x, auto /*c*/, auto /*p*/, mn::Index i) const { return i == 0 ? x[0] : -x[1]; }

  /// u'(c) = V_a.
  auto policy(auto x, auto v, auto p) const {
    return pow(max(v(mn::d<0>) / (2 * x[0]), 1e-2), -1 / p[gamma]);
  }

  /// At the limit nobody spends more than they earn.
  double lowest(auto /*p*/, mn::Index i) const { return i == 0 ? edge : -2; }
  auto at_limit(auto x, auto c, auto p) const { return min(c, income(x, p)); }

  /// The value of spending the mean wage and rho times the assets for ever.
  auto guess(auto x, auto p) const {
    return utility((low + high) / 2 + p[rho] * assets(x, p), p) / p[rho];
  }
};

/// Both wages at points that crowd at the limit, some of them on it.
struct HuggettPoints {
  mn::Index size() const { return 192; }

  void operator()(mn::Index /*position*/, mn::Index point, mn::Random& random,
                  std::span<double> x) const {
    const mn::Index pair = point / 2;
    const double along = std::max(0.0, (static_cast<double>(pair) + random.uniform() - 4) / 92);
    x[0] = Huggett::edge + 1.8 * along * along;
    x[1] = point % 2 == 0 ? -1 : 1;
  }
};

inline auto huggett(const Eigen::MatrixXd& constants) {
  return mn::Control(constants, HuggettPoints{}, Huggett{}, mn::d<0>);
}

}  // namespace gallery

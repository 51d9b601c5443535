// Huggett's saver, whose wage y switches between two levels, and who may not borrow past a limit:
//
//   rho V = max over c of  u(c) + V_a (y + r a - c) + lambda (V(the other wage) - V),   a >= limit
#pragma once

#include <manynets/control.hpp>

namespace gallery {

namespace mn = manynets;

struct Huggett {
  enum : std::uint8_t { gamma, lambda, limit, r, rho };  // the constants
  enum : std::uint8_t { above, y, states };              // the first is a - limit
  static constexpr double low = 0.1, high = 0.2;         // the wages

  static auto assets(auto x, auto p) { return p[limit] + x[above]; }
  static auto income(auto x, auto p) { return x[y] + p[r] * assets(x, p); }
  static auto utility(auto c, auto p) { return pow(c, 1 - p[gamma]) / (1 - p[gamma]); }

  auto discount(auto p) const { return p[rho]; }
  auto reward(auto /*x*/, auto c, auto p) const { return utility(c, p); }

  auto drift(auto x, auto c, auto p, mn::Index i) const { return i == y ? 0 : income(x, p) - c; }
  auto jump_rate(auto /*x*/, auto /*c*/, auto p) const { return p[lambda]; }
  auto jump(auto x, auto /*c*/, auto /*p*/, mn::Index i) const {
    return i == y ? low + high - x[y] : x[above];
  }

  /// u'(c) = V_a, with a floor under a slope that is not yet right.
  auto policy(auto /*x*/, auto v, auto p) const {
    return pow(max(0.01, v(mn::d<above>)), -1 / p[gamma]);
  }

  /// At the limit nobody spends more than they earn.
  double lowest(auto /*p*/, mn::Index i) const { return i == above ? 0 : -HUGE_VAL; }
  auto at_limit(auto x, auto c, auto p) const { return min(c, income(x, p)); }

  /// The value of spending the mean wage and rho times the assets for ever.
  auto guess(auto x, auto p) const {
    return utility((low + high) / 2 + p[rho] * assets(x, p), p) / p[rho];
  }

  /// Whoever reaches a limit in finite time consumes like a square root near it, which is a power
  /// 3/2 in V. No smooth net has that, so it gets one as an input. The 1e-12 keeps the root's slope
  /// finite.
  auto features(auto x, auto /*p*/) const {
    const auto near = x[above] / (x[above] + 0.03);
    return std::array{log1p(x[above] / 0.03) / 2, near * sqrt(near + 1e-12), 20 * x[y] - 3};
  }

  /// There the residual is only the square of the policy's error, so it counts for more.
  auto yardstick(auto x, auto p) const { return guess(x, p) * min(1, 0.03 + 3 * sqrt(x[above])); }
};

}  // namespace gallery

// Huggett's saver, whose wage y switches between two levels, and who may not borrow past a limit:
//
//   rho V = max over c of  u(c) + V_a (y + r a - c) + lambda (V(the other wage) - V),   a >= limit
#pragma once

#include <manynets/control.hpp>

namespace gallery {

namespace mn = manynets;

/// Its state is a - limit, and each wage is a regime.
struct Huggett {
  enum : std::uint8_t { gamma, lambda, limit, r, rho };  // the constants
  static constexpr int states = 1, regimes = 2;
  static constexpr double low = 0.1, high = 0.2;  // the wages

  static auto assets(auto x, auto p) { return p[limit] + x[0]; }
  static auto income(auto x, auto p) {
    return (x.regime() == 0 ? low : high) + p[r] * assets(x, p);
  }
  static auto utility(auto c, auto p) { return pow(c, 1 - p[gamma]) / (1 - p[gamma]); }

  auto discount(auto p) const { return p[rho]; }
  auto reward(auto /*x*/, auto c, auto p) const { return utility(c, p); }
  auto drift(auto x, auto c, auto p, mn::Index /*i*/) const { return income(x, p) - c; }
  auto switch_rate(auto /*x*/, auto /*c*/, auto p, mn::Index /*to*/) const { return p[lambda]; }

  /// u'(c) = V_a.
  auto policy(auto /*x*/, auto v, auto p) const { return pow(v(mn::d<0>), -1 / p[gamma]); }

  /// At the limit nobody spends more than they earn.
  double lowest(auto /*p*/, mn::Index /*i*/) const { return 0; }
  auto at_limit(auto x, auto c, auto p) const { return min(c, income(x, p)); }

  /// The value of spending the mean wage and rho times the assets for ever.
  auto guess(auto x, auto p) const {
    return utility((low + high) / 2 + p[rho] * assets(x, p), p) / p[rho];
  }
};

}  // namespace gallery

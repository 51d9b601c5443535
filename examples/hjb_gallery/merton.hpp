// Merton's portfolio problem, in x = ln w:
//
//   rho V = max over c, p of  u(c) + V_w (r w + p (mu - r) w - c) + V_ww (p sigma w)^2 / 2
#pragma once

#include <manynets/control.hpp>

namespace gallery {

namespace mn = manynets;

struct Merton {
  enum : std::uint8_t { gamma, mu, sigma, r, rho };  // the constants
  enum : std::uint8_t { spent, risky };              // the controls, as shares of wealth
  static constexpr int states = 1, shocks = 1;

  static auto utility(auto c, auto p) { return pow(c, 1 - p[gamma]) / (1 - p[gamma]); }

  auto discount(auto p) const { return p[rho]; }
  auto reward(auto x, auto a, auto p) const { return utility(a[spent] * exp(x[0]), p); }

  auto drift(auto /*x*/, auto a, auto p, mn::Index /*i*/) const {
    const auto risk = a[risky] * p[sigma];
    return p[r] + a[risky] * (p[mu] - p[r]) - a[spent] - risk * risk / 2;
  }
  auto volatility(auto /*x*/, auto a, auto p, mn::Index /*i*/, mn::Index /*k*/) const {
    return a[risky] * p[sigma];
  }

  /// The first-order conditions. w V_w is V_x, and w^2 V_ww is V_xx - V_x.
  auto policy(auto x, auto v, auto p) const {
    const auto w = exp(x[0]), slope = v(mn::d<0>), curve = v(mn::d<0, 0>) - slope;
    return std::array{pow(slope / w, -1 / p[gamma]) / w,
                      -(p[mu] - p[r]) * slope / (p[sigma] * p[sigma] * curve)};
  }

  /// The value of spending rho w for ever.
  auto guess(auto x, auto p) const { return utility(p[rho] * exp(x[0]), p) / p[rho]; }
};

}  // namespace gallery

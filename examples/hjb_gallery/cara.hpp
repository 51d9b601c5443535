// Saving with constant absolute risk aversion a, and a wage y that reverts to 1:
//
//   rho V = max over c of  -exp(-a c) / a + V_w (r w + y - c) + theta (1 - y) V_y
//                          + sigma^2 V_yy / 2
#pragma once

#include <manynets/control.hpp>

namespace gallery {

namespace mn = manynets;

struct Cara {
  enum : std::uint8_t { a, theta, sigma, r, rho };  // the constants
  enum : std::uint8_t { w, y, states };
  static constexpr int shocks = 1;

  static auto utility(auto c, auto p) { return -exp(-p[a] * c) / p[a]; }

  auto discount(auto p) const { return p[rho]; }
  auto reward(auto /*x*/, auto c, auto p) const { return utility(c, p); }

  auto drift(auto x, auto c, auto p, mn::Index i) const {
    return i == w ? p[r] * x[w] + x[y] - c : p[theta] * (1 - x[y]);
  }
  auto volatility(auto /*x*/, auto /*c*/, auto p, mn::Index i, mn::Index /*k*/) const {
    return i == w ? 0 : p[sigma];
  }

  /// u'(c) = V_w.
  auto policy(auto /*x*/, auto v, auto p) const { return -log(v(mn::d<w>)) / p[a]; }

  /// The value of spending the interest and the mean wage for ever.
  auto guess(auto x, auto p) const { return utility(p[r] * x[w] + 1, p) / p[rho]; }
};

}  // namespace gallery

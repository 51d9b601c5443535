// Saving with constant absolute risk aversion a, and an income y that reverts to 1:
//
//   rho V = max over c of  -exp(-a c) / a + V_w (r w + y - c) + theta (1 - y) V_y + sigma^2 V_yy / 2
#pragma once

#include <manynets/control.hpp>

namespace gallery {

namespace mn = manynets;

struct Cara {
  enum : std::uint8_t { a, theta, sigma, r, rho };  // the constants
  static constexpr int shocks = 1;
  static constexpr double w_unit = 20, y_unit = 0.5;  // which make the coordinates of order 1

  static auto wealth(auto x) { return w_unit * x[0]; }
  static auto wage(auto x) { return 1 + y_unit * x[1]; }
  static auto income(auto x, auto p) { return p[r] * wealth(x) + wage(x); }
  static auto utility(auto c, auto p) { return -exp(-p[a] * c) / p[a]; }

  auto discount(auto p) const { return p[rho]; }
  auto reward(auto /*x*/, auto c, auto p) const { return utility(c, p); }

  auto drift(auto x, auto c, auto p, mn::Index i) const {
    return i == 0 ? (income(x, p) - c) / w_unit : p[theta] * (1 - wage(x)) / y_unit;
  }
  auto volatility(auto /*x*/, auto /*c*/, auto p, mn::Index i, mn::Index /*k*/) const {
    return p[sigma] * (i == 0 ? 0 : 1 / y_unit);
  }

  /// u'(c) = V_w.
  auto policy(auto /*x*/, auto v, auto p) const { return -log(v(mn::d<0>) / w_unit) / p[a]; }

  /// The value of spending the interest and the mean wage for ever.
  auto guess(auto x, auto p) const { return utility(p[r] * wealth(x) + 1, p) / p[rho]; }
};

inline auto cara(const Eigen::MatrixXd& constants) {
  return mn::Control(constants, mn::Sobol(256, {{-2, 2}, {-2, 2}}), Cara{}, mn::d<0>);
}

}  // namespace gallery

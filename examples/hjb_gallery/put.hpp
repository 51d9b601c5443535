// The perpetual American put with a strike of 1, on a price S that grows at the interest rate:
//
//   min( r V - r S V_S - (sigma S)^2 V_SS / 2,  V - (1 - S) ) = 0
#pragma once

#include <manynets/control.hpp>

namespace gallery {

namespace mn = manynets;

/// Its state is ln S.
struct Put {
  enum : std::uint8_t { r, sigma };  // the constants
  static constexpr int states = 1, shocks = 1;

  auto discount(auto p) const { return p[r]; }
  double reward(auto /*x*/, auto /*a*/, auto /*p*/) const { return 0; }

  auto drift(auto /*x*/, auto /*a*/, auto p, mn::Index /*i*/) const {
    return p[r] - p[sigma] * p[sigma] / 2;
  }
  auto volatility(auto /*x*/, auto /*a*/, auto p, mn::Index /*i*/, mn::Index /*k*/) const {
    return p[sigma];
  }

  auto stopping_value(auto x, auto /*p*/) const { return max(1 - exp(x[0]), 0); }
};

}  // namespace gallery

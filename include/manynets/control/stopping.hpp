// Optimal stopping, as an equation whose solution is smooth.
//
// Let r be the residual of going on, and E = V - stopping value. Then min(r, E) = 0, and V's
// curvature jumps where stopping begins, which a smooth net cannot follow. The net solves instead
//
//   r = R e^-u,    u = 1 + E / depth,    depth = R / rate,
//
// where R is the r that the stopping value itself has: the cost of waiting. Across a thin layer
// this is u'' = 1 - e^-u, so u'^2 / 2 = u - 1 + e^-u. On one side u tends to 0, and on the other to
// the parabola that the true V follows, with no offset. That parabola's vertex is the true
// boundary, and integrating once more puts it at u = 0.599.
#pragma once

#include <manynets/control/any_model.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// Wright's function: the y for which y + ln y = z. Its relative error is below 1e-9.
template <Real T>
Pack<T> wright_omega(Pack<T> z) {
  const Pack<T> bounded = max(-60, z);
  Pack<T> y = softplus(bounded);
  for (int i = 0; i < 4; ++i) y *= (bounded + 1 - log(y)) / (y + 1);
  return y;
}

template <Real T>
struct Stopping {
  using P = Pack<T>;

  P residual;  // a smooth minimum of r and `weight` E, which is 0 where the equation holds
  P share;     // its slope by r; that by E is (1 - share) weight
  P breach;    // by how much V is lower than the layer explains
  P blur;      // in the layer, the residual that moves the boundary by the layer's width; or 0
  Mask<T> stops;

  /// The residual is the t for which r - t and E - t / weight satisfy the equation.
  Stopping(P r, P excess, P cost, double rate, double weight) {
    constexpr double boundary = 0.599;
    const P depth = max(cost, (abs(r) + abs(excess) * weight) * 1e-6 + 1e-30) / rate;
    const P u = 1 + excess / depth;
    const P y = wright_omega<T>(std::log(rate / weight) + r / (depth * weight) - u);
    residual = r - depth * weight * y;
    share = 1 / (1 + y);
    breach = -excess - depth;
    blur = select(cost > 0 && u > 0.1 && u < 1.5, depth * (0.5 * weight), 0);
    // Deep in the region r is the surer sign, and near its boundary u is.
    stops = cost > 0 && u < 5 && r > cost * select(u < boundary, 0.3, 0.9);
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

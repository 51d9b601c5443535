// The linear regulator, in any number of states:
//
//   rho V = max over a of  -(x' Q x + a' a) / 2 + grad V . (A x + a) + sigma^2 trace(H) / 2
#pragma once

#include <manynets/control.hpp>

namespace gallery {

namespace mn = manynets;

/// Its constants are the entries of A and then those of Q, row by row.
struct Regulator {
  static constexpr double rho = 0.1, sigma = 0.3;
  mn::Index states, shocks = states;

  /// Entry i of A x for `matrix` 0, and of Q x for 1.
  auto times(int matrix, auto x, auto p, mn::Index i) const {
    decltype(x[0]) sum = 0;
    for (mn::Index j = 0; j < states; ++j) sum += p[(matrix * states + i) * states + j] * x[j];
    return sum;
  }

  double discount(auto /*p*/) const { return rho; }
  auto reward(auto x, auto a, auto p) const {
    decltype(x[0]) cost = 0;
    for (mn::Index i = 0; i < states; ++i) cost += x[i] * times(1, x, p, i) + a[i] * a[i];
    return -cost / 2;
  }

  auto drift(auto x, auto a, auto p, mn::Index i) const { return times(0, x, p, i) + a[i]; }
  double volatility(auto /*x*/, auto /*a*/, auto /*p*/, mn::Index i, mn::Index k) const {
    return i == k ? sigma : 0;
  }

  /// The first-order condition is a = grad V.
  auto policy(auto /*x*/, auto v, auto /*p*/) const {
    std::vector<decltype(v())> a;
    a.reserve(static_cast<std::size_t>(states));
    for (mn::Index i = 0; i < states; ++i) a.push_back(v(mn::gradient)[i]);
    return a;
  }

  /// Any cost that is positive and convex.
  auto guess(auto x, auto /*p*/) const {
    decltype(x[0]) squares = 0;
    for (mn::Index i = 0; i < states; ++i) squares += x[i] * x[i];
    return -(1 + squares / 2) / rho;
  }
};

}  // namespace gallery

// Solutions that are exact, or nearly so. They score the nets and take no part in training.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "hjb_growth/economy.hpp"

namespace growth {

/// One classical Runge-Kutta step of dy/dx = slope(x, y).
template <class Slope>
double runge_kutta(const Slope& slope, double x, double y, double h) {
  const double a = slope(x, y);
  const double b = slope(x + h / 2, y + h / 2 * a);
  const double c = slope(x + h / 2, y + h / 2 * b);
  const double d = slope(x + h, y + h * c);
  return y + h / 6 * (a + 2 * b + 2 * c + d);
}

/// c'(k*) on the stable path: the positive root of m^2 - rho m + c* f''(k*) / gamma = 0.
inline double steady_slope(const Economy& e) {
  const double curvature = (e.alpha - 1) * (e.rho + e.delta) / e.k_star();
  return (e.rho + std::sqrt(e.rho * e.rho - 4 * e.c_star() * curvature / e.gamma)) / 2;
}

/// Any model without shocks: integrates dc/dk = c (f'(k) - rho) / (gamma (f(k) - c)) outwards from
/// the steady state, then reads V from the HJB equation.
inline Solution saddle_path(const Economy& e, const States& states) {
  const double k_star = e.k_star();
  const double m = steady_slope(e);
  const auto slope = [&](double x, double c) {
    const double k = k_star * std::exp(x);
    return k * c * (e.interest(k) - e.rho) / (e.gamma * (e.income(k) - c));
  };
  // Neighbouring paths close in at the rate stiffness / |x|, which bounds a stable step. The cap
  // bounds the work, for economies that barely move.
  const double stiffness = std::min(m / (m - e.rho), 1e5);
  constexpr double start = 1e-6;

  Solution out(states);
  for (const double side : {-1.0, 1.0}) {
    double x = side * start;
    double c = e.c_star() + m * k_star * std::expm1(x);
    for (Eigen::Index n = 0; n < states.x.size(); ++n) {
      const Eigen::Index i = side > 0 ? n : states.x.size() - 1 - n;
      const double goal = states.x[i];
      if (side * goal < 0) continue;
      while (side * (goal - x) > 1e-14) {
        const double h = side * std::min({1e-3, side * x / (2 * stiffness), side * (goal - x)});
        c = runge_kutta(slope, x, c, h);
        x += h;
      }
      const double k = k_star * std::exp(goal);
      const double here = side * goal < start ? e.c_star() + m * (k - k_star) : c;
      out.consumption(i, 0) = here;
      out.value(i, 0) = (e.utility(here) + e.marginal_utility(here) * (e.income(k) - here)) / e.rho;
    }
  }
  return out;
}

/// The integral over t > 0 of exp(-rho t) E[exp(z_t) | z_0 = z]. The mean tends to a limit, and the
/// rest, which dies out at the rate rho + theta, is summed by Simpson's rule.
inline double discounted_productivity(double rho, double z) {
  const double variance = shock::deviation * shock::deviation;
  const double limit = std::exp(variance / 2);
  constexpr int steps = 4000;
  const double h = 30 / (rho + shock::theta) / steps;
  double sum = 0;
  for (int i = 0; i <= steps; ++i) {
    const double decay = std::exp(-shock::theta * i * h);
    const double mean = std::exp(z * decay + variance * (1 - decay * decay) / 2);
    const int weight = i == 0 || i == steps ? 1 : 2 + 2 * (i % 2);
    sum += weight * std::exp(-rho * i * h) * (mean - limit);
  }
  return limit / rho + sum * h / 3;
}

/// The closed form for gamma = alpha, with or without shocks: consumption is proportional to k.
inline Solution linear_consumption(const Economy& e, const States& states) {
  const double phi = (e.rho + e.delta * (1 - e.alpha)) / e.alpha;
  const Eigen::ArrayXd k = states.capital(e);
  Solution out(states);
  for (Eigen::Index j = 0; j < states.z.size(); ++j) {
    const double g = states.stochastic() ? discounted_productivity(e.rho, states.z[j]) : 1 / e.rho;
    out.consumption.col(j) = phi * k;
    out.value.col(j) = std::pow(phi, -e.alpha) * (k.pow(1 - e.alpha) / (1 - e.alpha) + e.tfp * g);
  }
  return out;
}

/// The closed form for gamma = (rho + delta) / (alpha delta), without shocks: a constant share of
/// output is saved.
inline Solution constant_saving_rate(const Economy& e, const States& states) {
  const double b = (1 - 1 / e.gamma) * e.tfp;
  const Eigen::ArrayXd k = states.capital(e);
  Solution out(states);
  out.consumption = b * k.pow(e.alpha);
  out.value = -e.delta / e.rho * std::pow(b, -e.gamma) * k.pow(-e.rho / e.delta);
  return out;
}

}  // namespace growth

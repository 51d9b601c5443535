// The Lucas orchard. Each tree's log dividend x_i is a Brownian motion, and with log utility the
// first tree's price over consumption solves
//
//   rho v = s + sum_i (mu - sigma^2 / 2) v_i + sum_i sigma^2 v_ii / 2,   s = D_1 / sum_i D_i
#pragma once

#include <manynets/control.hpp>

namespace gallery {

namespace mn = manynets;

struct Orchard {
  static constexpr double mu = 0.02;
  mn::Index states, shocks = states;  // one of each for a tree
  double rho, sigma;

  static auto share(auto x) {
    decltype(x[0]) total = 1;
    for (mn::Index i = 1; i < x.size(); ++i) total += exp(x[i] - x[0]);
    return 1 / total;
  }

  double trend() const { return mu - sigma * sigma / 2; }

  double discount(auto /*p*/) const { return rho; }
  auto reward(auto x, auto /*a*/, auto /*p*/) const { return share(x); }
  double drift(auto /*x*/, auto /*a*/, auto /*p*/, mn::Index /*i*/) const { return trend(); }
  double volatility(auto /*x*/, auto /*a*/, auto /*p*/, mn::Index i, mn::Index k) const {
    return i == k ? sigma : 0;
  }

  /// The value if shares never changed.
  auto guess(auto x, auto /*p*/) const { return share(x) / rho; }

  /// A small tree may grow, so its value is less sure than its share suggests.
  auto unit(auto x, auto /*p*/) const { return sqrt(share(x) / shocks) / rho; }

  /// Only shares matter, so the net sees those. Their roots keep small ones apart.
  auto features(auto x, auto /*p*/) const {
    std::vector<decltype(x[0])> roots(static_cast<std::size_t>(states));
    decltype(x[0]) total = 0;
    for (mn::Index i = 0; auto& root : roots)
      root = exp((x[i++] - x[0]) * 0.5), total += root * root;
    const auto scale = 3 / sqrt(total);
    for (auto& root : roots) root *= scale;
    return roots;
  }

  /// Errors count against the mean value.
  double yardstick(auto /*x*/, auto /*p*/) const { return 1 / (rho * static_cast<double>(shocks)); }
};

/// Where standard normal dividends are after an exponential time: the states that their values
/// depend on.
struct OrchardPoints {
  mn::Index count;
  Orchard orchard;

  mn::Index size() const { return count; }

  void operator()(mn::Index /*position*/, mn::Index /*point*/, mn::Random& random,
                  std::span<double> x) const {
    const double t = -std::log(1 - random.uniform()) / orchard.rho;
    const double spread = std::sqrt(1 + orchard.sigma * orchard.sigma * t);
    for (double& dividend : x) dividend = orchard.trend() * t + spread * random.normal();
  }
};

inline auto orchard(const Orchard& model, mn::Index points) {
  return mn::Control(Eigen::MatrixXd(1, 0), OrchardPoints{points, model}, model);
}

}  // namespace gallery

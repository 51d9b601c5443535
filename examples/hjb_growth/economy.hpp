// The parameters of one growth model, and the form that every solver's answer takes.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <stdexcept>
#include <string>

#include "support/text.hpp"

namespace growth {

/// Log productivity follows dz = -theta z dt + sigma dW.
namespace shock {
inline constexpr double theta = 0.10536;
inline constexpr double sigma = 0.12145;
inline const double deviation = sigma / std::sqrt(2 * theta);  ///< of z in the long run
}  // namespace shock

struct Economy {
  double gamma = 2;     ///< relative risk aversion
  double alpha = 0.3;   ///< capital's share
  double rho = 0.05;    ///< discount rate
  double delta = 0.05;  ///< depreciation rate
  double tfp = 1;       ///< total factor productivity, A

  bool operator==(const Economy&) const = default;

  /// Output net of depreciation, f(k).
  double income(double k, double z = 0) const {
    return std::exp(z) * tfp * std::pow(k, alpha) - delta * k;
  }
  double interest(double k) const { return alpha * tfp * std::pow(k, alpha - 1) - delta; }
  double utility(double c) const {
    return gamma == 1 ? std::log(c) : std::pow(c, 1 - gamma) / (1 - gamma);
  }
  double marginal_utility(double c) const { return std::pow(c, -gamma); }

  /// The steady state without shocks, where interest equals rho.
  double k_star() const { return std::pow(alpha * tfp / (rho + delta), 1 / (1 - alpha)); }
  double c_star() const { return income(k_star()); }

  /// Throws, naming the broken condition, unless the model has a solution that doubles can hold.
  void check() const {
    const auto require = [](bool holds, const std::string& name, double value, const char* rule) {
      if (holds && std::isfinite(value)) return;
      throw std::invalid_argument(name + " is " + apps::number(value, 12) + ", but " + rule);
    };
    require(gamma > 0, "gamma", gamma, "utility is strictly concave only for gamma > 0");
    require(alpha > 0 && alpha < 1, "alpha", alpha,
            "a steady state needs diminishing returns: 0 < alpha < 1");
    require(rho > 0, "rho", rho, "lifetime utility is finite only for rho > 0");
    require(delta >= 0, "delta", delta, "capital cannot grow by itself: delta >= 0");
    require(tfp > 0, "tfp", tfp, "output is positive only for tfp > 0");
    const auto in_range = [](double value) { return value > 1e-150 && value < 1e150; };
    require(in_range(k_star()), "k* = (alpha tfp / (rho + delta))^(1 / (1 - alpha))", k_star(),
            "it must lie between 1e-150 and 1e150: change tfp, which only sets the units");
    require(in_range(marginal_utility(c_star())), "u'(c*) = c*^-gamma", marginal_utility(c_star()),
            "it must lie between 1e-150 and 1e150: change tfp, which only sets the units");
  }
};

/// Where solutions are reported and scored.
struct States {
  Eigen::ArrayXd x;  ///< ln(k / k*), rising
  Eigen::ArrayXd z;  ///< rising; only 0 without shocks

  /// k in [0.1, 2] k* and, with shocks, z within two standard deviations.
  explicit States(bool stochastic)
      : x(Eigen::ArrayXd::LinSpaced(200, std::log(0.1), std::log(2.0))),
        z(Eigen::ArrayXd::Zero(1)) {
    if (stochastic) z = Eigen::ArrayXd::LinSpaced(9, -2, 2) * shock::deviation;
  }

  bool stochastic() const { return z.size() > 1; }
  Eigen::ArrayXd capital(const Economy& economy) const { return economy.k_star() * x.exp(); }
};

/// A row for each of the states' x and a column for each z.
struct Solution {
  Eigen::ArrayXXd value;
  Eigen::ArrayXXd consumption;

  explicit Solution(const States& states)
      : value(Eigen::ArrayXXd::Constant(states.x.size(), states.z.size(), std::nan(""))),
        consumption(value) {}
};

/// Linear interpolation in `values`, given at even steps from `low` to `high`.
inline double interpolate(const Eigen::Ref<const Eigen::ArrayXd>& values, double low, double high,
                          double at) {
  const auto last = static_cast<double>(values.size() - 1);
  const double place = (at - low) / (high - low) * last;
  const double left = std::fmin(std::fmax(std::floor(place), 0), last - 1);
  const auto i = static_cast<Eigen::Index>(left);
  return values[i] + (place - left) * (values[i + 1] - values[i]);
}

}  // namespace growth

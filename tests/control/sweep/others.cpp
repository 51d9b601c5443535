// More models with known answers, stated as a newcomer might: in levels, and with plain guesses.
#include "control/sweep/sweep.hpp"

namespace sweep {
namespace {

/// Trains on wealth within `Wealth` and wages within `Wages` tenths of 1.
template <int Wealth, int Wages>
void cara(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(64, {{-Wealth, Wealth}, {1 - Wages / 10.0, 1 + Wages / 10.0}}),
                       Cara{}, mn::d<0>);
  };
  solve_sets(cara_sets()(Eigen::seq(0, 31, 4), Eigen::all), 2, seed, tally, make,
             [](const Set& p, const auto& read) {
               return errors_of(read(cara_points()), cara_answer(p, cara_points()));
             });
}

/// Growth with shocks z to productivity. With gamma = alpha, consumption is in proportion to
/// capital.
struct Shocked {
  enum : std::uint8_t { alpha, theta, sigma };
  static constexpr double rho = 0.05, delta = 0.05;
  static constexpr int shocks = 1;

  double discount(auto /*p*/) const { return rho; }
  auto reward(auto /*x*/, auto c, auto p) const { return utility(c, p[alpha]); }
  auto drift(auto x, auto c, auto p, Index i) const {
    return i == 0 ? exp(x[1]) * pow(x[0], p[alpha]) - delta * x[0] - c : -p[theta] * x[1];
  }
  auto volatility(auto /*x*/, auto /*c*/, auto p, Index i, Index /*k*/) const {
    return i == 0 ? 0 : p[sigma];
  }
  auto policy(auto /*x*/, auto v, auto p) const { return pow(v(mn::d<0>), -1 / p[alpha]); }
  auto guess(auto x, auto p) const { return utility(pow(x[0], p[alpha]), p[alpha]) / rho; }
};

void shocked(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(64, {{1, 10}, {-0.4, 0.4}}), Shocked{}, mn::d<0>);
  };
  solve_sets(combinations({{0.3, 0.4}, {0.1, 1}, {0.1}}), 2, seed, tally, make,
             [](const Set& p, const auto& read) {
               const double alpha = p[0], theta = p[1], share = (0.05 + 0.05 * (1 - alpha)) / alpha;
               const MatrixXd points = combinations({evenly(19, 1, 10), evenly(9, -0.4, 0.4)});
               Eigen::ArrayXd value = points.col(0).array().pow(1 - alpha) / (1 - alpha);
               for (const double t : evenly(8000, 0.025, 399.975)) {  // the discounted mean of e^z
                 const double fade = std::exp(-theta * t),
                              variance = p[2] * p[2] * (1 - fade * fade) / (2 * theta);
                 value += 0.05 * (points.col(1).array() * fade + variance / 2 - 0.05 * t).exp();
               }
               return errors_of(read(points),
                                {value * std::pow(share, -alpha), share * points.col(0)});
             });
}

/// Merton's investor in levels, whose wealth loses a fifth or gains a tenth at Poisson rates.
struct Jumpy {
  enum : std::uint8_t { gamma, rate };
  static constexpr int shocks = 1, jumps = 2;

  double discount(auto /*p*/) const { return 0.05; }
  auto reward(auto /*x*/, auto a, auto p) const { return utility(a[0], p[gamma]); }
  auto drift(auto x, auto a, auto /*p*/, Index /*i*/) const {
    return 0.02 * x[0] + 0.04 * a[1] - a[0];
  }
  auto volatility(auto /*x*/, auto a, auto /*p*/, Index /*i*/, Index /*k*/) const {
    return 0.2 * a[1];
  }
  auto jump_rate(auto /*x*/, auto /*a*/, auto p, Index j) const { return p[rate] * (1 + j); }
  auto jump(auto x, auto /*a*/, auto /*p*/, Index /*i*/, Index j) const {
    return x[0] * (j == 0 ? 0.8 : 1.1);
  }
  auto policy(auto /*x*/, auto v, auto p) const {
    return std::array{pow(v(mn::d<0>), -1 / p[gamma]), -v(mn::d<0>) / v(mn::d<0, 0>)};
  }
  auto guess(auto x, auto p) const { return utility(x[0], p[gamma]); }
};

void jumpy(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(64, {{0.5, 10}}), Jumpy{}, mn::d<0, 0>);
  };
  solve_sets(
      combinations({{0.7, 2, 4}, {0, 0.1}}), 1, seed, tally, make,
      [](const Set& p, const auto& read) {
        const double gamma = p[0],
                     gain = std::pow(0.8, 1 - gamma) - 1 + 2 * (std::pow(1.1, 1 - gamma) - 1);
        const double share = (0.05 - p[1] * gain - (1 - gamma) * (0.02 + 0.02 / gamma)) / gamma;
        const MatrixXd w = combinations({evenly(96, 0.5, 10)});
        return errors_of(read(w), {std::pow(share, -gamma) * w.array().pow(1 - gamma) / (1 - gamma),
                                   w * Eigen::RowVector2d(share, 1 / gamma)});
      });
}

/// Saving with log utility, whose V crosses zero. It has no unit.
struct Logarithmic {
  auto discount(auto p) const { return p[0]; }
  auto reward(auto /*x*/, auto c, auto /*p*/) const { return log(c); }
  auto drift(auto x, auto c, auto /*p*/, Index /*i*/) const {
    return pow(x[0], 0.3) - 0.05 * x[0] - c;
  }
  auto policy(auto /*x*/, auto v, auto /*p*/) const { return 1 / v(mn::d<0>); }
  auto guess(auto x, auto p) const { return 0.3 * log(x[0]) / p[0]; }
};

void logarithmic(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Box(64, {{0.3, 10}}), Logarithmic{}, mn::d<0>);
  };
  solve_sets(combinations({{0.02, 0.05, 0.2}}), 1, seed, tally, make,
             [](const Set& p, const auto& read) {
               const SavingMesh mesh({1,
                                      p[0],
                                      [](Index, double k) { return std::pow(k, 0.3) - 0.05 * k; },
                                      0.2,
                                      12,
                                      {},
                                      1.5},
                                     10'000);
               const MatrixXd points = combinations({evenly(98, 0.3, 10)});
               return errors_of(read(points), mesh_answer(mesh, points, 0));
             });
}

/// McDonald and Siegel's option to pay 1 for a project whose value is a geometric Brownian motion.
struct Project {
  enum : std::uint8_t { growth, sigma };
  static constexpr int shocks = 1;

  double discount(auto /*p*/) const { return 0.06; }
  double reward(auto /*x*/, auto /*a*/, auto /*p*/) const { return 0; }
  auto drift(auto x, auto /*a*/, auto p, Index /*i*/) const { return p[growth] * x[0]; }
  auto volatility(auto x, auto /*a*/, auto p, Index /*i*/, Index /*k*/) const {
    return p[sigma] * x[0];
  }
  auto stopping_value(auto x, auto /*p*/) const { return x[0] - 1; }
};

void project(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(64, {{0.2, 4}}), Project{});
  };
  solve_sets(combinations({{0, 0.02}, {0.1, 0.3}}), 1, seed, tally, make,
             [](const Set& p, const auto& read) {
               const double variance = p[1] * p[1], half = 0.5 - p[0] / variance;
               const double power = half + std::sqrt(half * half + 0.12 / variance),
                            boundary = power / (power - 1);
               const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(4000, 0.2, 4);
               const mn::Solution found = read(x.matrix());
               const Eigen::ArrayXd value =
                   (x < boundary).select((boundary - 1) * (x / boundary).pow(power), x - 1);
               return Errors{
                   (found.value.array() - value).abs().maxCoeff(),
                   (found.stops != (x > boundary)).select((x / boundary - 1).abs(), 0).maxCoeff()};
             });
}

/// The American put that expires after a year. Its errors count against the strike.
struct Expiring : Put {
  double finite_horizon(auto /*p*/) const { return 1; }
  auto terminal_value(auto x, auto p) const { return stopping_value(x, p); }
  double yardstick(auto /*x*/, auto /*p*/) const { return 1; }
};

double binomial_put(double price, double r, double sigma) {
  constexpr Index steps = 2000;
  const double up = std::exp(sigma / std::sqrt(steps)), growth = std::exp(r / steps);
  const double chance = (growth - 1 / up) / (up - 1 / up);
  Eigen::ArrayXd prices = price * pow(up, Eigen::ArrayXd::LinSpaced(steps + 1, -steps, steps));
  Eigen::ArrayXd value = (1 - prices).max(0);
  for (Index n = steps; n > 0; --n) {
    prices *= up;
    value = ((chance * value.tail(n) + (1 - chance) * value.head(n)) / growth)
                .max(1 - prices.head(n))
                .eval();
  }
  return value[0];
}

void expiring(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(64, {{-0.7, 0.7}}), Expiring{});
  };
  solve_sets(combinations({{0.06}, {0.2, 0.4}}), 1, seed, tally, make,
             [](const Set& p, const auto& read) {
               const MatrixXd x = combinations({evenly(15, -0.7, 0.7)});
               const MatrixXd value =
                   x.unaryExpr([&](double own) { return binomial_put(std::exp(own), p[0], p[1]); });
               return Errors{(read(x).value - value).cwiseAbs().maxCoeff()};
             });
}

const Listed a({"cara", 1, cara<40, 10>}), b({"cara_narrow", 1, cara<10, 5>}),
    c({"growth_with_shocks", 1, shocked});
const Listed d({"merton_with_jumps", 1, jumpy}), e({"log_utility", 1, logarithmic}),
    f({"real_option", 1, project});
const Listed g({"put_with_horizon", 0, expiring});

}  // namespace
}  // namespace sweep

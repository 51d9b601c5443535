// The regulator, against Riccati's equation, and a firm that pays out at a barrier.
#include "control/sweep/sweep.hpp"

namespace sweep {
namespace {

/// A unit that is far too large must not loosen the checks.
struct LargeUnit : Regulator {
  double unit(auto /*x*/, auto /*p*/) const { return 100; }
};

template <class Model, int States, int Sets>
void regulator(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(256, std::vector<mn::Interval>(States, {-1, 1})), Model{Regulator{States}}, mn::gradient);
  };
  solve_sets(regulator_sets(States, Sets), States, seed, tally, make, [](const Set& p, const auto& read) {
    return errors_of(read(regulator_points(States)), regulator_answer(p, regulator_points(States)));
  });
}

/// The regulator in the states y, where x = sinh(y). Its V is far from any quadratic in them.
struct Warped : Regulator {
  template <class Y>
  struct Straight {
    Y y;
    auto operator[](Index i) const { return (exp(y[i]) - exp(-y[i])) / 2; }
  };
  static auto straight(auto y) { return Straight<decltype(y)>{y}; }
  static auto stretch(auto y) { return (exp(y) + exp(-y)) / 2; }  // dx / dy

  auto reward(auto y, auto a, auto p) const { return Regulator::reward(straight(y), a, p); }
  auto drift(auto y, auto a, auto p, Index i) const {
    const auto s = stretch(y[i]);
    return (Regulator::drift(straight(y), a, p, i) - sigma * sigma / 2 * tanh(y[i]) / s) / s;
  }
  auto volatility(auto y, auto /*a*/, auto /*p*/, Index i, Index k) const { return i == k ? sigma / stretch(y[i]) : 0; }
  auto policy(auto y, auto v, auto p) const {
    auto a = Regulator::policy(y, v, p);
    for (Index i = 0; auto& own : a) own /= stretch(y[i++]);
    return a;
  }
};

void warped(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(256, std::vector<mn::Interval>(5, {-1, 1})), Warped{{5}}, mn::gradient);
  };
  solve_sets(regulator_sets(5, 2), 5, seed, tally, make, [](const Set& p, const auto& read) {
    return errors_of(read(regulator_points(5)), regulator_answer(p, regulator_points(5).array().sinh()));
  });
}

/// Cash is a Brownian motion. What rises above 2 is paid out, and a shortfall costs 1.5 times itself.
struct Firm {
  enum : std::uint8_t { mu, sigma };
  static constexpr int shocks = 1;

  double discount(auto /*p*/) const { return 0.05; }
  double reward(auto /*x*/, auto /*a*/, auto /*p*/) const { return 0; }
  auto drift(auto /*x*/, auto /*a*/, auto p, Index /*i*/) const { return p[mu]; }
  auto volatility(auto /*x*/, auto /*a*/, auto p, Index /*i*/, Index /*k*/) const { return p[sigma]; }
  double lowest(auto /*p*/, Index /*i*/) const { return 0; }
  double highest(auto /*p*/, Index /*i*/) const { return 2; }
  bool reflects(Index /*i*/) const { return true; }
  auto barrier_slope(auto x, auto /*p*/, Index /*i*/) const { return select(x[0] < 1, 1.5, 1); }
};

void barriers(int seed, Tally& tally) {
  const auto make = [](const Set& p) { return mn::Control(p, mn::Sobol(64, {{0, 2}}), Firm{}); };
  solve_sets(combinations({{0.1, 0.3}, {0.1, 0.3, 1}}), 1, seed, tally, make, [](const Set& p, const auto& read) {
    const double variance = p[1] * p[1], root = std::sqrt(p[0] * p[0] + 0.1 * variance);
    const double up = (root - p[0]) / variance, down = (-root - p[0]) / variance;
    const Eigen::Matrix2d slopes{{up, down}, {up * std::exp(2 * up), down * std::exp(2 * down)}};
    const Eigen::Vector2d c = slopes.inverse() * Eigen::Vector2d(1.5, 1);
    const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(201, 0, 2);
    return errors_of(read(x.matrix()), {c[0] * (up * x).exp() + c[1] * (down * x).exp(), {}});
  });
}

const Listed a({"regulator_5", 1, regulator<Regulator, 5, 2>}), b({"regulator_5_large_unit", 1, regulator<LargeUnit, 5, 2>});
const Listed c({"regulator_20", 1, regulator<Regulator, 20, 1>}), d({"regulator_5_warped", 0, warped}), e({"barriers", 1, barriers});

}  // namespace
}  // namespace sweep

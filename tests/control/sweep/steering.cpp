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
    return mn::Control(p, mn::Sobol(256, std::vector<mn::Interval>(States, {-1, 1})),
                       Model{Regulator{States}}, mn::gradient);
  };
  solve_sets(regulator_sets(States, Sets), States, seed, tally, make,
             [](const Set& p, const auto& read) {
               return errors_of(read(regulator_points(States)),
                                regulator_answer(p, regulator_points(States)));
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
  auto volatility(auto y, auto /*a*/, auto /*p*/, Index i, Index k) const {
    return i == k ? sigma / stretch(y[i]) : 0;
  }
  auto policy(auto y, auto v, auto p) const {
    auto a = Regulator::policy(y, v, p);
    for (Index i = 0; auto& own : a) own /= stretch(y[i++]);
    return a;
  }
};

void warped(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(256, std::vector<mn::Interval>(5, {-1, 1})), Warped{{5}},
                       mn::gradient);
  };
  solve_sets(regulator_sets(5, 1), 5, seed, tally, make, [](const Set& p, const auto& read) {
    return errors_of(read(regulator_points(5)),
                     regulator_answer(p, regulator_points(5).array().sinh()));
  });
}

void barriers(int seed, Tally& tally) {
  const auto make = [](const Set& p) { return mn::Control(p, mn::Sobol(64, {{0, 2}}), Firm{}); };
  solve_sets(combinations({{0.1, 0.3}, {0.1, 0.3, 1}}), 1, seed, tally, make,
             [](const Set& p, const auto& read) {
               const MatrixXd points = combinations({evenly(201, 0, 2)});
               return errors_of(read(points), firm_answer(p, points));
             });
}

const Listed a({"regulator_5", 1, regulator<Regulator, 5, 2>}),
    b({"regulator_5_large_unit", 1, regulator<LargeUnit, 5, 2>});
const Listed c({"regulator_20", 1, regulator<Regulator, 20, 1>}),
    d({"regulator_5_warped", 0, warped, 1}), e({"barriers", 1, barriers});

}  // namespace
}  // namespace sweep

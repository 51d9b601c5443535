// The life cycle, Epstein-Zin utility and the put, against closed forms.
#include "control/sweep/sweep.hpp"

namespace sweep {
namespace {

MatrixXd at_time(double t) { return combinations({evenly(21, -1, 1), {t}}); }

void life_cycle(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(64, {{-2, 2}}), LifeCycle{}, mn::d<0, 0>);
  };
  solve_sets(life_cycle_sets(), 1, seed, tally, make, [](const Set& p, const auto& read) {
    Errors errors;
    for (const double t : evenly(41, 0, p[LifeCycle::years]))
      errors = worse(errors, errors_of(read(at_time(t).leftCols(1), {.time = t}),
                                       life_cycle_answer(p, at_time(t))));
    return errors;
  });
}

/// The life cycle with the time as a second state, which stands still at the horizon.
struct Ageing : Merton {
  static auto alive(auto x, auto p) { return select(x[1] < p[LifeCycle::years], 1, 0); }

  auto guess(auto x, auto p) const { return p[LifeCycle::bequest] * utility(exp(x[0]), p); }
  auto reward(auto x, auto a, auto p) const {
    return select(alive(x, p) > 0, Merton::reward(x, a, p), p[rho] * guess(x, p));
  }
  auto drift(auto x, auto a, auto p, Index i) const {
    return alive(x, p) * (i == 0 ? Merton::drift(x, a, p, i) : 1);
  }
  auto volatility(auto x, auto a, auto p, Index i, Index k) const {
    return i == 0 ? alive(x, p) * Merton::volatility(x, a, p, i, k) : 0;
  }
  auto highest(auto p, Index i) const { return i == 1 ? p[LifeCycle::years] : HUGE_VAL; }
};

void ageing(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(128, {{-2, 2}, {0, 1.05 * p[LifeCycle::years]}}), Ageing{},
                       mn::d<0, 0>);
  };
  solve_sets(life_cycle_sets(), 2, seed, tally, make, [](const Set& p, const auto& read) {
    const MatrixXd points = combinations({evenly(21, -1, 1), evenly(41, 0, p[LifeCycle::years])});
    return errors_of(read(points), life_cycle_answer(p, points));
  });
}

/// The same, with V handed to the reward as a third control.
struct ThroughPolicy : EpsteinZin {
  auto reward(auto x, auto a, auto p) const { return EpsteinZin::reward(x, a, a[2], p); }
  auto policy(auto x, auto v, auto p) const {
    const auto a = EpsteinZin::policy(x, v, p);
    return std::array{a[0], a[1], v()};
  }
};

template <class Model>
void epstein_zin(int seed, Tally& tally) {
  const auto make = [](const Set& p) {
    return mn::Control(p, mn::Sobol(64, {{-2, 2}}), Model{}, mn::d<0, 0>);
  };
  const MatrixXd sets = combinations({{2, 10}, {0.06}, {0.2}, {0.02}, {0.05}, {0.25, 0.7, 1.5, 2}});
  solve_sets(sets, 1, seed, tally, make, [](const Set& p, const auto& read) {
    const MatrixXd points = combinations({evenly(41, -2, 2)});
    return errors_of(read(points), epstein_zin_answer(p, points));
  });
}

/// The put with the price itself as its state.
struct PutInLevels : Put {
  auto drift(auto x, auto /*a*/, auto p, Index /*i*/) const { return p[r] * x[0]; }
  auto volatility(auto x, auto /*a*/, auto p, Index /*i*/, Index /*k*/) const {
    return p[sigma] * x[0];
  }
  auto stopping_value(auto x, auto /*p*/) const { return max(1 - x[0], 0); }
};

/// V must be within 1e-3 of the strike, so its error counts three times. The policy's is the
/// boundary's.
template <bool InLogs>
void put(int seed, Tally& tally) {
  const auto state = [](double price) { return InLogs ? std::log(price) : price; };
  const auto make = [&](const Set& p) {
    return mn::Control(p, mn::Sobol(64, {{state(0.15), state(4)}}),
                       std::conditional_t<InLogs, Put, PutInLevels>{});
  };
  solve_sets(put_sets(), 1, seed, tally, make, [&](const Set& p, const auto& read) {
    const MatrixXd prices = combinations({evenly(20'000, 0.15, 4)});
    Errors errors = put_errors(p, prices.array().log(), read(prices.unaryExpr(state)));
    errors.value *= 3;
    return errors;
  });
}

const Listed a({"life_cycle", 1, life_cycle}), b({"life_cycle_by_state", 1, ageing});
const Listed c({"epstein_zin", 1, epstein_zin<EpsteinZin>}),
    d({"epstein_zin_by_policy", 1, epstein_zin<ThroughPolicy>});
const Listed e({"put", 1, put<true>}), f({"put_in_levels", 0.6, put<false>});

}  // namespace
}  // namespace sweep

// Growth, Skiba's model and Aiyagari's saver, against upwind differences.
#include "control/sweep/sweep.hpp"

namespace sweep {
namespace {

constexpr double rho = 0.05;
const double steady = std::pow(3, 1 / 0.7);

/// Trains from `low` to `high`, and is read from `first` to `last`.
void grow(const Growth& model, const MatrixXd& sets, double low, double high, double first,
          double last, int seed, Tally& tally) {
  const auto state = [&](double k) { return model.in_logs ? std::log(k) : k; };
  const auto make = [&](const Set& p) {
    return mn::Control(p, mn::Sobol(64, {{state(low), state(high)}}), model, mn::d<0>);
  };
  solve_sets(sets, 1, seed, tally, make, [&](const Set& p, const auto& read) {
    const SavingMesh mesh = growth_mesh(p, model.skiba, model.skiba ? 6000 : 40'000);
    std::vector<double> kept;  // away from a threshold, at which consumption drops
    for (const double k : evenly(200, first, last)) {
      if (mesh.consumption(0, k + 0.1) > mesh.consumption(0, k - 0.1) || !model.skiba)
        kept.push_back(k);
    }
    const MatrixXd points = combinations({kept});
    return errors_of(read(points.unaryExpr(state)), mesh_answer(mesh, points, 0));
  });
}

template <bool PoorGuess, bool InLogs>
void growth(int seed, Tally& tally) {
  const double margin = InLogs ? 1.5 : 1;
  grow({PoorGuess, InLogs}, combinations({{0.3, 0.5, 1.5, 2, 3, 5, 7, 10}, {0}}),
       0.1 * steady / margin, 2 * steady * margin, 0.1 * steady, 2 * steady, seed, tally);
}

const Listed a({"growth", 1, growth<false, false>}),
    b({"growth_poor_guess", 1, growth<true, false>});
const Listed c({"growth_in_logs", 1, growth<false, true>}),
    d({"growth_in_logs_poor_guess", 1, growth<true, true>});
const Listed e({"skiba", 0, [](int seed, Tally& tally) {
                  grow({.skiba = true}, combinations({{2}, evenly(8, 1.5, 4)}), 0.2, 5.5, 0.25, 5.4,
                       seed, tally);
                }});
const Listed f({"skiba_narrow", 0, [](int seed, Tally& tally) {  // without the high steady state
                  grow({.skiba = true}, combinations({{2}, {1.5, 1.8, 2.1}}), 0.2, 2, 0.25, 1.95,
                       seed, tally);
                }});

/// What both statements of Aiyagari's saver share.
struct Saver {
  enum : std::uint8_t { gamma, r, low, high, up, down };

  double discount(auto /*p*/) const { return rho; }
  auto reward(auto /*x*/, auto c, auto p) const { return utility(c, p[gamma]); }
  auto policy(auto /*x*/, auto v, auto p) const { return pow(v(mn::d<0>), -1 / p[gamma]); }
  double lowest(auto /*p*/, Index i) const { return i == 0 ? 0 : -HUGE_VAL; }
  auto guess(auto x, auto p) const {
    return utility((p[low] + p[high]) / 2 + rho * x[0], p[gamma]) / rho;
  }
};

struct WithRegimes : Saver {
  static constexpr int regimes = 2;

  auto income(auto x, auto p) const { return p[low + x.regime()] + p[r] * x[0]; }
  auto drift(auto x, auto c, auto p, Index /*i*/) const { return income(x, p) - c; }
  auto at_limit(auto x, auto c, auto p) const { return min(c, income(x, p)); }
  auto switch_rate(auto x, auto /*c*/, auto p, Index /*to*/) const { return p[up + x.regime()]; }
};

/// Its second state is 0 or 1.
struct WithJumps : Saver {
  auto income(auto x, auto p) const { return select(x[1] < 0.5, p[low], p[high]) + p[r] * x[0]; }
  auto drift(auto x, auto c, auto p, Index i) const { return i == 0 ? income(x, p) - c : 0; }
  auto at_limit(auto x, auto c, auto p) const { return min(c, income(x, p)); }
  auto jump_rate(auto x, auto /*c*/, auto p) const { return select(x[1] < 0.5, p[up], p[down]); }
  auto jump(auto x, auto /*c*/, auto /*p*/, Index i) const { return i == 0 ? x[0] : 1 - x[1]; }
};

struct BothIncomes {
  Index size() const { return 128; }
  void operator()(Index /*position*/, Index point, mn::Random& random, std::span<double> x) const {
    x[0] = 15.5 * random.uniform() - 0.5;
    x[1] = static_cast<double>(point % 2);
  }
};

template <bool Regimes>
void aiyagari(int seed, Tally& tally) {
  const MatrixXd sets{{2, 0.02, 0.5, 1.5, 0.11, 0.11}, {2, 0.045, 0.5, 1.5, 0.11, 0.11},
                      {2, 0.03, 0.1, 0.2, 1, 1},       {3, 0.035, 0.3, 1, 1, 0.11},
                      {1.5, 0.04, 1, 2, 0.33, 0.33},   {5, 0.03, 0.8, 1.2, 0.5, 0.25}};
  const auto make = [](const Set& p) {
    if constexpr (Regimes) {
      return mn::Control(p, mn::Sobol(64, {{0, 15}}), WithRegimes{}, mn::d<0>);
    } else {
      return mn::Control(p, BothIncomes{}, WithJumps{}, mn::d<0>);
    }
  };
  solve_sets(sets, Regimes ? 1 : 2, seed, tally, make, [](const Set& p, const auto& read) {
    using S = Saver;
    const auto income = [&](Index regime, double a) { return p[S::low + regime] + p[S::r] * a; };
    const SavingMesh mesh({p[S::gamma], rho, income, 0, 80, {p[S::up], p[S::down]}, 2}, 12'000);
    MatrixXd points(201, 2);
    points.col(0) = 15 * VectorXd::LinSpaced(201, 0, 1).array().cube();
    Errors errors;
    for (const int regime : {0, 1}) {
      points.col(1).setConstant(regime);
      const mn::Solution found =
          Regimes ? read(points.leftCols(1), {.regime = regime}) : read(points);
      errors = worse(errors, errors_of(found, mesh_answer(mesh, points, 1)));
    }
    return errors;
  });
}

const Listed g({"aiyagari", 5.0 / 6, aiyagari<true>}),
    h({"aiyagari_by_jumps", 5.0 / 6, aiyagari<false>});

}  // namespace
}  // namespace sweep

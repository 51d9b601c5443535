// Checks a value function on fresh points, and against a simulation of its own policy.
//
// Along a simulated path, the value of the policy is the discounted sum of its rewards. Its noise
// would hide all but gross errors. Taking away the martingale that V itself implies changes no
// mean, and by Ito's lemma leaves
//
//   V(x) - (the policy's value) = E [ integral of e^(-rho t) residual dt  +  e^(-rho T) V(X_T) ].
//
// Paths go wherever the policy takes them. A false solution has no residual where it was trained,
// and shows in the residual beyond, or in a last term that does not die away.
#pragma once

#include <manynets/control/bellman_pass.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

struct Verdict {
  double residual = 0, gap = 0;  // root mean squares, over the yardstick
  Index leaves = -1;             // a coordinate at whose limit the drift points outwards
};

template <class Net, Real T, class Part>
class Checker {
  using P = Pack<T>;

 public:
  Checker(const FleetStorage<T>& fleet, const Equations<Part>& equations)
      : fleet_(fleet),
        constants_(equations.constants),
        states_(std::get<0>(equations.terms).dimension(fleet.architecture)),
        pass_(fleet.architecture, std::get<0>(equations.terms), lanes<T>),
        start_(states_) {}

  /// `starts` has a row for each point to simulate from. `small` is a gap too small to matter.
  template <class Stopping>
  Verdict check(Index k, const Eigen::MatrixXd& starts, Index paths, double small,
                const Stopping& stopping) {
    constexpr Index least_points = 1024, drawn_starts = 16;
    weights_ = fleet_.weights(k);
    pass_.bind(Crew<T, T>::of(k), constants_);
    Verdict verdict;
    const Index rounds = groups_of(pass_.size(), least_points);
    for (Index round = 0; round < rounds; ++round) {
      const Random stream = fleet_.stream(k, checking, round);
      for (Index first = 0; first < pass_.size(); first += lanes<T>) {
        pass_.forward(weights_, &stream, first, std::min(lanes<T>, pass_.size() - first));
        const P r = residual(), weight = pass_.weight(0);
        verdict.residual += sum_lanes(select(weight > 0, r * r * weight, 0))[0];
        watch_limits(verdict);
      }
    }
    verdict.residual = std::sqrt(verdict.residual / static_cast<double>(rounds));

    const Index count = starts.rows() > 0 ? starts.rows() : drawn_starts;
    for (Index s = 0; s < count && !stopping(); ++s) {
      Random random = fleet_.stream(k, simulating, s);
      if (starts.rows() == 0) pass_.draw(&random, random.below(pass_.size()), 1, start_.data());
      for (Index i = 0; starts.rows() > 0 && i < states_; ++i) start_[i] = starts(s, i);
      verdict.gap += squared_gap(random, paths, small, verdict) / static_cast<double>(count);
    }
    verdict.gap = verdict.gap < 0 ? 0 : std::sqrt(verdict.gap);
    return verdict;
  }

 private:
  P residual() { return pass_.residuals(0, 0)[0].value; }

  void watch_limits(Verdict& verdict) {
    const auto f = pass_.formulas();
    const P slack = pass_.state(0).discount * (1024 * std::numeric_limits<T>::epsilon());
    for (Index i = 0; f.limited && i < states_; ++i) {
      const P x = pass_.input()[i], b = pass_.drift()[i];
      if (any((x <= f.lowest(i) && b < -slack) || (x >= f.highest(i) && b > slack)))
        verdict.leaves = i;
    }
  }

  /// The square of the paths' mean, less what their noise adds to that.
  double squared_gap(Random& random, Index paths, double small, Verdict& verdict) {
    double sum = 0, squares = 0;
    for (Index first = 0; first < paths; first += lanes<T>) {
      const P gaps = simulate(random, small, verdict);
      for (Index lane = 0; lane < std::min(lanes<T>, paths - first); ++lane) {
        sum += gaps[lane];
        squares += double{gaps[lane]} * gaps[lane];
      }
    }
    return (sum * sum - squares) / static_cast<double>(paths * (paths - 1));
  }

  /// A path in each lane, by Euler's steps. Their error only shifts where residuals are sampled.
  P simulate(Random& random, double small, Verdict& verdict) {
    constexpr Index most_steps = 4000;
    constexpr double longest_step = 0.02, longest_move = 0.25,
                     least_horizon = 4;  // in rho t and in the net's inputs
    P* x = pass_.input();
    std::copy_n(start_.data(), states_, x);
    P gap = 0, time = 0, unit = 1, rest = 0;
    for (Index step = 0; step < most_steps; ++step) {
      pass_.forward(weights_, lanes<T>);
      watch_limits(verdict);
      const auto& s = pass_.state(0);
      if (step == 0) unit = abs(s.yardstick);
      // A path that is done stands still, so that it cannot run on into overflow.
      const P weight = exp(-time) / unit;
      rest = weight * pass_.value(0);
      const Mask<T> goes = (time < least_horizon || abs(rest) > small) && abs(rest) >= 0;
      if (!any(goes)) break;

      P pace = s.discount / longest_step;
      if constexpr (has_jump<typename Part::Model>) pace = max(pace, s.jump_rate * 2);
      const auto [drifts, spreads] = pass_.speeds();
      pace = max(pace, max(drifts, spreads / longest_move) / longest_move);
      const P dt = select(goes, 1 / pace, 0);
      gap += select(goes, weight * residual() * s.yardstick * -expm1(-(s.discount * dt)), 0);
      time += s.discount * dt;
      move(random, dt);
    }
    return gap + rest;
  }

  void move(Random& random, P dt) {
    P* x = pass_.input();
    for (Index i = 0; i < states_; ++i) x[i] = fma(pass_.drift()[i], dt, x[i]);
    for (Index j = 0; j < pass_.shocks(); ++j) {
      const P shock = sqrt(dt) * each_lane(dt, [&](T) { return static_cast<T>(random.normal()); });
      for (Index i = 0; i < states_; ++i) x[i] = fma(pass_.volatility(j)[i], shock, x[i]);
    }
    if constexpr (has_jump<typename Part::Model>) {
      const Mask<T> jumps = each_lane(dt, [&](T) { return static_cast<T>(random.uniform()); }) <
                            pass_.state(0).jump_rate * dt;
      for (Index i = 0; i < states_; ++i) x[i] = select(jumps, pass_.after_jump()[i], x[i]);
    }
  }

  const FleetStorage<T>& fleet_;
  const Eigen::MatrixXd& constants_;
  Index states_;
  BellmanPass<Net, T, T, Part> pass_;
  Buffer<P> start_;
  const T* weights_ = nullptr;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

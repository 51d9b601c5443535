// Checks a value function on fresh points, and against a simulation of its own policy.
//
// Along a simulated path, the value of the policy is the discounted sum of its rewards. Its noise
// would hide all but gross errors. Taking away the martingale that V itself implies changes no
// mean, and by Ito's lemma leaves
//
//   V(x) - (the policy's value) = E [ integral of e^(-rho t) residual dt  +  e^(-rho T) V(X_T) ].
//
// Paths go wherever the policy takes them. A false solution has no residual where it was trained,
// and shows in the residual beyond, or in a last term that does not die away. That term may come
// from rare paths on which V is huge. So paths lean towards where the net's unit h grows, by the
// drift of L' in bellman_pass.hpp, and Girsanov's weights undo that:
//
//   E [e^(-rho t) f(X_t)] = h(x) E' [e^(-integral of (rho - L h / h)) f(X_t) / h(X_t)].
#pragma once

#include <manynets/control/bellman_pass.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

struct Verdict {
  double residual = 0,
         gap = std::numeric_limits<double>::quiet_NaN();  // root mean squares, over the yardstick
  Index leaves = -1;  // a coordinate at whose limit the state can move outwards
};

/// What to simulate.
struct Trial {
  const Eigen::MatrixXd& starts;
  Index paths;
  double horizon, tolerance;
  const std::atomic<bool>* stop;

  bool stopping() const { return stop && *stop; }
};

template <class Net, Real T, class Part>
class Checker {
  using P = Pack<T>;
  using Model = typename Part::Model;

 public:
  Checker(const FleetStorage<T>& fleet, const Equations<Part>& equations)
      : fleet_(fleet),
        constants_(equations.constants),
        states_(std::get<0>(equations.terms).dimension(fleet.architecture)),
        pass_(fleet.architecture, std::get<0>(equations.terms), lanes<T>),
        start_(states_),
        moves_(states_) {}

  Verdict check(Index k, const Trial& trial) {
    weights_ = fleet_.weights(k);
    pass_.bind(Crew<T>::of(k), constants_);
    verdict_ = {};
    check_fresh_points(k);
    if (verdict_.leaves < 0) check_paths(k, trial);
    return verdict_;
  }

 private:
  P residual() { return pass_.residuals(0, 0)[0].value; }

  void check_fresh_points(Index k) {
    constexpr Index least_points = 1024;
    const Index rounds = groups_of(pass_.size(), least_points);
    double residuals = 0, values = 0;
    for (Index round = 0; round < rounds; ++round) {
      const Random stream = fleet_.stream(k, checking, round);
      for (Index first = 0; first < pass_.size(); first += lanes<T>) {
        pass_.forward(weights_, &stream, first, std::min(lanes<T>, pass_.size() - first));
        const auto squares = [&, weight = pass_.weight(0)](P x) {
          return sum_lanes(select(weight > 0, x * x * weight, 0))[0] / static_cast<double>(rounds);
        };
        residuals += squares(residual());
        values += squares(pass_.value(0) / pass_.state(0).yardstick);
        watch_limits();
      }
    }
    // A yardstick that nobody stated must not be much longer than V, or any error would pass.
    size_ = has_yardstick<Model> || has_unit<Model> || values > 1 ? 1 : std::sqrt(values);
    verdict_.residual = std::sqrt(residuals) / size_;
  }

  /// Noise counts against the model. Where it alone may fail it, there are more paths.
  void check_paths(Index k, const Trial& trial) {
    constexpr Index drawn_starts = 16, most_doublings = 5;
    struct Sums {
      double gaps = 0, squares = 0;
    };
    Buffer<Sums> sums(trial.starts.rows() > 0 ? trial.starts.rows() : drawn_starts);
    for (Index doubling = 0, done = 0; doubling <= most_doublings; ++doubling) {
      const Index paths = trial.paths << doubling;
      const auto n = static_cast<double>(paths), count = static_cast<double>(sums.size());
      double signal = 0, noise = 0;
      for (Index s = 0; s < sums.size(); ++s) {
        Random random = fleet_.stream(k, simulating, s);
        if (trial.starts.rows() == 0)
          pass_.draw(&random, random.below(pass_.size()), 1, start_.data());
        for (Index i = 0; trial.starts.rows() > 0 && i < states_; ++i)
          start_[i] = trial.starts(s, i);
        for (Index first = done; first < paths; first += lanes<T>) {
          const P gaps = simulate(random.branch(-1 - first), trial);
          for (Index lane = 0; lane < std::min(lanes<T>, paths - first); ++lane) {
            sums[s].gaps += gaps[lane];
            sums[s].squares += double{gaps[lane]} * gaps[lane];
          }
        }
        const double mean = sums[s].gaps / n;
        signal += mean * mean / count;
        noise += std::abs(sums[s].squares / n - mean * mean) / (n - 1) / count;
      }
      done = paths;
      verdict_.gap = std::sqrt(signal + noise);
      const double most = trial.tolerance * trial.tolerance;
      if (!(signal + noise > most && signal - 2 * noise < most) || trial.stopping()) return;
    }
  }

  void watch_limits() {
    const auto f = pass_.formulas();
    for (Index i = 0; f.limited && i < states_; ++i) {
      const P x = pass_.input()[i], b = pass_.drift()[i];
      const P slack =
          max(1, abs(x)) * pass_.state(0).discount * std::sqrt(std::numeric_limits<T>::epsilon());
      P variance = 0;
      for (Index j = 0; j < pass_.shocks(); ++j)
        variance += pass_.volatility(j)[i] * pass_.volatility(j)[i];
      if (any((x <= f.lowest(i) && max(-b, variance) > slack) ||
              (x >= f.highest(i) && max(b, variance) > slack)))
        verdict_.leaves = i;
    }
  }

  /// A path in each lane, by Euler's steps. Their error only shifts where residuals are sampled.
  P simulate(Random random, const Trial& trial) {
    constexpr Index most_steps = 1'000'000;
    constexpr double longest_step = 0.02, least_horizon = 4;  // in rho t
    constexpr double longest_move = 0.25;                     // of the net's inputs
    std::copy_n(start_.data(), states_, pass_.input());
    P gap = 0, rest = 0, time = 0, weight = 0;
    Mask<T> goes = time == 0;
    for (Index step = 0; step < most_steps && !trial.stopping(); ++step) {
      pass_.forward(weights_, lanes<T>);
      watch_limits();
      const auto& s = pass_.state(0);
      if (step == 0) weight = s.scale / s.yardstick / size_;
      rest = weight * (pass_.value(0) / s.scale);
      // A path that is done stands still, so that it cannot run on into overflow.
      goes = goes && time < trial.horizon && abs(rest) < std::numeric_limits<T>::max() &&
             (time < least_horizon || abs(rest) > trial.tolerance / 30);
      if (!any(goes) || verdict_.leaves >= 0) break;

      const auto [drifts, spreads] = pass_.speeds();
      P pace = max(max(s.discount / longest_step, abs(s.fade) * 4),
                   max(drifts, spreads / longest_move) / longest_move);
      if constexpr (has_jump<Model>) pace = max(pace, s.jump_rate * 2);
      const P dt = select(goes, 1 / pace, 0), half_faded = exp(s.fade * dt * -0.5);
      gap += weight * half_faded * dt * s.discount * residual() * (s.yardstick / s.scale);
      weight *= half_faded * half_faded;
      time += s.discount * dt;
      move(random, dt, weight);
    }
    return gap + rest;
  }

  void move(Random& random, P dt, [[maybe_unused]] P& weight) {
    P* x = pass_.input();
    for (Index i = 0; i < states_; ++i) moves_[i] = pass_.shifted_drift()[i] * dt;
    for (Index j = 0; j < pass_.shocks(); ++j) {
      const P shock = sqrt(dt) * each_lane(dt, [&](T) { return static_cast<T>(random.normal()); });
      for (Index i = 0; i < states_; ++i) moves_[i] = fma(pass_.volatility(j)[i], shock, moves_[i]);
    }
    if constexpr (has_jump<Model>) {
      const auto& s = pass_.state(0);
      const Mask<T> jumps =
          each_lane(dt, [&](T) { return static_cast<T>(random.uniform()); }) < s.jump_rate * dt;
      for (Index i = 0; i < states_; ++i) x[i] = select(jumps, pass_.after_jump()[i], x[i]);
      weight *= select(jumps, s.scale_after / s.scale, 1);
    }
    for (Index i = 0; i < states_; ++i) x[i] += moves_[i];
  }

  const FleetStorage<T>& fleet_;
  const Eigen::MatrixXd& constants_;
  Index states_;
  BellmanPass<Net, T, T, Part> pass_;
  Buffer<P> start_, moves_;
  const T* weights_ = nullptr;
  Verdict verdict_;
  double size_ = 1;  // by which the yardstick is shortened
};

}  // namespace manynets::inline MANYNETS_ISA::detail

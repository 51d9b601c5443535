// The gap between V and the value of following V's own policy, by simulation.
//
// That value is the discounted sum of the rewards along a path. Its noise would hide all but gross
// errors. Taking away the martingale that V itself implies changes no mean, and by Ito's lemma
// leaves
//
//   V(x) - (the policy's value) = E [ integral of e^(-rho t) residual dt  +  e^(-rho T) V(X_T) ].
//
// Paths go wherever the policy takes them. A false solution has no residual where it was trained,
// and shows in the residual beyond, or in a last term that does not die away. That term may come
// from rare paths on which V is huge. So paths lean towards where H = sqrt(V^2 + floor^2) grows,
// and Girsanov's weights undo that:
//
//   E [e^(-rho t) f(X_t)] = H(x) E' [e^(-integral of (rho - L H / H)) f(X_t) / H(X_t)].
//
// Where the reward depends on V, its slope by V is taken from rho.
#pragma once

#include <manynets/control/paths.hpp>
#include <manynets/control/survey.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

struct Gap {
  double size = std::numeric_limits<double>::quiet_NaN();  // a root mean square, over the yardstick
  Eigen::VectorXd least{};  // at each start, less two standard errors
  Index leaks = -1;
  Points visited{};  // a sample of the paths' states
};

template <Real T>
class GapSimulator {
  using P = Pack<T>;

 public:
  /// `values` are V at some points.
  GapSimulator(Context<T>& context, const SolveOptions& options, const ValueFunction& function,
               BellmanPass<T>& pass, const Eigen::VectorXd& values)
      : context_(context),
        model_(*context.model),
        options_(options),
        function_(function),
        pass_(pass),
        paths_(model_, pass, function.form.inputs.size()),
        leans_(std::ranges::none_of(model_.limits, &Limits::reflects)) {
    const bool one_sign = values.minCoeff() > 0 || values.maxCoeff() < 0;
    floor_ = std::max(
        1e-100, one_sign ? 0.1 * values.cwiseAbs().minCoeff() : quantile(values.cwiseAbs(), 0.9));
  }

  /// Noise counts against the model. Where it alone may fail it, there are more paths.
  /// The first `extremes` starts must each pass alone too.
  Gap run(const Points& starts, Index extremes, double tolerance, Random random) {
    constexpr Index most_doublings = 5;
    const bool noisy = model_.shape.shocks + model_.shape.jumps > 0;
    const Index count = starts.cols();
    const double most_work =
        context_.work + 2e8 * options_.effort * static_cast<double>(starts.rows() * starts.rows());
    tolerance_ = tolerance;
    Eigen::VectorXd sums = Eigen::VectorXd::Zero(count), squares = sums;
    for (Index doubling = 0, done = 0; doubling <= most_doublings; ++doubling) {
      const Index paths = noisy ? options_.paths << doubling : 1;
      keep_ = doubling > 0 ? 0 : 256 / static_cast<double>(paths * count);
      for (Index first = done * count; first < paths * count; first += lanes<T>) {
        const auto start = [&](Index lane) { return (first + lane) / (paths - done) % count; };
        for (Index i = 0; i < starts.rows(); ++i)
          pass_.x[i] = pack_of<T>([&](Index lane) { return starts(i, start(lane)); });
        for (Index lane = 0; lane < lanes<T>; ++lane)
          paths_.streams[lane] = random.branch(first + lane);
        const P gaps = simulate();
        for (Index lane = 0; lane < std::min(lanes<T>, paths * count - first); ++lane)
          sums[start(lane)] += gaps[lane], squares[start(lane)] += gaps[lane] * gaps[lane];
      }
      const auto n = static_cast<double>(done = paths);
      const double signal = (sums / n).squaredNorm() / static_cast<double>(count);
      const double noise = noisy ? std::abs(squares.mean() / n - signal) / (n - 1) : 0;
      gap_.size = std::sqrt(signal + noise);
      const double most = tolerance * tolerance;
      bool unsure = signal + noise > most && signal - 2 * noise < most;
      gap_.least.resize(count);
      for (Index s = 0; s < count; ++s) {
        const double mean = std::abs(sums[s] / n);
        const double error =
            noisy ? std::sqrt(std::abs(squares[s] / n - mean * mean) / (n - 1)) : 0;
        gap_.least[s] = std::max(0.0, mean - 2 * error - tolerance / 100);
        if (s >= extremes) continue;
        if (mean > gap_.size) gap_.size = mean;
        unsure = unsure || (mean > tolerance && mean - 2 * error < tolerance && signal < most);
      }
      if (!unsure || context_.work > most_work) break;
    }
    gap_.visited = Eigen::Map<Points>(seen_.data(), starts.rows(), seen_.size() / starts.rows());
    return gap_;
  }

 private:
  /// The error of Euler's steps only shifts where residuals are sampled. A state that moves much
  /// faster than rho has long forgotten its start after `own_steps`, so from then on the
  /// discounting runs ahead of it.
  P simulate() {
    constexpr Index own_steps = 1500, most_steps = 20'000;
    constexpr double longest_step = 0.04, least_step = 0.01, least_horizon = 4;  // in rho t
    const double pace = model_.pace();
    P gap = 0, rest = 0, time = 0, weight = 0;
    constexpr T huge = std::numeric_limits<T>::max();
    Mask<T> goes = time == 0;
    Buffer<P> last;
    P care = 1;  // shortens the steps after one that overshot to where the formulas break down
    for (Index step = 0; step < most_steps; ++step) {
      heed(context_.stop);
      pass_.forward(function_.weights.data(), pass_.felt[0]);
      const Mask<T> lost = goes && !(abs(pass_.residual) < huge) && care > 1e-4;
      care = select(lost, care * 0.25, min(1, care * 1.5));
      if (step > 0 && any(lost)) {
        for (Index i = 0; i < last.size(); ++i) pass_.x[i] = select(lost, last[i], pass_.x[i]);
        pass_.forward(function_.weights.data(), pass_.felt[0]);
      }
      last = pass_.x;
      gap_.leaks = std::max(gap_.leaks, pass_.leaks());
      const P value = pass_.value(), size = size_at(value);
      if (step == 0) weight = size / pass_.yardstick();
      rest = select(goes, weight * (value - select(pass_.ended, pass_.end_value, 0)) / size, rest);
      goes = goes && !pass_.ended && time < options_.horizon && abs(rest) < huge &&
             (time < least_horizon || abs(rest) > tolerance_ / 100);
      if (!any(goes) || gap_.leaks >= 0) break;

      P lean = 0, fade = model_.discount + pass_.by_place[0];
      if (leans_) {
        P variance = 0;
        for (Index k = 0; k < model_.shape.shocks; ++k)
          variance += pass_.here().slope(k) * pass_.here().slope(k);
        const P share = floor_ / size;
        lean = value / size / size;
        fade -= lean * pass_.here().generator() + variance / size / size * share * share * 0.5;
      }
      const P most = min((time * 0.5 + 1) * (longest_step / pace), 0.25 / abs(fade));
      P dt = min(most, paths_.longest_step(0.25)) * care;
      const P clock =
          select(goes, step < own_steps ? dt : min(most, max(dt, least_step / pace)), 0);
      if (model_.shape.timed) dt = clock;
      const P half_faded = exp(fade * clock * -0.5);
      gap += select(goes, weight * half_faded * clock * pass_.residual / size, 0);
      weight *= half_faded * half_faded;
      time += clock * pace;
      note(clock * pace * exp(time * -0.5));
      weight *= size_at(paths_.move(select(goes, dt, 0), lean)) / size;
    }
    return gap + rest;
  }

  P size_at(P value) const { return leans_ ? sqrt(value * value + floor_ * floor_) : 1; }

  void note(P chance) {
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      if (!(sampling_.uniform() < keep_ * chance[lane])) continue;
      for (const P& x : pass_.x) seen_.push_back(x[lane]);
    }
  }

  Context<T>& context_;
  const AnyModel<T>& model_;
  const SolveOptions& options_;
  const ValueFunction& function_;
  BellmanPass<T>& pass_;
  Paths<T> paths_;
  bool leans_;  // not at barriers, whose pushes would need weights of their own
  double floor_ = 0, tolerance_ = 0, keep_ = 0;
  Random sampling_;
  Buffer<double> seen_;
  Gap gap_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

// Fits a value function to its equation at fixed points, by Levenberg-Marquardt.
//
// Each point's error is  e = weight (residual + hurry (V - before)),  which is one implicit
// step in time for hurry = 1 / dt. Beyond a knee the loss grows like |e| and not like e^2, so that
// a kink which cannot be fitted does not spoil the fit elsewhere.
#pragma once

#include <manynets/control/survey.hpp>
#include <manynets/equations/damped_solver.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

struct Targets {
  Points points;
  Eigen::VectorXd weights{}, before{};
  double hurry = 0, knee = 1;
  bool values_only = false;  // leaves the residual out
};

template <Real T>
class Collocation {
  using P = Pack<T>;
  using Vector = Eigen::VectorXd;

 public:
  Index iterations = 0;  // over all calls

  Collocation(Context<T>& context, BellmanPass<T>& pass, ValueFunction& function)
      : context_(context),
        pass_(pass),
        values_(context, function, 0),
        weights_(function.weights),
        row_(weights_.size()),
        bias_(function.net.parameters - 1) {}

  /// Goes on until the loss has fallen by `factor`, or `most` times. Returns what is left of it.
  double fit(const Targets& targets, Index most, double factor) {
    Vector weights = Eigen::Map<Vector>(weights_.data(), weights_.size());
    const double first = evaluate(targets, weights, r_, true);
    double loss = first;
    for (Index i = 0; i < most && loss > factor * first; ++i, ++iterations) {
      heed(context_.stop);
      if (i > 0) evaluate(targets, weights, r_, true);
      const double size = solver_.prepare(jacobian_, r_);
      const auto n = static_cast<double>(r_.size()), p = static_cast<double>(weights.size());
      context_.work += n * p * (0.04 * std::min(n, p) + 4);
      context_.samples += r_.size();
      if (!(size > 0) || !std::isfinite(size) || !descend(targets, size, weights, loss)) break;
    }
    std::copy_n(weights.data(), weights.size(), weights_.data());
    return first > 0 ? loss / first : 0;
  }

  /// Frees the matrices, between calls that may be far apart.
  void rest() { jacobian_ = {}, solver_ = {}; }

 private:
  /// Raises the damping until a step lowers the loss. The loss's valleys are curved, so each step
  /// is followed by others that take back what the linear model did not foresee. They reuse its
  /// factors, and let it be several times as long.
  bool descend(const Targets& targets, double size, Vector& weights, double& loss) {
    constexpr int corrections = 2;
    // A time step leaves V free near the ends of the points, and less damping would let it wander.
    const double least_damping = targets.hurry > 0 ? 1e-8 : 1e-15;
    for (int raise = 3; raise < 10'000; damping_ *= raise, raise *= 2) {
      const auto side = static_cast<double>(std::min(r_.size(), weights.size()));
      context_.work += side * side * (0.02 * side + 2);
      if (!solver_.solve(damping_ * size, step_)) continue;
      const Vector foreseen = r_ - solver_.change(step_);
      step_[bias_] *= cheapness;
      Vector best = weights - step_;
      double least = evaluate(targets, best, trial_, false);
      const double hoped = loss - foreseen.squaredNorm();
      for (int i = 0; i < corrections && loss - least < 0.9 * hoped && std::isfinite(least); ++i) {
        solver_.solve_for(trial_ - foreseen, step_);
        step_[bias_] *= cheapness;
        const Vector corrected = best - step_;
        const double after = evaluate(targets, corrected, trial_, false);
        if (!(after < least)) break;
        best = corrected, least = after;
      }
      if (!(least < loss)) continue;
      const double gain = (loss - least) / hoped;
      damping_ = std::max(least_damping, damping_ * (gain > 0.7 ? 0.3 : gain > 0.3 ? 0.8 : 1.5));
      weights = best, loss = least;
      return true;
    }
    damping_ = first_damping;
    return false;
  }

  double evaluate(const Targets& t, const Vector& weights, Vector& r, bool with_jacobian) {
    r.resize(t.points.cols());
    if (with_jacobian) jacobian_.resize(r.size(), weights.size());
    each_pack(t.points, pass_.x, [&](Index first, Index count) {
      if (t.values_only) {
        values_.forward(weights.data(), pass_.x.data(), nullptr, nullptr);
      } else {
        pass_.forward(weights.data(), with_jacobian);
      }
      const P weight = P::load(&t.weights[first], count);
      const P value = t.values_only ? values_.value() : pass_.value();
      const P moved = value - P::load(&t.before[first], count);
      const P error = weight * ((t.values_only ? 0 : pass_.residual) + moved * t.hurry);
      const P bend = sqrt(error * error / (t.knee * t.knee) + 1), shrink = sqrt(2 / (bend + 1));
      (error * shrink).store(&r[first], count);
      if (!with_jacobian) return;
      const P slope = weight / (bend * shrink);
      if (t.values_only) {
        values_.by_value() = slope * t.hurry;
        values_.backward(weights.data(), row_.data(), false);
      } else {
        pass_.backward(weights.data(), slope, slope * t.hurry, row_.data(), false);
      }
      row_[bias_] *= cheapness;
      for (Index p = 0; p < row_.size(); ++p)
        select(abs(row_[p]) < 1e100, row_[p], 0).store(&jacobian_(first, p), count);
    });
    return r.squaredNorm();
  }

  /// Damping favours small steps. The output's bias is damped less, so that a change of V's level
  /// is not spread over the units, where it would bend V beyond the points.
  static constexpr double cheapness = 30;
  static constexpr double first_damping = 1e-6;

  Context<T>& context_;
  BellmanPass<T>& pass_;
  ValuePass<T> values_;
  Buffer<double>& weights_;
  Buffer<P> row_;
  Index bias_;  // the last layer's
  Eigen::MatrixXd jacobian_;
  Vector r_, trial_, step_;
  DampedSolver<T> solver_;
  double damping_ = first_damping;  // as a share of the mean of the Gram matrix's diagonal
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

// Implicit steps back in time from the guess. An HJB equation on a box has many solutions, and the
// true one is the limit of ever longer horizons, which these steps follow.
#pragma once

#include <manynets/control/attempt.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// How far each point lies inside one side of them all, in twentieths of the box. It is empty
/// unless the policy drives the state out through that side. Sides 2 i and 2 i + 1 are those of
/// state i.
template <Real T>
Eigen::ArrayXd depths_from_exit(const Setting<T>& setting, const Points& points, const Survey& s,
                                Index side) {
  const Index i = side / 2;
  if (!setting.domain.steered[i] || s.size() == 0) return {};
  const double inwards = side % 2 == 0 ? 1 : -1;
  const double end = inwards > 0 ? points.row(i).minCoeff() : points.row(i).maxCoeff();
  if (end == setting.model.limits[i].lowest || end == setting.model.limits[i].highest) return {};
  const Eigen::ArrayXd depths =
      (points.row(i).array() - end) * (20 * inwards / setting.domain.span(i));
  const Index leaving = (depths < 1 && s.drift.col(i).array() * inwards < 0).count();
  return 4 * leaving > (depths < 1).count() ? depths : Eigen::ArrayXd();
}

template <Real T>
class March {
 public:
  /// `stride` is the relative change of V or the policy that a step should make.
  March(Attempt<T>& attempt, double stride)
      : attempt_(attempt), setting_(attempt.setting), stride_(stride) {
    attempt.surveyor.calibrate();
  }

  /// Takes a first step, and returns the share of its loss that is left.
  double try_step() {
    Survey before;
    return attempt_.collocation.fit(attempt_.targets(attempt_.sample(), first_step(), before), 5,
                                    1e-7);
  }

  /// A step that changes much more than the stride is taken again, but shorter. Steps grow while
  /// they change less and are fitted well, up to the last one's length. `fixed` steps do neither.
  void run(bool fenced, std::optional<Count> fixed, double most_work) {
    constexpr double long_enough = 8;  // in rho t
    const SolveOptions& options = setting_.options;
    double step = options.first_step.value_or(first_step()), elapsed = 0;
    const double shortest = step / 50;
    for (Index tries = 0; tries < (fixed ? Index{*fixed} : 1000); ++tries) {
      if (fixed) step = fixed_step(options, tries, *fixed);
      const bool hurried = setting_.context.work > most_work;
      const Buffer<double> kept = attempt_.function.weights;
      Survey before;
      Targets t = attempt_.targets(attempt_.sample(), step, before);
      const bool pushed = fenced && elapsed < 2 && attempt_.time_steps < 40 && fence(t, before);
      double left = attempt_.collocation.fit(t, 4, 1e-3);
      if (left > 0.03 && !hurried && setting_.domain.moving() <= 2)
        left *= attempt_.collocation.fit(t, 8, 0.01 / left);
      const double change = change_since(before, t.points) / stride_;
      if (!fixed && !(change < 3) && step > shortest && !hurried) {
        attempt_.function.weights = kept;
        step /= 4;
        continue;
      }
      ++attempt_.time_steps;
      attempt_.surveyor.calibrate();
      elapsed += step;
      if (!fixed && step >= options.last_step && (elapsed >= long_enough || change < 0.01)) break;
      const double most_growth = pushed ? 1 : left > 0.1 ? 1.5 : 2;
      step *= hurried ? 2 : std::clamp(1 / change, 0.5, most_growth);
      step = std::min(options.last_step, std::max(shortest, step));
    }
  }

 private:
  double first_step() {
    const Survey s = attempt_.surveyor.survey(setting_.domain.few(128));
    const double rate = quantile(s.residual.cwiseAbs().cwiseQuotient(s.yardstick), 0.9);
    return std::clamp(stride_ * setting_.model.pace() / rate, 1e-3, 0.1);
  }

  /// Where the policy drives a state out through a side of the points, nothing there says what the
  /// state would meet, and V can settle on borrowing without end. This lowers V towards such a
  /// side, by enough to turn the policy by half a stride. Returns whether there was one.
  bool fence(Targets& t, const Survey& s) const {
    bool pushed = false;
    for (Index side = 0; side < 2 * s.drift.cols(); ++side) {
      const Eigen::ArrayXd depths = depths_from_exit(setting_, t.points, s, side);
      for (Index j = 0; j < depths.size(); ++j) {
        const double cost = s.policy_slack[j] * stride_ / (2 * setting_.tolerances.policy);
        if (std::isfinite(cost)) t.before[j] -= cost * std::exp(-depths[j]) / t.hurry;
        pushed = true;
      }
    }
    return pushed;
  }

  /// The relative change that all but a few points stay within. V's counts half.
  double change_since(const Survey& before, const Points& where) {
    const Survey now = attempt_.surveyor.survey(where);
    Eigen::VectorXd changes(now.size());
    for (Index j = 0; j < now.size(); ++j) {
      double change = std::abs(now.value[j] - before.value[j]) /
                      (2 * std::max(now.yardstick[j], before.yardstick[j]));
      for (Index c = 0; c < now.policy.cols(); ++c) {
        const double size = std::max(now.size_of_control(j, c), before.size_of_control(j, c));
        change = std::max(change, std::abs(now.policy(j, c) - before.policy(j, c)) / size);
      }
      changes[j] = change / attempt_.looseness(&where(0, j));
    }
    return quantile(changes, 0.97);
  }

  Attempt<T>& attempt_;
  const Setting<T>& setting_;
  double stride_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

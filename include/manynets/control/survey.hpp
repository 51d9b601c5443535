// A value function at many points, and how large its residual may be at each.
//
// A residual r moves V by about r / rho. It moves V's slope by about r / speed, where the speed is
// that at which the state leaves the place, and the policy follows the slope. So near a steady
// state, or a limit at which the state comes to rest, a tiny residual can hide a large error in the
// policy. The *slack* of a point is the residual at which either error would reach its tolerance.
#pragma once

#include <manynets/control/domain.hpp>
#include <manynets/control/options.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// The value below which this share of the numbers lies. NaN counts as infinity.
inline double quantile(Eigen::VectorXd numbers, double share) {
  if (numbers.size() == 0) return 0;
  for (double& x : numbers) x = std::isnan(x) ? std::numeric_limits<double>::infinity() : x;
  double* at = numbers.data() + static_cast<Index>(share * static_cast<double>(numbers.size() - 1));
  std::nth_element(numbers.data(), at, numbers.data() + numbers.size());
  return *at;
}

/// An entry for each point.
struct Survey {
  Eigen::VectorXd value, residual, unit, yardstick, stopped, breach, slack, policy_slack;
  Eigen::MatrixXd policy;  // a column for each control
  Eigen::MatrixXd drift;   // a column for each state
  Eigen::VectorXd floors;  // a control's errors are relative to itself, or to this if it is more
  Index leaks = -1;        // as `BellmanPass::leaks`
  double least_rate = 0;   // of a jump or a switch, if one is below 0

  Index size() const { return value.size(); }
  Eigen::VectorXd ratios() const { return residual.cwiseAbs().cwiseQuotient(slack); }
  double size_of_control(Index j, Index c) const {
    return std::max(floors[c], std::abs(policy(j, c)));
  }
};

template <Real T>
class Surveyor {
  using P = Pack<T>;

 public:
  Surveyor(Context<T>& context, const Domain<T>& domain, const Tolerances& tolerances,
           ValueFunction& function)
      : model_(*context.model),
        domain_(domain),
        tolerances_(tolerances),
        function_(function),
        pass_(context, function),
        floors_(Eigen::VectorXd::Zero(model_.shape.controls)),
        free_(model_.shape.controls),
        nudged_(free_.size()),
        motion_(2 * pass_.motion.size()),
        speeds_(pass_.x.size()) {}

  BellmanPass<T>& pass() { return pass_; }

  /// Measures V and the controls anew, for the floors under their sizes. Finds the felt partials.
  void calibrate() {
    const Survey s = survey(domain_.few(128));
    const bool relative = function_.form.exponential && function_.form.unit == Form::guess;
    const Eigen::VectorXd size = s.value.cwiseQuotient(s.unit);
    const Eigen::VectorXd misfit = s.residual.cwiseQuotient(s.unit) / model_.pace();
    const double left = finite_quantile(misfit, finite_quantile(size, 1) > 0 ? 0.5 : 1);
    function_.form.floor = model_.shape.stops      ? 0.3 * finite_quantile(size, 0.9)
                           : relative              ? 0
                           : crosses_zero(s.value) ? 0.2 * finite_quantile(size, 0.5)
                                                   : 0.02 * finite_quantile(size, 0.5);
    if (!relative) function_.form.floor = std::max(function_.form.floor, 0.02 * left);
    if (!relative && function_.form.floor == 0)
      function_.form.floor = std::max(0.2 * finite_quantile(size, 1), 1e-100);
    for (Index c = 0; c < floors_.size(); ++c) {
      const Eigen::VectorXd a = s.policy.col(c);
      floors_[c] = crosses_zero(a) ? finite_quantile(a, 0.7) : 0.1 * finite_quantile(a, 0.5);
      if (floors_[c] == 0) floors_[c] = std::max(finite_quantile(a, 1), 1e-100);
    }
    if (model_.shape.controls > 0) find_felt();
  }

  /// The slacks are found only for a `hurry`, which is 1 / dt in a time step and otherwise 0.
  Survey survey(const Points& points, std::optional<double> hurry = {}) {
    const Eigen::VectorXd zeros = Eigen::VectorXd::Zero(points.cols());
    Survey s{zeros,
             zeros,
             zeros,
             zeros,
             zeros,
             zeros,
             zeros,
             zeros,
             Eigen::MatrixXd(points.cols(), floors_.size()),
             Eigen::MatrixXd(points.cols(), model_.shape.states),
             floors_};
    each_pack(points, pass_.x, [&](Index first, Index count) {
      pass_.forward(function_.weights.data());
      const P yardstick = pass_.yardstick();
      pass_.value().store(&s.value[first], count);
      pass_.residual.store(&s.residual[first], count);
      pass_.here().unit().store(&s.unit[first], count);
      yardstick.store(&s.yardstick[first], count);
      select(pass_.stopped, 1, 0).store(&s.stopped[first], count);
      for (Index c = 0; c < floors_.size(); ++c)
        pass_.controls[c].store(&s.policy(first, c), count);
      for (Index i = 0; i < s.drift.cols(); ++i) pass_.drift(i).store(&s.drift(first, i), count);
      (pass_.breach / yardstick).store(&s.breach[first], count);
      s.leaks = std::max(s.leaks, pass_.leaks());
      for (const auto& jump : pass_.jumps) {
        for (Index lane = 0; lane < count; ++lane)
          s.least_rate = std::min<double>(s.least_rate, jump.rate[lane]);
      }
      if (!hurry) return;
      const double rate = model_.pace() + *hurry;
      const P of_policy = min(policy_slack(rate), boundary_slack(*hurry));
      of_policy.store(&s.policy_slack[first], count);
      min(of_policy, yardstick * (rate * tolerances_.value)).store(&s.slack[first], count);
    });
    return s;
  }

 private:
  static bool crosses_zero(const Eigen::VectorXd& x) {
    return !(x.array() > 0).all() && !(x.array() < 0).all();
  }

  /// Of the sizes of those that are finite.
  static double finite_quantile(Eigen::VectorXd x, double share) {
    Index count = 0;
    for (const double each : x) {
      if (std::isfinite(each)) x[count++] = std::abs(each);
    }
    return quantile(x.head(count), share);
  }

  void find_felt() {
    Buffer<std::uint8_t> found(pass_.felt.size());
    found[0] = model_.shape.recursive;
    for (const Partial& partial : model_.shape.partials) pass_.felt[partial.place] = 1;
    each_pack(domain_.core.leftCols(32), pass_.x, [&](Index /*first*/, Index /*count*/) {
      pass_.forward(function_.weights.data(), true);
      for (Index p = 0; p < found.size(); ++p)
        found[p] |= any(abs(pass_.by_place[p] * pass_.v[p]) > pass_.flows * 1e-3);
    });
    pass_.felt = found;
  }

  /// The distance along a coordinate from the nearest edge that does not reflect.
  P from_edge(Index i) const {
    P least = std::numeric_limits<T>::infinity();
    for (const auto& [coordinate, at, inwards] : domain_.edges) {
      if (coordinate == i && !model_.limits[i].reflects) least = min(least, abs(pass_.x[i] - at));
    }
    return least;
  }

  /// The shortest wave of error that has to be reckoned with, along a coordinate.
  P length(Index i) const {
    const P shortest = min(0.05 * domain_.span(i), from_edge(i));
    return domain_.is_scale(i) ? min(shortest, max(domain_.low[i], pass_.x[i]) * 0.2) : shortest;
  }

  /// A stopping boundary may shift by the policy's tolerance, in eighths of the box.
  P boundary_slack(double hurry) const {
    const P none = std::numeric_limits<T>::infinity();
    if (!model_.shape.stops || hurry > 0) return none;
    P width = 0;  // of the layer
    for (Index i = 0; i < model_.shape.states; ++i) {
      const double rate = pass_.stopping_rate();
      width += (sqrt(pass_.variance(i) / (2 * rate)) + abs(pass_.drift(i)) / rate) *
               (8 / domain_.span(i));
    }
    const P least = pass_.yardstick() * (model_.pace() * tolerances_.value * 0.03);
    return select(pass_.blur > 0, max(least, pass_.blur * tolerances_.policy / width), none);
  }

  P policy_slack(double rate) {
    P least = std::numeric_limits<T>::infinity();
    if (free_.empty()) return least;
    const P* x = pass_.x.data();
    P* v = pass_.v.data();
    P mixing = rate;  // the rate at which an error is evened out over the whole box
    for (Index i = 0; i < model_.shape.states; ++i) {
      speeds_[i] = abs(pass_.drift(i)) + sqrt(pass_.variance(i) * rate);
      mixing += speeds_[i] / domain_.span(i);
    }
    P* changed = motion_.data() + pass_.motion.size();
    model_.policy(x, v, false, free_.data());
    model_.motion(x, free_.data(), motion_.data());
    for (const auto& [place, i, j] : model_.shape.partials) {
      const P kept = v[place], change = pass_.nudge(place);
      v[place] += change;
      model_.policy(x, v, false, nudged_.data());
      v[place] = kept;
      P response = 0;
      for (Index c = 0; c < free_.size(); ++c)
        response = max(abs(nudged_[c] - free_[c]) / max(floors_[c], abs(free_[c])), response);
      if (!any(response > 0)) continue;
      const P allowed = change * tolerances_.policy / response;  // of this partial
      P slack = allowed * rate;
      if (i >= 0 && j < 0) {
        // Where the state rests, the policy's error itself sets it moving. Beside an edge the
        // residuals on it and next to it add up, so each gets a smaller part.
        model_.motion(x, nudged_.data(), changed);
        const P stirred = abs(changed[i] - motion_[i]) * (allowed / change);
        slack = allowed * (speeds_[i] + mixing * length(i) +
                           stirred * select(from_edge(i) < 0.02 * domain_.span(i), 0.2, 0.5));
      } else if (i >= 0) {
        slack = allowed * (sqrt(pass_.variance(i) * pass_.variance(j)) * 0.5 +
                           (abs(pass_.drift(i)) + mixing * length(i)) * length(j));
      }
      least = select(slack < least && slack > 0 && !pass_.stopped, slack, least);
    }
    return least;
  }

  const AnyModel<T>& model_;
  const Domain<T>& domain_;
  const Tolerances& tolerances_;
  ValueFunction& function_;
  BellmanPass<T> pass_;
  Eigen::VectorXd floors_;
  Buffer<P> free_, nudged_, motion_, speeds_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

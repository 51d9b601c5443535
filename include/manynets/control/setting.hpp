// What all attempts at one model share: its points, its tolerances and its guess.
#pragma once

#include <manynets/control/survey.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

template <Real T>
class Setting {
 public:
  Context<T>& context;
  const AnyModel<T>& model;
  const SolveOptions& options;
  const Tolerances tolerances;
  Domain<T> domain;
  ValueFunction guess;
  Surveyor<T> of_guess;
  Survey at_guess;  // on `domain.few(256)`

  /// The context's model must be bound to this position.
  Setting(Context<T>& own, const SolveOptions& given, Index position, const Architecture& net,
          Random random)
      : context(own),
        model(*own.model),
        options(given),
        tolerances(given, position),
        domain(model, random.branch(0)),
        guess(plain_form(model.shape, model.horizon), net),
        of_guess(context, domain, tolerances, guess) {
    if (!model.shape.has_unit) guess.form.unit = Form::one;  // the guess may be 0
    of_guess.calibrate();
    for (const double misfit : misfits(of_guess.survey(domain.few(256)))) {
      if (std::isfinite(misfit)) worst_misfit_ = std::max(worst_misfit_, misfit);
    }
    for (Index i = 0; i < model.shape.states; ++i) {
      const Limits& limit = model.limits[i];
      const double within =
          (limit.reflects || model.shape.has_at_limit ? 0.1 : 0.005) * domain.span(i);
      if (domain.low[i] - limit.lowest <= within) try_edge({i, limit.lowest, 1});
      if (limit.highest - domain.high[i] <= within) try_edge({i, limit.highest, -1});
    }
    of_guess.calibrate();
    at_guess = of_guess.survey(domain.few(256));
  }

  /// Points outside the sampler's box, by up to `reach` times its sides, and those that paths have
  /// visited. The formulas may break down out there, so each must hold twice as far out too.
  Points outer_points(double reach, Random& random) {
    Points points = domain.beyond(reach > 0 ? 1024 : 0, reach, random);
    Points further = points;
    for (Index j = 0; j < further.cols(); ++j) {
      for (Index i = 0; i < further.rows(); ++i) further(i, j) = domain.further(i, further(i, j));
      domain.stop_at_edges(&further(0, j));
    }
    const Eigen::VectorXd here = misfits(of_guess.survey(points));
    const Eigen::VectorXd there = misfits(of_guess.survey(further));
    points = those_of(points, [&](Index j) {
      return tame(here[j]) && std::isfinite(there[j]) && within_limits(&further(0, j));
    });
    append(points, domain.visited);
    return points;
  }

  /// Takes note of where paths went.
  void visit(const Points& seen) {
    const Eigen::VectorXd misfit = misfits(of_guess.survey(seen));
    const Points kept = those_of(seen, [&](Index j) {
      const double excess = domain.excess(&seen(0, j));
      return excess > 0 && excess < 2 && tame(misfit[j]);
    });
    for (Index j = 0; j < kept.cols(); ++j) {
      for (Index i = 0; i < model.shape.states; ++i) {
        const Limits& limit = model.limits[i];
        const double close = limit.reflects ? 0.05 * domain.span(i) : 0;
        if (kept(i, j) <= limit.lowest + close) domain.add_edge({i, limit.lowest, 1});
        if (kept(i, j) >= limit.highest - close) domain.add_edge({i, limit.highest, -1});
      }
    }
    append(domain.visited, kept);
  }

 private:
  static Eigen::VectorXd misfits(const Survey& s) {
    return s.residual.cwiseAbs().cwiseQuotient(s.yardstick);
  }

  /// Whether the guess is not much worse at a point than in the box.
  bool tame(double misfit) const {
    return model.shape.has_guess ? misfit <= 30 * std::max(worst_misfit_, model.pace())
                                 : std::isfinite(misfit);
  }

  bool within_limits(const double* x) const {
    for (Index i = 0; i < model.limits.size(); ++i) {
      if (x[i] < model.limits[i].lowest || x[i] > model.limits[i].highest) return false;
    }
    return true;
  }

  /// A limit may only guard a formula against a state that paths never reach.
  void try_edge(const Edge& edge) {
    Points on = domain.core.leftCols(16);
    on.row(edge.coordinate).setConstant(edge.at);
    const double misfit = quantile(misfits(of_guess.survey(on)), 0.5);
    if (model.limits[edge.coordinate].reflects || tame(misfit)) domain.add_edge(edge);
  }

  double worst_misfit_ = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

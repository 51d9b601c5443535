// One attempt at a model: a value function, the points that it is fitted on, and that fit.
#pragma once

#include <manynets/control/collocation.hpp>
#include <manynets/control/setting.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// A root mean square in which a number beyond 1 counts for its size and not for its square.
inline double score_of(const Eigen::VectorXd& ratios) {
  double sum = 0;
  for (const double x : ratios) sum += std::isfinite(x) ? std::min(x * x, x) : 1e6;
  return std::sqrt(sum / static_cast<double>(std::max<Index>(ratios.size(), 1)));
}

/// When polishing ends.
struct Goal {
  double score;  // of the residuals over their slacks
  double most_work;
  std::optional<Count> iterations;  // the caller's, which stands in place of the most work
  bool hasty = false;               // gives up soon on a fit that is poor and gains slowly
};

template <Real T>
class Attempt {
  using Vector = Eigen::VectorXd;

 public:
  Setting<T>& setting;
  ValueFunction function;
  Surveyor<T> surveyor;
  Collocation<T> collocation;
  const double reach;  // beyond the sampler's box, in its sides
  Points points;       // of the stationary equation
  Index time_steps = 0;
  bool stalled = false;  // more polishing would not help

  Attempt(Setting<T>& shared, ValueFunction start, double beyond, Random random)
      : setting(shared),
        function(std::move(start)),
        surveyor(setting.context, setting.domain, setting.tolerances, function),
        collocation(setting.context, surveyor.pass(), function),
        reach(beyond),
        domain_(setting.domain),
        random_(random),
        outer_(setting.outer_points(reach, random_)),
        count_(first_count()) {}

  /// Goes on from another attempt, with more inputs.
  Attempt(const Attempt& other, ValueFunction start)
      : Attempt(other.setting, std::move(start), other.reach, other.random_) {
    points = other.points, trial_ = other.trial_;
    time_steps = other.time_steps, polished_ = other.polished_;
    collocation.iterations = other.collocation.iterations;
  }

  /// Fresh points: the sampler's, and some at the edges and outside the box.
  Points sample(double share = 1) {
    const auto count = static_cast<Index>(share * static_cast<double>(count_));
    Points all = domain_.draw(count, random_);
    append(all, domain_.at_edges(count / 3, random_));
    append(all, domain_.some_of(outer_, std::min(outer_.cols(), count / 2), random_));
    return all;
  }

  /// A point outside the box matters only through the paths that reach it.
  double looseness(const double* x) const { return 1 + 8 * domain_.excess(x); }

  /// For a time step of this length in rho dt, or for the stationary equation if that is 0. Points
  /// at which the formulas break down are left out, and `s` gets the survey of the others.
  Targets targets(const Points& where, double step, Survey& s) {
    Targets t{.points = where, .hurry = step > 0 ? setting.model.pace() / step : 0};
    s = surveyor.survey(where, t.hurry);
    const Vector all = s.ratios();
    if (!all.allFinite()) {
      t.points = those_of(where, [&](Index j) { return std::isfinite(all[j]); });
      s = surveyor.survey(t.points, t.hurry);
    }
    t.before = s.value;
    t.weights = s.slack;
    for (Index j = 0; j < s.size(); ++j)
      t.weights[j] = 1 / (s.slack[j] * looseness(&t.points(0, j)));
    t.knee = std::max(1.0, 3 * quantile(s.residual.cwiseAbs().cwiseProduct(t.weights), 0.7));
    return t;
  }

  /// For a form that does not start as the guess.
  void imitate_guess() {
    Targets t{.points = sample(2), .hurry = 1, .values_only = true};
    t.before = setting.of_guess.survey(t.points).value;
    t.weights = Vector::Constant(t.before.size(), 1 / t.before.cwiseAbs().maxCoeff());
    collocation.fit(t, 12, 1e-4);
  }

  /// Fits the stationary equation in rounds, and adds points where fresh ones show it to be off.
  void polish(const Goal& goal) {
    constexpr Index round = 15;  // iterations
    if (points.cols() == 0) points = sample(), trial_ = sample(3);
    std::vector<double> scores;  // the best so far, after each round
    Buffer<double> best = function.weights;
    while (true) {
      surveyor.calibrate();
      const Vector seen = ratios(trial_);
      const double score = score_of(seen), worst = quantile(seen, 1);
      if (scores.empty() || score < 1.2 * scores.back()) best = function.weights;
      scores.push_back(scores.empty() ? score : std::min(score, scores.back()));
      const auto slower_than = [&](double factor, std::size_t rounds) {
        return scores.size() > rounds &&
               scores.back() > factor * scores[scores.size() - 1 - rounds];
      };
      const Index left = goal.iterations ? *goal.iterations - polished_ : round;
      stalled = left <= 0 || score < 1e-6 || slower_than(0.9, 5) ||
                (goal.hasty && worst > 0.3 && slower_than(0.6, 3));
      const bool reached = score < goal.score && worst < 10 * goal.score;
      const bool will_do = worst < std::min(0.3, 100 * goal.score) && slower_than(0.6, 2);
      if (stalled || reached || will_do ||
          (!goal.iterations && setting.context.work > goal.most_work))
        break;

      if (polished_ > 0) add_points(score);
      Survey before;
      const Index done = collocation.iterations;
      collocation.fit(targets(points, 0, before), std::min(left, round), 1e-3);
      polished_ += std::max<Index>(collocation.iterations - done, 1);
    }
    function.weights = best;
    collocation.rest();
  }

  /// The point of the box around which most of the loss lies, if there is one.
  std::optional<Vector> trouble() {
    const Points fresh = domain_.draw(2048, random_);
    const Vector seen = ratios(fresh).cwiseMin(1e3);
    Index worst = 0;
    if (!seen.allFinite() || seen.maxCoeff(&worst) < 0.3) return {};
    Vector centre = Vector::Zero(fresh.rows());
    double within = 0;
    for (Index j = 0; j < fresh.cols(); ++j) {
      bool close = true;
      for (Index i = 0; i < setting.model.shape.states; ++i)
        close = close && (!domain_.moves[i] ||
                          std::abs(fresh(i, j) - fresh(i, worst)) < 0.05 * domain_.span(i));
      if (close) within += seen[j] * seen[j], centre += seen[j] * seen[j] * fresh.col(j);
    }
    return within > 0.4 * seen.squaredNorm() ? std::optional<Vector>(centre / within)
                                             : std::nullopt;
  }

 private:
  /// Enough points to start with. In many states they must outnumber the weights.
  Index first_count() const {
    const ModelShape& shape = setting.model.shape;
    Index levels = shape.regimes;  // of the discrete states
    for (Index i = 0; i < shape.states; ++i) {
      if (!domain_.moves[i] && domain_.high[i] > domain_.low[i]) levels = 2 * shape.regimes;
    }
    if (domain_.moving() <= 1) return 64 * levels;
    return domain_.moving() == 2 ? 96 * (1 + levels) : 3 * function.weights.size() / 2;
  }

  Vector ratios(const Points& where) {
    Vector all = surveyor.survey(where, 0).ratios();
    for (Index j = 0; j < all.size(); ++j) all[j] /= looseness(&where(0, j));
    return all;
  }

  /// Adds the worst of some fresh points and of the worst points' neighbours. Adds plain ones too
  /// if the fit is much better on its own points than its `score` on others.
  void add_points(double score) {
    const Vector own = ratios(points);
    const double worst = quantile(own, 0.95);
    Points fresh = sample(2);
    append(fresh, domain_.around(those_of(points, [&](Index j) { return own[j] >= worst; }), count_,
                                 random_));
    const Vector found = ratios(fresh);
    const double bar = std::max(1.5 * worst, quantile(found, 0.97));
    if (points.cols() > 3 * std::max({function.weights.size(), count_, setting.model.batch}))
      points = those_of(points, [&](Index /*j*/) { return random_.uniform() < 0.8; });
    append(points, those_of(fresh, [&](Index j) { return !(found[j] < bar); }));
    if (score > 2 * score_of(own)) append(points, sample(0.25));
  }

  const Domain<T>& domain_;
  Random random_;
  Points outer_, trial_;  // to draw from outside the box, and to score the fit on
  Index count_, polished_ = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

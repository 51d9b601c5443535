// One attempt at a model: steps back in time from the guess, and then the stationary equation.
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

template <Real T>
class Attempt {
  using Vector = Eigen::VectorXd;

 public:
  ValueFunction function;
  Surveyor<T> surveyor;
  const double reach;  // beyond the sampler's box, in its sides
  Points points;       // of the stationary equation
  Index time_steps = 0;
  bool stalled = false;  // more of the same would not help

  Attempt(Setting<T>& setting, ValueFunction start, double beyond, Random random)
      : function(std::move(start)),
        surveyor(setting.context, setting.domain, setting.tolerances, function),
        reach(beyond),
        setting_(setting),
        domain_(setting.domain),
        random_(random),
        collocation_(setting.context, surveyor.pass(), function),
        outer_(setting.outer_points(reach, random_)),
        count_(first_count()) {}

  /// Goes on from another attempt, with more inputs.
  Attempt(const Attempt& other, ValueFunction start)
      : Attempt(other.setting_, std::move(start), other.reach, other.random_) {
    points = other.points, trial_ = other.trial_;
    time_steps = other.time_steps, polished_ = other.polished_;
    collocation_.iterations = other.iterations();
  }

  Index iterations() const { return collocation_.iterations; }

  /// The point of the box around which most of the loss lies, if there is one.
  std::optional<Vector> trouble() {
    const Points fresh = domain_.draw(2048, random_);
    const Vector seen = ratios(fresh).cwiseMin(1e3);
    if (!seen.allFinite() || seen.maxCoeff() < 0.3) return {};
    Index worst = 0;
    seen.maxCoeff(&worst);
    Vector centre = Vector::Zero(fresh.rows());
    double within = 0;
    for (Index j = 0; j < fresh.cols(); ++j) {
      bool close = true;
      for (Index i = 0; i < setting_.model.shape.states; ++i)
        close = close && (!domain_.moves[i] || std::abs(fresh(i, j) - fresh(i, worst)) < 0.05 * domain_.span(i));
      if (close) within += seen[j] * seen[j], centre += seen[j] * seen[j] * fresh.col(j);
    }
    return within > 0.4 * seen.squaredNorm() ? std::optional<Vector>(centre / within) : std::nullopt;
  }

  /// For a form that does not start as the guess.
  void imitate_guess() {
    Targets t{.points = sample(2 * count_), .hurry = 1, .values_only = true};
    t.before = setting_.of_guess.survey(t.points).value;
    t.weights = Vector::Constant(t.before.size(), 1 / t.before.cwiseAbs().maxCoeff());
    collocation_.fit(t, 12, 1e-4);
  }

  /// The share of the loss that is left after a first time step, which is then taken back.
  double try_step() {
    const Buffer<double> kept = function.weights;
    Survey before;
    surveyor.calibrate();
    const double left = collocation_.fit(targets(sample(count_), first_step(0.2), before), 5, 1e-7);
    function.weights = kept;
    collocation_.rest();
    return left;
  }

  /// A step that changes V or the policy by much more than the share `stride` is taken again, but
  /// shorter. Steps grow while they change less, up to the last one's length.
  void march(double stride, bool fenced, std::optional<Count> fixed, double most_work) {
    constexpr double long_enough = 8;  // in rho t
    static const int per_step = int(knob("PER", 4)); static const bool trace = knob("TRACE", 0) > 1;
    const SolveOptions& options = setting_.options;
    surveyor.calibrate();
    double step = options.first_step.value_or(first_step(stride)), elapsed = 0;
    const double shortest = step / 50;
    for (Index tries = 0; fixed ? tries < *fixed : tries < 1000; ++tries) {
      if (fixed) step = fixed_step(options, tries, *fixed);
      const Buffer<double> kept = function.weights;
      Survey before;
      Targets t = targets(sample(count_), step, before);
      const bool pushed = fenced && elapsed < 2 && time_steps < 40 && fence(t, before, stride);
      const double left = collocation_.fit(t, per_step, knob("LEFT", 1e-3));
      const double change = change_since(before, t.points) / stride;
      if (trace) std::printf("    step %.3g change %.2g left %.1e ratio %.2g\n", step, change, left, score_of(before.ratios())); // KNOB
      if (!fixed && !(change < 3) && step > shortest && setting_.context.work < most_work) {
        function.weights = kept;
        step /= 4;
        continue;
      }
      ++time_steps;
      surveyor.calibrate();
      elapsed += step;
      if (fixed) continue;
      if (step >= options.last_step && (elapsed >= long_enough || change < 0.01)) break;
      const bool hurried = setting_.context.work > most_work;
      step = std::min(options.last_step, std::max(shortest, step * (hurried ? 2 : std::clamp(1 / change, 0.5, pushed ? 1.0 : 2.0))));
    }
  }

  /// Fits the stationary equation in rounds, and adds points where fresh ones show it to be off.
  /// It ends once the score is below `aim`, or falls slowly, or the work is spent.
  void polish(double aim, double most_work, std::optional<Count> most_iterations, bool hasty) {
    static const int round = int(knob("ROUND", 15)); static const bool trace = knob("TRACE", 0) > 1;
    if (points.cols() == 0) points = sample(count_), trial_ = sample(3 * count_);
    std::vector<double> scores;
    Buffer<double> best = function.weights;
    double best_score = std::numeric_limits<double>::infinity();
    while (true) {
      surveyor.calibrate();
      const Vector seen = ratios(trial_);
      const double score = score_of(seen), worst = quantile(seen, 1);
      if (trace) std::printf("    polish it %ld n %ld score %.2g worst %.2g work %.2f\n", polished_, points.cols(), score, worst, setting_.context.work*1e-9); // KNOB
      if (score < 1.2 * best_score) best = function.weights;
      best_score = std::min(best_score, score);
      scores.push_back(best_score);
      const auto slower_than = [&](double factor, std::size_t rounds) {
        return scores.size() > rounds && best_score > factor * scores[scores.size() - 1 - rounds];
      };
      const Index left = most_iterations ? *most_iterations - polished_ : round;
      stalled = left <= 0 || slower_than(0.9, 5) || (hasty && worst > 0.3 && slower_than(0.6, 3)) || score < 1e-6;
      if (stalled || (score < aim && worst < 10 * aim) || (worst < 100 * aim && worst < 0.3 && slower_than(0.6, 2)) ||
          (!most_iterations && setting_.context.work > most_work))
        break;
      if (polished_ > 0) add_points(score);
      Survey before;
      const Targets t = targets(points, 0, before);
      const Index done = iterations();
      collocation_.fit(t, std::min<Index>(left, round), 1e-3);
      polished_ += std::max<Index>(iterations() - done, 1);
    }
    function.weights = best;
    collocation_.rest();
  }

 private:
  /// Enough points to start with. In many states they must outnumber the weights.
  Index first_count() const {
    const ModelShape& shape = setting_.model.shape;
    const Index moving = domain_.moving();
    Index levels = shape.regimes;  // of the discrete states
    for (Index i = 0; i < shape.states; ++i) {
      if (!domain_.moves[i] && domain_.high[i] > domain_.low[i]) levels = 2 * shape.regimes;
    }
    if (moving <= 1) return 64 * levels;
    return moving == 2 ? 96 * (1 + levels) : 3 * function.weights.size() / 2;
  }

  Points sample(Index count) {
    Points all = domain_.draw(count, random_);
    append(all, domain_.at_edges(count / 3, random_));
    append(all, domain_.some_of(outer_, std::min(outer_.cols(), count / 2), random_));
    return all;
  }

  /// A point outside the box matters only through the paths that reach it.
  double looseness(const double* x) const { static const double l = knob("LOOSE", 20); return 1 + l * domain_.excess(x); }

  Vector ratios(const Points& where) {
    Vector all = surveyor.survey(where, 0).ratios();
    for (Index j = 0; j < all.size(); ++j) all[j] /= looseness(&where(0, j));
    return all;
  }

  /// For a time step of this length in rho dt, or for the stationary equation if that is 0. Points
  /// at which the formulas break down are left out.
  Targets targets(const Points& where, double step, Survey& s) {
    Targets t{.points = where, .hurry = step > 0 ? setting_.model.pace() / step : 0};
    s = surveyor.survey(where, t.hurry);
    const Vector all = s.ratios();
    if (!all.allFinite()) {
      t.points = those_of(where, [&](Index j) { return std::isfinite(all[j]); });
      s = surveyor.survey(t.points, t.hurry);
    }
    t.before = s.value;
    t.weights = s.slack;
    for (Index j = 0; j < s.size(); ++j) t.weights[j] = 1 / (s.slack[j] * looseness(&t.points(0, j)));
    static const double knee = knob("KNEE", 1);
    t.knee = knee * std::max(1.0, 3 * quantile(s.residual.cwiseAbs().cwiseProduct(t.weights), 0.7));
    return t;
  }

  /// Where the policy drives a state out through a side of the points, nothing there says what the
  /// state would meet, and V can settle on borrowing without end. This lowers V towards such a side,
  /// by enough to turn the policy by about `stride`. Returns whether there was one.
  bool fence(Targets& t, const Survey& s, double stride) const {
    static const double push = knob("PUSH", 0.5);
    bool pushed = false;
    for (Index side = 0; side < 2 * s.drift.cols() && s.size() > 0; ++side) {
      const Index i = side / 2;
      const double inwards = side % 2 == 0 ? 1 : -1;
      const double end = inwards > 0 ? t.points.row(i).minCoeff() : t.points.row(i).maxCoeff();
      const Limits& limit = setting_.model.limits[i];
      if (!domain_.steered[i] || end == limit.lowest || end == limit.highest) continue;
      const Eigen::ArrayXd depth = (t.points.row(i).array() - end) * (inwards / (0.05 * domain_.span(i)));
      const Index leaving = (depth < 1 && s.drift.col(i).array() * inwards < 0).count();
      if (4 * leaving <= (depth < 1).count()) continue;
      pushed = true;
      for (Index j = 0; j < s.size(); ++j) {
        const double cost = s.policy_slack[j] * push * stride / setting_.tolerances.policy;
        if (std::isfinite(cost)) t.before[j] -= cost * std::exp(-depth[j]) / t.hurry;
      }
    }
    return pushed;
  }

  double first_step(double stride) {
    const Survey s = surveyor.survey(domain_.few(128));
    const double rate = quantile(s.residual.cwiseAbs().cwiseQuotient(s.yardstick), 0.9);
    return std::clamp(stride * setting_.model.pace() / rate, 1e-3, 0.1);
  }

  /// The relative change that all but a few points of the box stay within.
  double change_since(const Survey& before, const Points& where) {
    const Survey now = surveyor.survey(where);
    Vector changes = Vector::Zero(now.size());
    for (Index j = 0; j < now.size(); ++j) {
      double change = std::abs(now.value[j] - before.value[j]) /
                      (2 * std::max(now.yardstick[j], before.yardstick[j]));
      for (Index c = 0; c < now.policy.cols(); ++c) {
        const double size = std::max(now.size_of_control(j, c), before.size_of_control(j, c));
        change = std::max(change, std::abs(now.policy(j, c) - before.policy(j, c)) / size);
      }
      changes[j] = change / looseness(&where(0, j));
    }
    return quantile(changes, 0.97);
  }

  void add_points(double score) {
    const Vector own = ratios(points);
    const double worst = quantile(own, 0.95), own_score = score_of(own);
    Points fresh = sample(2 * count_);
    append(fresh, domain_.around(those_of(points, [&](Index j) { return own[j] >= worst; }), count_, random_));
    const Vector found = ratios(fresh);
    const double bar = std::max(1.5 * worst, quantile(found, 0.97));
    const Index most = std::max(3 * function.weights.size(), 3 * count_);
    if (points.cols() > most) points = those_of(points, [&](Index) { return random_.uniform() < 0.8; });
    append(points, those_of(fresh, [&](Index j) { return !(found[j] < bar); }));
    if (score > 2 * own_score) append(points, sample(count_ / 4));
  }

  Setting<T>& setting_;
  const Domain<T>& domain_;
  Random random_;
  Collocation<T> collocation_;
  Points outer_, trial_;
  Index count_, polished_ = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

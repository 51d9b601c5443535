// Checks an attempt by itself, and against another one.
#pragma once

#include <manynets/control/gap.hpp>
#include <manynets/control/kinks.hpp>
#include <manynets/control/march.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// The largest of some errors, and where it is.
struct Worst {
  double size = 0;
  Eigen::VectorXd place{};

  void note(double error, const Points& points, Index j) {
    if (std::isnan(error)) error = std::numeric_limits<double>::infinity();
    if (error > size || place.size() == 0) size = error, place = points.col(j);
  }
};

inline Flaw flaw_at(Flaw::Kind kind, const Worst& worst) {
  const Eigen::VectorXd& place = worst.place;
  Flaw flaw{.kind = kind, .value = worst.size};
  flaw.coordinates = static_cast<std::uint8_t>(std::min<Index>(place.size(), 4));
  for (Index i = 0; i < std::min<Index>(place.size(), 3); ++i)
    flaw.place[i] = static_cast<float>(place[i]);
  return flaw;
}

/// What is known of one attempt alone.
struct Findings {
  Survey seen;  // on the judge's points
  double score = 0, residual = 0;
  double gap = std::numeric_limits<double>::quiet_NaN();
  bool plausible = false;  // at most points the residual is within its slack
  bool strays = false;     // it fits its points, but fails against its simulation
  bool contained = true;   // its policy keeps the state inside the box
  Worst policy{};          // as the residual implies it
  Worst breach{};
  Flaw flaw{};
};

struct Difference {
  Worst value, policy;
  Worst above;  // by how much the second's V is the higher one
};

template <Real T>
class Judge {
 public:
  Judge(Setting<T>& setting, Random random) : setting_(setting), random_(random) {
    const Domain<T>& domain = setting.domain;
    const ModelShape& shape = setting.model.shape;
    const Eigen::MatrixXd& given = setting.options.starts;
    points_ = domain.core;
    if (shape.decides()) append(points_, domain.draw(shape.stops ? 4096 : 1024, random));
    drawn_ = points_.cols();
    append(points_, domain.at_edges(512, random));

    if (given.rows() == 0) {
      draw_starts(random);
    } else {
      starts_.setZero(points_.rows(), given.rows() * shape.regimes);
      for (Index j = 0; j < starts_.cols(); ++j) {
        for (Index i = 0; i < given.cols(); ++i) starts_(i, j) = given(j / shape.regimes, i);
        if (shape.regimes > 1) starts_(shape.regime(), j) = static_cast<double>(j % shape.regimes);
        setting.model.confine(&starts_(0, j));
      }
      append(points_, starts_);
    }
    low_ = domain.low, high_ = domain.high;
    for (Index i = 0; given.rows() > 0 && i < given.cols(); ++i)
      low_[i] = starts_.row(i).minCoeff(), high_[i] = starts_.row(i).maxCoeff();
  }

  /// Paths are simulated only for an attempt that passes the checks which cost less.
  Findings examine(Attempt<T>& attempt) {
    const Tolerances& most = setting_.tolerances;
    attempt.surveyor.calibrate();
    Findings f{.seen = attempt.surveyor.survey(points_, 0)};
    const Eigen::VectorXd ratios = f.seen.ratios();
    f.score = score_of(ratios);
    f.plausible = quantile(ratios, 0.5) < 1;
    for (Index side = 0; side < 2 * setting_.model.shape.states; ++side)
      f.contained = f.contained && depths_from_exit(setting_, points_, f.seen, side).size() == 0;

    Worst residual;
    for (Index j = 0; j < drawn_; ++j) {
      const double own = f.seen.residual[j] / (f.seen.yardstick[j] * setting_.model.pace());
      residual.note(std::abs(own), points_, j);
      f.residual += own * own / static_cast<double>(drawn_);
    }
    f.residual = std::sqrt(f.residual);
    note_errors(f, f.seen, points_);
    note_errors(f, attempt.surveyor.survey(attempt.points, 0), attempt.points);

    const bool misfits = f.policy.size > most.policy;
    if (f.seen.least_rate < -1e-3 * setting_.model.pace()) {
      f.flaw = {.kind = Flaw::negative_rate, .value = f.seen.least_rate};
    } else if (f.seen.leaks >= 0) {
      f.flaw = {.kind = Flaw::leaves, .column = f.seen.leaks};
    } else if (!(f.residual <= most.residual) &&
               !(misfits && f.plausible && std::isfinite(f.residual))) {
      f.flaw = flaw_at(Flaw::residual, {f.residual, residual.place});
    } else if (misfits) {
      f.flaw = flaw_at(Flaw::local_misfit, f.policy);
    } else if (f.breach.size > most.value) {
      f.flaw = flaw_at(Flaw::value_error, f.breach);
    } else if (const auto kink = find_kink(setting_, attempt.function, attempt.surveyor.pass());
               kink.size() > 0) {
      f.flaw = flaw_at(Flaw::kink, {0, kink});
    } else {
      follow_paths(attempt, f);
    }
    return f;
  }

  /// The gap at one point.
  double gap_at(Attempt<T>& attempt, const Survey& seen, const Eigen::VectorXd& point) {
    return simulate(attempt, seen, point, 0).size;
  }

  /// Where a choice is between a few options, as that of stopping, two policies differ by all or
  /// nothing. The error is then the shift of the boundary, in eighths of the box.
  Difference compare(const Survey& a, const Survey& b) const {
    Difference d;
    Worst switched;
    double counted = 0, switches = 0;
    for (Index j = 0; j < points_.cols(); ++j) {
      if (!matters(&points_(0, j))) continue;
      const double above = (b.value[j] - a.value[j]) / a.yardstick[j];
      d.value.note(std::abs(above), points_, j);
      d.above.note(std::isnan(above) ? 0 : above, points_, j);
      double error = 0;
      for (Index c = 0; c < a.policy.cols(); ++c) {
        const double own = std::abs(a.policy(j, c) - b.policy(j, c)) / a.size_of_control(j, c);
        if (!(own <= error)) error = own;
      }
      const bool stops = a.stopped[j] + b.stopped[j] > 0;
      const bool flat = std::isinf(a.policy_slack[j]) && std::isinf(b.policy_slack[j]);
      if (!stops && !flat) d.policy.note(error, points_, j);
      if (j >= drawn_) continue;
      ++counted;
      if (stops ? a.stopped[j] != b.stopped[j] : flat && !(error < 1e-6))
        switched.note(++switches, points_, j);
    }
    switched.size = switches > 0 ? 8 * switches / counted : 0;
    if (switched.size > d.policy.size) d.policy = switched;
    return d;
  }

 private:
  Gap simulate(Attempt<T>& attempt, const Survey& seen, const Points& starts, Index extremes) {
    return GapSimulator<T>(setting_.context, setting_.options, attempt.function,
                           attempt.surveyor.pass(), seen.value)
        .run(starts, extremes, setting_.tolerances.gap, random_.branch(1));
  }

  void follow_paths(Attempt<T>& attempt, Findings& f) {
    const Tolerances& most = setting_.tolerances;
    const Gap gap = simulate(attempt, f.seen, starts_, extremes_);
    setting_.visit(gap.visited);
    f.gap = gap.size;
    // In a very short time step, the slack is the change of V that would move the policy too far if
    // it came in the shortest wave. A gap's waves are longer.
    const double hurry = 1e6 * setting_.model.pace(), longer = 3;
    const Survey s = attempt.surveyor.survey(starts_, hurry);
    for (Index j = 0; j < s.size() && std::isfinite(f.gap); ++j) {
      if (setting_.domain.beside_edge(&starts_(0, j)))
        continue;  // there the shortest wave has no length
      const double allowed = longer * s.policy_slack[j] / hurry;
      f.policy.note(gap.least[j] * s.yardstick[j] / allowed * most.policy, starts_, j);
    }
    if (f.policy.size > most.policy) f.flaw = flaw_at(Flaw::policy_error, f.policy);
    if (!(f.gap <= most.gap)) f.flaw = {.kind = Flaw::gap, .value = f.gap};
    if (!f.flaw) look_past_paths(attempt, gap.visited, f);
    f.strays = static_cast<bool>(f.flaw);
    if (gap.leaks >= 0) f.flaw = {.kind = Flaw::leaves, .column = gap.leaks};
  }

  /// Paths that leave the box may come to rest where the attempt's points end. V is
  /// then the value of its own policy, and the gap is 0, but going on would be better. That shows
  /// in the residual a little further out, which paths never see.
  void look_past_paths(Attempt<T>& attempt, const Points& visited, Findings& f) {
    const ModelShape& shape = setting_.model.shape;
    if (!shape.decides() || f.contained || visited.cols() == 0) return;
    Points past = visited;
    for (Index j = 0; j < past.cols(); ++j) {
      for (Index i = 0; i < shape.states; ++i)
        past(i, j) = std::lerp(past(i, j), setting_.domain.further(i, past(i, j)), 0.25);
      setting_.model.confine(&past(0, j));
    }
    const Survey here = attempt.surveyor.survey(visited, 0),
                 there = attempt.surveyor.survey(past, 0);
    const Eigen::VectorXd gains =
        (here.residual - there.residual)
            .cwiseQuotient(there.yardstick.cwiseMax(f.seen.yardstick.mean())) /
        setting_.model.pace();
    Worst most;
    double mean = 0;
    for (Index j = 0; j < past.cols(); ++j) {
      if (!std::isfinite(gains[j])) continue;
      most.note(gains[j], past, j);
      mean += gains[j] / static_cast<double>(past.cols());
    }
    if (!(mean > setting_.tolerances.value)) return;
    setting_.visit(past);
    f.flaw = flaw_at(Flaw::local_optimum, {mean, most.place});
  }

  /// What V assumes beyond the points shows most at their ends, so in few states those come first.
  void draw_starts(Random& random) {
    const Domain<T>& domain = setting_.domain;
    starts_ = domain.some_of(domain.core, 16, random);
    for (Index i = 0; domain.moving() <= 3 && i < setting_.model.shape.states; ++i) {
      if (!domain.moves[i]) continue;
      Index first = 0, last = 0;
      domain.core.row(i).minCoeff(&first), domain.core.row(i).maxCoeff(&last);
      starts_.col(extremes_++) = domain.core.col(first);
      starts_.col(extremes_++) = domain.core.col(last);
    }
  }

  bool matters(const double* x) const {
    for (Index i = 0; i < low_.size(); ++i) {
      if (x[i] < low_[i] || x[i] > high_[i]) return false;
    }
    return true;
  }

  void note_errors(Findings& f, const Survey& s, const Points& points) const {
    for (Index j = 0; j < s.size(); ++j) {
      if (!matters(&points(0, j))) continue;
      f.policy.note(std::abs(s.residual[j]) / s.policy_slack[j] * setting_.tolerances.policy,
                    points, j);
      f.breach.note(s.breach[j], points, j);
    }
  }

  Setting<T>& setting_;
  Random random_;
  Points points_, starts_;
  Index extremes_ = 0;
  Index drawn_ = 0;             // the first points, which are the sampler's
  Eigen::VectorXd low_, high_;  // the box in which errors matter
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

// All attempts at one model, and the verdict on them.
#pragma once

#include <manynets/control/judge.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// What the search gives back.
struct Found {
  std::optional<ValueFunction> function{};
  Outcome outcome{.status = Status::Interrupted};
  double residual = outcome.loss, gap = outcome.loss, value_error = outcome.loss;
  Worst policy{outcome.loss};
  double seconds = 0, check_seconds = 0;
};

template <Real T>
struct Candidate {
  std::unique_ptr<Attempt<T>> attempt;
  std::size_t form = 0;  // its place among the possible ones
  bool fenced = false;
  int foci = 0;    // the points around which it has got inputs
  double aim = 0;  // the score that it was last polished for
  Findings findings{};
  bool examined = false;

  /// Whether its points reach clearly further than another's.
  bool wider_than(const Candidate& other) const {
    return attempt->reach > 2 * other.attempt->reach;
  }
};

template <Real T>
class Candidates {
 public:
  std::vector<Candidate<T>> all;

  Candidates(Setting<T>& setting, Random random) : setting_(setting), judge_(setting, random) {}

  void examine(Candidate<T>& c) { c.findings = judge_.examine(*c.attempt), c.examined = true; }

  /// The best first. A small residual is worth nothing in a false solution.
  std::vector<Candidate<T>*> ranked() {
    const auto key = [](const Candidate<T>* c) {
      const Findings& f = c->findings;
      const bool false_one = f.flaw.kind == Flaw::gap && !(f.gap < 0.01);
      return f.flaw ? std::pair(false_one ? 2 : 1, f.score) : std::pair(0, f.score + 1e3 * f.gap);
    };
    std::vector<Candidate<T>*> order;
    for (Candidate<T>& c : all) order.insert(std::ranges::upper_bound(order, key(&c), {}, key), &c);
    return order;
  }

  /// Where `wide` saw more than `c` and has the higher value, if a simulation bears that out.
  std::optional<Worst> outdoes(const Candidate<T>& wide, const Candidate<T>& c) {
    if (!setting_.model.shape.decides() || !wide.findings.plausible || !wide.wider_than(c))
      return {};
    const Worst above = judge_.compare(c.findings.seen, wide.findings.seen).above;
    if (!(above.size > setting_.tolerances.value)) return {};
    const double gap = judge_.gap_at(*wide.attempt, wide.findings.seen, above.place);
    return gap < 0.7 * above.size ? std::optional(above) : std::nullopt;
  }

  /// The first that passes everything, or else the best that is no local optimum.
  Found conclude(bool needs_witness) {
    std::optional<Found> best;
    for (const Candidate<T>* c : ranked()) {
      if (best && c->findings.flaw && best->outcome.flaw.kind != Flaw::local_optimum) break;
      Found found = verdict(*c, needs_witness);
      if (!found.outcome.flaw) return found;
      if (!best || (best->outcome.flaw.kind == Flaw::local_optimum && c->findings.plausible))
        best = std::move(found);
    }
    return std::move(*best);
  }

  /// Its witness is the other candidate that is closest to it.
  Found verdict(const Candidate<T>& c, bool needs_witness) {
    // Two solutions share a part of their errors, so their difference is too low an estimate.
    constexpr double margin = 1.5;
    const Findings& f = c.findings;
    const Tolerances& most = setting_.tolerances;
    const auto excess = [&](const Difference& d) {
      return std::max(d.value.size / most.value, d.policy.size / most.policy);
    };
    const Candidate<T>* witness = nullptr;
    Difference d;
    for (const Candidate<T>& other : all) {
      if (&other == &c) continue;
      const Difference own = judge_.compare(f.seen, other.findings.seen);
      if (!witness || excess(own) < excess(d)) witness = &other, d = own;
    }
    d.value.size *= margin, d.policy.size *= margin;

    Found found{c.attempt->function};
    found.outcome.epochs = c.attempt->time_steps;
    found.outcome.steps = c.attempt->collocation.iterations;
    found.outcome.loss = found.outcome.validation_loss = f.residual * f.residual;
    found.residual = f.residual, found.gap = f.gap;
    if (witness || f.gap >= 0)
      found.value_error = std::fmax(std::max(d.value.size, f.breach.size), f.gap);
    found.policy = d.policy.size > f.policy.size ? d.policy : f.policy;

    Flaw flaw = f.flaw;
    for (const Candidate<T>& other : all) {
      if (flaw || !witness || (!other.wider_than(*witness) && excess(d) <= 1)) continue;
      if (const auto above = outdoes(other, c)) flaw = flaw_at(Flaw::local_optimum, *above);
    }
    if (!flaw && !witness && needs_witness) flaw = {Flaw::unconfirmed};
    if (!flaw && d.policy.size > most.policy) flaw = flaw_at(Flaw::policy_error, d.policy);
    if (!flaw && d.value.size > most.value) flaw = flaw_at(Flaw::value_error, d.value);
    set_status(found.outcome, Status::Converged);
    if (flaw) set_status(found.outcome, flaw);
    return found;
  }

 private:
  Setting<T>& setting_;
  Judge<T> judge_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

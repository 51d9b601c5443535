// Makes attempts at one model until two of them agree, or its share of work is spent.
//
// The first is on the sampler's points. The second has other weights and a wider range, so the two
// share neither their errors of fit, nor what they assume beyond the points, nor a local optimum.
// Later ones take shorter time steps, try other forms, and cover where the paths went.
#pragma once

#include <manynets/control/form_choice.hpp>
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

/// What the search needs to know of a model's place in its fleet.
struct Brief {
  Random random;
  Callable<Architecture(Index growth)> net;  // which has an input for each feature
  /// The fleet's own weights, for time_steps = 0.
  Callable<ValueFunction()> stored;
  /// Takes Adam's time steps, and returns its outcome.
  Callable<Outcome(ValueFunction&, Index time_steps, Index attempt)> adam;
  /// Rounds weights to the fleet's number type.
  Callable<void(ValueFunction&)> round;
  Callable<void(double share)> progress;
};

template <Real T>
class Search {
  struct Candidate {
    std::unique_ptr<Attempt<T>> attempt;
    std::size_t form = 0;
    bool fenced = false;
    Findings findings{};
    double aim = 0;
    int foci = 0;
  };

 public:
  Search(Context<T>& context, const SolveOptions& options, Index position, const Brief& brief)
      : brief_(brief),
        options_(options),
        setting_(context, options, position, brief.net(0), brief.random.branch(0)),
        judge_(setting_, brief.random.branch(1)),
        warm_(options.time_steps && *options.time_steps == 0),
        by_adam_(options.adam_steps > 0) {
    const auto moving = static_cast<double>(setting_.domain.moving());
    context.work = 0;
    budget_ = options.effort * knob("BUDGET", 3e9) * std::clamp(moving * moving / 4, 1.0, 22.0);
  }

  Found run() {
    constexpr std::size_t most_attempts = 20;
    const Stopwatch clock;
    Found found;
    if (const Flaw flaw = warm_ ? Flaw{} : flaw_of_guess()) {
      set_status(found.outcome, flaw);
      return found;
    }
    while (true) {
      Candidate* next = worth_more();
      if (next) {
        polish(*next, next->aim / 3, 0.2);
      } else {
        next = &candidates_.emplace_back();
        if (const Flaw flaw = begin(*next)) {
          set_status(found.outcome, flaw);
          return found;
        }
      }
      brief_.round(next->attempt->function);
      const double before = clock.seconds();
      next->findings = judge_.examine(*next->attempt);
      found = conclude();
      check_seconds_ += clock.seconds() - before;
      if (knob("TRACE", 0) > 0) std::printf("  #%ld F%d form %zu(u%d e%d q%d) reach %.2g steps %ld its %ld n %ld score %.2g res %.1e pol %.1e gap %.1e work %.2f t %.2f | %s || v %.1e p %.1e %s\n", next - candidates_.data(), next->fenced, next->form, next->attempt->function.form.unit, next->attempt->function.form.exponential, next->attempt->function.form.quadratic, next->attempt->reach, next->attempt->time_steps, next->attempt->iterations(), next->attempt->points.cols(), next->findings.score, next->findings.residual, next->findings.policy.size, next->findings.gap, work()*1e-9, clock.seconds(), next->findings.flaw.words().substr(0,60).c_str(), found.value_error, found.policy.size, found.outcome.reason().substr(0,60).c_str()); // KNOB
      brief_.progress(work() / budget_);
      const bool compared = candidates_.size() > 1;
      const Flaw& first = candidates_[0].findings.flaw;
      if (!found.outcome.flaw || ((warm_ || by_adam_) && first) || (by_adam_ && compared) ||
          (compared && (work() > 0.9 * budget_ || found.outcome.flaw.kind == Flaw::leaves)) ||
          (candidates_.size() >= most_attempts && options_.effort <= 1))
        break;
    }
    found.check_seconds = check_seconds_;
    found.seconds = clock.seconds() - check_seconds_;
    return found;
  }

 private:
  double work() const { return setting_.context.work; }

  Flaw flaw_of_guess() const {
    const Eigen::VectorXd& r = setting_.at_guess.residual;
    if (!setting_.model.shape.has_guess && r.allFinite()) return {};
    if (4 * r.array().isFinite().count() > r.size()) return {};
    Index j = 0;
    while (std::isfinite(r[j])) ++j;
    return flaw_at(Flaw::guess, 0, setting_.domain.few(256).col(j));
  }

  std::unique_ptr<Attempt<T>> attempt(Form form, Index growth, double reach, Index number) {
    const Random random = brief_.random.branch(2 + number);
    form.inputs = choose_inputs(setting_);
    ValueFunction function(std::move(form), brief_.net(growth));
    function.draw_weights(random.branch(0), knob("SPREAD", 2));
    if (knob("MUTE", 1) > 0) function.mute(Input::logarithm);
    if (knob("MUTE", 1) > 1) function.mute(Input::nearness), function.mute(Input::root);
    auto made = std::make_unique<Attempt<T>>(setting_, std::move(function), reach, random.branch(1));
    if (setting_.model.shape.has_guess && !made->function.form.on_guess) made->imitate_guess();
    return made;
  }

  /// Each form takes one time step. A later one goes first only if it fits that much better.
  void rank_forms() {
    forms_ = possible_forms(setting_);
    double least = std::numeric_limits<double>::infinity();
    std::size_t best = 0;
    for (std::size_t f = 0; f < forms_.size() && least > 1e-7; ++f) {
      const double left = attempt(forms_[f], 0, 0, 0)->try_step();
      if (knob("TRACE", 0) > 0) std::printf("  form %zu leaves %.1e\n", f, left); // KNOB
      if (left < least / 30) least = left, best = f;
    }
    if (knob("FORM", -1) >= 0) best = std::size_t(knob("FORM", 0)); // KNOB
    std::rotate(forms_.data(), &forms_[best], &forms_[best] + 1);
  }

  Flaw begin(Candidate& c) {
    const Index number = std::ssize(candidates_) - 1;
    const bool goes_on = warm_ && number == 0;
    if (goes_on || by_adam_) {
      ValueFunction function = goes_on ? brief_.stored() : ValueFunction(plain_form(setting_.model.shape, setting_.model.horizon), brief_.net(0));
      if (!goes_on) function.draw_weights(brief_.random.branch(2 + number).branch(0), 1);
      const Index steps = warm_ ? (goes_on ? 0 : 20) : Index{options_.time_steps.value_or(20)};
      const Outcome outcome = by_adam_ ? brief_.adam(function, steps, number) : Outcome{};
      if (outcome.flaw) return outcome.flaw;
      c.attempt = std::make_unique<Attempt<T>>(setting_, std::move(function), 0, brief_.random.branch(2 + number));
      c.attempt->time_steps = steps;
    } else {
      if (forms_.empty()) rank_forms();
      const Candidate* best = number > 0 ? ranked()[0] : nullptr;
      const bool fits = !best || !best->findings.flaw;
      if (best) c.form = best->form, c.fenced = best->fenced;
      if (!fits && !(number == 1 && best->findings.strays)) {
        const std::size_t turn = retries_++;
        c.fenced = c.fenced != (turn % 2 == 0 && std::ranges::count(setting_.domain.steered, 1) > 0);
        if (turn % 3 == 2) c.form = (1 + turn / 3) % forms_.size();
      }
      const Index growth = fits ? 0 : std::max<Index>(number - 1, 0);
      c.attempt = attempt(forms_[c.form], growth, reach(number), number);
      c.attempt->march(knob("STRIDE", 0.2) / (number < 3 || fits ? 1 : 2), c.fenced, warm_ ? std::nullopt : options_.time_steps, work() + 0.15 * budget_);
    }
    polish(c, number == 0 ? knob("AIM", 0.003) : 0.01, number == 0 ? 0.25 : 0.2);
    return {};
  }

  void polish(Candidate& c, double aim, double share) {
    const bool witness = warm_ && &c != candidates_.data();
    const std::optional<Count> most = witness && !by_adam_ ? std::nullopt : options_.iterations;
    c.aim = aim;
    c.attempt->stalled = true;
    if (most && *most == 0) return;
    const double until = std::min(work() + share * budget_, std::max(budget_, work() + 0.05 * budget_));
    const bool may_focus = takes_more_inputs(setting_.guess.net) && setting_.domain.moving() <= 2;
    static const int most_foci = int(knob("FOCI", 3));
    for (bool hasty = may_focus && c.foci < most_foci;;) {
      c.attempt->polish(aim, until, most, hasty);
      if (!hasty || !c.attempt->stalled) return;
      const auto point = c.attempt->trouble();
      if (point) {
        const double width = knob("FW", 0.02) * std::pow(0.4, c.foci++);
        c.attempt = std::make_unique<Attempt<T>>(*c.attempt, focused(setting_, c.attempt->function, *point, width));
        if (knob("TRACE", 0) > 1) std::printf("    focus %g\n", (*point)[0]); // KNOB
      }
      hasty = point && c.foci < most_foci;
    }
  }

  /// The wide range stays if it did no harm, or if it found a higher value.
  double reach(Index number) const {
    double wide = knob("REACH", 1) / static_cast<double>(std::clamp<Index>(setting_.domain.moving(), 1, 4));
    if (number < 2) return number == 0 ? 0 : wide;
    wide *= 1 + 0.2 * static_cast<double>(number % 4 - (number % 4 == 1 ? 2 : 0));  // so that no two share their ends
    const Findings &narrow = candidates_[0].findings, &second = candidates_[1].findings;
    const bool harmless = !second.flaw || second.score < 2 * narrow.score;
    if (narrow.plausible && outdoes(candidates_[1], candidates_[0])) return wide;
    const Candidate& last = candidates_[to_size(number - 1)];
    if (!last.findings.flaw && number > 2) return last.attempt->reach < wide / 2 ? wide / 8 : wide;
    return (harmless && number == 2) || last.findings.strays || number % 2 == 1 ? wide : wide / 8;
  }

  /// Whether `wide` saw more than `c`, and found a higher value there.
  std::optional<Worst> outdoes(const Candidate& wide, const Candidate& c) const {
    if (!setting_.model.shape.decides() || !wide.findings.plausible || wide.attempt->reach <= 2 * c.attempt->reach) return {};
    const Worst above = judge_.compare(c.findings.seen, wide.findings.seen).above;
    return above.size > setting_.tolerances.value ? std::optional(above) : std::nullopt;
  }

  /// The best first. A small residual is worth nothing in a false solution.
  std::vector<Candidate*> ranked() {
    std::vector<Candidate*> all;
    for (Candidate& c : candidates_) {
      if (c.attempt) all.push_back(&c);
    }
    const auto key = [](const Candidate* c) {
      const Findings& f = c->findings;
      return std::pair(!f.flaw ? 0 : f.flaw.kind == Flaw::gap && !(f.gap < 0.01) ? 2 : 1, f.flaw ? f.score : f.score + 1e3 * f.gap);
    };
    std::ranges::stable_sort(all, {}, key);
    return all;
  }

  /// One of the best two, if it was still getting better and its fit is what is lacking.
  Candidate* worth_more() {
    if (candidates_.size() < 2) return nullptr;
    const std::vector<Candidate*> all = ranked();
    for (Candidate* c : {all[0], all[1]}) {
      const Findings& f = c->findings;
      const bool lacks = (f.flaw && !f.strays && f.flaw.kind != Flaw::leaves && f.flaw.kind != Flaw::kink) ||
                         (c == all[1] && !f.flaw && f.score > 0.03);
      if (lacks && !c->attempt->stalled && f.plausible && f.score < 10 * std::max(0.1, all[0]->findings.score)) return c;
    }
    return nullptr;
  }

  /// The first candidate that passes everything, or else the best.
  Found conclude() {
    std::optional<Found> first;
    for (const Candidate* c : warm_ ? std::vector{candidates_.data()} : ranked()) {
      Found found = verdict(*c);
      if (!found.outcome.flaw) return found;
      if (!first || (first->outcome.flaw.kind == Flaw::local_optimum && c->findings.plausible)) first = std::move(found);
    }
    return std::move(*first);
  }

  Found verdict(const Candidate& c) const {
    const Findings& f = c.findings;
    const Tolerances& most = setting_.tolerances;
    const auto excess = [&](const Difference& d) {
      return std::max(d.value.size / most.value, d.policy.size / most.policy);
    };
    const Candidate* witness = nullptr;
    Difference d;
    for (const Candidate& other : candidates_) {
      if (&other == &c) continue;
      const Difference own = judge_.compare(f.seen, other.findings.seen);
      if (!witness || excess(own) < excess(d)) witness = &other, d = own;
    }
    // Two solutions share a part of their errors, so their difference is too low an estimate.
    d.value.size *= margin, d.policy.size *= margin;

    Found found{c.attempt->function};
    found.outcome.epochs = c.attempt->time_steps;
    found.outcome.steps = c.attempt->iterations();
    found.outcome.loss = found.outcome.validation_loss = f.residual * f.residual;
    found.residual = f.residual, found.gap = f.gap;
    found.value_error = witness || f.gap >= 0 ? std::fmax(std::max(d.value.size, f.breach.size), f.gap) : f.gap;
    found.policy = d.policy.size > f.policy.size ? d.policy : f.policy;

    Flaw flaw = f.flaw;
    for (const Candidate& other : candidates_) {
      const auto above = outdoes(other, c);
      if (above && !flaw && (2 * witness->attempt->reach < other.attempt->reach || excess(d) > 1))
        flaw = flaw_at(Flaw::local_optimum, above->size, above->place);
    }
    if (!flaw && !witness && (setting_.model.shape.decides() || !(warm_ || by_adam_))) flaw = {Flaw::unconfirmed};
    if (!flaw && d.policy.size > most.policy) flaw = flaw_at(Flaw::policy_error, d.policy.size, d.policy.place);
    if (!flaw && d.value.size > most.value) flaw = flaw_at(Flaw::value_error, d.value.size, d.value.place);
    set_status(found.outcome, Status::Converged);
    if (flaw) set_status(found.outcome, flaw);
    return found;
  }

  static constexpr double margin = 1.5;

  const Brief& brief_;
  const SolveOptions& options_;
  Setting<T> setting_;
  Judge<T> judge_;
  bool warm_, by_adam_;
  double budget_ = 0, check_seconds_ = 0;
  std::vector<Form> forms_;
  std::size_t retries_ = 0;
  std::vector<Candidate> candidates_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

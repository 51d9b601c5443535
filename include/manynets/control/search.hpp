// Makes attempts at one model until two of them agree, or its share of work is spent.
//
// The first is on the sampler's points. The second has other weights and a wider range, so the two
// share neither their errors of fit, nor what they assume beyond the points, nor a local optimum.
// Later ones take shorter time steps, try other forms, and cover where the paths went.
#pragma once

#include <manynets/control/candidates.hpp>
#include <manynets/control/form_choice.hpp>
#include <manynets/core/progress.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// What the search needs to know of a model's place in its fleet.
struct Brief {
  Random random;
  /// The net, with an input for each feature, after it has been too small this many times.
  Callable<Architecture(Index growth)> net;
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
 public:
  Search(Context<T>& context, const SolveOptions& options, Index position, const Brief& brief)
      : brief_(brief),
        options_(options),
        setting_(context, options, position, brief.net(0), brief.random.branch(0)),
        candidates_(setting_, brief.random.branch(1)),
        all_(candidates_.all),
        warm_(options.time_steps && *options.time_steps == 0),
        by_adam_(options.adam_steps > 0),
        few_states_(setting_.domain.moving() <= 2) {
    const auto moving = static_cast<double>(setting_.domain.moving());
    context.work = 0;
    budget_ = options.effort * 2.7e9 * (few_states_ ? 1 : std::min(moving * moving / 2, 28.0));
  }

  Found run() {
    const Stopwatch clock;
    const bool needs_witness = setting_.model.shape.decides() || !(warm_ || by_adam_);
    if (const Flaw flaw = warm_ ? Flaw{} : flaw_of_guess()) return failure(flaw);
    Found found;
    double checking = 0;
    do {
      Candidate<T>* next = worth_more();
      if (next) {
        polish(*next, next->aim / 3, 0.2);
      } else {
        if (const Flaw flaw = begin()) return failure(flaw);
        next = &all_.back();
        polish(*next, all_.size() == 1 ? 0.003 : 0.01,
               !few_states_       ? 0.3
               : all_.size() == 1 ? 0.25
                                  : 0.2);
      }
      brief_.round(next->attempt->function);
      const Stopwatch check;
      candidates_.examine(*next);
      found =
          warm_ ? candidates_.verdict(all_[0], needs_witness) : candidates_.conclude(needs_witness);
      checking += check.seconds();
      brief_.progress(work() / budget_);
    } while (found.outcome.flaw && may_go_on(found.outcome.flaw));
    found.check_seconds = checking;
    found.seconds = clock.seconds() - checking;
    return found;
  }

 private:
  static constexpr double stride = 0.2;

  double work() const { return setting_.context.work; }

  /// A sound attempt lacks only a witness, which is worth as much work again.
  double most_work() const {
    const auto sound = [](const Candidate<T>& c) { return c.examined && !c.findings.flaw; };
    return (std::ranges::any_of(all_, sound) ? 2 : 1) * budget_;
  }

  static Found failure(const Flaw& flaw) {
    Found found;
    set_status(found.outcome, flaw);
    return found;
  }

  /// From the fleet's weights or with Adam, other attempts only bear witness to the first.
  bool may_go_on(const Flaw& flaw) const {
    if ((warm_ || by_adam_) && all_[0].findings.flaw) return false;
    if (all_.size() == 1) return true;
    return !by_adam_ && flaw.kind != Flaw::leaves && work() < 0.9 * most_work() &&
           static_cast<double>(all_.size()) < 20 * options_.effort;
  }

  /// A guess that breaks down at some points may still lead to V. At nearly all it cannot.
  Flaw flaw_of_guess() const {
    const Eigen::VectorXd& r = setting_.at_guess.residual;
    if (4 * r.array().isFinite().count() > r.size()) return {};
    Index j = 0;
    while (std::isfinite(r[j])) ++j;
    return flaw_at(Flaw::guess, {0, setting_.domain.few(256).col(j)});
  }

  /// Of the attempt that is made next.
  Random random() const { return brief_.random.branch(2 + std::ssize(all_)); }

  /// Adds a candidate that has taken its time steps.
  Flaw begin() {
    const bool goes_on = warm_ && all_.empty();
    if (!goes_on && !by_adam_) return all_.push_back(marched()), Flaw{};
    ValueFunction function =
        goes_on ? brief_.stored()
                : ValueFunction(plain_form(setting_.model.shape, setting_.model.horizon),
                                brief_.net(0));
    if (!goes_on) function.draw_weights(random().branch(0), 1);
    const Index steps = goes_on ? 0 : warm_ ? 20 : Index{options_.time_steps.value_or(20)};
    if (const Flaw flaw = by_adam_ ? brief_.adam(function, steps, std::ssize(all_)).flaw : Flaw{})
      return flaw;
    all_.push_back(
        {std::make_unique<Attempt<T>>(setting_, std::move(function), 0, random().branch(1))});
    all_.back().attempt->time_steps = steps;
    return {};
  }

  /// It follows the best so far if that is sound, and otherwise differs from it.
  Candidate<T> marched() {
    if (forms_.empty()) rank_forms();
    const Index number = std::ssize(all_);
    const Candidate<T>* best = all_.empty() ? nullptr : candidates_.ranked()[0];
    const bool sound = !best || !best->findings.flaw;
    Candidate<T> c;
    if (best) c.form = best->form, c.fenced = sound ? best->findings.contained : best->fenced;
    if (!sound && !(number == 1 && best->findings.strays)) {
      const std::size_t turn = retries_++;
      c.fenced = c.fenced != (turn % 2 == 0);
      if (turn % 3 == 2) c.form = (1 + turn / 3) % forms_.size();
    }
    c.attempt = from_guess(forms_[c.form], sound ? 0 : std::max<Index>(number - 1, 0), reach());
    March<T>(*c.attempt, sound || number < 3 ? stride : stride / 2)
        .run(c.fenced, warm_ ? std::nullopt : options_.time_steps, work() + 0.15 * budget_);
    return c;
  }

  std::unique_ptr<Attempt<T>> from_guess(Form form, Index growth, double reach) {
    form.inputs = choose_inputs(setting_);
    ValueFunction function(std::move(form), brief_.net(growth));
    function.draw_weights(random().branch(0), 2);
    function.mute(Input::logarithm);
    auto made =
        std::make_unique<Attempt<T>>(setting_, std::move(function), reach, random().branch(1));
    if (setting_.model.shape.has_guess && !made->function.form.on_guess) made->imitate_guess();
    return made;
  }

  /// Each form takes one time step. A later one goes first only if it fits that much better.
  void rank_forms() {
    forms_ = possible_forms(setting_);
    double least = std::numeric_limits<double>::infinity();
    std::size_t best = 0;
    for (std::size_t f = 0; f < forms_.size() && least > 1e-7; ++f) {
      const double left = March<T>(*from_guess(forms_[f], 0, 0), stride).try_step();
      if (left < least / 30) least = left, best = f;
    }
    std::rotate(forms_.data(), &forms_[best], &forms_[best] + 1);
  }

  /// The range stays wide while that does no harm, and if it has found a higher value. It varies,
  /// so that two attempts do not share their ends.
  double reach() {
    constexpr double variation[] = {1.2, 1, 1.4, 0.8};
    if (all_.empty()) return 0;
    const double wide = variation[all_.size() % 4] /
                        static_cast<double>(std::clamp<Index>(setting_.domain.moving(), 1, 4));
    const Candidate<T>& last = all_.back();
    if (all_.size() == 1 || last.findings.strays || candidates_.outdoes(all_[1], all_[0]))
      return wide;
    const bool was_wide = last.attempt->reach > wide / 3;
    const bool went_well = !last.findings.flaw || last.findings.score < 2 * all_[0].findings.score;
    return was_wide == went_well ? wide : wide / 8;
  }

  /// Where a fit stalls on one place, the net gets inputs that stretch the scale there.
  void polish(Candidate<T>& c, double aim, double share) {
    constexpr int most_foci = 3;
    const bool witness = warm_ && !by_adam_ && &c != all_.data();
    Goal goal{c.aim = aim,
              work() + std::clamp(most_work() - work(), 0.05 * budget_, share * budget_),
              witness ? std::nullopt : options_.iterations,
              few_states_ && takes_more_inputs(setting_.guess.net) && c.foci < most_foci};
    c.attempt->stalled = true;
    if (goal.iterations && *goal.iterations == 0) return;
    for (c.attempt->polish(goal); goal.hasty && c.attempt->stalled; c.attempt->polish(goal)) {
      const auto point = c.attempt->trouble();
      if (point) {
        const double width = 0.02 * std::pow(0.4, c.foci++);
        c.attempt = std::make_unique<Attempt<T>>(
            *c.attempt, focused(setting_, c.attempt->function, *point, width));
      }
      goal.hasty = point && c.foci < most_foci;
    }
  }

  /// One of the best two, if it was still gaining and its fit is what is lacking.
  Candidate<T>* worth_more() {
    if (all_.size() < 2) return nullptr;
    const std::vector<Candidate<T>*> order = candidates_.ranked();
    for (Candidate<T>* c : {order[0], order[1]}) {
      const Findings& f = c->findings;
      const bool lacks =
          f.flaw ? !f.strays && f.flaw.kind != Flaw::kink : c == order[1] && f.score > 0.03;
      const bool close =
          (f.plausible || !few_states_) && f.score < 10 * std::max(0.1, order[0]->findings.score);
      if (lacks && close && !c->attempt->stalled) return c;
    }
    return nullptr;
  }

  const Brief& brief_;
  const SolveOptions& options_;
  Setting<T> setting_;
  Candidates<T> candidates_;
  std::vector<Candidate<T>>& all_;
  bool warm_, by_adam_, few_states_;
  double budget_ = 0;  // as `Context::work` counts
  std::vector<Form> forms_;
  std::size_t retries_ = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

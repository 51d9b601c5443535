// The halves of a step as separate passes over the whole fleet, for a caller's own loop.
#pragma once

#include <manynets/core/work_queue.hpp>
#include <manynets/engine/gradient.hpp>
#include <manynets/engine/updater.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// What a pass over a batch found for one model.
struct Finding {
  double loss = Outcome{}.loss;
  Flaw flaw{};
  bool applied = false;  // so that an update that threw can be finished
};

template <Real T>
struct Gradients {
  enum class Stage : std::uint8_t { None, Waiting, Applied };

  Buffer<T> values;  // K x P
  Buffer<Finding> findings;
  Stage stage = Stage::None;
};

/// Each model's mean loss over all its samples and, if `backward`, the gradient of that.
template <Real T>
void measure(const Objective<T>& objective, const FleetStorage<T>& fleet,
             const TrainerState<T>& state, const StepOptions& options, bool backward,
             Gradients<T>& out) {
  const Index threads = resolve_threads(options.threads);
  // One series cannot fill the lanes, so there models do.
  const Layout layout = objective.is_series() ? Layout::Models : Layout::Samples;
  const StepShape step = objective.step_shape();
  const LaneUse<T> use = plain_use<T>(step, layout);
  const Packing<T> packing(fleet.architecture, use);
  const auto division = Microbatching::of<T>(fleet.architecture, step, layout);
  const Buffer<Index> order = objective.order(fleet.size());
  out.stage = Gradients<T>::Stage::None;
  out.findings = Buffer<Finding>(fleet.size());
  if (backward) {
    out.values.resize(fleet.parameters.size());
    std::fill(out.values.begin(), out.values.end(), T(0));
  }

  struct Scratch {
    std::unique_ptr<Evaluator<T>> evaluator;
    Roster<T> crew;
    Buffer<Pack<T>> weights, gradient;
  };
  const auto make = [&] {
    return Scratch{objective.evaluator(use, division), objective.roster(use),
                   Buffer<Pack<T>>(packing.size()), Buffer<Pack<T>>(packing.size())};
  };
  share_out(groups_of(use.models, fleet.size()), threads, make, [&](Scratch& s, Index item) {
    Roster<T>& crew = s.crew;
    crew.size = 0;
    const Index end = std::min(fleet.size(), (item + 1) * use.models);
    for (Index i = item * use.models; i < end; ++i) {
      const Index k = order[i];
      Entry& entry = *crew.entries[crew.size];
      out.findings[k].flaw = objective.admit(entry, k);
      if (backward) objective.begin_own_step(entry, k, state.records[k].outcome.steps);
      // Training may still save a model that has failed, but it has no loss to show.
      if (!out.findings[k].flaw && (backward || !fleet.failed(k))) crew.positions[crew.size++] = k;
    }
    if (crew.size == 0) return;
    packing.gather(crew, fleet.parameters.data(), s.weights.data());
    std::fill(s.gradient.begin(), s.gradient.end(), Pack<T>(0));
    const auto tally = run_phase(*s.evaluator, crew, Phase::Training, s.weights.data(), [&] {
      heed(options.stop);
      if (backward) s.evaluator->backward(s.weights.data(), {s.gradient.data(), true});
    });
    for (Index m = 0; m < crew.size; ++m) {
      const double loss = crew.entries[m]->units.convert(tally.mean(m));
      out.findings[crew.positions[m]] = {loss, flaw_of_step(tally.empty(m), loss, true)};
    }
    if (!backward) return;
    const Pack<T> weight = tally.weight.pack();
    for (Pack<T>& g : s.gradient) g /= weight;
    packing.scatter(crew, s.gradient.data(), out.values.data(), weight > 0);
  });
  out.stage = Gradients<T>::Stage::Waiting;
}

/// One optimizer step for each model that has a gradient and has not stopped. `ranks` are the
/// loss's `output_ranks`.
template <Real T>
void update_fleet(const UpdateContext<T>& context, MakeRule<T> make_rule, FleetStorage<T>& fleet,
                  const Buffer<std::int32_t>& ranks, Gradients<T>& gradients, Index threads) {
  fleet.frozen.note(context.options.frozen);
  struct Scratch {
    Updater<T> updater;
    Buffer<Pack<T>> gradient;
  };
  const auto make = [&] {
    return Scratch{Updater<T>(context, make_rule, {}),
                   Buffer<Pack<T>>(groups_of(lanes<T>, context.net.parameters))};
  };
  const auto step = [&](Scratch& s, Index k) -> Flaw {
    const auto crew = Crew<T>::of(k);
    const Mask<T> all = Pack<T>(0) == 0;
    Pack<T>* gradient = s.gradient.data();
    s.updater.packing().gather(crew, gradients.values.data(), gradient);
    s.updater.load(crew);
    s.updater.begin_step(all);
    s.updater.apply(gradient, s.updater.clipped(gradient, 1), all, 0, s.updater.size());
    s.updater.penalize(all);
    if (!s.updater.finite()[0]) return {Flaw::update};
    s.updater.store(all);
    return {};
  };
  share_out(context.state.records.size(), threads, make, [&](Scratch& s, Index k) {
    Record& record = context.state.records[k];
    Finding& finding = gradients.findings[k];
    if (record.stopped() || finding.applied) return;
    const Flaw flaw = finding.flaw ? finding.flaw : step(s, k);
    finding.applied = true;
    set_status(record.outcome, flaw);
    if (flaw) return fleet.mark_failed(k);
    fleet.mark_trained(k);
    fleet.set_ranks(k, ranks);
    record.forget_best();
    record.outcome.loss = finding.loss;
    ++record.outcome.steps;
  });
  gradients.stage = Gradients<T>::Stage::Applied;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

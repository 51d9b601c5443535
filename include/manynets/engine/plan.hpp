// Chooses the layout and the teams, and cuts batches into microbatches.
#pragma once

#include <manynets/engine/forms.hpp>
#include <manynets/engine/options.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// One training step of one model. Nothing in it depends on the data or on the threads.
struct StepShape {
  Index batch = 1;  // independent samples
  Index rows = 1;   // time steps, or planes of derivatives, in each
  bool planes = false;
  bool units = false;  // with one model in a crew, its layers' units fill the lanes
  bool mixed = false;     // `Layout::Models` may put several units of each model into a pack
  bool bfloat16 = false;  // with `units`, the wide products round their operands
};

/// How a batch is cut up. It follows from the net's and the step's shape alone, so sums are always
/// formed in one order.
///
/// A microbatch is what goes through the net at once, small enough to stay in cache. Consecutive
/// ones make a task, which is worth handing to a thread. Tasks are dealt in turn to a few partial
/// sums of the gradient, and those are added up in order.
struct Microbatching {
  Index slots;    // rows of packs in a microbatch
  Index samples;  // of one model in a microbatch
  Index per_task;
  Index long_rows;  // of uneven sequences, a longer one takes a pass of its own, to bound memory

  static constexpr Index most_partials = 32;

  template <Real T>
  static Microbatching of(const Architecture& net, StepShape step, Layout layout) {
    constexpr Index cache_bytes = 512 * 1024, task_rows = 128, tile = 4;
    const Index rows = std::min(step.rows, cache_bytes);  // more would change nothing but overflow
    const Index slot_bytes = row_footprint(net) * rows * Index{sizeof(Pack<T>)};
    const Index lanes_used = layout == Layout::Models ? 1 : lanes<T>;
    const Index most_slots =
        std::max<Index>(tile, (layout == Layout::Models ? 32 : 64) / lanes_used);
    const Index least = step.planes && rows >= 2 * tile ? 1 : tile;  // planes fill the tiles too
    Index slots = std::clamp(cache_bytes / slot_bytes / least * least, least, most_slots);
    if (const char* e = getenv("SL")) const_cast<Index&>(slots) = layout == Layout::Models ? 4*atoi(e) : atoi(e);
    const Index samples = slots * lanes_used;
    constexpr Index tape_bytes = 8 << 20;
    return {slots, samples, groups_of(samples * rows, task_rows),
            std::max(step.rows, tape_bytes / (slots * slot_bytes / rows))};
  }

  Index partials(Index microbatches) const {
    return std::min(most_partials, groups_of(per_task, microbatches));
  }
};

/// Rough cycles that one crew spends on one step: a pack of models, or one model.
template <Real T>
MANYNETS_NOINLINE double step_cost(const Architecture& net, StepShape step, LaneUse<T> use) {
  const auto parameters = static_cast<double>(net.parameters);
  const auto units = static_cast<double>(row_footprint(net));
  const auto rows = static_cast<double>(step.rows);
  if (use == LaneUse<T>::of_models()) {
    // A pack's weights take `lanes` times the cache that one model's do.
    const double kibibytes = parameters * sizeof(Pack<T>) / 1024;
    const double spill = kibibytes > 192 ? 1.7 : kibibytes > 128 ? 1.2 : 1;
    const double update = kibibytes > 12 ? 15 : 12;  // with their moments, beyond the first cache
    // So do its rows, and with the widest packs an MLP's microbatch outgrows the first cache.
    const auto slots = static_cast<double>(std::min<Index>(step.batch, 32));
    const bool outgrown = sizeof(Pack<T>) == 64 && net.state() == 0 && slots * rows * units > 1024;
    return spill * (static_cast<double>(step.batch) * rows * (2 * parameters + 12 * units) *
                        (outgrown ? 1.25 : 1) +
                    update * parameters);
  }
  if (!use.sample_lanes) {
    Index weights = 0, values = 0;  // in packs
    for (const LayerShape& layer : net.layers) {
      const Index packs = use.packs(layer.width);
      weights += packs * (parameter_count(layer) / layer.width);
      values += packs * (1 + layer.tape / layer.width);
    }
    const auto weight_packs = static_cast<double>(weights),
               unit_packs = static_cast<double>(values);
    return static_cast<double>(step.batch) * rows * (1.7 * weight_packs + 12 * unit_packs + 25) +
           12 * parameters / lanes<T> + 4.5 * weight_packs + 150;
  }
  const auto slots = static_cast<double>(groups_of(lanes<T>, step.batch));
  return slots * rows * (2 * parameters + 18 * units) + 12 * parameters / lanes<T> + 8 * units +
         200;
}

/// Completes a step's shape from the net's `forms` and the wanted precision.
template <Real T>
MANYNETS_NOINLINE StepShape with_forms(const Architecture& net, StepShape step, Forms forms,
                                       Precision precision = Precision::Full) {
  step.mixed = forms.mixed;
  step.bfloat16 = precision == Precision::Bfloat16 && forms.units && std::same_as<T, float> && native::cpu_has_pairs();
  step.units = forms.units && (!forms.samples || step.batch == 1 || step.bfloat16 ||
                step_cost<T>(net, step, LaneUse<T>::of_units()) < step_cost<T>(net, step, {}));
  if (const char* e = getenv("U")) step.units = forms.units && (!forms.samples || step.batch == 1 || *e == '1');
  return step;
}

/// What the lanes hold in a layout, unless models and units share them.
template <Real T>
LaneUse<T> plain_use(StepShape step, Layout layout) {
  return layout == Layout::Models ? LaneUse<T>::of_models() : LaneUse<T>{1, !step.units};
}

struct TeamChoice {
  Index size;
  double cycles;  // for a step of all crews
};

/// The team size with which `count` crews finish soonest.
template <Real T>
MANYNETS_NOINLINE TeamChoice choose_team(const Architecture& net, StepShape step, Layout layout,
                                         LaneUse<T> use, Index models, Index threads) {
  const Index count = std::max<Index>(groups_of(use.models, models), 1);
  const Microbatching division = Microbatching::of<T>(net, step, layout);
  const Index partials = division.partials(groups_of(division.samples, step.batch));
  const double alone = step_cost<T>(net, step, use);
  // Two hand-overs a step, and gradients and weights that cross between caches.
  const auto lines = static_cast<double>(net.parameters * Index{sizeof(T)} * use.models) /
                     cache_line;
  const double meeting = 3000 + 8 * lines * static_cast<double>(partials + 2);

  TeamChoice best{1, static_cast<double>(groups_of(threads, count)) * alone};
  for (Index size = 2; size <= std::min(partials, threads); ++size) {
    const double share =
        static_cast<double>(groups_of(size, partials)) / static_cast<double>(partials);
    const double time =
        static_cast<double>(groups_of(threads / size, count)) * (alone * share + meeting);
    if (time < 0.95 * best.cycles) best = {size, time};
  }
  return best;
}

/// The faster way to run a layout on these threads. Its choices all give the same bits.
template <Real T>
LaneUse<T> choose_use(const Architecture& net, StepShape step, Layout layout, Index models,
                      Index threads) {
  const LaneUse<T> plain = plain_use<T>(step, layout), mixed = LaneUse<T>::of_units(mixed_models<T>);
  if (layout != Layout::Models || !step.mixed) return plain;
  if (const char* e = getenv("M")) return *e == '1' ? mixed : plain;
  const auto cost = [&](LaneUse<T> use) {
    return choose_team<T>(net, step, layout, use, models, threads).cycles;
  };
  return cost(mixed) < cost(plain) ? mixed : plain;
}

/// The cheaper layout for a whole job on two cores. It may not depend on the thread count, since
/// the layout decides the last bits of the result.
template <Real T>
Layout choose_layout(const Architecture& net, StepShape step, Index models) {
  const auto cost = [&](Layout layout) {
    const LaneUse<T> use = choose_use<T>(net, step, layout, models, 2);
    return choose_team<T>(net, step, layout, use, models, 2).cycles;
  };
  return !step.bfloat16 && cost(Layout::Models) <= cost(Layout::Samples) ? Layout::Models : Layout::Samples;
}

inline bool chooses_layout(const FitOptions& options) {
  return options.layout == Layout::Auto && options.sharing == Sharing::SummedGradients;
}

/// The layout that `options` come to. `standing` is what `Layout::Auto` came to earlier in the same
/// run, if anything; it holds even in a build that would choose otherwise.
template <Real T>
Layout resolve_layout(const Architecture& net, StepShape step, Index models,
                      const FitOptions& options, Layout standing) {
  if (!chooses_layout(options)) {
    return options.sharing == Sharing::SummedGradients ? options.layout : Layout::Samples;
  }
  return standing != Layout::Auto ? standing : choose_layout<T>(net, step, models);
}

/// `layout` is resolved, and `models` counts those that will train.
template <Real T>
MANYNETS_NOINLINE Plan make_plan(const Architecture& net, StepShape step, Layout layout, LaneUse<T> use,
                                 Index models, const FitOptions& options) {
  const Index threads = resolve_threads(options.threads);
  const Index count = std::max<Index>(groups_of(use.models, models), 1);
  const bool summed = options.sharing == Sharing::SummedGradients;
  Plan plan{.layout = layout, .sharing = options.sharing, .lanes = lanes<T>};

  if (options.threads_per_model > 0) {
    plan.threads_per_model = options.threads_per_model;
  } else if (summed) {
    plan.threads_per_model =
        choose_team<T>(net, step, layout, use, models, std::min(threads, usable_cpus())).size;
  } else {
    plan.threads_per_model = std::min(threads, most_team);
  }
  // Workers that average stay as many as were asked for, and take turns on the threads there are.
  const Index team = std::min(plan.threads_per_model, threads);
  if (summed) plan.threads_per_model = team;
  plan.threads = std::min(threads / team, count) * team;

  const char* crew = layout == Layout::Models ? "pack of models" : "model";
  plan.reason = text(layout == Layout::Models ? "a model in each lane"
                     : step.units             ? "one model's units in the lanes"
                                              : "one model's samples in the lanes",
                     options.layout != Layout::Auto ? ", as asked"
                     : !summed ? ", which this way of sharing needs"
                               : text(", the cheaper layout for ", net.parameters,
                                      " parameters, batch ", step.batch, " and this many models"),
                     "; ", plan.threads_per_model,
                     plan.threads_per_model == 1 ? " thread" : " threads", " for each ", crew,
                     options.threads_per_model > 0 || !summed ? ", as asked"
                     : team > 1                               ? ", since cores would otherwise idle"
                     : count >= threads ? ", since that keeps every thread busy"
                                        : ", since a step is too short to share");
  return plan;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

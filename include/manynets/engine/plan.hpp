// Chooses the layout and the teams, and cuts batches into microbatches.
#pragma once

#include <manynets/engine/cost.hpp>
#include <manynets/engine/options.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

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
    const Index slots = std::clamp(cache_bytes / slot_bytes / least * least, least, most_slots);
    const Index samples = slots * lanes_used;
    constexpr Index tape_bytes = 8 << 20;
    return {slots, samples, groups_of(samples * rows, task_rows),
            std::max(step.rows, tape_bytes / (slots * slot_bytes / rows))};
  }

  Index partials(Index microbatches) const {
    return std::min(most_partials, groups_of(per_task, microbatches));
  }
};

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
  const auto lines =
      static_cast<double>(net.parameters * Index{sizeof(T)} * use.models) / cache_line;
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
  const LaneUse<T> plain = plain_use<T>(step, layout),
                   mixed = LaneUse<T>::of_units(mixed_models<T>);
  if (layout != Layout::Models || !step.mixed) return plain;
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
  const bool models_win = !step.bfloat16 && cost(Layout::Models) <= cost(Layout::Samples);
  return models_win ? Layout::Models : Layout::Samples;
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

template <Real T>
std::string lanes_in_words(LaneUse<T> use, Layout layout) {
  if (layout == Layout::Samples)
    return text("one model's ", use.sample_lanes ? "samples" : "units", " in the lanes");
  return use.share() == 1 ? "a model in each lane"
                          : text(use.models, " models by ", use.share(), " units in the lanes");
}

/// `layout` is resolved, and `models` counts those that will train.
template <Real T>
MANYNETS_NOINLINE Plan make_plan(const Architecture& net, StepShape step, Layout layout,
                                 LaneUse<T> use, Index models, bool keyed,
                                 const FitOptions& options) {
  const Index threads = resolve_threads(options.threads), cores = std::min(threads, usable_cpus());
  const Index count = std::max<Index>(groups_of(use.models, models), 1);
  const bool summed = options.sharing == Sharing::SummedGradients;
  Plan plan{.layout = layout, .sharing = options.sharing, .lanes = lanes<T>};

  if (options.threads_per_model > 0) {
    plan.threads_per_model = options.threads_per_model;
  } else if (summed) {
    plan.threads_per_model = choose_team<T>(net, step, layout, use, models, cores).size;
  } else {
    plan.threads_per_model = std::min(threads, most_team);
  }
  // Workers that average stay as many as were asked for, and take turns on the threads there are.
  const Index team = std::min(plan.threads_per_model, threads);
  if (summed) plan.threads_per_model = team;
  plan.threads = std::min(threads / team, count) * team;

  const bool rounds = step.bfloat16 && layout == Layout::Samples;
  plan.precision = rounds ? Precision::Bfloat16 : Precision::Full;
  plan.reason = text(
      lanes_in_words(use, layout),
      options.layout != Layout::Auto ? ", as asked"
      : !summed                      ? ", which this way of sharing needs"
      : rounds
          ? ", which bfloat16 needs"
          : text(", the cheaper layout for ", net.parameters, " parameters, batch ", step.batch,
                 keyed ? " and a large fleet, which keys always get" : " and this many models"),
      "; ", plan.threads_per_model, plan.threads_per_model == 1 ? " thread" : " threads",
      " for each ", layout == Layout::Models ? "pack of models" : "model",
      options.threads_per_model > 0 || !summed ? ", as asked"
      : team > 1                               ? ", since cores would otherwise idle"
      : count >= cores                         ? ", since that keeps every core busy"
                                               : ", since a step is too short to share",
      options.precision == plan.precision ? ""
      : !native::cpu_has_pairs()
          ? "; full precision, since this CPU or build has no bfloat16"
          : "; full precision, since bfloat16 needs a matrix of 32 by 32, 16 rows in a step, "
            "float, data, no layernorm or residual, and a layout other than models");
  return plan;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

// The objective of fitting targets: a loss, averaged over the batches of a source.
#pragma once

#include <manynets/fleet/predict.hpp>
#include <manynets/supervised/passes.hpp>
#include <manynets/supervised/standardizing.hpp>
#include <manynets/supervised/validation.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <class Net, class L, Source S>
class Supervised {
  using T = typename S::Scalar;
  using P = Pack<T>;

 public:
  static constexpr bool series = S::order == Order::Series;
  using Scalar = T;
  using Entry = DataEntry<T>;
  static constexpr StepForm simplest_form =
      S::order == Order::Sequences ? StepForm::Whole : StepForm::SingleRow;

  Supervised(FleetStorage<T>& fleet, const L& loss, const S& source, const TrainerOptions& settings,
             const FitOptions& options)
      : fleet_(fleet), loss_(loss), source_(source), settings_(settings), options_(options) {
    const Architecture& net = fleet.architecture;
    check_order<Net, S>(net);
    check_source(source, fleet.size(), net.inputs(), net.outputs() / group());
    require(!series || options.split.keeps_order(), "split", options.split.summary(),
            "a series can only hold out its last rows");
    require(!series || options.sharing == Sharing::SummedGradients, "sharing",
            "not SummedGradients", "one series cannot be split among workers: use windows");
    const bool labels = as_chosen(loss, []<class Own>(const Own&) { return TakesLabels<Own>; });
    require(!labels || options.standardize != Standardize::InputsAndTargets, "standardize",
            "InputsAndTargets", "this loss takes labels: use Standardize::Inputs");
  }

  StepShape step_shape() const {
    StepShape step{series ? 1 : Index{options_.batch_size}, source_.reading().steps};
    step.units =
        net_takes_units<Net>(fleet_.architecture) && prefers_units<T>(fleet_.architecture, step);
    return step;
  }

  StepForm step_form(Microbatching division) const {
    const StepShape step = step_shape();
    const bool uneven = S::order == Order::Sequences && !source_.reading().equal_lengths;
    if (uneven || step.batch > division.samples) return StepForm::Microbatches;
    return step.batch == 1 && step.rows == 1 ? simplest_form : StepForm::Whole;
  }

  Index length(Index k) const { return source_.table(k).rows; }

  MANYNETS_NOINLINE Flaw admit(Entry& entry, Index k) const {
    const Table<T>& table = *(entry.table = &source_.table(k));
    if (table.rows == 0) return {Flaw::no_rows};
    const Flaw flaw = as_chosen(loss_, [&](const auto& loss) {
      return flaw_of_table(table, fleet_.mask_of(k), loss, group());
    });
    if (flaw) return flaw;
    Selection& selection = entry.selection;
    selection.choose(options_.split, source_.samples(table), fleet_.seeds[k], fleet_.ids[k]);
    if (selection.training() == 0) return {Flaw::no_samples, table.rows};

    entry.samples = selection.training();
    if constexpr (S::order == Order::Sequences) {
      entry.samples = entry.longest = 0;
      for (Index i = 0; i < selection.training() + selection.validation(); ++i) {
        const Index rows = source_.sample(table, selection[i]).length;
        entry.longest = std::max(entry.longest, rows);
        if (i < selection.training()) entry.samples += rows;
      }
    }
    const Span last = source_.sample(table, selection[selection.training() - 1]);
    const bool onward = options_.split.keeps_order() && selection.validation() > 0 &&
                        source_.sample(table, selection[selection.training()]).first > last.first;
    entry.first_unseen = onward ? last.first + last.length : 0;
    entry.scaling.clear();
    entry.noise = {};
    if (options_.standardize == Standardize::None || fleet_.standardized(k)) return {};
    return standardize(entry);
  }

  void keep(Entry& entry, Index k) const {
    const Index size = entry.scaling.size();
    std::copy_n(entry.scaling.data(), size, fleet_.scaling.data() + k * size);
    entry.scaling.clear();
  }

  void begin_epoch(Entry& entry, Index k, std::int64_t epoch) const {
    if (!series && options_.shuffle) entry.selection.shuffle(fleet_.stream(k, shuffling, epoch));
    entry.noise = noise(k, dropping, epoch);
  }

  Noise noise(Index k, Purpose purpose, std::int64_t time) const {
    const double rate = settings_.dropout[k];
    return {rate, rate > 0 ? fleet_.stream(k, purpose, time).bits() : 0};
  }

  template <class W>
  class Evaluator {
    static constexpr bool has_units = Real<W> && may_take_units<Net>;
    static constexpr bool has_lanes = !(has_units && series && !Described<Net>);

   public:
    Evaluator(const Supervised& objective, Microbatching division)
        : objective_(objective),
          batches_(objective.source_, objective.step_shape().batch, division),
          lanes_(objective.fleet_.architecture, objective.loss_),
          units_(objective.fleet_.architecture, objective.loss_),
          by_units_(objective.step_shape().units) {
      with_pass([&](auto& pass) { pass.net().freeze(objective.settings_.frozen); });
    }

    MANYNETS_NOINLINE void bind(const Crew<T, W>& crew, const Entry* entries, Phase phase) {
      batches_.bind(crew, entries, phase);
      feed_.bind(
          objective_.fleet_, crew, [&](Index m) -> const Table<T>& { return *entries[m].table; },
          [&](Index m) { return entries[m].trial_scaling(); });
      with_pass([&](auto& pass) {
        pass.net().dropout().bind([&](Index lane) {
          return phase == Phase::Training ? entries[crew.member(lane)].noise : Noise{};
        });
        pass.bind(batches_, objective_.fleet_, crew.position(0), *entries);
      });
    }

    Index steps() const { return batches_.steps(); }
    Index microbatches(Index step) const { return batches_.microbatches(step); }
    Index passes() const { return batches_.passes(); }

    MANYNETS_NOINLINE Tally<T> forward(const W* weights, Index step, Index microbatch,
                                       Index number) {
      const Extents found = batches_.find(step, microbatch, number);
      return with_pass([&](auto& pass) MANYNETS_LAMBDA {
        const Extents extents = pass.extents(batches_, found);
        auto& net = pass.net();
        if (S::order == Order::Sequences && number > 0) net.reserve(extents.steps, extents.samples);
        if (series && step > 0) {
          net.carry_state();
          net.set_steps(extents.steps);
        } else {
          net.begin(extents);
        }
        return pass.forward(weights, batches_, feed_);
      });
    }

    void scale(P factor) {
      with_pass([&](auto& pass) MANYNETS_LAMBDA { pass.net().scale_slopes(factor); });
    }

    void backward(const W* weights, W* gradient, bool add) {
      with_pass([&](auto& pass) MANYNETS_LAMBDA {
        pass.net().backward(weights, gradient, add, batches_.samples());
      });
    }

    template <class Sink>
    void backward(const W* weights, const Sink& sink) {
      lanes_.net().backward(weights, sink);
    }

   private:
    struct Unused {
      Unused(const Architecture& /*net*/, const L& /*loss*/) {}
    };

    template <class Body>
    MANYNETS_INLINE auto with_pass(const Body& body) {
      if constexpr (has_units && has_lanes) {
        return by_units_ ? body(units_) : body(lanes_);
      } else if constexpr (has_units) {
        return body(units_);
      } else {
        return body(lanes_);
      }
    }

    const Supervised& objective_;
    Batches<S, W> batches_;
    Feed<T> feed_;
    std::conditional_t<has_lanes, LanePass<Net, L, S, W>, Unused> lanes_;
    std::conditional_t<has_units, UnitPass<Net, L, S>, Unused> units_;
    bool by_units_;
  };

 private:
  Index group() const { return group_size(loss_, fleet_.architecture.outputs()); }

  Flaw standardize(Entry& entry) const {
    const Buffer<RowUse> uses = training_rows(source_, *entry.table, entry.selection);
    if (!has_target(*entry.table, uses)) return {Flaw::no_targets};
    const bool targets = options_.standardize == Standardize::InputsAndTargets;
    entry.scaling = fit_scaling(
        fleet_.scaling_row(), *entry.table, uses, targets ? group() : 0,
        [this](Index i, Scaling of_target) { return output_scaling(loss_, i, of_target); });
    return {};
  }

  FleetStorage<T>& fleet_;
  const L& loss_;
  const S& source_;
  const TrainerOptions& settings_;
  const FitOptions& options_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

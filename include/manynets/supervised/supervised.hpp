// The objective of fitting targets: a loss, averaged over the batches of a source.
#pragma once

#include <manynets/fleet/predict.hpp>
#include <manynets/supervised/batches.hpp>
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
    return {series ? 1 : Index{options_.batch_size}, source_.reading().steps};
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
   public:
    Evaluator(const Supervised& objective, Microbatching division)
        : objective_(objective),
          batches_(objective.source_, objective.step_shape().batch, division),
          net_(objective.fleet_.architecture),
          targets_(net_.outputs()) {
      net_.freeze(objective.settings_.frozen);
    }

    MANYNETS_NOINLINE void bind(const Crew<T, W>& crew, const Entry* entries, Phase phase) {
      batches_.bind(crew, entries, phase);
      feed_.bind(
          objective_.fleet_, crew, [&](Index m) -> const Table<T>& { return *entries[m].table; },
          [&](Index m) {
            return entries[m].scaling.empty() ? nullptr : entries[m].scaling.data();
          });
      net_.dropout().bind([&](Index lane) {
        return phase == Phase::Training ? entries[crew.member(lane)].noise : Noise{};
      });
      net_.reserve(batches_.most_steps(), batches_.most_slots());
    }

    Index steps() const { return batches_.steps(); }
    Index microbatches(Index step) const { return batches_.microbatches(step); }
    Index passes() const { return batches_.passes(); }

    MANYNETS_NOINLINE Tally<T> forward(const W* weights, Index step, Index microbatch, Index pass) {
      const Extents extents = batches_.find(step, microbatch, pass);
      if (S::order == Order::Sequences && pass > 0) net_.reserve(extents.steps, 1);
      if (series && step > 0) {
        net_.carry_state();
        net_.set_steps(extents.steps);
      } else {
        net_.begin(extents);
      }
      if (net_.dropout().on()) {
        net_.dropout().key_rows(0, extents.steps, extents.samples, series, !Crew<T, W>::model_lanes,
                                [this](Index s) { return batches_.slot(s).place; });
      }
      feed_.forward(net_, weights, extents.steps, extents.samples,
                    [&](Index s, Index t)
                        MANYNETS_LAMBDA -> decltype(auto) { return rows_at(batches_.slot(s), t); });

      Tally<T> tally;
      Index row = 0;
      for (Index t = extents.steps - extents.output_steps(); t < extents.steps; ++t) {
        for (Index s = 0; s < extents.samples; ++s) score_row(row++, batches_.slot(s), t, tally);
      }
      return {Crew<T, W>::total(tally.loss), Crew<T, W>::total(tally.weight)};
    }

    void scale(P factor) {
      const Extents& extents = net_.extents();
      P* slopes = net_.output_slopes();
      const Index size = extents.output_steps() * extents.samples * net_.outputs();
      for (Index i = 0; i < size; ++i) slopes[i] *= factor;
    }

    void backward(const W* weights, W* gradient, bool add) {
      net_.backward(weights, gradient, add, batches_.samples());
    }

    template <class Sink>
    void backward(const W* weights, const Sink& sink) {
      net_.backward(weights, sink);
    }

   private:
    MANYNETS_INLINE static decltype(auto) rows_at(const Slot<T>& slot, [[maybe_unused]] Index t) {
      if constexpr (S::order == Order::Rows) {
        return (slot.runs.first);  // by reference: reading a fresh copy would stall
      } else {
        return slot.runs.at(t);
      }
    }

    MANYNETS_INLINE void score_row(Index row, const Slot<T>& slot, Index t, Tally<T>& tally) {
      const auto group = group_size(objective_.loss_, net_.outputs());
      const auto columns = [&] {
        if constexpr (HasGroups<L>)
          return net_.outputs() / group;
        else
          return net_.outputs();
      }();
      const P* outputs = net_.output() + row * net_.outputs();
      P* slopes = net_.output_slopes() + row * net_.outputs();
      const LaneRows<T>& rows = rows_at(slot, t);
      const P row_weight = select(slot.begin <= t, select(slot.end > t, feed_.weights(rows), 0), 0);
      feed_.targets(rows, columns, group, targets_.data());

      for (Index j = 0; j < columns; ++j, outputs += group, slopes += group) {
        tally += weighted_score(objective_.loss_, outputs, group, targets_[j], row_weight, slopes);
      }
    }

    const Supervised& objective_;
    Batches<S, W> batches_;
    Feed<T> feed_;
    Workspace<Net, T, W, Jet<>, series ? 1 : Dynamic> net_;
    Buffer<P> targets_;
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

// The objective of fitting targets: a loss, averaged over the batches of a source.
#pragma once

#include <manynets/fleet/predict.hpp>
#include <manynets/supervised/batches.hpp>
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
  static constexpr bool may_be_whole = true;
  static constexpr bool may_fuse = S::order != Order::Sequences;

  Supervised(FleetStorage<T>& fleet, const L& loss, const S& source, const FitOptions& options)
      : fleet_(fleet), loss_(loss), source_(source), options_(options) {
    check_order<Net, S>();
    const Architecture& net = fleet.architecture;
    check_source(source, fleet.size(), net.inputs(), net.outputs() / group());
    require(!series || options.split.keeps_order(), "split", options.split.summary(),
            "a series can only hold out its last rows");
    require(!series || options.sharing == Sharing::SummedGradients, "sharing",
            "not SummedGradients", "one series cannot be split among workers: use windows");
    require(!TakesLabels<L> || options.standardize != Standardize::InputsAndTargets, "standardize",
            "InputsAndTargets", "this loss takes labels: use Standardize::Inputs");
    if (options.standardize != Standardize::None) fleet.allocate_scaling();
  }

  StepShape step_shape() const {
    return {series ? 1 : Index{options_.batch_size}, source_.reading().steps};
  }

  Index length(Index k) const { return source_.table(k).rows; }

  MANYNETS_NOINLINE Status admit(Entry& entry, Index k) const {
    const Table<T>& table = *(entry.table = &source_.table(k));
    if (table.rows == 0) return Status::NoData;
    if (!sound(table, loss_, group())) return Status::BadData;
    Selection& selection = entry.selection;
    selection.choose(options_.split, source_.samples(table), fleet_.seeds[k], fleet_.ids[k]);
    if (selection.training() == 0) return Status::NoData;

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
    if (options_.standardize != Standardize::None && !fleet_.standardized(k)) standardize(entry, k);
    return Status::Untrained;
  }

  void begin_epoch(Entry& entry, Index k, std::int64_t epoch) const {
    if (!series && options_.shuffle) entry.selection.shuffle(fleet_.stream(k, shuffling, epoch));
  }

  template <class W>
  class Evaluator {
   public:
    Evaluator(const Supervised& objective, Cuts cuts)
        : whole_steps(objective.step_shape().batch <= cuts.samples),
          single_rows(objective.step_shape().batch == 1 && objective.step_shape().rows == 1),
          objective_(objective),
          batches_(objective.source_, objective.step_shape().batch, cuts),
          net_(objective.fleet_.architecture),
          targets_(net_.outputs()) {}

    const bool whole_steps, single_rows;

    MANYNETS_NOINLINE void bind(const Crew<T, W>& crew, const Entry* entries, Phase phase) {
      batches_.bind(crew, entries, phase);
      feed_.bind(objective_.fleet_, crew,
                 [&](Index m) -> const Table<T>& { return *entries[m].table; });
      net_.reserve(batches_.most_steps(), batches_.most_slots());
    }

    Index steps() const { return batches_.steps(); }
    Index chunks(Index step) const { return batches_.chunks(step); }

    MANYNETS_NOINLINE Tally<T> forward(const W* weights, Index step, Index chunk) {
      const Extents extents = batches_.find(step, chunk);
      if (series && step > 0) {
        net_.carry_state();
        net_.set_steps(extents.steps);
      } else {
        net_.begin(extents);
      }
      P* x = net_.input();
      for (Index t = 0; t < extents.steps; ++t) {
        for (Index s = 0; s < extents.samples; ++s, x += net_.inputs()) {
          feed_.inputs(rows_at(batches_.slot(s), t), net_.inputs(), x);
        }
      }
      net_.forward(weights);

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
        const P target = targets_[j];
        const P weight = select(abs(target) >= 0, row_weight, 0);  // not for NaN
        const Mask<T> counts = weight > 0;
        const P loss = score(objective_.loss_, outputs, group, select(counts, target, 0), slopes);
        for (Index i = 0; i < group; ++i) slopes[i] = select(counts, slopes[i] * weight, 0);
        tally += {select(counts, loss * weight, 0), weight};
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

  void standardize(const Entry& entry, Index k) const {
    const bool targets = options_.standardize == Standardize::InputsAndTargets;
    fit_scaling(fleet_, k, *entry.table, training_rows(source_, *entry.table, entry.selection),
                targets ? group() : 0,
                [this](Index i, Scaling of_target) { return output_scaling(loss_, i, of_target); });
  }

  FleetStorage<T>& fleet_;
  const L& loss_;
  const S& source_;
  const FitOptions& options_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

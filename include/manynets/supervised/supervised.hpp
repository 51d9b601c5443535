// The objective of fitting targets: a loss, averaged over the batches of a source.
#pragma once

#include <manynets/engine/gradient.hpp>
#include <manynets/fleet/fleet.hpp>
#include <manynets/supervised/task.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <Real T>
class Supervised final : public Objective<T> {
 public:
  MANYNETS_NOINLINE explicit Supervised(const Task<T>& task)
      : task_(task),
        fleet_(task.fleet),
        loss_(*task.loss),
        source_(*task.source),
        options_(task.options),
        standardizer_(fleet_, options_.standardize, loss_) {
    const Architecture& net = fleet_.architecture;
    const FitOptions& options = options_;
    const bool series = is_series();
    source_.check(fleet_.size(), net.inputs(), net.outputs() / loss_.outputs_per_target);
    require(!series || options.split.keeps_order(), "split", options.split.summary(),
            "a series can only hold out its last rows");
    require(!series || options.sharing == Sharing::SummedGradients, "sharing",
            "not SummedGradients", "one series cannot be split among workers: use windows");
    const bool labels = loss_.wrong_label != Flaw::none;
    require(!labels || options.standardize != Standardize::InputsAndTargets, "standardize",
            "InputsAndTargets", "this loss takes labels or counts: use Standardize::Inputs");
    for (Index k = 0; labels && k < fleet_.size(); ++k) {
      const bool targets_stay =
          loss_.known_units && fleet_.pasts[k].standardize == Standardize::Auto;
      require(targets_stay || !fleet_.scales_outputs(k),
              "the position of a model with standardised targets", k,
              "this loss takes labels or counts, which must not be scaled");
    }
    check_extras();
    require(options.steps_per_epoch == 1, "steps_per_epoch", options.steps_per_epoch,
            "it has no effect on data, where an epoch is a pass over the samples");
  }

  bool is_series() const override { return source_.order == Order::Series; }

  bool has_validation_data() const override { return task_.extras.validation != nullptr; }

  MANYNETS_NOINLINE StepShape step_shape() const override {
    StepShape step{is_series() ? 1 : Index{options_.batch_size}, source_.reading.steps};
    Forms forms = task_.forms;
    // A slot's long sequences share a pass, so the order of a model's sums would depend on G.
    forms.mixed = forms.mixed && !uneven();
    return with_forms<T>(fleet_.architecture, step, forms, options_.precision);
  }

  StepForm step_form(Microbatching division) const override {
    const StepShape step = step_shape();
    if (uneven() || step.batch > division.samples) return StepForm::Microbatches;
    return step.batch == 1 && step.rows == 1 && !sequences() ? StepForm::SingleRow
                                                             : StepForm::Whole;
  }

  std::unique_ptr<Evaluator<T>> evaluator(LaneUse<T> use, Microbatching division) const override {
    return task_.evaluator(task_, step_shape(), use, division);
  }

  Index length(Index k) const override { return source_.table(k).rows; }
  std::unique_ptr<Entry> entry() const override { return std::unique_ptr<Entry>(new DataEntry<T>); }

  MANYNETS_NOINLINE Flaw admit(Entry& any_entry, Index k) const override {
    DataEntry<T>& entry = own(any_entry);
    const Table<T>& table = *(entry.table = &source_.table(k));
    if (table.rows == 0) return {Flaw::no_rows};
    const bool looks = !fleet_.summaries.empty() && fleet_.may_standardize(k, options_.standardize);
    const bool small_inputs = looks && options_.standardize == Standardize::Auto &&
                              all_within(table.inputs, table.rows, T(large_mean), false);
    const Flaw flaw =
        flaw_of_table(table, fleet_.architecture, fleet_.mask_of(k), loss_, small_inputs);
    if (flaw) return flaw;
    Selection& selection = entry.selection;
    if (sequences()) {
      selection.choose_apart(options_.split, source_.samples(table), fleet_.seeds[k], fleet_.ids[k],
                             table.rows, [&](Index i) { return source_.sample(table, i); });
    } else {
      selection.choose(options_.split, source_.samples(table), fleet_.seeds[k], fleet_.ids[k]);
    }
    if (selection.training() == 0) return {Flaw::no_samples, table.rows};

    entry.samples = selection.training();
    if (sequences()) {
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
    if (const Flaw extra = admit_extras(entry, k)) return extra;
    entry.standardization = {};
    entry.units = {};
    entry.noise = {};
    if (looks && !(small_inputs && plainly_of_order_one(entry, k))) {
      const Summary summary = summarize(entry);
      if (summary.rows() == 0) return {Flaw::no_targets};
      entry.standardization = standardizer_.plan(k, summary, task_.settings.pull[k] > 0,
                                                 [&] { return has_learnt(entry, k, summary); });
    }
    entry.units = units_of(entry, k);
    return {};
  }

  /// An untrained model gets its standardisation with its first sound epoch, so that a table on
  /// which it fails leaves no trace. Any other gets it now.
  MANYNETS_NOINLINE bool prepare(Entry& entry, Index k) const override {
    Standardization<T>& plan = own(entry).standardization;
    const bool trained = fleet_.pasts[k].stage == Stage::Trained || !plan.weights.empty();
    const bool rescales = trained && !plan.row.empty();
    standardizer_.start_level(k, plan, task_.settings.frozen);
    if (trained || options_.epochs == 0) standardizer_.apply(k, plan);
    return rescales;
  }

  void keep(Entry& entry, Index k) const override {
    standardizer_.apply(k, own(entry).standardization);
    fleet_.set_ranks(k, loss_.ranks);
    if (task_.extras.states) std::ranges::copy(own(entry).last_state, state_of_model(k));
  }

  MANYNETS_NOINLINE void begin_epoch(Entry& entry, Index k) const override {
    if (!is_series() && options_.shuffle) {
      own(entry).selection.shuffle(fleet_.stream(k, shuffling, entry.epoch));
    }
    own(entry).noise = noise(k, dropping, entry.epoch);
    own(entry).last_state.clear();
  }

  void begin_own_step(Entry& entry, Index k, std::int64_t step) const override {
    own(entry).noise = noise(k, dropping_in_own_loop, step);
  }

 private:
  static DataEntry<T>& own(Entry& entry) { return static_cast<DataEntry<T>&>(entry); }
  bool sequences() const { return source_.order == Order::Sequences; }
  bool uneven() const { return sequences() && !source_.reading.equal_lengths; }

  T* state_of_model(Index k) const {
    return task_.extras.states->data() + k * task_.extras.states->cols();
  }

  MANYNETS_NOINLINE void check_extras() const {
    const auto [states, validation] = task_.extras;
    require(!states || is_series(), "states", "given", "only a series carries its state on");
    if (states) check_states(*states, fleet_);
    if (!validation) return;
    require(!options_.split.validates(), "split", options_.split.summary(),
            "there is validation data too: give one of the two");
    const Architecture& net = fleet_.architecture;
    SourceAs(as_source(*validation))
        .check(fleet_.size(), net.inputs(), net.outputs() / loss_.outputs_per_target,
               "validation table");
  }

  MANYNETS_NOINLINE Flaw admit_extras(DataEntry<T>& entry, Index k) const {
    entry.first_state.resize(task_.extras.states ? task_.extras.states->cols() : 0);
    for (Index i = 0; T& x : entry.first_state) {
      x = state_of_model(k)[i++];
      if (!std::isfinite(x)) return {.kind = Flaw::state, .value = x};
    }
    entry.held_out = nullptr;
    if (!task_.extras.validation) return {};
    const Table<T>& table = task_.extras.validation->table(k);
    entry.held_samples = table.rows > 0 ? source_.samples(table) : 0;
    if (entry.held_samples == 0) return {};
    entry.held_out = &table;
    for (Index i = 0; sequences() && i < entry.held_samples; ++i) {
      entry.longest = std::max(entry.longest, source_.sample(table, i).length);
    }
    Flaw flaw = flaw_of_table(table, fleet_.architecture, fleet_.mask_of(k), loss_, false);
    flaw.held_out = true;
    return flaw;
  }

  Noise noise(Index k, Purpose purpose, std::int64_t time) const {
    const double rate = task_.settings.dropout[k];
    return {rate, rate > 0 ? fleet_.stream(k, purpose, time).bits() : 0};
  }

  /// Of the training samples.
  Summary summarize(const DataEntry<T>& entry) const {
    if (task_.whole) return *task_.whole;
    Summary summary(fleet_.scaling_row());
    summary.add(*entry.table,
                training_rows(source_, *entry.table, entry.selection,
                              options_.standardize != Standardize::Auto),
                tails_for(loss_.ignored, options_.standardize));
    return summary;
  }

  bool plainly_of_order_one(const DataEntry<T>& entry, Index k) const {
    if (fleet_.provisional(k) || task_.whole || standardizer_.always_scales()) return false;
    if (entry.selection.training() < rows_for_a_scale) return false;
    Array<Index, rows_for_a_scale> rows;
    for (Index i = 0; i < rows_for_a_scale; ++i) {
      const Span span = source_.sample(*entry.table, entry.selection[i]);
      rows[i] = span.first + span.length - 1;
    }
    const bool targets = standardizer_.scales_targets();
    const auto uses = [&] { return training_rows(source_, *entry.table, entry.selection, false); };
    return plainly_well_scaled(*entry.table, {rows.items}, targets) &&
           (!targets || plainly_centred(*entry.table, uses));
  }

  LossUnits units_of(const DataEntry<T>& entry, Index k) const {
    const Standardize option =
        entry.trial_scaling() ? entry.standardization.option : fleet_.pasts[k].standardize;
    if (option != Standardize::Auto) return {};
    const ScalingRow row = fleet_.scaling_row();
    bool scaled = false;
    for (Index i = row.output_offset(0); i < row.size(); ++i) {
      scaled = scaled || entry.scaling(fleet_, k, i) != static_cast<T>(row.identity(i));
    }
    return scaled ? loss_.units(entry.scaling(fleet_, k, row.output_scale(0))) : LossUnits{};
  }

  /// Weights that the caller has set may be a starting point, or a net that has trained elsewhere.
  /// They are the latter if they fit the data clearly better than a constant does, which is what
  /// weights of zero give under a standardisation. The mean of a few rows fits them too well, so
  /// there the constant is 0, and they must beat it by far.
  MANYNETS_NOINLINE bool has_learnt(const DataEntry<T>& admitted, Index k,
                                    const Summary& summary) const {
    const Architecture& net = fleet_.architecture;
    const StepShape step = step_shape();
    Roster<T> crew{Crew<T>::of(k, plain_use<T>(step, Layout::Samples))};
    crew.entries[0].reset(new DataEntry<T>(admitted));
    DataEntry<T>& entry = own(*crew.entries[0]);
    const auto runner = evaluator(crew, Microbatching::of<T>(net, step, Layout::Samples));
    const Packing<T> packing(net, crew);
    Buffer<Pack<T>> weights(packing.size());
    const auto mean_loss = [&] {
      entry.units = units_of(entry, k);
      return entry.units.convert(run_phase(*runner, crew, Phase::Training, weights.data()).mean(0));
    };
    const bool few = summary.rows() < rows_for_a_spread;
    if (!few)
      entry.standardization = {
          Standardize::Auto, standardizer_.fit(summary, Standardize::Auto), {}, {}};
    const double of_constant = mean_loss();
    entry.standardization = {};
    packing.gather(crew, fleet_.parameters.data(), weights.data());
    return mean_loss() < of_constant - std::abs(of_constant) * (few ? 0.9 : 0.1);
  }

  const Task<T>& task_;
  FleetStorage<T>& fleet_;
  const AnyLoss<T>& loss_;
  const AnySource<T>& source_;
  const FitOptions& options_;
  Standardizer<T> standardizer_;
};

/// Checks the task, and borrows it.
template <Real T>
std::unique_ptr<Objective<T>> supervised(const Task<T>& task) {
  return std::unique_ptr<Objective<T>>(new Supervised<T>(task));
}

}  // namespace manynets::inline MANYNETS_ISA::detail

// Decides whether a call of `fit` gives a model a standardisation, or changes the one that it has.
//
// A scale from enough rows is final. One from a few is provisional: the model keeps a summary of
// its rows, and later calls add theirs, so that training on a row at a time finds the right scale.
#pragma once

#include <manynets/core/callable.hpp>
#include <manynets/packing/rescaling.hpp>
#include <manynets/packing/storage.hpp>
#include <manynets/supervised/scales.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

// A scale from fewer rows in the first call is provisional, or one from targets that never varied.
// Its user did not ask for one from `Auto`, which is so more cautious.
inline constexpr Index rows_for_a_scale = 30, rows_for_an_automatic_scale = 100;
inline constexpr Index rows_to_settle = 1000;  // in all, after which a provisional one is final

/// What is to change for one model.
template <Real T>
struct Standardization {
  Standardize option = Standardize::None;  // None if nothing is
  Buffer<T> row;                           // empty if its scaling stays
  Buffer<T> weights;                       // empty, or its weights in the new units
  Summary provisional;                     // empty if the scale is final
};

template <Real T>
class Standardizer {
 public:
  Standardizer(FleetStorage<T>& fleet, Standardize option, const AnyLoss<T>& loss)
      : fleet_(fleet),
        row_(fleet.scaling_row()),
        numbers_(number_inputs(fleet.architecture)),
        option_(option),
        loss_(loss),
        reach_(loss_.known_units ? reach_of(fleet.architecture.layers) : Reach::Unknown) {}

  /// Whether `Standardize::Auto` may scale the targets too.
  bool scales_targets() const { return reach_ != Reach::Unknown; }

  /// Counts need their offset even when they are small, since a mean of 0.05 has a log of -3. So do
  /// a frame's short tables, whose few steps would not reach even a mean of 0.5.
  bool always_scales() const { return loss_.wrong_label == Flaw::count || !fleet_.keys.empty(); }

  /// `now` sums up this call's training rows. `has_learnt()` is asked of weights that the caller
  /// has set, and a model that is `anchored` to weights in its present units keeps those units.
  MANYNETS_NOINLINE Standardization<T> plan(Index k, const Summary& now, bool anchored,
                                            Callable<bool()> has_learnt) const {
    if (fleet_.provisional(k) && (fleet_.standardized(k) || option_ == Standardize::Auto)) {
      return refine(k, now);
    }
    Standardization<T> plan{option_, row_for(k, now, option_), {}, {}};
    const bool automatic = option_ == Standardize::Auto && !plan.row.empty();
    if (!suffices(now, automatic ? rows_for_an_automatic_scale : rows_for_a_scale)) {
      plan.provisional = Summary(row_);
      plan.provisional.merge(now);
    }
    const Stage stage = plan.row.empty() ? Stage::Drawn : fleet_.past(k).stage;
    if (stage == Stage::Drawn || (stage == Stage::Edited && !has_learnt())) return plan;

    // A trained net has no use for a provisional scale.
    if (option_ == Standardize::Auto || anchored || now.rows() < rows_for_a_scale) return {};
    const Buffer<T> from = fleet_.scaling_of(k);
    copy_unabsorbed(from, plan.row);
    if (plan.row == from) return {};
    plan.weights = rescaled(k, from, plan.row);
    plan.provisional = {};
    return plan;
  }

  /// For counts, the offset is the log of their mean, and whatever random first weights add to it
  /// is a factor in the rate. So a new model's last layer starts from zero, unless it is `frozen`.
  MANYNETS_NOINLINE void start_level(Index k, const Standardization<T>& plan,
                                     const Numbers& frozen) const {
    const bool counts = loss_.wrong_label == Flaw::count && plan.option == Standardize::Auto;
    if (!counts || reach_ != Reach::Any) return;
    const Past past = fleet_.past(k);
    if (past.stage != Stage::Drawn) return;
    const std::vector<LayerShape>& layers = fleet_.architecture.layers;
    for (Index i = 0; const LayerShape& layer : layers) {
      const bool side_by_side = layer.kind == "net";
      if (contains(frozen, i++) || !(side_by_side || &layer == &layers.back())) continue;
      const LayerShape& last = side_by_side ? layer.layers.back() : layer;
      if (last.kind == "dense")
        std::fill_n(fleet_.weights(k) + last.offset, parameter_count(last), T(0));
    }
    fleet_.note(k, past);
  }

  /// Gives the fleet what `plan` holds, and empties that.
  MANYNETS_NOINLINE void apply(Index k, Standardization<T>& plan) const {
    if (plan.option == Standardize::None) return;
    std::ranges::copy(plan.row, fleet_.scaling.data() + k * row_.size());
    std::ranges::copy(plan.weights, fleet_.weights(k));
    if (!plan.weights.empty()) fleet_.mark_trained(k);
    const Buffer<ColumnSummary>& columns = plan.provisional.columns();
    ColumnSummary* kept = fleet_.summary_of(k);
    std::fill(std::ranges::copy(columns, kept).out, kept + fleet_.summary_size(), ColumnSummary{});
    const bool matters = plan.option == Standardize::Auto || !columns.empty();
    fleet_.pasts[k].standardize =
        matters && fleet_.standardized(k) ? plan.option : Standardize::None;
    plan = {};
  }

  /// The row of standardisation that this option gives such data.
  Buffer<T> fit(const Summary& summary, Standardize option) const {
    Buffer<T> entries(row_.size());
    const auto set = [&](Index offset, Index scale, Scaling s) {
      entries[offset] = static_cast<T>(s.offset);
      entries[scale] = static_cast<T>(s.scale);
    };
    for (Index i = 0; i < row_.inputs; ++i) {
      set(row_.input_offset(i), row_.input_scale(i),
          i < numbers_ ? column_scaling<T>(summary.input(i)) : Scaling{});
    }
    Buffer<Scaling> own;
    if (option == Standardize::Auto) own = joint_scaling<T>(summary, targets(), reach_);
    for (Index j = 0; option == Standardize::InputsAndTargets && j < targets(); ++j) {
      own.push_back(column_scaling<T>(summary.target(j)));
    }
    for (Index o = 0; o < row_.outputs; ++o) {
      set(row_.output_offset(o), row_.output_scale(o),
          own.empty() ? Scaling{}
                      : loss_.output_scaling(o % loss_.outputs_per_target,
                                             own[o / loss_.outputs_per_target]));
    }
    return entries;
  }

 private:
  Index targets() const { return row_.outputs / loss_.outputs_per_target; }

  bool suffices(const Summary& summary, Index rows) const {
    bool moves = false;
    for (Index j = 0; j < targets(); ++j) moves = moves || varies<T>(summary.target(j));
    return moves && summary.rows() >= static_cast<double>(rows);
  }

  /// Empty if the model needs none.
  Buffer<T> row_for(Index k, const Summary& summary, Standardize option) const {
    const bool needed = option != Standardize::Auto || fleet_.standardized(k) || always_scales() ||
                        inputs_are_far<T>(summary, numbers_, fleet_.mask_of(k)) ||
                        targets_are_far<T>(summary, targets(), reach_);
    return needed ? fit(summary, option) : Buffer<T>();
  }

  /// Adds more rows to a provisional scale, and replaces it if they show it to be well off.
  MANYNETS_NOINLINE Standardization<T> refine(Index k, const Summary& now) const {
    Summary all(row_, fleet_.summary_of(k));
    const bool had_a_spread = all.rows() >= rows_for_a_spread;
    for (Index i = 0; had_a_spread && i < all.columns().size(); ++i) {
      if (i >= numbers_ && i < row_.inputs) continue;
      if (adds_absurd(all.columns()[i], now.columns()[i])) return {};  // which must leave no trace
    }
    if (!all.merge(now)) return {};
    const Standardize option = fleet_.standardized(k) ? fleet_.pasts[k].standardize : option_;
    Standardization<T> plan{option, row_for(k, all, option), {}, {}};
    if (!suffices(all, rows_to_settle)) plan.provisional = all;
    if (plan.row.empty() || !had_a_spread || fleet_.pasts[k].stage != Stage::Trained) return plan;

    // The net keeps what it has learnt, except where that would take larger weights. It would then
    // be as saturated as if the old scale had stayed.
    Buffer<T> from = fleet_.scaling_of(k);
    const Buffer<T>& to = plan.row;
    bool well_off = !fleet_.standardized(k);
    const auto compare = [&](Index offset, Index scale, bool input) {
      well_off = well_off || std::abs(to[offset] - from[offset]) > from[scale] ||
                 to[scale] > 2 * from[scale] || from[scale] > 2 * to[scale];
      from[scale] = input ? std::max(from[scale], to[scale]) : std::min(from[scale], to[scale]);
    };
    for (Index i = 0; i < row_.inputs; ++i)
      compare(row_.input_offset(i), row_.input_scale(i), true);
    for (Index o = 0; o < row_.outputs; ++o) {
      compare(row_.output_offset(o), row_.output_scale(o), false);
    }
    copy_unabsorbed(to, from);
    if (well_off) plan.weights = rescaled(k, from, to);
    if (!well_off) plan.row.clear();
    return plan;
  }

  /// Copies the sides of a row for which the net's weights cannot be rewritten.
  void copy_unabsorbed(const Buffer<T>& source, Buffer<T>& target) const {
    const Index middle = row_.output_offset(0);
    const Index first = absorbs_inputs(fleet_.architecture) ? middle : 0;
    const Index end = absorbs_outputs(fleet_.architecture) ? middle : row_.size();
    std::copy(source.begin() + first, source.begin() + end, target.begin() + first);
  }

  MANYNETS_NOINLINE Buffer<T> rescaled(Index k, const Buffer<T>& from, const Buffer<T>& to) const {
    return rescaled_weights<T>(fleet_.architecture, fleet_.weights(k), fleet_.mask_of(k),
                               from.data(), to.data());
  }

  FleetStorage<T>& fleet_;
  ScalingRow row_;
  Index numbers_;  // the inputs after these are categories, and stay as they are
  Standardize option_;
  const AnyLoss<T>& loss_;
  Reach reach_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

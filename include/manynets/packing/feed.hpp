// Feeds the rows of a crew's tables to a net, in the net's standardised units.
#pragma once

#include <manynets/packing/crew.hpp>
#include <manynets/packing/reader.hpp>
#include <manynets/packing/storage.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// A run of rows for each lane. Past its end a lane repeats its last row: padding is then as
/// harmless as real data, and its results are masked away.
template <Real T>
struct Runs {
  LaneRows<T> first, last;

  void set(Index lane, Span span) {
    first[lane] = span.first;
    last[lane] = span.first + span.length - 1;
  }

  MANYNETS_INLINE LaneRows<T> at(Index t) const {
    LaneRows<T> rows;
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      const Index row = first[lane] + t;
      rows[lane] = row < last[lane] ? row : last[lane];
    }
    return rows;
  }
};

template <class P>
MANYNETS_FORMULA P to_net_units(P x, P offset, P inverse_scale) {
  return (x - offset) * inverse_scale;
}
template <class P>
MANYNETS_FORMULA P to_user_units(P output, P offset, P scale) {
  return fma(output, scale, offset);
}

template <Real T>
class Feed {
  using P = Pack<T>;

 public:
  /// `table(member)` is that member's table, which has rows. `trial(member)` is null, or a row of
  /// standardisation to use in place of the fleet's.
  template <class TableOf, class TrialOf = const T* (*)(Index)>
  void bind(const FleetStorage<T>& fleet, const Crew<T>& crew, const TableOf& table,
            const TrialOf& trial = no_trial) {
    Array<Lane, lanes<T>> all;
    MANYNETS_KEEP_LOOP
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      all[lane] = {crew.position(lane), table(crew.member(lane)), trial(crew.member(lane))};
    }
    bind_lanes(fleet, all, crew.size);
  }

  /// Runs `net` forward on `steps` time steps of `slots` packs, where `rows(slot, t)` says which.
  template <class Net, class W, class RowsOf>
  MANYNETS_INLINE void forward(Net& net, const W* weights, Index steps, Index slots,
                               const RowsOf& rows) const {
    const auto size = net.inputs();
    P* x = net.input();
    for (Index t = 0; t < steps; ++t) {
      for (Index slot = 0; slot < slots; ++slot, x += size) {
        inputs_.read(rows(slot, t), size, x);
        for (Index i = 0; !scaling_.empty() && i < size; ++i) {
          x[i] = standard(x[i], row_.input_offset(i), row_.input_scale(i));
        }
      }
    }
    if (!seen_.empty()) hide(net.input(), steps * slots);
    net.forward(weights);
  }

  const ColumnReader<T>& inputs() const { return inputs_; }

  /// A target has the units of the first of its `group` outputs.
  template <class Rows, class Size>
  MANYNETS_INLINE void targets(const Rows& rows, Size size, Index group, P* y) const {
    targets_.read(rows, size, y);
    for (Index j = 0; !scaling_.empty() && j < size; ++j) {
      y[j] = standard(y[j], row_.output_offset(j * group), row_.output_scale(j * group));
    }
  }

  /// The same in the user's units.
  template <class Rows>
  void raw_targets(const Rows& rows, Index size, P* y) const {
    targets_.read(rows, size, y);
  }

  template <class Rows>
  MANYNETS_INLINE P weights(const Rows& rows) const {
    if (!weighted_) return 1;
    P weight;
    weights_.read(rows, Fixed<1>{}, &weight);
    return weight;
  }

  /// Output `o` in the user's units.
  P prediction(P output, Index o) const {
    if (scaling_.empty()) return output;
    return to_user_units(output, scaling_[row_.output_offset(o)], scaling_[row_.output_scale(o)]);
  }

 private:
  static const T* no_trial(Index /*member*/) { return nullptr; }

  struct Lane {
    Index position;
    Table<T> table;
    const T* trial;
  };

  MANYNETS_NOINLINE void bind_lanes(const FleetStorage<T>& fleet, const Array<Lane, lanes<T>>& all,
                                    Index members) {
    static constexpr T one = 1;
    weighted_ = false;
    row_ = fleet.scaling_row();
    const bool scaled = std::any_of(all.items, all.items + members, [&](const Lane& lane) {
      return lane.trial || fleet.standardized(lane.position);
    });
    scaling_.resize(scaled ? row_.size() : 0);
    inverse_.resize(scaling_.size());
    seen_.resize(fleet.mask.empty() ? 0 : row_.inputs);
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      const auto& [k, table, trial] = all[lane];
      inputs_.bind(lane, table.inputs);
      targets_.bind(lane, table.targets);
      weights_.bind(lane, table.weights ? Columns<T>{table.weights, 1, 1} : Columns<T>{&one, 1, 0});
      weighted_ = weighted_ || table.weights != nullptr;
      for (Index i = 0; i < scaling_.size(); ++i) {
        scalars(&scaling_[i])[lane] = trial ? trial[i] : fleet.scaling_entry(k, i);
      }
      for (Index i = 0; i < seen_.size(); ++i) scalars(&seen_[i])[lane] = fleet.sees(k, i) ? 1 : 0;
    }
    for (Index i = 0; i < scaling_.size(); ++i) inverse_[i] = 1 / scaling_[i];
  }

  MANYNETS_NOINLINE void hide(P* x, Index rows) const {
    for (Index row = 0; row < rows; ++row) {
      for (const P& seen : seen_) *x = select(seen > 0, *x, 0), ++x;
    }
  }

  MANYNETS_INLINE P standard(P x, Index offset, Index scale) const {
    return to_net_units(x, scaling_[offset], inverse_[scale]);
  }

  ColumnReader<T> inputs_, targets_, weights_;
  bool weighted_ = false;
  ScalingRow row_{};
  Buffer<P> scaling_, inverse_;
  Buffer<P> seen_;  // 1 or 0 for each input, or empty
};

}  // namespace manynets::inline MANYNETS_ISA::detail

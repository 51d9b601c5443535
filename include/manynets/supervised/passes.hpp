// Takes the rows that `Batches` found through a net and its loss, in each use of the lanes.
#pragma once

#include <manynets/packing/row_feed.hpp>
#include <manynets/supervised/scorer.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <Order O, Real T>
MANYNETS_INLINE decltype(auto) rows_at(const Slot<T>& slot, [[maybe_unused]] Index t) {
  if constexpr (O == Order::Rows) {
    return (slot.runs.first);  // by reference: reading a fresh copy would stall
  } else {
    return slot.runs.at(t);
  }
}

/// The lanes hold models, or one model's samples.
template <class Net, Real T, Order O, class L, class W>
class LanePass {
  static constexpr LaneUse<T> use = lane_use<T, W>;
  static constexpr bool series = O == Order::Series;
  using Found = Batches<T, O, use.models>;

 public:
  LanePass(const Architecture& net, const L& loss) : net_(net), scorer_(loss, net.outputs()) {}

  auto& net() { return net_; }
  Scorer<L, T>& scorer() { return scorer_; }

  void bind(const Found& batches, const FleetStorage<T>& /*fleet*/, const Roster<T>& /*crew*/) {
    net_.reserve(batches.most_steps(), use.packs(batches.most_samples()));
  }

  static Extents extents(const Found& /*batches*/, Extents found) { return found; }

  MANYNETS_INLINE Tally<T> forward(const W* weights, const Found& batches, const Feed<T>& feed) {
    const Extents& extents = net_.extents();
    const Index slots = series ? 1 : extents.samples;
    if (net_.dropout().on()) {
      net_.dropout().key_rows(0, extents.steps, slots, series, use.sample_lanes,
                              [&](Index s) { return batches.slot(s).place; });
    }
    feed.forward(net_, weights, extents.steps, slots,
                 [&](Index s, Index t)
                     MANYNETS_LAMBDA -> decltype(auto) { return rows_at<O>(batches.slot(s), t); });

    Tally<T> tally;
    const auto size = net_.outputs();
    Index at = 0;
    for (Index t = extents.steps - extents.output_steps(); t < extents.steps; ++t) {
      for (Index s = 0; s < slots; ++s, at += size) {
        const Slot<T>& slot = batches.slot(s);
        tally += scorer_.score(feed, rows_at<O>(slot, t), slot.begin, slot.end, t,
                               net_.output() + at, size, net_.output_slopes() + at);
      }
    }
    return {use.total(tally.loss), use.total(tally.weight)};
  }

 private:
  Workspace<Net, T, W, Jet<>, series ? 1 : Dynamic> net_;
  Scorer<L, T> scorer_;
};

/// The lanes hold the units of G models, and each sample is a row of its own. The loss takes a
/// slot's samples in the lanes, so the outputs are turned for it, and its slopes are turned back.
template <class Net, Real T, Order O, class L, Index G>
class UnitPass {
  using P = Pack<T>;
  using Found = Batches<T, O, G>;
  static constexpr LaneUse<T> use = LaneUse<T>::of_units(G);
  static constexpr Index side = share<T, G>;
  static constexpr bool series = O == Order::Series;

 public:
  UnitPass(const Architecture& net, const L& loss)
      : net_(net), scorer_(loss, net.outputs()), outputs_(net.outputs()), slopes_(net.outputs()) {}

  auto& net() { return net_; }
  Scorer<L, T>& scorer() { return scorer_; }

  void bind(const Found& batches, const FleetStorage<T>& fleet, const Roster<T>& crew) {
    Array<const T*, G> trials;
    for (Index m = 0; m < G; ++m) trials[m] = data_entry(crew, m).trial_scaling();
    row_feed_.bind(fleet, crew, trials);
    net_.reserve(batches.most_steps(), batches.most_samples());
  }

  static Extents extents(const Found& batches, Extents found) {
    found.samples = batches.samples();
    return found;
  }

  MANYNETS_INLINE Tally<T> forward(const P* weights, const Found& batches, const Feed<T>& feed) {
    const Extents& extents = net_.extents();
    const Index samples = series ? 1 : extents.samples;
    if (net_.dropout().on()) {
      net_.dropout().key_rows(0, extents.steps, samples, series, false,
                              [&](Index i) { return batches.slot(0).place + i; });
    }
    read(batches, feed.inputs(), extents.steps, samples);
    if constexpr (!Described<Net>) {
      net_.is_plain_row() ? net_.forward_row(weights) : net_.forward(weights);
    } else {
      net_.forward(weights);
    }

    Tally<T> tally;
    const auto size = net_.outputs();
    Index at = 0;
    for (Index t = extents.steps - extents.output_steps(); t < extents.steps; ++t) {
      for (Index first = 0; first < samples; first += side) {
        const Slot<T>& slot = batches.slot(first / side);
        const Index count = std::min(side, samples - first);
        const Tally<T> each = samples == 1
                                  ? score(feed, slot, rows_of(slot.runs, t), t, at, Fixed<1>{})
                                  : score(feed, slot, rows_at<O>(slot, t), t, at, count);
        tally = {use.add(tally.loss, each.loss), use.add(tally.weight, each.weight)};
        at += count * size;
      }
    }
    return {use.total(tally.loss), use.total(tally.weight)};
  }

 private:
  /// Each model's row for step t of a slot's first sample.
  MANYNETS_INLINE static Array<Index, G> rows_of(const Runs<T>& runs, [[maybe_unused]] Index t) {
    Array<Index, G> rows;
    MANYNETS_UNROLL
    for (Index m = 0; m < G; ++m) {
      const Index first = runs.first[m];
      rows[m] = O == Order::Rows ? first : std::min(first + t, runs.last[m]);
    }
    return rows;
  }

  MANYNETS_INLINE void read(const Found& batches, const ColumnReader<T>& columns, Index steps,
                            Index samples) {
    const auto size = net_.inputs();
    P* x = net_.input();
    const auto take = [&](const T* const* starts, Index count) MANYNETS_LAMBDA {
      if (!columns.contiguous()) return void(x = read_strided(columns, starts, count, x));
      for (Index i = 0; i < count; ++i, x += size) row_feed_.read(starts + i * G, size.size, x);
    };
    for (Index t = 0; t < steps; ++t) {
      if (samples == 1) {
        take(columns.starts(rows_of(batches.slot(0).runs, t)).items, 1);
        continue;
      }
      for (Index first = 0; first < samples; first += side) {
        take(columns.starts(rows_at<O>(batches.slot(first / side), t)).items,
             std::min(side, samples - first));
      }
    }
    row_feed_.adjust(net_.input(), steps * samples);
  }

  MANYNETS_NOINLINE P* read_strided(const ColumnReader<T>& columns, const T* const* starts,
                                    Index count, P* x) const {
    const auto size = net_.inputs();
    for (Index i = 0; i < count; ++i, x += size) {
      for (Index m = 0; m < G; ++m)
        row_feed_.read(*starts++, columns.column_stride(m), size.size, m, x);
    }
    return x;
  }

  /// Scores `count` rows of outputs, from pack `at` on.
  template <class Rows, class Count>
  MANYNETS_INLINE Tally<T> score(const Feed<T>& feed, const Slot<T>& slot, const Rows& rows,
                                 Index t, Index at, Count count) {
    const auto size = net_.outputs();
    constexpr bool one = std::same_as<decltype(size.size), Fixed<1>>;  // which stays in registers
    P output, slope;
    P *outputs = one ? &output : outputs_.data(), *slopes = one ? &slope : slopes_.data();
    to_sample_lanes(block(net_.output() + at, count, size), outputs);
    const Tally<T> tally =
        scorer_.score(feed, rows, slot.begin, slot.end, t, outputs, size.size, slopes);
    to_unit_lanes(slopes, block(net_.output_slopes() + at, count, size));
    return tally;
  }

  UnitWorkspace<Net, T, G, series> net_;
  Scorer<L, T> scorer_;
  RowFeed<T, G> row_feed_;
  Buffer<P> outputs_, slopes_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

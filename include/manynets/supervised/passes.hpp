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

 public:
  LanePass(const Architecture& net, const L& loss) : net_(net), scorer_(loss, net.outputs()) {}

  auto& net() { return net_; }
  Scorer<L, T>& scorer() { return scorer_; }

  void bind(const Batches<T, O, W>& batches, const FleetStorage<T>& /*fleet*/,
            const Roster<T>& /*crew*/) {
    net_.reserve(batches.most_steps(), use.packs(batches.most_samples()));
  }

  static Extents extents(const Batches<T, O, W>& /*batches*/, Extents found) { return found; }

  MANYNETS_INLINE Tally<T> forward(const W* weights, const Batches<T, O, W>& batches,
                                   const Feed<T>& feed) {
    const Extents& extents = net_.extents();
    const Index slots = series ? 1 : extents.samples;
    if (net_.dropout().on()) {
      net_.dropout().key_rows(0, extents.steps, slots, series, !use.model_lanes,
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
        scorer_.score(feed, rows_at<O>(slot, t), slot.begin, slot.end, t, net_.output() + at, size,
                      net_.output_slopes() + at, tally);
      }
    }
    return {use.total(tally.loss), use.total(tally.weight)};
  }

 private:
  Workspace<Net, T, W, Jet<>, series ? 1 : Dynamic> net_;
  Scorer<L, T> scorer_;
};

/// The lanes hold a layer's units, and each sample is a row of its own. A loss takes a pack
/// for each output, so it gets one sample at a time, in all lanes. A batch is a single slot.
template <class Net, Real T, Order O, class L>
class UnitPass {
  using P = Pack<T>;
  using Found = Batches<T, O, T>;
  static constexpr bool series = O == Order::Series;

 public:
  UnitPass(const Architecture& net, const L& loss)
      : shape_(net),
        net_(net),
        scorer_(loss, net.outputs()),
        outputs_(net.outputs()),
        slopes_(net.outputs()) {}

  auto& net() { return net_; }
  Scorer<L, T>& scorer() { return scorer_; }

  void bind(const Found& batches, const FleetStorage<T>& fleet, const Roster<T>& crew) {
    const DataEntry<T>& entry = data_entry(crew, 0);
    inputs_ = entry.table->inputs;
    row_feed_.bind(fleet, crew.position(0), entry.trial_scaling());
    net_.reserve(batches.most_steps(), batches.most_samples());
  }

  static Extents extents(const Found& batches, Extents found) {
    found.samples = batches.samples();
    return found;
  }

  MANYNETS_INLINE Tally<T> forward(const T* weights, const Found& batches, const Feed<T>& feed) {
    const Extents& extents = net_.extents();
    const Index samples = series ? 1 : extents.samples;
    const Slot<T>& slot = batches.slot(0);
    if (net_.dropout().on()) {
      net_.dropout().key_rows(0, extents.steps, samples, series, false,
                              [&](Index i) { return slot.place + i; });
    }
    P* x = net_.input();
    for (Index t = 0; t < extents.steps; ++t) {
      for (Index i = 0; i < samples; ++i, x += net_.inputs()) {
        row_feed_.inputs(inputs_.data + row_of(slot.runs, i, t) * inputs_.row_stride,
                         inputs_.column_stride, net_.inputs().size, x);
      }
    }
    if (net_.is_plain_row()) {
      net_.forward_row(weights);  // by dot products, which spare it the turning
    } else {
      turned_.take(shape_, weights);
      net_.forward(turned_);
    }

    Tally<T> tally;
    const auto size = net_.outputs();
    constexpr bool one = std::same_as<decltype(size.size), Fixed<1>>;  // which stays in registers
    P output, slope;
    P *outputs = one ? &output : outputs_.data(), *slopes = one ? &slope : slopes_.data();
    Index at = 0;
    for (Index t = extents.steps - extents.output_steps(); t < extents.steps; ++t) {
      for (Index i = 0; i < samples; ++i, at += size) {
        for (Index o = 0; o < size.size; ++o) outputs[o] = scalars(net_.output() + at)[o];
        scorer_.score(feed, row_of(slot.runs, i, t), scalars(&slot.begin)[i], scalars(&slot.end)[i],
                      t, outputs, size.size, slopes, tally);
        join(slopes, size.size, net_.output_slopes() + at);
      }
    }
    return tally;
  }

 private:
  MANYNETS_INLINE static Index row_of(const Runs<T>& runs, Index i, [[maybe_unused]] Index t) {
    const Index first = runs.first[i];
    return O == Order::Rows ? first : std::min(first + t, runs.last[i]);
  }

  /// In registers, since loading a pack that was just stored lane by lane stalls.
  template <class Size>
  MANYNETS_INLINE static void join(const P* slopes, Size size, P* to) {
    for (Index first = 0; first < size; first += lanes<T>) {
      P joined = slopes[first];
      for (Index lane = 1; lane < lanes<T> && first + lane < size; ++lane) {
        joined = select(lane_numbers<T>() == lane, slopes[first + lane], joined);
      }
      *to++ = joined;
    }
  }

  const Architecture& shape_;
  UnitWorkspace<Net, T, series> net_;
  TurnedWeights<T> turned_;
  Scorer<L, T> scorer_;
  RowFeed<T> row_feed_;
  Columns<T> inputs_{};
  Buffer<P> outputs_, slopes_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

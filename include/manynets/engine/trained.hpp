// Which of a model's parameters train, in runs of packs.
#pragma once

#include <manynets/packing/packing.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <Real T>
class Trained {
  using Range = ParameterRange;

 public:
  MANYNETS_NOINLINE Trained(const Architecture& net, const Numbers& frozen,
                            const Packing<T>& packing)
      : use_(packing.use()), parameters_(net.parameters) {
    Buffer<Range> ranges;
    for (Index i = 0; i < std::ssize(net.layers); ++i) {
      if (contains(frozen, i)) continue;
      const auto [first, end] = packing.layer(i);
      if (ranges.empty() || ranges.back().end < first) ranges.push_back({first, end});
      ranges.back().end = end;
      layers_.push_back(i);
      add_runs({first, end}, i, by_layer_);
    }
    for (const Range& range : ranges) add_runs(range, 0, runs_);
  }

  /// Calls `body(first, end, lanes that train, layer)` for the runs of packs within [first, end).
  /// Unless they are `by_layer`, runs go on from one layer into the next, and name none.
  template <class Body>
  MANYNETS_INLINE void each(Index first, Index end, bool by_layer, const Body& body) const {
    for (const Run& run : by_layer ? by_layer_ : runs_) {
      const Index from = std::max(first, run.first), to = std::min(end, run.end);
      if (from < to) body(from, to, run.own, run.layer);
    }
  }

  const Buffer<Index>& layers() const { return layers_; }

 private:
  struct Run {
    Index first, end;
    Mask<T> own;
    Index layer;
  };

  MANYNETS_NOINLINE void add_runs(Range range, Index layer, Buffer<Run>& runs) const {
    const auto add = [&](Index first, Index end, bool whole) {
      const Pack<T> own = pack_of<T>([&](Index lane) {
        const Index i = first * lanes<T> + lane;
        return whole || (i >= range.first && i < range.end);
      });
      if (first < end) runs.push_back({first, end, own > 0, layer});
    };
    if (!use_.sample_lanes) return add(range.first, range.end, true);
    // A pack at either end may hold other parameters too.
    const Index inner = use_.packs(range.first);
    const Index outer =
        std::max(inner, range.end == parameters_ ? use_.packs(range.end) : range.end / lanes<T>);
    add(range.first / lanes<T>, inner, false);
    add(inner, outer, true);
    add(outer, use_.packs(range.end), false);
  }

  LaneUse<T> use_;
  Index parameters_;
  Buffer<Index> layers_;
  Buffer<Run> runs_, by_layer_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// Finds the rows that each lane reads in each microbatch of each step.
#pragma once

#include <manynets/data/any_source.hpp>
#include <manynets/engine/objective.hpp>
#include <manynets/nn/workspace.hpp>
#include <manynets/packing/feed.hpp>
#include <manynets/supervised/standardizing.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// One model's data while it trains.
template <Real T>
struct DataEntry : Entry {
  const Table<T>* table = nullptr;
  Selection selection;
  Index longest = 1;       // sample
  Index first_unseen = 0;  // rows before this one never count towards the validation loss
  Standardization<T> standardization;  // that the fleet is yet to get
  Noise noise;
  const Table<T>* held_out = nullptr;  // the caller's own validation data, if it has samples
  Index held_samples = 0;
  Buffer<T> first_state, last_state;  // if the caller carries states; see `CarriedStates`

  const Table<T>& table_of(Phase phase) const {
    return phase == Phase::Validation && held_out ? *held_out : *table;
  }
  const T* trial_scaling() const {
    return standardization.row.empty() ? nullptr : standardization.row.data();
  }
  /// An entry of the row of standardisation that the model trains with.
  T scaling(const FleetStorage<T>& fleet, Index k, Index entry) const {
    return trial_scaling() ? trial_scaling()[entry] : fleet.scaling_entry(k, entry);
  }
};

/// The entry of the model in that lane.
template <Real T>
const DataEntry<T>& data_entry(const Roster<T>& crew, Index lane) {
  return static_cast<const DataEntry<T>&>(*crew.entries[crew.member(lane)]);
}

/// A sample in each lane. Time step t is scored where begin <= t < end.
template <Real T>
struct Slot {
  Runs<T> runs;
  Pack<T> begin, end;
  Index place;  // of its first sample in the epoch
};

/// For a crew of up to G models. A lane whose model has run out of samples repeats its last one,
/// and scores nothing.
template <Real T, Order O, Index G>
class Batches {
  using P = Pack<T>;
  static constexpr Index side = share<T, G>;  // a model's samples in a slot
  static constexpr bool series = O == Order::Series;

 public:
  Batches(const AnySource<T>& source, Index batch, Microbatching division)
      : source_(source),
        reading_(source.reading),
        stride_(series ? reading_.steps : batch),
        division_(division),
        slots_(series ? 1 : slots_for(division.samples)) {}

  MANYNETS_NOINLINE void bind(const Roster<T>& crew, Phase phase) {
    const bool training = phase == Phase::Training;
    most_ = highest_floor_ = 0;
    fewest_ = Count::largest;
    longest_ = 1;
    ordered_ = false;
    MANYNETS_KEEP_LOOP
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      const DataEntry<T>& entry = data_entry(crew, lane);
      tables_[lane] = &entry.table_of(phase);
      const Index trained = entry.selection.training(), held = entry.selection.validation();
      // A series is validated by running it again from its start.
      counts_[lane] = training ? trained : series && held > 0 ? trained + held : held;
      bases_[lane] = training || series || held == 0 ? 0 : trained;
      floors_[lane] = training ? 0 : entry.first_unseen;
      orders_[lane] = entry.selection.order();
      if (!training && entry.held_out) counts_[lane] = entry.held_samples, orders_[lane] = nullptr;
      ordered_ = ordered_ || orders_[lane] != nullptr;
      if (series) slots_[0].runs.last[lane] = std::max<Index>(counts_[lane] - 1, 0);
      most_ = std::max(most_, counts_[lane]);
      fewest_ = std::min(fewest_, counts_[lane]);
      highest_floor_ = std::max(highest_floor_, floors_[lane]);
      longest_ = std::max(longest_, entry.longest);
    }
    if (series) longest_ = std::min(stride_, most_);
  }

  Index steps() const { return groups_of(stride_, most_); }
  Index microbatches(Index step) const {
    return series ? 1 : groups_of(division_.samples, size_of(step));
  }
  bool uneven() const { return O == Order::Sequences && !reading_.equal_lengths; }
  Index most_steps() const { return uneven() ? std::min(longest_, division_.long_rows) : longest_; }
  Index most_samples() const { return series ? 1 : std::min(division_.samples, size_of(0)); }

  /// After `find`: the samples in the microbatch, for the crew's longest member.
  Index samples() const { return samples_; }
  Index passes() const { return O == Order::Sequences ? 1 + long_slots_.size() : 1; }
  const Slot<T>& slot(Index s) const { return slots_[s]; }

  MANYNETS_INLINE Extents find(Index step, [[maybe_unused]] Index microbatch,
                               [[maybe_unused]] Index pass) {
    if constexpr (series) {
      find_stretch(step * stride_, size_of(step));
      return {size_of(step), 1};
    } else {
      if (O == Order::Sequences && pass > 0) return take_long_slot(pass - 1);
      samples_ = std::min(division_.samples, size_of(step) - microbatch * division_.samples);
      const Index first = step * stride_ + microbatch * division_.samples;
      if constexpr (O == Order::Rows && side > 1) {
        if (samples_ == 1) return find_row(first), Extents{};
      }
      Index steps = find_samples(first);
      if (uneven()) long_slots_.clear();
      if (uneven() && steps > division_.long_rows) steps = set_long_samples_aside();
      return {steps, slots_for(samples_),
              reading_.equal_lengths && reading_.targets == Targets::Last};
    }
  }

 private:
  Index size_of(Index step) const { return std::min(stride_, most_ - step * stride_); }
  static Index slots_for(Index samples) { return groups_of(side, samples); }

  /// How many of the `size` places from `first` on lie below each lane's `limits`.
  MANYNETS_NOINLINE static P below(const LaneRows<T>& limits, Index first, Index size) {
    P counts = 0;
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      counts.set(lane, static_cast<T>(std::clamp<Index>(limits[lane] - first, 0, size)));
    }
    return counts;
  }

  /// How many of those places hold a sample.
  MANYNETS_INLINE P present(Index first, Index size) const {
    return first + size <= fewest_ ? P(size) : below(counts_, first, size);
  }

  MANYNETS_INLINE void find_stretch(Index first, Index size) {
    Slot<T>& slot = slots_[0];
    slot.place = first;
    for (Index lane = 0; lane < lanes<T>; ++lane) slot.runs.first[lane] = first;
    slot.begin = first >= highest_floor_ ? P(0) : below(floors_, first, size);
    slot.end = present(first, size);
    if constexpr (side > 1) slot.end = select(lane_numbers<T>() < G, slot.end, 0);
  }

  /// What `find_samples` does for one row of each model, which all its lanes then have.
  MANYNETS_INLINE void find_row(Index place) {
    Slot<T>& slot = slots_[0];
    Array<Index, G> rows;
    for (Index m = 0; m < G; ++m) {
      const Index last = std::max<Index>(counts_[m] - 1, 0), at = bases_[m] + std::min(place, last);
      const Index pick = orders_[m] ? orders_[m][at] : at;
      rows[m] = source_.plain_rows ? pick : source_.sample(*tables_[m], pick).first;
    }
    for (Index lane = 0; lane < lanes<T>; ++lane) slot.runs.first[lane] = rows[lane % G];
    slot.place = place;
    slot.begin = 0;
    slot.end = select(lane_numbers<T>() < G, present(place, 1), 0);
  }

  /// Returns the longest sample's length.
  MANYNETS_INLINE Index find_samples(Index first) {
    const LaneRows<T> bases = bases_;
    LaneRows<T> last;
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      const Index end = counts_[lane] < first + samples_ ? counts_[lane] : first + samples_;
      last[lane] = end > 0 ? end - 1 : 0;
    }
    const P filled = present(first, samples_);
    Index steps = 1;
    for (Index s = 0, slots = slots_for(samples_); s < slots; ++s) {
      const Index at = s * side;
      LaneRows<T>& picks =
          slots_[s].runs.first;  // in place, since reading a fresh copy would stall
      for (Index lane = 0; lane < lanes<T>; ++lane) {
        const Index place = first + at + lane / G;
        picks[lane] = bases[lane] + (place < last[lane] ? place : last[lane]);
      }
      for (Index lane = 0; ordered_ && lane < lanes<T>; ++lane) {
        if (orders_[lane]) picks[lane] = orders_[lane][picks[lane]];
      }
      steps = std::max(steps, fill(slots_[s]));
      slots_[s].place = first + at;
      const P places = side == 1 ? P(at) : P(at) + group_numbers<T, G>();
      slots_[s].end = select(places < filled, slots_[s].end, 0);
    }
    return steps;
  }

  /// Replaces the numbers of the samples in `slot.runs.first` by their rows.
  MANYNETS_INLINE Index fill(Slot<T>& slot) const {
    if (O == Order::Rows) slot.begin = 0, slot.end = 1;
    if (O == Order::Rows && source_.plain_rows) return 1;
    Span spans[lanes<T>];
    source_.find(tables_.items, slot.runs.first.items, lanes<T>, spans);
    for (Index lane = 0; lane < lanes<T>; ++lane) slot.runs.set(lane, spans[lane]);
    if constexpr (O == Order::Rows) {
      return 1;
    } else {
      Index steps = 1;
      for (Index lane = 0; lane < lanes<T>; ++lane) {
        const Span span = spans[lane];
        const Index unscored = reading_.targets == Targets::Last ? span.length - 1 : 0;
        scalars(&slot.begin)[lane] = static_cast<T>(std::max(unscored, floors_[lane] - span.first));
        scalars(&slot.end)[lane] = static_cast<T>(span.length);
        steps = std::max(steps, span.length);
      }
      return steps;
    }
  }

  /// Each slot that has long samples gets a later pass for those alone. Whether a sample is long
  /// depends on no neighbour, and so neither does the order of a model's sums. Returns the length
  /// of the longest sample that stays.
  MANYNETS_NOINLINE Index set_long_samples_aside() {
    Index steps = 1;
    for (Index s = 0; s < slots_for(samples_); ++s) {
      Slot<T>& slot = slots_[s];
      const Mask<T> is_long = slot.end > division_.long_rows;
      if (any(is_long))
        long_slots_.push_back({slot.runs, slot.begin, select(is_long, slot.end, 0), slot.place});
      slot.end = select(is_long, 0, slot.end);
      steps = std::max(steps, steps_of(slot));
    }
    return steps;
  }

  Extents take_long_slot(Index number) {
    slots_[0] = long_slots_[number];
    samples_ = std::min(samples_, side);
    return {steps_of(slots_[0]), 1};
  }

  static Index steps_of(const Slot<T>& slot) {
    return static_cast<Index>(*std::max_element(scalars(&slot.end), scalars(&slot.end + 1)));
  }

  const AnySource<T>& source_;
  Reading reading_;
  Index stride_;  // samples from one step to the next
  Microbatching division_;
  Buffer<Slot<T>> slots_, long_slots_;

  Array<const Table<T>*, lanes<T>> tables_{};
  Array<const Index*, lanes<T>> orders_{};
  LaneRows<T> counts_{}, bases_{}, floors_{};
  Index most_ = 0, fewest_ = 0, highest_floor_ = 0, longest_ = 1, samples_ = 1;
  bool ordered_ = false;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// Feeds rows to a net that has its units in the lanes, in its standardised units.
#pragma once

#include <manynets/packing/feed.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// For a crew of up to G models.
template <Real T, Index G = 1>
class RowFeed {
  using P = Pack<T>;
  static constexpr Index side = share<T, G>;

 public:
  /// `trials[m]` is null, or a row of standardisation to use in place of the fleet's.
  MANYNETS_NOINLINE void bind(const FleetStorage<T>& fleet, const Crew<T>& crew,
                              const Array<const T*, G>& trials = {}) {
    const ScalingRow row = fleet.scaling_row();
    scaled_ = false;
    for (Index m = 0; m < G; ++m) {
      scaled_ = scaled_ || trials[m] || fleet.standardized(crew.position(m));
    }
    const bool plain = !scaled_ && fleet.mask.empty();
    inputs_.resize(plain ? 0 : groups_of(side, row.inputs));
    outputs_.resize(plain ? 0 : groups_of(side, row.outputs));
    for (Index m = 0; !plain && m < G; ++m) {
      const Index k = crew.position(m);
      const auto entry = [&](Index i) {
        return trials[m] ? trials[m][i] : fleet.scaling_entry(k, i);
      };
      for (Index i = 0; i < row.inputs; ++i) {
        inputs_[i / side].set(i % side * G + m, entry(row.input_offset(i)),
                              1 / entry(row.input_scale(i)), fleet.sees(k, i));
      }
      for (Index o = 0; o < row.outputs; ++o) {
        outputs_[o / side].set(o % side * G + m, entry(row.output_offset(o)),
                               entry(row.output_scale(o)), true);
      }
    }
  }

  /// Puts `size` neighbouring numbers from each model's row into a row of `x`.
  template <class Size>
  MANYNETS_INLINE static void read(const T* const* rows, Size size, P* x) {
    in_runs_of<lanes<T>>(size, [&](Index first, auto count) MANYNETS_LAMBDA {
      P packs[to_size(G)];
      MANYNETS_UNROLL
      for (Index m = 0; m < G; ++m) packs[m] = P::load(rows[m] + first, count);
      zip<G>(packs);
      MANYNETS_UNROLL
      for (Index j = 0; j < G; ++j) {
        if (j * side < count) *x++ = packs[j];
      }
    });
  }

  /// The same for model m alone, whose numbers lie `stride` apart.
  MANYNETS_INLINE static void read(const T* row, Index stride, Index size, Index m, P* x) {
    for (Index i = 0; i < size; ++i) scalars(x)[i * G + m] = row[i * stride];
  }

  /// Standardises rows that were read, and zeroes the hidden inputs.
  MANYNETS_INLINE void adjust(P* x, Index rows) const {
    for (Index row = 0; !inputs_.empty() && row < rows; ++row) {
      for (const Scaled& input : inputs_) {
        *x = select(input.seen > 0, to_net_units(*x, input.offset, input.factor), 0), ++x;
      }
    }
  }

  /// Pack `j` of a row of outputs, in the user's units.
  MANYNETS_INLINE P predictions(P outputs, Index j) const {
    return scaled_ ? to_user_units(outputs, outputs_[j].offset, outputs_[j].factor) : outputs;
  }

 private:
  struct Scaled {
    P offset, factor, seen;

    void set(Index lane, T own_offset, T own_factor, bool is_seen) {
      scalars(&offset)[lane] = own_offset;
      scalars(&factor)[lane] = own_factor;
      scalars(&seen)[lane] = is_seen ? 1 : 0;
    }
  };

  Buffer<Scaled> inputs_, outputs_;
  bool scaled_ = false;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

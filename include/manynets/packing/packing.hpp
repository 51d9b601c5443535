// The moves of a crew's parameters between their rows at rest and packs.
#pragma once

#include <manynets/nn/packed_tensors.hpp>
#include <manynets/packing/crew.hpp>
#include <manynets/packing/reader.hpp>

#include <bit>

namespace manynets::inline MANYNETS_ISA::detail {

/// It borrows the architecture.
template <Real T>
class Packing {
  using P = Pack<T>;

 public:
  MANYNETS_NOINLINE Packing(const Architecture& net, LaneUse<T> use)
      : use_(use),
        parameters_(net.parameters),
        tensors_(packed_tensors(net, has_units() ? use.share() : 1)),
        offsets_(packed_offsets(net, has_units() ? use.share() : 1)) {}

  LaneUse<T> use() const { return use_; }

  /// With samples in the lanes, these two count numbers and not packs.
  const Buffer<PackedTensor>& tensors() const { return tensors_; }
  ParameterRange layer(Index i) const { return {offsets_[i], offsets_[i + 1]}; }

  /// The packs up to that place.
  Index packs(Index place) const { return use_.sample_lanes ? groups_of(lanes<T>, place) : place; }
  Index size() const { return packs(offsets_.back()); }

  /// Copies the members' rows of a K x P array into `to`.
  MANYNETS_NOINLINE void gather(const Crew<T>& crew, const T* rows, P* to) const {
    if (use_.sample_lanes) {
      if (parameters_ > 0) to[size() - 1] = 0;
      std::copy_n(rows + crew.positions[0] * parameters_, parameters_, scalars(to));
      return;
    }
    const LaneRows<T> own = starts_of(crew), unit = units_of_lanes();
    each_row([&](Index offset, Index units, Index columns, Index first) {
      if (use_.models == 1 && columns == 1)
        return void(to[first] = P::load(rows + own[0] + offset, units));
      const T* starts[lanes<T>];
      for (Index lane = 0; lane < lanes<T>; ++lane) {
        starts[lane] = rows + own[lane] + offset + std::min(unit[lane], units - 1) * columns;
      }
      interleave(starts, columns, to + first);
    });
  }

  /// The reverse, for the members whose lane of `wanted` is true.
  MANYNETS_NOINLINE void scatter(const Crew<T>& crew, const P* from, T* rows,
                                 Mask<T> wanted) const {
    if (use_.sample_lanes) {
      if (wanted[0])
        std::copy_n(scalars(from), parameters_, rows + crew.positions[0] * parameters_);
      return;
    }
    const LaneRows<T> own = starts_of(crew);
    LaneRows<T> unit = units_of_lanes();
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      if (!wanted[crew.member(lane)] || (lane & (use_.models - 1)) >= crew.size)
        unit[lane] = lanes<T>;
    }
    each_row([&](Index offset, Index units, Index columns, Index first) {
      if (columns == 1) {
        for (Index lane = 0; lane < lanes<T>; ++lane) {
          if (unit[lane] < units)
            rows[own[lane] + offset + unit[lane]] = scalars(from + first)[lane];
        }
        return;
      }
      T* starts[lanes<T>];
      for (Index lane = 0; lane < lanes<T>; ++lane) {
        starts[lane] =
            unit[lane] < units ? rows + own[lane] + offset + unit[lane] * columns : nullptr;
      }
      deinterleave(from + first, columns, starts);
    });
  }

  /// Sets the lanes that hold no parameter to 0. Training may leave anything in them.
  MANYNETS_NOINLINE void clear_padding(P* packs) const {
    if (use_.sample_lanes) {
      return std::fill(scalars(packs) + parameters_, scalars(packs + size()), T(0));
    }
    each_row([&](Index /*offset*/, Index units, Index columns, Index first) {
      if (units == use_.share()) return;
      const Mask<T> real = lane_numbers<T>() < units * use_.models;
      for (Index i = first; i < first + columns; ++i) packs[i] = select(real, packs[i], 0);
    });
  }

 private:
  bool has_units() const { return !use_.sample_lanes && use_.share() > 1; }

  LaneRows<T> starts_of(const Crew<T>& crew) const {
    LaneRows<T> starts;
    for (Index lane = 0; lane < lanes<T>; ++lane) starts[lane] = crew.position(lane) * parameters_;
    return starts;
  }
  LaneRows<T> units_of_lanes() const {
    LaneRows<T> units;
    for (Index lane = 0; lane < lanes<T>; ++lane)
      units[lane] = lane >> std::countr_zero(to_size(use_.models));
    return units;
  }

  /// Calls `body(offset at rest, units, columns, first pack)` for each row of packs.
  template <class Body>
  void each_row(const Body& body) const {
    if (!has_units()) return body(0, 1, parameters_, 0);
    for (const PackedTensor& tensor : tensors_) {
      Index first = tensor.first;
      for (Index gate = 0; gate < tensor.gates; ++gate) {
        for (Index unit = 0; unit < tensor.units; unit += tensor.share, first += tensor.columns) {
          body(tensor.offset + (gate * tensor.units + unit) * tensor.columns,
               std::min(tensor.share, tensor.units - unit), tensor.columns, first);
        }
      }
    }
  }

  LaneUse<T> use_;
  Index parameters_;
  Buffer<PackedTensor> tensors_;
  Buffer<Index> offsets_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

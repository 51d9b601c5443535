// The sink for a backward pass with units in the lanes. Its gradient is packed as the weights are.
#pragma once

#include <manynets/kernels/bfloat16.hpp>
#include <manynets/kernels/sinks.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <Real T>
struct UnitSink {
  using P = Pack<T>;

  P* gradient;
  bool add;  // to what is there
  UnitScratch<T>* scratch;

  template <class D, class X>
  MANYNETS_INLINE void outer(Index offset, const D& d, const X& x) const {
    if constexpr (decltype(d.columns)::may_be_single) {
      if (d.columns.single()) return put(offset, x, d);  // one row lies along the lanes
    }
    put(offset, d, x);
  }

  template <class D>
  MANYNETS_INLINE void sum(Index offset, const D& d) const {
    const auto packs = as_packs(d);
    const auto out = block(gradient + offset, Fixed<1>{}, packs.columns);
    // A layer with gates has many rows, which are best summed in one sweep.
    if constexpr (requires { requires decltype(d.columns)::gates > 1; }) {
      if (d.rows > 1) return multiply(out, Ones{d.rows}, packs, Optional{out, add});
    }
    multiply_packs(out, Product{Ones{d.rows}, packs, Optional{out, add}});
  }

  Destination<T> destination() const { return {scalars(gradient), add}; }

 private:
  /// The matrix with a row for each pack of `across`, and a column for each unit of `along`.
  template <class Across, class Along>
  MANYNETS_INLINE void put(Index offset, const Across& across, const Along& along) const {
    const auto a = as_groups(along, along.columns.size);
    const auto b = as_packs(across);
    const auto out = block(gradient + offset, b.columns, a.columns).transposed();
    if constexpr (may_round<decltype(along.columns), decltype(across.columns)>) {
      if (rounds(*scratch, along.columns, across.columns)) {
        return outer_in_bfloat16(out, as_packs(along), b, add, *scratch);
      }
    }
    if (a.rows == 1 && !add) {  // tiles would be all overhead
      for (Index j = 0; j < b.columns; ++j) {
        const P slope = b(0, j);
        MANYNETS_UNROLL_BY(8)
        for (Index k = 0, terms = a.columns; k < terms; ++k) out(k, j) = fma(a(0, k), slope, 0);
      }
      return;
    }
    constexpr Index most_rows = 64;  // whose operands stay in the first cache
    for (Index first = 0; first < a.rows; first += most_rows) {
      const Index rows = std::min<Index>(most_rows, a.rows - first);
      multiply_columns(out, Product{a.slice(first, rows).transposed(), b.slice(first, rows),
                                    Optional{out, add || first > 0}});
    }
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

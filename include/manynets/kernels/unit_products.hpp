// A layer's three products with its units in the lanes: x W', d W and d' x. One operand is read as
// groups and the other as packs, and each element is summed in order. So the bits are those that a
// model in each lane gives, whatever G is.
#pragma once

#include <manynets/kernels/bfloat16.hpp>
#include <manynets/kernels/sinks.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// A matrix of weights as the second operand of products that sum over `depth` and give `width`.
template <class Depth, class Width>
struct UnitMatrix {
  using T = typename Width::Scalar;

  const Pack<T>* data;  // for each run of the depth and each pack of the width, one for each term
  Depth depth;
  Width width;
  UnitScratch<T>* scratch;
  const Pack<T>* row = nullptr;     // for a width of 1, the same along the lanes
  bool paired = false;  // `data` is in bfloat16, as `multiply_in_bfloat16` takes it

  /// Padding cuts the depth into a run for each gate.
  MANYNETS_INLINE Index runs() const { return depth.size % Depth::side == 0 ? 1 : Depth::gates; }
  MANYNETS_INLINE auto terms() const {
    if constexpr (Depth::gates == 1) {
      return depth.size;
    } else {
      return runs() == 1 ? Depth::gates * depth.size : Index{depth.size};
    }
  }
  MANYNETS_INLINE auto run_packs() const { return groups_of<Depth::side>(terms()); }
  MANYNETS_INLINE auto packs(Index run = 0) const {
    return block(data + run * terms() * width, width.packs(), terms()).transposed();
  }
  /// A run of a matrix that is not yet turned: a row for each unit of the width.
  MANYNETS_INLINE auto stored(Index run) const {
    return block(data + run * run_packs() * width.size, run_packs(), width.size).transposed();
  }
  MANYNETS_INLINE Index paired_size() const { return groups_of(2, terms()) * width; }
};

/// Fills `to` from the stored matrix, which has the depth in its lanes.
template <class Matrix, Real T>
MANYNETS_NOINLINE void turn_weights(const Matrix& stored, Pack<T>* to) {
  const Matrix m = stored;
  MANYNETS_KEEP_LOOP
  for (Index run = 0, runs = m.runs(); run < runs; ++run) {
    const auto turned = block(to + run * m.terms() * m.width, m.width.packs(), m.terms());
    turn<m.width.models>(m.width.size, m.terms(), m.stored(run), turned.transposed());
  }
}

/// A pack for each of `count` groups.
template <Real T, Index G>
MANYNETS_INLINE const Pack<T>* spread_out(const Group<T, G>* from, Index count, typename UnitScratch<T>::Room& room) {
  Pack<T>* to = room.take(count);
  MANYNETS_UNROLL_BY(8)
  for (Index k = 0; k < count; ++k) to[k] = from[k];
  return to;
}

/// `Pass::operand`. The stored form serves x W', and d W needs a turned copy. For a matrix of one
/// row it is the other way round.
template <Real T, class B>
MANYNETS_INLINE auto unit_operand(const B& b, UnitScratch<T>& scratch, Index which) {
  using Matrix = UnitMatrix<decltype(b.rows), decltype(b.columns)>;
  constexpr bool backward = IsUnits<decltype(b.row_stride)>;
  Matrix matrix{b.data, b.rows, b.columns, &scratch};
  auto& room = scratch.weights[which];
  if constexpr (may_round<decltype(b.rows), decltype(b.columns)>) {
    if (rounds(scratch, b.rows, b.columns)) {
      Pack<T>* copy = room.take(matrix.runs() * matrix.paired_size());
      for (Index run = 0; run < matrix.runs(); ++run) {
        Pack<T>* to = copy + run * matrix.paired_size();
        if constexpr (backward) {
          pair_and_turn(matrix.stored(run), matrix.terms(), to);
        } else {
          pair_rows(matrix.packs(), to);
        }
      }
      return matrix.data = copy, matrix.paired = true, matrix;
    }
  }
  if constexpr (backward) {
    if (b.rows.single()) return matrix;
    Pack<T>* copy = room.take(unit_count(b.rows) * b.columns);
    turn_weights(matrix, copy);
    matrix.data = copy;
  } else if (b.columns.single()) {
    matrix.row = b.data;
    matrix.data = spread_out(groups<b.rows.models>(b.data), b.rows.size, room);
  }
  return matrix;
}

/// A bias, or a product that starts from one, in groups and packs.
template <class B>
MANYNETS_INLINE auto on_packs(const B& bias) {
  return as_packs(bias);
}
MANYNETS_INLINE Zeros on_packs(Zeros zeros) { return zeros; }
template <class A, class B, class Start>
MANYNETS_INLINE auto on_packs(const Product<A, B, Start>& product) {
  return Product{as_groups(product.a, product.a.columns.size), product.b.packs(),
                 on_packs(product.start)};
}

/// c = start + x w' for a single unit of one model, as a dot product for each row. The rows' sums
/// over the lanes are taken together.
template <class X, Real T>
MANYNETS_NOINLINE void multiply_by_dots(Pack<T>* c, const X& rows, const Pack<T>* w, T start) {
  using P = Pack<T>;
  const X x = rows;
  const Index last = x.columns - 1;
  const Mask<T> real = lane_numbers<T>() < x.columns.size - last * lanes<T>;
  const P last_weights = select(real, w[last], 0);
  in_runs_of<lanes<T>>(x.rows, [&](Index first, auto count) MANYNETS_LAMBDA {
    P dots[lanes<T>];
    const auto row = [&](Index i) MANYNETS_LAMBDA { return first + std::min<Index>(i, count - 1); };
    MANYNETS_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) dots[i] = select(real, x(row(i), last), 0) * last_weights;
    MANYNETS_KEEP_LOOP
    for (Index j = 0; j < last; ++j) {
      MANYNETS_UNROLL
      for (Index i = 0; i < lanes<T>; ++i) dots[i] = fma(x(row(i), j), w[j], dots[i]);
    }
    const P sums = sum_each(dots) + start;
    to_unit_lanes(&sums, block(c + first, count, Units<T, 1, Fixed<1>>{}));
  });
}

template <class P, class Start>
MANYNETS_INLINE void add_chains(P (&sums)[4], const Start& start) {
  sums[0] = start(0, 0);
  sums[1] = sums[2] = sums[3] = 0;
}
template <class P, class... Parts>
MANYNETS_INLINE void add_chains(P (&sums)[4], const Product<Parts...>& product) {
  add_chains(sums, product.start);
  in_runs_of<4, true>(product.a.columns, [&](Index first, auto count) MANYNETS_LAMBDA {
    MANYNETS_UNROLL
    for (Index i = 0; i < 4; ++i) {
      if (i < count) sums[i] = fma(P(product.a(0, first + i)), product.b(first + i, 0), sums[i]);
    }
  });
}
template <class P, class B>
MANYNETS_INLINE void add_chains(P (&sums)[4], const Optional<B>& start) {
  start.wanted ? add_chains(sums, start.block) : add_chains(sums, Zeros{});
}

/// c = value. A single pack is one long chain of sums, so if it may, it goes as four short ones.
template <Index G, class C, class Value, Real T>
MANYNETS_INLINE void multiply_rows(const C& c, const Value& value, const UnitScratch<T>& scratch) {
  if (G > 1 || c.columns != 1 || c.rows != 1 || scratch.in_order) return multiply_packs(c, value);
  Pack<T> sums[4];
  add_chains(sums, value);
  c(0, 0) = (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// Gives each pack of parameters its gradient, as `LaneSink` does.
template <Real T>
struct UnitSink {
  using P = Pack<T>;

  LaneSink<T> to;
  UnitScratch<T>* scratch;

  template <class D, class X>
  MANYNETS_INLINE void outer(Index offset, const D& d, const X& x) const {
    if (d.columns.single()) return put(offset, x, d);
    put(offset, d, x);
  }

  template <class D>
  MANYNETS_INLINE void sum(Index offset, const D& d) const {
    const auto packs = as_packs(d);
    const auto out = block(to.gradient + offset, Fixed<1>{}, packs.columns);
    multiply_packs(out, Product{Ones{d.rows}, packs, Optional{out, to.add}});
  }

 private:
  /// The matrix with a row for each pack of `across`, and a column for each unit of `along`.
  template <class Across, class Along>
  MANYNETS_INLINE void put(Index offset, const Across& across, const Along& along) const {
    const auto a = as_groups(along, along.columns.size);
    const auto b = as_packs(across);
    const auto out = block(to.gradient + offset, b.columns, a.columns).transposed();
    if (a.rows == 1 && !to.add) {
      for (Index j = 0; j < b.columns; ++j) {
        const P slope = b(0, j);
        MANYNETS_UNROLL_BY(16)
        for (Index k = 0, terms = a.columns; k < terms; ++k) out(k, j) = fma(a(0, k), slope, 0);
      }
      return;
    }
    if constexpr (may_round<decltype(along.columns), decltype(across.columns)>) {
      if (rounds(*scratch, along.columns, across.columns)) {
        return outer_in_bfloat16(out, as_packs(along), b, to.add, *scratch);
      }
    }
    constexpr Index most_rows = 64;  // whose operands stay in the first cache
    for (Index first = 0; first < a.rows; first += most_rows) {
      const Index rows = std::min<Index>(most_rows, a.rows - first);
      multiply_packs(out, Product{a.slice(first, rows).transposed(), b.slice(first, rows),
                                  Optional<decltype(out)>{out, to.add || first > 0}});
    }
  }
};

}  // namespace detail

/// `multiply` for x W' from a bias or another such product on, and for d W from zero or `c` on.
template <class C, class A, class Depth, class Width, class Start = detail::Zeros>
MANYNETS_INLINE void multiply(const C& c, const A& a, const detail::UnitMatrix<Depth, Width>& b,
                              const Start& start = {}) {
  using namespace detail;
  using P = Pack<typename Width::Scalar>;
  const auto out = as_packs(c);
  if constexpr (requires { start.start; }) {
    if (!may_round<Depth, Width> || !(b.paired || start.b.paired)) {
      return multiply_rows<Width::models>(out, on_packs(Product{a, b, start}), *b.scratch);
    }
    if constexpr (may_round<Depth, Width>) {
      multiply(c, start.a, start.b, start.start);
      multiply(c, a, b, c);
    }
  } else {
    if constexpr (Width::models == 1 && Depth::gates == 1 && !std::same_as<Start, C>) {
      if (b.row && out.rows > 2) {
        return multiply_by_dots(out.data, a, b.row, P(on_packs(start)(0, 0))[0]);
      }
    }
    const auto packs = b.run_packs();
    const Index runs = b.runs();
    MANYNETS_KEEP_LOOP
    for (Index gate = 0; gate < runs; ++gate) {
      const auto from = [&]() MANYNETS_LAMBDA {
        if constexpr (Depth::gates == 1 || std::same_as<Start, C>) {
          return on_packs(start);
        } else {
          return Optional{out, gate > 0};
        }
      }();
      if constexpr (may_round<Depth, Width>) {
        if (b.paired) {
          multiply_in_bfloat16(out, block(a.data + gate * packs, a.rows, packs, pack_count(a.row_stride)),
                               b.terms(), b.data + gate * b.paired_size(), from, *b.scratch);
          continue;
        }
      }
      multiply_rows<Width::models>(out, Product{as_groups(a, b.terms(), gate * packs), b.packs(gate), from}, *b.scratch);
    }
  }
}

}  // namespace manynets::inline MANYNETS_ISA

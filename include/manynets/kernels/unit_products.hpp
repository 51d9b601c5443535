// A layer's products x W' and d W with its units in the lanes. One operand is read as groups and
// the other as packs, and each element is summed in order. So the bits are those that a model in
// each lane gives. Only a model that has the packs to itself takes shortcuts with other bits.
#pragma once

#include <manynets/kernels/bfloat16.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// A matrix of weights as the second operand of products that sum over `depth` and give `width`.
template <class Depth, class Width>
struct UnitMatrix {
  using T = typename Width::Scalar;

  const Pack<T>* data;
  Depth depth;
  Width width;
  UnitScratch<T>* scratch;
  bool along_lanes = false;  // it has one unit, and lies as it is stored
  bool paired = false;       // it is in bfloat16, as `multiply_in_bfloat16` takes it

  /// Padding cuts the depth into a run of terms for each gate.
  MANYNETS_INLINE Index runs() const { return depth.size % Depth::side == 0 ? 1 : Depth::gates; }
  MANYNETS_INLINE auto terms() const {
    if constexpr (Depth::gates == 1) {
      return depth.size;
    } else {
      return runs() == 1 ? Depth::gates * depth.size : Index{depth.size};
    }
  }
  MANYNETS_INLINE auto run_packs() const { return groups_of<Depth::side>(terms()); }
  MANYNETS_INLINE Index paired_size() const { return groups_of(2, terms()) * width; }

  /// A row of packs for each term of a run.
  MANYNETS_INLINE auto packs(Index run = 0) const {
    return block(data + run * terms() * width, width.packs(), terms()).transposed();
  }
  /// Before it is turned for d W: a row of packs for each input.
  MANYNETS_INLINE auto stored(Index run) const {
    return block(data + run * run_packs() * width.size, run_packs(), width.size).transposed();
  }
};

template <class Matrix, Real T>
MANYNETS_NOINLINE void turn_weights(const Matrix& stored, Pack<T>* to) {
  const Matrix m = stored;
  MANYNETS_KEEP_LOOP
  for (Index run = 0, runs = m.runs(); run < runs; ++run) {
    const auto turned = block(to + run * m.terms() * m.width, m.width.packs(), m.terms());
    turn<decltype(m.width)::models>(m.width.size, m.terms(), m.stored(run), turned.transposed());
  }
}

/// `Pass::operand`. The stored form serves x W', and d W needs a turned copy. A matrix of one row
/// serves both as it is.
template <Real T, class B>
MANYNETS_INLINE auto unit_operand(const B& b, UnitScratch<T>& scratch, Index which) {
  using Depth = decltype(b.rows);
  using Width = decltype(b.columns);
  constexpr bool backward = IsUnits<decltype(b.row_stride)>;
  UnitMatrix<Depth, Width> matrix{b.data, b.rows, b.columns, &scratch,
                                  !backward && b.columns.single()};
  if constexpr (may_round<Depth, Width>) {
    if (rounds(scratch, b.rows, b.columns)) {
      Pack<T>* copy = scratch.weights[which].take(matrix.runs() * matrix.paired_size());
      if constexpr (!backward) pair_rows(matrix.packs(), copy);
      for (Index run = 0; backward && run < matrix.runs(); ++run) {
        pair_and_turn(matrix.stored(run), matrix.terms(), copy + run * matrix.paired_size());
      }
      matrix.data = copy;
      matrix.paired = true;
      return matrix;
    }
  }
  if constexpr (backward) {
    if (b.rows.single()) return matrix;
    Pack<T>* copy = scratch.weights[which].take(unit_count(b.rows) * b.columns);
    turn_weights(matrix, copy);
    matrix.data = copy;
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

/// Starts four partial sums of a single pack, and deals the terms of a product out to them.
template <class P, class Start>
MANYNETS_INLINE void fill_chains(P (&sums)[4], const Start& start) {
  P first[1][1];
  fill_tile(first, 0, 0, start);
  sums[0] = first[0][0];
  sums[1] = sums[2] = sums[3] = 0;
}
template <class P, class... Parts>
MANYNETS_INLINE void fill_chains(P (&sums)[4], const Product<Parts...>& product) {
  fill_chains(sums, product.start);
  const Index depth = product.a.columns;
  for (Index first = 0; first < depth; first += 4) {
    MANYNETS_UNROLL
    for (Index i = 0; i < 4; ++i) {
      const Index k = first + i;
      if (k < depth) sums[i] = fma(P(product.a(0, k)), P(product.b(k, 0)), sums[i]);
    }
  }
}

/// c = value. A single pack is one long chain of sums, so if it may, it goes as four short ones.
template <Index G, class C, class Value, Real T>
MANYNETS_INLINE void multiply_rows(const C& c, const Value& value, const UnitScratch<T>& scratch) {
  if (G > 1 || c.columns != 1 || c.rows != 1 || scratch.in_order) return multiply_packs(c, value);
  Pack<T> sums[4];
  fill_chains(sums, value);
  c(0, 0) = (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// c = start + x w' for a single unit of one model, as a dot product for each row. The rows' sums
/// over the lanes are taken together.
template <class X, Real T>
MANYNETS_NOINLINE void multiply_by_dots(Pack<T>* c, const X& rows, const Pack<T>* w, T start) {
  using P = Pack<T>;
  const X x = rows;
  const Index last = x.columns - 1, count = x.rows;
  const Mask<T> real = lane_numbers<T>() < x.columns.size - last * lanes<T>;
  const P last_weights = select(real, w[last], 0);
  for (Index first = 0; first < count; first += lanes<T>) {
    const Index height = std::min(lanes<T>, count - first);
    P dots[lanes<T>];
    for (Index i = 0; i < lanes<T>; ++i) {
      const P* row = &x(first + std::min(i, height - 1), 0);
      P dot = select(real, row[last], 0) * last_weights;
      for (Index j = 0; j < last; ++j) dot = fma(row[j], w[j], dot);
      dots[i] = dot;
    }
    const P sums = sum_each(dots) + start;
    to_unit_lanes(&sums, block(c + first, height, Units<T, 1, Fixed<1>>{}));
  }
}

/// c = start + x w' for a single unit, whose weights are read as groups too.
template <class C, class X, class Matrix, class Start>
MANYNETS_INLINE void multiply_for_one(const C& c, const X& x, const Matrix& w, const Start& start) {
  constexpr Index models = decltype(w.width)::models;
  if constexpr (models == 1 && !std::same_as<Start, C>) {
    if (c.rows > 2 && !w.scratch->in_order) {
      return multiply_by_dots(c.data, x, w.data,
                              std::remove_pointer_t<decltype(c.data)>(on_packs(start)(0, 0))[0]);
    }
  }
  multiply_rows<models>(
      block(c.data, c.rows, Fixed<1>{}),
      Product{as_groups(x, w.depth.size), block(groups<models>(w.data), w.depth.size, Fixed<1>{}),
              on_packs(start)},
      *w.scratch);
}

/// c = start + a b for a run of terms.
template <class C, class A, class Depth, class Width, class Start>
MANYNETS_INLINE void multiply_run(const C& c, const A& a, const UnitMatrix<Depth, Width>& b,
                                  Index run, const Start& start) {
  const auto packs = b.run_packs();
  if constexpr (may_round<Depth, Width>) {
    if (b.paired) {
      const auto terms = block(a.data + run * packs, a.rows, packs, pack_count(a.row_stride));
      return multiply_in_bfloat16(c, terms, b.terms(), b.data + run * b.paired_size(), start,
                                  *b.scratch);
    }
  }
  multiply_rows<Width::models>(
      c, Product{as_groups(a, b.terms(), run * packs), b.packs(run), start}, *b.scratch);
}

}  // namespace detail

/// `multiply` for x W' from a bias or another such product on, and for d W from zero or `c` on.
template <class C, class A, class Depth, class Width, class Start = detail::Zeros>
MANYNETS_INLINE void multiply(const C& c, const A& a, const detail::UnitMatrix<Depth, Width>& b,
                              const Start& start = {}) {
  using namespace detail;
  const auto out = as_packs(c);
  if constexpr (requires { start.start; }) {
    if constexpr (may_round<Depth, Width> || Width::may_be_single) {
      if (b.paired || b.along_lanes) {  // these do not share a tile
        multiply(c, start.a, start.b, start.start);
        return multiply(c, a, b, c);
      }
    }
    multiply_rows<Width::models>(out, on_packs(Product{a, b, start}), *b.scratch);
  } else if constexpr (Depth::gates == 1) {
    if constexpr (Width::may_be_single) {
      if (b.along_lanes) return multiply_for_one(c, a, b, start);
    }
    multiply_run(out, a, b, 0, on_packs(start));
  } else {
    MANYNETS_KEEP_LOOP
    for (Index run = 0, runs = b.runs(); run < runs; ++run) {
      multiply_run(out, a, b, run, Optional{out, run > 0 || std::same_as<Start, C>});
    }
  }
}

}  // namespace manynets::inline MANYNETS_ISA

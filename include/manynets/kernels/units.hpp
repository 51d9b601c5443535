// Products whose lanes hold a layer's units: a row of a buffer is then one sample's numbers, padded
// to whole packs. The padding may hold anything, and no sum takes it in.
#pragma once

#include <manynets/kernels/multiply.hpp>
#include <manynets/simd/transpose.hpp>

#include <bit>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// `Gates` runs of `size` units, each padded. As an `Index` it counts packs, so a layer's loops
/// over its buffers need no change.
template <Real T, class Size, Index Gates = 1>
struct Units {
  static constexpr Index gates = Gates;
  [[no_unique_address]] Size size;

  MANYNETS_INLINE auto packs() const { return times<Gates>(groups_of<lanes<T>>(size)); }
  MANYNETS_INLINE operator Index() const { return packs(); }
};

template <Index N, Real T, class Size>
MANYNETS_INLINE auto times(Units<T, Size> units) {
  return Units<T, Size, N>{units.size};
}

template <Index N, Real T, class Size, Index Gates>
MANYNETS_INLINE auto plus(Units<T, Size, Gates> units) {
  return plus<N>(units.packs());
}

template <class E>
concept IsUnits = requires { E::gates; };

/// The units that a size stands for, and the packs that they take.
template <class E>
MANYNETS_INLINE auto unit_count(E size) {
  if constexpr (IsUnits<E>) {
    return times<E::gates>(size.size);
  } else {
    return size;
  }
}
template <class E>
MANYNETS_INLINE auto pack_count(E size) {
  if constexpr (IsUnits<E>) {
    return size.packs();
  } else {
    return size;
  }
}

/// The room that a matrix takes among weights of type W.
template <class W, class Rows, class Columns>
MANYNETS_INLINE Index matrix_size(Rows rows, Columns columns) {
  return (Real<W> ? Index{unit_count(rows)} : Index{rows}) * unit_count(columns);
}

template <class B>
MANYNETS_INLINE auto as_packs(const B& b) {
  return block(b.data, b.rows, pack_count(b.columns), pack_count(b.row_stride));
}

/// One gate's units, as single numbers.
template <class B>
MANYNETS_INLINE auto as_numbers(const B& b, Index gate = 0) {
  constexpr Index side = std::remove_pointer_t<decltype(b.data)>::lanes;
  return block(scalars(b.data + gate * groups_of<side>(b.columns.size)), b.rows, b.columns.size,
               times<side>(pack_count(b.row_stride)));
}

/// A row-major matrix among the parameters, read as packs. Those may reach past the matrix's end.
template <Real T, class Size>
struct WeightRows {
  const T* data;
  [[no_unique_address]] Size size;

  MANYNETS_INLINE Pack<T> operator()(Index row, Index column) const {
    return Pack<T>::load(data + row * size + column * lanes<T>);
  }
};

/// The same for a gradient, whose neighbours are neither read nor written.
template <Real T, class Rows, class Size>
struct GradientRows {
  T* data;
  [[no_unique_address]] Rows rows;
  [[no_unique_address]] Size size;
  [[no_unique_address]] decltype(groups_of<lanes<T>>(size)) columns = groups_of<lanes<T>>(size);

  MANYNETS_INLINE Pack<T> operator()(Index row, Index column) const {
    return Pack<T>::load(data + row * size + column * lanes<T>, used(column));
  }
  MANYNETS_INLINE void set(Index row, Index column, Pack<T> x) const {
    x.store(data + row * size + column * lanes<T>, used(column));
  }
  MANYNETS_INLINE Index used(Index column) const {
    return size % lanes<T> == 0 || (columns > 1 && column + 1 < columns) ? lanes<T>
                                                                         : size % lanes<T>;
  }
};

/// One copy of a kernel with run-time sizes serves all layers.
template <class Kernel, class C, class Value>
MANYNETS_NOINLINE void run_apart(const C& result, const Value& unsummed) {
  const C c = result;  // local copies stay in registers
  const Value value = unsummed;
  Kernel::run(c, value);
}

/// A kernel of fixed sizes is inlined, since a call would take as long as it does.
template <class Kernel, bool Inline, class C, class Value>
MANYNETS_INLINE void run_kernel(const C& c, const Value& value) {
  if constexpr (Inline) {
    Kernel::run(c, value);
  } else {
    run_apart<Kernel>(c, value);
  }
}

/// A row has few packs, so it takes taller tiles to keep the multipliers busy.
struct InTiles {
  template <class C, class Value>
  MANYNETS_INLINE static void run(const C& c, const Value& value) {
    using Columns = decltype(c.columns);
    fill_in_tiles<std::same_as<Columns, Fixed<1>> ? 8 : 4, IsFixed<Columns> ? 6 : 3>(c, value);
  }
};

/// A single row is one long chain of sums, so it goes as four short ones.
struct InChains {
  template <class C, class A, class B, class Start>
  MANYNETS_INLINE static void run(const C& c, const Product<A, B, Start>& product) {
    using P = std::remove_pointer_t<decltype(c.data)>;
    const auto& [a, b, start] = product;
    const Index depth = a.columns, columns = c.columns;
    MANYNETS_KEEP_LOOP
    for (Index column = 0; column < columns; ++column) {
      P first[1][1];
      fill_tile(first, 0, column, start);
      P sums[4] = {first[0][0], 0, 0, 0};
      for (Index k = 0; k < depth; k += 4) {
        MANYNETS_UNROLL
        for (Index i = 0; i < 4; ++i) {
          if (k + i < depth) sums[i] = fma(P(a(0, k + i)), b(k + i, column), sums[i]);
        }
      }
      c(0, column) = depth == 1 ? sums[0] : (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
  }
};

template <class C, class A, class B, class Start>
MANYNETS_INLINE void multiply_packs(const C& c, const A& a, const B& b, const Start& start) {
  run_kernel<InTiles, IsFixed<decltype(c.columns)>>(c, Product{a, b, start});
}

/// A bias, or a product that starts from one, as it reads turned weights.
template <class B>
MANYNETS_INLINE auto on_turned(const B& bias) {
  return as_packs(bias);
}
template <class A, class B, class Start>
MANYNETS_INLINE auto on_turned(const Product<A, B, Start>& product) {
  const auto& b = product.b;
  return Product{as_numbers(product.a), block(b.data, b.columns.packs(), b.rows.size).transposed(),
                 on_turned(product.start)};
}

/// Adds to each of `sums` one unit's terms, not yet summed over the lanes, for `count` units from
/// `first` on. Returns their biases.
template <Real T, std::size_t Count, class B>
MANYNETS_INLINE Pack<T> add_terms(Pack<T> (& /*sums*/)[Count], Index /*row*/, Index first,
                                  Index count, const B& bias) {
  return Pack<T>::load(bias.data + first, count);
}
template <Real T, std::size_t Count, class A, class B, class Start>
MANYNETS_INLINE Pack<T> add_terms(Pack<T> (&sums)[Count], Index row, Index first, Index count,
                                  const Product<A, B, Start>& product) {
  using P = Pack<T>;
  const P biases = add_terms(sums, row, first, count, product.start);
  const Index inputs = product.a.columns.size, whole = inputs / lanes<T>;
  const auto add = [&](Index k, P x, Index used) MANYNETS_LAMBDA {
    const T* weights = product.b.data + first * inputs + k * lanes<T>;
    MANYNETS_UNROLL
    for (Index i = 0; i < Index{Count}; ++i) {
      sums[i] = fma(P::load(weights, used), x, sums[i]);
      if (i + 1 < count) weights += inputs;
    }
  };
  MANYNETS_KEEP_LOOP
  for (Index k = 0; k < whole; ++k) add(k, product.a(row, k), lanes<T>);
  if (const Index rest = inputs % lanes<T>; rest > 0) {
    add(whole, select(lane_numbers<T>() < rest, product.a(row, whole), 0), rest);
  }
  return biases;
}

/// Lane i gets the sum of the lanes of `sums[i]`. Neighbours are added first, so that a sum's bits
/// do not depend on how many there are.
template <int Run = 1, Real T, std::size_t Count>
MANYNETS_INLINE Pack<T> sum_dots(Pack<T> (&sums)[Count]) {
  if constexpr (Run == lanes<T>) {
    return sums[0];
  } else {
    constexpr auto each_lane = std::make_integer_sequence<int, lanes<T>>{};
    if constexpr (Run < Count) {
      MANYNETS_UNROLL
      for (std::size_t i = 0; i < Count; i += 2 * Run) {
        swap_runs<Run>(sums[i].native, sums[i + Run].native, each_lane);
        sums[i] += sums[i + Run];
      }
    } else {
      sums[0] += swap_lanes<Run>(sums[0], each_lane);
    }
    return sum_dots<2 * Run>(sums);
  }
}

/// Each unit as a dot product with its row of weights. For a single sample that beats turning them.
template <Index Count>
struct ByDots {
  template <class C, class Value>
  MANYNETS_INLINE static void run(const C& c, const Value& value) {
    using P = std::remove_pointer_t<decltype(c.data)>;
    using T = typename P::Scalar;
    const Index width = c.columns.size;
    for (Index row = 0; row < c.rows; ++row) {
      P* out = &c(row, 0);
      MANYNETS_KEEP_LOOP
      for (Index gate = 0; gate < c.columns.gates; ++gate) {
        MANYNETS_KEEP_LOOP
        for (Index first = 0; first < width; first += lanes<T>) {
          const Index count = width % lanes<T> == 0 ? lanes<T> : std::min(lanes<T>, width - first);
          P sums[to_size(Count)];
          MANYNETS_UNROLL
          for (P& sum : sums) sum = 0;
          const P biases = add_terms(sums, row, gate * width + first, count, value);
          *out++ = sum_dots(sums) + biases;
        }
      }
    }
  }
};

/// Gives each parameter its gradient as a number.
template <Real T>
struct UnitSink {
  T* gradient;
  bool add;

  template <class D, class X>
  MANYNETS_INLINE void outer(Index offset, const D& d, const X& x) const {
    const Index size = d.columns.size * x.columns.size;
    for (Index gate = 0; gate < d.columns.gates; ++gate) {
      put(offset + gate * size, d.columns.size, x.columns.size, as_numbers(d, gate).transposed(),
          as_packs(x));
    }
  }

  template <class D>
  MANYNETS_INLINE void sum(Index offset, const D& d) const {
    const auto packs = groups_of<lanes<T>>(d.columns.size);
    for (Index gate = 0; gate < d.columns.gates; ++gate) {
      put(offset + gate * d.columns.size, Fixed<1>{}, d.columns.size, Ones{d.rows},
          block(d.data + gate * packs, d.rows, packs, pack_count(d.row_stride)));
    }
  }

 private:
  template <class Rows, class Size, class A, class B>
  MANYNETS_INLINE void put(Index offset, Rows rows, Size size, const A& a, const B& b) const {
    const GradientRows<T, Rows, Size> out{gradient + offset, rows, size};
    multiply_packs(out, a, b, Optional<decltype(out)>{out, add});
  }
};

}  // namespace detail

/// `multiply` for the two products of a layer: x W' from a bias on, and d W from zero or `c` on.
template <class C, class A, class B, class Start = detail::Zeros>
  requires detail::IsUnits<decltype(C::columns)>
MANYNETS_INLINE void multiply(const C& c, const A& a, const B& b, const Start& start = {}) {
  using namespace detail;
  using W = std::remove_cvref_t<decltype(*b.data)>;
  if constexpr (!Real<W>) {
    const auto turned = on_turned(Product{a, b, start});
    multiply_packs(as_packs(c), turned.a, turned.b, turned.start);
  } else if constexpr (IsUnits<decltype(b.row_stride)>) {
    const auto out = as_packs(c);
    for (Index gate = 0; gate < a.columns.gates; ++gate) {
      const W* rows = b.data + gate * a.columns.size * b.columns.size;
      const Product product{as_numbers(a, gate),
                            WeightRows<W, decltype(b.columns.size)>{rows, b.columns.size},
                            Optional<decltype(out)>{out, gate > 0 || !std::same_as<Start, Zeros>}};
      constexpr bool fixed = IsFixed<decltype(out.columns)>;
      out.rows == 1 ? run_kernel<InChains, fixed>(out, product)
                    : run_kernel<InTiles, fixed>(out, product);
    }
  } else if constexpr (IsFixed<decltype(c.columns.size)>) {
    constexpr auto count = static_cast<Index>(std::bit_ceil(to_size(decltype(c.columns.size){})));
    run_kernel<ByDots<std::min(lanes<W>, count)>, true>(c, Product{a, b, start});
  } else if (c.columns.size == 1) {
    run_apart<ByDots<1>>(c, Product{a, b, start});
  } else {
    run_apart<ByDots<lanes<W>>>(c, Product{a, b, start});
  }
}

}  // namespace manynets::inline MANYNETS_ISA

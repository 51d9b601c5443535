// Where a layer's backward pass puts its gradients. For row-major blocks d and x, every sink has
// - outer(offset, d, x), which gives the matrix d' x to the parameters from `offset` on, and
// - sum(offset, d), which gives them the sums of d's columns.
// A layer names each of its parameters in exactly one call. One whose gradient is mostly zeros
// writes that to the sink's `destination()` instead.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/kernels/multiply.hpp>
#include <manynets/simd/transpose.hpp>

#include <bit>

namespace manynets::inline MANYNETS_ISA::detail {

/// Where a sink keeps the gradient, as plain numbers.
template <Real T>
struct Destination {
  T* numbers = nullptr;     // null if none is wanted
  bool add = false;         // to what is there
  bool sums_lanes = false;  // so that an offset counts numbers, and not packs
};

/// For a single row: makes each parameter's step from its gradient, which is never stored.
template <Real T>
struct RowUpdate {
  virtual void outer(Index offset, const Pack<T>* d, Index outputs, const Pack<T>* x,
                     Index inputs) const = 0;
  virtual void sum(Index offset, const Pack<T>* d, Index outputs) const = 0;

 protected:
  ~RowUpdate() = default;
};

/// Keeps a pack for each parameter. That is each model's gradient when the lanes are models, and
/// each sample's row of the Jacobian when they are samples.
template <Real T>
struct LaneSink {
  Pack<T>* gradient;
  bool add;                              // to what is there
  const RowUpdate<T>* update = nullptr;  // if set, it takes the gradients instead

  template <class D, class X>
  MANYNETS_INLINE void outer(Index offset, const D& d, const X& x) const {
    if (update) return update->outer(offset, d.data, d.columns, x.data, x.columns);
    constexpr Index most_rows = 32;  // whose operands stay in the first cache
    for (Index first = 0; first < d.rows; first += most_rows) {
      const Index rows = std::min(most_rows, d.rows - first);
      put(block(gradient + offset, d.columns, x.columns), d.slice(first, rows).transposed(),
          x.slice(first, rows), add || first > 0);
    }
  }

  template <class D>
  MANYNETS_INLINE void sum(Index offset, const D& d) const {
    if (update) return update->sum(offset, d.data, d.columns);
    put(block(gradient + offset, Fixed<1>{}, d.columns), Ones{d.rows}, d, add);
  }

  /// Not with an `update`.
  Destination<T> destination() const { return {scalars(gradient), add}; }

 private:
  template <class Out, class A, class B>
  MANYNETS_INLINE static void put(const Out& out, const A& a, const B& b, bool keep) {
    multiply(out, a, b, Optional<Out>{out, keep});
  }
};

/// Sums over the lanes too, which are samples of one model, and keeps a number for each parameter.
template <Real T>
struct SampleSink {
  using P = Pack<T>;

  T* gradient;
  bool add;
  Index samples;  // lanes from here on hold padding, whose d is zero
  P* scratch;

  /// The packs of scratch needed for `rows` rows of x and a matrix of `outputs` by `inputs`.
  static Index scratch_size(Index rows, Index outputs, Index inputs) {
    const Index packs = groups_of(lanes<T>, inputs);
    return (rows * lanes<T> + outputs) * packs + (few<T> + 1) * outputs + band(inputs) * inputs +
           lanes<T>;
  }

  template <class D, class X>
  MANYNETS_NOINLINE void outer(Index offset, const D& d, const X& x) const {
    const Index outputs = d.columns, inputs = x.columns;
    if (!sums_each_element(d.rows, outputs, inputs)) {
      return outer_across_inputs(gradient + offset, d, x);
    }
    for (Index first = 0; first < outputs; first += band(inputs)) {
      const Index count = std::min(band(inputs), outputs - first);
      if constexpr (std::same_as<decltype(d.columns), Fixed<1>>) {
        multiply(block(scratch, d.columns, x.columns), d.transposed(), x);
      } else {
        multiply(block(scratch, count, x.columns), d.transposed().slice(first, count), x);
      }
      put_sums(offset + first * inputs, count * inputs);
    }
  }

  template <class D>
  MANYNETS_NOINLINE void sum(Index offset, const D& d) const {
    multiply(block(scratch, Fixed<1>{}, d.columns), Ones{d.rows}, d);
    put_sums(offset, d.columns);
  }

  Destination<T> destination() const { return {gradient, add, true}; }

 private:
  /// The outputs whose products are summed at a time, while they are in the first cache.
  static Index band(Index inputs) {
    return 4 * std::max<Index>(32 / std::max<Index>(inputs, 1), 1);
  }

  /// Summing each element's lanes pays for a thin matrix, and over many rows for one whose inputs
  /// would leave lanes empty. The last inequality compares the two costs, in half cycles.
  MANYNETS_INLINE static bool sums_each_element(Index rows, Index outputs, Index inputs) {
    if (outputs <= few<T> || inputs <= few<T>) return true;
    const Index padded = groups_of(lanes<T>, inputs) * lanes<T>;
    return 5 * padded >= 6 * inputs &&
           outputs * inputs * (rows + 7) < rows * padded * (outputs + 12);
  }

  /// d with a row for each used lane of each of its rows.
  template <class Stride>
  struct BySample {
    const T* data;
    Stride stride;
    int shift;

    MANYNETS_INLINE T operator()(Index sample, Index o) const {
      const T* first = data + (sample >> shift) * (stride * lanes<T>)+(sample & ((1 << shift) - 1));
      return native::opaque_address(first)[o * lanes<T>];
    }
  };

  MANYNETS_INLINE void put(T* to, P values, Index count) const {
    (add ? P::load(to, count) + values : values).store(to, count);
  }

  /// Gives `size` parameters the sums of the lanes of as many packs of scratch.
  MANYNETS_NOINLINE void put_sums(Index offset, Index size) const {
    for (Index first = 0; first < size; first += lanes<T>) {
      P square[lanes<T>];
      MANYNETS_UNROLL
      for (Index i = 0; i < lanes<T>; ++i) square[i] = scratch[first + i];
      put(gradient + offset + first, sum_each(square), std::min(lanes<T>, size - first));
    }
  }

  // With x turned so that its lanes are inputs, the product's rows lie as the parameters do.
  template <class D, class X>
  MANYNETS_INLINE void outer_across_inputs(T* out, const D& d, const X& x) const {
    const auto packs = groups_of<lanes<T>>(x.columns);
    const int shift = static_cast<int>(std::bit_width(to_size(std::min(samples, lanes<T>) - 1)));
    const Index used = Index{1} << shift;
    const auto sums = block(scratch, d.columns, packs);
    const auto turned = block(scratch + d.columns * packs, x.rows * used, packs);
    for (Index row = 0; row < x.rows; ++row)
      turn(&x(row, 0), x.columns, turned.slice(row * used, used));

    multiply(sums.transposed(), turned.transposed(),
             BySample<decltype(d.row_stride)>{scalars(d.data), d.row_stride, shift});
    for (Index o = 0; o < d.columns; ++o) {
      for (Index j = 0; j < packs; ++j) {
        put(out + o * x.columns + j * lanes<T>, sums(o, j),
            std::min<Index>(lanes<T>, x.columns - j * lanes<T>));
      }
    }
  }

  /// Row `lane` of `to` becomes that lane of the `size` packs in `from`.
  template <class Size, class To>
  MANYNETS_INLINE static void turn(const P* from, Size size, const To& to) {
    if (to.rows <= few<T>) {
      for (Index lane = 0; lane < to.rows; ++lane) {
        for (Index i = 0; i < size; ++i) scalars(&to(lane, 0))[i] = scalars(from + i)[lane];
      }
      return;
    }
    for (Index j = 0; j < to.columns; ++j) {
      P square[lanes<T>];
      MANYNETS_UNROLL
      for (Index i = 0; i < lanes<T>; ++i) {
        square[i] = from[std::min<Index>(j * lanes<T> + i, size - 1)];
      }
      transpose(square);
      MANYNETS_UNROLL
      for (Index lane = 0; lane < lanes<T>; ++lane) {
        if (lane < to.rows) to(lane, j) = square[lane];
      }
    }
  }
};

/// Borrows any other sink, so that layers that are chosen at run time are compiled once for all.
template <Real T>
struct AnySink {
  using Rows = Block<Pack<T>, Index, Index, Index, Fixed<1>>;

  const void* sink;
  void (*outer_of)(const void*, Index, const Rows&, const Rows&);
  void (*sum_of)(const void*, Index, const Rows&);
  Destination<T> own_destination;

  template <class Sink>
  static AnySink of(const Sink& sink) {
    return {&sink,
            [](const void* own, Index offset, const Rows& d, const Rows& x) {
              static_cast<const Sink*>(own)->outer(offset, d, x);
            },
            [](const void* own, Index offset, const Rows& d) {
              static_cast<const Sink*>(own)->sum(offset, d);
            },
            sink.destination()};
  }

  template <class D, class X>
  MANYNETS_INLINE void outer(Index offset, const D& d, const X& x) const {
    outer_of(sink, offset, rows(d), rows(x));
  }
  template <class D>
  MANYNETS_INLINE void sum(Index offset, const D& d) const {
    sum_of(sink, offset, rows(d));
  }
  Destination<T> destination() const { return own_destination; }

 private:
  template <class B>
  MANYNETS_INLINE static Rows rows(const B& b) {
    return {b.data, b.rows, b.columns, b.row_stride, b.column_stride};
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

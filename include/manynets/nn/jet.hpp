// Derivatives by the inputs, carried forward through the layers beside the values.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/nn/activations.hpp>

namespace manynets::inline MANYNETS_ISA {

/// Names a derivative by input I, and then by input J if there is one.
template <int I, int J = -1>
struct Derivative {
  static_assert(I >= 0 && J >= -1, "manynets: inputs are numbered from 0");
  static constexpr int first = J < 0 || I < J ? I : J;
  static constexpr int second = J < 0 || I < J ? J : I;
};

/// `d<0>` is d/dx0, `d<0, 0>` is the second derivative, and `d<0, 1>` the mixed one.
template <int I, int J = -1>
inline constexpr Derivative<I, J> d{};

namespace detail {

template <class D>
concept IsDerivative = requires(D wanted) { []<int I, int J>(Derivative<I, J>) {}(wanted); };

/// The planes that the wanted derivatives need: the values, then first derivatives, then second
/// ones. A buffer holds them one after another, so a linear map treats them as more rows.
template <class... Wanted>
struct Jet {
  struct Plane {
    int first = -1;
    int second = -1;
  };
  struct Planes {
    Array<Plane, 1 + 3 * sizeof...(Wanted)> list{};
    int size = 1;

    constexpr int find(int first, int second = -1) const {
      for (int p = 0; p < size; ++p) {
        if (list[p].first == first && list[p].second == second) return p;
      }
      return -1;
    }
    constexpr void add(int first, int second = -1) {
      if (find(first, second) < 0) list[size++] = {first, second};
    }
  };

  static constexpr Planes planes = [] {
    Planes found;
    ((found.add(Wanted::first), found.add(Wanted::second)), ...);
    (found.add(Wanted::first, Wanted::second), ...);
    return found;
  }();
  static constexpr int size = planes.size;
  static constexpr int inputs_needed = std::max({0, Wanted::first + 1 ..., Wanted::second + 1 ...});

  /// Calls `body(plane)` for first derivatives, and `body(plane, a, b)` for second ones, where a
  /// and b are the planes of the two first derivatives.
  template <int P = 1, class First, class Second>
  MANYNETS_INLINE static void visit(const First& first, const Second& second) {
    if constexpr (P < size) {
      constexpr Plane plane = planes.list[P];
      if constexpr (plane.second < 0) {
        first(P);
      } else {
        constexpr int a = planes.find(plane.first), b = planes.find(plane.second);
        second(P, a, b);
      }
      visit<P + 1>(first, second);
    }
  }

  /// Fills the derivative planes of the inputs themselves: dx_i/dx_j is 1 where i = j.
  template <class P>
  static void seed(P* x, Index rows, Index inputs) {
    for (int p = 1; p < size; ++p) {
      const Plane plane = planes.list[p];
      for (Index row = p * rows; row < (p + 1) * rows; ++row) {
        for (Index i = 0; i < inputs; ++i) {
          x[row * inputs + i] = plane.second < 0 && plane.first == i ? 1 : 0;
        }
      }
    }
  }
};

/// y = f(z) for planes of `n` packs:  y_a = f' z_a  and  y_ab = f'' z_a z_b + f' z_ab.
template <Activation A, class J, class P>
MANYNETS_INLINE void activate_here(const P* z, P* y, Index n) {
  for (Index i = 0; i < n; ++i, ++z, ++y) {
    const P input = *z;
    const P value = A::value(input);
    const auto f = A::derivatives(input, value);
    *y = value;
    J::visit([&](int p) MANYNETS_LAMBDA { y[p * n] = f[0] * z[p * n]; },
             [&](int p, int a, int b)
                 MANYNETS_LAMBDA { y[p * n] = fma(f[1] * z[a * n], z[b * n], f[0] * z[p * n]); });
  }
}

/// Turns the loss's slopes by one y into those by its z, in place: the transpose of `activate`.
/// Returns the one in the first plane.
template <Activation A, class J, class P>
MANYNETS_INLINE P slope_by_input(const P* z, const P* y, P* slopes, Index n) {
  const auto f = A::derivatives(*z, *y);
  Array<P, J::size> dz;
  dz[0] = f[0] * slopes[0];
  const auto direct = [&](int p) MANYNETS_LAMBDA {
    dz[p] = f[0] * slopes[p * n];
    dz[0] = fma(f[1] * slopes[p * n], z[p * n], dz[0]);
  };
  J::visit(direct, [&](int p, int a, int b) MANYNETS_LAMBDA {
    direct(p);
    const P curved = f[1] * slopes[p * n];
    dz[a] = fma(curved, z[b * n], dz[a]);
    dz[b] = fma(curved, z[a * n], dz[b]);
    dz[0] = fma(f[2] * slopes[p * n], z[a * n] * z[b * n], dz[0]);
  });
  MANYNETS_UNROLL
  for (int p = 0; p < J::size; ++p) slopes[p * n] = dz[p];
  return dz[0];
}

template <Activation A, class J, class P>
MANYNETS_INLINE void activate_backward_here(const P* z, const P* y, P* slopes, Index n) {
  for (Index i = 0; i < n; ++i) slope_by_input<A, J>(z + i, y + i, slopes + i, n);
}

/// Calls `body(i, Fixed<count>)` on runs of `Run` elements, and then on single ones.
template <Index Run, class Body>
MANYNETS_INLINE void in_runs(Index n, const Body& body) {
  const Index whole = Run > 1 ? n - n % Run : 0;
  for (Index i = 0; i < whole; i += Run) body(i, Fixed<Run>{});
  for (Index i = whole; i < n; ++i) body(i, Fixed<1>{});
}

/// The same on rows of `width` packs, which also sums each column of the first plane, in order.
template <Activation A, class J, class P>
MANYNETS_NOINLINE void activate_backward_and_sum(const P* z, const P* y, P* slopes, Index rows,
                                                 Index width, P* sums) {
  const Index n = rows * width;
  in_runs<J::size == 1 ? 4 : 1>(width, [=](Index column, auto count) MANYNETS_LAMBDA {
    Array<P, count> totals{};
    for (Index i = column; i < n; i += width) {
      MANYNETS_UNROLL
      for (Index j = 0; j < count.value; ++j) {
        totals[j] += slope_by_input<A, J>(z + i + j, y + i + j, slopes + i + j, n);
      }
    }
    MANYNETS_UNROLL
    for (Index j = 0; j < count.value; ++j) sums[column + j] = totals[j];
  });
}

template <Activation A, class J, class P>
MANYNETS_NOINLINE void activate_apart(const P* z, P* y, Index n) {
  activate_here<A, J>(z, y, n);
}
template <Activation A, class J, class P>
MANYNETS_NOINLINE void activate_backward_apart(const P* z, const P* y, P* slopes, Index n) {
  activate_backward_here<A, J>(z, y, slopes, n);
}

/// All layers share one copy of each loop, but a pack or two that are known at compile time stay in
/// registers.
template <Activation A, class J, class P>
MANYNETS_INLINE void activate(const P* z, P* y, Index n) {
  if (J::size == 1 && __builtin_constant_p(n) && n <= 2) return activate_here<A, J>(z, y, n);
  activate_apart<A, J>(z, y, n);
}
template <Activation A, class J, class P>
MANYNETS_INLINE void activate_backward(const P* z, const P* y, P* slopes, Index n) {
  if (J::size == 1 && __builtin_constant_p(n) && n <= 2)
    return activate_backward_here<A, J>(z, y, slopes, n);
  activate_backward_apart<A, J>(z, y, slopes, n);
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

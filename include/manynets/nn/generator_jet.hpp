// The generator of a diffusion, b . grad u + 1/2 sum_k s_k' H s_k, carried forward as one plane.
//
// Beside it go the derivatives z_k along the shocks' directions s_k. A linear map treats them all
// as more rows, and an activation y = f(z) gives  y_k = f' z_k,  y_L = f' z_L + f'' sum_k z_k^2
// / 2. So m shocks cost m + 2 planes, whatever the number of inputs.
#pragma once

#include <manynets/nn/jet.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// The planes are the values, the generator, and then a pass's `directions`.
struct GeneratorJet {
  static constexpr int size = 2;
};

/// The elements whose sums over the planes fit in registers.
inline constexpr Index generator_run = native::registers / 8;

template <Activation A, class P>
MANYNETS_NOINLINE void activate_generator(const P* z, P* y, Index n, Index directions) {
  in_runs<generator_run>(n, [=](Index i, auto count) MANYNETS_LAMBDA {
    Array<P, count> first, second, squares{};
    MANYNETS_UNROLL
    for (Index j = 0; j < count.value; ++j) {
      const auto f = A::derivatives(z[i + j], y[i + j] = A::value(z[i + j]));
      first[j] = f[0], second[j] = f[1];
    }
    for (Index at = i + 2 * n; at < (2 + directions) * n; at += n) {
      MANYNETS_UNROLL
      for (Index j = 0; j < count.value; ++j) {
        const P along = z[at + j];
        squares[j] = fma(along, along, squares[j]);
        y[at + j] = first[j] * along;
      }
    }
    MANYNETS_UNROLL
    for (Index j = 0; j < count.value; ++j) {
      y[n + i + j] = fma(second[j] * 0.5, squares[j], first[j] * z[n + i + j]);
    }
  });
}

/// Turns the slopes g by y into those by z, in place:
///   dz_L = f' g_L,   dz_k = f' g_k + f'' g_L z_k,
///   dz = f' g + f'' (g_L z_L + sum_k g_k z_k) + f''' g_L sum_k z_k^2 / 2.
template <Activation A, class P>
MANYNETS_NOINLINE void activate_generator_backward(const P* z, const P* y, P* g, Index n,
                                                   Index directions) {
  in_runs<generator_run>(n, [=](Index i, auto count) MANYNETS_LAMBDA {
    Array<P, count> first, curved, squares{}, products{};
    MANYNETS_UNROLL
    for (Index j = 0; j < count.value; ++j) {
      const auto f = A::derivatives(z[i + j], y[i + j]);
      first[j] = f[0], curved[j] = f[1] * g[n + i + j];
    }
    for (Index at = i + 2 * n; at < (2 + directions) * n; at += n) {
      MANYNETS_UNROLL
      for (Index j = 0; j < count.value; ++j) {
        const P along = z[at + j], slope = g[at + j];
        squares[j] = fma(along, along, squares[j]);
        products[j] = fma(slope, along, products[j]);
        g[at + j] = fma(curved[j], along, first[j] * slope);
      }
    }
    MANYNETS_UNROLL
    for (Index j = 0; j < count.value; ++j) {
      const auto f = A::derivatives(z[i + j], y[i + j]);
      const P by_generator = g[n + i + j];
      g[i + j] = fma(f[2] * by_generator * 0.5, squares[j],
                     fma(f[1], fma(by_generator, z[n + i + j], products[j]), f[0] * g[i + j]));
      g[n + i + j] = f[0] * by_generator;
    }
  });
}

}  // namespace manynets::inline MANYNETS_ISA::detail

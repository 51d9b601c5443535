// Elementary functions of packs. Each passes NaN on, and gives a lane a result that depends on
// that lane alone. Error bounds are in units of the type's epsilon (1.2e-7 or 2.2e-16).
#pragma once

#include <manynets/simd/pack.hpp>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

template <Real T>
struct Format {
  using Bits = native::Vector<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  static constexpr bool single = sizeof(T) == 4;
  static constexpr int mantissa = std::numeric_limits<T>::digits - 1;
  static constexpr unsigned bias = std::numeric_limits<T>::max_exponent - 1;
  /// Adding this rounds a small number to an integer, which then lies in the low bits.
  static constexpr T rounder = T(1.5) * T(std::uint64_t{1} << mantissa);
  /// ln 2 in two parts. The first is short, so its product with an exponent is exact.
  static constexpr T ln2_high = T(single ? 0x1.62e4p-1 : 0x1.62e42feep-1);
  static constexpr T ln2_low = T(single ? 1.428606820309417e-6 : 1.9082149292705877e-10);

  MANYNETS_FORMULA static Bits bits(Pack<T> x) { return native::reinterpret<Bits>(x.native); }
  MANYNETS_FORMULA static Pack<T> number(Bits x) {
    return Pack<T>(native::reinterpret<native::Vector<T>>(x));
  }
  MANYNETS_FORMULA static Pack<T> round(Pack<T> x) { return (x + rounder) - rounder; }
  /// 2^n for a whole n within the exponent's range.
  MANYNETS_FORMULA static Pack<T> two_to(Pack<T> n) {
    return number((bits(n + rounder) + bias) << mantissa);
  }
};

/// c[0] + c[1] x + c[2] x^2 + ...
template <Real T, std::size_t N>
MANYNETS_FORMULA Pack<T> polynomial(Pack<T> x, const std::array<double, N>& c) {
  Pack<T> sum = c[N - 1];
  MANYNETS_UNROLL
  for (std::size_t i = 2; i <= N; ++i) sum = fma(sum, x, c[N - i]);
  return sum;
}

/// Writes e^x as 2^n (1 + q), with q = e^r - 1 from its Taylor series on |r| <= ln(2) / 2.
template <Real T>
MANYNETS_FORMULA Pack<T> reduce_exp(Pack<T> x, Pack<T>& n) {
  using F = Format<T>;
  constexpr auto series = [] {
    std::array<double, F::single ? 6 : 12> c{0.5};
    for (std::size_t i = 1; i < c.size(); ++i) c[i] = c[i - 1] / static_cast<double>(i + 2);
    return c;
  }();
  n = fma(x, std::numbers::log2e, F::rounder) - F::rounder;
  const Pack<T> r = fma(n, -F::ln2_low, fma(n, -F::ln2_high, x));
  return fma(r * r, polynomial(r, series), r);
}

/// e^x - 1 for x <= 80, within 2 epsilon of the result.
template <Real T>
MANYNETS_FORMULA Pack<T> short_expm1(Pack<T> x) {
  Pack<T> n;
  const Pack<T> q = reduce_exp(max(-80, x), n);
  const Pack<T> scale = Format<T>::two_to(n);
  return fma(scale, q, scale - 1);
}

/// a / b + c for a finite, normal b, within 2 epsilon. Spares the divider where that pays.
template <Real T>
MANYNETS_FORMULA Pack<T> quick_divide(Pack<T> a, Pack<T> b, Pack<T> c) {
  if constexpr (native::HasQuickFunctions<native::Vector<T>>) {
    return fma(a, Pack<T>(native::quick_reciprocal(b.native)), c);
  } else if constexpr (native::HasReciprocalEstimate<native::Vector<T>>) {
    const Pack<T> r(native::reciprocal_estimate(b.native));
    return fma(a * r, fma(-b, r, 2), c);  // one Newton step
  } else {
    return a / b + c;
  }
}

/// Adds scale * m / (sqrt(v) + offset) to a sum, for a finite, normal v > 0. The term is within
/// 4 epsilon. This is Adam's step, whose limit is the divider, so the root avoids that if it can.
template <Real T>
class OverRoot {
  static constexpr bool estimates = native::HasRsqrtEstimate<native::Vector<T>>;

 public:
  MANYNETS_FORMULA OverRoot(Pack<T> scale, Pack<T> offset)
      : scale_(estimates ? scale * 2 : scale), offset_(estimates ? offset * 2 : offset) {}

  MANYNETS_FORMULA Pack<T> operator()(Pack<T> m, Pack<T> v, Pack<T> sum) const {
    if constexpr (native::HasQuickFunctions<native::Vector<T>>) {
      return quick_divide(m * scale_, Pack<T>(native::quick_sqrt(v.native)) + offset_, sum);
    } else if constexpr (estimates) {
      // From r near 1 / sqrt(v), Heron's step gives sqrt(v) = (v r^2 + 1) / (2 r). Its division
      // merges with ours: m / (sqrt(v) + e) = 2 m r / ((v r + 2 e) r + 1).
      const Pack<T> r(native::rsqrt_estimate(v.native));
      return fma(m * r / fma(fma(v, r, offset_), r, 1), scale_, sum);
    } else {
      return fma(m / (Pack<T>(native::sqrt(v.native)) + offset_), scale_, sum);
    }
  }

 private:
  Pack<T> scale_, offset_;
};

/// offset + tanh(x / N) / N in float. This is the minimax rational function of degrees 7 and 8 on
/// [0, 7.9], with a relative error of 1.4e-7; N goes into its coefficients. They are scaled so that
/// the last one above is 1, which turns a multiply-add into an addition.
template <int N>
MANYNETS_FORMULA Pack<float> rational_tanh(Pack<float> x, Pack<float> offset) {
  constexpr auto scaled = [](auto c, double factor) {
    for (double& coefficient : c) coefficient *= std::exchange(factor, factor / (N * N));
    return c;
  };
  constexpr double first = N * N * N * N * N * N / 1.1577971227e-5;
  constexpr auto above = scaled(std::array{1.0, 1.2938982728e-1, 2.9651506621e-3}, first);
  constexpr auto below =
      scaled(std::array{1.0, 4.6272244393e-1, 2.3873801866e-2, 2.4064632562e-4, 2.5065003441e-7},
             first * N * N);
  x = min(7.9 * N, max(-7.9 * N, x));
  const Pack<float> square = x * x;
  const Pack<float> odd = x * fma(fma(square + above[2], square, above[1]), square, above[0]);
  return quick_divide(odd, polynomial(square, below), offset);
}

template <Real T, class Function>
Pack<T> each_lane(Pack<T> x, Function function) {
  for (Index lane = 0; lane < lanes<T>; ++lane) x.set(lane, function(x[lane]));
  return x;
}

}  // namespace detail

template <Real T>
MANYNETS_FORMULA Pack<T> abs(Pack<T> x) {
  using F = detail::Format<T>;
  return F::number(F::bits(x) & ~F::bits(-0.0));
}

/// Correctly rounded.
template <Real T>
MANYNETS_FORMULA Pack<T> sqrt(Pack<T> x) {
  return Pack<T>(detail::native::sqrt(x.native));
}

/// Within 2 epsilon of the result. Overflows to infinity and underflows to zero.
template <Real T>
MANYNETS_FORMULA Pack<T> exp(Pack<T> x) {
  using F = detail::Format<T>;
  constexpr T limit = F::single ? 110 : 760;
  Pack<T> n;
  const Pack<T> q = detail::reduce_exp(min(limit, max(-limit, x)), n);
  if constexpr (detail::native::HasScale<detail::native::Vector<T>>) {
    return Pack<T>(detail::native::scale((q + 1).native, n.native));
  } else {
    const Pack<T> half = F::round(n * 0.5);  // 2^n itself may be out of range
    const Pack<T> scale = F::two_to(half);
    return fma(q, scale, scale) * F::two_to(n - half);
  }
}

/// Within 2 epsilon of the result. A denormal counts as zero.
template <Real T>
MANYNETS_FORMULA Pack<T> log(Pack<T> x) {
  using F = detail::Format<T>;
  using Limits = std::numeric_limits<T>;
  // x = 2^n m with m in [sqrt(1/2), sqrt(2)), and ln m = 2 atanh(s) with s = (m - 1) / (m + 1).
  constexpr auto series = [] {
    std::array<double, F::single ? 4 : 10> c{};
    for (std::size_t i = 0; i < c.size(); ++i) c[i] = 2 / static_cast<double>(2 * i + 3);
    return c;
  }();
  const auto exponent =
      (F::bits(x) + (F::bits(1) - F::bits(std::numbers::sqrt2 / 2))) >> F::mantissa;
  const Pack<T> n = F::number(exponent | F::bits(F::rounder)) - (F::rounder + F::bias);
  const Pack<T> m = F::number(F::bits(x) - ((exponent - F::bias) << F::mantissa));
  const Pack<T> s = (m - 1) / (m + 1);
  const Pack<T> square = s * s;
  const Pack<T> tail = fma(s * square, detail::polynomial(square, series), n * F::ln2_low);
  const Pack<T> result = fma(n, F::ln2_high, fma(s, 2, tail));
  const Pack<T> small = select(x >= 0, -Limits::infinity(), Limits::quiet_NaN());
  return select(x >= Limits::min(), select(x <= Limits::max(), result, x), small);
}

/// e^x - 1, within 2 epsilon of the result.
template <Real T>
MANYNETS_FORMULA Pack<T> expm1(Pack<T> x) {
  return select(x > 80, exp(x), detail::short_expm1(min(80, x)));
}

/// ln(1 + x), within 3 epsilon of the result.
template <Real T>
MANYNETS_FORMULA Pack<T> log1p(Pack<T> x) {
  const Pack<T> sum = 1 + x;
  const Pack<T> lost = x - (sum - 1);  // what rounding took from `sum`
  return log(sum) + select(abs(lost) > 0, lost / sum, 0);
}

/// Within 5 epsilon of the result, and odd.
template <Real T>
MANYNETS_FORMULA Pack<T> tanh(Pack<T> x) {
  using F = detail::Format<T>;
  if constexpr (F::single) {
    return detail::rational_tanh<1>(x, -0.0);
  } else {
    const Pack<T> e = detail::short_expm1(min(20, abs(x)) * 2);
    return F::number(F::bits(e / (e + 2)) | (F::bits(x) & F::bits(-0.0)));
  }
}

/// 1 / (1 + e^-x), within 3 epsilon of the result.
template <Real T>
MANYNETS_FORMULA Pack<T> sigmoid(Pack<T> x) {
  return 1 / (1 + exp(-x));
}

/// ln(1 + e^x), within 4 epsilon of the result. As in PyTorch it is x itself above 20.
template <Real T>
MANYNETS_FORMULA Pack<T> softplus(Pack<T> x) {
  return select(x > 20, x, max(0, x) + log1p(exp(-abs(x))));
}

/// e^(power ln x) for x > 0. The error grows with |power ln x|, by 2 epsilon for each unit.
template <Real T>
MANYNETS_FORMULA Pack<T> pow(Pack<T> x, std::type_identity_t<Pack<T>> power) {
  return exp(power * log(x));
}

/// The standard library's, one lane at a time.
template <Real T>
Pack<T> sin(Pack<T> x) {
  return detail::each_lane(x, [](T angle) { return std::sin(angle); });
}
template <Real T>
Pack<T> cos(Pack<T> x) {
  return detail::each_lane(x, [](T angle) { return std::cos(angle); });
}
template <Real T>
Pack<T> erf(Pack<T> x) {
  return detail::each_lane(x, [](T score) { return std::erf(score); });
}

namespace detail {

/// A sigmoid for gates, which need only a small absolute error: at most 3 epsilon.
template <Real T>
MANYNETS_FORMULA Pack<T> gate(Pack<T> x) {
  if constexpr (Format<T>::single) {
    return rational_tanh<2>(x, 0.5);
  } else {
    return fma(tanh(x * 0.5), 0.5, 0.5);
  }
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

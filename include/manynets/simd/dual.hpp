// Dual numbers, with which the library differentiates a user's formula.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/simd/math.hpp>

namespace manynets::inline MANYNETS_ISA {

/// A value and its derivatives by N variables. A function f maps (x, x') to (f(x), f'(x) x'), so
/// any formula built from the operations below yields its own exact derivatives. Packs and plain
/// numbers take part as constants. Comparisons look at the value and give a mask for `select`.
/// A dual of duals yields second derivatives.
template <Real T, int N, class Inner = Pack<T>>
struct Dual {
  using P = Inner;

  P value;
  detail::Array<P, N> slopes;

  Dual() = default;
  template <std::convertible_to<P> Constant>
  MANYNETS_FORMULA Dual(const Constant& constant) : value(constant), slopes{} {}

  /// Variable number `i`, at `x`.
  MANYNETS_FORMULA static Dual variable(P x, Index i) {
    return make(x, [i](Index j) MANYNETS_LAMBDA { return P(i == j ? 1 : 0); });
  }

  /// f of this number, given f and f' at its value.
  MANYNETS_FORMULA Dual chain(P f, P slope) const {
    return make(f, [&](Index i) MANYNETS_LAMBDA { return slope * slopes[i]; });
  }

  /// The same where f' may be infinite, as for the root of zero: a constant stays a constant.
  MANYNETS_FORMULA Dual steep_chain(P f, P slope) const {
    if constexpr (!std::same_as<P, Pack<T>>) {
      return chain(f, slope);
    } else {
      return make(
          f, [&](Index i) MANYNETS_LAMBDA { return select(slopes[i] == 0, 0, slope * slopes[i]); });
    }
  }

  MANYNETS_FORMULA friend Dual operator-(const Dual& a) {
    return make(-a.value, [&](Index i) MANYNETS_LAMBDA { return -a.slopes[i]; });
  }
  MANYNETS_FORMULA friend Dual operator+(const Dual& a, const Dual& b) {
    return make(a.value + b.value,
                [&](Index i) MANYNETS_LAMBDA { return a.slopes[i] + b.slopes[i]; });
  }
  MANYNETS_FORMULA friend Dual operator-(const Dual& a, const Dual& b) {
    return make(a.value - b.value,
                [&](Index i) MANYNETS_LAMBDA { return a.slopes[i] - b.slopes[i]; });
  }
  MANYNETS_FORMULA friend Dual operator*(const Dual& a, const Dual& b) {
    return make(a.value * b.value, [&](Index i) MANYNETS_LAMBDA {
      return fma(a.slopes[i], b.value, a.value * b.slopes[i]);
    });
  }
  MANYNETS_FORMULA friend Dual operator/(const Dual& a, const Dual& b) {
    const P inverse = 1 / b.value;
    const P quotient = a.value * inverse;
    return make(quotient, [&](Index i) MANYNETS_LAMBDA {
      return fma(-quotient, b.slopes[i], a.slopes[i]) * inverse;
    });
  }
  MANYNETS_FORMULA Dual& operator+=(const Dual& b) { return *this = *this + b; }
  MANYNETS_FORMULA Dual& operator-=(const Dual& b) { return *this = *this - b; }
  MANYNETS_FORMULA Dual& operator*=(const Dual& b) { return *this = *this * b; }
  MANYNETS_FORMULA Dual& operator/=(const Dual& b) { return *this = *this / b; }

  MANYNETS_FORMULA friend auto operator<(const Dual& a, const Dual& b) { return a.value < b.value; }
  MANYNETS_FORMULA friend auto operator>(const Dual& a, const Dual& b) { return b < a; }
  MANYNETS_FORMULA friend auto operator<=(const Dual& a, const Dual& b) {
    return a.value <= b.value;
  }
  MANYNETS_FORMULA friend auto operator>=(const Dual& a, const Dual& b) { return b <= a; }

  MANYNETS_FORMULA friend Dual select(Mask<T> mask, const Dual& a, const Dual& b) {
    return make(select(mask, a.value, b.value),
                [&](Index i) MANYNETS_LAMBDA { return select(mask, a.slopes[i], b.slopes[i]); });
  }
  MANYNETS_FORMULA friend Dual min(const Dual& a, const Dual& b) { return select(a <= b, a, b); }
  MANYNETS_FORMULA friend Dual max(const Dual& a, const Dual& b) { return select(a >= b, a, b); }
  MANYNETS_FORMULA friend Dual fma(const Dual& a, const Dual& b, const Dual& c) {
    return a * b + c;
  }

 private:
  template <class Slope>
  MANYNETS_FORMULA static Dual make(P x, const Slope& slope) {
    Dual result;
    result.value = x;
    MANYNETS_UNROLL
    for (Index i = 0; i < N; ++i) result.slopes[i] = slope(i);
    return result;
  }
};

/// As in PyTorch, the slope at zero is zero.
template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> abs(const Dual<T, N, P>& x) {
  return x.chain(abs(x.value), select(x.value > 0, 1, select(x.value < 0, -1, 0)));
}

template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> sqrt(const Dual<T, N, P>& x) {
  const P y = sqrt(x.value);
  return x.steep_chain(y, 0.5 / y);
}

template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> exp(const Dual<T, N, P>& x) {
  const P y = exp(x.value);
  return x.chain(y, y);
}

template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> log(const Dual<T, N, P>& x) {
  return x.steep_chain(log(x.value), 1 / x.value);
}

template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> expm1(const Dual<T, N, P>& x) {
  return x.chain(expm1(x.value), exp(x.value));
}

template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> log1p(const Dual<T, N, P>& x) {
  return x.steep_chain(log1p(x.value), 1 / (1 + x.value));
}

template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> tanh(const Dual<T, N, P>& x) {
  const P y = tanh(x.value);
  return x.chain(y, fma(-y, y, 1));
}

template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> sigmoid(const Dual<T, N, P>& x) {
  const P y = sigmoid(x.value);
  return x.chain(y, fma(-y, y, y));
}

template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> softplus(const Dual<T, N, P>& x) {
  return x.chain(softplus(x.value), sigmoid(x.value));
}

/// For x > 0. Write a square as `x * x`.
template <Real T, int N, class P>
MANYNETS_FORMULA Dual<T, N, P> pow(const Dual<T, N, P>& x,
                                   const std::type_identity_t<Dual<T, N, P>>& power) {
  const P logarithm = log(x.value);
  const P y = exp(power.value * logarithm);
  return x.steep_chain(y, power.value * y / x.value) + power.steep_chain(0, y * logarithm);
}

template <Real T, int N, class P>
Dual<T, N, P> sin(const Dual<T, N, P>& x) {
  return x.chain(sin(x.value), cos(x.value));
}

template <Real T, int N, class P>
Dual<T, N, P> cos(const Dual<T, N, P>& x) {
  return x.chain(cos(x.value), -sin(x.value));
}

template <Real T, int N, class P>
Dual<T, N, P> erf(const Dual<T, N, P>& x) {
  return x.chain(erf(x.value), exp(-(x.value * x.value)) * (2 * std::numbers::inv_sqrtpi));
}

/// The same number as a constant, so that training moves no weight through it.
template <Real T, int N>
MANYNETS_FORMULA Dual<T, N> stop_gradient(const Dual<T, N>& x) {
  return x.value;
}
template <Real T>
MANYNETS_FORMULA Pack<T> stop_gradient(Pack<T> x) {
  return x;
}

}  // namespace manynets::inline MANYNETS_ISA

// Activations. Each gives its value and its first three derivatives: training needs one more than
// the loss uses, and the compiler drops those that a caller ignores.
#pragma once

#include <manynets/simd/math.hpp>

#include <string_view>

namespace manynets::inline MANYNETS_ISA {

/// `derivatives(z, y)` gets the input and the value. It may read `z` only if `needs_input`.
template <class A>
concept Activation = requires(Pack<float> z) {
  { A::name } -> std::convertible_to<std::string_view>;
  { A::needs_input } -> std::convertible_to<bool>;
  { A::value(z) } -> std::same_as<Pack<float>>;
  { A::derivatives(z, z) } -> std::same_as<std::array<Pack<float>, 3>>;
};

struct Identity {
  static constexpr std::string_view name = "none";
  static constexpr bool needs_input = false;

  template <class P>
  MANYNETS_FORMULA static P value(P z) {
    return z;
  }
  template <class P>
  MANYNETS_FORMULA static std::array<P, 3> derivatives(P /*z*/, P /*y*/) {
    return {1, 0, 0};
  }
};

struct Tanh {
  static constexpr std::string_view name = "tanh";
  static constexpr bool needs_input = false;

  template <class P>
  MANYNETS_FORMULA static P value(P z) {
    return tanh(z);
  }
  template <class P>
  MANYNETS_FORMULA static std::array<P, 3> derivatives(P /*z*/, P y) {
    const P first = fma(-y, y, 1);
    return {first, y * first * -2, first * fma(first, -6, 4)};
  }
};

struct Relu {
  static constexpr std::string_view name = "relu";
  static constexpr bool needs_input = false;

  template <class P>
  MANYNETS_FORMULA static P value(P z) {
    return max(0, z);
  }
  template <class P>
  MANYNETS_FORMULA static std::array<P, 3> derivatives(P /*z*/, P y) {
    return {select(y > 0, 1, 0), 0, 0};
  }
};

struct Sigmoid {
  static constexpr std::string_view name = "sigmoid";
  static constexpr bool needs_input = false;

  template <class P>
  MANYNETS_FORMULA static P value(P z) {
    return sigmoid(z);
  }
  template <class P>
  MANYNETS_FORMULA static std::array<P, 3> derivatives(P /*z*/, P y) {
    const P first = fma(-y, y, y);
    return {first, first * fma(y, -2, 1), first * fma(first, -6, 1)};
  }
};

struct Softplus {
  static constexpr std::string_view name = "softplus";
  static constexpr bool needs_input = true;

  template <class P>
  MANYNETS_FORMULA static P value(P z) {
    return softplus(z);
  }
  template <class P>
  MANYNETS_FORMULA static std::array<P, 3> derivatives(P z, P /*y*/) {
    const P s = sigmoid(z);
    const auto ds = Sigmoid::derivatives(z, s);
    return {s, ds[0], ds[1]};
  }
};

/// z s(z), with s the sigmoid. Its n-th derivative is z s^(n) + n s^(n-1).
struct Silu {
  static constexpr std::string_view name = "silu";
  static constexpr bool needs_input = true;

  template <class P>
  MANYNETS_FORMULA static P value(P z) {
    return z * sigmoid(z);
  }
  template <class P>
  MANYNETS_FORMULA static std::array<P, 3> derivatives(P z, P y) {
    const P s = select(abs(z) < 1e-20, 0.5, y / z);  // which spares a second exponential
    const auto ds = Sigmoid::derivatives(z, s);
    return {fma(z, ds[0], s), fma(z, ds[1], ds[0] * 2), fma(z, ds[2], ds[1] * 3)};
  }
};

namespace detail {

/// The first derivative of an activation that does not need its input.
template <Activation A, class P>
MANYNETS_FORMULA P slope_at(P y) {
  return A::derivatives(y, y)[0];
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

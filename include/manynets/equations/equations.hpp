// Equations in a net's outputs and their derivatives by its inputs.
#pragma once

#include <manynets/equations/points.hpp>
#include <manynets/nn/jet.hpp>
#include <manynets/simd/mixed_array.hpp>

#include <tuple>

namespace manynets::inline MANYNETS_ISA {

/// Names the generator of a term's `diffusion`, as in `u(generator)`.
inline constexpr struct Generator {
} generator;

/// The net's outputs at a point, as a residual sees them. `u()` is the first output's value and
/// `u(d<0>)` a derivative of it. `u[j]` is the same for output j.
template <Real T, class Jet>
class Outputs {
 public:
  using Value = Dual<T, Jet::size>;

  /// The results carry slopes by the planes of output `seeded` alone.
  Outputs(const Pack<T>* values, Index plane_stride, Index size, Index seeded)
      : values_(values), plane_stride_(plane_stride), size_(size), seeded_(seeded) {}

  Index size() const { return size_; }

  MANYNETS_INLINE Outputs operator[](Index output) const {
    detail::require(output >= 0 && output < size_, "an output's number", output,
                    "the net's outputs are numbered from 0 to ", size_ - 1);
    Outputs other = *this;
    other.output_ = output;
    return other;
  }

  MANYNETS_INLINE Value operator()() const { return plane(0); }

  template <int I, int J>
  MANYNETS_INLINE Value operator()(Derivative<I, J> wanted) const {
    constexpr int found = Jet::planes.find(wanted.first, wanted.second);
    static_assert(found >= 0,
                  "manynets: list each derivative that a residual uses after it: "
                  "term(points, residual, d<0>, d<0, 0>)");
    return plane(found);
  }

  MANYNETS_INLINE Value operator()(Generator /*wanted*/) const {
    static_assert(Jet::size > Jet::planes.size,
                  "manynets: the generator is for a residual, in term(points, residual, "
                  "diffusion(shocks, drift, volatility))");
    return plane(Jet::size - 1);
  }

 private:
  MANYNETS_INLINE Value plane(Index p) const {
    return Value::variable(values_[p * plane_stride_ + output_], output_ == seeded_ ? p : -1);
  }

  const Pack<T>* values_;
  Index plane_stride_, size_, seeded_;
  Index output_ = 0;
};

/// A point's coordinates or a model's constants, as a residual sees them.
template <Real T>
class Values {
 public:
  Values(const Pack<T>* values, Index size, const char* what)
      : values_(values), size_(size), what_(what) {}

  Index size() const { return size_; }

  MANYNETS_INLINE Pack<T> operator[](Index i) const {
    if (i < 0 || i >= size_) detail::refuse(what_, i, "there are ", size_, ", numbered from 0");
    return values_[i];
  }

 private:
  const Pack<T>* values_;
  Index size_;
  const char* what_;
};

/// What `term` returns.
template <Sampler Points, class Residual, class... Wanted>
struct Term {
  using Jet = detail::Jet<Wanted...>;

  Points points;
  Residual residual;
  PerModel weight = 1;

  [[nodiscard]] Term weighted(PerModel factor) const {
    return {points, residual, std::move(factor)};
  }
};

/// One part of a loss: its weight times the mean, over the points, of the loss of each residual.
///
/// `residual(x, u, c)` is a generic lambda of the point, the net's `Outputs` and the model's
/// constants. It returns a number that should be zero, or a `std::array` of them. The derivatives
/// that it uses follow it, and only they are computed; `d<0, 0>` brings `d<0>` with it.
template <Sampler Points, class Residual, detail::IsDerivative... Wanted>
Term<Points, Residual, Wanted...> term(Points points, Residual residual, Wanted... /*wanted*/) {
  return {std::move(points), std::move(residual)};
}

namespace detail {

template <class X>
concept HasOwnPass = requires { typename X::OwnPass; };

template <class X>
inline constexpr bool is_plain_term = false;
template <Sampler Points, class Residual, class... Wanted>
inline constexpr bool is_plain_term<Term<Points, Residual, Wanted...>> = true;

template <class X>
concept IsTerm = is_plain_term<std::remove_cvref_t<X>> || HasOwnPass<X>;

}  // namespace detail

/// The sum of some terms, for `Trainer::fit` and `polish`.
template <detail::IsTerm... Terms>
  requires(sizeof...(Terms) > 0)
struct Equations {
  explicit Equations(Terms... parts) : terms(std::move(parts)...) {}

  /// Row k of `values` holds the constants of the model at position k.
  template <detail::EigenMatrix C>
  Equations(const C& values, Terms... parts)
      : constants(values.template cast<double>()), terms(std::move(parts)...) {}

  Eigen::MatrixXd constants;
  std::tuple<Terms...> terms;
};

namespace detail {

template <class X>
inline constexpr bool is_equations = false;
template <class... Terms>
inline constexpr bool is_equations<Equations<Terms...>> = true;

/// Calls `body(item)` in order. Terms that are known at compile time, and their passes, are in a
/// tuple, and those of run time in a vector.
template <class List, class Body>
MANYNETS_INLINE void each_of(List& list, const Body& body) {
  if constexpr (requires { list.begin(); }) {
    for (auto& item : list) body(item);
  } else {
    std::apply([&](auto&... item) { (body(item), ...); }, list);
  }
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

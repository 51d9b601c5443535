// A control problem, and the arguments that its model's formulas get.
#pragma once

#include <manynets/control/any_model.hpp>

namespace manynets::inline MANYNETS_ISA {

/// Names all of V's first derivatives, as in `v(gradient)[i]`.
inline constexpr struct WholeGradient {
} gradient;

namespace detail::hjb {
template <class D>
concept PolicyNeed = IsDerivative<D> || std::same_as<D, WholeGradient>;
}

/// rho V = reward + (the generator of V under the policy), for each row of constants. `Model` is a
/// struct of formulas; docs/control.md lists them. The derivatives are those that its policy uses.
template <Sampler Points, class Model, detail::hjb::PolicyNeed... Wanted>
struct Control {
  template <detail::EigenMatrix C>
  Control(const C& values, Points where, Model formulas, Wanted... /*wanted*/)
      : constants(values.template cast<double>()),
        points(std::move(where)),
        model(std::move(formulas)) {}

  Eigen::MatrixXd constants;
  Points points;
  Model model;
};

namespace detail::hjb {

/// The derivatives that were listed one by one, and whether the whole gradient was too.
template <class J, bool Whole, class... Wanted>
struct Needs {
  static constexpr auto planes = J::planes;
  static constexpr int inputs_needed = J::inputs_needed;
  static constexpr bool whole = Whole;

  /// The rank of a plane among the second derivatives.
  static constexpr int rank(int plane) {
    int before = 0;
    for (int p = 0; p < plane; ++p) before += planes.list[p].second >= 0;
    return before;
  }

  static Buffer<Partial> partials(Index states) {
    Buffer<Partial> all(1);
    for (int i = 0; i < states; ++i) {
      if (whole || planes.find(i) >= 0) all.push_back({1 + i, i});
    }
    for (int p = 0; p < planes.size; ++p) {
      const auto [first, second] = planes.list[p];
      if (second >= 0) all.push_back({1 + states + rank(p), first, second});
    }
    return all;
  }
};
template <class J, bool Whole, class... Rest>
struct Needs<J, Whole, WholeGradient, Rest...> : Needs<J, true, Rest...> {};
template <class... Listed, bool Whole, int I, int K, class... Rest>
struct Needs<Jet<Listed...>, Whole, Derivative<I, K>, Rest...>
    : Needs<Jet<Listed..., Derivative<I, K>>, Whole, Rest...> {};

/// The value function at a point, as a policy sees it: `v()`, `v(d<0>)` or `v(gradient)`.
template <Real T, class Needed>
struct ValueAt {
  const Pack<T>* partials;
  Index states;

  Pack<T> operator()() const { return partials[0]; }

  template <int I, int K>
  Pack<T> operator()(Derivative<I, K> /*wanted*/) const {
    using D = Derivative<I, K>;
    constexpr int found = Needed::planes.find(D::first, D::second);
    static_assert(found >= 0 || (Needed::whole && K < 0),
                  "manynets: list each derivative that a policy uses after the model: "
                  "Control(constants, points, model, d<0>, d<0, 0>)");
    return K < 0 ? slopes()[I] : partials[1 + states + Needed::rank(found)];
  }

  Values<T> operator()(WholeGradient /*wanted*/) const {
    static_assert(Needed::whole,
                  "manynets: a policy that uses v(gradient) needs "
                  "Control(constants, points, model, gradient)");
    return slopes();
  }

 private:
  Values<T> slopes() const { return {partials + 1, states, "a derivative's state"}; }
};

/// A point as a formula sees it. All its lanes are in one regime.
template <Real T, bool Timed>
class PointAt : public Values<T> {
 public:
  PointAt(const Pack<T>* x, Index states, Index regime)
      : Values<T>(x, states, "a coordinate's number"), x_(x), regime_(regime) {}

  Index regime() const { return regime_; }
  Pack<T> time() const {
    static_assert(Timed, "manynets: x.time() needs a model with a finite_horizon");
    return x_[this->size()];
  }

 private:
  const Pack<T>* x_;
  Index regime_;
};

/// The same as a guess sees it, which is differentiated along a direction.
template <Real T, bool Timed>
struct MovingPoint {
  PointAt<T, Timed> x;
  const Pack<T>* direction;

  Index size() const { return x.size(); }
  Index regime() const { return x.regime(); }
  Bent<T> time() const { return moving(x.time(), direction[size()]); }
  MANYNETS_INLINE Bent<T> operator[](Index i) const {
    const Pack<T> coordinate = x[i];  // which checks i
    return moving(coordinate, direction[i]);
  }
};

struct NoPolicy {};

// A model's formulas are templates, so a member that is there with the wrong arguments must be an
// error, and never a default. Only a class with two members of one name makes that name ambiguous.
#define MANYNETS_HAS(name)                             \
  struct Named_##name {                                \
    int name; /* NOLINT(bugprone-macro-parentheses) */ \
  };                                                   \
  template <class M>                                   \
  struct Both_##name : M, Named_##name {};             \
  template <class M>                                   \
  inline constexpr bool has_##name = !requires { &Both_##name<M>::name; }
MANYNETS_HAS(guess);
MANYNETS_HAS(unit);
MANYNETS_HAS(yardstick);
MANYNETS_HAS(features);
MANYNETS_HAS(policy);
MANYNETS_HAS(volatility);
MANYNETS_HAS(jump);
MANYNETS_HAS(jump_rate);
MANYNETS_HAS(lowest);
MANYNETS_HAS(highest);
MANYNETS_HAS(at_limit);
MANYNETS_HAS(switch_rate);
MANYNETS_HAS(finite_horizon);
MANYNETS_HAS(terminal_value);
MANYNETS_HAS(stopping_value);
MANYNETS_HAS(reflects);
MANYNETS_HAS(barrier_slope);
#undef MANYNETS_HAS

}  // namespace detail::hjb
}  // namespace manynets::inline MANYNETS_ISA

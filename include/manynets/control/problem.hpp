// A control problem, and its model's formulas with the defaults of those that it leaves out.
#pragma once

#include <manynets/equations/diffusion.hpp>

namespace manynets::inline MANYNETS_ISA {

/// rho V = reward + (the generator of V under the policy), for each row of constants. `Model` is a
/// struct of formulas; docs/control.md lists them. The derivatives are those that its policy uses.
template <Sampler Points, class Model, detail::IsDerivative... Wanted>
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

namespace detail {

/// The value function at a point, as a policy sees it: `v()`, and `v(d<0>)` for a derivative.
template <Real T, class J>
struct ValueAt {
  Array<Pack<T>, J::size> planes;

  Pack<T> operator()() const { return planes[0]; }

  template <int I, int K>
  Pack<T> operator()(Derivative<I, K> wanted) const {
    constexpr int found = J::planes.find(wanted.first, wanted.second);
    static_assert(found >= 0,
                  "manynets: list each derivative that a policy uses after the model: "
                  "Control(constants, points, model, d<0>, d<0, 0>)");
    return planes[found];
  }
};

/// A number with its slopes along two directions, and the second derivative along both.
template <Real T>
using Bent = Dual<T, 1, Dual<T, 1>>;

/// A point as a guess sees it. It moves by `a(i)` along one direction and `b(i)` along the other.
template <Real T, class A, class B>
struct Moving {
  Values<T> x;
  A a;
  B b;

  Index size() const { return x.size(); }

  MANYNETS_INLINE Bent<T> operator[](Index i) const {
    Bent<T> coordinate = x[i];
    coordinate.value.slopes[0] = a(i);
    coordinate.slopes[0].value = b(i);
    return coordinate;
  }
};

template <Real T>
auto along_axes(const Values<T>& x, int first, int second) {
  const auto axis = [](int which) {
    return [which](Index i) { return Pack<T>(i == which ? 1 : 0); };
  };
  return Moving<T, decltype(axis(0)), decltype(axis(0))>{x, axis(first), axis(second)};
}

template <Real T>
auto along(const Values<T>& x, const Pack<T>* direction) {
  const auto move = [direction](Index i) { return direction[i]; };
  return Moving<T, decltype(move), decltype(move)>{x, move, move};
}

template <Real T>
Pack<T> slope_of(const Bent<T>& x) {
  return x.value.slopes[0];
}
template <Real T>
Pack<T> curve_of(const Bent<T>& x) {
  return x.slopes[0].slopes[0];
}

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
#undef MANYNETS_HAS

/// A model with its constants.
template <Real T, class Model>
struct Formulas {
  using P = Pack<T>;
  static constexpr bool limited = has_lowest<Model> || has_highest<Model>;
  static_assert(has_jump<Model> == has_jump_rate<Model>,
                "manynets: a model with jumps needs both jump_rate and jump");
  static_assert(!has_at_limit<Model> || (has_policy<Model> && limited),
                "manynets: at_limit needs a policy, and lowest or highest");

  const Model& model;
  Values<T> c;

  static Index shocks([[maybe_unused]] const Model& model) {
    static_assert(
        has_volatility<Model> == requires { model.shocks; },
        "manynets: a model with a volatility needs the number `shocks`, and the reverse");
    if constexpr (has_volatility<Model>) return checked_shocks(model.shocks);
    return 0;
  }

  /// V = offset + scale * net.
  template <class Number, class X>
  MANYNETS_INLINE std::pair<Number, Number> units([[maybe_unused]] const X& x) const {
    Number offset = 0;
    if constexpr (has_guess<Model>) offset = model.guess(x, c);
    if constexpr (has_unit<Model>) return {offset, Number(model.unit(x, c))};
    return {offset, has_guess<Model> ? offset : Number(1)};
  }

  template <class A, class B>
  MANYNETS_NOINLINE auto units_along(const Moving<T, A, B>& x) const {
    return units<Bent<T>>(x);
  }

  /// The number of coordinates of a point, for a net with these inputs.
  static Index states([[maybe_unused]] const Model& model, [[maybe_unused]] Index inputs) {
    static_assert(
        !has_features<Model> || requires { model.states; },
        "manynets: a model with features needs the number `states`");
    if constexpr (has_features<Model>) {
      return Count(Index{model.states}).checked("states", 1, most_width);
    }
    return inputs;
  }

  /// Calls `use(j, input)` for each of the net's inputs at `x`.
  template <class Number, class X, class Use>
  MANYNETS_INLINE void each_input(const X& x, [[maybe_unused]] Index inputs, const Use& use) const {
    if constexpr (has_features<Model>) {
      const auto features = [&] {
        auto given = model.features(x, c);
        if constexpr (requires { given.begin(); }) {
          return given;
        } else {
          return as_array<Number>(given);
        }
      }();
      require(std::ssize(features) == inputs, "the number of features", features.size(),
              "the net has ", inputs, " inputs");
      for (Index j = 0; j < inputs; ++j) use(j, features[to_size(j)]);
    } else {
      for (Index i = 0; i < x.size(); ++i) use(i, x[i]);
    }
  }

  P lowest([[maybe_unused]] Index i) const {
    if constexpr (has_lowest<Model>) return model.lowest(c, i);
    return -std::numeric_limits<T>::infinity();
  }
  P highest([[maybe_unused]] Index i) const {
    if constexpr (has_highest<Model>) return model.highest(c, i);
    return std::numeric_limits<T>::infinity();
  }

  /// Moves a point that lies beyond a limit onto it.
  void confine([[maybe_unused]] P* x, [[maybe_unused]] Index size) const {
    for (Index i = 0; limited && i < size; ++i) x[i] = min(highest(i), max(lowest(i), x[i]));
  }

  template <class J>
  auto policy([[maybe_unused]] const Values<T>& x, [[maybe_unused]] const ValueAt<T, J>& v) const {
    if constexpr (!has_policy<Model>) {
      return NoPolicy{};
    } else if constexpr (!has_at_limit<Model>) {
      return in_packs(model.policy(x, v, c));
    } else {
      Mask<T> there = P(0) != 0;
      for (Index i = 0; i < x.size(); ++i) there = there || x[i] <= lowest(i) || x[i] >= highest(i);
      auto free = in_packs(model.policy(x, v, c));
      const decltype(free) bound = in_packs(model.at_limit(x, free, c));
      if constexpr (std::same_as<decltype(free), P>) {
        free = select(there, bound, free);
      } else {
        for (std::size_t j = 0; j < free.size(); ++j) free[j] = select(there, bound[j], free[j]);
      }
      return free;
    }
  }

 private:
  template <class Controls>
  static auto in_packs(const Controls& controls) {
    if constexpr (std::convertible_to<Controls, P>) {
      return P(controls);
    } else {
      return as_array<P>(controls);
    }
  }
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

// A struct of formulas as an `AnyModel`, with the defaults of those that it leaves out.
#pragma once

#include <manynets/control/problem.hpp>
#include <manynets/equations/diffusion.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

template <Real T, class Points, class M, class... Wanted>
class Formulas final : public AnyModel<T> {
  using P = Pack<T>;
  using AnyModel<T>::shape, AnyModel<T>::limits;
  static constexpr bool timed = has_finite_horizon<M>, limited = has_lowest<M> || has_highest<M>;
  using X = PointAt<T, timed>;
  using V = ValueAt<T, Needs<Jet<>, false, Wanted...>>;

  static_assert(has_jump<M> == has_jump_rate<M>,
                "manynets: a model with jumps needs both jump_rate and jump");
  static_assert(!has_at_limit<M> || (has_policy<M> && limited),
                "manynets: at_limit needs a policy, and lowest or highest");
  static_assert(
      has_volatility<M> == requires(M m) { m.shocks; },
      "manynets: a model with a volatility needs the number `shocks`, and the reverse");
  static_assert(
      !has_features<M> || requires(M m) { m.states; },
      "manynets: a model with features needs the number `states`");
  static_assert(
      !has_switch_rate<M> || requires(M m) { m.regimes; },
      "manynets: a model with a switch_rate needs the number `regimes`");
  static_assert(!timed || has_terminal_value<M>,
                "manynets: a finite_horizon needs a terminal_value");
  static_assert(!has_reflects<M> || limited, "manynets: reflects needs lowest or highest");
  static_assert(!has_barrier_slope<M> || has_reflects<M>, "manynets: barrier_slope needs reflects");

 public:
  /// `inputs` are the net's, or 0 if the net is still to be chosen.
  Formulas(const Control<Points, M, Wanted...>& problem, Index inputs)
      : problem_(problem), m_(problem.model), constants_(problem.constants.cols()) {
    shape = {.states = inputs,
             .timed = timed,
             .stops = has_stopping_value<M>,
             .recursive = recursive(),
             .has_guess = has_guess<M> || timed || has_stopping_value<M>,
             .has_unit = has_unit<M>,
             .has_yardstick = has_yardstick<M>,
             .has_at_limit = has_at_limit<M>};
    if constexpr (requires { Index{m_.states}; }) {
      if (has_features<M> || inputs == 0)
        shape.states = Count(Index{m_.states}).checked("states", 1, most_width);
    }
    if constexpr (has_volatility<M>) shape.shocks = checked_shocks(m_.shocks);
    if constexpr (has_switch_rate<M>)
      shape.regimes = Count(Index{m_.regimes}).checked("regimes", 1, 256);
    shape.jumps = own_jumps() + shape.regimes - 1;
    check_derivatives(Needs<Jet<>, false, Wanted...>::inputs_needed, shape.states);
    shape.partials = Needs<Jet<>, false, Wanted...>::partials(shape.states);
    this->batch = Count(problem.points.size()).checked("the sampler's number of points", 1);
    count_outputs();
  }

  void bind(Index position) override {
    position_ = position;
    for (Index j = 0; j < constants_.size(); ++j) constants_[j] = problem_.constants(position, j);
    this->discount = P(m_.discount(c()))[0];
    limits = Buffer<Limits>(shape.coordinates());
    for (Index i = 0; i < shape.states; ++i) {
      if constexpr (has_lowest<M>) limits[i].lowest = P(m_.lowest(c(), i))[0];
      if constexpr (has_highest<M>) limits[i].highest = P(m_.highest(c(), i))[0];
      if constexpr (has_reflects<M>) limits[i].reflects = m_.reflects(i);
    }
    if constexpr (timed) limits[shape.time()] = {0, this->horizon = P(m_.finite_horizon(c()))[0]};
  }

  void sample(Index index, const Random& stream, double* x) const override {
    Random random = stream.branch(draws_together(problem_.points) ? 0 : index);
    problem_.points(position_, index, random, std::span(x, to_size(shape.states)));
  }

  void ingredients(const P* point, const P* direction, Bent<T>* out) const override {
    each_regime(point, [&](const X& still, const auto& put) {
      const MovingPoint<T, timed> x{still, direction};
      if constexpr (has_guess<M>) {
        put(out[0], m_.guess(x, c()));
      } else if constexpr (timed) {
        put(out[0], m_.terminal_value(x, c()));
      } else if constexpr (has_stopping_value<M>) {
        put(out[0], m_.stopping_value(x, c()));
      }
      if constexpr (has_unit<M>) put(out[1], m_.unit(x, c()));
      if constexpr (has_features<M>) {
        put_all(out + 2, as_list<Bent<T>>(m_.features(x, c())), shape.features, "features", put);
      } else {
        for (Index i = 0; i < x.size(); ++i) put(out[2 + i], x[i]);
      }
    });
  }

  void policy([[maybe_unused]] const P* point, [[maybe_unused]] const P* v,
              [[maybe_unused]] bool bound, [[maybe_unused]] P* a) const override {
    if constexpr (has_policy<M>) {
      each_regime(point, [&](const X& x, const auto& put) {
        put_all(a, as_list<P>(m_.policy(x, V{v, x.size()}, c())), shape.controls, "controls", put);
        if constexpr (has_at_limit<M>) {
          const Mask<T> there = this->on_limit(point);
          if (!bound || !any(there)) return;
          put_all(a, as_list<P>(m_.at_limit(x, controls(a), c())), shape.controls, "controls",
                  [&](P& to, P replaced) { put(to, select(there, replaced, to)); });
        }
      });
    }
  }

  P reward(const P* point, const P* a, [[maybe_unused]] P value) const override {
    return number(point, [&](const X& x) {
      if constexpr (recursive()) {
        return m_.reward(x, controls(a), value, c());
      } else {
        return m_.reward(x, controls(a), c());
      }
    });
  }

  void motion(const P* point, const P* chosen, P* out) const override {
    const Index size = shape.coordinates();
    each_regime(point, [&](const X& x, const auto& put) {
      const auto a = controls(chosen);
      for (Index i = 0; i < x.size(); ++i) put(out[i], m_.drift(x, a, c(), i));
      if constexpr (has_volatility<M>) {
        for (Index k = 0; k < shape.shocks; ++k) {
          for (Index i = 0; i < x.size(); ++i)
            put(out[(1 + k) * size + i], m_.volatility(x, a, c(), i, k));
        }
      }
    });
    for (Index row = 0; row <= shape.shocks; ++row) {
      for (Index i = shape.states; i < size; ++i)
        out[row * size + i] = timed && row == 0 && i == shape.time() ? 1 : 0;
    }
  }

  P jump(const P* point, [[maybe_unused]] const P* a, [[maybe_unused]] Index j,
         P* after) const override {
    P rate = 0;
    std::copy_n(point, shape.coordinates(), after);
    each_regime(point, [&]([[maybe_unused]] const X& x, [[maybe_unused]] const auto& put) {
      if constexpr (has_switch_rate<M>) {
        if (j >= own_jumps()) {
          const Index target = (x.regime() + 1 + j - own_jumps()) % shape.regimes;
          put(after[shape.regime()], target);
          return put(rate, m_.switch_rate(x, controls(a), c(), target));
        }
      }
      if constexpr (has_jump<M>) {
        const auto own = [&](auto... which) {
          put(rate, m_.jump_rate(x, controls(a), c(), which...));
          for (Index i = 0; i < x.size(); ++i)
            put(after[i], m_.jump(x, controls(a), c(), i, which...));
        };
        if constexpr (several_jumps()) {
          own(j);
        } else {
          own();
        }
      }
    });
    return rate;
  }

  P yardstick([[maybe_unused]] const P* point) const override {
    if constexpr (has_yardstick<M>)
      return number(point, [&](const X& x) { return m_.yardstick(x, c()); });
    return 0;
  }
  Bent<T> stopping_value([[maybe_unused]] const P* point,
                         [[maybe_unused]] const P* direction) const override {
    Bent<T> result = 0;
    if constexpr (has_stopping_value<M>) {
      each_regime(point, [&](const X& x, const auto& put) {
        put(result, m_.stopping_value(MovingPoint<T, timed>{x, direction}, c()));
      });
    }
    return result;
  }
  P terminal_value([[maybe_unused]] const P* point) const override {
    if constexpr (timed)
      return number(point, [&](const X& x) { return m_.terminal_value(x, c()); });
    return 0;
  }
  P barrier_slope([[maybe_unused]] const P* point, [[maybe_unused]] Index i) const override {
    if constexpr (has_barrier_slope<M>)
      return number(point, [&](const X& x) { return m_.barrier_slope(x, c(), i); });
    return 0;
  }

 private:
  Values<T> c() const { return {constants_.data(), constants_.size(), "a constant's number"}; }

  /// A range stays what it is. A number or a tuple becomes an array.
  template <class Number, class Result>
  static auto as_list(Result result) {
    if constexpr (requires { result.begin(); }) {
      return result;
    } else {
      return as_array<Number>(result);
    }
  }

  template <class Number, class List, class Put>
  static void put_all(Number* to, const List& list, Index size, const char* what, const Put& put) {
    if (std::ssize(list) != size)
      refuse(text("the number of ", what), list.size(), "it was ", size, " at another point");
    for (const auto& item : list) put(*to++, item);
  }

  /// The controls, in the form in which the policy returned them.
  auto controls([[maybe_unused]] const P* a) const {
    if constexpr (!has_policy<M>) {
      return NoPolicy{};
    } else {
      using Result = decltype(m_.policy(std::declval<X>(), std::declval<V>(), c()));
      if constexpr (std::convertible_to<Result, P>) {
        return *a;
      } else if constexpr (requires { std::tuple_size<Result>::value; }) {
        std::array<P, std::tuple_size_v<Result>> all;
        std::copy_n(a, all.size(), all.data());
        return all;
      } else {
        return Values<T>(a, shape.controls, "a control's number");
      }
    }
  }

  static constexpr bool recursive() {
    using A = decltype(std::declval<Formulas>().controls(nullptr));
    return !requires(const M m, X x, A a, Values<T> own) { m.reward(x, a, own); };
  }
  static constexpr bool several_jumps() {
    using A = decltype(std::declval<Formulas>().controls(nullptr));
    return requires(const M m, X x, A a, Values<T> own) { m.jump_rate(x, a, own, Index{}); };
  }

  Index own_jumps() const {
    if constexpr (several_jumps()) return Count(Index{m_.jumps}).checked("jumps", 0, 256);
    return has_jump<M>;
  }

  /// The formulas tell how many features and controls there are. The numbers do not matter here.
  void count_outputs() {
    const Buffer<P> ones(shape.places() + shape.coordinates(), 1);
    [[maybe_unused]] const X x(ones.data(), shape.states, 0);
    shape.features = shape.states;
    if constexpr (has_features<M>) {
      shape.features =
          std::ssize(as_list<Bent<T>>(m_.features(MovingPoint<T, timed>{x, ones.data()}, c())));
    }
    if constexpr (has_policy<M>)
      shape.controls = std::ssize(as_list<P>(m_.policy(x, V{ones.data(), x.size()}, c())));
  }

  /// Calls `body(x, put)` for each regime among the lanes. `put(to, value)` sets only its lanes.
  template <class Body>
  MANYNETS_INLINE void each_regime(const P* point, const Body& body) const {
    if constexpr (!has_switch_rate<M>) {
      body(X(point, shape.states, 0),
           []<class Number>(Number& to, const auto& value) { to = Number(value); });
    } else {
      for (Index regime = 0; regime < shape.regimes; ++regime) {
        const Mask<T> own = (shape.regimes > 1 ? point[shape.regime()] : 0) == regime;
        if (!any(own)) continue;
        body(X(point, shape.states, regime), [own]<class Number>(Number& to, const auto& value) {
          to = select(own, Number(value), to);
        });
      }
    }
  }

  template <class Formula>
  P number(const P* point, const Formula& formula) const {
    P result = 0;
    each_regime(point, [&](const X& x, const auto& put) { put(result, formula(x)); });
    return result;
  }

  const Control<Points, M, Wanted...>& problem_;
  const M& m_;
  Buffer<P> constants_;
  Index position_ = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

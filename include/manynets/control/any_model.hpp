// What the solver asks of a model. How the model was stated stops at these virtual calls.
#pragma once

#include <manynets/equations/term_pass.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// A number with its slopes along two directions, and the second derivative along both.
template <Real T>
using Bent = Dual<T, 1, Dual<T, 1>>;

/// A number that moves along a line at this speed.
template <Real T>
MANYNETS_INLINE Bent<T> moving(Pack<T> x, Pack<T> speed) {
  Bent<T> number = x;
  number.value.slopes[0] = number.slopes[0].value = speed;
  return number;
}
template <Real T>
Pack<T> slope_of(const Bent<T>& x) {
  return x.value.slopes[0];
}
template <Real T>
Pack<T> curve_of(const Bent<T>& x) {
  return x.slopes[0].slopes[0];
}

/// V, or one of its derivatives by the states, and its place in the list that a policy gets.
struct Partial {
  Index place = 0;
  Index first = -1, second = -1;
};

/// What is the same for all rows of constants. A point's coordinates are the states, then the time
/// if there is a horizon, and then the regime if there are several.
struct ModelShape {
  Index states = 0, features = 0, shocks = 0, controls = 0, regimes = 1;
  Index jumps = 0;  // with the switches of regime
  bool timed = false, stops = false, recursive = false;
  bool has_guess = false, has_unit = false, has_yardstick = false, has_at_limit = false;
  /// V itself at place 0, the slope by state i at 1 + i, and second derivatives after the states.
  Buffer<Partial> partials{};

  Index time() const { return states; }
  Index regime() const { return states + timed; }
  Index coordinates() const { return regime() + (regimes > 1); }
  Index places() const { return std::max(1 + states, partials.back().place + 1); }
  bool decides() const { return controls > 0 || stops; }
};

struct Limits {
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  bool reflects = false;
};

/// One thread's view of a model, with one row of constants. `x` is a pack for each coordinate, and
/// `a` one for each control. Only the formulas that `shape` announces are called.
template <Real T>
class AnyModel {
 public:
  using P = Pack<T>;

  ModelShape shape;
  Index batch = 0;  // the sampler's number of points

  // `bind` sets these.
  double discount = 0, horizon = 0;
  Buffer<Limits> limits;  // of each coordinate

  virtual ~AnyModel() = default;

  virtual void bind(Index position) = 0;
  /// The states of one point of the sampler's batch.
  virtual void sample(Index index, const Random& stream, double* x) const = 0;

  /// The guess, the unit and then each feature, as the point moves along `direction`.
  virtual void ingredients(const P* x, const P* direction, Bent<T>* out) const = 0;
  /// `v` holds the partials. Unless `bound`, a point on a limit gets the policy of its neighbours.
  virtual void policy(const P* x, const P* v, bool bound, P* a) const = 0;
  virtual P reward(const P* x, const P* a, P value) const = 0;
  /// The drift of each coordinate, and after it how far each shock moves them.
  virtual void motion(const P* x, const P* a, P* out) const = 0;
  /// Returns the rate of jump j.
  virtual P jump(const P* x, const P* a, Index j, P* after) const = 0;
  virtual P yardstick(const P* x) const = 0;
  virtual Bent<T> stopping_value(const P* x, const P* direction) const = 0;
  virtual P terminal_value(const P* x) const = 0;
  virtual P barrier_slope(const P* x, Index i) const = 0;

  /// The rate at which the future fades, by discounting or by the horizon.
  double pace() const { return discount + (shape.timed ? 1 / horizon : 0); }

  /// Whether any state is at one of its limits.
  Mask<T> on_limit(const P* x) const {
    Mask<T> there = P(0) != 0;
    for (Index i = 0; i < shape.states; ++i)
      there = there || x[i] <= limits[i].lowest || x[i] >= limits[i].highest;
    return there;
  }

  /// Moves a point that lies beyond a limit onto it.
  template <class Number>
  void confine(Number* x) const {
    using std::max, std::min;
    for (Index i = 0; i < limits.size(); ++i)
      x[i] = min(Number(limits[i].highest), max(Number(limits[i].lowest), x[i]));
  }

  /// A whole point of the batch. One time in eleven is the horizon itself.
  void draw(Index index, const Random& stream, double* x) const {
    sample(index, stream, x);
    Random random = stream.branch(-1 - index);
    if (shape.timed) x[shape.time()] = 1.1 * horizon * random.uniform();
    if (shape.regimes > 1) x[shape.regime()] = static_cast<double>(random.below(shape.regimes));
    confine(x);
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

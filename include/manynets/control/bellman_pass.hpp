// The residual of the HJB equation at a pack of points:
//
//   rho V - reward - L V - sum_j jump_rate_j (V(after jump j) - V).
//
// Three kinds of point have another one, scaled so that over rho it is still about an error in V:
// on a reflecting barrier that of V's slope, at the horizon V - terminal value, and where stopping
// is the better choice that of stopping.hpp.
//
// By the envelope theorem, a small change in the best policy does not move the residual. So the
// policy counts as a constant in the backward pass. Where the theorem fails, as when the reward
// depends on V, a partial is marked as `felt`, and its effect is found by a finite difference.
#pragma once

#include <manynets/control/partials_pass.hpp>
#include <manynets/control/stopping.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

template <Real T>
class BellmanPass {
  using P = Pack<T>;

 public:
  struct Jump {
    ValuePass<T> pass;
    Buffer<P> after;
    P rate = 0;
  };

  Buffer<P> x;                // the caller's to fill, within the limits
  Buffer<std::uint8_t> felt;  // for each place

  // `forward` sets these.
  Buffer<P> v, controls, motion;  // the last as `AnyModel::motion` gives it
  Buffer<P> by_place;             // the residual's slopes by the felt partials, if asked for
  std::vector<Jump> jumps;
  P residual = 0, flows = 0;  // the second is the sum of the sizes of its terms
  P end_value = 0;            // what V should be where a path has ended
  P payoff = 0;               // the stopping value
  P blur = 0;    // near a stopping boundary, the residual that moves it by the width of its layer
  P breach = 0;  // by how much V misses a condition at a barrier, the horizon or a stop
  Mask<T> ended{}, stopped{};

  BellmanPass(Context<T>& context, const ValueFunction& function)
      : x(context.model->shape.coordinates()),
        felt(context.model->shape.places()),
        v(felt.size()),
        controls(context.model->shape.controls),
        motion((1 + context.model->shape.shocks) * x.size()),
        by_place(v.size()),
        context_(context),
        model_(*context.model),
        form_(function.form),
        partials_(context, function),
        here_(context, function, model_.shape.shocks),
        at_barrier_(motion.size()) {
    felt[0] = model_.shape.recursive;
    for (Index j = 0; j < model_.shape.jumps; ++j)
      jumps.push_back({{context, function, 0}, Buffer<P>(x.size())});
  }

  const ValuePass<T>& here() const { return here_; }
  P value() const { return here_.value(); }
  P drift(Index i) const { return motion[i]; }
  P volatility(Index i, Index k) const { return motion[(1 + k) * x.size() + i]; }
  P variance(Index i) const {
    P sum = 0;
    for (Index k = 0; k < model_.shape.shocks; ++k) sum += volatility(i, k) * volatility(i, k);
    return sum;
  }

  /// The rate of stopping.hpp. A higher one is more exact, and makes a thinner layer to fit.
  double stopping_rate() const {
    return 1500 * (model_.discount + 0.1 * (model_.pace() - model_.discount));
  }

  /// What errors in V are measured against.
  P yardstick() const {
    if (model_.shape.has_yardstick) return abs(model_.yardstick(x.data()));
    return max(abs(here_.unit()) * form_.floor, abs(value()));
  }

  /// A change of one partial for a finite difference.
  P nudge(Index place) const {
    constexpr double share = std::same_as<T, float> ? 1e-3 : 1e-6;
    return (abs(v[place]) + (abs(v[0]) + abs(here_.unit()) * form_.floor) * share) * share +
           std::numeric_limits<T>::min();
  }

  /// The policy comes from `before`, if there is such a copy of the weights.
  void forward(const T* weights, bool for_backward = false, const T* before = nullptr) {
    if (before || model_.shape.controls > 0 || model_.shape.recursive)
      partials_.forward(before ? before : weights, x.data(), v.data());
    evaluate(weights);
    std::fill(by_place.begin(), by_place.end(), P(0));
    feels_ = for_backward && !before && std::ranges::count(felt, 1) > 0;
    if (!feels_) return;
    const P plain = residual;
    for (Index place = 0; place < v.size(); ++place) {
      if (!felt[place]) continue;
      const P kept = v[place], change = nudge(place);
      v[place] += change;
      evaluate(weights);
      by_place[place] = (residual - plain) / change;
      v[place] = kept;
    }
    evaluate(weights);
  }

  /// Gives `row` the slopes of `a` times the residual plus `b` times V, by each weight.
  void backward(const T* weights, P a, P b, P* row, bool add) {
    const P inner = select(reflected_, 0, a * share_);
    here_.by_value() = b + a * by_value_;
    here_.by_generator() = -a * share_;
    here_.backward(weights, row, add);
    for (Jump& jump : jumps) {
      jump.pass.by_value() = -inner * jump.rate;
      jump.pass.backward(weights, row, true);
    }
    if (!feels_) return;
    for (P& by : by_place) by *= a;
    partials_.backward(weights, by_place.data(), row);
  }

  /// A coordinate at whose limit the state can move outwards, or -1.
  Index leaks() const {
    for (Index i = 0; i < model_.shape.states; ++i) {
      const Limits& limit = model_.limits[i];
      const Mask<T> low = x[i] <= limit.lowest, high = x[i] >= limit.highest;
      if (limit.reflects || !any(low || high)) continue;
      const P slack =
          max(1, abs(x[i])) * (model_.pace() * std::sqrt(std::numeric_limits<T>::epsilon()));
      const P outwards = max(select(low, -drift(i), drift(i)), variance(i));
      if (any((low || high) && !ended && outwards > slack)) return i;
    }
    return -1;
  }

 private:
  void evaluate(const T* weights) {
    model_.policy(x.data(), v.data(), true, controls.data());
    model_.motion(x.data(), controls.data(), motion.data());
    P reward = model_.reward(x.data(), controls.data(), v[0]);
    const Mask<T> reflected = reflected_ = reflect(reward);
    const P* moves = any(reflected) ? at_barrier_.data() : motion.data();
    here_.forward(weights, x.data(), moves, moves + x.size());

    by_value_ = select(reflected, 0, model_.discount);
    residual = by_value_ * value() - reward - here_.generator();
    flows = abs(value()) * model_.pace() + abs(reward) + abs(here_.generator());
    for (Index j = 0; Jump& jump : jumps) {
      jump.rate = model_.jump(x.data(), controls.data(), j++, jump.after.data());
      model_.confine(jump.after.data());
      jump.pass.forward(weights, jump.after.data(), nullptr, nullptr);
      residual -= select(reflected, 0, jump.rate * (jump.pass.value() - value()));
      by_value_ += select(reflected, 0, jump.rate);
    }

    share_ = 1;
    ended = stopped = P(0) != 0;
    breach = select(reflected, abs(residual) / model_.pace(), 0);
    if (model_.shape.stops) stop();
    if (!model_.shape.timed) return;
    const Mask<T> over = x[model_.shape.time()] >= model_.horizon;
    if (!any(over)) return;
    const P last = model_.terminal_value(x.data());
    end_value = select(over, model_.shape.stops ? max(payoff, last) : last, end_value);
    residual = select(over, (value() - end_value) * model_.pace(), residual);
    by_value_ = select(over, model_.pace(), by_value_);
    share_ = select(over, 0, share_);
    blur = select(over, 0, blur);
    breach = select(over, abs(value() - end_value), breach);
    ended = ended || over;
    stopped = stopped && !over;
  }

  /// On a barrier the motion is replaced by a push inwards, and the reward by that push's price.
  /// The push is rho times the discounted distance that the barrier moves a path which starts on
  /// it.
  Mask<T> reflect(P& reward) {
    Mask<T> reflected = P(0) != 0;
    P price = 0;
    for (Index i = 0; i < model_.shape.states; ++i) {
      const Limits& limit = model_.limits[i];
      at_barrier_[i] = 0;
      if (!limit.reflects) continue;
      const P inwards = select(x[i] <= limit.lowest, 1, select(x[i] >= limit.highest, -1, 0));
      if (!any(inwards != 0)) continue;
      const P push = inwards * (max(0, -inwards * drift(i)) + sqrt(variance(i) * model_.pace()));
      at_barrier_[i] = push;
      price += select(push != 0, push * model_.barrier_slope(x.data(), i), 0);
      reflected = reflected || push != 0;
    }
    if (!any(reflected)) return reflected;
    for (Index i = 0; i < motion.size(); ++i)
      at_barrier_[i] = select(reflected, i < model_.shape.states ? at_barrier_[i] : 0, motion[i]);
    reward = select(reflected, -price, reward);
    return reflected;
  }

  void stop() {
    const P* moves = any(reflected_) ? at_barrier_.data() : motion.data();
    const Bent<T> drifted = model_.stopping_value(x.data(), moves);
    payoff = drifted.value.value;
    P generator = slope_of(drifted);
    for (Index k = 1; k <= model_.shape.shocks; ++k)
      generator += curve_of(model_.stopping_value(x.data(), moves + k * x.size())) * 0.5;
    const P excess = value() - payoff;
    P cost = residual - by_value_ * excess + here_.generator() - generator;
    cost = select(cost > flows * (1e3 * std::numeric_limits<T>::epsilon()), cost, 0);
    const double weight = 10 * model_.pace();
    const Stopping<T> found(residual, excess, cost, stopping_rate(), weight);
    residual = found.residual, share_ = found.share, blur = found.blur;
    by_value_ = by_value_ * share_ + (1 - share_) * weight;
    ended = stopped = found.stops;
    end_value = value() - residual / weight;
    breach = max(found.breach, breach);
    context_.work += 200 * lanes<T>;
  }

  Context<T>& context_;
  const AnyModel<T>& model_;
  const Form& form_;
  PartialsPass<T> partials_;
  ValuePass<T> here_;
  Buffer<P> at_barrier_;
  P by_value_ = 0,
    share_ = 1;  // the residual's slope by V, and the share of the HJB equation in it
  Mask<T> reflected_{};
  bool feels_ = false;
};

/// A column for each point.
using Points = Eigen::MatrixXd;

/// Puts each pack of the points into `x`, and calls `body(first, count)`.
template <Real T, class Body>
void each_pack(const Points& points, Buffer<Pack<T>>& x, const Body& body) {
  for (Index first = 0; first < points.cols(); first += lanes<T>) {
    const Index count = std::min(lanes<T>, points.cols() - first);
    for (Index i = 0; i < points.rows(); ++i)
      x[i] = pack_of<T>([&](Index lane) { return points(i, first + std::min(lane, count - 1)); });
    body(first, count);
  }
}

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

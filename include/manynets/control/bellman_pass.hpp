// The residual of one implicit step of the HJB equation in pseudo-time:
//
//   (V - V_before) / dt + rho V - reward - L V - jump_rate (V(after the jump) - V)
//
// over rho times the yardstick. The policy comes from V_before, a frozen copy. Without one, dt is
// infinite and the policy is V's own. It counts as a constant even then, since by the envelope
// theorem a small change in the best policy does not move the residual.
//
// With V = g + h n for the net's output n, L V = L g + n L h + h L' n, where L' has the drift
// b + sum_k s_k (s_k . grad h) / h. So the residual is linear in n, L' n, and n after the jump.
#pragma once

#include <manynets/control/problem.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <class Net, Real T, class W, class Part>
class BellmanPass : public TermPoints<T, W, Part> {
  using P = Pack<T>;
  using Base = TermPoints<T, W, Part>;
  static constexpr LaneUse<T> use = lane_use<T, W>;
  using J = typename Part::Jet;
  using Model = typename Part::Model;
  static constexpr Index copies = has_jump<Model> ? 2 : 1;  // the points, and where they jump to

 public:
  using Base::slots;
  using Controls = decltype(std::declval<Formulas<T, Model>>().policy(std::declval<Values<T>>(),
                                                                      ValueAt<T, J>{}));
  static constexpr bool differentiates = true;

  /// What the model says at a slot's points.
  struct State {
    Controls controls;
    P offset, scale, yardstick, discount, jump_rate;
    P fade, scale_after;  // rho - L h / h, and h after the jump
    P constant;           // the residual is this,
    Array<P, 3> by;       // and these times n, L' n and n after the jump
  };

  BellmanPass(const Architecture& architecture, const Part& part, Index most_points)
      : Base(part, part.dimension(architecture)),
        shocks_(Formulas<T, Model>::shocks(part.model)),
        parameters_(architecture.parameters),
        first_(architecture),
        second_(architecture, shocks_),
        states_(use.packs(most_points)),
        x_(states_.size() * this->dimension()),
        motion_((3 + shocks_) * this->dimension()) {
    first_.reserve(1, states_.size());
    second_.reserve(1, copies * states_.size());
  }

  BellmanPass& net() { return *this; }
  static constexpr Index outputs() { return 1; }
  void freeze(const Numbers& layers) { second_.freeze(layers); }

  void bind(const Crew<T>& crew, const Eigen::MatrixXd& constants) {
    Base::bind(crew, constants);
    if (!this->part().before) return;
    before_.grow(use.packs(parameters_));
    crew.gather(this->part().before, parameters_, before_.data());
  }

  void forward(const W* weights, const Random* streams, Index first, Index count) {
    this->draw(streams, first, count, input());
    forward(weights, count);
  }

  /// For `count` points that stand in `input()`.
  MANYNETS_NOINLINE void forward(const W* weights, Index count) {
    this->set_points(count);
    const bool looks_back = has_policy<Model> || this->part().before;
    for (Index slot = 0; slot < slots(); ++slot) {
      formulas().confine(input() + slot * this->dimension(), this->dimension());
      if (looks_back) seed_first(slot);
    }
    if (looks_back) {
      first_.begin({1, slots()});
      first_.forward(this->part().before ? as_weights<W>(before_.data()) : weights);
    }
    for (Index slot = 0; slot < slots(); ++slot) prepare(slot);
    second_.begin({1, copies * slots()});
    second_.forward(weights);
  }

  std::array<Dual<T, 3>, 1> residuals(Index slot, Index /*output*/) {
    const State& s = states_[slot];
    Dual<T, 3> r = s.constant;
    r.slopes = s.by;
    for (Index j = 0; j <= copies; ++j)
      r.value = fma(s.by[j], second_.output()[place(j, slot)], r.value);
    return {r};
  }

  void set_slopes(Index slot, Index /*output*/, const Array<P, 3>& slopes) {
    P* to = second_.output_slopes();
    for (Index row = slot; row < (2 + shocks_) * copies * slots(); row += slots()) to[row] = 0;
    for (Index j = 0; j <= copies; ++j)
      to[place(j, slot)] = select(this->weight(slot) > 0, slopes[j], 0);
  }

  void backward(const W* weights, W* gradient, bool add, Index samples) {
    second_.backward(weights, gradient, add, samples);
  }
  void backward(const W* weights, const LaneSink<T>& sink) { second_.backward(weights, sink); }

  // For those who read a solution, or simulate it, after `forward`.
  Formulas<T, Model> formulas() const { return {this->part().model, this->constants()}; }
  Index shocks() const { return shocks_; }
  P* input() { return x_.data(); }
  const State& state(Index slot) const { return states_[slot]; }
  P value(Index slot) {
    return fma(states_[slot].scale, second_.output()[slot], states_[slot].offset);
  }

  // These are of the last slot.
  P* drift() { return motion_.data(); }
  P* after_jump() { return drift() + this->dimension(); }
  P* shifted_drift() { return drift() + 2 * this->dimension(); }
  P* volatility(Index k) { return drift() + (3 + k) * this->dimension(); }

  /// The fastest that one of the net's inputs moves, by drift or by variance, in the first slot.
  std::pair<P, P> speeds() {
    P drifts = 0, spreads = 0;
    for (Index j = 0; j < second_.inputs(); ++j) {
      P variance = 0;
      for (Index k = 0; k < shocks_; ++k)
        variance = fma(row(2 + k, 0)[j], row(2 + k, 0)[j], variance);
      drifts = max(drifts, abs(row(1, 0)[j])), spreads = max(spreads, variance);
    }
    return {drifts, spreads};
  }

 private:
  P* row(Index plane, Index slot) {
    return second_.input() + (plane * copies * slots() + slot) * second_.inputs();
  }

  /// Of n, L' n and n after the jump, among the outputs.
  Index place(Index j, Index slot) const {
    return slot + (j == 0 ? 0 : j == 1 ? copies : 1) * slots();
  }

  /// The net's inputs, and their listed derivatives by the point.
  void seed_first(Index slot) {
    for (int p = 0; p < J::size; ++p) {
      const auto [a, b] = J::planes.list[p];
      P* to = first_.input() + (p * slots() + slot) * first_.inputs();
      formulas().template each_input<Bent<T>>(
          along_axes(this->point(input(), slot), a, b), second_.inputs(),
          [to, p, second = b >= 0](Index j, const Bent<T>& input) {
            to[j] = p == 0 ? input.value.value : second ? curve_of(input) : slope_of(input);
          });
    }
  }

  /// V_before and its listed derivatives.
  ValueAt<T, J> value_before(Index slot, const State& s) {
    const auto n = [&](int plane) { return first_.output()[plane * slots() + slot]; };
    ValueAt<T, J> v{{{fma(s.scale, n(0), s.offset)}}};
    for (int p = 1; p < J::size; ++p) {
      const auto [a, b] = J::planes.list[p];
      const auto [offset, scale] =
          formulas().units_along(along_axes(this->point(input(), slot), a, b));
      Bent<T> own = n(0);
      own.value.slopes[0] = n(J::planes.find(a));
      if (b >= 0) own.slopes[0].value = n(J::planes.find(b)), own.slopes[0].slopes[0] = n(p);
      v.planes[p] = b < 0 ? slope_of(offset + scale * own) : curve_of(offset + scale * own);
    }
    return v;
  }

  /// Gives the generator's pass its inputs, and returns L g and L h.
  std::pair<P, P> seed_second(Index slot, const Formulas<T, Model>& f, const Values<T>& x,
                              const State& s) {
    P* shifted = shifted_drift();
    P* collapsed = row(1, slot);
    for (Index i = 0; i < x.size(); ++i)
      shifted[i] = drift()[i] = f.model.drift(x, s.controls, f.c, i);
    const auto first = f.units_along(along(x, drift()));
    P of_offset = slope_of(first.first), of_scale = slope_of(first.second);
    std::fill_n(collapsed, second_.inputs(), P(0));
    if constexpr (has_volatility<Model>) {
      for (Index k = 0; k < shocks_; ++k) {
        P *direction = volatility(k), *to = row(2 + k, slot);
        for (Index i = 0; i < x.size(); ++i)
          direction[i] = f.model.volatility(x, s.controls, f.c, i, k);
        const auto [offset, scale] = f.units_along(along(x, direction));
        of_offset = fma(curve_of(offset), 0.5, of_offset);
        of_scale = fma(curve_of(scale), 0.5, of_scale);
        const P growth = slope_of(scale) / s.scale;
        for (Index i = 0; i < x.size(); ++i) shifted[i] = fma(growth, direction[i], shifted[i]);
        f.template each_input<Bent<T>>(along(x, direction), second_.inputs(),
                                       [=](Index j, const Bent<T>& input) {
                                         to[j] = slope_of(input);
                                         if (has_features<Model>)
                                           collapsed[j] = fma(curve_of(input), 0.5, collapsed[j]);
                                       });
      }
    }
    f.template each_input<Bent<T>>(along(x, shifted), second_.inputs(),
                                   [=, to = row(0, slot)](Index j, const Bent<T>& input) {
                                     to[j] = input.value.value;
                                     collapsed[j] += slope_of(input);
                                   });
    return {of_offset, of_scale};
  }

  MANYNETS_NOINLINE void prepare(Index slot) {
    const Formulas<T, Model> f = formulas();
    const Values<T> x = this->point(input(), slot);
    State& s = states_[slot];
    std::tie(s.offset, s.scale) = f.template units<P>(x);
    if constexpr (has_policy<Model>) s.controls = f.policy(x, value_before(slot, s));
    s.yardstick = s.scale;
    if constexpr (has_yardstick<Model>) s.yardstick = f.model.yardstick(x, f.c);
    s.discount = f.model.discount(f.c);

    const auto [of_offset, of_scale] = seed_second(slot, f, x, s);
    s.constant = s.discount * s.offset - P(f.model.reward(x, s.controls, f.c)) - of_offset;
    s.fade = s.discount - of_scale / s.scale;
    s.by = {{s.fade * s.scale, -s.scale, 0}};
    if constexpr (has_jump<Model>) add_jump(slot, f, x, s);

    // The step's term is (n - n_before) / (rho dt), and all is shrunk so that n weighs about 1.
    const double hurry = this->part().before ? 1 / this->part().step : 0, shrink = 1 / (1 + hurry);
    const P factor = shrink / (s.discount * s.yardstick);
    s.constant *= factor;
    for (P& by : s.by.items) by *= factor;
    if (hurry == 0) return;
    const P pull = s.scale / s.yardstick * (hurry * shrink);
    s.constant = fma(first_.output()[slot], -pull, s.constant);
    s.by[0] += pull;
  }

  void add_jump(Index slot, const Formulas<T, Model>& f, const Values<T>& x, State& s) {
    P* after = after_jump();
    for (Index i = 0; i < x.size(); ++i) after[i] = f.model.jump(x, s.controls, f.c, i);
    f.confine(after, x.size());
    f.template each_input<P>(this->point(after, 0), second_.inputs(),
                             [to = row(0, slots() + slot)](Index j, P input) { to[j] = input; });
    for (Index p = 1; p < 2 + shocks_; ++p)
      std::fill_n(row(p, slots() + slot), second_.inputs(), P(0));
    const auto [offset, scale] = f.template units<P>(this->point(after, 0));
    s.jump_rate = f.model.jump_rate(x, s.controls, f.c);
    s.constant -= s.jump_rate * (offset - s.offset);
    s.by[0] += s.jump_rate * s.scale;
    s.by[2] = -(s.jump_rate * (s.scale_after = scale));
  }

  Index shocks_, parameters_;
  Workspace<Net, T, W, J> first_;
  Workspace<Net, T, W, GeneratorJet> second_;
  Buffer<State> states_;
  Buffer<P> x_, motion_, before_;
};

/// A control problem as the one term of some `Equations`.
template <Real Scalar, Sampler Points, class M, class... Wanted>
struct BellmanTerm {
  using Jet = detail::Jet<Wanted...>;
  using Model = M;
  struct OwnPass {
    template <class Net, Real T, class W>
    using For = BellmanPass<Net, T, W, BellmanTerm>;
  };

  Points points;
  Model model;
  PerModel weight = 1;
  const Scalar* before = nullptr;  // K x P
  double step = 1;                 // rho dt

  Index planes() const { return GeneratorJet::size + Formulas<Scalar, Model>::shocks(model); }
  Index dimension(const Architecture& net) const {
    require(net.outputs() == 1, "the net's number of outputs", net.outputs(),
            "a value function has 1");
    return Formulas<Scalar, Model>::states(model, net.inputs());
  }
};

template <Real T, class Points, class Model, class... Wanted>
auto equations_of(const Control<Points, Model, Wanted...>& problem) {
  return Equations(problem.constants,
                   BellmanTerm<T, Points, Model, Wanted...>{problem.points, problem.model});
}

}  // namespace manynets::inline MANYNETS_ISA::detail

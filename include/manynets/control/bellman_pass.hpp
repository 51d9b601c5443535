// The residual of one implicit step of the HJB equation in pseudo-time:
//
//   (V - V_before) / dt + rho V - reward - L V - jump_rate (V(after the jump) - V)
//
// over rho times the net's unit. The policy comes from V_before, a frozen copy. Without one, dt is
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
  using Members = Crew<T, W>;
  using J = typename Part::Jet;
  using Model = typename Part::Model;
  static constexpr Index copies = has_jump<Model> ? 2 : 1;  // the points, and where they jump to

 public:
  using Base::slots;
  using Controls = decltype(std::declval<Formulas<T, Model>>().policy(std::declval<Values<T>>(), ValueAt<T, J>{}));
  static constexpr bool differentiates = true;

  /// What the model says at a slot's points.
  struct State {
    Controls controls;
    P offset, scale, yardstick, discount, jump_rate;
    P constant;      // the residual is this,
    Array<P, 3> by;  // and these times n, L' n and n after the jump
  };

  BellmanPass(const Architecture& architecture, const Part& part, Index most_points)
      : Base(part, architecture.inputs()),
        shocks_(Formulas<T, Model>::shocks(part.model)),
        parameters_(architecture.parameters),
        first_(architecture),
        second_(architecture, shocks_),
        states_(Members::packs(most_points)),
        drift_(states_.size() * architecture.inputs()) {
    first_.reserve(1, states_.size());
    second_.reserve(1, copies * states_.size());
  }

  BellmanPass& net() { return *this; }
  static constexpr Index outputs() { return 1; }
  void freeze(const Numbers& layers) { second_.freeze(layers); }

  void bind(const Members& crew, const Eigen::MatrixXd& constants) {
    Base::bind(crew, constants);
    if (!this->part().before) return;
    before_.grow(Members::packs(parameters_));
    crew.gather(this->part().before, parameters_, before_.data());
  }

  void forward(const W* weights, const Random* streams, Index first, Index count) {
    this->draw(streams, first, count, input());
    forward(weights, count);
  }

  /// For `count` points that stand in `input()`.
  MANYNETS_NOINLINE void forward(const W* weights, Index count) {
    this->set_points(count);
    const Index inputs = first_.inputs();
    for (Index slot = 0; slot < slots(); ++slot) formulas().confine(input() + slot * inputs, inputs);
    if (has_policy<Model> || this->part().before) {
      J::seed(input(), slots(), inputs);
      first_.begin({1, slots()});
      first_.forward(this->part().before ? Members::as_weights(before_.data()) : weights);
    }
    std::copy_n(input(), slots() * inputs, second_.input());
    for (Index slot = 0; slot < slots(); ++slot) prepare(slot);
    second_.begin({1, copies * slots()});
    second_.forward(weights);
  }

  std::array<Dual<T, 3>, 1> residuals(Index slot, Index /*output*/) {
    const State& s = states_[slot];
    Dual<T, 3> r = s.constant;
    r.slopes = s.by;
    for (Index j = 0; j <= copies; ++j) r.value = fma(s.by[j], second_.output()[place(j, slot)], r.value);
    return {r};
  }

  void set_slopes(Index slot, Index /*output*/, const Array<P, 3>& slopes) {
    P* to = second_.output_slopes();
    for (Index row = slot; row < (2 + shocks_) * copies * slots(); row += slots()) to[row] = 0;
    for (Index j = 0; j <= copies; ++j) to[place(j, slot)] = select(this->weight(slot) > 0, slopes[j], 0);
  }

  void backward(const W* weights, W* gradient, bool add, Index samples) {
    second_.backward(weights, gradient, add, samples);
  }
  void backward(const W* weights, const LaneSink<T>& sink) {
    static_assert(Real<W>);
    second_.backward(weights, sink);
  }

  // For those who read a solution, or simulate it, after `forward`.
  Formulas<T, Model> formulas() const { return {this->part().model, this->constants()}; }
  Index shocks() const { return shocks_; }
  P* input() { return first_.input(); }
  const State& state(Index slot) const { return states_[slot]; }
  P value(Index slot) { return fma(states_[slot].scale, second_.output()[slot], states_[slot].offset); }
  const P* drift(Index slot) const { return drift_.data() + slot * first_.inputs(); }
  P* volatility(Index slot, Index k) { return row(2 + k, slot); }
  const P* after_jump(Index slot) { return row(0, slots() + slot); }

 private:
  P* row(Index plane, Index slot) {
    return second_.input() + (plane * copies * slots() + slot) * second_.inputs();
  }

  /// Of n, L' n and n after the jump, among the outputs.
  Index place(Index j, Index slot) const { return slot + (j == 0 ? 0 : j == 1 ? copies : 1) * slots(); }

  /// V_before and its listed derivatives.
  ValueAt<T, J> value_before(Index slot, const State& s) {
    const auto n = [&](int plane) { return first_.output()[plane * slots() + slot]; };
    const auto along = [&](int a, int b) {
      const auto axis = [](int which) { return [which](Index i) { return P(i == which ? 1 : 0); }; };
      const auto [offset, scale] = formulas().units_along(this->point(input(), slot), axis(a), axis(b));
      Bent<T> own = n(0);
      own.value.slopes[0] = n(J::planes.find(a));
      if (b >= 0) own.slopes[0].value = n(J::planes.find(b)), own.slopes[0].slopes[0] = n(J::planes.find(a, b));
      return offset + scale * own;
    };
    ValueAt<T, J> v{{{fma(s.scale, n(0), s.offset)}}};
    for (int p = 1; p < J::size; ++p) {
      const auto plane = J::planes.list[p];
      const Bent<T> bent = along(plane.first, plane.second);
      v.planes[p] = plane.second < 0 ? bent.value.slopes[0] : bent.slopes[0].slopes[0];
    }
    return v;
  }

  MANYNETS_NOINLINE void prepare(Index slot) {
    const Formulas<T, Model> f = formulas();
    const Values<T> x = this->point(input(), slot);
    const Index inputs = x.size();
    State& s = states_[slot];
    std::tie(s.offset, s.scale) = f.template units<P>(x);
    if constexpr (has_policy<Model>) s.controls = f.policy(x, value_before(slot, s));
    s.yardstick = s.scale;
    if constexpr (has_yardstick<Model>) s.yardstick = f.model.yardstick(x, f.c);
    s.discount = f.model.discount(f.c);

    const auto bend = [&](const P* direction) {
      const auto along = [direction](Index i) { return direction[i]; };
      return f.units_along(x, along, along);
    };
    P* drift = drift_.data() + slot * inputs;
    P* shifted = row(1, slot);
    for (Index i = 0; i < inputs; ++i) shifted[i] = drift[i] = f.model.drift(x, s.controls, f.c, i);
    const auto first = bend(drift);
    P of_offset = first.first.value.slopes[0], of_scale = first.second.value.slopes[0];  // L g, L h
    if constexpr (has_volatility<Model>) {
      for (Index k = 0; k < shocks_; ++k) {
        P* direction = volatility(slot, k);
        for (Index i = 0; i < inputs; ++i) direction[i] = f.model.volatility(x, s.controls, f.c, i, k);
        const auto [offset, scale] = bend(direction);
        of_offset = fma(offset.slopes[0].slopes[0], 0.5, of_offset);
        of_scale = fma(scale.slopes[0].slopes[0], 0.5, of_scale);
        const P growth = scale.value.slopes[0] / s.scale;
        for (Index i = 0; i < inputs; ++i) shifted[i] = fma(growth, direction[i], shifted[i]);
      }
    }
    s.constant = s.discount * s.offset - P(f.model.reward(x, s.controls, f.c)) - of_offset;
    s.by = {{s.discount * s.scale - of_scale, -s.scale, 0}};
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
    P* after = row(0, slots() + slot);
    for (Index i = 0; i < x.size(); ++i) after[i] = f.model.jump(x, s.controls, f.c, i);
    f.confine(after, x.size());
    for (Index p = 1; p < 2 + shocks_; ++p) std::fill_n(row(p, slots() + slot), x.size(), P(0));
    const auto [offset, scale] = f.template units<P>(this->point(after, 0));
    s.jump_rate = f.model.jump_rate(x, s.controls, f.c);
    s.constant -= s.jump_rate * (offset - s.offset);
    s.by[0] += s.jump_rate * s.scale;
    s.by[2] = -(s.jump_rate * scale);
  }

  Index shocks_, parameters_;
  Workspace<Net, T, W, J> first_;
  Workspace<Net, T, W, GeneratorJet> second_;
  Buffer<State> states_;
  Buffer<P> drift_, before_;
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
  void check(const Architecture& net) const {
    require(net.outputs() == 1, "the net's number of outputs", net.outputs(), "a value function has 1");
  }
};

template <Real T, class Points, class Model, class... Wanted>
auto equations_of(const Control<Points, Model, Wanted...>& problem) {
  return Equations(problem.constants, BellmanTerm<T, Points, Model, Wanted...>{problem.points, problem.model});
}

}  // namespace manynets::inline MANYNETS_ISA::detail

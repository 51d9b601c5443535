// An optimizer's formulas, applied to a crew's packs. Templates on the optimizer stop here.
#pragma once

#include <manynets/core/callable.hpp>
#include <manynets/kernels/sinks.hpp>
#include <manynets/optim/optimizer.hpp>
#include <manynets/packing/crew.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// It belongs to one team. A model's `age` is the number of the step, from 1.
template <Real T>
class alignas(cache_line) Rule : public RowUpdate<T> {
 public:
  using P = Pack<T>;

  virtual ~Rule() = default;

  /// `values` holds `size` packs of the crew's weights, and then as many for each moment.
  virtual void bind(const Crew<T>& crew, P* values, Index size) = 0;

  /// Comes before each step's updates. The schedule has given `rate_factor`.
  virtual void begin_step(P age, P rate_factor) = 0;

  /// Updates packs [first, end) of the active models from `scale` times their gradient. Several
  /// threads may call this for different packs.
  virtual void apply(const P* gradient, P scale, Mask<T> active, Index first, Index end) const = 0;
  /// The same for a layer that has another age than the step.
  virtual void apply_at(P age, const P* gradient, P scale, Mask<T> active, Index first,
                        Index end) const = 0;

  /// Sets packs [first, end) of `sizes` to the optimizer's `step_size`, and returns its longest
  /// step.
  virtual P step_sizes(P age, Index first, Index end, P* sizes) const = 0;
};

template <Optimizer O, Real T>
class RuleOf final : public Rule<T> {
  using P = Pack<T>;
  using Formula = decltype(O::rule(std::declval<const Constants<O, P>&>(), P(), P()));
  static constexpr Index moment_count = O::moments.size();

 public:
  explicit RuleOf(const O& optimizer) : optimizer_(optimizer) {}

  MANYNETS_NOINLINE void bind(const Crew<T>& crew, P* values, Index size) override {
    packs_ = {values, size};
    MANYNETS_KEEP_LOOP
    for (Index m = 0; m < crew.size; ++m) {
      const auto constants = optimizer_.constants(crew.positions[m]);
      const Mask<T> own = crew.lanes_from(m);
      for (std::size_t i = 0; i < constants.size(); ++i) {
        constants_[i] = select(own, static_cast<T>(constants[i]), constants_[i]);
      }
    }
  }

  MANYNETS_NOINLINE void begin_step(P age, P rate_factor) override {
    rate_factor_ = rate_factor;
    formula_.emplace(O::rule(constants_, age, rate_factor));
  }

  // In these loops, local copies of the formula and the pointers stay in registers.

  MANYNETS_NOINLINE void apply(const P* gradient, P scale, Mask<T> active, Index first,
                               Index end) const override {
    const Step step{*formula_, packs_};
    if (!any(!active || scale != 1)) {
      MANYNETS_UNROLL_BY(2)
      for (Index i = first; i < end; ++i) step(i, held<2>(gradient[i]));
      return;
    }
    for (Index i = first; i < end; ++i) {
      step(i, gradient[i] * scale, [&](P& to, P x) MANYNETS_LAMBDA { to = select(active, x, to); });
    }
  }

  void apply_at(P age, const P* gradient, P scale, Mask<T> active, Index first,
                Index end) const override {
    RuleOf aged = *this;
    aged.begin_step(age, rate_factor_);
    aged.apply(gradient, scale, active, first, end);
  }

  MANYNETS_NOINLINE void outer(Index offset, const P* d, Index outputs, const P* x,
                               Index inputs) const override {
    Step step{*formula_, {packs_.weights + offset, packs_.size}};
    MANYNETS_KEEP_LOOP
    for (Index o = 0; o < outputs; ++o) {
      const P left = d[o];
      MANYNETS_KEEP_LOOP
      for (const P* right = x; right != x + inputs; ++right, ++step.packs.weights) {
        step(0, fma(left, *right, 0));
      }
    }
  }

  MANYNETS_NOINLINE P step_sizes([[maybe_unused]] P age, [[maybe_unused]] Index first,
                                 [[maybe_unused]] Index end,
                                 [[maybe_unused]] P* sizes) const override {
    if constexpr (HasStepSize<O>) {
      const auto step_size = O::step_size(constants_, age, rate_factor_);
      const Packs packs = packs_;
      for (Index i = first; i < end; ++i) sizes[i] = step_size(packs.moments(i));
    }
    if constexpr (requires { O::longest_step(constants_, rate_factor_); }) {
      return O::longest_step(constants_, rate_factor_);
    } else {
      return std::numeric_limits<T>::infinity();
    }
  }

  MANYNETS_NOINLINE void sum(Index offset, const P* d, Index outputs) const override {
    const Step step{*formula_, packs_};
    MANYNETS_KEEP_LOOP
    for (Index o = 0; o < outputs; ++o) step(offset + o, d[o]);
  }

 private:
  struct Packs {
    P* weights;
    Index size;

    MANYNETS_INLINE P& moment(Index m, Index i) const { return weights[(m + 1) * size + i]; }
    MANYNETS_INLINE Moments<O, P> moments(Index i) const {
      Moments<O, P> all;
      MANYNETS_UNROLL
      for (Index m = 0; m < moment_count; ++m) all[to_size(m)] = moment(m, i);
      return all;
    }
  };

  /// The update of one pack. `keep(to, value)` stores each result.
  struct Step {
    Formula formula;
    Packs packs;

    template <class Keep>
    MANYNETS_INLINE void operator()(Index i, P gradient, const Keep& keep) const {
      P weight = packs.weights[i];
      Moments<O, P> moments = packs.moments(i);
      formula(weight, gradient, moments);
      keep(packs.weights[i], weight);
      MANYNETS_UNROLL
      for (Index m = 0; m < moment_count; ++m) keep(packs.moment(m, i), moments[to_size(m)]);
    }

    MANYNETS_INLINE void operator()(Index i, P gradient) const {
      (*this)(i, gradient, [](P& to, P x) MANYNETS_LAMBDA { to = x; });
    }
  };

  const O& optimizer_;
  Packs packs_{};
  Constants<O, P> constants_{};
  P rate_factor_ = 1;
  std::optional<Formula> formula_;
};

template <Real T, Optimizer O>
std::unique_ptr<Rule<T>> make_rule(const O& optimizer) {
  if constexpr (Choice<O>) {
    return optimizer.visit([](const auto& chosen) { return make_rule<T>(chosen); });
  } else {
    return std::unique_ptr<Rule<T>>(new RuleOf<O, T>(optimizer));
  }
}

template <Real T>
using MakeRule = Callable<std::unique_ptr<Rule<T>>()>;

}  // namespace manynets::inline MANYNETS_ISA::detail

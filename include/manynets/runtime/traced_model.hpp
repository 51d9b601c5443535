// A traced control problem as an `AnyModel`.
#pragma once

#include <manynets/runtime/traced_control.hpp>

namespace manynets::inline MANYNETS_ISA::detail::traced {

template <Real T>
class TracedModel final : public hjb::AnyModel<T> {
  using P = Pack<T>;
  using Bent = hjb::Bent<T>;
  using F = TracedControl;

 public:
  using hjb::AnyModel<T>::shape, hjb::AnyModel<T>::limits;

  explicit TracedModel(const TracedControl& problem)
      : problem_(problem), size_(problem.shape.coordinates()) {
    shape = problem.shape;
    this->batch = problem.points.sampler->size();
    for (const Program& program : problem.programs) machines_.emplace_back(program);
  }

  void bind(Index position) override {
    position_ = position;
    for (Machine<T>& machine : machines_) machine.bind(problem_.constants, position);
    machines_[F::ingredients].run(1), machines_[F::stopping_value].run(1);  // see `bent`
    const auto setting = [&](Index i) { return (*machines_[F::settings].output(i))[0]; };
    this->discount = setting(0);
    limits = Buffer<hjb::Limits>(size_);
    for (Index i = 0; i < shape.states; ++i)
      limits[i] = {setting(2 + i), setting(2 + shape.states + i), problem_.reflects[i]};
    if (shape.timed) limits[shape.time()] = {0, this->horizon = setting(1)};
  }

  void sample(Index index, const Random& stream, double* x) const override {
    problem_.points.draw(position_, index, stream, x);
  }

  void ingredients(const P* x, const P* direction, Bent* out) const override {
    bent(F::ingredients, x, direction, out);
  }

  void policy(const P* x, const P* v, bool bound, P* a) const override {
    if (shape.controls == 0) return;
    give(run(F::policy, x, v, shape.places()), shape.controls, a);
    if (!bound || !shape.has_at_limit) return;
    const Mask<T> there = this->on_limit(x);
    if (!any(there)) return;
    const Machine<T>& limited = run(F::at_limit, x, a, shape.controls);
    for (Index c = 0; c < shape.controls; ++c) a[c] = select(there, *limited.output(c), a[c]);
  }

  P reward(const P* x, const P* a, P value) const override {
    *machines_[F::reward].input(size_ + shape.controls) = value;
    return *run(F::reward, x, a, shape.controls).output(0);
  }

  void motion(const P* x, const P* a, P* out) const override {
    give(run(F::motion, x, a, shape.controls), (1 + shape.shocks) * size_, out);
  }

  P jump(const P* x, const P* a, Index j, P* after) const override {
    const Machine<T>& own = run(to_size(F::first_jump + j), x, a, shape.controls);
    give(own, size_, after);
    return *own.output(size_);
  }

  Bent stopping_value(const P* x, const P* direction) const override {
    Bent result;
    bent(F::stopping_value, x, direction, &result);
    return result;
  }

  P yardstick(const P* x) const override { return *run(F::yardstick, x).output(0); }
  P terminal_value(const P* x) const override { return *run(F::terminal_value, x).output(0); }
  P barrier_slope(const P* x, Index i) const override {
    return *run(F::barrier_slope, x).output(i);
  }

 private:
  const Machine<T>& run(std::size_t formula, const P* x, const P* more = nullptr,
                        Index count = 0) const {
    Machine<T>& machine = machines_[formula];
    copy(x, size_, machine.input(0));
    copy(more, count, machine.input(size_));
    machine.run(1);
    return machine;
  }

  /// One point is asked for many directions in a row, so its values are kept.
  void bent(std::size_t formula, const P* x, const P* direction, Bent* out) const {
    Machine<T>& machine = machines_[formula];
    Mask<T> moved = P(0) != 0;
    for (Index i = 0; i < size_; ++i) moved = moved || x[i] != *machine.input(i);
    if (any(moved)) run(formula, x);
    copy(direction, size_, machine.input(size_));
    machine.run(2);
    for (Index i = 0, count = machine.outputs() / 3; i < count; ++i) {
      out[i] = hjb::moving(*machine.output(i), *machine.output(count + i));
      out[i].slopes[0].slopes[0] = *machine.output(2 * count + i);
    }
  }

  /// There are too few packs to be worth a call of `memcpy`.
  static void copy(const P* from, Index count, P* to) {
    for (Index i = 0; i < count; ++i) to[i] = P(native::opaque(from[i].native));
  }

  static void give(const Machine<T>& machine, Index count, P* to) {
    for (Index i = 0; i < count; ++i) to[i] = *machine.output(i);
  }

  const TracedControl& problem_;
  Index size_, position_ = 0;
  mutable std::vector<Machine<T>> machines_;
};

/// As in control/solve.hpp.
template <Real T>
auto model_maker(const TracedControl& problem, Index /*inputs*/) {
  return [&problem]() -> std::unique_ptr<hjb::AnyModel<T>> {
    return std::make_unique<TracedModel<T>>(problem);
  };
}

}  // namespace manynets::inline MANYNETS_ISA::detail::traced

// Runs a program on packs.
#pragma once

#include <manynets/data/dataset.hpp>
#include <manynets/runtime/program.hpp>
#include <manynets/simd/math.hpp>

namespace manynets::inline MANYNETS_ISA::detail::traced {

/// As in NumPy and C: a base below 0 may have a whole power, and the power 0 always gives 1.
template <Real T>
MANYNETS_NOINLINE Pack<T> general_pow(Pack<T> base, Pack<T> power) {
  const Pack<T> size = select(power == 0, 1, pow(abs(base), power));
  if (!any(base < 0)) return size;
  const auto whole = [](Pack<T> x) { return Format<T>::round(x) == x; };
  const Pack<T> own = select(whole(power * 0.5), size, -size);
  return select(base < 0, select(whole(power), own, std::numeric_limits<T>::quiet_NaN()), size);
}

/// Each register is `width` packs.
template <Real T, class Width>
MANYNETS_NOINLINE void interpret(const Program::Stage& stage, Pack<T>* registers, Width width) {
  using P = Pack<T>;
  const Program::Step* step = stage.steps.data();
  P* to = registers + stage.first * width;
  for (const Program::Run run : stage.runs) {
    const auto each = [&](const auto& formula) MANYNETS_LAMBDA {
      MANYNETS_KEEP_LOOP
      for (const Program::Step* end = step + run.steps; step != end; ++step, to += Index{width}) {
        const P *a = registers + step->a * width, *b = registers + step->b * width,
                *c = registers + step->c * width;
        for (Index i = 0; i < width; ++i) to[i] = formula(a[i], b[i], c[i]);
      }
    };
#define MANYNETS_CASE(name, ...)                             \
  case Op::name:                                             \
    each([](P a, [[maybe_unused]] P b, [[maybe_unused]] P c) \
             MANYNETS_LAMBDA -> P { return __VA_ARGS__; });  \
    break
    switch (run.op) {
      MANYNETS_CASE(neg, -a);
      MANYNETS_CASE(abs, abs(a));
      MANYNETS_CASE(sqrt, sqrt(a));
      MANYNETS_CASE(exp, exp(a));
      MANYNETS_CASE(expm1, expm1(a));
      MANYNETS_CASE(log, log(a));
      MANYNETS_CASE(log1p, log1p(a));
      MANYNETS_CASE(tanh, tanh(a));
      MANYNETS_CASE(sigmoid, sigmoid(a));
      MANYNETS_CASE(softplus, softplus(a));
      MANYNETS_CASE(sin, sin(a));
      MANYNETS_CASE(cos, cos(a));
      MANYNETS_CASE(erf, erf(a));
      MANYNETS_CASE(stop_gradient, a);
      MANYNETS_CASE(add, a + b);
      MANYNETS_CASE(sub, a - b);
      MANYNETS_CASE(mul, a * b);
      MANYNETS_CASE(div, a / b);
      MANYNETS_CASE(pow, general_pow(a, b));
      MANYNETS_CASE(min, select(abs(a) >= 0, min(a, b), a));  // which passes on either's NaN
      MANYNETS_CASE(max, select(abs(a) >= 0, max(a, b), a));
      MANYNETS_CASE(less, select(a < b, 1, 0));
      MANYNETS_CASE(less_equal, select(a <= b, 1, 0));
      MANYNETS_CASE(equal, select(a == b, 1, 0));
      MANYNETS_CASE(chain, select(a == 0 || b == 0, 0, a * b));
      MANYNETS_CASE(select, select(a != 0, b, c));
      MANYNETS_CASE(fma, fma(a, b, c));
      default:
        break;
    }
#undef MANYNETS_CASE
  }
}

/// Fills in the constants of model k, and all that follows from them.
template <Real T, class Width>
void start(const Program& program, Pack<T>* registers, Width width,
           const Eigen::MatrixXd& constants, Index k) {
  Pack<T>* to = registers + program.inputs * width;
  for (const auto& [value, column] : program.constants)
    to = std::fill_n(to, Index{width}, Pack<T>(column < 0 ? value : constants(k, column)));
  if (!program.stages[0].runs.empty()) interpret(program.stages[0], registers, width);
}

/// One thread's registers for a program, which it borrows.
template <Real T, class Width = Fixed<1>>
class Machine {
 public:
  explicit Machine(const Program& program, Width width = {})
      : program_(&program), width_(width), registers_(program.registers * width) {}

  void bind(const Eigen::MatrixXd& constants, Index k) {
    start(*program_, registers_.data(), width_, constants, k);
  }

  Pack<T>* input(Index i) { return registers_.data() + i * width_; }
  const Pack<T>* output(Index i) const { return &registers_[program_->outputs[i] * width_]; }
  Index outputs() const { return program_->outputs.size(); }

  void run(std::size_t stage) { interpret(program_->stages[stage], registers_.data(), width_); }

 private:
  const Program* program_;
  Width width_;
  Buffer<Pack<T>> registers_;
};

/// Runs a program of one stage for a caller that threads share, and that so has no registers of its
/// own. `fill` gets the inputs' registers, and `read` all of them.
template <Real T, class Fill, class Read>
MANYNETS_INLINE void run_once(const Program& program, const Eigen::MatrixXd& constants, Index k,
                              const Fill& fill, const Read& read) {
  constexpr Index on_stack = 256;
  Array<Pack<T>, on_stack> few;
  std::optional<Buffer<Pack<T>>> many;
  Pack<T>* registers =
      program.registers <= on_stack ? few.items : many.emplace(program.registers).data();
  fill(registers);
  start(program, registers, Fixed<1>{}, constants, k);
  interpret(program.stages[1], registers, Fixed<1>{});
  read(registers);
}

}  // namespace manynets::inline MANYNETS_ISA::detail::traced

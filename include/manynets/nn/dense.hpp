// The fully connected layer.
#pragma once

#include <manynets/nn/layer.hpp>

namespace manynets::inline MANYNETS_ISA {

/// y = f(W x + b), as `torch.nn.Linear` followed by the activation f.
template <int Width, Activation F = Identity>
struct Dense {
  static constexpr std::string_view name = "dense";
  static constexpr std::string_view activation = F::name;
  static constexpr int width = Width;
  static constexpr int tape = F::needs_input ? 1 : 0;
  static constexpr bool carries_derivatives = true;

  static std::vector<Tensor> tensors(Index inputs, Index outputs) {
    const double bound = detail::initial_bound(inputs);
    return {{"weight", outputs, inputs, bound}, {"bias", outputs, 0, bound}};
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    using Jet = typename Pass::Jet;
    const Index rows = pass.rows();
    const auto weight = pass.operand(block(pass.weights, pass.width, pass.inputs).transposed());
    const auto bias = every_row(pass.weights + bias_at(pass), pass.width);
    const auto x = block(pass.x, pass.planes() * rows, pass.inputs);
    const auto z = block(sums(pass), pass.planes() * rows, pass.width);

    multiply(z.slice(0, rows), x.slice(0, rows), weight, bias);
    if constexpr (Jet::size > 1) {  // the bias has no derivative by the inputs
      multiply(z.slice(rows, z.rows - rows), x.slice(rows, x.rows - rows), weight);
    }
    if constexpr (!linear) detail::activate_planes<F>(pass, z.data);
  }

  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    const Index rows = pass.rows();
    const auto dz = block(pass.dy, pass.planes() * rows, pass.width);

    const auto by_bias = back_through_activation(pass);
    if (pass.dx) {
      multiply(block(pass.dx, dz.rows, pass.inputs), dz,
               pass.operand(block(pass.weights, pass.width, pass.inputs)));
    }
    sink.outer(pass.offset, dz, block(pass.x, dz.rows, pass.inputs));
    sink.sum(pass.offset + bias_at(pass), by_bias);
  }

 private:
  static constexpr bool linear = std::same_as<F, Identity>;

  template <class Pass>
  static Index bias_at(const Pass& pass) {
    return detail::matrix_size(pass.width, pass.inputs);
  }

  /// Turns the slopes by y into those by z. Returns rows whose sum is the bias's gradient: one, if
  /// they can be summed on the way.
  template <class Pass>
  MANYNETS_INLINE static auto back_through_activation(const Pass& pass) {
    using Jet = typename Pass::Jet;
    if constexpr (!linear && !std::same_as<Jet, detail::GeneratorJet>) {
      if (pass.rows() > 1) {
        auto* total = pass.scratch->sums.take(pass.width);
        detail::activate_backward_and_sum<F, Jet>(sums(pass), pass.y, pass.dy, pass.rows(),
                                                  pass.width, total);
        return block(total, Index{1}, pass.width);
      }
    }
    if constexpr (!linear) detail::activate_planes_backward<F>(pass, sums(pass));
    return block(pass.dy, pass.rows(), pass.width);
  }

  /// Where W x + b goes: on the tape if the backward pass needs it, or else in the output's place.
  template <class Pass>
  static auto* sums(const Pass& pass) {
    return !linear && (F::needs_input || Pass::Jet::size > 1) ? pass.tape : pass.y;
  }
};

namespace detail {
template <int Width, Activation F>
inline constexpr bool can_skip_dx<Dense<Width, F>> = true;
template <int Width, Activation F>
inline constexpr bool takes_units<Dense<Width, F>> = true;
}  // namespace detail

}  // namespace manynets::inline MANYNETS_ISA

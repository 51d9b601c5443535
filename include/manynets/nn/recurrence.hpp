// What the recurrent layers share: weights on the input and on the last output, for some gates.
#pragma once

#include <manynets/nn/layer.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// The tensors of a recurrent layer in PyTorch's order, with one bias or both.
MANYNETS_NOINLINE inline std::vector<Tensor> recurrent_tensors(Index gates, Index inputs,
                                                               Index width, int biases) {
  const double bound = initial_bound(width);
  std::vector<Tensor> tensors{{"weight_ih_l0", gates * width, inputs, bound},
                              {"weight_hh_l0", gates * width, width, bound},
                              {"bias_ih_l0", gates * width, 0, bound}};
  if (biases == 2) tensors.push_back({"bias_hh_l0", gates * width, 0, bound});
  return tensors;
}

/// The linear parts of a recurrent layer. Their blocks have a column for each unit of each gate.
template <Index Gates, class Pass>
struct Recurrence {
  using Value = typename Pass::Value;

  const Pass& pass;

  auto units() const { return times<Gates>(pass.width); }
  Index size_of(auto columns) const { return matrix_size(units(), columns); }
  Index weight_hh() const { return size_of(pass.inputs); }
  Index bias(Index which) const { return weight_hh() + size_of(pass.width) + size_of(which); }

  MANYNETS_INLINE auto by_unit(Value* data) const { return block(data, pass.rows(), pass.width); }

  /// The rows of time step `t`.
  template <class B>
  auto at(const B& rows, Index t) const {
    return rows.slice(t * pass.samples, pass.samples);
  }

  auto bias_row(Index which) const { return every_row(pass.weights + bias(which), units()); }

  auto matrix_ih() const { return block(pass.weights, units(), pass.inputs); }
  auto matrix_hh() const { return block(pass.weights + weight_hh(), units(), pass.width); }

  /// A function of t that gives W_ih x(t) + b_ih, not yet computed.
  MANYNETS_INLINE auto input_projection() const {
    return [this, weights = pass.operand(matrix_ih().transposed())](Index t) MANYNETS_LAMBDA {
      return Product{at(block(pass.x, pass.rows(), pass.inputs), t), weights, bias_row(0)};
    };
  }

  /// A function of (sums, t, start) that sets sums = start + W_hh h(t - 1).
  MANYNETS_INLINE auto state_projection() const {
    return [this, weights = pass.operand(matrix_hh().transposed(), 1)](const auto& sums, Index t,
                                                                       const auto& start)
               MANYNETS_LAMBDA { multiply(sums, at(by_unit(pass.y), t - 1), weights, start); };
  }

  /// Calls `body(t)` for each step from the last, and then adds what flows from its `slopes`, those
  /// by the sums, to the step before. Gradients stop at step 0.
  template <class Slopes, class Body>
  MANYNETS_INLINE void back_through_time(const Slopes& slopes, const Body& body) const {
    decltype(pass.operand(matrix_hh())) weights{};
    if (pass.steps > 1) weights = pass.operand(matrix_hh());
    for (Index t = pass.steps - 1;; --t) {
      body(t);
      if (t <= 0) return;
      const auto before = at(by_unit(pass.dy), t - 1);
      multiply(before, at(slopes, t), weights, before);
    }
  }

  /// Given the slopes by both projections, gives those by x, W_ih, W_hh and b_ih.
  template <class Slopes, class Sink>
  MANYNETS_INLINE void finish(const Slopes& by_input, const Slopes& by_state,
                              const Sink& sink) const {
    if (pass.dx) {
      multiply(block(pass.dx, pass.rows(), pass.inputs), by_input, pass.operand(matrix_ih()));
    }
    sink.outer(pass.offset, by_input, block(pass.x, pass.rows(), pass.inputs));
    sink.outer(pass.offset + weight_hh(), by_state, by_unit(pass.y - pass.samples * pass.width));
    sink.sum(pass.offset + bias(0), by_input);
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// Layers within a layer. Their buffers lie on its tape.
#pragma once

#include <manynets/nn/layer.hpp>

#include <tuple>

namespace manynets::inline MANYNETS_ISA::detail {

/// The tape that an inner layer takes for each row: slopes, its own tape, and outputs and memory
/// with their step -1.
inline Index room(const LayerShape& inner) {
  return inner.width + std::max(inner.tape, inner.width) + std::max(inner.width, 2 * inner.state);
}

/// Makes `inner` the last layer within `outer`.
MANYNETS_NOINLINE inline void adopt(LayerShape& outer, LayerShape inner) {
  require_place(inner, false);
  for (Tensor tensor : inner.tensors) {
    tensor.name = text(outer.layers.size(), '.', tensor.name);
    outer.tensors.push_back(std::move(tensor));
  }
  outer.tape += room(inner);
  if (inner.state > 0) outer.state = std::max(outer.state, outer.width) + inner.state;
  outer.layers.push_back(std::move(inner));
}

template <class... Layers>
struct Nest {
  /// At run time, one layer type stands for all, and the shape says how many there are.
  static constexpr bool chosen = (Choice<Layers> && ...);

  /// Completes `outer`, whose first inner layer takes `in` numbers.
  MANYNETS_NOINLINE static void adopt_all(LayerShape& outer, Index in) {
    outer.tensors.clear();
    outer.state = 0;
    const auto add = [&]<class L>(L* /*layer*/) {
      const Index out = L::width != Dynamic ? L::width : KeepsWidth<L> ? in : outer.inputs;
      adopt(outer, shape_of<L>(in, out, outer.offset + parameter_count(outer)));
      in = outer.layers.back().width;
    };
    if (!chosen) (add(static_cast<Layers*>(nullptr)), ...);
  }

  /// Calls `visit(layer, pass, state_at, rest)` for inner layer I, where `rest()` does so for those
  /// after it and returns the last one's outputs.
  template <std::size_t I, class Outer, class In, class Visit, class P = typename Outer::Value>
  static P* walk(const Outer& outer, In inputs, std::type_identity_t<P>* x,
                 std::type_identity_t<P>* dx, std::type_identity_t<P>* tape, Index state_at,
                 const Visit& visit, std::size_t i = 0) {
    if constexpr (I == sizeof...(Layers)) {
      return x;
    } else {
      using L = std::tuple_element_t<I, std::tuple<Layers...>>;
      if (chosen && i == outer.shape->layers.size()) return x;
      const LayerShape& shape = outer.shape->layers[i];
      const auto out = [&] {
        if constexpr (chosen || DerivesWidth<L>) {
          return shape.width;
        } else if constexpr (L::width != Dynamic) {
          return Fixed<L::width>{};
        } else if constexpr (KeepsWidth<L>) {
          return inputs;
        } else {
          return outer.width;
        }
      }();
      const Index rows = outer.planes() * outer.rows(),
                  before = shape.state > 0 ? Index{outer.samples} : 0;
      P* own_tape = tape + rows * out;
      P* y = own_tape + rows * std::max(shape.tape, shape.width) + before * out;
      const Pass<typename P::Scalar, typename Outer::Weight, In, std::remove_const_t<decltype(out)>,
                 typename Outer::Jet, decltype(outer.samples)>
          inner{.inputs = inputs,
                .width = out,
                .steps = outer.steps,
                .samples = outer.samples,
                .weights = outer.weights + (shape.offset - outer.offset),
                .offset = shape.offset,
                .x = x,
                .y = y,
                .memory = y + rows * out + before * (shape.state - shape.width),
                .tape = own_tape,
                .dy = tape,
                .dx = dx,
                .shape = &shape,
                .directions = outer.directions,
                .scratch = outer.scratch};
      return visit(static_cast<L*>(nullptr), inner, state_at, [&] {
        return walk<chosen ? I : I + 1>(outer, out, y, inner.dy, tape + rows * room(shape),
                                        state_at + shape.state, visit, i + 1);
      });
    }
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// A skip connection around some layers.
#pragma once

#include <manynets/nn/layer.hpp>

#include <tuple>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// The tape that an inner layer takes for each row: slopes, its own tape, and outputs and memory
/// with their step -1.
inline Index room(const LayerShape& inner) {
  return inner.width + std::max(inner.tape, inner.width) + std::max(inner.width, 2 * inner.state);
}

/// Makes `inner` the last layer within a residual.
MANYNETS_NOINLINE inline void adopt(LayerShape& outer, LayerShape inner) {
  for (Tensor tensor : inner.tensors) {
    tensor.name = text(outer.layers.size(), '.', tensor.name);
    outer.tensors.push_back(std::move(tensor));
  }
  outer.tape += room(inner);
  if (inner.state > 0) outer.state = std::max(outer.state, outer.width) + inner.state;
  outer.layers.push_back(std::move(inner));
}

}  // namespace detail

/// y = x + f(x), where f is these layers in order. They must end at the width of x, and a `Dynamic`
/// one among them has that width. Inner tensors are named as in PyTorch: "1.weight".
///
/// The inner layers' buffers lie on its tape. Their state follows its own output in its state.
template <class... Layers>
struct Residual {
  static_assert(sizeof...(Layers) > 0 && (Layer<Layers> && ...),
                "manynets: Residual takes one or more layers, such as Residual<Dense<16, Relu>>");

  static constexpr std::string_view name = "residual";
  static constexpr int width = [] {
    int last = Dynamic;
    ((last = detail::KeepsWidth<Layers> && Layers::width == Dynamic ? last : Layers::width), ...);
    return last;
  }();
  static constexpr bool keeps_width = true;
  static constexpr int state = ((detail::state_of<Layers> > 0) || ...) ? 2 : 0;
  static constexpr bool carries_derivatives = (detail::CarriesDerivatives<Layers> && ...);

  static std::vector<Tensor> tensors(Index inputs, Index outputs) {
    LayerShape shape{.inputs = inputs, .width = outputs};
    nest(shape, detail::Nested{});
    return shape.tensors;
  }

  MANYNETS_NOINLINE static void nest(LayerShape& outer, detail::Nested /*tag*/) {
    outer.tensors.clear();
    outer.tape = outer.state = 0;
    Index in = outer.inputs;
    const auto add = [&]<class L>(L* /*layer*/) {
      const Index out = L::width != Dynamic ? L::width : detail::KeepsWidth<L> ? in : outer.inputs;
      detail::adopt(outer, detail::shape_of<L>(std::exchange(in, out), out,
                                               outer.offset + detail::parameter_count(outer)));
    };
    if (!chosen) (add(static_cast<Layers*>(nullptr)), ...);
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    const auto* f = walk<0>(
        pass, pass.width, pass.x, nullptr, pass.tape, 0,
        [&]<class L>(L* /*layer*/, const auto& inner, Index state_at, const auto& rest) {
          exchange(pass, inner, state_at, -1, [](auto& own, const auto& outer) { own = outer; });
          L::forward(inner);
          exchange(pass, inner, state_at, pass.steps - 1,
                   [](const auto& own, auto& outer) { outer = own; });
          return rest();
        });
    for (Index i = 0; i < size(pass); ++i) pass.y[i] = pass.x[i] + f[i];
  }

  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    walk<0>(pass, pass.width, pass.x, pass.dx, pass.tape, 0,
            [&]<class L>(L* /*layer*/, const auto& inner, Index /*state_at*/, const auto& rest) {
              auto* f = rest();
              if (f == inner.y) std::copy_n(pass.dy, size(pass), inner.dy);
              L::backward(inner, sink);
              return f;
            });
    for (Index i = 0; pass.dx && i < size(pass); ++i) pass.dx[i] += pass.dy[i];
  }

 private:
  /// At run time, one layer type stands for all, and the shape says how many there are.
  static constexpr bool chosen = (detail::Choice<Layers> && ...);

  template <class Pass>
  static Index size(const Pass& pass) {
    return Pass::Jet::size * pass.rows() * pass.width;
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
        if constexpr (chosen) {
          return shape.width;
        } else if constexpr (L::width != Dynamic) {
          return detail::Fixed<L::width>{};
        } else if constexpr (detail::KeepsWidth<L>) {
          return inputs;
        } else {
          return outer.width;
        }
      }();
      const Index rows = Outer::Jet::size * outer.rows(),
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
                .shape = &shape};
      return visit(static_cast<L*>(nullptr), inner, state_at, [&] {
        return walk<chosen ? I : I + 1>(outer, out, y, inner.dy, tape + rows * detail::room(shape),
                                        state_at + shape.state, visit, i + 1);
      });
    }
  }

  /// Calls `move(the inner layer's, the outer one's)` for each number of the state after step t.
  template <class Outer, class Inner, class Move>
  static void exchange(const Outer& outer, const Inner& inner, Index state_at, Index t,
                       const Move& move) {
    const Index w = inner.width, more = inner.shape->state - w;
    for (Index row = t * outer.samples; more >= 0 && row < (t + 1) * outer.samples; ++row) {
      auto* kept = outer.memory + row * (outer.shape->state - outer.width) + state_at;
      for (Index i = 0; i < w; ++i) move(inner.y[row * w + i], kept[i]);
      for (Index i = 0; i < more; ++i) move(inner.memory[row * more + i], kept[w + i]);
    }
  }
};

namespace detail {
template <class... Layers>
inline constexpr bool can_skip_dx<Residual<Layers...>> =
    can_skip_dx<std::tuple_element_t<0, std::tuple<Layers...>>>;
}

}  // namespace manynets::inline MANYNETS_ISA

// A skip connection around some layers.
#pragma once

#include <manynets/nn/nest.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline void require_same_ends(const LayerShape& residual) {
  const Index last = residual.layers.empty() ? residual.width : residual.layers.back().width;
  require(last == residual.width, "the last width within a residual", last,
          "must be that of its input, ", residual.width);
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

  static void nest(LayerShape& outer, detail::Nested /*tag*/) {
    outer.tape = 0;
    Inner::adopt_all(outer, outer.inputs);
    detail::require_same_ends(outer);
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    const auto* f = Inner::template walk<0>(
        pass, pass.width, pass.x, nullptr, pass.tape, 0,
        [&]<class L>(L* /*layer*/, const auto& inner, Index state_at, const auto& rest) {
          exchange(pass, inner, state_at, -1, 0, [](auto& own, const auto& outer) { own = outer; });
          L::forward(inner);
          exchange(pass, inner, state_at, 0, pass.steps,
                   [](const auto& own, auto& outer) { outer = own; });
          return rest();
        });
    for (Index i = 0; i < size(pass); ++i) pass.y[i] = pass.x[i] + f[i];
  }

  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    Inner::template walk<0>(
        pass, pass.width, pass.x, pass.dx, pass.tape, 0,
        [&]<class L>(L* /*layer*/, const auto& inner, Index /*state_at*/, const auto& rest) {
          auto* f = rest();
          if (f == inner.y) std::copy_n(pass.dy, size(pass), inner.dy);
          L::backward(inner, sink);
          return f;
        });
    for (Index i = 0; pass.dx && i < size(pass); ++i) pass.dx[i] += pass.dy[i];
  }

 private:
  using Inner = detail::Nest<Layers...>;

  template <class Pass>
  static Index size(const Pass& pass) {
    return pass.planes() * pass.rows() * pass.width;
  }

  /// Calls `move(the inner layer's, the outer one's)` for each number of the state after each of
  /// these steps. All are kept, since the series in a crew may end at any.
  template <class Outer, class Own, class Move>
  static void exchange(const Outer& outer, const Own& inner, Index state_at, Index first, Index end,
                       const Move& move) {
    const Index w = inner.width, more = inner.shape->state - w;
    for (Index row = first * outer.samples; more >= 0 && row < end * outer.samples; ++row) {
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

// Several nets on the same inputs, as one.
#pragma once

#include <manynets/nn/nest.hpp>
#include <manynets/nn/sequential.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// One of several nets, as a layer. Its row of x holds the common inputs, and then the outputs of
/// the nets before it. It passes on the end of that row, which is all of it unless this net is the
/// last, and adds its own outputs.
template <int Inputs, int Width, class... Layers>
struct Branch {
  static constexpr std::string_view name = "net";
  static constexpr int width = Width;
  static constexpr bool carries_derivatives = (CarriesDerivatives<Layers> && ...);

  static std::vector<Tensor> tensors(Index /*inputs*/, Index /*outputs*/) { return {}; }

  static void nest(LayerShape& outer, Nested /*tag*/) {
    outer.tape = 2 * outer.inputs;  // its own inputs, and their slopes
    Nest<Layers...>::adopt_all(outer, Inputs);
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    const auto [rows, in, out, kept] = sizes(pass);
    for (Index row = 0; row < rows; ++row)
      std::copy_n(pass.x + row * pass.inputs, in, pass.tape + row * in);
    const auto* f =
        walk(pass, [](auto* layer, const auto& inner, Index /*state_at*/, const auto& rest) {
          std::remove_pointer_t<decltype(layer)>::forward(inner);
          return rest();
        });
    for (Index row = 0; row < rows; ++row) {
      auto* y =
          std::copy_n(pass.x + (row + 1) * pass.inputs - kept, kept, pass.y + row * pass.width);
      std::copy_n(f + row * out, out, y);
    }
  }

  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    const Sizes size = sizes(pass);
    walk(pass, [&](auto* layer, const auto& inner, Index /*state_at*/, const auto& rest) {
      auto* f = rest();
      for (Index row = 0; f == inner.y && row < size.rows; ++row) {
        std::copy_n(pass.dy + row * pass.width + size.kept, size.out, inner.dy + row * size.out);
      }
      std::remove_pointer_t<decltype(layer)>::backward(inner, sink);
      return f;
    });
    for (Index row = 0; pass.dx && row < size.rows; ++row) {
      auto* dx = pass.dx + row * pass.inputs;
      std::copy_n(pass.dy + row * pass.width, size.kept,
                  std::fill_n(dx, pass.inputs - size.kept, 0));
      for (Index i = 0; i < size.in; ++i) dx[i] += pass.tape[(size.rows + row) * size.in + i];
    }
  }

 private:
  struct Sizes {
    Index rows, in, out, kept;
  };

  template <class Pass>
  static Sizes sizes(const Pass& pass) {
    const Index out = pass.shape->layers.back().width;
    return {pass.planes() * pass.rows(), pass.shape->layers[0].inputs, out, pass.width - out};
  }

  template <class Pass, class Visit>
  static auto* walk(const Pass& pass, const Visit& visit) {
    const Sizes size = sizes(pass);
    auto* dx = pass.dx || !can_skip_dx<Branch> ? pass.tape + size.rows * size.in : nullptr;
    return Nest<Layers...>::template walk<0>(pass, extent<Inputs>(size.in), pass.tape, dx,
                                             pass.tape + 2 * size.rows * pass.inputs, 0, visit);
  }
};

template <int Inputs, int Width, class First, class... Others>
inline constexpr bool can_skip_dx<Branch<Inputs, Width, First, Others...>> = can_skip_dx<First>;

template <int Width, int Inputs, class... Layers>
Branch<Inputs, Width, Layers...> as_branch(Sequential<Inputs, Layers...>* net);

template <class First, class... Others>
struct SideBySide {
  static_assert(
      ((First::inputs == Others::inputs) && ...) && !(First::dynamic || ... || Others::dynamic) &&
          !(First::recurrent || ... || Others::recurrent),
      "manynets: Nets takes nets with the same inputs, fixed widths and no recurrent layer");

  using List = std::tuple<First, Others...>;

  static constexpr int width(std::size_t net) {
    constexpr int outputs[] = {First::outputs, Others::outputs...};
    int sum = net < sizeof...(Others) ? First::inputs : 0;
    for (std::size_t i = 0; i <= net; ++i) sum += outputs[i];
    return sum;
  }

  template <std::size_t... I>
  static Sequential<First::inputs, decltype(as_branch<width(I)>(
                                       static_cast<std::tuple_element_t<I, List>*>(nullptr)))...>
      joined(std::index_sequence<I...> /*nets*/);
};

}  // namespace detail

/// One net whose outputs are those of these nets in turn, and whose layer i is the whole of net i.
/// So `frozen = {1}` holds the second one still.
template <Network First, Network... Others>
using Nets = decltype(detail::SideBySide<First, Others...>::joined(
    std::index_sequence_for<First, Others...>{}));

}  // namespace manynets::inline MANYNETS_ISA

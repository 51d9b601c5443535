// One layer type that stands for every built-in one, through a table of their functions.
#pragma once

#include <manynets/nn/dense.hpp>
#include <manynets/nn/embedding.hpp>
#include <manynets/nn/gru.hpp>
#include <manynets/nn/layer_norm.hpp>
#include <manynets/nn/lstm.hpp>
#include <manynets/nn/nets.hpp>
#include <manynets/nn/periodic.hpp>
#include <manynets/nn/residual.hpp>
#include <manynets/nn/rnn.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Which layer it is stands in the pass's shape.
struct AnyLayer : ChoiceTag {
  static constexpr std::string_view name = "any";
  static constexpr int width = Dynamic;
  static constexpr int state = 2;  // at most
  static constexpr bool carries_derivatives = true;

  static std::vector<Tensor> tensors(Index /*inputs*/, Index /*outputs*/) { return {}; }

  template <class Pass>
  static void forward(const Pass& pass);
  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink);
};

template <>
inline constexpr bool can_skip_dx<AnyLayer> = true;

template <class... Layers>
struct LayerTable {
  struct Kind {
    std::string_view name, activation;
    bool keeps_width, takes_units;
    LayerShape (*shape)(Index inputs, Index width, Index offset);
    void (*encode)(LayerShape& shape, const Encoding& encoding) = nullptr;
  };

  template <class L>
  static constexpr Kind kind_of() {
    Kind kind{L::name, "none", KeepsWidth<L>, takes_units<L>, shape_of<L>};
    if constexpr (requires { L::activation; }) kind.activation = L::activation;
    if constexpr (std::derived_from<L, Encoder>) kind.encode = L::encode;
    return kind;
  }

  // No workspace asks a layer for derivatives, or for units in the lanes, if it has none.
  template <class L, class Pass>
  static constexpr bool serves = (Pass::Jet::size == 1 || CarriesDerivatives<L>) &&
                                 (!IsUnits<decltype(Pass::width)> || takes_units<L>);

  template <class L, class Pass>
  static void forward_of([[maybe_unused]] const Pass& pass) {
    if constexpr (serves<L, Pass>) L::forward(pass);
  }
  template <class L, class Pass, class Sink>
  static void backward_of([[maybe_unused]] const Pass& pass, [[maybe_unused]] const Sink& sink) {
    if constexpr (serves<L, Pass>) L::backward(pass, sink);
  }

  static constexpr Kind kinds[] = {kind_of<Layers>()...};
  template <class Pass>
  static constexpr void (*forward[sizeof...(Layers)])(const Pass&) = {forward_of<Layers, Pass>...};
  template <class Pass, class Sink>
  static constexpr void (*backward[sizeof...(Layers)])(const Pass&, const Sink&) = {
      backward_of<Layers, Pass, Sink>...};
};

using BuiltInLayers =
    LayerTable<Dense<Dynamic>, Dense<Dynamic, Tanh>, Dense<Dynamic, Relu>, Dense<Dynamic, Sigmoid>,
               Dense<Dynamic, Softplus>, Dense<Dynamic, Silu>, Rnn<Dynamic>, Gru<Dynamic>,
               Lstm<Dynamic>, LayerNorm, Residual<AnyLayer>, Branch<Dynamic, Dynamic, AnyLayer>,
               AnyEmbedding, AnyPeriodic>;

template <class Pass>
MANYNETS_INLINE void AnyLayer::forward(const Pass& pass) {
  BuiltInLayers::forward<Pass>[pass.shape->code.row](pass);
}

template <class Pass, class Sink>
MANYNETS_INLINE void AnyLayer::backward(const Pass& pass, const Sink& sink) {
  BuiltInLayers::backward<Pass, Sink>[pass.shape->code.row](pass, sink);
}

}  // namespace manynets::inline MANYNETS_ISA::detail

// What a layer is, and what it is handed.
#pragma once

#include <manynets/core/choice.hpp>
#include <manynets/kernels/sinks.hpp>
#include <manynets/kernels/unit_products.hpp>
#include <manynets/nn/architecture.hpp>
#include <manynets/nn/generator_jet.hpp>

namespace manynets::inline MANYNETS_ISA {

/// One layer's view of one forward and backward pass.
///
/// Values are packs. A weight is a pack when the lanes are models and a plain number when they are
/// samples; it converts to a pack either way, so a layer need not know which. Buffers have a row
/// for each sample of each time step, step by step. Sizes convert to `Index`, and are constants
/// where their type allows.
template <Real T, class W, class In, class Out, class J, class Samples = Index>
struct Pass {
  using Value = Pack<T>;
  using Weight = W;
  using Jet = J;

  In inputs;
  Out width;
  Index steps;
  Samples samples;
  const Weight* weights;  ///< the layer's tensors, one after another
  Index offset;           ///< of `weights` among the model's parameters, for the sink
  Value* x;               ///< rows by inputs; read only
  Value* y;               ///< rows by width; if the layer has state, step -1 holds the last output
  Value* memory;          ///< rows by (state - 1) widths, with a step -1 too
  Value* tape;            ///< `tape` widths for each row, for the layer's own use
  Value* dy;              ///< the loss's slopes by y, which the layer may overwrite
  Value* dx;              ///< takes the slopes by x; null in the first layer
  const LayerShape* shape = nullptr;

  Index directions = 0;  ///< of a generator
  detail::UnitScratch<T>* scratch = nullptr;

  Index rows() const { return steps * samples; }

  /// How many times the buffers hold those rows: once, and again for each derivative.
  Index planes() const {
    return J::size + (std::same_as<J, detail::GeneratorJet> ? directions : 0);
  }

  /// A block of the weights, or its transpose, as the second operand of `multiply`. With units in
  /// the lanes that may be a copy, which holds until the next call with the same `which`, 0 or 1.
  template <class B>
  MANYNETS_INLINE auto operand(const B& matrix, [[maybe_unused]] Index which = 0) const {
    if constexpr (detail::IsUnits<Out>) {
      return detail::unit_operand(matrix, *scratch, which);
    } else {
      return matrix;
    }
  }
};

/// A layer is a type with no data. Beside the members below it may declare
///   `int state`        how many vectors of its width it carries through time, its output first
///   `int tape`         how many vectors of its width it keeps for each row
///   `activation`       a name to record in files
///   `bool keeps_width` its width is its input's, so `Dynamic` stands for that
/// `backward` must finish reading the weights before it calls the sink, which may update them.
template <class L>
concept Layer = requires(Index size, const Pass<float, float, Index, Index, detail::Jet<>>& pass,
                         const detail::LaneSink<float>& sink) {
  { L::name } -> std::convertible_to<std::string_view>;
  { L::width } -> std::convertible_to<int>;
  { L::tensors(size, size) } -> std::same_as<std::vector<Tensor>>;
  L::forward(pass);
  L::backward(pass, sink);
};

namespace detail {

template <class L>
inline constexpr int state_of = 0;
template <class L>
  requires requires { L::state; }
inline constexpr int state_of<L> = L::state;

template <class L>
inline constexpr int tape_of = 0;
template <class L>
  requires requires { L::tape; }
inline constexpr int tape_of<L> = L::tape;

template <class L>
concept CarriesDerivatives = L::carries_derivatives;

template <class L>
concept KeepsWidth = L::keeps_width;

/// Its width follows from its input's, but is another.
template <class L>
concept DerivesWidth = requires { L::width_after(1); };

/// Only the first layer must do without `dx`. Ours can anywhere, so they skip it after frozen ones.
template <class L>
inline constexpr bool can_skip_dx = false;

/// Whether the layer's formulas also serve with its units in the lanes. Its sizes are then `Units`.
template <class L>
inline constexpr bool takes_units = false;

/// Asks a layer that holds others, or has settings, to complete its shape.
struct Nested {};

template <Layer L>
MANYNETS_NOINLINE LayerShape shape_of(Index inputs, Index width, Index offset) {
  require(!KeepsWidth<L> || inputs == width, text("the width of a ", L::name, " layer"), width,
          "must be that of its input, ", inputs);
  LayerShape layer{.kind = std::string(L::name),
                   .inputs = inputs,
                   .width = width,
                   .offset = offset,
                   .state = state_of<L> * width,
                   .tape = tape_of<L> * width,
                   .tensors = L::tensors(inputs, width)};
  if constexpr (requires { L::activation; }) layer.activation = L::activation;
  if constexpr (requires { L::nest(layer, Nested{}); }) L::nest(layer, Nested{});
  return layer;
}

/// y = f(z), in all the planes of a pass.
template <Activation F, class Pass>
MANYNETS_INLINE void activate_planes(const Pass& pass, const typename Pass::Value* z) {
  if constexpr (std::same_as<typename Pass::Jet, GeneratorJet>) {
    activate_generator<F>(z, pass.y, pass.rows() * pass.width, pass.directions);
  } else {
    activate<F, typename Pass::Jet>(z, pass.y, pass.rows() * pass.width);
  }
}

/// Turns the pass's slopes by y into those by z.
template <Activation F, class Pass>
MANYNETS_INLINE void activate_planes_backward(const Pass& pass, const typename Pass::Value* z) {
  if constexpr (std::same_as<typename Pass::Jet, GeneratorJet>) {
    activate_generator_backward<F>(z, pass.y, pass.dy, pass.rows() * pass.width, pass.directions);
  } else {
    activate_backward<F, typename Pass::Jet>(z, pass.y, pass.dy, pass.rows() * pass.width);
  }
}

/// PyTorch's default bound on initial weights.
inline double initial_bound(Index fan) { return 1 / std::sqrt(static_cast<double>(fan)); }

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

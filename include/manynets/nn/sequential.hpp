// The description of one network: its input width and its layers.
#pragma once

#include <manynets/core/float_mode.hpp>
#include <manynets/nn/layer.hpp>

#include <tuple>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

template <class L>
inline constexpr int declared_width = 1;  // spares a second error for what is no layer
template <Layer L>
inline constexpr int declared_width<L> = L::width;

template <class L>
constexpr int width_after(int inputs) {
  if constexpr (DerivesWidth<L>) {
    return inputs == Dynamic ? Dynamic : L::width_after(inputs);
  } else {
    return KeepsWidth<L> && declared_width<L> == Dynamic ? inputs : declared_width<L>;
  }
}

}  // namespace detail

/// Layers applied in order, such as `Sequential<14, Rnn<7>, Dense<1>>`. Any width may be `Dynamic`.
template <int Inputs, class... Layers>
struct Sequential {
  static_assert(sizeof...(Layers) > 0, "manynets: a net needs at least one layer");
  static_assert((Layer<Layers> && ...),
                "manynets: after its input width, Sequential takes only layers. An activation goes "
                "inside its layer: Dense<16, Tanh>");

  static constexpr int depth = sizeof...(Layers);

 private:
  static constexpr detail::Array<bool, depth> keeps{{detail::KeepsWidth<Layers>...}};

 public:
  static constexpr detail::Array<bool, depth> encoders{{detail::DerivesWidth<Layers>...}};

  /// The input's width, and then each layer's.
  static constexpr detail::Array<int, depth + 1> widths = [] {
    detail::Array<int, depth + 1> all{{Inputs}};
    int at = 0;
    ((all[at + 1] = detail::width_after<Layers>(all[at]), ++at), ...);
    for (int i = depth - 1; i >= 0; --i) {
      if (keeps[i] && all[i] == Dynamic) all[i] = all[i + 1];
    }
    return all;
  }();
  static constexpr int inputs = Inputs;
  static constexpr int outputs = widths[depth];
  static constexpr bool recurrent = ((detail::state_of<Layers> > 0) || ...);
  static constexpr bool dynamic = std::count(widths.items, widths.items + depth + 1, Dynamic) > 0;

  static_assert(std::all_of(widths.items, widths.items + depth + 1,
                            [](int w) { return w > 0 || w == Dynamic; }),
                "manynets: a width must be at least 1, or Dynamic");

  static_assert(
      [] {
        for (int i = 0; i < depth; ++i) {
          if (keeps[i] && widths[i] != widths[i + 1]) return false;
        }
        return true;
      }(),
      "manynets: a Residual must end at the width that it gets");

  static_assert(
      [] {
        for (int i = 0; i < depth; ++i) {
          if (encoders[i] && widths[i + 1] == Dynamic) return false;
        }
        return true;
      }(),
      "manynets: the width before an Embedding or a Periodic cannot be Dynamic: use runtime::Net");

  template <int I>
  using LayerAt = std::tuple_element_t<static_cast<std::size_t>(I), std::tuple<Layers...>>;

  /// The shape with the given widths, which must agree with the static ones.
  static Architecture architecture(const Widths& given) {
    using detail::require, detail::text;
    const detail::WorkingFloatMode mode;
    require(given.size() == depth + 1, "the number of widths", given.size(),
            "must be the input's and one for each layer, ", depth + 1, " in all");
    for (Index i = 0; i <= depth; ++i) {
      const std::string field = text("widths[", i, ']');
      Count(given[i]).checked(field, 1, detail::most_width);
      require(widths[i] == Dynamic || widths[i] == given[i], field, given[i],
              "the net's type fixes it at ", widths[i]);
    }
    Architecture shape;
    Index i = 0;
    ((append<Layers>(shape, given[i], given[i + 1]), ++i), ...);
    return shape;
  }

 private:
  template <class L>
  MANYNETS_NOINLINE static void append([[maybe_unused]] Architecture& shape,
                                       [[maybe_unused]] Index in, [[maybe_unused]] Index width) {
    if constexpr (Layer<L>) {
      detail::append(shape, detail::shape_of<L>(in, width, shape.parameters));
    }
  }
};

namespace detail {
template <int Inputs, class... Layers>
void take_net(Sequential<Inputs, Layers...>*);

/// The base of a net that is described at run time. `Outline` has one layer, which stands for each.
template <class Outline>
struct DescribedAs {
  friend Outline* outline_of(const DescribedAs* /*net*/) { return nullptr; }
};

template <class Net>
concept Described = requires(Net* net) { outline_of(net); };

template <class Net>
struct OutlineOf : std::type_identity<Net> {};
template <Described Net>
struct OutlineOf<Net> : std::remove_pointer<decltype(outline_of(static_cast<Net*>(nullptr)))> {};

/// What is known of a net at compile time.
template <class Net>
using Outline = typename OutlineOf<Net>::type;

/// Calls `body(std::true_type{})` for a recurrent net, and `body(std::false_type{})` for another.
template <class Net, class Body>
MANYNETS_INLINE void with_recurrence([[maybe_unused]] const Architecture& net, const Body& body) {
  if constexpr (Described<Net>) {
    if (net.state() == 0) return body(std::false_type{});
  }
  body(std::bool_constant<Outline<Net>::recurrent>{});
}

}  // namespace detail

/// A `Sequential`, or a `runtime::Net`.
template <class Net>
concept Network = requires(Net* net) { detail::take_net(net); } || detail::Described<Net>;

}  // namespace manynets::inline MANYNETS_ISA

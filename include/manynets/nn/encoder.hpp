// What `Embedding` and `Periodic` share. They move single numbers within a row, so they see a row
// as plain numbers. Whatever the lanes hold, unit u of a row then takes G neighbouring numbers from
// u G on: one for each model or sample that shares the row.
#pragma once

#include <manynets/nn/layer.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// G, for a layer whose width has this type.
template <Real T, class Width>
inline constexpr Index group_of = lanes<T>;
template <Real T, IsUnits Width>
inline constexpr Index group_of<T, Width> = Width::models;

/// A pass without the types of its sizes, so that its kernels are compiled once for all of those.
template <Real T>
struct PlainPass {
  template <class Pass>
  MANYNETS_INLINE explicit PlainPass(const Pass& pass)
      : shape(*pass.shape),
        rows(pass.rows()),
        all_rows(pass.planes() * rows),
        in(pass.inputs * lanes<T>),
        out(pass.width * lanes<T>),
        weights(reinterpret_cast<const T*>(pass.weights)),
        x(scalars(pass.x)),
        y(scalars(pass.y)),
        tape(scalars(pass.tape)),
        dy(scalars(pass.dy)),
        dx(scalars(pass.dx)) {}

  const LayerShape& shape;
  Index rows, all_rows;  // of values, and with the planes of derivatives
  Index in, out;         // the numbers from one row to the next
  const T *weights, *x;
  T *y, *tape, *dy, *dx;

  /// Copies `count` numbers of each row of x, from `from` on, to y from `to` on.
  void pass_on(Index from, Index to, Index count) const {
    for (Index row = 0; row < all_rows; ++row)
      std::copy_n(x + row * in + from, count, y + row * out + to);
  }

  /// Its transpose.
  void pass_back(Index from, Index to, Index count) const {
    for (Index row = 0; dx && row < all_rows; ++row)
      std::copy_n(dy + row * out + to, count, dx + row * in + from);
  }
};

/// The base of both layers. Their shape is completed by `encode(shape, encoding)`.
struct Encoder {
  static constexpr int width = Dynamic;
  static constexpr bool carries_derivatives = true;

  static std::vector<Tensor> tensors(Index /*inputs*/, Index /*outputs*/) { return {}; }
};

template <std::derived_from<Encoder> L>
inline constexpr bool can_skip_dx<L> = true;
template <std::derived_from<Encoder> L>
inline constexpr bool takes_units<L> = true;

}  // namespace manynets::inline MANYNETS_ISA::detail

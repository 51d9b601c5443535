// The gated recurrent unit.
#pragma once

#include <manynets/nn/recurrence.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// One unit's formulas.
struct GruCell {
  /// r or z, from its two sums.
  template <class P>
  MANYNETS_FORMULA static P open(P a, P b) {
    return gate(a + b);
  }

  /// Returns h(t). `n` comes as a_n.
  template <class P>
  MANYNETS_FORMULA static P output(P r, P z, P& n, P b_n, P h_before) {
    const P candidate = n = tanh(fma(r, b_n, n));
    return fma(z, h_before - candidate, candidate);
  }

  /// Each of the four gives way to the slope by its sum. z dh also flows straight to h(t - 1).
  template <class P>
  MANYNETS_FORMULA static void backward(P& r, P& z, P& n, P& b_n, P h_before, P dh) {
    const P reset = r, update = z, candidate = n;
    const P dn = dh * (1 - update) * slope_at<Tanh>(candidate);
    r = dn * b_n * slope_at<Sigmoid>(reset);
    z = dh * (h_before - candidate) * slope_at<Sigmoid>(update);
    n = dn;
    b_n = dn * reset;
  }
};

}  // namespace detail

/// As `torch.nn.GRU`. With a = W_ih x + b_ih and b = W_hh h(t - 1) + b_hh, in the order r, z, n:
///   r = sigmoid(a_r + b_r),  z = sigmoid(a_z + b_z),  n = tanh(a_n + r b_n)
///   h(t) = n + z (h(t - 1) - n)
template <int Width>
struct Gru {
  static constexpr std::string_view name = "gru";
  static constexpr int width = Width;
  static constexpr int state = 1;
  static constexpr int tape = 6;  // a, which the gates replace, and b

  static std::vector<Tensor> tensors(Index inputs, Index outputs) {
    return detail::recurrent_tensors(3, inputs, outputs, 2);
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    const detail::Recurrence<3, Pass> net{pass};
    const Index w = pass.width;
    const auto a = on_tape(net, 0), b = on_tape(net, 1);
    const auto h = net.by_unit(pass.y);
    const auto from_input = net.input_projection();
    const auto project_state = net.state_projection();

    for (Index t = 0; t < pass.steps; ++t) {
      const auto input = from_input(t);
      multiply(net.at(a, t), input.a, input.b, input.start);
      project_state(net.at(b, t), t, net.bias_row(1));
      for (Index row = t * pass.samples; row < (t + 1) * pass.samples; ++row) {
        for (Index j = 0; j < 2 * w; ++j) a(row, j) = Cell::open(a(row, j), b(row, j));
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < w; ++j) {
          h(row, j) = Cell::output(a(row, j), a(row, w + j), a(row, 2 * w + j), b(row, 2 * w + j),
                                   h(row - pass.samples, j));
        }
      }
    }
  }

  /// The tape gives way to the slopes by a and b.
  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    using P = typename Pass::Value;
    const detail::Recurrence<3, Pass> net{pass};
    const Index w = pass.width;
    const auto a = on_tape(net, 0), b = on_tape(net, 1);
    const auto h = net.by_unit(pass.y);
    const auto dh = net.by_unit(pass.dy);

    net.back_through_time(b, [&](Index t) MANYNETS_LAMBDA {
      for (Index row = t * pass.samples; row < (t + 1) * pass.samples; ++row) {
        const Index before = row - pass.samples;
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < w; ++j) {
          P r = a(row, j), z = a(row, w + j);
          const P slope = dh(row, j), kept = z;
          Cell::backward(r, z, a(row, 2 * w + j), b(row, 2 * w + j), h(before, j), slope);
          a(row, j) = b(row, j) = r;
          a(row, w + j) = b(row, w + j) = z;
          if (t > 0) dh(before, j) = fma(slope, kept, dh(before, j));
        }
      }
    });
    net.finish(a, b, sink);
    sink.sum(pass.offset + net.bias(1), b);
  }

 private:
  using Cell = detail::GruCell;

  template <class Pass>
  MANYNETS_INLINE static auto on_tape(const detail::Recurrence<3, Pass>& net, Index which) {
    const Index rows = net.pass.rows();
    return block(net.pass.tape + which * rows * net.units(), rows, net.units());
  }
};

namespace detail {
template <int Width>
inline constexpr bool can_skip_dx<Gru<Width>> = true;
template <int Width>
inline constexpr bool takes_units<Gru<Width>> = true;
}  // namespace detail

}  // namespace manynets::inline MANYNETS_ISA

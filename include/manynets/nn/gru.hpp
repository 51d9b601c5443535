// The gated recurrent unit.
#pragma once

#include <manynets/nn/recurrence.hpp>

namespace manynets::inline MANYNETS_ISA {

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
    using P = typename Pass::Value;
    const detail::Recurrence<3, Pass> net{pass};
    const Index w = pass.width;
    const auto [a, b] = on_tape(net);
    const auto h = net.by_unit(pass.y);

    for (Index t = 0; t < pass.steps; ++t) {
      const auto input = net.from_input(t);
      multiply(net.at(a, t), input.a, input.b, input.start);
      net.project_state(net.at(b, t), t, net.bias_row(1));
      for (Index row = t * pass.samples; row < (t + 1) * pass.samples; ++row) {
        for (Index j = 0; j < 2 * w; ++j) a(row, j) = detail::gate(a(row, j) + b(row, j));
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < w; ++j) {
          const P r = a(row, j), z = a(row, w + j);
          const P n = a(row, 2 * w + j) = tanh(fma(r, b(row, 2 * w + j), a(row, 2 * w + j)));
          h(row, j) = fma(z, h(row - pass.samples, j) - n, n);
        }
      }
    }
  }

  /// The tape gives way to the slopes by a and b.
  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    using P = typename Pass::Value;
    using detail::slope_at;
    const detail::Recurrence<3, Pass> net{pass};
    const Index w = pass.width;
    const auto [a, b] = on_tape(net);
    const auto h = net.by_unit(pass.y);
    const auto dh = net.by_unit(pass.dy);

    for (Index t = pass.steps - 1; t >= 0; --t) {
      for (Index row = t * pass.samples; row < (t + 1) * pass.samples; ++row) {
        const Index before = row - pass.samples;
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < w; ++j) {
          const P r = a(row, j), z = a(row, w + j), n = a(row, 2 * w + j);
          const P slope = dh(row, j);
          const P dn = slope * (1 - z) * slope_at<Tanh>(n);
          a(row, j) = b(row, j) = dn * b(row, 2 * w + j) * slope_at<Sigmoid>(r);
          a(row, w + j) = b(row, w + j) = slope * (h(before, j) - n) * slope_at<Sigmoid>(z);
          a(row, 2 * w + j) = dn;
          b(row, 2 * w + j) = dn * r;
          if (t > 0) dh(before, j) = fma(slope, z, dh(before, j));
        }
      }
      net.flow_back(b, t);
    }
    net.finish(a, b, sink);
    sink.sum(pass.offset + net.bias(1), b);
  }

 private:
  template <class Pass>
  MANYNETS_INLINE static auto on_tape(const detail::Recurrence<3, Pass>& net) {
    const auto a = block(net.pass.tape, net.pass.rows(), net.units());
    return std::pair{a, a.slice(a.rows, a.rows)};
  }
};

}  // namespace manynets::inline MANYNETS_ISA

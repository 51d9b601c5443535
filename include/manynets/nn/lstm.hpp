// The long short-term memory layer.
#pragma once

#include <manynets/nn/recurrence.hpp>

namespace manynets::inline MANYNETS_ISA {

/// As `torch.nn.LSTM` with one bias. With gates i, f, g, o in that order:
///   c(t) = f c(t - 1) + i g,   h(t) = o tanh(c(t))
/// Its state is h and then c.
template <int Width>
struct Lstm {
  static constexpr std::string_view name = "lstm";
  static constexpr int width = Width;
  static constexpr int state = 2;
  static constexpr int tape = 6;  // the gates, room to stagger their rows, and tanh(c)

  static std::vector<Tensor> tensors(Index inputs, Index outputs) {
    return detail::recurrent_tensors(4, inputs, outputs, 1);
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    using P = typename Pass::Value;
    const detail::Recurrence<4, Pass> net{pass};
    const Index n = pass.width;
    const auto [gates, squashed] = on_tape(net);
    const auto c = net.by_unit(pass.memory);
    const auto h = net.by_unit(pass.y);

    for (Index t = 0; t < pass.steps; ++t) {
      net.project_state(net.at(gates, t), t, net.from_input(t));
      for (Index row = t * pass.samples; row < (t + 1) * pass.samples; ++row) {
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < n; ++j) {
          P* gate = &gates(row, j);
          const P i = gate[0] = detail::gate(gate[0]);
          const P f = gate[n] = detail::gate(gate[n]);
          const P g = gate[2 * n] = tanh(gate[2 * n]);
          c(row, j) = fma(f, c(row - pass.samples, j), i * g);
        }
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < n; ++j) {
          const P o = gates(row, 3 * n + j) = detail::gate(gates(row, 3 * n + j));
          h(row, j) = o * (squashed(row, j) = tanh(c(row, j)));
        }
      }
    }
  }

  /// Each gate gives way to the slope by its sum, and tanh(c) to the slope by c(t - 1).
  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    using P = typename Pass::Value;
    using detail::slope_at;
    const detail::Recurrence<4, Pass> net{pass};
    const Index n = pass.width;
    const auto [gates, squashed] = on_tape(net);
    const auto c = net.by_unit(pass.memory);
    const auto dh = net.by_unit(pass.dy);

    for (Index t = pass.steps - 1; t >= 0; --t) {
      for (Index row = t * pass.samples; row < (t + 1) * pass.samples; ++row) {
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < n; ++j) {
          P* gate = &gates(row, j);
          const P i = gate[0], f = gate[n], g = gate[2 * n], o = gate[3 * n];
          const P from_later = t + 1 < pass.steps ? squashed(row + pass.samples, j) : P(0);
          const P dc = fma(dh(row, j) * o, slope_at<Tanh>(squashed(row, j)), from_later);
          gate[3 * n] = dh(row, j) * squashed(row, j) * slope_at<Sigmoid>(o);
          gate[2 * n] = dc * i * slope_at<Tanh>(g);
          gate[n] = dc * c(row - pass.samples, j) * slope_at<Sigmoid>(f);
          gate[0] = dc * g * slope_at<Sigmoid>(i);
          squashed(row, j) = dc * f;
        }
      }
      net.flow_back(gates, t);
    }
    net.finish(gates, gates, sink);
  }

 private:
  /// The gates, and tanh(c). Each row of gates has a spare pack, as rows a power of two apart
  /// compete for the same cache sets.
  template <class Pass>
  MANYNETS_INLINE static auto on_tape(const detail::Recurrence<4, Pass>& net) {
    const Pass& pass = net.pass;
    return std::pair{block(pass.tape, pass.rows(), net.units(), detail::plus<1>(net.units())),
                     net.by_unit(pass.tape + (tape - 1) * pass.width * pass.rows())};
  }
};

}  // namespace manynets::inline MANYNETS_ISA

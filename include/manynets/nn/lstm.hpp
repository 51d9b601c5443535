// The long short-term memory layer.
#pragma once

#include <manynets/nn/recurrence.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// One unit's formulas. Forward, each gate's sum gives way to its value.
struct LstmCell {
  /// Returns c(t).
  template <class P>
  MANYNETS_FORMULA static P remember(P& i, P& f, P& g, P c_before) {
    const P input = gate(i), forget = gate(f), candidate = tanh(g);
    i = input, f = forget, g = candidate;
    return fma(forget, c_before, input * candidate);
  }

  template <class P>
  MANYNETS_FORMULA static P squash(P c) {
    return tanh(c);
  }

  /// Returns h(t).
  template <class P>
  MANYNETS_FORMULA static P output(P& o, P c, P& squashed) {
    const P open = o = gate(o);
    return open * (squashed = squash(c));
  }

  /// Each gate gives way to the slope by its sum. `from_later` is what this returned for the next
  /// step: the slope by the c before that.
  template <class P>
  MANYNETS_FORMULA static P backward(P& i, P& f, P& g, P& o, P c_before, P squashed, P dh,
                                     P from_later) {
    const P input = i, forget = f, candidate = g, open = o;
    const P dc = fma(dh * open, slope_at<Tanh>(squashed), from_later);
    o = dh * squashed * slope_at<Sigmoid>(open);
    g = dc * input * slope_at<Tanh>(candidate);
    f = dc * c_before * slope_at<Sigmoid>(forget);
    i = dc * candidate * slope_at<Sigmoid>(input);
    return dc * forget;
  }
};

}  // namespace detail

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
    const auto gates = gates_of(net);
    const auto squashed = squashed_of(net);
    const auto c = net.by_unit(pass.memory);
    const auto h = net.by_unit(pass.y);
    const auto from_input = net.input_projection();
    const auto project_state = net.state_projection();

    for (Index t = 0; t < pass.steps; ++t) {
      project_state(net.at(gates, t), t, from_input(t));
      for (Index row = t * pass.samples; row < (t + 1) * pass.samples; ++row) {
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < n; ++j) {
          P* gate = &gates(row, j);
          c(row, j) = Cell::remember(gate[0], gate[n], gate[2 * n], c(row - pass.samples, j));
        }
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < n; ++j) {
          h(row, j) = Cell::output(gates(row, 3 * n + j), c(row, j), squashed(row, j));
        }
      }
    }
  }

  /// Each gate gives way to the slope by its sum, and tanh(c) to the slope by c(t - 1).
  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    using P = typename Pass::Value;
    const detail::Recurrence<4, Pass> net{pass};
    const Index n = pass.width;
    const auto gates = gates_of(net);
    const auto squashed = squashed_of(net);
    const auto c = net.by_unit(pass.memory);
    const auto dh = net.by_unit(pass.dy);

    net.back_through_time(gates, [&](Index t) MANYNETS_LAMBDA {
      for (Index row = t * pass.samples; row < (t + 1) * pass.samples; ++row) {
        MANYNETS_KEEP_LOOP
        for (Index j = 0; j < n; ++j) {
          P* gate = &gates(row, j);
          const P from_later = t + 1 < pass.steps ? squashed(row + pass.samples, j) : P(0);
          squashed(row, j) =
              Cell::backward(gate[0], gate[n], gate[2 * n], gate[3 * n], c(row - pass.samples, j),
                             squashed(row, j), dh(row, j), from_later);
        }
      }
    });
    net.finish(gates, gates, sink);
  }

 private:
  using Cell = detail::LstmCell;

  /// Each row has a spare pack, as rows a power of two apart compete for the same cache sets.
  template <class Pass>
  MANYNETS_INLINE static auto gates_of(const detail::Recurrence<4, Pass>& net) {
    return block(net.pass.tape, net.pass.rows(), net.units(), detail::plus<1>(net.units()));
  }

  /// tanh(c).
  template <class Pass>
  MANYNETS_INLINE static auto squashed_of(const detail::Recurrence<4, Pass>& net) {
    return net.by_unit(net.pass.tape + (tape - 1) * net.pass.width * net.pass.rows());
  }
};

namespace detail {
template <int Width>
inline constexpr bool can_skip_dx<Lstm<Width>> = true;
template <int Width>
inline constexpr bool takes_units<Lstm<Width>> = true;
}  // namespace detail

}  // namespace manynets::inline MANYNETS_ISA

// The plain recurrent layer.
#pragma once

#include <manynets/nn/recurrence.hpp>

namespace manynets::inline MANYNETS_ISA {

/// h(t) = tanh(W_ih x(t) + W_hh h(t - 1) + b), as `torch.nn.RNN` with one bias.
template <int Width>
struct Rnn {
  static constexpr std::string_view name = "rnn";
  static constexpr int width = Width;
  static constexpr int state = 1;

  static std::vector<Tensor> tensors(Index inputs, Index outputs) {
    return detail::recurrent_tensors(1, inputs, outputs, 1);
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    const detail::Recurrence<1, Pass> net{pass};
    const auto h = net.by_unit(pass.y);
    const auto from_input = net.input_projection();
    const auto project_state = net.state_projection();
    for (Index t = 0; t < pass.steps; ++t) {
      const auto now = net.at(h, t);
      project_state(now, t, from_input(t));
      detail::activate<Tanh, detail::Jet<>>(now.data, now.data, now.rows * pass.width);
    }
  }

  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    const detail::Recurrence<1, Pass> net{pass};
    const auto slopes = net.by_unit(pass.dy);
    net.back_through_time(slopes, [&](Index t) MANYNETS_LAMBDA {
      const auto h = net.at(net.by_unit(pass.y), t);
      detail::activate_backward<Tanh, detail::Jet<>>(h.data, h.data, net.at(slopes, t).data,
                                                     h.rows * pass.width);
    });
    net.finish(slopes, slopes, sink);
  }
};

namespace detail {
template <int Width>
inline constexpr bool can_skip_dx<Rnn<Width>> = true;
template <int Width>
inline constexpr bool takes_units<Rnn<Width>> = true;
}  // namespace detail

}  // namespace manynets::inline MANYNETS_ISA

// Stochastic gradient descent with momentum, as in PyTorch.
#pragma once

#include <manynets/optim/optimizer.hpp>

namespace manynets::inline MANYNETS_ISA {

/// b = momentum b + g + weight_decay w,  w -= rate b.
struct Sgd {
  PerModel learning_rate = 1e-3;
  PerModel momentum = 0;
  PerModel weight_decay = 0;

  static constexpr std::string_view name = "Sgd";
  static constexpr std::array<std::string_view, 1> moments{"momentum_buffer"};
  static std::vector<Setting<Sgd>> settings() {
    return {
        {"learning_rate", &Sgd::learning_rate, range::non_negative, "the size of a step"},
        {"momentum", &Sgd::momentum, range::below_one, "the share of the last step that is kept"},
        {"weight_decay", &Sgd::weight_decay, range::non_negative,
         "adds this times a weight to its gradient"}};
  }

  std::array<double, 3> constants(Index k) const {
    return {learning_rate[k], momentum[k], weight_decay[k]};
  }

  template <class P>
  MANYNETS_ANYWHERE static auto rule(const std::array<P, 3>& c, P /*step*/, P rate_factor) {
    return [stride = -(c[0] * rate_factor), keep = c[1], decay = c[2]](
               P& weight, P gradient, std::array<P, 1>& state) MANYNETS_LAMBDA {
      // Adding 0 turns -0 into +0: a padded batch may change the sign of a zero gradient.
      state[0] = fma(state[0], keep, fma(weight, decay, gradient + 0));
      weight = fma(state[0], stride, weight);
    };
  }

  template <class P>
  static auto step_size(const std::array<P, 3>& c, P /*step*/, P rate_factor) {
    const P size = c[0] * rate_factor / max(1e-7, 1 - c[1]);
    return [size](const std::array<P, 1>& /*state*/) MANYNETS_LAMBDA { return size; };
  }
};

}  // namespace manynets::inline MANYNETS_ISA

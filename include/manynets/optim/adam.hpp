// Adam and AdamW, as in PyTorch.
#pragma once

#include <manynets/optim/optimizer.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline constexpr std::array<std::string_view, 2> adam_moments{"exp_avg", "exp_avg_sq"};

template <class O>
std::vector<Setting<O>> adam_settings() {
  return {{"learning_rate", &O::learning_rate, range::non_negative, "the size of a step"},
          {"beta1", &O::beta1, range::below_one, "the decay of the gradient's running mean"},
          {"beta2", &O::beta2, range::below_one, "the decay of its square's running mean"},
          {"epsilon", &O::epsilon, range::positive, "is added to the root of that mean"}};
}

struct AdamConstant {
  enum : std::uint8_t {
    rate,
    beta1,
    gain1,
    beta2,
    gain2,
    log_beta1,
    log_beta2,
    epsilon,
    decay,
    count
  };
};
template <class Number>
using AdamConstants = std::array<Number, AdamConstant::count>;

template <class O>
AdamConstants<double> adam_constants(const O& o, Index k, double decay) {
  const auto log_of = [](double beta) { return std::log(std::max(beta, 1e-300)); };
  return {o.learning_rate[k], o.beta1[k],         1 - o.beta1[k], o.beta2[k], 1 - o.beta2[k],
          log_of(o.beta1[k]), log_of(o.beta2[k]), o.epsilon[k],   decay};
}

/// m = beta1 m + (1 - beta1) g,  v = beta2 v + (1 - beta2) g^2,
/// w -= rate / (1 - beta1^t) m / (sqrt(v / (1 - beta2^t)) + epsilon)
template <Real T>
class AdamRule {
  using P = Pack<T>;
  using C = AdamConstant;

 public:
  MANYNETS_ANYWHERE AdamRule(const AdamConstants<P>& c, P step, P rate_factor)
      : beta1_(c[C::beta1]),
        gain1_(c[C::gain1]),
        beta2_(c[C::beta2]),
        gain2_(c[C::gain2]),
        move_(move(c, step, rate_factor)) {}

  MANYNETS_FORMULA void operator()(P& weight, P gradient, std::array<P, 2>& moments) const {
    // The least normal number keeps v from zero, where its root's estimate is infinite.
    constexpr T least = std::numeric_limits<T>::min();
    auto& [m, v] = moments;
    m = fma(gradient, gain1_, m * beta1_);
    v = fma(gradient * gain2_, gradient, fma(v, beta2_, least));
    weight = move_(m, v, weight);
  }

  /// rate / (sqrt(v / (1 - beta2^t)) + epsilon): a steady gradient of -1 gives m = beta1^t - 1.
  static auto step_size(const AdamConstants<P>& c, P step, P rate_factor) {
    return [move = move(c, step, rate_factor), m = short_expm1(step * c[C::log_beta1])](
               const std::array<P, 2>& moments) MANYNETS_LAMBDA { return move(m, moments[1], 0); };
  }

 private:
  // 1 - beta^t = -expm1(t ln beta), which does not cancel, and needs no state but t.
  MANYNETS_ANYWHERE static OverRoot<T> move(const AdamConstants<P>& c, P step, P rate_factor) {
    const P root = sqrt(-short_expm1(step * c[C::log_beta2]));
    return {c[C::rate] * rate_factor / short_expm1(step * c[C::log_beta1]) * root,
            c[C::epsilon] * root};
  }

  P beta1_, gain1_, beta2_, gain2_;
  OverRoot<T> move_;
};

}  // namespace detail

struct Adam {
  PerModel learning_rate = 1e-3;
  PerModel beta1 = 0.9;
  PerModel beta2 = 0.999;
  PerModel epsilon = 1e-8;

  static constexpr std::string_view name = "Adam";
  static constexpr auto moments = detail::adam_moments;
  static std::vector<Setting<Adam>> settings() { return detail::adam_settings<Adam>(); }

  detail::AdamConstants<double> constants(Index k) const {
    return detail::adam_constants(*this, k, 0);
  }

  template <Real T>
  MANYNETS_ANYWHERE static auto rule(const detail::AdamConstants<Pack<T>>& constants, Pack<T> step,
                                     Pack<T> rate_factor) {
    return detail::AdamRule<T>(constants, step, rate_factor);
  }

  template <Real T>
  static auto step_size(const detail::AdamConstants<Pack<T>>& constants, Pack<T> step,
                        Pack<T> rate_factor) {
    return detail::AdamRule<T>::step_size(constants, step, rate_factor);
  }

  /// A steady gradient's step is the rate, and a sudden one's 3.2 times that at the usual betas.
  template <class P>
  static P longest_step(const detail::AdamConstants<P>& constants, P rate_factor) {
    return constants[detail::AdamConstant::rate] * rate_factor * 4;
  }
};

/// Adam, after shrinking every weight by the factor 1 - rate * weight_decay.
struct AdamW {
  PerModel learning_rate = 1e-3;
  PerModel beta1 = 0.9;
  PerModel beta2 = 0.999;
  PerModel epsilon = 1e-8;
  PerModel weight_decay = 0.01;

  static constexpr std::string_view name = "AdamW";
  static constexpr auto moments = detail::adam_moments;
  static std::vector<Setting<AdamW>> settings() {
    auto list = detail::adam_settings<AdamW>();
    list.push_back({"weight_decay", &AdamW::weight_decay, range::non_negative,
                    "each step shrinks the weights by the rate times this"});
    return list;
  }

  detail::AdamConstants<double> constants(Index k) const {
    return detail::adam_constants(*this, k, learning_rate[k] * weight_decay[k]);
  }

  template <Real T>
  MANYNETS_ANYWHERE static auto rule(const detail::AdamConstants<Pack<T>>& constants, Pack<T> step,
                                     Pack<T> rate_factor) {
    using P = Pack<T>;
    return [adam = Adam::rule(constants, step, rate_factor),
            decay = -(constants[detail::AdamConstant::decay] * rate_factor)](
               P& weight, P gradient, std::array<P, 2>& state) MANYNETS_LAMBDA {
      weight = fma(weight, decay, weight);
      adam(weight, gradient, state);
    };
  }

  template <Real T>
  static auto step_size(const detail::AdamConstants<Pack<T>>& constants, Pack<T> step,
                        Pack<T> rate_factor) {
    return Adam::step_size(constants, step, rate_factor);
  }

  template <class P>
  static P longest_step(const detail::AdamConstants<P>& constants, P rate_factor) {
    return Adam::longest_step(constants, rate_factor);
  }
};

}  // namespace manynets::inline MANYNETS_ISA

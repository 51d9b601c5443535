// What an optimizer is: a struct of settings, and a rule for one parameter. Its state is the
// trainer's.
#pragma once

#include <manynets/core/choice.hpp>
#include <manynets/core/option.hpp>
#include <manynets/simd/math.hpp>

#include <array>
#include <string_view>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

template <class O>
inline constexpr std::size_t constant_count =
    std::tuple_size_v<decltype(std::declval<const O&>().constants(0))>;

template <class O, class P>
using Constants = std::array<P, constant_count<O>>;

template <class O, class P>
using Moments = std::array<P, O::moments.size()>;

template <class O>
concept HasStepSize = requires(const Constants<O, Pack<float>>& constants, Pack<float> x,
                               const Moments<O, Pack<float>>& moments) {
  { O::step_size(constants, x, x)(moments) } -> std::convertible_to<Pack<float>>;
};

}  // namespace detail

/// `moments` names the numbers kept for each parameter, which start at zero.
/// `settings()` lists the `PerModel` fields.
/// `constants(k)` is an array of the doubles that the rule needs for the model at position k.
/// `rule(constants, step, rate_factor)` gets those as packs, with each model's step number (from 1)
/// and its schedule's factor, and returns a function `(weight&, gradient, moments&)`.
/// Penalties also need `step_size`, with the same arguments. It returns a function of the updated
/// moments: how far a step moves the weight for each unit of a steady gradient. One whose steps
/// are bounded may say so with `longest_step(constants, rate_factor)`.
template <class O>
concept Optimizer =
    (detail::Choice<O> && requires(O optimizer) { optimizer.setting(""); }) ||
    requires(const O& optimizer, Pack<float> x, const detail::Constants<O, Pack<float>>& constants,
             detail::Moments<O, Pack<float>>& moments) {
      { O::name } -> std::convertible_to<std::string_view>;
      { *O::settings().begin() } -> std::convertible_to<Setting<O>>;
      O::rule(constants, x, x)(x, x, moments);
    };

}  // namespace manynets::inline MANYNETS_ISA

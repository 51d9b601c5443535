// What the library knows of a loss's meaning: how it changes with the unit of its targets, and
// whether its outputs have an order.
#pragma once

#include <manynets/core/choice.hpp>
#include <manynets/loss/counts.hpp>
#include <manynets/loss/regression.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Losses whose value on scaled targets gives that on the user's own.
template <class L>
concept ScaleFree = std::same_as<L, Mse> || std::same_as<L, Mae> || std::same_as<L, Quantile> ||
                    std::same_as<L, GaussianLikelihood>;

/// A loss that was stated at run time, and that finds these things out by trying its formula.
template <class L>
concept FindsItsUnits = requires(const L& loss) { loss.formula->gain(1.0); };

/// Whether `Standardize::Auto` may scale this loss's outputs.
template <class L>
inline constexpr bool has_known_units =
    ScaleFree<L> || std::same_as<L, Huber> || OfCounts<L> || FindsItsUnits<L>;

/// The share of the targets, at either end, that could be of any size without moving the best fit
/// far.
template <class L>
double ignored_share(const L& loss) {
  return as_chosen(loss, []<class Own>([[maybe_unused]] const Own& own) {
    double share = std::same_as<Own, Mae> || std::same_as<Own, Huber> ? 0.5 : 0;
    if constexpr (FindsItsUnits<Own>) share = own.formula->ignored_share;
    if constexpr (std::same_as<Own, Quantile>) {
      share = 0.5;
      for (const double level : own.levels) share = std::min({share, level, 1 - level});
    }
    return share;
  });
}

/// How a loss stays in the user's units while the net works on targets divided by one number.
struct LossUnits {
  // A scale-free loss is scored in the net's units, and its mean is converted.
  double factor = 1, shift = 0;
  // Any other is scored on the user's own numbers. Its gradient is then multiplied by this.
  double gain = 0;

  constexpr double convert(double loss) const { return loss * factor + shift; }
};

template <class L>
LossUnits loss_units([[maybe_unused]] const L& loss, [[maybe_unused]] double divisor) {
  if constexpr (std::same_as<L, Mse>) {
    return {.factor = divisor * divisor};
  } else if constexpr (std::same_as<L, GaussianLikelihood>) {
    return {.shift = std::log(divisor)};
  } else if constexpr (ScaleFree<L>) {
    return {.factor = divisor};
  } else if constexpr (std::same_as<L, Huber>) {  // so that its slopes are of order 1
    return {.gain = 1 / (divisor * std::min(divisor, loss.delta))};
  } else if constexpr (FindsItsUnits<L>) {
    return {.gain = loss.formula->gain(divisor)};
  } else {
    return {.gain = 1};
  }
}

/// For each output, the rank from 1 of its level among one target's. Empty unless the loss has
/// several quantiles.
template <class L>
Buffer<std::int32_t> output_ranks(const L& loss, Index outputs) {
  Buffer<std::int32_t> ranks;
  as_chosen(loss, [&]<class Own>([[maybe_unused]] const Own& own) {
    if constexpr (std::same_as<Own, Quantile>) {
      const Index count = own.levels.size();
      for (Index o = 0; count > 1 && o < outputs; ++o) {
        const std::pair mine(own.levels[o % count], o % count);
        ranks.push_back(0);
        for (Index i = 0; i < count; ++i) ranks.back() += std::pair(own.levels[i], i) <= mine;
      }
    }
  });
  return ranks;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

// The built-in losses as text. Stores keep these names, so they never change.
#pragma once

#include <manynets/loss/classification.hpp>
#include <manynets/loss/regression.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <class L>
constexpr const char* loss_name() {
  return std::same_as<L, Mse>                  ? "Mse"
         : std::same_as<L, Mae>                ? "Mae"
         : std::same_as<L, Huber>              ? "Huber"
         : std::same_as<L, Quantile>           ? "Quantile"
         : std::same_as<L, GaussianLikelihood> ? "GaussianLikelihood"
         : std::same_as<L, BinaryCrossEntropy> ? "BinaryCrossEntropy"
         : Softmax<L>                          ? "SoftmaxCrossEntropy"
                                               : "the user's own";
}

/// Its name, and then its settings as `digits` writes them.
template <class L>
std::string describe_loss([[maybe_unused]] const L& loss,
                          [[maybe_unused]] std::string (*digits)(double)) {
  std::string words = loss_name<L>();
  if constexpr (std::same_as<L, Huber>) words += ' ' + digits(loss.delta);
  if constexpr (std::same_as<L, Quantile>) {
    for (const double level : loss.levels) words += ' ' + digits(level);
  }
  return words;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

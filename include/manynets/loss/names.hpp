// The table of the built-in losses, from which every language has them.
// Stores keep these names, so they never change.
#pragma once

#include <manynets/loss/classification.hpp>
#include <manynets/loss/counts.hpp>
#include <manynets/loss/regression.hpp>

#include <tuple>

namespace manynets::inline MANYNETS_ISA::detail {

template <class L>
struct NamedLoss {
  const char* name;
  const char* help;
};

inline constexpr std::tuple built_in_losses{
    NamedLoss<Mse>{"Mse", "The squared error."},
    NamedLoss<Mae>{"Mae", "The absolute error."},
    NamedLoss<Huber>{"Huber", "Half the squared error up to delta, and a straight line beyond."},
    NamedLoss<Quantile>{"Quantile",
                        "The pinball loss. The net has an output for each target and level."},
    NamedLoss<GaussianLikelihood>{
        "GaussianLikelihood",
        "The net has two outputs for each target: the mean, and the log of the variance."},
    NamedLoss<BinaryCrossEntropy>{"BinaryCrossEntropy",
                                  "The net has a logit for each target, which is from 0 to 1."},
    NamedLoss<SoftmaxCrossEntropy>{
        "SoftmaxCrossEntropy",
        "The net has a logit for each class. A sample's one target is its class."},
    NamedLoss<Poisson>{"Poisson", "For counts. The net gives the log of each target's mean."},
    NamedLoss<Tweedie>{
        "Tweedie", "For amounts that are often 0. The net gives the log of each target's mean."}};

template <class L>
inline constexpr bool is_built_in_loss = std::apply(
    []<class... Own>(NamedLoss<Own>...) { return (std::same_as<L, Own> || ...); }, built_in_losses);

template <class L>
constexpr const char* loss_name() {
  if constexpr (is_built_in_loss<L>) {
    return std::get<NamedLoss<L>>(built_in_losses).name;
  } else if constexpr (Softmax<L>) {
    return loss_name<SoftmaxCrossEntropy>();
  } else {
    return "the user's own";
  }
}

/// Its name, and then the numbers of its options as `digits` writes them.
template <class L>
std::string describe_loss([[maybe_unused]] const L& loss,
                          [[maybe_unused]] std::string (*digits)(double)) {
  std::string words = loss_name<L>();
  if constexpr (requires { loss.formula->name; }) words = loss.formula->name;
  if constexpr (is_built_in_loss<L>) {
    each_option<L>([&](const char* /*name*/, auto field, const auto&... /*rest*/) {
      for (const double x : Numbers{loss.*field}) words += ' ' + digits(x);
    });
  }
  return words;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

// Losses for targets that are labels. Both take logits, so the last layer has no activation.
#pragma once

#include <manynets/loss/loss.hpp>

namespace manynets::inline MANYNETS_ISA {

/// As `torch.nn.BCEWithLogitsLoss`. A target is a probability, usually 0 or 1.
struct BinaryCrossEntropy {
  bool accepts(double target, Index /*group*/) const { return target >= 0 && target <= 1; }

  template <class V>
  MANYNETS_FORMULA V operator()(const V& logit, const V& target) const {
    return softplus(logit) - logit * target;
  }
};

/// As `torch.nn.CrossEntropyLoss`. The net has an output for each class, and the one target column
/// holds the class, counted from 0.
struct SoftmaxCrossEntropy {
  constexpr Index group(Index outputs) const { return outputs; }

  bool accepts(double target, Index classes) const {
    return target >= 0 && target < static_cast<double>(classes) && target == std::floor(target);
  }

  template <class P>
  MANYNETS_ANYWHERE P score(std::span<const P> logits, P target, std::span<P> slopes) const {
    P largest = logits[0];
    for (const P& logit : logits) largest = max(largest, logit);
    P total = 0;
    for (std::size_t i = 0; i < logits.size(); ++i) total += slopes[i] = exp(logits[i] - largest);

    const P inverse = 1 / total;
    P chosen = 0;
    for (std::size_t i = 0; i < logits.size(); ++i) {
      const auto is_target = target == P(i);
      chosen = select(is_target, logits[i], chosen);
      slopes[i] = fma(slopes[i], inverse, select(is_target, -1, 0));
    }
    return log(total) + (largest - chosen);
  }
};

namespace detail {

/// For languages that count classes from 1.
struct SoftmaxFromOne : SoftmaxCrossEntropy {
  bool accepts(double target, Index classes) const {
    return SoftmaxCrossEntropy::accepts(target - 1, classes);
  }

  template <class P>
  P score(std::span<const P> logits, P target, std::span<P> slopes) const {
    return SoftmaxCrossEntropy::score(logits, target - 1, slopes);
  }
};

template <class L>
concept Softmax = std::same_as<L, SoftmaxCrossEntropy> || std::same_as<L, SoftmaxFromOne>;

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

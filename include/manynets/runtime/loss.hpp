// A built-in loss that is chosen at run time.
#pragma once

#include <manynets/loss/names.hpp>
#include <manynets/runtime/one_of.hpp>

namespace manynets::inline MANYNETS_ISA::runtime {

/// Made from a built-in loss, or from the text that `summary()` prints.
class Loss : public detail::OneOf<Mse, Mae, Huber, Quantile, GaussianLikelihood, BinaryCrossEntropy,
                                  SoftmaxCrossEntropy, detail::SoftmaxFromOne> {
 public:
  using OneOf::OneOf;
  explicit Loss(std::string_view summary) : Loss(detail::Words(summary)) {}

  /// Such as "Mse", "Huber 0.5" or "Quantile 0.1 0.5 0.9".
  std::string summary() const {
    return visit([](const auto& loss) { return detail::describe_loss(loss, detail::Words::of); });
  }

  // What makes it a `GroupLoss`.

  void check() const {
    visit([](const auto& loss) {
      if constexpr (requires { loss.check(); }) loss.check();
    });
  }

  Index group(Index outputs) const {
    return visit([=](const auto& loss) -> Index { return detail::group_size(loss, outputs); });
  }

  Scaling output_scaling(Index i, Scaling of_target) const {
    return visit([=](const auto& loss) { return detail::output_scaling(loss, i, of_target); });
  }

  template <Real T>
  MANYNETS_NOINLINE Pack<T> score(std::span<const Pack<T>> outputs, Pack<T> target,
                                  std::span<Pack<T>> slopes) const {
    return visit([&](const auto& loss) MANYNETS_LAMBDA {
      return detail::score(loss, outputs.data(), std::ssize(outputs), target, slopes.data());
    });
  }

 private:
  explicit Loss(detail::Words words)
      : OneOf(words, "the loss", []<class L>(const L&) { return detail::loss_name<L>(); }) {
    visit([&]<class L>(L& loss) {
      if (words.done()) return;
      if constexpr (std::same_as<L, Huber>) loss.delta = words.number("Huber.delta");
      if constexpr (std::same_as<L, Quantile>) {
        detail::Buffer<double> levels;
        while (!words.done()) levels.push_back(words.number("a level in Quantile.levels"));
        loss.levels = levels;
      }
    });
    detail::require(words.done(), "the rest of the loss", words.rest(),
                    "only Huber takes a number, and Quantile several");
    check();
  }
};

}  // namespace manynets::inline MANYNETS_ISA::runtime

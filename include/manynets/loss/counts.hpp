// Losses for targets that are at least 0, such as units sold. The net gives the logarithm of the
// mean, so the last layer has no activation.
#pragma once

#include <manynets/core/option.hpp>
#include <manynets/loss/loss.hpp>

namespace manynets::inline MANYNETS_ISA {

/// As `torch.nn.PoissonNLLLoss`: the negative log likelihood, less the part that the net cannot
/// change.
struct Poisson {
  bool accepts(double target, Index /*group*/) const { return target >= 0; }

  /// The targets stay as they are, and the output starts from the logarithm of their mean, or
  /// of 0.01 if they are all 0.
  Scaling output_scaling(Index /*i*/, Scaling of_target) const {
    return {std::log(of_target.offset > 0 ? of_target.offset : 0.01), 1};
  }

  template <class V>
  MANYNETS_FORMULA V operator()(const V& log_mean, const V& target) const {
    return exp(log_mean) - target * log_mean;
  }
};

/// The same for a variance that grows as the mean to this `power`, which suits amounts that are
/// often 0. It is half of scikit-learn's Tweedie deviance, less the part that the net cannot
/// change.
struct Tweedie {
  double power = 1.5;

  static void options(const auto& row) {
    row("power", &Tweedie::power, "the variance grows as the mean to this power, between 1 and 2",
        {.range = {1 + 0x1p-52, 2 - 0x1p-52, "must be above 1 and below 2"}});
  }
  void check() const { detail::check_settings(*this, "Tweedie", 0); }

  bool accepts(double target, Index group) const { return Poisson{}.accepts(target, group); }
  Scaling output_scaling(Index i, Scaling of_target) const {
    return Poisson{}.output_scaling(i, of_target);
  }

  template <class V>
  MANYNETS_FORMULA V operator()(const V& log_mean, const V& target) const {
    return exp(log_mean * (2 - power)) * (1 / (2 - power)) +
           target * exp(log_mean * (1 - power)) * (1 / (power - 1));
  }
};

namespace detail {

template <class L>
concept OfCounts = std::same_as<L, Poisson> || std::same_as<L, Tweedie>;

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

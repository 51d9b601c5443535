// Any loss behind virtual calls. Training asks it for facts, and a net that is chosen at run time
// is also scored through it, so that it is compiled once for all losses.
#pragma once

#include <manynets/engine/flaw.hpp>
#include <manynets/loss/classification.hpp>
#include <manynets/loss/units.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// For a net with a given number of outputs. It is a `GroupLoss`.
template <Real T>
class AnyLoss {
 public:
  Index outputs_per_target = 1;
  Flaw::Kind wrong_label = Flaw::none;  // or `none` if the loss takes no labels
  bool known_units = false;             // see `has_known_units`
  double ignored = 0;                   // see `ignored_share`
  Buffer<std::int32_t> ranks;           // see `output_ranks`

  virtual ~AnyLoss() = default;

  Index group(Index /*outputs*/) const { return outputs_per_target; }
  virtual Pack<T> score(std::span<const Pack<T>> outputs, Pack<T> target,
                        std::span<Pack<T>> slopes) const = 0;
  virtual bool is_label(double target) const = 0;
  virtual Scaling output_scaling(Index i, Scaling of_target) const = 0;
  virtual LossUnits units(double divisor) const = 0;
};

/// Borrows the loss.
template <class L, Real T>
class LossAs final : public AnyLoss<T> {
 public:
  const L& own;

  LossAs(const L& loss, Index outputs) : own(loss) {
    this->outputs_per_target = group_size(loss, outputs);
    this->wrong_label = !TakesLabels<L>                       ? Flaw::none
                        : Softmax<L>                          ? Flaw::class_label
                        : std::same_as<L, BinaryCrossEntropy> ? Flaw::probability
                        : OfCounts<L>                         ? Flaw::count
                                                              : Flaw::label;
    this->known_units = has_known_units<L>;
    this->ignored = ignored_share(loss);
    this->ranks = output_ranks(loss, outputs);
  }

  Pack<T> score(std::span<const Pack<T>> outputs, Pack<T> target,
                std::span<Pack<T>> slopes) const override {
    return detail::score(own, outputs.data(), std::ssize(outputs), target, slopes.data());
  }

  bool is_label([[maybe_unused]] double target) const override {
    if constexpr (TakesLabels<L>) {
      return own.accepts(target, this->outputs_per_target);
    } else {
      return false;
    }
  }

  Scaling output_scaling(Index i, Scaling of_target) const override {
    return detail::output_scaling(own, i, of_target);
  }
  LossUnits units(double divisor) const override { return loss_units(own, divisor); }
};

template <Real T, class L>
std::unique_ptr<AnyLoss<T>> any_loss(const L& loss, Index outputs) {
  if constexpr (Choice<L>) {
    return loss.visit([=](const auto& chosen) { return any_loss<T>(chosen, outputs); });
  } else {
    return std::unique_ptr<AnyLoss<T>>(new LossAs<L, T>(loss, outputs));
  }
}

}  // namespace manynets::inline MANYNETS_ISA::detail

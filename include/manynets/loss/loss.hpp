// What a loss is. Training minimises its weighted mean over the targets that are not missing.
#pragma once

#include <manynets/core/error.hpp>
#include <manynets/simd/mixed_array.hpp>

#include <span>

namespace manynets::inline MANYNETS_ISA {

/// A formula of one output and its target, such as `[](auto y, auto t) { return abs(y - t); }`.
/// It is called with `Dual` numbers, which yields its slope.
template <class L, class T = float>
concept ElementLoss = requires(const L& loss, Dual<T, 1> x) {
  { loss(x, x) } -> std::convertible_to<Dual<T, 1>>;
};

/// A loss that scores each target against a group of adjacent outputs. `group(outputs)` is the
/// group's size, and `score` gives the loss and fills in its slopes by the group's outputs.
template <class L, class T = float>
concept GroupLoss = requires(const L& loss, Index outputs, std::span<const Pack<T>> group,
                             Pack<T> target, std::span<Pack<T>> slopes) {
  { loss.group(outputs) } -> std::convertible_to<Index>;
  { loss.score(group, target, slopes) } -> std::same_as<Pack<T>>;
};

/// Either kind may also have
///   `check()`                        throws a `UsageError` for a bad setting
///   `accepts(target, group)`         false for a target that makes its model `BadData`; a loss
///                                    with this takes labels, which are never standardised
///   `output_scaling(i, of_target)`   the units of the group's i-th output, if not the target's
template <class L, class T = float>
concept Loss = GroupLoss<L, T> || ElementLoss<L, T>;

/// value = offset + scale * standardised value.
struct Scaling {
  double offset = 0;
  double scale = 1;
};

namespace detail {

template <class L>
concept TakesLabels = requires(const L& loss) { loss.accepts(0.0, Index{}); };

template <class L>
concept HasGroups = requires(const L& loss) { loss.group(Index{}); };

MANYNETS_EVEN_FOR_HOST_TYPES
template <class L>
MANYNETS_FORMULA auto group_size([[maybe_unused]] const L& loss, [[maybe_unused]] Index outputs) {
  if constexpr (HasGroups<L>) {
    return Index{loss.group(outputs)};
  } else {
    return Fixed<1>{};
  }
}

template <class L>
Scaling output_scaling([[maybe_unused]] const L& loss, [[maybe_unused]] Index i,
                       Scaling of_target) {
  if constexpr (requires { loss.output_scaling(i, of_target); }) {
    return loss.output_scaling(i, of_target);
  } else {
    return of_target;
  }
}

template <class L>
void check_loss(const L& loss, Index outputs) {
  if constexpr (requires { loss.check(); }) loss.check();
  const Index group = group_size(loss, outputs);
  require(group > 0 && outputs % group == 0, "the net's number of outputs", outputs,
          "this loss needs ", group, " for each target");
}

MANYNETS_EVEN_FOR_HOST_TYPES
template <class L, Real T>
MANYNETS_FORMULA Pack<T> score(const L& loss, const Pack<T>* outputs, [[maybe_unused]] Index group,
                               Pack<T> target, Pack<T>* slopes) {
  if constexpr (HasGroups<L>) {
    return loss.score(std::span(outputs, to_size(group)), target,
                      std::span(slopes, to_size(group)));
  } else {
    const Dual<T, 1> result = loss(Dual<T, 1>::variable(*outputs, 0), Dual<T, 1>(target));
    *slopes = result.slopes[0];
    return result.value;
  }
}

/// For each lane's model, a weighted sum of losses and the sum of the weights.
template <Real T>
struct Tally {
  Pack<T> loss = 0;
  Pack<T> weight = 0;

  void operator+=(const Tally& other) {
    loss += other.loss;
    weight += other.weight;
  }
};

/// `score` times the row's weight. A missing target, or one of weight 0, gives exact zeros.
template <class L, Real T, class Group>
MANYNETS_FORMULA Tally<T> weighted_score(const L& loss, const Pack<T>* outputs, Group group,
                                         Pack<T> target, Pack<T> row_weight, Pack<T>* slopes) {
  const Pack<T> weight = select(abs(target) >= 0, row_weight, 0);  // not for NaN
  const Mask<T> counts = weight > 0;
  const Pack<T> value = score(loss, outputs, group, select(counts, target, 0), slopes);
  for (Index i = 0; i < group; ++i) slopes[i] = select(counts, slopes[i] * weight, 0);
  return {select(counts, value * weight, 0), weight};
}

template <int N, class Formula>
struct JointLoss {
  Formula formula;

  Index group(Index /*outputs*/) const { return N; }

  template <Real T>
  Pack<T> score(std::span<const Pack<T>> outputs, Pack<T> target, std::span<Pack<T>> slopes) const {
    std::array<Dual<T, N>, to_size(N)> variables;
    for (int i = 0; i < N; ++i) {
      variables[to_size(i)] = Dual<T, N>::variable(outputs[to_size(i)], i);
    }
    const Dual<T, N> result = formula(variables, Dual<T, N>(target));
    std::copy_n(result.slopes.items, N, slopes.begin());
    return result.value;
  }
};

}  // namespace detail

/// A loss from a formula of N outputs, in a `std::array`, and one target.
template <int N, class Formula>
  requires(N > 0)
detail::JointLoss<N, Formula> joint_loss(Formula formula) {
  return {std::move(formula)};
}

}  // namespace manynets::inline MANYNETS_ISA

// What the training loop asks of the thing it minimises: a loss on data, or on equations.
#pragma once

#include <manynets/engine/plan.hpp>
#include <manynets/packing/crew.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

enum class Phase : std::uint8_t { Training, Validation };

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

/// A double for each lane, for totals and counts that a float would lose.
template <Real T>
struct LaneTotals {
  using Wide [[gnu::vector_size(lanes<T> * sizeof(double))]] = double;

  Wide values{};

  MANYNETS_INLINE void add(Pack<T> x) { values += __builtin_convertvector(x.native, Wide); }
  MANYNETS_INLINE Pack<T> pack() const {
    return Pack<T>(__builtin_convertvector(values, native::Vector<T>));
  }
};

/// Tallies over an epoch.
template <Real T>
struct EpochTally {
  LaneTotals<T> loss, weight;

  MANYNETS_INLINE void operator+=(const Tally<T>& step) {
    loss.add(step.loss);
    weight.add(step.weight);
  }

  bool empty(Index lane) const { return weight.values[lane] == 0; }
  double mean(Index lane) const {
    return empty(lane) ? Outcome{}.loss : loss.values[lane] / weight.values[lane];
  }
};

template <class W>
inline constexpr Layout layout_of = Real<W> ? Layout::Samples : Layout::Models;

/// An objective is shared by all threads. A thread keeps an `Entry` for each model that it trains,
/// and an `Evaluator<W>`, which is bound to a crew and a phase and then offers
///   steps()                        the steps in this phase, for the crew's longest member
///   chunks(step)                   the chunks in a step
///   forward(weights, step, chunk)  a `Tally`; it keeps the slopes of the tally's loss
///   backward(weights, gradient, add)   after `forward`
/// If `whole_steps` a step is one chunk, and `scale(factor)` multiplies the kept slopes. If also
/// `single_rows`, `backward(weights, sink)` takes a fused sink.
template <class O>
concept Objective = requires(const O& objective, typename O::Entry& entry, Index k) {
  { objective.step_shape() } -> std::same_as<StepShape>;
  { objective.length(k) } -> std::same_as<Index>;
  { objective.admit(entry, k) } -> std::same_as<Status>;  // `Untrained` if its data is fine
  objective.begin_epoch(entry, k, std::int64_t{});
  { entry.samples } -> std::convertible_to<std::int64_t>;  // in an epoch
};

}  // namespace manynets::inline MANYNETS_ISA::detail

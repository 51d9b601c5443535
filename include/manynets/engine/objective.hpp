// What the training loop asks of the thing it minimises: a loss on data, or on equations. Templates
// on the net stop at these virtual calls, so the loop is compiled once for each number type.
#pragma once

#include <manynets/engine/plan.hpp>
#include <manynets/fleet/predict.hpp>
#include <manynets/kernels/sinks.hpp>
#include <manynets/loss/units.hpp>
#include <manynets/packing/packing.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

enum class Phase : std::uint8_t { Training, Validation };

/// A double for each lane, for totals and counts that a float would lose.
template <Real T>
struct LaneTotals {
  using Wide = native::Vector<double, lanes<T>>;

  Wide values{};

  MANYNETS_INLINE double operator[](Index lane) const { return native::lane(values, lane); }
  MANYNETS_INLINE void set(Index lane, double x) { native::set_lane(values, lane, x); }

  MANYNETS_INLINE void add(Pack<T> x) {
    Wide wide;
    native::convert(x.native, wide);
    values += wide;
  }
  MANYNETS_INLINE Pack<T> pack() const {
    Pack<T> x;
    native::convert(values, x.native);
    return x;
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

  bool empty(Index lane) const { return weight[lane] == 0; }
  double mean(Index lane) const { return empty(lane) ? Outcome{}.loss : loss[lane] / weight[lane]; }
};

/// What is wrong with a step or an epoch, if anything.
MANYNETS_FORMULA Flaw flaw_of_step(bool empty, double loss, bool finite) {
  if (empty) return {Flaw::no_targets};
  if (!std::isfinite(loss)) return {.kind = Flaw::loss, .value = loss};
  return {finite ? Flaw::none : Flaw::update};
}

/// The same for an epoch. `held_out` is its validation loss, if it has one.
MANYNETS_FORMULA Flaw flaw_of_epoch(bool empty, double loss, bool finite, bool validated,
                                    double held_out) {
  const Flaw flaw = flaw_of_step(empty, loss, finite);
  if (flaw || !validated || std::isfinite(held_out)) return flaw;
  return {.kind = Flaw::validation_loss, .value = held_out};
}

/// How a step reaches the optimizer.
enum class StepForm : std::uint8_t {
  Microbatches,  // their gradients are summed, and the sum is scaled
  Whole,         // one pass, whose slopes are scaled before the backward pass
  SingleRow      // the same, and each gradient may go straight to the optimizer
};

/// What a thread keeps of a model while it trains it. An objective may add to this.
struct Entry {
  virtual ~Entry() = default;

  std::int64_t epoch = 0;    // the model's own count
  std::int64_t samples = 0;  // in an epoch
  LossUnits units;           // converts a mean loss for the caller
};

/// A crew, and an entry for each member.
template <Real T>
struct Roster : Crew<T> {
  Array<std::unique_ptr<Entry>, lanes<T>> entries{};
};

/// One thread's means to run the net. Weights and gradients are packed for the bound crew.
template <Real T>
class alignas(cache_line) Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Returns the number of steps in that phase, for the crew's longest member.
  virtual Index bind(const Roster<T>& crew, Phase phase) = 0;
  virtual Index microbatches(Index step) const = 0;
  virtual Tally<T> forward(const Pack<T>* weights, Index step, Index microbatch, Index pass) = 0;
  /// The passes that the microbatch takes. It is known after pass 0.
  virtual Index passes() const { return 1; }
  /// Multiplies the slopes of the last pass. Only steps that are not in `Microbatches` call it.
  virtual void scale(Pack<T> /*factor*/) {}
  /// The gradient of the last pass's loss. `to.update` is set only for a `SingleRow` of a crew with
  /// a model in each lane.
  virtual void backward(const Pack<T>* weights, const LaneSink<T>& to) = 0;
};

/// All threads share it. k is a model's position.
template <Real T>
class Objective {
 public:
  virtual ~Objective() = default;

  /// Whether each step carries state on to the next.
  virtual bool is_series() const { return false; }
  /// Whether it validates on the caller's own data, and so needs no split.
  virtual bool has_validation_data() const { return false; }
  virtual StepShape step_shape() const = 0;
  virtual StepForm step_form(Microbatching /*division*/) const { return StepForm::Microbatches; }
  virtual std::unique_ptr<Evaluator<T>> evaluator(LaneUse<T> use, Microbatching division) const = 0;

  /// Models of like length are put into one crew.
  virtual Index length(Index /*k*/) const { return 0; }

  virtual std::unique_ptr<Entry> entry() const { return std::make_unique<Entry>(); }
  /// Looks the model's data over and fills in its entry. It changes nothing else.
  virtual Flaw admit(Entry& entry, Index k) const = 0;
  /// Gives the fleet what cannot wait for an epoch. True if a trained model's units changed.
  virtual bool prepare(Entry& /*entry*/, Index /*k*/) const { return false; }
  /// Draws the random choices of `entry.epoch`, or of one step of a caller's own loop.
  virtual void begin_epoch(Entry& /*entry*/, Index /*k*/) const {}
  virtual void begin_own_step(Entry& /*entry*/, Index /*k*/, std::int64_t /*step*/) const {}
  /// Gives the fleet what belongs to the weights of an epoch that is kept.
  virtual void keep(Entry& /*entry*/, Index /*k*/) const {}

  /// Without members yet.
  Roster<T> roster(LaneUse<T> use) const {
    Roster<T> crew{{use}};
    for (Index m = 0; m < crew.models; ++m) crew.entries[m] = entry();
    return crew;
  }

  /// The positions of the first `models` models, in the order to train them.
  Buffer<Index> order(Index models) const {
    return longest_first(models, [this](Index k) { return length(k); });
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// Where the types of a net, a loss and a source stop: the evaluator that is compiled for them, and
// the `Task` that hands it to the rest of training.
#pragma once

#include <manynets/fleet/predict.hpp>
#include <manynets/supervised/passes.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Fitting a fleet to a source's targets.
template <Real T>
struct Task {
  FleetStorage<T>& fleet;
  const TrainerOptions& settings;
  const FitOptions& options;
  std::unique_ptr<const AnySource<T>> source;
  std::unique_ptr<const AnyLoss<T>> loss;
  const Summary* whole;  // of all the data, where the source holds only a part; or null
  bool takes_units;      // whether the net can run with its units in the lanes
  std::unique_ptr<Evaluator<T>> (*evaluator)(const Task&, StepShape, Layout, Microbatching);
};

/// L is the loss's own type, so that it is inlined, or `AnyLoss<T>`. Unless it `Trains`, it has no
/// backward pass.
template <class Net, Real T, Order O, class L, class W, bool Trains>
class DataEvaluator final : public Evaluator<T> {
  using P = Pack<T>;
  static constexpr bool series = O == Order::Series;
  static constexpr bool has_units = Real<W> && may_take_units<Net>;
  static constexpr bool has_lanes = !(has_units && series && !Described<Net>);

 public:
  DataEvaluator(const Task<T>& task, const L& loss, StepShape step, Microbatching division)
      : fleet_(task.fleet),
        batches_(*task.source, step.batch, division),
        lanes_(fleet_.architecture, loss),
        units_(fleet_.architecture, loss),
        by_units_(step.units) {
    with_pass([&](auto& pass) { pass.net().freeze(task.settings.frozen); });
  }

  Index bind(const Roster<T>& crew, Phase phase) override {
    batches_.bind(crew, phase);
    feed_.bind(
        fleet_, crew, [&](Index m) -> const Table<T>& { return *data_entry(crew, m).table; },
        [&](Index m) { return data_entry(crew, m).trial_scaling(); });
    with_pass([&](auto& pass) {
      pass.net().dropout().bind([&](Index lane) {
        return phase == Phase::Training ? data_entry(crew, lane).noise : Noise{};
      });
      pass.scorer().bind(fleet_, crew);
      pass.bind(batches_, fleet_, crew);
    });
    return batches_.steps();
  }

  Index microbatches(Index step) const override { return batches_.microbatches(step); }
  Index passes() const override { return batches_.passes(); }

  Tally<T> forward(const P* weights, Index step, Index microbatch, Index number) override {
    const Extents found = batches_.find(step, microbatch, number);
    return with_pass([&](auto& pass) MANYNETS_LAMBDA {
      const Extents extents = pass.extents(batches_, found);
      auto& net = pass.net();
      if (O == Order::Sequences && number > 0) net.reserve(extents.steps, extents.samples);
      if (series && step > 0) {
        net.carry_state();
        net.set_steps(extents.steps);
      } else {
        net.begin(extents);
      }
      return pass.forward(as_weights<W>(weights), batches_, feed_);
    });
  }

  void scale(P factor) override {
    with_pass([&](auto& pass) MANYNETS_LAMBDA { pass.net().scale_slopes(factor); });
  }

  void backward([[maybe_unused]] const P* weights,
                [[maybe_unused]] const LaneSink<T>& to) override {
    if constexpr (Trains) {
      with_pass([&](auto& pass) MANYNETS_LAMBDA {
        backward_into<W>(pass.net(), weights, to, batches_.samples());
      });
    }
  }

 private:
  struct Unused {
    Unused(const Architecture& /*net*/, const L& /*loss*/) {}
  };

  template <class Body>
  MANYNETS_INLINE auto with_pass(const Body& body) {
    if constexpr (has_units && has_lanes) {
      return by_units_ ? body(units_) : body(lanes_);
    } else if constexpr (has_units) {
      return body(units_);
    } else {
      return body(lanes_);
    }
  }

  const FleetStorage<T>& fleet_;
  Batches<T, O, W> batches_;
  Feed<T> feed_;
  std::conditional_t<has_lanes, LanePass<Net, T, O, L, W>, Unused> lanes_;
  std::conditional_t<has_units, UnitPass<Net, T, O, L>, Unused> units_;
  bool by_units_;
};

template <class Net, Real T, Order O, class L, bool Trains = true>
std::unique_ptr<Evaluator<T>> data_evaluator(const Task<T>& task, StepShape step,
                                             [[maybe_unused]] Layout layout,
                                             Microbatching division) {
  const L* loss = nullptr;
  if constexpr (std::same_as<L, AnyLoss<T>>) {
    loss = task.loss.get();
  } else {
    loss = &static_cast<const LossAs<L, T>&>(*task.loss).own;
  }
  using Made = std::unique_ptr<Evaluator<T>>;
  if constexpr (Trains) {
    if (layout == Layout::Models)
      return Made(new DataEvaluator<Net, T, O, L, Pack<T>, Trains>(task, *loss, step, division));
  }
  return Made(new DataEvaluator<Net, T, O, L, T, Trains>(task, *loss, step, division));
}

/// It borrows all its arguments. A task that never `Trains` on the CPU compiles only what is needed
/// to check and admit its models.
template <class Net, bool Trains = true, Real T, class L, Source S>
Task<T> make_task(FleetStorage<T>& fleet, const L& loss, const S& source,
                  const TrainerOptions& settings, const FitOptions& options) {
  const Architecture& net = fleet.architecture;
  check_order<Net, S>(net);
  const Summary* whole = nullptr;
  if constexpr (requires { Summary(*source.whole); }) whole = source.whole;
  using Scored = std::conditional_t<Described<Net> || Choice<L> || !Trains, AnyLoss<T>, L>;
  return {fleet,
          settings,
          options,
          std::unique_ptr<const AnySource<T>>(new SourceAs<S>(source)),
          any_loss<T>(loss, net.outputs()),
          whole,
          net_takes_units<Net>(net),
          data_evaluator<Net, T, S::order, Scored, Trains>};
}

}  // namespace manynets::inline MANYNETS_ISA::detail

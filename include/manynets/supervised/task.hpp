// Where the types of a net, a loss and a source stop: the evaluator that is compiled for them, and
// the `Task` that hands it to the rest of training.
#pragma once

#include <manynets/fleet/predict.hpp>
#include <manynets/supervised/carried_states.hpp>
#include <manynets/supervised/passes.hpp>

namespace manynets::inline MANYNETS_ISA {

/// What a fit on data may take beside its options. It borrows both.
template <Real T = float>
struct FitExtras {
  /// A row for each model, from which each epoch of its series starts. It is left at the last row.
  detail::RowMatrix<T>* states = nullptr;
  /// A table for each model to validate on, in place of a split. It is cut as the data is.
  const Dataset<T>* validation = nullptr;
};

}  // namespace manynets::inline MANYNETS_ISA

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
  Forms forms;
  std::unique_ptr<Evaluator<T>> (*evaluator)(const Task&, StepShape, LaneUse<T>, Microbatching);
  FitExtras<T> extras{};
};

/// L is the loss's own type, so that it is inlined, or `AnyLoss<T>`. Unless it `Trains`, it has no
/// backward pass.
template <class Net, Real T, Order O, class L, class W, bool Trains>
class DataEvaluator final : public Evaluator<T> {
  using P = Pack<T>;
  static constexpr bool series = O == Order::Series;
  static constexpr Index models = lane_use<T, W>.models;

 public:
  DataEvaluator(const Task<T>& task, const L& loss, StepShape step, Microbatching division)
      : fleet_(task.fleet),
        batches_(*task.source, step.batch, division),
        pass_(fleet_.architecture, loss),
        rounds_(step.bfloat16) {
    pass_.net().freeze(task.settings.frozen);
  }

  Index bind(const Roster<T>& crew, Phase phase) override {
    batches_.bind(crew, phase);
    feed_.bind(
        fleet_, crew,
        [&](Index m) -> const Table<T>& { return data_entry(crew, m).table_of(phase); },
        [&](Index m) { return data_entry(crew, m).trial_scaling(); });
    pass_.net().dropout().bind([&](Index lane) {
      return phase == Phase::Training ? data_entry(crew, lane).noise : Noise{};
    });
    pass_.net().loosen(rounds_ && phase == Phase::Training);
    pass_.scorer().bind(fleet_, crew);
    pass_.bind(batches_, fleet_, crew);
    if constexpr (series) states_.bind(crew, phase);
    return batches_.steps();
  }

  Index microbatches(Index step) const override { return batches_.microbatches(step); }
  Index passes() const override { return batches_.passes(); }

  Tally<T> forward(const P* weights, Index step, Index microbatch, Index number) override {
    const Extents extents = pass_.extents(batches_, batches_.find(step, microbatch, number));
    auto& net = pass_.net();
    if (O == Order::Sequences && number > 0) net.reserve(extents.steps, extents.samples);
    if (series && step > 0) {
      net.carry_state();
      net.set_steps(extents.steps);
    } else {
      net.begin(extents);
    }
    if constexpr (series) {
      if (states_.on() && step == 0) states_.start(net);
    }
    const Tally<T> tally = pass_.forward(as_weights<W>(weights), batches_, feed_);
    if constexpr (series) {
      if (states_.on()) states_.note(net, batches_.slot(0).place);
    }
    return tally;
  }

  void scale(P factor) override { pass_.net().scale_slopes(factor); }

  void backward([[maybe_unused]] const P* weights,
                [[maybe_unused]] const LaneSink<T>& to) override {
    if constexpr (Trains) pass_.net().backward(as_weights<W>(weights), to, batches_.samples());
  }

 private:
  const FleetStorage<T>& fleet_;
  Batches<T, O, models> batches_;
  Feed<T> feed_;
  CarriedStates<T, models, IsByUnits<W> ? share<T, models> : 1> states_;
  std::conditional_t<IsByUnits<W>, UnitPass<Net, T, O, L, models>, LanePass<Net, T, O, L, W>> pass_;
  bool rounds_;
};

template <class Net, Real T, Order O, class L, bool Trains = true>
std::unique_ptr<Evaluator<T>> data_evaluator(const Task<T>& task, StepShape step, LaneUse<T> use,
                                             Microbatching division) {
  const L* loss = nullptr;
  if constexpr (std::same_as<L, AnyLoss<T>>) {
    loss = task.loss.get();
  } else {
    loss = &static_cast<const LossAs<L, T>&>(*task.loss).own;
  }
  constexpr Forms all = possible_forms<Net, T>;
  // A series has one sample, so only a net of run time, which may not take units, needs more.
  constexpr bool only_units = O == Order::Series && all.units && !Described<Net>;
  constexpr Forms compiled{all.samples && !only_units, all.units, all.mixed && Trains};
  return with_lane_use<compiled, Trains>(use, [&]<class W>(W* /*form*/) {
    return std::unique_ptr<Evaluator<T>>(
        new DataEvaluator<Net, T, O, L, W, Trains>(task, *loss, step, division));
  });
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
          forms_of<Net, T>(net),
          data_evaluator<Net, T, S::order, Scored, Trains>};
}

}  // namespace manynets::inline MANYNETS_ISA::detail

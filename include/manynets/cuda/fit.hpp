// One call of `fit` or `evaluate` on GPUs. The CPU's objective admits the models, and its ledger
// books their epochs, so both back ends stop, report and resume alike.
#pragma once

#include <manynets/cuda/fit_launcher.hpp>
#include <manynets/engine/run.hpp>
#include <manynets/supervised/supervised.hpp>

namespace manynets::inline MANYNETS_ISA::detail::gpu {

/// Refuses the regularisers, and the options that say how to share a CPU's lanes and cores.
inline void check_for_device(const TrainerOptions& settings, const FitOptions& options,
                             Index models) {
  for (const auto& [name, field, range, help] : TrainerOptions::settings()) {
    require(field == &TrainerOptions::clip_norm || !any_above_zero(settings.*field, models), name,
            "on", "a GPU does not have it: use the CPU's Trainer");
  }
  require(settings.frozen.empty(), "frozen", "set",
          "a GPU does not have it: use the CPU's Trainer");
  require(options.layout == Layout::Auto, "layout", to_string(options.layout),
          "a GPU has no lanes to lay out: leave it at Layout::Auto");
  require(options.sharing == Sharing::SummedGradients, "sharing", "not SummedGradients",
          "a GPU has neither weight averaging nor Hogwild");
  require(options.threads_per_model == 0, "threads_per_model", options.threads_per_model,
          "on a GPU the net decides that: leave it at 0");
}

/// Whether the host must see each epoch before the next can start.
inline bool watches_epochs(const FitOptions& options, const Schedule& schedule, Index models) {
  for (Index k = 0; k < models; ++k) {
    if (schedule.plateau_factor[k] != 1) return true;
  }
  return options.patience > 0 || options.on_epoch;
}

template <class Launcher, Optimizer O>
class DeviceFit {
  static constexpr Index moment_count = O::moments.size();

 public:
  DeviceFit(Launcher& launcher, const Objective<float>& objective, const FleetStorage<float>& fleet,
            const O& optimizer, const UpdateContext<float>& update, const FitOptions& options,
            Ledger<float>& ledger)
      : launcher_(launcher),
        objective_(objective),
        fleet_(fleet),
        optimizer_(optimizer),
        update_(update),
        options_(options),
        ledger_(ledger) {}

  void run() {
    launcher_.run(
        ledger_.claim(ledger_.waiting()),
        [&](DataEntry<float>& entry, Index k) { return ledger_.admit(objective_, entry, k); },
        [&](FitChunk& chunk, Berth& berth) {
          chunk.rescoring = options_.split.validates() &&
                            std::ranges::any_of(chunk.models, [&](const Passenger& model) {
                              return ledger_.needs_former_loss(model.position);
                            });
          for (Passenger& model : chunk.models) model.former_loss = Outcome{}.loss;
          launch(chunk, berth);
        },
        [&](FitChunk& chunk, Berth& berth) { return finish(chunk, berth); },
        [&] { return stopping(); });
  }

 private:
  /// The caller may clear its flag again, but unfinished epochs have been dropped.
  bool stopping() { return stopped_ = stopped_ || ledger_.monitor().stopping(); }

  float* at_rest(Index array, Index k) const {
    return update_.at_rest(array) + k * update_.net.parameters;
  }

  /// A chunk that is `rescoring` only validates the weights that the fleet holds.
  void launch(FitChunk& chunk, Berth& berth) {
    launcher_.launch(chunk, berth, [&](FitJob<O>& job, float* values, Index m) {
      const Index k = chunk[m].position, size = update_.net.parameters;
      for (Index a = 0; a <= moment_count; ++a) {
        std::copy_n(a == 0 && chunk.rescoring ? fleet_.weights(k) : at_rest(a, k), size,
                    values + a * size);
      }
      const Record& record = update_.state.records[k];
      job.epochs = chunk.rescoring
                       ? 0
                       : static_cast<int>(std::min(ledger_.epochs_left(k), launcher_.epochs()));
      job.epoch = record.outcome.epochs;
      job.steps = record.outcome.steps;
      job.tolerance = options_.tolerance[k];
      const auto constants = optimizer_.constants(k);
      std::ranges::transform(constants, job.update.constants.begin(),
                             [](double x) { return static_cast<float>(x); });
      job.update.plateau = static_cast<float>(record.plateau.factor);
      job.update.clip_norm = static_cast<float>(update_.options.clip_norm[k]);
      job.update.timetable = Timetable::of(update_.options.schedule, k);
      job.update.unit = update_.options.schedule.unit;
      job.update.idle = *update_.state.idle_of(k);
    });
  }

  bool finish(FitChunk& chunk, Berth& berth) {
    if (std::exchange(chunk.rescoring, false)) {
      if (stopping()) return false;
      for (Index m = 0; m < chunk.size(); ++m) {
        chunk[m].former_loss = launcher_.results(chunk, berth, m)[0].validation_loss;
      }
    } else if (options_.on_epoch) {  // epochs that it is not to hear of are dropped
      for (Index m = 0; m < chunk.size() && !stopping(); ++m) {
        const WorkingFloatMode mode;
        book(chunk, berth, m);
      }
    } else {
      in_parallel(chunk.size(), launcher_.threads(), [&](Index m) { book(chunk, berth, m); });
    }
    chunk.drop_those_ashore();
    if (chunk.size() == 0 || stopping()) return false;
    launch(chunk, berth);
    return true;
  }

  void book(FitChunk& chunk, const Berth& berth, Index m) {
    Passenger& model = chunk[m];
    const Index k = model.position, size = update_.net.parameters;
    const auto results = launcher_.results(chunk, berth, m);
    if (!results.empty() && !results[0].flaw) {
      for (Index a = 0; a <= moment_count; ++a) {
        std::copy_n(launcher_.values(chunk, berth, m) + a * size, size, at_rest(a, k));
      }
      objective_.keep(model.entry, k);
    }
    for (EpochResult result : results) {
      result.samples = model.entry.samples;
      result.former_loss = model.former_loss;
      ledger_.close_epoch(k, result);
      if (!result.flaw) ledger_.announce(k);
    }
    model.aboard = ledger_.goes_on(k);
    if (model.aboard && options_.on_epoch) ledger_.after_callback(k);
  }

  Launcher& launcher_;
  const Objective<float>& objective_;
  const FleetStorage<float>& fleet_;
  const O& optimizer_;
  UpdateContext<float> update_;
  const FitOptions& options_;
  Ledger<float>& ledger_;
  bool stopped_ = false;
};

template <class Launcher>
Plan plan_of(const Launcher& launcher, const Rig& rig) {
  const auto& kernel = launcher.kernel();
  const Index count = std::ssize(rig.devices());
  return {
      .threads = launcher.threads(),
      .threads_per_model = kernel.threads,
      .instruction_set = "cuda",
      .reason = text(count, count == 1 ? " GPU, " : " GPUs, the first ", rig.devices()[0].name,
                     "; ", kernel.threads, " threads and ", kernel.floats() * Index{sizeof(float)},
                     " bytes of the chip for each model, so ", launcher.voyage().models_on_chip(),
                     " at once on a GPU")};
}

template <class Net, class L, Optimizer O, BuiltInSource S>
Report fit(Rig& rig, FleetStorage<float>& fleet, TrainerState<float>& state, const L& loss,
           const O& optimizer, const TrainerOptions& settings, const S& source,
           const FitOptions& options) {
  check_for_device(settings, options, fleet.size());
  const Task<float> data = make_task<Net, false>(fleet, loss, source, settings, options);
  const auto objective = supervised(data);
  for (Index k = 0; k < fleet.size(); ++k) {
    const std::int64_t* idle = state.idle_of(k);
    require(std::count(idle, idle + state.layers(), *idle) == state.layers(), "the trainer's state",
            "that of a run with frozen layers", "a GPU cannot continue one: use a new Trainer");
  }
  const FitScope<float> scope(fleet, state, settings, options);
  const bool watched = watches_epochs(options, settings.schedule, fleet.size());
  const FitTask<L, O, S> task{rig,
                              fleet,
                              loss,
                              source,
                              options,
                              any_above_zero(settings.clip_norm, fleet.size()),
                              watched ? 1 : Index{options.epochs}};
  const Stopwatch clock;
  Report report;
  with_launcher<Net>(task, [&](auto& launcher) {
    Ledger<float> ledger(fleet, state, settings, options, objective->order(fleet.size()));
    const UpdateContext<float> update{settings, state, ledger.weights(), fleet.architecture};
    DeviceFit(launcher, *objective, fleet, optimizer, update, options, ledger).run();
    report = ledger.finish(plan_of(launcher, rig));
  });
  report.seconds = clock.seconds();
  return report;
}

/// It validates on all samples, with the kernel that trains.
template <class Net, Optimizer O, class L, BuiltInSource S>
Eigen::VectorXd evaluate(Rig& rig, FleetStorage<float>& fleet, const L& loss, const S& source,
                         const StepOptions& step) {
  const FitOptions options{.batch_size = form_of<Net>(S::order, false).samples,
                           .shuffle = false,
                           .threads = step.threads,
                           .standardize = Standardize::None};
  const TrainerOptions settings;
  const Task<float> data = make_task<Net, false>(fleet, loss, source, settings, options);
  const auto objective = supervised(data);
  const Buffer<Index> order = objective->order(fleet.size());
  Eigen::VectorXd losses = Eigen::VectorXd::Constant(fleet.size(), Outcome{}.loss);
  with_launcher<Net>(
      FitTask<L, O, S>{rig, fleet, loss, source, options, false, 1}, [&](auto& launcher) {
        launcher.run(
            {order.begin(), order.end()},
            [&](DataEntry<float>& entry, Index k) {
              return !fleet.failed(k) && !objective->admit(entry, k);
            },
            [&](FitChunk& chunk, Berth& berth) {
              launcher.launch(chunk, berth, [&](FitJob<O>& job, float* values, Index m) {
                std::copy_n(fleet.weights(chunk[m].position), fleet.architecture.parameters,
                            values);
                std::swap(job.training, job.validation);
              });
            },
            [&](FitChunk& chunk, Berth& berth) {
              for (Index m = 0; m < chunk.size(); ++m) {
                losses[chunk[m].position] = launcher.results(chunk, berth, m)[0].validation_loss;
              }
              return false;
            },
            [&] { return heed(step.stop), false; });
      });
  return losses;
}

}  // namespace manynets::inline MANYNETS_ISA::detail::gpu

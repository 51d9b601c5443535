// The options of a trainer and of one call of `fit`. New fields only ever go at the end. A field's
// row in its struct's table says what it means, and gives it to every language.
#pragma once

#include <manynets/core/cpus.hpp>
#include <manynets/core/option.hpp>
#include <manynets/core/progress.hpp>
#include <manynets/data/split.hpp>
#include <manynets/engine/report.hpp>
#include <manynets/optim/schedule.hpp>
#include <manynets/packing/scaling.hpp>

#include <atomic>
#include <functional>

namespace manynets::inline MANYNETS_ISA {

/// These work with any optimizer.
struct TrainerOptions {
  Schedule schedule{};
  PerModel clip_norm = 0;
  PerModel dropout = 0;
  PerModel l1 = 0;
  PerModel group_lasso = 0;
  Numbers frozen{};
  Numbers anchor{};
  PerModel pull = 0;

  static std::vector<Setting<TrainerOptions>> settings() {
    using O = TrainerOptions;
    return {{"clip_norm", &O::clip_norm, range::non_negative,
             "scales a longer gradient down to this length; 0 is off"},
            {"dropout", &O::dropout, range::below_one,
             "the share of outputs to drop after every layer but the last"},
            {"l1", &O::l1, range::non_negative,
             "adds l1 |w| to the loss for each weight, but not for biases"},
            {"group_lasso", &O::group_lasso, range::non_negative,
             "adds this times the length of each input's first weights"},
            {"pull", &O::pull, range::non_negative, "adds pull / 2 |w - anchor|^2"}};
  }

  static void options(const auto& row) {
    row("frozen", &TrainerOptions::frozen, "the layers that do not train", {.layers = true});
    row("anchor", &TrainerOptions::anchor, "one model's parameters, to which pull draws all");
  }
};

/// One model has finished an epoch.
struct EpochEvent {
  Index position;
  std::uint64_t id;
  Outcome outcome;  ///< its status is `Running` while it has epochs left
};

enum class Action : std::uint8_t { Continue, Stop };

/// Called on the training threads, one call at a time. Models do not keep pace with each other.
using EpochCallback = std::function<Action(const EpochEvent&)>;

namespace detail {
inline constexpr double never = -std::numeric_limits<double>::infinity();
inline constexpr Range tolerance_range{never, -never, "must be a number"};
}  // namespace detail

struct FitOptions {
  Count epochs = 1;
  Count batch_size = 32;
  bool shuffle = true;
  Count threads = 0;
  Layout layout = Layout::Auto;
  bool progress = false;
  Standardize standardize = Standardize::Auto;
  Split split{};
  Count patience = 0;
  PerModel tolerance = detail::never;
  Count epoch_limit = 0;
  bool history = false;
  EpochCallback on_epoch{};
  const std::atomic<bool>* stop = nullptr;  ///< set it, from a signal handler say, to end the run
  Count threads_per_model = 0;
  Sharing sharing = Sharing::SummedGradients;
  Count average_every = 0;
  Count steps_per_epoch = 1;
  Gauge* gauge = nullptr;  ///< the run advances it
  Precision precision = Precision::Full;

  static void options(const auto& row) {
    using O = FitOptions;
    row("epochs", &O::epochs, "more epochs for each model that has not stopped");
    row("batch_size", &O::batch_size, "samples in a step; not used for a series", {.least = 1});
    row("shuffle", &O::shuffle, "anew for each model and epoch; a series is never shuffled");
    row("threads", &O::threads, "0 takes OMP_NUM_THREADS, or all the cores that it may use",
        {.most = detail::most_threads, .decides_weights = false});
    row("layout", &O::layout, "what a register's lanes hold: models, or one model's samples",
        {.choices = {"auto", "models", "samples"}});
    row("progress", &O::progress, "shows a bar on standard error", {.decides_weights = false});
    row("standardize", &O::standardize,
        "scales a new model's data, by default if it is far from order 1; the model keeps that",
        {.choices = {"none", "inputs", "inputs and targets", "auto"}});
    row("split", &O::split, "which samples validate",
        {.choices = {"none", "last", "last samples", "folds", "bootstrap"}});
    row("patience", &O::patience,
        "stops a model, at its best weights, after so many epochs without a lower validation loss");
    row("tolerance", &O::tolerance, "stops a model once an epoch's training loss is at most this",
        {.range = detail::tolerance_range});
    row("epoch_limit", &O::epoch_limit,
        "the most epochs over all calls, so that repeating a stopped call does just the rest");
    row("history", &O::history, "keeps each epoch's losses in the report",
        {.decides_weights = false});
    row("threads_per_model", &O::threads_per_model, "0 lets the library choose",
        {.most = detail::most_team});
    row("sharing", &O::sharing, "how several threads train one model",
        {.choices = {"summed gradients", "averaged weights", "Hogwild"}});
    row("average_every", &O::average_every,
        "each thread's steps between averages of the weights; 0 is once an epoch");
    row("steps_per_epoch", &O::steps_per_epoch, "for equations, which have no rows to pass over",
        {.least = 1, .decides_weights = false});
    row("precision", &O::precision,
        "bfloat16 makes the products of wide layers faster, on a CPU that has it",
        {.choices = {"full", "bfloat16"}});
  }
};

/// For `evaluate`, `backward` and `update`.
struct StepOptions {
  Count threads = 0;
  /// Set it to end `evaluate` or `backward`, which then throws `Stopped`.
  const std::atomic<bool>* stop = nullptr;
};

namespace detail {

MANYNETS_NOINLINE inline void check_options(const TrainerOptions& options, Index models) {
  check_settings(options, "TrainerOptions", models);
  check_settings(options.schedule, "Schedule", models);
}

MANYNETS_NOINLINE inline void check_options(const FitOptions& options, Index models,
                                            bool has_validation_data = false) {
  check_settings(options, "", models);
  require(options.patience == 0 || options.split.validates() || has_validation_data, "patience",
          options.patience, "there is nothing to validate on: set split, to Split::last(0.2) say");
  require(options.average_every == 0 || options.sharing == Sharing::AveragedWeights,
          "average_every", options.average_every, "it has no effect unless weights are averaged");
  require(options.sharing == Sharing::SummedGradients || options.layout != Layout::Models, "layout",
          "Models", "weight averaging and Hogwild need Layout::Samples");
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

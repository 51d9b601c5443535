// Trains a fleet, and owns its optimizer's state.
#pragma once

#include <manynets/engine/checks.hpp>
#include <manynets/engine/idle_options.hpp>
#include <manynets/engine/run.hpp>
#include <manynets/equations/residuals.hpp>
#include <manynets/fleet/fleet.hpp>
#include <manynets/optim/adam.hpp>
#include <manynets/optim/sgd.hpp>
#include <manynets/supervised/supervised.hpp>
#include <manynets/train/own_loop.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

template <class D>
concept Problem = Data<D> || is_equations<D>;

/// Readies a fleet to note the order of this loss's outputs, and returns that order.
template <Real T, class L>
Buffer<std::int32_t> make_room_for_ranks(FleetStorage<T>& fleet, const L& loss) {
  Buffer<std::int32_t> ranks = output_ranks(loss, fleet.architecture.outputs());
  if (!ranks.empty()) fleet.allocate_ranks();
  return ranks;
}

#define MANYNETS_TRAINING(X, T) \
  X(run_fit<T>)                 \
  X(measure<T>)                 \
  X(update_fleet<T>)            \
  X(supervised<T>)              \
  X(make_rule<T, Adam>)         \
  X(make_rule<T, AdamW>)        \
  X(make_rule<T, Sgd>)
MANYNETS_PRECOMPILED(MANYNETS_TRAINING)

}  // namespace detail

/// Borrows the fleet, which must outlive it. Each of the optimizer's moments is one contiguous
/// K x P array.
template <Network Net, Real T, class L, class O>
class Trainer {
  static_assert(Loss<L, T>,
                "manynets: Trainer takes (fleet, loss, optimizer). A loss is one such as Mse{}, or "
                "a generic lambda: [](auto output, auto target) { ... }");
  static_assert(!Loss<L, T> || Optimizer<O>,
                "manynets: Trainer's third argument must be an optimizer, such as Adam{}");
  static constexpr bool valid = Loss<L, T> && Optimizer<O>;
  using Stage = typename detail::Gradients<T>::Stage;

 public:
  using FleetType = Fleet<Net, T>;
  using Matrix = Eigen::Map<detail::RowMatrix<T>>;
  using ConstMatrix = Eigen::Map<const detail::RowMatrix<T>>;

  Trainer(FleetType& fleet, L loss, O optimizer, TrainerOptions options = {})
      : fleet_(&fleet),
        loss_(std::move(loss)),
        optimizer_(std::move(optimizer)),
        options_(std::move(options)) {
    if constexpr (valid) {
      state_.records.resize(fleet.size());
      parameters_ = fleet.parameter_count();
      state_.idle.resize(fleet.size() * std::ssize(fleet.architecture().layers));
      state_.moments.resize(moment_count());
      check();
      for (auto& moment : state_.moments) moment.resize(fleet.size() * parameters_);
    }
  }

  // A trainer borrows its fleet, so give the fleet a name first.
  Trainer(const FleetType&& temporary_fleet, L loss, O optimizer, TrainerOptions = {}) = delete;

  /// Trains on a `Dataset` of independent rows, on `series`, `windows`, `sequences` or another
  /// `Source`, or on `Equations`. A second call continues where the first ended.
  template <detail::Problem D>
  Report fit(const D& data, const FitOptions& options = {}, const FitExtras<T>& extras = {}) {
    return with_objective(data, options, extras, [&](const detail::Objective<T>& objective) {
      detail::make_room_for_ranks(storage(), loss_);
      return detail::run_fit<T>(objective, storage(), state_, rule_maker(), options_, options);
    });
  }

  /// Each model's mean loss over all its samples. NaN where it has no sound data.
  template <detail::Problem D>
  Eigen::VectorXd evaluate(const D& data, const StepOptions& options = {}) const {
    detail::Gradients<T> result;
    return measure(data, options, false, result);
  }

  /// The first of three calls that make a step of a caller's own loop: the predictions for a batch.
  template <detail::Data D>
  typename FleetType::Predictions forward(const D& batch,
                                          const PredictOptions& options = {}) const {
    return fleet_->predict(batch, options);
  }

  /// Sets `gradients()` to those of each model's mean loss over the batch, and returns the losses.
  /// It runs its own forward pass, since keeping every model's activations would cost more.
  template <detail::Problem D>
  Eigen::VectorXd backward(const D& batch, const StepOptions& options = {}) {
    return measure(batch, options, true, gradients_);
  }

  /// A row for each model, as in `Fleet::parameters`. The caller may change them before `update`.
  Matrix gradients() {
    detail::require(gradients_.stage != Stage::None || fleet_->size() == 0,
                    "the number of calls of backward", 0, "gradients need one that has not thrown");
    return {gradients_.values.data(), fleet_->size(), parameters_};
  }

  /// One optimizer step from `gradients()`, with clipping and the schedule.
  void update(const StepOptions& options = {}) {
    const detail::KeepFloatMode mode;
    check();
    state_.fitting.require_idle("update");
    detail::require(gradients_.stage == Stage::Waiting || fleet_->size() == 0,
                    "the number of calls of backward since the last update", 0,
                    "must be 1, and one that threw does not count");
    detail::update_fleet<T>({options_, state_, storage().parameters.data(), storage().architecture},
                            rule_maker(), storage(), detail::make_room_for_ranks(storage(), loss_),
                            gradients_, detail::resolve_threads(options.threads));
  }

  /// Lets a model that has converged, stopped early or diverged train again. Its weights, moments
  /// and counts stay, and its patience starts afresh.
  void reset(Count position) {
    detail::require_position(position, state_.records.size());
    detail::Record& record = state_.records[position];
    if (record.stopped()) detail::set_status(record.outcome, Status::Interrupted);
    record.renew_patience();
  }

  void reset() {
    for (Index k = 0; k < state_.records.size(); ++k) reset(k);
  }

  const Outcome& outcome(Count position) const& {
    detail::require_position(position, state_.records.size());
    return state_.records[position].outcome;
  }

  /// One of the optimizer's moments, a row for each model. Adam's are 0 and 1.
  ConstMatrix moments(Count which) const& {
    const Index i = which.checked("the moment's number", 0, std::ssize(state_.moments) - 1);
    return {state_.moments[detail::to_size(i)].data(), state_.records.size(), parameters_};
  }

  // A temporary trainer gives copies.
  Outcome outcome(Count position) const&& { return outcome(position); }
  detail::RowMatrix<T> moments(Count which) const&& { return moments(which); }

  FleetType& fleet() const { return *fleet_; }
  const L& loss() const { return loss_; }

  /// The settings may be changed between calls.
  O& optimizer() { return optimizer_; }
  const O& optimizer() const { return optimizer_; }
  TrainerOptions& options() { return options_; }
  const TrainerOptions& options() const { return options_; }

 private:
  friend struct detail::Access;

  detail::FleetStorage<T>& storage() const { return detail::Access::storage(*fleet_); }

  MANYNETS_NOINLINE void check() const {
    const Index models = storage().size();
    if (models != state_.records.size() || fleet_->parameter_count() != parameters_ ||
        state_.idle.size() != models * std::ssize(fleet_->architecture().layers)) {
      detail::refuse("the fleet",
                     detail::text(models, " models of ", fleet_->parameter_count(), " parameters"),
                     "this trainer was made for ", state_.records.size(), " of ", parameters_);
    }
    require_own_moments();
    detail::check_training(loss_, optimizer_, options_, fleet_->architecture(), models);
    detail::refuse_idle_options(options_, fleet_->architecture(), models);
  }

  /// A `runtime::Optimizer` may have been replaced by one of another kind.
  void require_own_moments() const {
    if constexpr (detail::Choice<O>) {
      detail::require(moment_count() == state_.moments.size(), "the optimizer", "of another kind",
                      "this trainer holds the moments of the one that it was made with");
    }
  }

  std::size_t moment_count() const {
    return detail::as_chosen(optimizer_, []<class Own>(const Own&) { return Own::moments.size(); });
  }

  auto rule_maker() const {
    return [this] { return detail::make_rule<T>(optimizer_); };
  }

  /// Returns `body(objective)`, unless a static assertion has failed.
  template <class D, class Body>
  auto with_objective(const D& data, const FitOptions& options, const FitExtras<T>& extras,
                      const Body& body) const {
    using Result = std::invoke_result_t<Body, const detail::Objective<T>&>;
    const detail::KeepFloatMode mode;
    if constexpr (valid) {
      check();
      detail::check_options(options, fleet_->size(), extras.validation != nullptr);
      if constexpr (detail::is_equations<D>) {
        detail::require(!extras.states && !extras.validation, "states or validation", "given",
                        "equations take neither");
        return body(detail::Residuals<Net, T, L, D>(storage(), loss_, data, options_, options));
      } else if constexpr (detail::check_scalar<D, T>()) {
        const auto& source = detail::as_source(data);
        auto task = detail::make_task<Net>(storage(), loss_, source, options_, options);
        task.extras = extras;
        return body(*detail::supervised(task));
      }
    }
    return Result();
  }

  template <class D>
  Eigen::VectorXd measure(const D& data, const StepOptions& options, bool backward,
                          detail::Gradients<T>& out) const {
    with_objective(
        data, {.batch_size = Count::largest, .shuffle = false, .standardize = Standardize::None},
        {}, [&](const detail::Objective<T>& objective) {
          detail::measure(objective, storage(), state_, options, backward, out);
        });
    Eigen::VectorXd losses(out.findings.size());
    for (Index k = 0; k < losses.size(); ++k) losses[k] = out.findings[k].loss;
    return losses;
  }

  FleetType* fleet_;
  L loss_;
  O optimizer_;
  TrainerOptions options_;
  Index parameters_ = 0;
  detail::TrainerState<T> state_;
  detail::Gradients<T> gradients_;
};

template <Network Net, Real T, class L, class O>
Trainer(const Fleet<Net, T>&, L, O, TrainerOptions = {}) -> Trainer<Net, T, L, O>;

}  // namespace manynets::inline MANYNETS_ISA

// Trains a fleet on GPUs.
#pragma once

#include <manynets/cuda/fit.hpp>
#include <manynets/cuda/predict.hpp>
#include <manynets/optim/adam.hpp>
#include <manynets/optim/sgd.hpp>
#include <manynets/train/trainer.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail::gpu {

template <class Net, class T, class L, class O>
constexpr bool check_trainer() {
  constexpr bool single = std::same_as<T, float>, layers = has_layers(static_cast<Net*>(nullptr));
  constexpr bool optimizer =
      std::same_as<O, Adam> || std::same_as<O, AdamW> || std::same_as<O, Sgd>;
  static_assert(single, "manynets: a GPU trains in float only: use Fleet<Net>");
  static_assert(layers,
                "manynets: a GPU runs only Dense, Rnn, Gru and Lstm, with the built-in "
                "activations. It has no Residual, LayerNorm, Embedding, Periodic or runtime::Net");
  static_assert(
      BuiltInLoss<L>,
      "manynets: a GPU takes only the built-in losses, such as Mse{}, but not Poisson or Tweedie");
  static_assert(optimizer, "manynets: a GPU takes only the optimizers Adam, AdamW and Sgd");
  return single && layers && BuiltInLoss<L> && optimizer;
}

template <class D>
constexpr bool check_data() {
  constexpr bool known = requires { requires BuiltInSource<SourceOf<D>>; };
  static_assert(known,
                "manynets: a GPU takes a Dataset<float>, or series or windows of one. It has no "
                "sequences, equations or sources of your own");
  return known;
}

}  // namespace detail::gpu

namespace cuda {

/// `manynets::Trainer` on GPUs. Between calls everything is in the host's memory, so the fleet,
/// the moments and checkpoints are just as on the CPU.
template <Network Net, Real T, class L, class O>
class Trainer : manynets::Trainer<Net, T, L, O> {
  using Base = manynets::Trainer<Net, T, L, O>;
  static constexpr bool valid = detail::gpu::check_trainer<Net, T, L, O>();

 public:
  using OnHost = Base;
  using FleetType = Fleet<Net, T>;
  using Predictions = typename FleetType::Predictions;

  /// Throws a `DeviceError` where there is no driver or no device.
  Trainer(FleetType& fleet, L loss, O optimizer, TrainerOptions options = {},
          const Devices& devices = {})
      : Trainer(std::make_shared<detail::gpu::Rig>(devices), fleet, std::move(loss),
                std::move(optimizer), std::move(options)) {}

  Trainer(std::shared_ptr<detail::gpu::Rig> rig, FleetType& fleet, L loss, O optimizer,
          TrainerOptions options = {})
      : Base(fleet, std::move(loss), std::move(optimizer), std::move(options)),
        rig_(std::move(rig)) {}

  // A trainer borrows its fleet, so give the fleet a name first.
  Trainer(const FleetType&& temporary_fleet, L loss, O optimizer, TrainerOptions = {},
          const Devices& = {}) = delete;

  template <detail::Problem D>
  Report fit(const D& data, const FitOptions& options = {}) {
    Report report;
    with_source(data, [&](const auto& source) {
      detail::check_options(options, fleet().size());
      detail::make_room_for_ranks(storage(), loss());
      report = detail::gpu::fit<Net>(*rig_, storage(), detail::Access::state(host()), loss(),
                                     optimizer(), this->options(), source, options);
    });
    return report;
  }

  template <detail::Problem D>
  Eigen::VectorXd evaluate(const D& data, const StepOptions& options = {}) const {
    Eigen::VectorXd losses;
    with_source(data, [&](const auto& source) {
      losses = detail::gpu::evaluate<Net, O>(*rig_, storage(), loss(), source, options);
    });
    return losses;
  }

  /// These three are `Fleet::predict`'s.
  template <detail::Data D>
  Predictions predict(const D& data, const PredictOptions& options = {}) const {
    return run(data, options, nullptr);
  }

  template <detail::EigenMatrix X>
  Predictions predict(const X& inputs, const PredictOptions& options = {}) const {
    if (storage().size() == 0) return {};
    return predict(detail::shared_inputs<T>(storage().size(), inputs), options);
  }

  template <detail::Data D>
    requires(detail::SourceOf<D>::order != Order::Sequences)
  Predictions predict(const D& data, typename FleetType::States& states,
                      const PredictOptions& options = {}) const {
    detail::check_states(states, storage());
    return run(data, options, states.data());
  }

  using Base::fleet;
  using Base::loss;
  using Base::moments;
  using Base::optimizer;
  using Base::options;
  using Base::outcome;
  using Base::reset;

 private:
  friend struct detail::Access;

  Base& host() { return *this; }
  const Base& host() const { return *this; }
  detail::FleetStorage<T>& storage() const { return detail::Access::storage(fleet()); }

  template <class D, class Body>
  void with_source(const D& data, const Body& body) const {
    if constexpr (valid && detail::gpu::check_data<D>()) {
      const detail::KeepFloatMode mode;
      detail::Access::check(host());
      body(detail::as_source(data));
    }
  }

  template <class D>
  Predictions run(const D& data, const PredictOptions& options, T* states) const {
    detail::require(options.dropout == 0, "dropout", options.dropout,
                    "a GPU does not have it: use the fleet's predict");
    Predictions out;
    with_source(data, [&]<class S>(const S& source) {
      out = detail::gpu::DevicePrediction<Net, S>::run(
          *rig_, storage(), source, detail::resolve_threads(options.threads), options.stop, states);
    });
    return out;
  }

  std::shared_ptr<detail::gpu::Rig> rig_;
};

template <Network Net, Real T, class L, class O>
Trainer(const Fleet<Net, T>&, L, O, TrainerOptions = {}, const Devices& = {})
    -> Trainer<Net, T, L, O>;

}  // namespace cuda
}  // namespace manynets::inline MANYNETS_ISA

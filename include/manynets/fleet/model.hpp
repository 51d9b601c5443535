// One model of a fleet.
#pragma once

#include <manynets/fleet/derivative.hpp>
#include <manynets/fleet/predict.hpp>
#include <manynets/fleet/row_predictor.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// Model k's predictions for the one table of `data`. `state` is null, or is carried on.
template <class Net, Real T>
Matrix<T> predict_model(const FleetStorage<T>& fleet, Index k, const Dataset<T>& data,
                        [[maybe_unused]] T* state) {
  const WorkingFloatMode mode;
  const Table<T>& table = data.table(0);
  Matrix<T> out(0, fleet.architecture.outputs());
  with_recurrence<Net>(fleet.architecture, [&](auto recurrent) {
    if constexpr (recurrent) {
      predict_series<Net>(fleet, k, table, state, out);
    } else {
      Predictor<Net, T, T, Dynamic>(fleet).samples(k, as_source(data), table, out);
      Finishing<T>(fleet, k).all(out);
    }
  });
  return out;
}

}  // namespace detail

/// What `fleet[k]` gives. It borrows the fleet, and `Mutable` says whether it may change it.
template <Network Net, Real T, bool Mutable>
class Model {
  template <class X>
  using MaybeConst = std::conditional_t<Mutable, X, const X>;
  using Storage = MaybeConst<detail::FleetStorage<T>>;

 public:
  using NetType = Net;
  using Scalar = T;
  using Matrix = detail::Matrix<T>;
  using State = Eigen::Matrix<T, 1, Eigen::Dynamic>;

  Model(const Model&) = default;
  Model& operator=(const Model&) = delete;  // `fleet[0] = fleet[1]` would do nothing: use copy_from

  std::uint64_t id() const { return storage_->ids[position_]; }
  std::uint64_t seed() const { return storage_->seeds[position_]; }
  const Architecture& architecture() const { return storage_->architecture; }

  /// Whether `fit` has given it a standardisation, which `predict` applies and undoes.
  bool standardized() const { return storage_->standardized(position_); }

  /// Whether a fit has ended without giving it one sound epoch. It then predicts NaN.
  bool failed() const { return storage_->failed(position_); }

  /// The flat weights: layer by layer, in PyTorch's order of tensors, each row-major.
  Eigen::Map<MaybeConst<Eigen::Matrix<T, Eigen::Dynamic, 1>>> parameters() const {
    return {storage_->weights(position_), architecture().parameters};
  }

  /// One tensor by its PyTorch name, or the layer's first. A vector is one column.
  Eigen::Map<MaybeConst<detail::RowMatrix<T>>> tensor(Count layer,
                                                      std::string_view name = {}) const {
    const auto found = detail::find_tensor(architecture(), layer, name);
    return {storage_->weights(position_) + found.offset, found.tensor->rows,
            std::max<Index>(found.tensor->columns, 1)};
  }

  /// Takes another model's weights, standardisation and mask, and keeps its own id and seed.
  template <bool OtherMutable>
    requires Mutable
  void copy_from(const Model<Net, T, OtherMutable>& other) const {
    detail::check_same_shape(other.architecture(), architecture());
    storage_->share_names(detail::Access::storage(other).names);
    storage_->copy_function(position_, detail::Access::storage(other),
                            detail::Access::position(other));
  }

  /// The recurrent state at the start of a series: zeros.
  State initial_state() const { return State::Zero(architecture().state()); }

  /// A row of outputs for each row of inputs. A recurrent net takes the rows as one series from
  /// zero state. Several threads may call this at once.
  template <detail::EigenMatrix X>
  Matrix predict(const X& inputs) const {
    return detail::predict_model<Net, T>(*storage_, position_, checked(inputs), nullptr);
  }

  /// The same, starting from `state` and leaving the final state there.
  template <detail::EigenMatrix X>
  Matrix predict(const X& inputs, Eigen::Ref<State> state) const {
    detail::require(state.size() == architecture().state(), "the state's size", state.size(),
                    "this net carries ", architecture().state(), " numbers");
    return detail::predict_model<Net, T>(*storage_, position_, checked(inputs), state.data());
  }

  /// For rows that come one at a time.
  RowPredictor<Net, T> row_predictor() const { return {*storage_, position_}; }

  /// One derivative of every output, such as `d<0>` or `d<0, 1>`, at each row of `points`.
  template <detail::EigenMatrix X, int I, int J>
  Matrix derivative(const X& points, Derivative<I, J> /*wanted*/) const {
    return derivative(points, I, J);
  }

  /// The same by inputs that are chosen at run time. A `second` of -1 is none.
  template <detail::EigenMatrix X>
  Matrix derivative(const X& points, Index first, Index second = -1) const {
    const Dataset<T> data = checked(points);
    const detail::WorkingFloatMode mode;
    return detail::derivative<Net>(*storage_, position_, data.table(0), first, second);
  }

 private:
  friend struct detail::Access;
  template <Network, Real>
  friend class Fleet;

  Model(Storage& storage, Index position) : storage_(&storage), position_(position) {
    detail::require_position(position, storage.size());
  }

  Storage& storage() const { return *storage_; }

  template <class X>
  Dataset<T> checked(const X& inputs) const {
    detail::require(inputs.rows() == 0 || inputs.cols() == architecture().inputs(),
                    "the number of input columns", inputs.cols(), "the net takes ",
                    architecture().inputs(), " (a row is a sample)");
    const detail::KeepFloatMode mode;
    Dataset<T> data;
    data.add(inputs);
    return data;
  }

  Storage* storage_;
  Index position_;
};

}  // namespace manynets::inline MANYNETS_ISA

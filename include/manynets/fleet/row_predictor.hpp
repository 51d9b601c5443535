// Predictions of one model, a row at a time.
#pragma once

#include <manynets/core/float_mode.hpp>
#include <manynets/fleet/finishing.hpp>
#include <manynets/nn/workspace.hpp>
#include <manynets/packing/packing.hpp>
#include <manynets/packing/row_feed.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// Runs a copy of one model along its rows, with the bits of any other prediction. It borrows the
/// architecture. Without `UnitLanes`, which not all layers allow, only the first lane counts.
template <class Net, Real T, bool UnitLanes>
class RowRunner {
  using P = Pack<T>;

 public:
  RowRunner(const Architecture& shape, const FleetStorage<T>& fleet, Index k)
      : net_(shape),
        finishing_(fleet, k),
        row_(groups_of(lanes<T>, shape.outputs())),
        staged_(UnitLanes ? 0 : groups_of(lanes<T>, shape.inputs())) {
    const auto crew = Crew<T>::of(k, UnitLanes ? LaneUse<T>::of_units() : LaneUse<T>{});
    const Packing<T> packing(shape, crew);
    weights_.resize(packing.size());
    packing.gather(crew, fleet.parameters.data(), weights_.data());
    feed_.bind(fleet, crew);
    net_.reserve(1, 1);
    reset();
  }

  void reset() { net_.begin({}); }

  /// Takes inputs that lie `stride` apart. The outputs stay until the next call.
  MANYNETS_NOINLINE MANYNETS_FLATTEN const T* next(const T* inputs, Index stride) {
    const auto in = unit_count(net_.inputs());
    const auto out = unit_count(net_.outputs());
    const P* outputs = row_.data();
    P* x = UnitLanes ? net_.input() : staged_.data();
    stride == 1 ? feed_.read(&inputs, in, x) : feed_.read(inputs, stride, in, 0, x);
    feed_.adjust(x, 1);
    if constexpr (UnitLanes) {
      net_.forward_row(weights_.data());
      outputs = net_.output();
    } else {
      std::copy_n(scalars(x), Index{in}, net_.input());
      net_.forward(scalars(weights_.data()));
      for (Index o = 0; o < out; ++o) scalars(row_.data())[o] = net_.output()[o][0];
    }
    for (Index j = 0; j < groups_of<lanes<T>>(out); ++j) row_[j] = feed_.predictions(outputs[j], j);
    finishing_.row(scalars(row_.data()), 1);
    net_.carry_row();
    return scalars(row_.data());
  }

  /// Calls `move(inside, outside)` for each number of the state, and the next one of `state`.
  template <class Move>
  void exchange(T* state, const Move& move) {
    net_.visit_state([&](P* part, Index /*packs*/, Index units) {
      for (Index i = 0; i < units; ++i) move(scalars(part)[UnitLanes ? i : i * lanes<T>], *state++);
    });
  }

 private:
  std::conditional_t<UnitLanes, UnitWorkspace<Net, T, 1, true>, Workspace<Net, T, T, Jet<>, 1>>
      net_;
  Finishing<T> finishing_;
  RowFeed<T> feed_;
  Buffer<P> weights_;
  Buffer<P> row_, staged_;  // the outputs, and without `UnitLanes` the inputs
};

/// Calls `body` with whether the net runs with its units in the lanes.
template <class Net, class Body>
MANYNETS_INLINE auto with_unit_lanes([[maybe_unused]] bool takes_units, const Body& body) {
  if constexpr (Described<Net>) {
    if (!takes_units) return body(std::false_type{});
  }
  return body(std::bool_constant<may_take_units<Net>>{});
}

/// Model k's predictions along one series. `state` is null, or is carried on.
template <class Net, Real T>
void predict_series(const FleetStorage<T>& fleet, Index k, const Table<T>& table, T* state,
                    Matrix<T>& out) {
  const Architecture& shape = fleet.architecture;
  out.resize(table.rows, shape.outputs());
  with_unit_lanes<Net>(net_takes_units<Net>(shape), [&](auto unit_lanes) {
    RowRunner<Net, T, unit_lanes> runner(shape, fleet, k);
    if (state) runner.exchange(state, [](T& inside, T outside) { inside = outside; });
    for (Index row = 0; row < table.rows; ++row) {
      const T* outputs = runner.next(table.inputs.data + row * table.inputs.row_stride,
                                     table.inputs.column_stride);
      for (Index o = 0; o < out.cols(); ++o) out(row, o) = outputs[o];
    }
    if (state) runner.exchange(state, [](T inside, T& outside) { outside = inside; });
  });
}

}  // namespace detail

/// What `fleet[k].row_predictor()` gives: a copy of the model as it was then, which predicts one
/// row at a time and never allocates, though an expression that it is given may. It is for one
/// thread.
template <Network Net, Real T>
class RowPredictor {
 public:
  using Row = Eigen::Map<const Eigen::Matrix<T, 1, Eigen::Dynamic>>;

  /// The outputs for a row or a column of inputs, which stay until the next call. A recurrent net
  /// carries its state on.
  template <detail::EigenMatrix X>
  Row next(const X& inputs) {
    if (inputs.size() != inputs_.size() || (inputs.rows() != 1 && inputs.cols() != 1)) {
      refuse_shape(inputs.rows(), inputs.cols());
    }
    const std::pair<const T*, Index> row = numbers_of(inputs.derived());
    const detail::WorkingFloatMode mode;
    return {with_runner([&](auto& runner) { return runner.next(row.first, row.second); }),
            outputs_};
  }

  /// Goes back to zero state, for another series.
  void reset() {
    with_runner([](auto& runner) { runner.reset(); });
  }

 private:
  template <Network, Real, bool>
  friend class Model;

  RowPredictor(const detail::FleetStorage<T>& fleet, Index k)
      : shape_(std::make_unique<Architecture>(fleet.architecture)),
        inputs_(shape_->inputs()),
        outputs_(shape_->outputs()),
        by_units_(detail::net_takes_units<Net>(*shape_)) {
    const detail::WorkingFloatMode mode;
    detail::with_unit_lanes<Net>(by_units_, [&](auto unit_lanes) {
      std::get<unit_lanes>(runners_).emplace(*shape_, fleet, k);
    });
  }

  template <class Body>
  MANYNETS_INLINE auto with_runner(const Body& body) {
    return detail::with_unit_lanes<Net>(by_units_, [&](auto unit_lanes) MANYNETS_LAMBDA {
      return body(*std::get<unit_lanes>(runners_));
    });
  }

  template <class X>
  MANYNETS_INLINE std::pair<const T*, Index> numbers_of(const X& inputs) {
    if constexpr (std::same_as<typename X::Scalar, T> && (X::Flags & Eigen::DirectAccessBit) != 0) {
      return {inputs.data(), inputs.rows() == 1 ? inputs.colStride() : inputs.rowStride()};
    } else {
      const detail::KeepFloatMode mode;
      using Any = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
      Eigen::Map<Any>(inputs_.data(), inputs.rows(), inputs.cols()) =
          inputs.matrix().template cast<T>();
      return {inputs_.data(), 1};
    }
  }

  MANYNETS_NOINLINE void refuse_shape(Index rows, Index columns) const {
    detail::refuse("the shape of the inputs", detail::text(rows, " by ", columns),
                   "the net takes one row of ", inputs_.size());
  }

  std::unique_ptr<Architecture> shape_;
  detail::Buffer<T> inputs_;  // for those of another type, or not yet computed
  Index outputs_;
  bool by_units_;
  std::pair<std::optional<detail::RowRunner<Net, T, false>>,
            std::optional<detail::RowRunner<Net, T, true>>>
      runners_;
};

}  // namespace manynets::inline MANYNETS_ISA

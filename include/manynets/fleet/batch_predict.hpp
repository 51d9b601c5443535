// Predictions for a whole fleet, on threads.
#pragma once

#include <manynets/core/work_queue.hpp>
#include <manynets/data/any_source.hpp>
#include <manynets/fleet/predict.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// A copy of the table that all models share, column by column in `values`, so that it is
/// transposed once and not by each of them. It has no rows if that would not pay.
template <Real T, Order O>
Table<T> shared_by_column(const RowView<T, O>& source, Index threads, Buffer<T>& values) {
  constexpr Index least_models = 16;       // for each thread, to repay the copy
  constexpr Index most_numbers = 1 << 17;  // so that it stays in cache
  if (source.size() / least_models < threads) return {};
  const Table<T>& table = source.table(0);
  const Index columns = table.inputs.count, stride = groups_of(lanes<T>, table.rows) * lanes<T>;
  if (stride * columns > most_numbers) return {};
  for (Index k = 1; k < source.size(); ++k) {
    if (&source.table(k) != &table) return {};
  }
  values.resize(stride * columns);
  for (Index row = 0; row < table.rows; ++row) {
    for (Index i = 0; i < columns; ++i) values[i * stride + row] = table.inputs(row, i);
  }
  return {table.rows, {values.data(), columns, 1, stride}};
}

/// `states` is null, or K rows of state that are carried on.
template <class Net, Real T, Source S>
std::vector<Matrix<T>> predict_fleet(const FleetStorage<T>& fleet, const S& source, Index threads,
                                     Noise noise, const std::atomic<bool>* stop,
                                     [[maybe_unused]] T* states) {
  const Architecture& shape = fleet.architecture;
  SourceAs(source).check(fleet.size(), shape.inputs(), -1);
  std::vector<Matrix<T>> out(to_size(fleet.size()), Matrix<T>(0, shape.outputs()));
  const auto finish = [&](Index k) { Finishing<T>(fleet, k).all(out[to_size(k)]); };

  with_recurrence<Net>(shape, [&](auto recurrent) {
    if constexpr (recurrent && S::order != Order::Sequences) {
      // One series cannot fill the lanes, so models do.
      Buffer<Index> order =
          longest_first(fleet.size(), [&](Index k) { return source.table(k).rows; });
      while (!order.empty() && source.table(order.back()).rows == 0) order.pop_back();
      share_out(
          groups_of(lanes<T>, order.size()), threads,
          [&] { return Predictor<Net, T, Pack<T>, 1>(fleet, noise, stop); },
          [&](auto& predictor, Index pack) {
            Crew<T> crew{LaneUse<T>::of_models(),
                         std::min(lanes<T>, order.size() - pack * lanes<T>)};
            std::copy_n(&order[pack * lanes<T>], crew.size, crew.positions.items);
            predictor.series(
                crew, [&](Index m) -> const Table<T>& { return source.table(crew.positions[m]); },
                [&](Index m) -> Matrix<T>& { return out[to_size(crew.positions[m])]; },
                [&](Index m) {
                  return states ? states + crew.positions[m] * shape.state() : nullptr;
                });
            for (Index m = 0; m < crew.size; ++m) finish(crew.positions[m]);
          });
    } else {
      check_order<Net, S>(shape);
      Buffer<T> values;
      Table<T> shared;
      if constexpr (std::same_as<S, RowView<T, S::order>>) {
        shared = shared_by_column(source, threads, values);
      }
      share_out(
          fleet.size(), threads, [&] { return Predictor<Net, T, T, Dynamic>(fleet, noise, stop); },
          [&](auto& predictor, Index k) {
            predictor.samples(k, source, shared.rows > 0 ? shared : source.table(k),
                              out[to_size(k)]);
            finish(k);
          });
    }
  });
  return out;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

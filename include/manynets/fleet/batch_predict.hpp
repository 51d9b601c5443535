// Predictions for a whole fleet, on threads.
#pragma once

#include <manynets/core/work_queue.hpp>
#include <manynets/fleet/predict.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// `states` is null, or K rows of state that are carried on.
template <class Net, Real T, Source S>
std::vector<Matrix<T>> predict_fleet(const FleetStorage<T>& fleet, const S& source, Index threads,
                                     Noise noise, [[maybe_unused]] T* states) {
  const Architecture& shape = fleet.architecture;
  check_source(source, fleet.size(), shape.inputs(), -1);
  std::vector<Matrix<T>> out(to_size(fleet.size()), Matrix<T>(0, shape.outputs()));

  with_recurrence<Net>(shape, [&](auto recurrent) {
    if constexpr (recurrent && S::order != Order::Sequences) {
      // One series cannot fill the lanes, so models do.
      Buffer<Index> order =
          longest_first(fleet.size(), [&](Index k) { return source.table(k).rows; });
      while (!order.empty() && source.table(order.back()).rows == 0) order.pop_back();
      share_out(
          groups_of(lanes<T>, order.size()), threads,
          [&] { return Predictor<Net, T, Pack<T>, 1>(fleet, noise); },
          [&](auto& predictor, Index pack) {
            Crew<T, Pack<T>> crew{.size = std::min(lanes<T>, order.size() - pack * lanes<T>)};
            std::copy_n(&order[pack * lanes<T>], crew.size, crew.positions.items);
            predictor.series(
                crew, [&](Index m) -> const Table<T>& { return source.table(crew.positions[m]); },
                [&](Index m) -> Matrix<T>& { return out[to_size(crew.positions[m])]; },
                [&](Index m) {
                  return states ? states + crew.positions[m] * shape.state() : nullptr;
                });
          });
    } else {
      check_order<Net, S>(shape);
      share_out(
          fleet.size(), threads, [&] { return Predictor<Net, T, T, Dynamic>(fleet, noise); },
          [&](auto& predictor, Index k) {
            predictor.samples(k, source, source.table(k), out[to_size(k)]);
          });
    }
  });
  return out;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

// A net's derivatives by its inputs, at given points.
#pragma once

#include <manynets/fleet/predict.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

inline void check_derivatives(Index inputs_needed, Index inputs) {
  require(inputs_needed <= inputs, "a derivative's input number", inputs_needed - 1,
          "the net's inputs are numbered from 0 to ", inputs - 1);
}

/// Derivative D of each of model k's outputs at each row of `points`, in the user's units.
template <class Net, class D, Real T>
Matrix<T> derivative(const FleetStorage<T>& fleet, Index k, const Table<T>& points) {
  using J = Jet<D>;
  fleet.require_whole(k);
  Workspace<Net, T, T, J> net(fleet.architecture);
  const Index in = net.inputs(), out = net.outputs();
  check_derivatives(J::inputs_needed, in);

  const ScalingRow row = fleet.scaling_row();
  T input_units = fleet.scaling_entry(k, row.input_scale(D::first));
  if (D::second >= 0) input_units *= fleet.scaling_entry(k, row.input_scale(D::second));

  Feed<T> feed;
  feed.bind(fleet, Crew<T>::of(k), [&](Index) { return points; });
  net.reserve(1, 1);
  net.begin({});
  J::seed(net.input(), 1, in);
  Runs<T> runs;
  for (Index lane = 0; lane < lanes<T>; ++lane) runs.set(lane, {lane, points.rows - lane});

  Matrix<T> result = Matrix<T>::Zero(points.rows, out);
  if (fleet.failed(k)) return result.setConstant(std::numeric_limits<T>::quiet_NaN());
  if (!fleet.sees(k, D::first) || (D::second >= 0 && !fleet.sees(k, D::second))) return result;
  for (Index first = 0; first < points.rows; first += lanes<T>) {
    feed.forward(net, fleet.weights(k), 1, 1, [&](Index, Index) { return runs.at(first); });
    const Pack<T>* plane = net.output() + J::planes.find(D::first, D::second) * out;
    for (Index o = 0; o < out; ++o) {
      const Pack<T> value = plane[o] * (fleet.scaling_entry(k, row.output_scale(o)) / input_units);
      value.store(&result(first, o), std::min(lanes<T>, points.rows - first));
    }
  }
  return result;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

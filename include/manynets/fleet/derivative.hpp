// A net's derivatives by its inputs, at given points.
#pragma once

#include <manynets/fleet/predict.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

inline void check_derivatives(Index inputs_needed, Index inputs) {
  require(inputs_needed <= inputs, "a derivative's input number", inputs_needed - 1,
          "the net's inputs are numbered from 0 to ", inputs - 1);
}

/// The derivative by input i, and then by j unless that is -1, of each of model k's outputs at each
/// row of `points`, in the user's units. It comes from the generator L of nn/generator_jet.hpp: the
/// drift e_i gives u_i, and u_ij is half the difference of L for the shocks e_i + e_j and e_i -
/// e_j.
template <class Net, Real T>
Matrix<T> derivative(const FleetStorage<T>& fleet, Index k, const Table<T>& points, Index i,
                     Index j) {
  fleet.require_whole(k);
  Workspace<Net, T, T, GeneratorJet> net(fleet.architecture, j >= 0);
  const Index in = net.inputs(), out = net.outputs();
  require(i >= 0 && j >= -1, "a derivative's input number", std::min(i, j), "must be at least 0");
  check_derivatives(std::max(i, j) + 1, in);

  const ScalingRow row = fleet.scaling_row();
  T input_units = fleet.scaling_entry(k, row.input_scale(i));
  if (j >= 0) input_units *= 2 * fleet.scaling_entry(k, row.input_scale(j));

  Feed<T> feed;
  feed.bind(fleet, Crew<T>::of(k), [&](Index) { return points; });
  net.reserve(1, 1);
  net.begin({});
  Runs<T> runs;
  for (Index lane = 0; lane < lanes<T>; ++lane) runs.set(lane, {lane, points.rows - lane});

  Matrix<T> result = Matrix<T>::Zero(points.rows, out);
  if (fleet.failed(k)) return result.setConstant(std::numeric_limits<T>::quiet_NaN());
  if (!fleet.sees(k, i) || (j >= 0 && !fleet.sees(k, j))) return result;
  Pack<T>* seed = net.input() + (j < 0 ? 1 : 2) * in;
  for (const T sign : {T(1), T(-1)}) {
    if (sign < 0 && (j < 0 || j == i)) break;
    std::fill_n(seed, in, Pack<T>(0));
    seed[i] = 1;
    if (j >= 0) seed[j] += sign;
    for (Index first = 0; first < points.rows; first += lanes<T>) {
      feed.forward(net, fleet.weights(k), 1, 1, [&](Index, Index) { return runs.at(first); });
      const Index count = std::min(lanes<T>, points.rows - first);
      for (Index o = 0; o < out; ++o) {
        const T factor = sign * fleet.scaling_entry(k, row.output_scale(o)) / input_units;
        T* to = &result(first, o);
        fma(net.output()[out + o], factor, Pack<T>::load(to, count)).store(to, count);
      }
    }
  }
  return result;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

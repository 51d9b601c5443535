// A fleet of each model's first layers. Its predictions are the outputs of the last of those, such
// as an autoencoder's codes.
#pragma once

#include <manynets/fleet/fleet.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline Architecture first_layers_of(Architecture net, Count count) {
  require(net.layers[0].kind != "net", "the net", net.summary(),
          "nets side by side have no first layers");
  require(count >= 1 && count < std::ssize(net.layers), "the number of first layers", count,
          "must be at least 1, and below the net's ", net.layers.size());
  net.parameters = net.layers[to_size(count)].offset;
  net.layers.resize(to_size(count));
  return net;
}

/// Each model keeps its id, its key, its mask and the standardisation of its inputs.
template <Real T>
FleetStorage<T> cut_to(const Architecture& net, const FleetStorage<T>& fleet) {
  FleetStorage<T> front(net, fleet.size());
  front.ids = fleet.ids;
  front.seeds = fleet.seeds;
  front.keys = fleet.keys;
  front.mask = fleet.mask;
  front.names.inputs = fleet.names.inputs;
  front.remark = fleet.remark;
  front.allocate_scaling();
  const ScalingRow row = front.scaling_row();
  for (Index k = 0; k < fleet.size(); ++k) {
    fleet.require_whole(k);
    std::copy_n(fleet.weights(k), net.parameters, front.weights(k));
    for (Index i = 0; i < row.output_offset(0); ++i) {
      front.scaling[k * row.size() + i] = fleet.scaling_entry(k, i);
    }
    const Past past = fleet.past(k);
    front.note(k, {past.stage, past.failed});
  }
  front.drop_unused_scaling();
  return front;
}

}  // namespace detail

/// `Front` is the net without its last layers.
template <Network Front, Network Net, Real T>
[[nodiscard]] Fleet<Front, T> first_layers(const Fleet<Net, T>& fleet) {
  const Architecture own =
      detail::first_layers_of(fleet.architecture(), std::ssize(Front::widths.items) - 1);
  const Architecture front = Front::architecture(own.widths());
  detail::check_same_shape(front, own);
  return detail::Access::make<Fleet<Front, T>>(
      detail::cut_to(front, detail::Access::storage(fleet)));
}

/// For a `runtime::Net`.
template <detail::Described Net, Real T>
[[nodiscard]] Fleet<Net, T> first_layers(const Fleet<Net, T>& fleet, Count count) {
  return detail::Access::make<Fleet<Net, T>>(detail::cut_to(
      detail::first_layers_of(fleet.architecture(), count), detail::Access::storage(fleet)));
}

}  // namespace manynets::inline MANYNETS_ISA

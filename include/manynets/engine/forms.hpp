// The uses of the lanes that a net has kernels for. Each costs time to compile, so a net whose
// widths are in its type gets only those that could be the fastest for it.
#pragma once

#include <manynets/nn/workspace.hpp>
#include <manynets/packing/crew.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Beside a model in each lane, which every net has.
struct Forms {
  bool samples = true;  // of one model
  bool units = false;   // of one model
  bool mixed = false;   // the units of several

  /// Equations have many points, which fill the lanes well. Only units that do so too are faster.
  constexpr Forms for_points() const { return {samples, !samples, false}; }
};

/// For a net that can take units. `width(i)` is layer i's, or `Dynamic`. It is 0 for an embedding
/// or a periodic layer, whose outputs count as inputs do.
template <Real T, class Width>
constexpr Forms unit_forms(Index depth, const Width& width) {
  // Units always beat samples if all hidden layers fill a few packs exactly.
  bool fills = true, narrow = true, hidden = false;
  for (Index i = 0; i < depth; ++i) {
    if (width(i) == 0) continue;
    hidden = hidden || i + 1 < depth;
    const Index packs = width(i) / lanes<T>;
    fills = fills && (i + 1 == depth || (width(i) % lanes<T> == 0 && packs >= 2 && packs <= 8));
    narrow = narrow && packs < 3;
  }
  return lanes<T> == 1 ? Forms{} : Forms{!(fills && hidden), true, narrow && mixed_models<T> > 1};
}

/// They follow from the widths alone, so a net has the same whether its type holds them or not.
template <class Net, Real T>
Forms forms_of(const Architecture& net) {
  if (!net_takes_units<Net>(net)) return {};
  return unit_forms<T>(std::ssize(net.layers), [&](Index i) {
    const LayerShape& layer = net.layers[to_size(i)];
    return encodes(layer) ? 0 : layer.width;
  });
}

/// All that `forms_of` may give for this type.
template <class Net, Real T>
inline constexpr Forms possible_forms =
    may_take_units<Net>
        ? unit_forms<T>(
              Outline<Net>::depth,
              [](Index i) { return Outline<Net>::encoders[i] ? 0 : Outline<Net>::widths[i + 1]; })
        : Forms{};

/// Returns `body(W*)` for the W that stands for `use`, which is one of `Compiled` or, with
/// `Models`, a model in each lane.
template <Forms Compiled, bool Models, Real T, class Body>
auto with_lane_use(LaneUse<T> use, const Body& body) {
  if constexpr (Models) {
    if (use == LaneUse<T>::of_models()) return body(static_cast<Pack<T>*>(nullptr));
  }
  if constexpr (Compiled.mixed) {
    if (use.models > 1) return body(static_cast<ByUnits<mixed_models<T>>*>(nullptr));
  }
  if constexpr (Compiled.units && Compiled.samples) {
    if (!use.sample_lanes) return body(static_cast<ByUnits<1>*>(nullptr));
  }
  return body(static_cast<std::conditional_t<Compiled.samples, T, ByUnits<1>>*>(nullptr));
}

}  // namespace manynets::inline MANYNETS_ISA::detail

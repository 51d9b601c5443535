// How many threads a model gets, and where its numbers lie on the chip.
#pragma once

#include <manynets/cuda/layers.hpp>
#include <manynets/data/source.hpp>
#include <manynets/nn/sequential.hpp>
#include <manynets/packing/storage.hpp>

namespace manynets::inline MANYNETS_ISA::detail::gpu {

struct LayerKind {
  int per_unit, tapes, states;
};

template <int Inputs, class... L>
constexpr auto kinds_of(Sequential<Inputs, L...>* /*net*/) {
  return Array<LayerKind, sizeof...(L)>{{{OnChip<L>::per_unit, OnChip<L>::tapes, state_of<L>}...}};
}
template <class Net>
inline constexpr auto kinds = kinds_of(static_cast<Net*>(nullptr));

template <int Inputs, class... L>
constexpr bool has_layers(Sequential<Inputs, L...>* /*net*/) {
  return (OnChip<L>::exists && ...);
}
constexpr bool has_layers(Described auto* /*net*/) { return false; }

/// The first layer after the last recurrent one.
template <class Net>
inline constexpr int head_of = [] {
  int head = Net::depth;
  while (head > 0 && kinds<Net>[head - 1].states == 0) --head;
  return head;
}();

/// The floats that a layer's weights take.
constexpr Index weights_size(LayerKind kind, int inputs, int width) {
  const Index rows = inputs + 1 + (kind.states > 0 ? width + kind.tapes - 1 : 0);
  return rows * weight_stride(kind.per_unit * width);
}

/// Those of the first `Layers` layers, or `Dynamic`. Kernels make better code of a constant.
template <class Net, int Layers>
inline constexpr int fixed_weights = [] {
  Index size = 0;
  for (int i = 0; i < Layers && !Net::dynamic; ++i) {
    size += weights_size(kinds<Net>[i], Net::widths[i], Net::widths[i + 1]);
  }
  return Net::dynamic || size > (1 << 28) ? Dynamic : static_cast<int>(size);
}();

/// Enough threads for the widest layer, each with a tile of up to 16 sums.
template <class Net>
constexpr Form form_of(Order order, bool one_row) {
  int units = 1;
  for (int i = 1; i <= Net::depth; ++i) {
    // A series of unknown width shares neither its warp nor its room on the chip.
    const bool unknown = Net::widths[i] == Dynamic && order == Order::Series;
    units = std::max(units, unknown ? warp : nominal(Net::widths[i]));
  }
  units = static_cast<int>(std::bit_ceil(static_cast<unsigned>(units)));
  if (order == Order::Series) return {std::clamp(units, 8, 256), 1, 1, true, one_row};
  if (order == Order::Sequences) return {std::clamp(8 * units, warp, 256), 8, 1, false, false};
  const int samples = std::clamp(units, 16, 64);
  return {std::clamp(samples * units / 8, warp, 256), samples, units > 16 ? quad : 2, false, true};
}

/// A step's rules are worked out this many at a time, by as many threads.
constexpr int rules_ahead(Form form) { return std::min(form.threads, warp); }

/// Sums over all parameters have this many parts, whatever the number of threads.
inline constexpr int partial_sums = 32;

/// What a kernel keeps on the chip beside the weights and the outputs.
struct ChipNeeds {
  Index steps, samples;  // of a pass
  bool last_only;        // as in `Extents`
  bool trains = false;
  bool keeps_gradient = false;
  Index moments = 0, rule = 0, targets = 0;
};

/// Places count floats from the start of a model's share, which begins with the weights. Each
/// moment follows, laid out as they are.
template <int Depth>
struct ChipMap {
  Array<LayerPlace, Depth> layers;
  int padded;  // weights
  int gradient, x, targets, tallies, scaling, rules, sums;
  int size;
  int steps, samples;
  bool last_only, keeps_gradient;
};

/// Sets `floats` to a model's share. The map is only sound if that fits a chip.
template <class Net>
ChipMap<Net::depth> map_chip(const Architecture& net, Form form, const ChipNeeds& needs,
                             Index& floats) {
  ChipMap<Net::depth> map{};
  constexpr Index vast = 1 << 28;  // keeps the counts of a huge net from overflowing
  const auto narrow = [=](Index count) { return static_cast<int>(std::min(count, Index{vast})); };
  floats = 0;
  const auto take = [&](Index rows, Index stride) {
    const Index size = Index{narrow(rows)} * stride;
    return narrow(std::exchange(floats, floats + groups_of(quad, size) * quad));
  };
  for (int i = 0; i < Net::depth; ++i) {
    const LayerShape& shape = net.layers[to_size(i)];
    LayerPlace& place = map.layers[i];
    place.inputs = narrow(shape.inputs);
    place.width = narrow(shape.width);
    place.weights = take(1, weights_size(kinds<Net>[i], place.inputs, place.width));
  }
  map.padded = narrow(floats);
  take(needs.moments, map.padded);
  map.gradient = take(needs.keeps_gradient ? 1 : 0, map.padded);

  const Index samples = needs.samples, all = narrow(needs.steps) * samples;
  const Index scored = needs.last_only ? samples : all;
  map.x = take(all, row_stride(map.layers[0].inputs));
  for (int i = 0; i < Net::depth; ++i) {
    const LayerKind kind = kinds<Net>[i];
    LayerPlace& place = map.layers[i];
    const Index rows = i < head_of<Net> ? all : scored, stride = row_stride(place.width);
    take(kind.states > 0 ? samples : 0, stride);  // step -1
    place.y = take(rows, stride);
    take(kind.states > 1 ? samples : 0, stride);
    place.memory = take(kind.states > 1 ? rows : 0, stride);
    place.tape = take(kind.tapes * rows, row_stride(kind.per_unit * place.width));
    place.dy = take(!needs.trains ? 0 : i + 1 < head_of<Net> ? all : scored, stride);
    place.carry = take(needs.trains && kind.per_unit > 1 ? samples : 0, stride);
  }
  map.targets = take(needs.trains ? scored : 0, needs.targets + 1);
  map.tallies = take(needs.trains ? scored : 0, 2);
  map.scaling = take(2, round_up(map.layers[0].inputs, quad) + net.outputs());
  map.rules = take(rules_ahead(form), needs.rule);
  map.sums = take(needs.trains ? 1 : 0, partial_sums);
  // Models that share a warp start in different banks.
  if (form.threads < warp) floats += (form.threads + warp - floats % warp) % warp;
  map.size = narrow(floats);
  map.steps = narrow(needs.steps);
  map.samples = narrow(samples);
  map.last_only = needs.last_only;
  map.keeps_gradient = needs.keeps_gradient;
  return map;
}

/// Where each of a model's parameters lies on the chip.
template <class Net>
Buffer<int> places_of_parameters(const Architecture& net, const ChipMap<Net::depth>& map) {
  Buffer<int> places;
  for (int i = 0; i < Net::depth; ++i) {
    const LayerPlace& layer = map.layers[i];
    const int per_unit = kinds<Net>[i].per_unit, stride = weight_stride(per_unit * layer.width);
    // A recurrent layer's tensors are W_ih, W_hh, b_ih, b_hh, and on the chip each bias follows its
    // W.
    const int in = layer.inputs, recurrent[] = {0, in + 1, in, in + 1 + layer.width},
              dense[] = {0, in};
    const int* first = kinds<Net>[i].states > 0 ? recurrent : dense;
    for (const Tensor& tensor : net.layers[to_size(i)].tensors) {
      for (int out = 0; out < tensor.rows; ++out) {
        const int column = out % layer.width * per_unit + out / layer.width;
        for (int k = 0; k < std::max<Index>(tensor.columns, 1); ++k) {
          places.push_back(layer.weights + (*first + k) * stride + column);
        }
      }
      ++first;
    }
  }
  return places;
}

}  // namespace manynets::inline MANYNETS_ISA::detail::gpu

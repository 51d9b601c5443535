// A copy of one model's weights for passes with its units in the lanes.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/nn/architecture.hpp>
#include <manynets/simd/transpose.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Each pack holds one input's weights for as many units as it has lanes. A forward pass on these
/// is the plain product, with the bits of the other layouts.
template <Real T>
class TurnedWeights {
  using P = Pack<T>;

 public:
  MANYNETS_NOINLINE void take(const Architecture& net, const T* weights) {
    if (packs_.empty()) make_room(net);
    P* to = packs_.data();
    for (const LayerShape& layer : net.layers) {
      for (const Tensor& tensor : layer.tensors) {
        const Index columns = std::max<Index>(tensor.columns, 1);
        for (Index row = 0; row < tensor.rows; row += layer.width) {
          to = turn(weights, layer.width, columns, to);
          weights += layer.width * columns;
        }
      }
    }
  }

  const P* layer(Index i) const { return packs_.data() + offsets_[i]; }

 private:
  void make_room(const Architecture& net) {
    Index size = 0;
    for (const LayerShape& layer : net.layers) {
      offsets_.push_back(size);
      size += parameter_count(layer) / layer.width * groups_of(lanes<T>, layer.width);
    }
    packs_.resize(size);
  }

  /// One gate's matrix.
  static P* turn(const T* matrix, Index units, Index columns, P* to) {
    for (Index first = 0; first < units; first += lanes<T>, to += columns) {
      if (columns == 1) {
        *to = P::load(matrix + first, std::min(lanes<T>, units - first));
        continue;
      }
      const T* rows[lanes<T>];
      for (Index lane = 0; lane < lanes<T>; ++lane) {
        rows[lane] = matrix + std::min(first + lane, units - 1) * columns;
      }
      interleave(rows, columns, to);
    }
    return to;
  }

  Buffer<P> packs_;
  Buffer<Index> offsets_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

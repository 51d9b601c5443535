// Where a net's tensors lie among its packed parameters. kernels/units.hpp describes the form.
#pragma once

#include <manynets/nn/architecture.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// `gates` row-major matrices of `units` by `columns`. A vector, a flat tensor, or a matrix of one
/// row counts as one column. A pack holds one column's numbers for `share` consecutive units.
struct PackedTensor {
  const Tensor* tensor;
  Index layer;
  Index offset;  // among a model's parameters at rest
  Index first;   // among the packs
  Index gates, units, columns, share;

  Index rows() const { return gates * groups_of(share, units); }  // of packs
  Index end() const { return first + rows() * columns; }
};

/// With a `share` of 1, the packs are numbered as the parameters are.
MANYNETS_NOINLINE inline Buffer<PackedTensor> packed_tensors(const Architecture& net, Index share) {
  Buffer<PackedTensor> all;
  Index offset = 0;
  for (Index layer = 0; layer < std::ssize(net.layers); ++layer) {
    const LayerShape& shape = net.layers[to_size(layer)];
    for (const Tensor& tensor : shape.tensors) {
      const Index gates = share > 1 && !tensor.flat ? tensor.rows / shape.width : 1;
      const Index columns =
          tensor.rows > 1 && !tensor.flat ? std::max<Index>(tensor.columns, 1) : 1;
      all.push_back({&tensor, layer, offset, all.empty() ? 0 : all.back().end(), gates,
                     tensor.size() / (gates * columns), columns, share});
      offset += tensor.size();
    }
  }
  return all;
}

/// Each layer's first pack, and then the end of the last.
MANYNETS_NOINLINE inline Buffer<Index> packed_offsets(const Architecture& net, Index share) {
  Buffer<Index> offsets(std::ssize(net.layers) + 1);
  for (const PackedTensor& tensor : packed_tensors(net, share)) {
    std::fill(offsets.begin() + tensor.layer + 1, offsets.end(), tensor.end());
  }
  return offsets;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

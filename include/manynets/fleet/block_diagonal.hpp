// A layer of a whole fleet as the one compound matrix that it stands for.
#pragma once

#include <manynets/fleet/fleet.hpp>

#include <Eigen/SparseCore>

namespace manynets::inline MANYNETS_ISA {

/// A copy, for inspection, whose k-th diagonal block is model k's tensor of that PyTorch name. The
/// default is the layer's weights on its input.
template <Network Net, Real T>
Eigen::SparseMatrix<T> block_diagonal(const Fleet<Net, T>& fleet, Count layer,
                                      std::string_view name = {}) {
  const Tensor& shape = *detail::find_tensor(fleet.architecture(), layer, name).tensor;
  const Index rows = shape.rows, columns = std::max<Index>(shape.columns, 1);
  Count(fleet.size() * shape.size())
      .checked("the number of entries in the blocks", 0, std::numeric_limits<int>::max());

  Eigen::SparseMatrix<T> compound(fleet.size() * rows, fleet.size() * columns);
  compound.reserve(fleet.size() * shape.size());
  for (Index k = 0; k < fleet.size(); ++k) {
    const auto tensor = fleet[k].tensor(layer, name);
    for (Index j = 0; j < columns; ++j) {
      compound.startVec(k * columns + j);
      for (Index i = 0; i < rows; ++i) {
        compound.insertBack(k * rows + i, k * columns + j) = tensor(i, j);
      }
    }
  }
  compound.finalize();
  return compound;
}

}  // namespace manynets::inline MANYNETS_ISA

// The last step of every prediction: a failed model gives NaN, and quantiles are put in order.
#pragma once

#include <manynets/data/dataset.hpp>
#include <manynets/packing/storage.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <Real T>
class Finishing {
 public:
  MANYNETS_NOINLINE Finishing(const FleetStorage<T>& fleet, Index k)
      : outputs_(fleet.architecture.outputs()), failed_(fleet.failed(k)) {
    fleet.require_whole(k);
    if (fleet.ranks.empty()) return;
    const std::int32_t* ranks = &fleet.ranks[k * outputs_];
    rising_.resize(*std::max_element(ranks, ranks + outputs_));
    for (Index i = 0; i < rising_.size(); ++i) rising_[ranks[i] - 1] = i;
  }

  /// One row of outputs, which lie `stride` apart.
  MANYNETS_INLINE void row(T* outputs, Index stride) const {
    if (acts()) change(outputs, stride);
  }

  void all(Matrix<T>& out) const {
    for (Index i = 0; acts() && i < out.rows(); ++i) change(out.data() + i, out.rows());
  }

 private:
  bool acts() const { return failed_ || !rising_.empty(); }

  /// Sorting never raises the pinball loss. This is an insertion sort, since few outputs cross.
  MANYNETS_NOINLINE void change(T* outputs, Index stride) const {
    for (Index o = 0; failed_ && o < outputs_; ++o) {
      outputs[o * stride] = std::numeric_limits<T>::quiet_NaN();
    }
    for (Index first = 0; !rising_.empty() && first < outputs_; first += rising_.size()) {
      const auto at = [&](Index rank) -> T& { return outputs[(first + rising_[rank]) * stride]; };
      for (Index next = 1; next < rising_.size(); ++next) {
        for (Index i = next; i > 0 && at(i) < at(i - 1); --i) std::swap(at(i), at(i - 1));
      }
    }
  }

  Index outputs_;
  bool failed_;
  Buffer<Index> rising_;  // the places within a target's outputs, from the lowest level up
};

}  // namespace manynets::inline MANYNETS_ISA::detail

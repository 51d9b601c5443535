// The derivatives of V that a policy uses, at a pack of points.
//
// First derivatives are slopes along the axes. With no drift and one direction s, the generator is
// s' H s / 2. So s = e_i gives V_ii, and the two directions e_i + e_j and e_i - e_j give V_ij.
#pragma once

#include <manynets/control/value_pass.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

template <Real T>
class PartialsPass {
  using P = Pack<T>;

 public:
  PartialsPass(Context<T>& context, const ValueFunction& function)
      : partials_(context.model->shape.partials),
        size_(context.model->shape.coordinates()),
        firsts_(std::ranges::count_if(
            partials_, [](const Partial& p) { return p.first >= 0 && p.second < 0; })),
        slopes_(context, function, firsts_),
        axes_(firsts_ * size_) {
    for (Index k = 0; k < firsts_; ++k) axes_[k * size_ + partials_[1 + k].first] = 1;
    for (Index p = 1 + firsts_; p < partials_.size(); ++p) {
      const auto [place, i, j] = partials_[p];
      for (const int sign : {1, -1}) {
        if (i == j && sign < 0) continue;
        curves_.push_back(
            {{context, function, 1}, Buffer<P>(size_), place, i == j ? 2 : sign * 0.5});
        curves_.back().direction[i] = 1;
        curves_.back().direction[j] = sign;
      }
    }
  }

  /// Fills in each partial's place in `v`.
  void forward(const T* weights, const P* x, P* v) {
    slopes_.forward(weights, x, nullptr, axes_.data());
    v[0] = slopes_.value();
    for (Index p = 1; p < partials_.size(); ++p)
      v[partials_[p].place] = p <= firsts_ ? slopes_.slope(p - 1) : 0;
    for (Curve& curve : curves_) {
      curve.pass.forward(weights, x, nullptr, curve.direction.data());
      v[curve.place] += curve.pass.generator() * curve.factor;
    }
  }

  /// `by` holds a result's slope by each place. Adds its slopes by the weights to `row`.
  void backward(const T* weights, const P* by, P* row) {
    slopes_.by_value() = by[0];
    for (Index k = 0; k < firsts_; ++k) slopes_.by_slope(k) = by[partials_[1 + k].place];
    slopes_.backward(weights, row, true);
    for (Curve& curve : curves_) {
      if (!any(by[curve.place] != 0)) continue;
      curve.pass.by_generator() = by[curve.place] * curve.factor;
      curve.pass.backward(weights, row, true);
    }
  }

 private:
  struct Curve {
    ValuePass<T> pass;
    Buffer<P> direction;
    Index place;
    double factor;
  };

  const Buffer<Partial>& partials_;
  Index size_, firsts_;
  ValuePass<T> slopes_;
  Buffer<P> axes_;
  std::vector<Curve> curves_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

// Equations as a problem of least squares, for polishing.
#pragma once

#include <manynets/equations/term_pass.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// One model's weighted residuals r, whose squares sum to the loss, and their Jacobian J.
template <Real T>
class LeastSquares {
 public:
  Eigen::VectorXd r;
  Eigen::MatrixXd jacobian;

  virtual ~LeastSquares() = default;

  virtual Index points() const = 0;
  /// A sampler's points are drawn once, since steps compare losses on the same points.
  virtual void bind(Index k, Purpose purpose) = 0;
  virtual void evaluate(const T* weights, bool with_jacobian) = 0;
};

template <class Net, Real T, class E>
class SquaresOf final : public LeastSquares<T> {
  using LeastSquares<T>::r, LeastSquares<T>::jacobian;

 public:
  SquaresOf(const FleetStorage<T>& fleet, const E& equations)
      : fleet_(fleet),
        constants_(equations.constants),
        passes_(passes_of<Net, T, T>(equations.terms, fleet.architecture, lanes<T>)),
        row_(fleet.architecture.parameters) {
    Index rows = 0;
    each_of(passes_,
            [&](auto& pass) { points_ += pass.size(), rows += pass.size() * count_of(pass); });
    r.resize(rows);
    jacobian.resize(rows, row_.size());
  }

  Index points() const override { return points_; }

  void bind(Index k, Purpose purpose) override {
    stream_ = fleet_.stream(k, purpose);
    each_of(passes_, [&](auto& pass) { pass.bind(Crew<T>::of(k), constants_); });
  }

  void evaluate(const T* weights, bool with_jacobian) override {
    Index row = 0, number = 0;
    each_of(passes_,
            [&](auto& pass) { add(pass, weights, stream_.branch(number++), with_jacobian, row); });
  }

 private:
  template <class Pass>
  static Index count_of([[maybe_unused]] Pass& pass) {
    if constexpr (TakesResidualSlopes<Pass>) {
      return pass.residual_count();
    } else {
      return std::tuple_size_v<decltype(pass.residuals(0, 0))>;
    }
  }

  // With one row of samples and no sum over the lanes, a backward pass gives a row of J in each.
  template <class Pass>
  void add(Pass& pass, const T* weights, Random stream, bool with_jacobian, Index& row) {
    for (Index first = 0; first < pass.size(); first += lanes<T>) {
      const Index count = std::min(lanes<T>, pass.size() - first);
      pass.forward(weights, &stream, first, count);
      const Pack<T> root = sqrt(pass.weight(0));
      for (Index i = 0; i < count_of(pass); ++i, row += count) {
        const Pack<T> residual = select_residual(pass, weights, i, root, with_jacobian);
        put(select(root > 0, residual * root, 0), count, &r[row]);
        if (!with_jacobian) continue;
        pass.net().backward(weights, LaneSink<T>{row_.data(), false});
        for (Index p = 0; p < row_.size(); ++p) put(row_[p], count, &jacobian(row, p));
      }
    }
  }

  /// Returns residual i, and readies the backward pass for `root` times it.
  template <TakesResidualSlopes Pass>
  static Pack<T> select_residual(Pass& pass, const T* /*weights*/, Index i, Pack<T> root,
                                 bool /*for_backward*/) {
    for (Index j = 0; j < count_of(pass); ++j) pass.by_residual(j, 0) = j == i ? root : 0;
    return pass.residual(i, 0);
  }

  template <class Pass>
  static Pack<T> select_residual(Pass& pass, [[maybe_unused]] const T* weights, Index i,
                                 Pack<T> root, bool for_backward) {
    // A backward pass may use up its layer's tape, as `Lstm` and `Gru` do.
    if constexpr (!Pass::differentiates) {
      if (i > 0 && for_backward) pass.net().forward(weights);
    }
    Pack<T> value = 0;
    for (Index output = 0; output < (for_backward ? Index{pass.net().outputs()} : 1); ++output) {
      const auto residual = pass.residuals(0, output)[to_size(i)];
      pass.set_slopes(0, output, (residual * root).slopes);
      value = residual.value;
    }
    return value;
  }

  static void put(const Pack<T>& values, Index count, double* to) {
    std::copy_n(scalars(&values), count, to);
  }

  const FleetStorage<T>& fleet_;
  const Eigen::MatrixXd& constants_;
  PassesOf<Net, T, T, E> passes_;
  Buffer<Pack<T>> row_;
  Random stream_;
  Index points_ = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// The linear algebra of a step of Levenberg-Marquardt.
#pragma once

#include <manynets/data/dataset.hpp>

#include <Eigen/Cholesky>

namespace manynets::inline MANYNETS_ISA::detail {

/// Solves (J'J + damping I) step = J'r. With fewer residuals than parameters the same step is
/// J' (J J' + damping I)^-1 r, a smaller system. `rankUpdate` and `LLT` never start threads, so
/// unlike Eigen's general product they give the same bits at any thread count.
/// A template only so that programs which do not use it do not compile it.
template <class Matrix>
class DampedSolver {
 public:
  /// Returns the mean of the Gram matrix's diagonal.
  double prepare(const Matrix& jacobian, const Eigen::VectorXd& r) {
    constexpr Index band = 48;  // for which Eigen's scratch fits on the stack, in a small system
    wide_ = jacobian.rows() < jacobian.cols();
    turned_ = jacobian.transpose();
    const Matrix& factor = wide_ ? jacobian : turned_;
    gram_.setZero(factor.rows(), factor.rows());
    for (Index first = 0; first < factor.cols(); first += band) {
      gram_.template selfadjointView<Eigen::Lower>().rankUpdate(
          factor.middleCols(first, std::min(band, factor.cols() - first)));
    }
    r_ = r;
    return gram_.diagonal().mean();
  }

  bool solve(double damping, Eigen::VectorXd& step) {
    lower_ = gram_;
    lower_.diagonal().array() += damping;
    if (Eigen::LLT<Eigen::Ref<Matrix>>(lower_).info() != Eigen::Success) return false;
    solve_for(r_, step);
    return true;
  }

  /// The step for other residuals, at the damping of the last `solve`.
  void solve_for(const Eigen::VectorXd& r, Eigen::VectorXd& step) const {
    step = r;
    if (!wide_) step = turned_ * r;
    lower_.template triangularView<Eigen::Lower>().solveInPlace(step);
    lower_.transpose().template triangularView<Eigen::Upper>().solveInPlace(step);
    if (wide_) step = turned_ * step;
  }

 private:
  bool wide_ = false;
  Matrix turned_, gram_, lower_;
  Eigen::VectorXd r_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// The linear algebra of a step of Levenberg-Marquardt.
#pragma once

#include <manynets/data/dataset.hpp>
#include <manynets/kernels/multiply.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Solves (J'J + damping I) step = J'r by Cholesky's factors. With fewer residuals than parameters
/// the same step is J' (J J' + damping I)^-1 r, a smaller system. Either matrix is F'F, where F is
/// J or J'. It runs on our own packs, since libmanynets has Eigen without its vector code.
/// A template only so that programs which do not use it do not compile it.
template <Real T>
class DampedSolver {
  using P = Pack<T>;
  using Vector = Eigen::VectorXd;

 public:
  /// Returns the mean of the Gram matrix's diagonal.
  double prepare(const Eigen::MatrixXd& jacobian, const Vector& r) {
    wide_ = jacobian.rows() < jacobian.cols();
    side_ = std::min(jacobian.rows(), jacobian.cols());
    terms_ = std::max(jacobian.rows(), jacobian.cols());
    packs_ = groups_of(lanes<T>, side_) | 1;  // odd, so that a column spreads over the cache
    for (Buffer<P>* all : {&factor_, &gram_}) all->clear();
    factor_.resize(terms_ * packs_);
    gram_.resize(side_ * packs_);
    for (Index k = 0; k < terms_; ++k) {
      T* to = scalars(&factor_[k * packs_]);
      if (wide_) std::copy_n(&jacobian(0, k), side_, to);
      for (Index i = 0; !wide_ && i < side_; ++i) to[i] = jacobian(k, i);
    }
    for (Index first = 0; first < terms_; first += depth)
      add_products(&factor_[first * packs_], std::min(depth, terms_ - first), 0, side_,
                   gram_.data());
    r_ = r;
    double trace = 0;
    for (Index i = 0; i < side_; ++i) trace += scalars(&gram_[i * packs_])[i];
    return trace / static_cast<double>(side_);
  }

  /// False if the matrix is not positive definite to rounding.
  bool solve(double damping, Vector& step) {
    upper_.clear();
    upper_.resize(gram_.size());
    inverses_.resize(side_);
    for (Index first = 0; first < side_; first += band) {
      const Index end = std::min(first + band, side_);
      add_products(upper_.data(), first, first, end, upper_.data());
      for (Index i = first; i < end; ++i) {
        if (!finish_row(first, i, damping)) return false;
      }
    }
    solve_for(r_, step);
    return true;
  }

  /// The step for other residuals, at the damping of the last `solve`.
  void solve_for(const Vector& r, Vector& step) {
    wide_ ? load(r) : combine(r);
    T* x = scalars(row_.data());
    step.resize(side_);
    for (Index i = 0; i < side_; ++i)
      add(-(step[i] = x[i] * inverses_[i]), upper(i), i, row_.data());
    std::fill(row_.begin(), row_.end(), P(0));
    for (Index i = side_ - 1; i >= 0; --i)
      x[i] = step[i] = (step[i] - dot(upper(i), i)) * inverses_[i];
    if (wide_) step = products();
  }

  /// J times a step.
  Vector change(const Vector& step) {
    if (!wide_) return load(step), products();
    combine(step);
    return Eigen::Map<Vector>(scalars(row_.data()), side_);
  }

 private:
  static constexpr Index depth = 64, band = 16, panel = tile_columns(4);

  P* upper(Index i) { return &upper_[i * packs_]; }

  /// Adds the rows from `first` to `end` of A'A to `to`, from about the diagonal on. A has `count`
  /// rows. A panel of its columns stays in cache while it meets all the others.
  void add_products(const P* a, Index count, Index first, Index end, P* to) const {
    const Index last = groups_of(lanes<T>, side_);
    for (Index column = first / lanes<T>; count > 0 && column < last; column += panel) {
      const Index width = std::min(panel, last - column);
      const Index rows = std::min(end, (column + width) * lanes<T>) - first;
      const auto sums = block(to + first * packs_ + column, rows, width, packs_);
      multiply(sums, block(scalars(a) + first, count, rows, packs_ * lanes<T>).transposed(),
               block(a + column, count, width, packs_), sums);
    }
  }

  /// Row i of the factor, which holds the sums over the rows before its band.
  bool finish_row(Index first, Index i, double damping) {
    P* own = upper(i);
    for (Index q = first; q < i; ++q) add(scalars(upper(q))[i], upper(q), i, own);
    const T pivot = scalars(&gram_[i * packs_])[i] + damping - scalars(own)[i];
    if (!(pivot > 0)) return false;
    const P inverse = inverses_[i] = 1 / std::sqrt(pivot);
    const Index start = i / lanes<T>;
    for (Index j = start; j < packs_; ++j) own[j] = (gram_[i * packs_ + j] - own[j]) * inverse;
    own[start] = select(lane_numbers<T>() > i % lanes<T>, own[start], 0);  // it keeps no diagonal
    return true;
  }

  /// These two start at the pack that holds element i.
  void add(P weight, const P* from, Index i, P* to) const {
    for (Index j = i / lanes<T>; j < packs_; ++j) to[j] = fma(weight, from[j], to[j]);
  }
  T dot(const P* other, Index i) const {
    P sum = 0;
    for (Index j = packs_ - 1; j >= i / lanes<T>; --j) sum = fma(other[j], row_[j], sum);
    return sum_lanes(sum)[0];
  }

  // These three make `row_` a vector, make it F' times a vector, and give F times it.
  void load(const Vector& values) {
    row_.clear();
    row_.resize(packs_);
    std::copy_n(values.data(), values.size(), scalars(row_.data()));
  }
  void combine(const Vector& weights) {
    load({});
    for (Index k = 0; k < terms_; ++k) add(weights[k], &factor_[k * packs_], 0, row_.data());
  }
  Vector products() const {
    Vector all(terms_);
    for (Index k = 0; k < terms_; ++k) all[k] = dot(&factor_[k * packs_], 0);
    return all;
  }

  bool wide_ = false;
  Index side_ = 0, terms_ = 0, packs_ = 0;  // F's columns, its rows, and the packs in a row
  Buffer<P> factor_, gram_, upper_, row_;
  Buffer<T> inverses_;  // of the factor's diagonal
  Vector r_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

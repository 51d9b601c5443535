// The points at which an equation is asked to hold.
#pragma once

#include <manynets/core/random.hpp>
#include <manynets/data/dataset.hpp>

namespace manynets::inline MANYNETS_ISA {

/// Gives `size()` points for each step. `points(position, index, random, x)` fills in point `index`
/// of the model at that position, drawing only from `random`. Several threads call it at once.
/// An optional `check(models, inputs)` may throw a `UsageError`. With a constant `draws_together`,
/// all points of a step get the same `random`.
template <class S>
concept Sampler = requires(const S& points, Index i, Random& random, std::span<double> x) {
  { points.size() } -> std::convertible_to<Index>;
  points(i, i, random, x);
};

namespace detail {

inline void check_dimension(Index dimension, Index inputs) {
  require(dimension == inputs, "the number of coordinates of a point", dimension,
          "must be the net's number of inputs, ", inputs);
}

template <class S>
constexpr bool draws_together([[maybe_unused]] const S& points) {
  if constexpr (requires { points.draws_together; }) return points.draws_together;
  return false;
}

}  // namespace detail

/// The same points for every model and step.
class Grid {
 public:
  /// A row for each point.
  template <detail::EigenMatrix X>
  explicit Grid(const X& points) : points_(points.template cast<double>()) {
    detail::require(points_.allFinite(), "a coordinate in the grid", "not finite", "must be");
  }

  /// One point: `Grid::point({0.0, 1.0})`.
  static Grid point(const Numbers& coordinates) {
    Eigen::RowVectorXd row(coordinates.size());
    std::copy(coordinates.begin(), coordinates.end(), row.data());
    return Grid(row);
  }

  Index size() const { return points_.rows(); }
  void check(Index /*models*/, Index inputs) const {
    detail::check_dimension(points_.cols(), inputs);
  }

  void operator()(Index /*position*/, Index index, Random& /*random*/, std::span<double> x) const {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = points_(index, static_cast<Index>(i));
  }

 private:
  detail::Matrix<double> points_;
};

struct Interval {
  PerModel low = 0;
  PerModel high = 1;
};

/// Fresh uniform points for each model and step: `Box(64, {{0, 1}, {-1, 1}})` draws 64 from
/// [0, 1] x [-1, 1]. An interval with equal ends pins its coordinate, which makes a face.
class Box {
 public:
  Box(Count points, std::initializer_list<Interval> sides) : Box(points, std::vector(sides)) {}
  Box(Count points, std::vector<Interval> sides) : size_(points), sides_(std::move(sides)) {}

  Index size() const { return size_; }

  void check(Index models, Index inputs) const {
    detail::check_dimension(std::ssize(sides_), inputs);
    for (const Interval& side : sides_) {
      side.low.check("Interval.low", models, range::finite);
      side.high.check("Interval.high", models, range::finite);
      for (Index k = 0; k < models; ++k) {
        detail::require(side.low[k] <= side.high[k], "Interval.low", side.low[k],
                        "must be at most Interval.high, ", side.high[k]);
      }
    }
  }

  void operator()(Index position, Index /*index*/, Random& random, std::span<double> x) const {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = at(position, i, random.uniform());
  }

 private:
  friend class Sobol;

  double at(Index position, std::size_t side, double share) const {
    const double low = sides_[side].low[position];
    return low + (sides_[side].high[position] - low) * share;
  }

  Index size_;
  std::vector<Interval> sides_;
};

}  // namespace manynets::inline MANYNETS_ISA

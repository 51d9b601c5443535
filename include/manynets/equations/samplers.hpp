// Samplers beyond the box: normal, on a simplex, and Sobol's.
#pragma once

#include <manynets/equations/points.hpp>
#include <manynets/equations/sobol_table.hpp>

#include <bit>

namespace manynets::inline MANYNETS_ISA {

struct Spread {
  PerModel mean = 0;
  PerModel deviation = 1;
};

/// Fresh points with independent normal coordinates: `Normal(64, {{0, 1}, {5, 0.1}})`. A single
/// spread serves all coordinates, and none makes them standard.
class Normal {
 public:
  explicit Normal(Count points, std::vector<Spread> spreads = {})
      : size_(points), spreads_(std::move(spreads)) {
    if (spreads_.empty()) spreads_.emplace_back();
  }
  Normal(Count points, std::initializer_list<Spread> spreads)
      : Normal(points, std::vector(spreads)) {}

  Index size() const { return size_; }

  void check(Index models, Index inputs) const {
    if (spreads_.size() > 1) detail::check_dimension(std::ssize(spreads_), inputs);
    for (const Spread& spread : spreads_) {
      spread.mean.check("Spread.mean", models, range::finite);
      spread.deviation.check("Spread.deviation", models, range::non_negative);
    }
  }

  void operator()(Index position, Index /*index*/, Random& random, std::span<double> x) const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Spread& spread = spreads_[std::min(i, spreads_.size() - 1)];
      x[i] = spread.mean[position] + spread.deviation[position] * random.normal();
    }
  }

 private:
  Index size_;
  std::vector<Spread> spreads_;
};

/// Fresh uniform points whose coordinates are shares: above 0, with a sum of 1.
class Simplex {
 public:
  explicit Simplex(Count points) : size_(points) {}

  Index size() const { return size_; }

  void operator()(Index /*position*/, Index /*index*/, Random& random, std::span<double> x) const {
    double sum = 0;
    for (double& share : x) sum += share = 0x1p-60 - std::log(1 - random.uniform());
    for (double& share : x) share /= sum;
  }

 private:
  Index size_;
};

/// As `Box`, but the points of a step fill it evenly, best if their number is a power of two. They
/// are Sobol's, with a fresh digital shift for each model and step.
class Sobol {
 public:
  static constexpr bool draws_together = true;

  Sobol(Count points, std::initializer_list<Interval> sides) : Sobol(points, std::vector(sides)) {}
  Sobol(Count points, std::vector<Interval> sides)
      : directions_(directions(std::ssize(sides))),
        box_(points.checked("Sobol's number of points", 0, Index{1} << 30), std::move(sides)) {}

  Index size() const { return box_.size(); }
  void check(Index models, Index inputs) const { box_.check(models, inputs); }

  void operator()(Index position, Index index, Random& random, std::span<double> x) const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const std::uint32_t* own = &directions_[static_cast<Index>(i) * digits];
      std::uint64_t bits = random.bits();
      for (auto gray = detail::to_size(index ^ (index >> 1)); gray != 0; gray &= gray - 1) {
        bits ^= std::uint64_t{own[std::countr_zero(gray)]} << (64 - digits);
      }
      x[i] = box_.at(position, i, static_cast<double>(bits >> 11) * 0x1p-53);
    }
  }

 private:
  static constexpr Index digits = 32;

  static detail::Buffer<std::uint32_t> directions(Index dimensions) {
    Count(dimensions).checked("Sobol's number of coordinates", 1, detail::sobol_dimensions);
    detail::Buffer<std::uint32_t> all(dimensions * digits);
    for (Index j = 0; j < digits; ++j) all[j] = 1U << (digits - 1 - j);
    const std::uint16_t* entry = detail::sobol_table;
    for (std::uint32_t* v = all.data() + digits; v != all.end(); v += digits) {
      const unsigned polynomial = *entry++;
      const Index degree = std::bit_width(polynomial) - Index{1};
      for (Index j = 0; j < digits; ++j) {
        v[j] = j < degree ? std::uint32_t{*entry++} << (digits - 1 - j) : v[j - degree] >> degree;
        for (Index back = 1; j >= degree && back <= degree; ++back) {
          if ((polynomial >> (degree - back)) & 1) v[j] ^= v[j - back];
        }
      }
    }
    return all;
  }

  detail::Buffer<std::uint32_t> directions_;
  Box box_;
};

}  // namespace manynets::inline MANYNETS_ISA

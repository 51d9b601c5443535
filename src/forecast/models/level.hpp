// The Kalman filter of a level that wanders, seen through noise.
#pragma once

#include <Eigen/Core>

#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

namespace forecast {

/// Variances are in units of the noise's.
struct Level {
  /// One known row.
  struct Row {
    std::size_t step;
    double steps_since;  ///< the row before; very large where the level starts anew
    double weight = 1;
  };
  static constexpr double anew = 1e12;

  std::vector<Row> rows;
  double wander = 0.02;  ///< the variance of the level's change in a step

  /// Calls `use(row, gain, unit)` on the rows in [first, end). The gain moves the level, and the
  /// unit is the deviation of the row's surprise, which is 1 once the filter has settled.
  template <class Use>
  void run(std::size_t first, std::size_t end, const Use& use) const {
    const double settled = 1 + wander / 2 + std::sqrt(wander + wander * wander / 4);
    double variance = anew;
    for (std::size_t i = first; i < end; ++i) {
      variance += wander * rows[i].steps_since;
      const double total = variance + 1 / rows[i].weight;
      use(i, variance / total, std::sqrt(total / settled));
      variance /= total * rows[i].weight;
    }
  }

  /// Takes the likeliest wander for these values, one for each row. All are tried side by side.
  void choose_wander(std::span<const double> values, std::size_t first, std::size_t end,
                     double most) {
    using Each = Eigen::Array<double, 8, 1>;
    const Each tried{2e-4, 3e-3, 0.02, 0.1, 0.5, 3.0, 30.0, 30.0};  // the last fills the register
    Each level = Each::Zero(), variance = Each::Constant(anew), squares = Each::Constant(1e-12),
         logs = Each::Zero(), product = Each::Ones();
    double count = 0;
    for (std::size_t i = first; i < end; ++i) {
      variance += tried * rows[i].steps_since;
      const double noise = 1 / rows[i].weight;
      const Each precision = (variance + noise).inverse(), gain = variance * precision,
                 surprise = values[i] - level;
      level += gain * surprise;
      variance = gain * noise;
      if (i == first || rows[i].steps_since == anew) continue;
      squares += surprise.square() * precision, product *= precision, ++count;
      if (i % 8 == 0) logs += std::exchange(product, Each::Ones()).log();
    }
    const Each costs = count * squares.log() - logs - product.log();
    double least = anew;
    for (Eigen::Index k = 0; k < tried.size() && tried[k] <= most; ++k) {
      if (costs[k] < least) least = costs[k], wander = tried[k];
    }
  }

  /// Each value less the level that the rows on both sides of it give.
  std::vector<double> residuals(std::span<const double> values) const {
    std::vector<double> sums(rows.size()), precisions(rows.size());
    std::array<double, 2> levels{}, variances{anew, anew};
    for (std::size_t k = 0; k < rows.size(); ++k) {
      for (const bool forwards : {true, false}) {  // side by side, as neither waits for the other
        const std::size_t i = forwards ? k : rows.size() - 1 - k;
        double &level = levels[forwards], &variance = variances[forwards];
        if (k > 0) variance += wander * rows[forwards ? i : i + 1].steps_since;
        const double precision = 1 / variance, total = precision + rows[i].weight;
        sums[i] += (values[i] - level) * precision, precisions[i] += precision;
        variance = 1 / total;
        level += rows[i].weight * variance * (values[i] - level);
      }
    }
    for (std::size_t i = 0; i < rows.size(); ++i) sums[i] /= precisions[i] + 1e-5;
    return sums;
  }
};

}  // namespace forecast

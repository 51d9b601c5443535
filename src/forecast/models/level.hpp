// The Kalman filter of a level that wanders, seen through noise.
#pragma once

#include <algorithm>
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

  /// Takes the likeliest wander for these values, one for each row.
  void choose_wander(std::span<const double> values, std::size_t first, std::size_t end,
                     double most) {
    double least = anew, best = wander;
    for (const double tried : {2e-4, 3e-3, 0.02, 0.1, 0.5, 3.0, 30.0}) {
      if (tried > most) break;
      wander = tried;
      double level = 0, squares = 1e-12, count = 0, logs = 0, product = 1;
      run(first, end, [&](std::size_t i, double gain, double unit) {
        const double surprise = values[i] - level;
        level += gain * surprise;
        if (i == first || rows[i].steps_since == anew) return;
        squares += surprise * surprise / (unit * unit), ++count;
        product *= unit;
        if (product > 1e100) logs += std::log(std::exchange(product, 1));
      });
      const double cost = count / 2 * std::log(squares) + logs + std::log(product);
      if (cost < least) least = cost, best = tried;
    }
    wander = best;
  }

  /// Each value less the level that the rows on both sides of it give.
  std::vector<double> residuals(std::span<const double> values) const {
    std::vector<double> sums(rows.size()), precisions(rows.size());
    for (const bool forwards : {true, false}) {
      double level = 0, variance = anew;
      for (std::size_t k = 0; k < rows.size(); ++k) {
        const std::size_t i = forwards ? k : rows.size() - 1 - k;
        if (k > 0) variance += wander * rows[forwards ? i : i + 1].steps_since;
        sums[i] += (values[i] - level) / variance, precisions[i] += 1 / variance;
        const double gain = variance / (variance + 1 / rows[i].weight);
        level += gain * (values[i] - level);
        variance = gain / rows[i].weight;
      }
    }
    for (std::size_t i = 0; i < rows.size(); ++i) sums[i] /= precisions[i] + 1e-5;
    return sums;
  }
};

}  // namespace forecast

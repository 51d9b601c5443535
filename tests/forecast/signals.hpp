// Series with known futures, for the tests of the models.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "forecast/harness.hpp"

namespace testing {

inline const std::string header = "id,t,y\n";

/// The same numbers under every standard library, unlike std::normal_distribution.
class Noise {
 public:
  double uniform() { return (static_cast<double>(bits_()) + 0.5) / 0x1p32; }
  double operator()() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937 bits_{1};
};

inline double wave(int t, double period) { return std::sin(2 * std::numbers::pi * t / period); }

/// Two cycles that no single season describes.
inline double beats(int t) { return 100 + 20 * wave(t, 9.3) + 10 * wave(t, 4.1); }

inline std::string some_series(int count, int steps) {
  std::string file = header;
  for (int k = 0; k < count; ++k) {
    file += lines("s" + std::to_string(k), 0, steps, [&](int t) { return beats(t + 5 * k); });
  }
  return file;
}

inline double number(const Row& row, const char* column) { return std::stod(row.at(column)); }

inline std::vector<std::string> column(const std::vector<Row>& rows, const char* name) {
  std::vector<std::string> cells(rows.size());
  std::ranges::transform(rows, cells.begin(), [&](const Row& row) { return row.at(name); });
  return cells;
}

}  // namespace testing

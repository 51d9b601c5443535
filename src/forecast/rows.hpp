// The plain containers that pass between the statistics and the nets.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace forecast {

inline constexpr float gap = std::numeric_limits<float>::quiet_NaN();

inline bool known(float value) { return !std::isnan(value); }

/// A value of one of the features' columns, such as `open` at 0.
struct FeatureValue {
  std::size_t column = 0;
  float value = 0;

  bool operator==(const FeatureValue&) const = default;
};

/// Numbers that stood for a missing reading in one series.
struct FoundCodes {
  std::vector<float> target = {};
  std::vector<FeatureValue> features = {};
};

/// A row-major matrix.
struct Rows {
  std::size_t count = 0;
  std::size_t width = 0;
  std::vector<float> values;

  Rows() = default;
  Rows(std::size_t rows, std::size_t columns, float value = 0)
      : count(rows), width(columns), values(rows * columns, value) {}

  std::span<float> operator[](std::size_t row) { return {values.data() + row * width, width}; }
  std::span<const float> operator[](std::size_t row) const {
    return {values.data() + row * width, width};
  }
};

/// What one net learns from or is asked about, a sample to a row. A target may be a gap.
struct Samples {
  Rows inputs;
  Rows targets;
};

/// A running mean that passes over gaps.
struct Mean {
  double sum = 0;
  double count = 0;

  void add(double value) {
    if (std::isnan(value)) return;
    sum += value;
    ++count;
  }
  double value_or(double fallback) const { return count > 0 ? sum / count : fallback; }
  double value() const { return value_or(gap); }
};

}  // namespace forecast

// The range and ticks of one axis of a plot.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "support/text.hpp"

namespace apps {

struct Tick {
  double value;
  std::string label;
};

namespace detail {

class Axis {
 public:
  explicit Axis(bool log) : log_(log) {}

  /// False for what has no place on the axis. The bound keeps differences finite.
  bool shows(double value) const { return std::abs(value) < 1e300 && (!log_ || value > 1e-300); }

  void include(double value) {
    if (!shows(value)) return;
    low_ = std::min(low_, scaled(value));
    high_ = std::max(high_, scaled(value));
  }

  /// Settles the range, with `margin` of it added at each end. Call once, after every `include`.
  void close(double margin) {
    if (low_ > high_) low_ = high_ = 0;
    const double size = std::max(std::abs(low_), std::abs(high_));
    double pad = margin * (high_ - low_);
    if (high_ - low_ <= 1e-12 * size + 1e-300) pad = log_ || size < 1e-280 ? 0.5 : 0.1 * size;
    if (log_ || low_ != 0) low_ -= pad;  // bars stand on the axis
    high_ += pad;
  }

  /// 0 at the axis' low end, 1 at its high end.
  double place(double value) const { return (scaled(value) - low_) / (high_ - low_); }

  /// The inverse of `place`.
  double at(double place) const {
    const double value = low_ + place * (high_ - low_);
    return log_ ? std::pow(10.0, value) : value;
  }

  std::vector<Tick> ticks() const {
    if (!log_ || high_ - low_ < 0.9) return even_ticks(at(0), at(1));
    std::vector<Tick> out;
    const int stride = static_cast<int>((high_ - low_) / 8) + 1;
    const bool plain = low_ > -3.5 && high_ < 5.5;
    for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
      for (const int digit : {1, 2, 5}) {
        const double value = digit * std::pow(10.0, power);
        if (power % stride != 0 || (digit > 1 && high_ - low_ > 2.5)) continue;
        if (place(value) < -1e-9 || place(value) > 1 + 1e-9) continue;
        out.push_back({value, plain ? number(value, 6)
                                    : std::to_string(digit) + 'e' + std::to_string(power)});
      }
    }
    return out;
  }

 private:
  double scaled(double value) const { return log_ ? std::log10(value) : value; }

  /// Three to seven multiples of 1, 2 or 5 times a power of ten.
  static std::vector<Tick> even_ticks(double low, double high) {
    const double least = (high - low) / 6.5;
    const double unit = std::pow(10.0, std::floor(std::log10(least)));
    const double step = unit * (least <= 2 * unit ? 2 : least <= 5 * unit ? 5 : 10);
    const double size = std::max(std::abs(low), std::abs(high));
    // Millions are written out.
    const int digits = std::max(size < 1e9 ? 9 : 6, static_cast<int>(std::log10(size / step)) + 2);
    const double first = std::ceil(low / step - 1e-9);
    std::vector<Tick> out;
    for (int i = 0; (first + i) * step <= high + 1e-9 * step; ++i) {
      const double value = (first + i) * step + 0.0;  // never -0
      out.push_back({value, number(value, digits)});
    }
    return out;
  }

  bool log_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
};

}  // namespace detail
}  // namespace apps

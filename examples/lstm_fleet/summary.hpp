// What is printed at the end, gathered a few models at a time.
#pragma once

#include <manynets/scale.hpp>

#include <bit>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <map>

#include "support/text.hpp"

namespace lstm_fleet {

inline int all_failed() {
  std::cerr << "lstm_fleet: every model failed\n";
  return 1;
}

class Summary {
 public:
  template <class Fleet>
  void add_models(const Fleet& fleet, const std::vector<manynets::Outcome>& outcomes) {
    for (const manynets::Outcome& outcome : outcomes) {
      ++counts_[outcome.status];
      sound_ += outcome.succeeded() ? 1 : 0;
    }
    const auto weights = fleet.parameters();
    for (manynets::Index i = 0; i < weights.size(); ++i) {  // FNV-1a, a weight at a time
      digest_ = (digest_ ^ std::bit_cast<std::uint32_t>(weights.data()[i])) * 0x100000001B3;
      digest_ ^= digest_ >> 32;  // so that high bits reach low ones too
    }
  }

  /// One held-out target, the model's forecast of it, and the value before it.
  void add_forecast(double target, double forecast, double last_value) {
    if (std::isnan(target + forecast + last_value)) return;
    ++targets_;
    model_error_ += (forecast - target) * (forecast - target);
    naive_error_ += (last_value - target) * (last_value - target);
  }

  std::int64_t sound() const { return sound_; }

  /// Prints everything, and returns the program's exit code.
  int conclude(bool with_digest) const {
    print();
    if (with_digest) std::cout << std::hex << std::setfill('0') << std::setw(16) << digest_ << '\n';
    return sound_ > 0 ? 0 : all_failed();
  }

 private:
  void print() const {
    for (const auto& [status, count] : counts_) {
      std::cout << std::setw(9) << count << ' ' << manynets::to_string(status) << '\n';
    }
    if (targets_ == 0) return;
    std::cout << "Held-out root mean squared error: "
              << apps::number(std::sqrt(model_error_ / targets_)) << ", against "
              << apps::number(std::sqrt(naive_error_ / targets_)) << " for the last value\n";
  }

  std::int64_t sound_ = 0;
  std::map<manynets::Status, std::int64_t> counts_;
  std::uint64_t digest_ = 0xCBF29CE484222325;
  double targets_ = 0, model_error_ = 0, naive_error_ = 0;
};

}  // namespace lstm_fleet

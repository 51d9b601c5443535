// The counter-based generator behind every random choice.
#pragma once

#include <manynets/core/config.hpp>

#include <cmath>
#include <cstdint>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// The SplitMix64 finaliser: a bijection in which every input bit reaches every output bit.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

inline constexpr std::uint64_t golden_step = 0x9E3779B97F4A7C15;

constexpr std::uint64_t combine(std::uint64_t key, std::uint64_t word) {
  return mix((key + golden_step) ^ mix(word));
}

/// What a stream is for. The numbers decide results, so they never change.
enum Purpose : std::uint8_t {
  initial_weights = 1,
  shuffling = 2,
  bootstrap = 3,
  sampling = 4,
  polishing = 5,
  dropping = 6,
  dropping_in_own_loop = 7,
  dropping_in_prediction = 8,
  checking = 9,
  simulating = 10
};

}  // namespace detail

/// A stream of random numbers that is a pure function of its key, on every platform.
class Random {
 public:
  /// The key is any number of integers, such as (seed, id, purpose, epoch).
  template <class... Words>
  constexpr explicit Random(std::uint64_t seed = 0, Words... words)
      : state_(detail::combine(0, seed)) {
    ((state_ = detail::combine(state_, static_cast<std::uint64_t>(words))), ...);
  }

  constexpr std::uint64_t bits() { return detail::mix(state_ += detail::golden_step); }

  /// The `index`-th of many streams that are independent of each other.
  constexpr Random branch(Index index) const {
    Random other = *this;
    other.state_ = detail::mix(state_ + static_cast<std::uint64_t>(index) * detail::golden_step);
    return other;
  }

  /// Uniform on [0, 1).
  constexpr double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Uniform on [-1, 1).
  constexpr double symmetric() {
    return static_cast<double>(static_cast<std::int64_t>(bits()) >> 11) * 0x1p-52;
  }

  /// Standard normal, by the ratio of uniforms. Two bounds on the logarithm spare most of them.
  double normal() {
    while (true) {
      const double u = 1 - uniform(), x = 0.857763884960707 * symmetric() / u;  // sqrt(2 / e)
      if (x * x <= 5 - 5.136101666750966 * u) return x;                         // 4 e^(1/4)
      if (x * x < 1.036961042583566 / u + 1.4 && x * x <= -4 * std::log(u)) return x;  // 4 e^-1.35
    }
  }

  /// Uniform on 0, ..., size - 1, with a bias of at most size / 2^53.
  constexpr Index below(Index size) {
    return static_cast<Index>(uniform() * static_cast<double>(size));
  }

 private:
  std::uint64_t state_;
};

}  // namespace manynets::inline MANYNETS_ISA

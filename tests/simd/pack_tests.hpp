#pragma once

#include <manynets/core/float_mode.hpp>
#include <manynets/core/random.hpp>
#include <manynets/simd/transpose.hpp>

#include <numeric>
#include <vector>

#include "support/catch.hpp"

namespace pack_tests {

namespace mn = manynets;
using mn::Index;

TEMPLATE_TEST_CASE("A product and a sum are never fused", "[simd]", float, double) {
  using P = mn::Pack<TestType>;
  // (1 + e)(1 - e) rounds to 1, so only a fused operation sees the -e^2.
  volatile TestType e = std::numeric_limits<TestType>::epsilon();
  CHECK((P(1 + e) * P(1 - e) - 1)[0] == 0);
}

TEMPLATE_TEST_CASE("Rows go into lanes and back", "[simd]", float, double) {
  using T = TestType;
  constexpr Index lanes = mn::Pack<T>::lanes;
  for (Index size = 1; size <= 2 * lanes + 3; ++size) {
    std::vector<T> from(static_cast<std::size_t>(lanes * size)), back(from.size(), -1);
    std::iota(from.begin(), from.end(), T(0));
    const T* rows[lanes];
    T* targets[lanes];
    for (Index lane = 0; lane < lanes; ++lane) {
      rows[lane] = from.data() + lane * size;
      targets[lane] = lane == 1 ? nullptr : back.data() + lane * size;
    }
    mn::detail::Buffer<mn::Pack<T>> packs(size);
    mn::detail::interleave(rows, size, packs.data());
    mn::detail::deinterleave(packs.data(), size, targets);
    for (Index i = 0; i < lanes * size; ++i) {
      REQUIRE(packs[i % size][i / size] == static_cast<T>(i));
      REQUIRE(back[static_cast<std::size_t>(i)] == static_cast<T>(i / size == 1 ? -1 : i));
    }
  }
}

TEST_CASE("The working mode flushes denormals, for its scope alone", "[simd]") {
  volatile float least = std::numeric_limits<float>::min();
  volatile float inside = 1;
  {
    const mn::detail::WorkingFloatMode mode;
    inside = least / 4;
  }
  const float flushed = inside, kept = least / 4;
  CHECK(flushed == 0);
  CHECK(kept > 0);
}

TEST_CASE("Random streams are uniform and differ by key", "[simd]") {
  constexpr int draws = 64000, bins = 32;
  // Neighbouring keys and branches are the hard case for a counter-based generator.
  for (const bool by_branch : {false, true}) {
    std::array<int, bins> counts{};
    for (int i = 0; i < draws; ++i) {
      mn::Random random = by_branch ? mn::Random(1).branch(i) : mn::Random(1, i / 100, i % 100);
      ++counts.at(static_cast<std::size_t>(random.below(bins)));
    }
    double chi_square = 0;
    const double expected = double{draws} / bins;
    for (const int count : counts) chi_square += (count - expected) * (count - expected) / expected;
    CHECK(chi_square < 61.1);  // the 99.9% point for 31 degrees of freedom
  }
  CHECK(mn::Random(1, 2).bits() != mn::Random(2, 1).bits());
  CHECK(mn::detail::mix(mn::detail::golden_step) == 0xE220A8397B1DCDAF);  // SplitMix64's first
}

}  // namespace pack_tests

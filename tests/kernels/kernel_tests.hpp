// The kernels against plain loops. Small whole numbers make every sum exact.
#pragma once

#include <manynets/core/random.hpp>
#include <manynets/kernels/sinks.hpp>

#include "support/catch.hpp"

namespace kernel_tests {

namespace mn = manynets;
using mn::Index;
using P = mn::Pack<float>;
using Packs = mn::detail::Buffer<P>;

inline Packs whole_numbers(Index size, mn::Random& random) {
  Packs packs(size);
  for (P& pack : packs) {
    for (Index lane = 0; lane < P::lanes; ++lane)
      pack.set(lane, static_cast<float>(random.below(9) - 4));
  }
  return packs;
}

TEST_CASE("A product is right for every remainder of its tiles", "[kernels]") {
  mn::Random random(1);
  const Index depth = 3;
  for (Index rows = 1; rows <= 9; ++rows) {
    for (Index columns = 1; columns <= 35; ++columns) {
      const Packs a = whole_numbers(rows * depth, random), bias = whole_numbers(columns, random);
      const Packs b = whole_numbers(depth * columns, random);
      Packs c(rows * columns);
      mn::multiply(mn::block(c.data(), rows, columns), mn::block(a.data(), rows, depth),
                   mn::block(b.data(), columns, depth).transposed(),
                   mn::every_row(bias.data(), columns));
      int wrong = 0;
      for (Index i = 0; i < c.size(); ++i) {
        P wanted = bias[i % columns];
        for (Index k = 0; k < depth; ++k)
          wanted += a[i / columns * depth + k] * b[i % columns * depth + k];
        wrong += any(c[i] != wanted);
      }
      REQUIRE(wrong == 0);
    }
  }
}

TEST_CASE("The sample sink sums over rows and lanes, and writes nothing else", "[kernels]") {
  mn::Random random(2);
  const Index outputs = GENERATE(1, 2, 5, 17), inputs = GENERATE(1, 3, 16, 21);
  const Index samples = std::min<Index>(GENERATE(1, 3, 16), P::lanes), rows = 3;
  Packs d = whole_numbers(rows * outputs, random);
  const Packs x = whole_numbers(rows * inputs, random);
  for (P& pack : d) {
    for (Index lane = samples; lane < P::lanes; ++lane) pack.set(lane, 0);
  }

  const Index weights = outputs * inputs;
  mn::detail::Buffer<float> gradient(weights + outputs + 2, 100), wanted = gradient;
  Packs scratch(mn::detail::SampleSink<float>::scratch_size(rows, outputs, inputs));
  const mn::detail::SampleSink<float> sink{gradient.data(), true, samples, scratch.data()};
  sink.outer(1, mn::block(d.data(), rows, outputs), mn::block(x.data(), rows, inputs));
  sink.sum(1 + weights, mn::block(d.data(), rows, outputs));

  for (Index i = 0; i < d.size() * samples; ++i) {
    const Index lane = i % samples, o = i / samples % outputs, row = i / samples / outputs;
    const float slope = d[row * outputs + o][lane];
    wanted[1 + weights + o] += slope;
    for (Index j = 0; j < inputs; ++j)
      wanted[1 + o * inputs + j] += slope * x[row * inputs + j][lane];
  }
  CHECK(std::equal(gradient.begin(), gradient.end(), wanted.begin()));
}

}  // namespace kernel_tests

// A series for each model, generated from its id.
#pragma once

#include <manynets/scale.hpp>

#include <cmath>
#include <numbers>

namespace lstm_fleet {

namespace mn = manynets;
using mn::Index;

/// A level that decays, follows a cycle, and answers to a driver with a saturating effect.
/// Each model has its own coefficients. Row t holds the last level, the driver, the cycle and then
/// inputs that mean nothing; its target is the next level.
/// Never inlined, so that the compiler cannot round it differently for different callers.
[[gnu::noinline]] inline mn::ModelData<float> generate(std::uint64_t seed, std::uint64_t id,
                                                       Index rows, Index inputs) {
  constexpr double period = 17;  // prime, so that windows end at every phase
  mn::Random random(seed, id);
  const double memory = 0.3 + 0.4 * random.uniform();
  const double effect = (0.5 + 0.5 * random.uniform()) * (random.below(2) == 0 ? 1 : -1);
  const double amplitude = 0.2 + 0.3 * random.uniform();
  const double turn_cos = std::cos(2 * std::numbers::pi / period);
  const double turn_sin = std::sin(2 * std::numbers::pi / period);

  mn::ModelData<float> data;
  data.inputs.resize(rows, inputs);
  data.targets.resize(rows, 1);
  double level = 0, cosine = 1, sine = 0;
  for (Index t = 0; t < rows; ++t) {
    const double driver = 2 * random.symmetric();
    const double known[] = {level, driver, sine, cosine};
    for (Index i = 0; i < inputs; ++i) {
      data.inputs(t, i) = static_cast<float>(i < 4 ? known[i] : random.symmetric());
    }
    level = memory * level + effect * driver / (1 + std::abs(driver) / 2) + amplitude * sine +
            0.1 * random.symmetric();
    data.targets(t, 0) = static_cast<float>(level);
    const double next_sine = sine * turn_cos + cosine * turn_sin;
    cosine = cosine * turn_cos - sine * turn_sin;
    sine = next_sine;
  }
  return data;
}

}  // namespace lstm_fleet

// What this machine can do at most, and the least that each workload asks of it.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <functional>
#include <manynets/simd/pack.hpp>
#include <string>
#include <vector>

#include "workloads.hpp"

namespace bench {
namespace limits {

using Pack = manynets::Pack<float>;

// Each gives one thread's rate in floats a second, from one run of about 10 ms.

/// Repeats x = operation(x, c) on enough independent registers to hide its latency.
inline double register_rate(Index repeats, const auto& operation) {
  constexpr Index chains = 12;
  const double seconds = seconds_of([&] {
    std::array<Pack, chains + 1> memory;
    memory.fill(0.75F);
    benchmark::DoNotOptimize(memory);
    const Pack c = memory.back();
    Pack x[chains];
    std::copy_n(memory.begin(), chains, x);
    for (Index i = 0; i < repeats; ++i) {
      MANYNETS_UNROLL
      for (Pack& chain : x) chain = operation(chain, c);
    }
    std::copy_n(x, chains, memory.begin());
    benchmark::DoNotOptimize(memory);
  });
  return static_cast<double>(repeats * chains * Pack::lanes) / seconds;
}

inline double fma_rate() {
  return register_rate(5'000'000, [](Pack x, Pack c) { return fma(x, c, c); });
}

inline double division_rate() {
  return register_rate(250'000, [](Pack x, Pack c) { return c / x; });
}

/// Loads, changes and stores each of `packs` packs in turn, as an optimizer does with its state.
inline double load_store_rate(Index packs) {
  const Index passes = 10'000'000 / packs + 1;
  std::vector<Pack> state(static_cast<std::size_t>(packs), Pack(1.0F));
  const double seconds = seconds_of([&] {
    for (Index pass = 0; pass < passes; ++pass) {
      MANYNETS_UNROLL
      for (Pack& x : state) x = -x;
      benchmark::DoNotOptimize(state.data());
    }
  });
  return static_cast<double>(passes * packs * Pack::lanes) / seconds;
}

}  // namespace limits

/// Multiply-adds in one sample's matrix products: forward, the weights' gradient, and back to
/// those inputs that need it. Activations and Adam are left out, so this is a lower bound.
inline double multiply_adds(const Workload& workload) {
  const auto in = static_cast<double>(workload.inputs);
  const auto n = static_cast<double>(workload.width);
  switch (workload.kind) {
    case Kind::RnnOnline:
      return 2 * (n * in + 2 * n * n) + 3 * (n * n + n);
    case Kind::Lstm:  // A window's first step has no state to multiply, and only its last an
                      // output.
      return 2 * 4 * n * in + 3 * (4 * n * n * (window - 1) + n) / window;
    case Kind::Hjb:  // values and slopes
      return 2 * n * in + 2 * 3 * (n * n + n);
    default:
      return 2 * n * in + 3 * (n * n + n);
  }
}

struct Limit {
  std::string name;
  double per_sample;             ///< operations on one float that a sample needs
  std::function<double()> rate;  ///< measures how many of them one thread does in a second
};

/// Each update of a weight takes one division, and a load and store of it and both its moments.
inline std::vector<Limit> limits_of(const Workload& workload) {
  const Index parameters = parameter_count(workload);
  const Index batch = workload.batch * (workload.kind == Kind::Lstm ? window : 1);
  const double updates = static_cast<double>(parameters) / static_cast<double>(batch);
  return {{"FMA", multiply_adds(workload), limits::fma_rate},
          {"divider", updates, limits::division_rate},
          {"load/store", 3 * updates, [=] { return limits::load_store_rate(3 * parameters); }}};
}

}  // namespace bench

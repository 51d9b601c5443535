// What this machine can do at most, and the least that each workload asks of it.
#pragma once

#include <algorithm>
#include <array>
#include <benchmark/benchmark.h>
#include <manynets/simd/pack.hpp>
#include <thread>
#include <vector>

#include "workloads.hpp"

namespace bench {
namespace limits {

using Pack = manynets::Pack<float>;

/// Floats a second, when every thread runs `work`, which handles `packs` packs.
inline double rate(int threads, Index packs, const auto& work) {
  double best = 0;
  for (int round = 0; round < 5; ++round) {
    const double seconds = seconds_of([&] {
      std::vector<std::thread> others;
      for (int i = 1; i < threads; ++i) others.emplace_back(work);
      work();
      for (std::thread& other : others) other.join();
    });
    best = std::max(best, static_cast<double>(threads * packs * Pack::lanes) / seconds);
  }
  return best;
}

/// Repeats x = operation(x, c) on enough independent registers to hide its latency.
inline double register_rate(int threads, Index repeats, const auto& operation) {
  constexpr Index chains = 12;
  return rate(threads, repeats * chains, [&] {
    std::array<Pack, chains + 1> start;
    start.fill(0.75F);
    benchmark::DoNotOptimize(start);
    const Pack c = start.back();
    Pack x[chains];
    std::copy_n(start.begin(), chains, x);
    for (Index i = 0; i < repeats; ++i) {
      MANYNETS_UNROLL
      for (Pack& chain : x) chain = operation(chain, c);
    }
    std::copy_n(x, chains, start.begin());
    benchmark::DoNotOptimize(start);
  });
}

inline double fma_rate(int threads) {
  return register_rate(threads, 8'000'000, [](Pack x, Pack c) { return fma(x, c, c); });
}

inline double division_rate(int threads) {
  return register_rate(threads, 400'000, [](Pack x, Pack c) { return c / x; });
}

/// Loads, changes and stores each of `packs` packs in turn, as an optimizer does with its state.
inline double load_store_rate(int threads, Index packs) {
  const Index passes = 20'000'000 / packs + 1;
  return rate(threads, passes * packs, [&] {
    std::vector<Pack> state(static_cast<std::size_t>(packs), Pack(1.0F));
    for (Index pass = 0; pass < passes; ++pass) {
      MANYNETS_UNROLL
      for (Pack& x : state) x = -x;
      benchmark::DoNotOptimize(state.data());
    }
  });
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
    case Kind::Lstm:  // A window's first step has no state to multiply, and only its last an output.
      return 2 * 4 * n * in + 3 * (4 * n * n * (window - 1) + n) / window;
    case Kind::Hjb:  // values and slopes
      return 2 * n * in + 2 * 3 * (n * n + n);
    default:
      return 2 * n * in + 3 * (n * n + n);
  }
}

struct Limit {
  std::string_view name;
  double machine;     ///< operations on one float, a second
  double per_sample;  ///< the operations that a sample needs

  [[nodiscard]] double samples_per_second() const { return machine / per_sample; }
};

/// Each update of a weight takes one division, and a load and store of it and both its moments.
inline std::array<Limit, 3> measure_limits(const Workload& workload, int threads) {
  const Index parameters = parameter_count(workload);
  const Index batch = workload.batch * (workload.kind == Kind::Lstm ? window : 1);
  const double updates = static_cast<double>(parameters) / static_cast<double>(batch);
  return {{{"FMA", limits::fma_rate(threads), multiply_adds(workload)},
           {"divider", limits::division_rate(threads), updates},
           {"load/store", limits::load_store_rate(threads, 3 * parameters), 3 * updates}}};
}

}  // namespace bench

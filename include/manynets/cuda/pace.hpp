// How much work goes into one launch. A GPU that drives a display ends a launch after about two
// seconds, and the process cannot use CUDA again.
#pragma once

#include <manynets/cuda/chip_net.hpp>

namespace manynets::inline MANYNETS_ISA::detail::gpu {

/// Work is counted for one thread, in units of one row through one parameter, which is about eight
/// instructions. A GPU's lane takes turns among up to 16 threads, so 2^20 units should take a slow
/// one 0.15 s.
class Pace {
 public:
  template <int Depth>
  Pace(const Setup<Depth>& setup, Form form, Index launch_work) : work_(launch_work) {
    constexpr Index update = 4, barrier = 32;
    const Index steps = setup.map.steps, rows = steps * setup.map.samples;
    const Index pass = groups_of(form.threads, setup.parameters) * (rows + update) +
                       rows * row_work + (Depth * steps + 2) * barrier;
    passes_ = std::max<Index>(work_ / pass, 1);
  }

  /// The most passes that one model makes in a launch.
  Index passes() const { return passes_; }

  /// The most samples of one epoch that a launch shuffles.
  Index shuffled() const { return std::max<Index>(work_ / row_work, 1); }

  /// How many runs of `passes` passes a launch may make, one after another. It is at least 1.
  Index repeats(Index passes) const {
    return std::max<Index>(passes_ / std::max<Index>(passes, 1), 1);
  }

 private:
  static constexpr Index row_work = 16;  // to shuffle a row and read it

  Index work_, passes_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::gpu

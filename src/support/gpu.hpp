// The flag --gpu of a program that nvcc may or may not have built.
#pragma once

#if defined(__CUDACC__)
#include <manynets/cuda.hpp>
#else
#include <manynets/manynets.hpp>
#endif

#include <CLI/CLI.hpp>

namespace apps {

inline void add_gpu_flag(CLI::App& app, bool& gpu) {
  [[maybe_unused]] auto* flag = app.add_flag("--gpu", gpu, "Train on all visible NVIDIA GPUs");
#if !defined(__CUDACC__)
  flag->each([](const std::string&) {
    throw CLI::ValidationError(
        "this program was built without CUDA. Start it through ./run, or build it with "
        "-DMANYNETS_CUDA=ON");
  });
#endif
}

/// Calls `body(trainer, predictor)`. The predictor is the fleet itself, or the trainer on GPUs.
template <class Fleet, class L, class O, class Body>
auto with_trainer([[maybe_unused]] bool gpu, Fleet& fleet, const L& loss, const O& optimizer,
                  const Body& body) {
#if defined(__CUDACC__)
  if (gpu) {
    manynets::cuda::Trainer trainer(fleet, loss, optimizer);
    return body(trainer, trainer);
  }
#endif
  manynets::Trainer trainer(fleet, loss, optimizer);
  return body(trainer, fleet);
}

}  // namespace apps

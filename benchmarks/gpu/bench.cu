// The supervised workloads on a GPU: the whole `fit` with its copies, and the kernel alone.
#include <manynets/cuda.hpp>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "../serve.hpp"
#include "../with_library.hpp"

namespace bench {
namespace {

namespace gpu = mn::detail::gpu;

struct Flags {
  std::string workload, folder;
  Index models = 10'000, epochs = 0, rounds = 5, threads = 0;
};

template <Kind K, Index Inputs, Index Width>
class OnGpu {
 public:
  OnGpu(const Workload& workload, const Flags& flags) : problem_(workload), flags_(flags) {
    for (const Table& table : problem_.tables) data_.borrow(table.inputs, table.targets);
  }

  /// From the host's memory back to it. The devices' buffers are kept from the fit before.
  Outcome whole(const mn::FitOptions& options = {.shuffle = false}) const {
    return fit(rig_, options);
  }

  /// One launch at a time, timed by the device.
  Outcome kernel() {
    kernel_seconds_ = 0;
    Outcome outcome = fit(timed_rig_, {.shuffle = false});
    outcome.seconds = kernel_seconds_;
    return outcome;
  }

  void run() {
    if (!flags_.folder.empty()) {
      serve(problem_, flags_.folder,
            {{"whole", [&] { return whole(); }}, {"kernel", [&] { return kernel(); }}});
      return;
    }
    const Outcome first = whole();
    const auto rate = [&](const auto& side) {
      double best = 0;
      for (Index i = 0; i < flags_.rounds; ++i)
        best = std::max(best, problem_.samples() / side().seconds);
      return best / 1e6;
    };
    const mn::Split tenth = mn::Split::last(0.1);
    std::printf("| `%s` | %.0f | %.0f | %.0f | %.0f | %.0f | %s |\n",
                std::string(problem_.workload.name).c_str(), rate([&] { return kernel(); }),
                rate([&] { return whole(); }), problem_.samples() / first.seconds / 1e6,
                rate([&] { return whole({.shuffle = true}); }),
                0.9 * rate([&] {
                  return whole({.shuffle = false, .split = tenth, .patience = 1'000'000});
                }),
                first.plan.c_str());
  }

 private:
  Outcome fit(const std::shared_ptr<gpu::Rig>& rig, mn::FitOptions options) const {
    const Workload& workload = problem_.workload;
    auto fleet = make_fleet<K, Inputs, Width>(workload);
    fleet.parameters() = problem_.weights;
    mn::cuda::Trainer trainer(rig, fleet, mn::Mse{}, mn::Adam{.learning_rate = learning_rate});
    options.epochs = workload.epochs;
    options.batch_size = workload.batch;
    options.threads = flags_.threads;
    mn::Report report;
    const double seconds =
        seconds_of([&] { report = trainer.fit(samples_of<K>(data_, workload), options); });
    return outcome_of(report, seconds, report.plan.reason);
  }

  Problem problem_;
  Flags flags_;
  mn::Dataset<float> data_;
  double kernel_seconds_ = 0;
  std::shared_ptr<gpu::Rig> rig_ = std::make_shared<gpu::Rig>(mn::cuda::Devices{.ids = {0}});
  std::shared_ptr<gpu::Rig> timed_rig_ = std::make_shared<gpu::Rig>(
      mn::cuda::Devices{.ids = {0}},
      gpu::Tuning{.chunk_models = flags_.models, .kernel_seconds = &kernel_seconds_});
};

/// False if it failed. A small chip refuses `mlp_wide`, which says nothing of the others.
template <const Workload& W>
bool run_if_asked(const Flags& flags) try {
  if (!flags.workload.empty() && flags.workload != W.name) return true;
  Workload workload = W.with_models(flags.models);
  if (flags.epochs > 0) workload.epochs = flags.epochs;
  OnGpu<W.kind, W.inputs, W.width>(workload, flags).run();
  return true;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", std::string(W.name).c_str(), error.what());
  return false;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  using namespace bench;
  Flags flags;
  CLI::App app("Times the supervised workloads on the first GPU.");
  auto* workload = app.add_option("--workload", flags.workload, "By default all")
                       ->check(CLI::IsMember({"rnn_online", "mlp_small", "mlp_wide", "lstm"}));
  app.add_option("--models", flags.models)->check(CLI::Range(1, 10'000'000))->capture_default_str();
  app.add_option("--epochs", flags.epochs, "By default each workload's own")
      ->check(CLI::Range(1, 100'000));
  app.add_option("--rounds", flags.rounds, "The best is kept")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_option("--threads", flags.threads, "On the host; by default all")
      ->check(CLI::Range(0, 4096));
  app.add_option("--serve", flags.folder, "For peers/compare_gpu.py")->needs(workload);
  CLI11_PARSE(app, argc, argv);

  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // each row shows at once, in a pipe too
  const gpu::Rig rig({.ids = {0}});
  MANYNETS_CUDA(cudaFree, nullptr);  // starts CUDA, which a process does once
  if (flags.folder.empty()) {
    std::printf(
        "Million samples a second, for %td models\n\n"
        "| workload | kernel | whole fit | first fit | shuffled | with patience | plan |\n"
        "|---|---|---|---|---|---|---|\n",
        flags.models);
  }
  const std::array passed{run_if_asked<rnn_online>(flags), run_if_asked<mlp_small>(flags),
                          run_if_asked<mlp_wide>(flags), run_if_asked<lstm>(flags)};
  return std::ranges::count(passed, false) > 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}

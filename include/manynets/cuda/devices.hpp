// Finds the devices, and keeps their streams and memory from one call to the next.
#pragma once

#include <manynets/core/count.hpp>
#include <manynets/core/numbers.hpp>
#include <manynets/cuda/transfer.hpp>

#include <cmath>
#include <deque>
#include <list>
#include <mutex>

namespace manynets::inline MANYNETS_ISA {
namespace cuda {

struct Devices {
  Numbers ids{};        ///< CUDA's numbers, from 0; none means all that it can see
  Count memory_mb = 0;  ///< the most to take on each, in MiB; 0 is four fifths of what is free
};

}  // namespace cuda

namespace detail::gpu {

struct DeviceFacts {
  int id = 0;
  std::string name;
  Index processors = 0, chip_bytes = 0;  // the most that one block may have
};

/// What tests and benchmarks change.
struct Tuning {
  Index piece_bytes = Index{8} << 20;
  Index chunk_models = 0;              // 0 chooses
  double* kernel_seconds = nullptr;    // is added to; one chunk at a time then runs on a device
  Index launch_work = Index{1} << 20;  // see `Pace`
};

/// One device's means for one call.
struct Dock {
  Dock(const DeviceFacts& device, const Tuning& tuning)
      : facts(device), ferry(tuning.piece_bytes) {}

  const DeviceFacts& facts;
  Ferry ferry;
  Index round = 1;  // models in one block on each multiprocessor
  Index models_on_chip = 1;
};

/// Holds one chunk of models at a time. Its work runs in order, and beside that of other berths.
struct Berth {
  explicit Berth(Dock& own) : dock(own) {}

  Dock& dock;
  Memory<Side::Device> memory;
  Memory<Side::Host> mirror;  // of the start of `memory`
  Owned<cudaStream_t> stream = make_stream();
  Owned<cudaEvent_t> began = make_event(cudaEventDefault), ended = make_event(cudaEventDefault);
  Index budget = 0;  // bytes of `memory`

  void upload_mirror(Index bytes) const {
    MANYNETS_CUDA(cudaMemcpyAsync, memory.data(), mirror.data(), to_size(bytes),
                  cudaMemcpyHostToDevice, stream.get());
  }
  void download_mirror(Index bytes) const {
    MANYNETS_CUDA(cudaMemcpyAsync, mirror.data(), memory.data(), to_size(bytes),
                  cudaMemcpyDeviceToHost, stream.get());
  }

  bool idle() const {
    const cudaError_t status = cudaStreamQuery(stream.get());
    if (status != cudaErrorNotReady) check(status, "a kernel or a copy");
    return status == cudaSuccess;
  }
};

/// The docks and berths that one call works with. Berth i is at dock i % docks.
struct Harbour {
  static constexpr Index berths_per_dock = 4;

  Harbour(const std::vector<DeviceFacts>& devices, const Tuning& tuning) {
    for (Index i = 0; i < berths_per_dock; ++i) {
      for (std::size_t d = 0; d < devices.size(); ++d) {
        MANYNETS_CUDA(cudaSetDevice, devices[d].id);
        berths.emplace_back(i == 0 ? docks.emplace_back(devices[d], tuning) : docks[d]);
      }
    }
  }

  std::deque<Dock> docks;
  std::deque<Berth> berths;
};

/// The chosen devices. Calls may run at once, or one within another's callback, so each borrows a
/// harbour of its own.
class Rig {
 public:
  explicit Rig(const cuda::Devices& chosen, Tuning own_tuning = {})
      : tuning(own_tuning), memory_mb(chosen.memory_mb.checked("memory_mb", 0, Index{1} << 30)) {
    const int count = count_devices();
    for (int id = 0; chosen.ids.empty() && id < count; ++id) describe(id);
    for (const double id : chosen.ids) {
      require(id >= 0 && id < count && id == std::floor(id), "a device's id", id,
              "must be a whole number from 0 and below the number of devices, ", count);
      require(std::count(chosen.ids.begin(), chosen.ids.end(), id) == 1, "a device's id", id,
              "must be listed once");
      describe(static_cast<int>(id));
    }
  }

  const Tuning tuning;
  const Index memory_mb;

  const std::vector<DeviceFacts>& devices() const { return devices_; }

  /// The device with the least room on its chip, which all must agree on.
  const DeviceFacts& smallest() const {
    return *std::ranges::min_element(devices_, {}, &DeviceFacts::chip_bytes);
  }

  /// A list of one, to be given back or else dropped.
  std::list<Harbour> borrow() {
    std::list<Harbour> one;
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) spare_.emplace_back(devices_, tuning);
    one.splice(one.end(), spare_, spare_.begin());
    return one;
  }

  void give_back(std::list<Harbour>& one) {
    const std::lock_guard lock(mutex_);
    spare_.splice(spare_.begin(), one);
  }

 private:
  static int count_devices() {
    int count = 0, driver = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0) return count;
    disregard(status);
    disregard(cudaDriverGetVersion(&driver));
    if (driver == 0)
      throw cuda::DeviceError("manynets: there is no NVIDIA driver, so no GPU can be used");
    if (status == cudaSuccess || status == cudaErrorNoDevice) {
      throw cuda::DeviceError(
          "manynets: there is no CUDA device, or CUDA_VISIBLE_DEVICES hides all");
    }
    check(status, "cudaGetDeviceCount");
    return 0;
  }

  void describe(int id) {
    cudaDeviceProp device{};
    MANYNETS_CUDA(cudaGetDeviceProperties, &device, id);
    devices_.push_back({id, device.name, device.multiProcessorCount,
                        static_cast<Index>(device.sharedMemPerBlockOptin)});
  }

  std::vector<DeviceFacts> devices_;
  std::mutex mutex_;
  std::list<Harbour> spare_;
};

}  // namespace detail::gpu
}  // namespace manynets::inline MANYNETS_ISA

// As much of CUDA's runtime as the library calls, on the CPU. It runs the kernels' own source.
//
// A stream's work waits until someone waits for it, so a buffer that is reused too soon gives a
// wrong result. New memory is NaN. A phase runs its threads one after another, forwards or
// backwards, so a race within it shows as a difference.
#pragma once

#define MANYNETS_CUDA_STAND_IN

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorNoDevice,
  cudaErrorInsufficientDriver,
  cudaErrorNotReady,
  cudaErrorUnknown
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
inline constexpr unsigned cudaStreamNonBlocking = 1, cudaEventDefault = 0,
                          cudaEventDisableTiming = 2;

struct dim3 {
  unsigned x;
  explicit dim3(unsigned size) : x(size) {}
};

struct cudaDeviceProp {
  char name[32];
  int multiProcessorCount;
  std::size_t sharedMemPerBlockOptin;
};

namespace stand_in {

struct Stream {
  int device;
  std::deque<std::function<void()>> work{};

  void advance() {
    work.front()();
    work.pop_front();
  }
  void finish() {
    while (!work.empty()) advance();
  }
};

struct Event {
  int device;
  Stream* stream = nullptr;
  int pending = 0;
};

/// What a test sets.
struct Settings {
  int devices = 1;
  bool driver = true;
  std::size_t memory = std::size_t{1} << 30;  // of each device
  std::size_t chip = std::size_t{64} * 1024;  // a T4's, the smallest of those that we build for
  bool backwards = false;
  int neighbour_rows = 0;  // of an imagined model in the same warp
  long failing_call = -1;  // counted from `reset`
  std::function<void()> after_call{};
};

/// Copies a launch's argument, and gives the work.
using Entry = std::function<void()> (*)(const void* argument, unsigned blocks, std::size_t bytes);

struct Machine : Settings {
  struct Allocation {
    int device;  // -1 on the host
    std::size_t size;
  };

  std::recursive_mutex mutex;
  long calls = 0;
  std::string failed;  // the call that was made to
  std::map<int, long> launches;
  long copies_beside_kernels = 0, uploaded_bytes = 0;
  long turns = 0, longest_launch = 0;  // turns of one thread in one phase
  std::size_t peak = 0;
  std::map<const char*, Allocation, std::greater<>> allocations;
  std::set<Stream*> streams;
  std::set<Event*> events;
  std::map<Stream*, int> waiting_kernels;
  std::map<std::pair<int, const void*>, int> allowed_bytes;
  std::deque<Entry> entries;

  std::size_t allowed(int device, const void* kernel) {
    return static_cast<std::size_t>(std::max(allowed_bytes[{device, kernel}], 48 * 1024));
  }

  bool holds_nothing() const { return allocations.empty() && streams.empty() && events.empty(); }

  std::size_t used(int device) const {
    std::size_t bytes = 0;
    for (const auto& [data, own] : allocations) bytes += own.device == device ? own.size : 0;
    return bytes;
  }

  bool within(const void* data, std::size_t size, int device) const {
    const auto* first = static_cast<const char*>(data);
    const auto found = allocations.lower_bound(first);
    return found != allocations.end() && found->second.device == device &&
           first + size <= found->first + found->second.size;
  }
};

inline Machine machine;
inline thread_local int current = 0;
inline thread_local cudaError_t last_error = cudaSuccess;

inline void reset(const Settings& settings = {}) {
  static_cast<Settings&>(machine) = settings;
  machine.calls = machine.copies_beside_kernels = machine.uploaded_bytes = 0;
  machine.longest_launch = 0;
  machine.peak = 0;
  machine.failed.clear();
  machine.launches.clear();
  current = 0;
}

/// Runs a call, unless it is the one to fail. `body` returns whether its arguments were sound.
template <class Body>
cudaError_t call(const char* name, const Body& body, cudaError_t error = cudaErrorInvalidValue) {
  const std::lock_guard lock(machine.mutex);
  if (machine.calls++ == machine.failing_call) {
    machine.failed = name;
    return last_error = cudaErrorUnknown;
  }
  const bool sound = body();
  if (machine.after_call) machine.after_call();
  return sound ? cudaSuccess : (last_error = error);
}

inline cudaError_t allocate(const char* name, void** data, std::size_t size, int device) {
  const auto body = [&] {
    if (device >= 0 && machine.used(device) + size > machine.memory) return false;
    *data = std::memset(::operator new(size, std::align_val_t{256}), 0xFF, size);
    machine.allocations[static_cast<const char*>(*data)] = {device, size};
    if (device >= 0) machine.peak = std::max(machine.peak, machine.used(device));
    return true;
  };
  return call(name, body, cudaErrorMemoryAllocation);
}

inline cudaError_t release(void* data) {
  const std::lock_guard lock(machine.mutex);
  for (Stream* stream : machine.streams) stream->finish();
  machine.allocations.erase(static_cast<const char*>(data));
  ::operator delete(data, std::align_val_t{256});
  return cudaSuccess;
}

template <class Thread, int Threads>
struct Group {
  template <class Body>
  void phase(const Body& body) const {
    machine.turns += Threads;
    for (int i = 0; i < Threads; ++i) {
      Thread thread{machine.backwards ? Threads - 1 - i : i};
      body(thread);
    }
  }

  int most(int x) const { return Threads < 32 ? std::max(x, machine.neighbour_rows) : x; }
  bool anywhere(bool x) const { return x; }
};

/// Every call gives another address, as if it came from another source file.
template <class Kernel, class Thread>
const void* address_of() {
  const Entry entry = [](const void* argument, unsigned blocks, std::size_t bytes) {
    return std::function<void()>([kernel = *static_cast<const Kernel*>(argument), blocks, bytes] {
      constexpr int groups = Kernel::block / Kernel::threads;
      const int count = static_cast<int>(blocks) * groups;
      machine.turns = 0;
      for (int i = 0; i < count; ++i) {
        const int item = machine.backwards ? count - 1 - i : i;
        std::vector<float> chip(bytes / groups / sizeof(float),
                                std::numeric_limits<float>::quiet_NaN());
        kernel(Group<Thread, Kernel::threads>{}, chip.data(), std::min(item, kernel.items() - 1),
               item < kernel.items());
      }
      machine.longest_launch = std::max(machine.longest_launch, machine.turns);
    });
  };
  const std::lock_guard lock(machine.mutex);
  return static_cast<const void*>(&machine.entries.emplace_back(entry));
}

}  // namespace stand_in

using cudaStream_t = stand_in::Stream*;
using cudaEvent_t = stand_in::Event*;

inline cudaError_t cudaGetLastError() { return std::exchange(stand_in::last_error, cudaSuccess); }
inline const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorMemoryAllocation ? "out of memory"
         : status == cudaErrorUnknown        ? "unknown error"
                                             : "invalid argument";
}

inline cudaError_t cudaDriverGetVersion(int* version) {
  *version = stand_in::machine.driver ? 13000 : 0;
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceCount(int* count) {
  const auto& machine = stand_in::machine;
  return stand_in::call(
      __func__, [&] { return machine.driver && (*count = machine.devices) > 0; },
      machine.driver ? cudaErrorNoDevice : cudaErrorInsufficientDriver);
}

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* device, int id) {
  return stand_in::call(__func__, [&] {
    *device = {"Stand-in", 2, stand_in::machine.chip};
    return id >= 0 && id < stand_in::machine.devices;
  });
}

inline cudaError_t cudaGetDevice(int* id) {
  *id = stand_in::current;
  return cudaSuccess;
}

inline cudaError_t cudaSetDevice(int id) {
  return stand_in::call(__func__,
                        [&] { return (stand_in::current = id) < stand_in::machine.devices; });
}

inline cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return stand_in::call(__func__, [&] {
    *free = (*total = stand_in::machine.memory) - stand_in::machine.used(stand_in::current);
    return true;
  });
}

inline cudaError_t cudaMalloc(void** data, std::size_t size) {
  return stand_in::allocate(__func__, data, size, stand_in::current);
}
inline cudaError_t cudaMallocHost(void** data, std::size_t size) {
  return stand_in::allocate(__func__, data, size, -1);
}
inline cudaError_t cudaFree(void* data) { return stand_in::release(data); }
inline cudaError_t cudaFreeHost(void* data) { return stand_in::release(data); }

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return stand_in::call(__func__, [&] {
    return stand_in::machine.streams.insert(*stream = new stand_in::Stream{stand_in::current})
        .second;
  });
}

inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::lock_guard lock(stand_in::machine.mutex);
  stream->finish();
  stand_in::machine.streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return stand_in::call(__func__, [&] { return stream->finish(), true; });
}

inline cudaError_t cudaStreamQuery(cudaStream_t stream) {
  bool idle = false;
  const cudaError_t status = stand_in::call("a kernel or a copy", [&] {
    idle = stream->work.empty();
    if (!idle) stream->advance();
    return true;
  });
  return status != cudaSuccess || idle ? status : cudaErrorNotReady;
}

inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return stand_in::call(__func__, [&] {
    return stand_in::machine.events.insert(*event = new stand_in::Event{stand_in::current}).second;
  });
}

inline cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const std::lock_guard lock(stand_in::machine.mutex);
  while (event->pending > 0) event->stream->advance();
  stand_in::machine.events.erase(event);
  delete event;
  return cudaSuccess;
}

inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return stand_in::call(__func__, [&] {
    event->stream = stream;
    ++event->pending;
    stream->work.emplace_back([event] { --event->pending; });
    return event->device == stream->device;
  });
}

inline cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return stand_in::call(__func__, [&] {
    while (event->pending > 0) event->stream->advance();
    return true;
  });
}

inline cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t first, cudaEvent_t last) {
  *milliseconds = 0;
  return stand_in::call(__func__, [&] { return first->pending == 0 && last->pending == 0; });
}

/// It insists on pinned memory, without which a copy would not overlap anything.
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t size,
                                   cudaMemcpyKind kind, cudaStream_t stream) {
  return stand_in::call(__func__, [&] {
    auto& machine = stand_in::machine;
    const bool up = kind == cudaMemcpyHostToDevice;
    if (!machine.within(up ? to : from, size, stream->device) ||
        !machine.within(up ? from : to, size, -1)) {
      return false;
    }
    if (up) machine.uploaded_bytes += static_cast<long>(size);
    for (const auto& [other, kernels] : machine.waiting_kernels) {
      machine.copies_beside_kernels += other != stream && kernels > 0;
    }
    stream->work.emplace_back([=] { std::memcpy(to, from, size); });
    return true;
  });
}

inline cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute /*which*/,
                                        int bytes) {
  return stand_in::call(__func__, [&] {
    stand_in::machine.allowed_bytes[{stand_in::current, kernel}] = bytes;
    return static_cast<std::size_t>(bytes) <= stand_in::machine.chip;
  });
}

inline cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                                 int /*threads*/,
                                                                 std::size_t bytes) {
  return stand_in::call(__func__, [&] {
    *blocks = static_cast<int>(std::min<std::size_t>(stand_in::machine.chip / bytes, 32));
    return bytes <= stand_in::machine.allowed(stand_in::current, kernel);
  });
}

inline cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 /*block*/, void** arguments,
                                    std::size_t bytes, cudaStream_t stream) {
  return stand_in::call(__func__, [&] {
    auto& machine = stand_in::machine;
    if (stream->device != stand_in::current || grid.x == 0 ||
        bytes > machine.allowed(stream->device, kernel)) {
      return false;
    }
    ++machine.launches[stream->device];
    ++machine.waiting_kernels[stream];
    stream->work.push_back(
        (*static_cast<const stand_in::Entry*>(kernel))(arguments[0], grid.x, bytes));
    stream->work.emplace_back([stream] { --stand_in::machine.waiting_kernels[stream]; });
    return true;
  });
}

// CUDA's runtime, with every call checked, and the threads that run a kernel.
#pragma once

#include <manynets/core/error.hpp>

#if defined(__CUDACC__)
#if !defined(__CUDACC_RELAXED_CONSTEXPR__)
#error "manynets: <manynets/cuda.hpp> needs nvcc's flag --expt-relaxed-constexpr"
#endif
#include <cuda_runtime.h>
#define MANYNETS_ON_CHIP __device__ __forceinline__
#elif defined(MANYNETS_CUDA_STAND_IN)  // the tests' own runtime, which has been included
#define MANYNETS_ON_CHIP inline
#else
#error "manynets: <manynets/cuda.hpp> needs nvcc: put the code that uses it in a .cu file"
#endif

#if defined(__CUDA_ARCH__)
#define MANYNETS_CHIP_UNROLL(times) MANYNETS_UNROLL_BY(times)
#else
#define MANYNETS_CHIP_UNROLL(times)
#endif

namespace manynets::inline MANYNETS_ISA {
namespace cuda {

/// There is no driver or no device, or a call of CUDA's has failed. Every model is then as after
/// one of its whole epochs.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cuda

namespace detail::gpu {

inline constexpr int warp = 32;

inline void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // so that the caller's own next check does not find it
  throw cuda::DeviceError(text("manynets: ", call, " failed: ", cudaGetErrorString(status)));
}

#define MANYNETS_CUDA(function, ...) \
  ::manynets::detail::gpu::check(function(__VA_ARGS__), #function)

/// One of the threads that share a model, during one phase of a kernel. Within a phase no thread
/// may read what another writes.
template <int Threads>
struct Thread {
  int rank;

  /// Takes this thread's share of `count` items. The next call starts at the first idle warp.
  template <class Body>
  MANYNETS_ON_CHIP void each(int count, const Body& body) {
    MANYNETS_CHIP_UNROLL(1)
    for (int first = 0; first < count;
         first += Threads) {  // the same turns for all, which is cheaper
      if (first + rank < count) body(first + rank);
    }
    if constexpr (Threads > warp) rank = (rank - ((count + warp - 1) & -warp)) & (Threads - 1);
  }
};

#if defined(__CUDACC__)

/// The threads of one model. Groups smaller than a warp share one, and so must all run the same
/// phases: whatever decides that goes through `most` or `anywhere`.
template <int Threads>
struct Group {
  template <class Body>
  MANYNETS_ON_CHIP void phase(const Body& body) const {
    Thread<Threads> thread{static_cast<int>(threadIdx.x % Threads)};
    body(thread);
    if constexpr (Threads > warp) {
      __syncthreads();
    } else {
      __syncwarp();
    }
  }

  /// The largest `x` among the block's groups.
  MANYNETS_ON_CHIP int most(int x) const {
    for (int apart = Threads; apart < warp; apart *= 2)
      x = ::max(x, __shfl_xor_sync(~0U, x, apart));
    return x;
  }

  MANYNETS_ON_CHIP bool anywhere(bool x) const { return __syncthreads_or(x) != 0; }
};

/// Runs `kernel(group, chip, item, real)` for each of `kernel.items()` items. A block's spare
/// groups repeat the last item, and are not `real`: they must write nothing off the chip.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::block, Kernel::least_blocks)
    entry(const __grid_constant__ Kernel kernel) {
  extern __shared__ __align__(16) float on_chip[];
  constexpr int groups = Kernel::block / Kernel::threads;
  const int group = groups > 1 ? static_cast<int>(threadIdx.x / Kernel::threads) : 0;
  const int item = static_cast<int>(blockIdx.x) * groups + group;
  kernel(Group<Kernel::threads>{}, on_chip + group * kernel.floats(),
         ::min(item, kernel.items() - 1), item < kernel.items());
}

#endif

/// The kernel's address, by which a block may take `chip_bytes` on the current device. A kernel has
/// another address in each source file, and CUDA keeps that allowance for each. So never take the
/// address elsewhere.
template <class Kernel>
const void* address_of(Index chip_bytes) {
#if defined(__CUDACC__)
  const void* address = reinterpret_cast<const void*>(&entry<Kernel>);
#else
  const void* address = stand_in::address_of<Kernel, Thread<Kernel::threads>>();
#endif
  MANYNETS_CUDA(cudaFuncSetAttribute, address, cudaFuncAttributeMaxDynamicSharedMemorySize,
                static_cast<int>(chip_bytes));
  return address;
}

/// The chip's memory that one block takes.
template <class Kernel>
std::size_t block_bytes(const Kernel& kernel) {
  return static_cast<std::size_t>(kernel.floats()) * sizeof(float) *
         (Kernel::block / Kernel::threads);
}

template <class Kernel>
void launch(Kernel kernel, Index chip_bytes, cudaStream_t stream) {
  constexpr int groups = Kernel::block / Kernel::threads;
  const auto blocks = static_cast<unsigned>((kernel.items() + groups - 1) / groups);
  void* arguments[] = {&kernel};
  MANYNETS_CUDA(cudaLaunchKernel, address_of<Kernel>(chip_bytes), dim3(blocks), dim3(Kernel::block),
                arguments, block_bytes(kernel), stream);
}

}  // namespace detail::gpu
}  // namespace manynets::inline MANYNETS_ISA

// How many threads this process should use.
#pragma once

#include <manynets/core/control_groups.hpp>
#include <manynets/core/count.hpp>
#include <manynets/core/thread_pool.hpp>

#include <cstdlib>

#ifdef _OPENMP
#include <omp.h>
#elif defined(__linux__)
#include <sched.h>
#endif

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline constexpr Index most_threads = 4096;
inline constexpr Index most_team = 256;

inline Index cpus_by_affinity() {
#ifdef _OPENMP
  return omp_get_num_procs();
#else
#ifdef CPU_COUNT
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return std::max<Index>(std::thread::hardware_concurrency(), 1);
#endif
}

/// The threads that can run at the same moment, given CPU affinity and quotas.
inline Index usable_cpus() {
  static const Index quota = std::min(ControlGroups{}.cpus(), most_threads);
  return std::min(cpus_by_affinity(), quota);
}

/// `threads`, or 1 in a parallel region that allows no other within it.
inline Index possible_threads(Index threads) {
  if (ThreadPool::busy()) return 1;
#ifdef _OPENMP
  if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  return std::min<Index>(threads, omp_get_thread_limit());
#else
  return threads;
#endif
}

}  // namespace detail

/// The thread count that `threads = 0` stands for: `OMP_NUM_THREADS` if that is set, and
/// otherwise no more than CPU affinity and control-group quotas allow.
inline Index default_threads() {
  const char* asked = std::getenv("OMP_NUM_THREADS");
#ifdef _OPENMP
  const Index wanted = omp_get_max_threads();
#else
  const Index given = asked ? std::strtol(asked, nullptr, 10) : 0;
  const Index wanted = given > 0 ? std::min(given, detail::most_threads) : detail::usable_cpus();
#endif
  return detail::possible_threads(asked ? wanted : std::min(wanted, detail::usable_cpus()));
}

namespace detail {

inline Index resolve_threads(Count option) {
  const Index threads = option.checked("threads", 0, most_threads);
  return threads == 0 ? default_threads() : possible_threads(threads);
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

// How many threads this process should use.
#pragma once

#include <manynets/core/count.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline constexpr Index most_threads = 4096;
inline constexpr Index most_team = 256;

/// The whole CPUs that one control group allows, in either version's files.
inline Index group_quota(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<Index>(std::ceil(quota / period)) : most_threads;
}

/// The tightest CPU quota of this process's control groups and their parents.
inline Index cpu_quota(const std::string& memberships = "/proc/self/cgroup",
                       const std::string& root = "/sys/fs/cgroup") {
  Index quota = most_threads;
  std::ifstream lines(memberships);
  for (std::string line; std::getline(lines, line);) {  // number:controllers:path
    const auto first = line.find(':');
    const auto second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && text(',', controllers, ',').find(",cpu,") == std::string::npos) {
      continue;
    }
    for (std::string path = line.substr(second + 1);; path.erase(path.rfind('/'))) {
      quota = std::min(quota, group_quota(text(root, '/', controllers, path)));
      if (path.find('/') == std::string::npos) break;
    }
  }
  return quota;
}

/// The threads that can run at the same moment, given CPU affinity and quotas.
inline Index usable_cpus() {
#ifdef _OPENMP
  static const Index quota = cpu_quota();
  return std::min<Index>(omp_get_num_procs(), quota);
#else
  return 1;
#endif
}

/// `threads`, or 1 where no threads can start: without OpenMP, or in the caller's own region.
inline Index possible_threads([[maybe_unused]] Index threads) {
#ifdef _OPENMP
  if (omp_get_active_level() < omp_get_max_active_levels()) {
    return std::min<Index>(threads, omp_get_thread_limit());
  }
#endif
  return 1;
}

}  // namespace detail

/// The thread count that `threads = 0` stands for: OpenMP's if `OMP_NUM_THREADS` is set, and
/// otherwise no more than CPU affinity and control-group quotas allow.
inline Index default_threads() {
#ifdef _OPENMP
  const Index wanted = detail::possible_threads(omp_get_max_threads());
  return std::getenv("OMP_NUM_THREADS") ? wanted : std::min(wanted, detail::usable_cpus());
#else
  return 1;
#endif
}

namespace detail {

inline Index resolve_threads(Count option) {
  const Index threads = option.checked("threads", 0, most_threads);
  return threads == 0 ? default_threads() : possible_threads(threads);
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

// How many threads this process should use.
#pragma once

#include <manynets/core/count.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline constexpr Index most_threads = 4096;
inline constexpr Index most_team = 256;

using TextFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

inline TextFile open_text(const std::string& path) {
  return {std::fopen(path.c_str(), "r"), std::fclose};
}

/// The whole CPUs that one control group allows, in either version's files.
inline Index group_quota(std::string_view folder) {
  long long numbers[2] = {};  // the quota, which is "max" or -1 if there is none, and the period
  long long* next = numbers;
  for (const char* name : {"/cpu.max", "/cpu.cfs_quota_us", "/cpu.cfs_period_us"}) {
    const TextFile file = open_text(text(folder, name));
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote these
    while (file && next != numbers + 2 && std::fscanf(file.get(), "%lld", next) == 1) ++next;
  }
  if (numbers[0] <= 0 || numbers[1] <= 0) return most_threads;
  return static_cast<Index>((numbers[0] + numbers[1] - 1) / numbers[1]);
}

/// The tightest CPU quota of this process's control groups and their parents.
inline Index cpu_quota(const char* memberships = "/proc/self/cgroup",
                       const char* root = "/sys/fs/cgroup") {
  Index quota = most_threads;
  const TextFile file = open_text(memberships);
  char buffer[4096];
  while (file && std::fgets(buffer, sizeof buffer, file.get())) {
    // number:controllers:path, where version 2 names no controllers
    const std::string_view line(buffer, std::strcspn(buffer, "\n"));
    const std::size_t first = line.find(':') + 1, second = line.find(':', first);
    if (second == line.npos) continue;
    const std::string_view controllers = line.substr(first, second - first);
    if (!controllers.empty() && controllers != "cpu" && controllers != "cpu,cpuacct") continue;
    for (std::string_view path = line.substr(second + 1);; path = path.substr(0, path.rfind('/'))) {
      quota = std::min(quota, group_quota(text(root, '/', controllers, path)));
      if (path.find('/') == path.npos) break;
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

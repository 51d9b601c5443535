// The limits that a container or a batch system sets on this process, under Linux.
#pragma once

#include <manynets/core/error.hpp>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <limits>
#include <memory>

namespace manynets::inline MANYNETS_ISA::detail {

/// Each limit is the tightest of the process's groups and their parents, in either version's files.
struct ControlGroups {
  static constexpr Index unlimited = std::numeric_limits<Index>::max();

  const char* memberships = "/proc/self/cgroup";
  const char* root = "/sys/fs/cgroup";

  /// Whole CPUs.
  Index cpus() const {
    return tightest("cpu", [](const std::string& folder) {
      const auto [quota, period] =
          numbers(folder, {"/cpu.max", "/cpu.cfs_quota_us", "/cpu.cfs_period_us"});
      return quota > 0 && period > 0 ? (quota + period - 1) / period : unlimited;
    });
  }

  Index memory_bytes() const {
    return tightest("memory", [](const std::string& folder) {
      const Index bytes = numbers(folder, {"/memory.max", "/memory.limit_in_bytes"}).first;
      return bytes > 0 ? bytes : unlimited;
    });
  }

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  static File open(const std::string& path) { return {std::fopen(path.c_str(), "r"), std::fclose}; }

  /// The first two numbers in these files. No limit is written as "max" or -1.
  static std::pair<Index, Index> numbers(const std::string& folder,
                                         std::initializer_list<const char*> names) {
    Index found[2] = {};
    Index* next = found;
    for (const char* name : names) {
      const File file = open(folder + name);
      // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote these
      while (file && next != found + 2 && std::fscanf(file.get(), "%td", next) == 1) ++next;
    }
    return {found[0], found[1]};
  }

  Index tightest(const char* controller, Index (*limit_of)(const std::string&)) const {
    Index limit = unlimited;
    const File file = open(memberships);
    char buffer[4096];
    while (file && std::fgets(buffer, sizeof buffer, file.get())) {
      // number:controllers:path, where version 2 names no controllers
      const std::string_view line(buffer, std::strcspn(buffer, "\n"));
      const std::size_t first = line.find(':') + 1, second = line.find(':', first);
      if (second == line.npos) continue;
      const std::string_view names = line.substr(first, second - first);
      if (!names.empty() && text(',', names, ',').find(text(',', controller, ',')) == line.npos) {
        continue;
      }
      for (auto path = line.substr(second + 1);; path = path.substr(0, path.rfind('/'))) {
        limit = std::min(limit, limit_of(text(root, '/', names, path)));
        if (path.find('/') == path.npos) break;
      }
    }
    return limit;
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

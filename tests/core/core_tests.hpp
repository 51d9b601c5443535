#pragma once

#include <unistd.h>

#include <manynets/core/numbers.hpp>
#include <manynets/core/team.hpp>

#include <filesystem>
#include <fstream>

#include "support/catch.hpp"

namespace core_tests {

namespace mn = manynets;
using mn::Index;

TEST_CASE("Counts and settings name the field, the value and the rule", "[core]") {
  CHECK(mn::Count(std::size_t{7}).checked("epochs") == 7);
  CHECK_THROWS_WITH(mn::Count(-3).checked("epochs"),
                    "manynets: epochs is -3, but must be at least 0");
  CHECK_THROWS_WITH(mn::Count(std::size_t{0} - 1).checked("epochs"), says("must be at most"));
  CHECK_THROWS_WITH(mn::Id(-1).checked("seed"), says("seed is -1"));
  CHECK(mn::Id(~std::uint64_t{0}).checked("seed") == ~std::uint64_t{0});

  const mn::PerModel rates{0.1, -2, 3U};
  CHECK_THROWS_WITH(rates.check("rate", 3, mn::range::positive), says("rate[1] is -2"));
  CHECK_THROWS_WITH(rates.check("rate", 4, mn::range::finite), says("the length of rate is 3"));
}

TEST_CASE("A limit on CPUs or memory is the tightest of a control group and its parents",
          "[core]") {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("manynets-quota-" + std::to_string(getpid()));
  const auto write = [&](const char* name, const char* content) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content;
  };
  const std::string top = root.string(), list = top + "/memberships";
  const mn::detail::ControlGroups groups{list.c_str(), top.c_str()};
  const auto quota = [&](const char* memberships) {
    write("memberships", memberships);
    return groups.cpus();
  };
  write("a/cpu.max", "250000 100000\n");
  write("a/b/cpu.max", "max 100000\n");
  write("a/b/c/cpu.max", "800000 100000\n");
  write("cpu,cpuacct/x/cpu.cfs_quota_us", "500000\n");
  write("cpu,cpuacct/x/cpu.cfs_period_us", "100000\n");
  write("cpu/cpu.cfs_quota_us", "-1\n");
  write("cpu/cpu.cfs_period_us", "100000\n");

  CHECK(quota("0::/a/b/c\n") == 3);
  CHECK(quota("5:memory:/a\n4:cpu,cpuacct:/x\n") == 5);
  CHECK(quota("4:cpu:/\n") == groups.unlimited);
  CHECK(quota("nonsense") == groups.unlimited);

  write("a/memory.max", "1048576\n");
  write("a/b/memory.max", "max\n");
  write("memory/job/memory.limit_in_bytes", "4096\n");
  write("memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
  write("memberships", "0::/a/b\n");
  CHECK(groups.memory_bytes() == 1048576);
  write("memberships", "4:cpuset:/a\n5:memory:/job/step\n");
  CHECK(groups.memory_bytes() == 4096);
  fs::remove_all(root);
}

TEST_CASE("A team does each item once, even if members never come", "[core]") {
  const Index threads = GENERATE(1, 2, 5);
  mn::detail::Team team(5);
  mn::detail::FirstError errors;
  mn::detail::Buffer<int> done(9);
  mn::detail::parallel(threads, errors, [&](Index rank) {
    if (rank > 0) return team.help(rank);
    for (Index round = 0; round < 9000; ++round) {
      team.for_each(1 + round % 9, [&](Index item, Index /*member*/) { ++done[item]; });
    }
    team.dismiss();
  });
  for (Index item = 0; item < 9; ++item) CHECK(done[item] == 1000 * (9 - item));
}

TEST_CASE("An exception leaves a parallel region on the caller's thread", "[core]") {
  mn::detail::FirstError errors;
  CHECK_THROWS_WITH(mn::detail::parallel(3, errors, [](Index) { throw std::runtime_error("no"); }),
                    "no");
}

TEST_CASE("The pool runs each rank once, and allows no region within its own", "[core]") {
  for (Index round = 0; round < 200; ++round) {
    const Index threads = 1 + round % 5;
    mn::detail::Buffer<Index> inner(5);
    mn::detail::ThreadPool::run(threads, [&](Index rank) { inner[rank] += mn::default_threads(); });
    for (Index rank = 0; rank < 5; ++rank) REQUIRE(inner[rank] == (rank < threads ? 1 : 0));
  }
}

}  // namespace core_tests

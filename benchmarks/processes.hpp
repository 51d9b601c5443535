// Measurements in processes of their own. The caller must not have started OpenMP's threads,
// which do not survive a fork.
#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace bench {

/// Runs `work` in `count` child processes at once, and returns what each call returned.
inline std::vector<double> in_processes(int count, const std::function<double()>& work) {
  int ends[2];
  if (::pipe(ends) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  std::vector<pid_t> children;
  for (int i = 0; i < count; ++i) {
    const pid_t child = ::fork();
    if (child > 0) children.push_back(child);
    if (child != 0) continue;
    try {
      const double result = work();
      ::_exit(::write(ends[1], &result, sizeof result) < 0 ? 1 : 0);
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
      ::_exit(1);
    }
  }
  ::close(ends[1]);
  std::vector<double> results;
  for (double result = 0; ::read(ends[0], &result, sizeof result) > 0;) results.push_back(result);
  ::close(ends[0]);
  for (const pid_t child : children) ::waitpid(child, nullptr, 0);
  if (std::ssize(results) != count) throw std::runtime_error("a measuring process failed");
  return results;
}

/// The most memory that this process has held, the program itself included.
inline double peak_bytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return static_cast<double>(usage.ru_maxrss);
#else
  return 1024 * static_cast<double>(usage.ru_maxrss);
#endif
}

}  // namespace bench

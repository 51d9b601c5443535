// Checks that need a process of their own.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MANYNETS_TEST_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define MANYNETS_TEST_SANITIZED
#endif
#endif

/// Neither ThreadSanitizer nor qemu survives threads in the child of a process that has some.
inline bool children_may_start_threads() {
  return !std::getenv("TSAN_OPTIONS") && !std::getenv("MANYNETS_TEST_EMULATOR");
}

/// Whether `check` returns true in a forked child within a minute.
inline bool holds_in_a_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(check() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

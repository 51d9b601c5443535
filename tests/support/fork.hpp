// Checks that need a process of their own.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MANYNETS_TEST_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define MANYNETS_TEST_SANITIZED
#endif
#endif

/// Whether this program's hidden test `tag` passes, with `folder` as MANYNETS_TEST_FOLDER.
inline bool passes_in_a_new_process(const std::string& tag, const std::filesystem::path& folder);

#if defined(_WIN32)

#include "windows/support.hpp"

inline bool passes_in_a_new_process(const std::string& tag, const std::filesystem::path& folder) {
  return windows::Child(tag, folder).wait() == 0;
}

#else

#include <sys/wait.h>
#include <unistd.h>

inline bool passes_in_a_new_process(const std::string& tag, const std::filesystem::path& folder) {
  // Under an emulator the program cannot start itself without the emulator's name.
  const char* emulator = std::getenv("MANYNETS_TEST_EMULATOR");
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  const std::string command = "MANYNETS_TEST_FOLDER='" + folder.string() + "' " +
                              (emulator ? emulator : "") + " '" + self + "' '" + tag +
                              "' >/dev/null";
  // NOLINTNEXTLINE(bugprone-command-processor): it starts this program again
  return std::system(command.c_str()) == 0;
}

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

#endif

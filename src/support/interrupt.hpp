// Ctrl-C as a flag that training polls.
//
//   const apps::Interrupt interrupt;
//   trainer.fit(data, {.epochs = 100, .stop = interrupt.flag()});
//   if (interrupt.requested()) return apps::Interrupt::exit_code;
#pragma once

#include <atomic>
#include <csignal>

namespace apps {

/// While it lives, SIGINT or SIGTERM sets the flag. A second Ctrl-C ends the program at once.
class Interrupt {
 public:
  static constexpr int exit_code = 128 + SIGINT;

  Interrupt() {
    raised = false;
    on_interrupt_ = std::signal(SIGINT, handle);
    on_terminate_ = std::signal(SIGTERM, handle);
  }

  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;

  ~Interrupt() {
    std::signal(SIGINT, on_interrupt_);
    std::signal(SIGTERM, on_terminate_);
  }

  std::atomic<bool>* flag() const { return &raised; }
  bool requested() const { return raised; }

 private:
  static_assert(std::atomic<bool>::is_always_lock_free, "a signal handler must not take a lock");

  static void handle(int signal) {
    raised = true;
    if (signal == SIGINT) std::signal(SIGINT, SIG_DFL);
  }

  static inline std::atomic<bool> raised{false};
  void (*on_interrupt_)(int) = SIG_DFL;
  void (*on_terminate_)(int) = SIG_DFL;
};

}  // namespace apps

// One long call. Its work runs on another thread, so that the caller's own can run the callbacks:
// MATLAB allows no other, and Python and Julia see Ctrl-C there.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "handles.hpp"

namespace capi {

class Session {
 public:
  struct Progress {
    double done = 0;
    std::int64_t samples = 0;
  };

  /// Thrown into the work by `load` and `take` once the call is to stop.
  struct Stopped : std::runtime_error {
    Stopped() : std::runtime_error("manynets: the call was stopped") {}
  };

  /// `fleet` is the caller's use of one that trains.
  explicit Session(const mn_callbacks* callbacks, const Use* fleet = nullptr);

  const mn_callbacks& callbacks() const { return callbacks_; }
  const std::atomic<bool>& stop() const { return stop_; }
  void halt() { stop_ = true; }

  /// Returns when `work` has, and throws what it threw, except `Stopped`.
  void run(const std::function<void()>& work, const std::function<Progress()>& progress);

  /// For work that has no result if it is stopped, and then throws `Stopped`. One of few
  /// `operations` ends too soon to be worth a thread.
  void run_to_end(double operations, const std::function<void()>& work);

  // These are for the work's threads.
  void on_epoch(std::int64_t position, const mn_outcome& outcome);
  void load(std::uint64_t id, const Shared<Dataset>& into);
  void take(std::uint64_t id, const mn_matrix& predictions);

 private:
  using Callback = std::function<int()>;

  /// Waits for the caller's thread to run it.
  void ask(const Callback& callback);
  void heed(const Callback& callback);
  void serve(const std::function<Progress()>& progress);

  mn_callbacks callbacks_;
  const Use* fleet_;
  std::atomic<bool> stop_ = false;
  std::mutex asking_, mutex_;
  std::condition_variable asked_, answered_;
  const Callback* question_ = nullptr;
  std::exception_ptr callback_error_;
  bool finished_ = false;
};

}  // namespace capi

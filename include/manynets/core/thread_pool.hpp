// Threads for where OpenMP has none to give: in a build without it, and in a forked child, where
// GCC's runtime would wait for ever for the parent's threads.
#pragma once

#include <manynets/core/callable.hpp>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace manynets::inline MANYNETS_ISA::detail {

inline long process_id() {
#if __has_include(<unistd.h>)
  return getpid();
#else
  return 1;
#endif
}

inline const long first_process = process_id();

/// Each calling thread has a pool of its own, as under OpenMP.
class ThreadPool {
 public:
  using Body = Callable<void(Index)>;

  /// Calls `body(rank)`, which must not throw, on this thread and up to `threads - 1` others.
  static void run(Index threads, const Body& body) {
    using Owner = std::unique_ptr<ThreadPool, void (*)(ThreadPool*)>;
#if defined(_WIN32)
    // The threads end with the call. MinGW may destroy a thread_local after its memory is freed,
    // or under the loader's lock, where a join waits for ever.
    const Owner pool(new ThreadPool, release);
#else
    thread_local Owner pool(nullptr, release);
    if (!pool || pool->process_ != process_id()) pool.reset(new ThreadPool);
#endif
    pool->share(threads, body);
  }

  /// Whether this thread is within `run`.
  static bool& busy() {
    thread_local bool inside = false;
    return inside;
  }

 private:
  /// A forked child has a copy of its parent's pool without the threads, and can only abandon it.
  static void release(ThreadPool* pool) {
    if (pool->process_ != process_id()) return;
    pool->announce([&] { pool->closing_ = true; });
    for (std::thread& helper : pool->helpers_) helper.join();
    delete pool;
  }

  template <class Change>
  void announce(const Change& change) {
    const std::lock_guard lock(mutex_);
    change();
    work_.notify_all();
  }

  void share(Index threads, const Body& body) {
    try {
      while (std::ssize(helpers_) + 1 < threads) helpers_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      threads = std::ssize(helpers_) + 1;
    }
    announce([&] {
      body_ = &body;
      unclaimed_ = unfinished_ = threads - 1;
    });
    busy() = true;
    body(0);
    busy() = false;
    std::unique_lock lock(mutex_);
    done_.wait(lock, [&] { return unfinished_ == 0; });
  }

  void serve() {
    busy() = true;
    for (std::unique_lock lock(mutex_);;) {
      work_.wait(lock, [&] { return closing_ || unclaimed_ > 0; });
      if (closing_) return;
      const Index rank = unclaimed_--;
      lock.unlock();
      (*body_)(rank);
      lock.lock();
      if (--unfinished_ == 0) done_.notify_one();
    }
  }

  long process_ = process_id();
  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable work_, done_;
  const Body* body_ = nullptr;
  Index unclaimed_ = 0, unfinished_ = 0;
  bool closing_ = false;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

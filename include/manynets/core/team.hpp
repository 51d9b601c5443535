// Threads that stay together and share the small loops inside one training step.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/core/parallel.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <thread>

namespace manynets::inline MANYNETS_ISA::detail {

/// Member 0 leads: it calls `for_each`, while the others sit in `help`. Items are claimed, never
/// assigned, and there is no barrier. So a member that is asleep or was never started holds
/// nobody up, which keeps the rate when there are more threads than cores.
class Team {
 public:
  static constexpr Index most_items = most_team;

  explicit Team(Index size = 1)
      : size_(size), claims_(size > 1 ? new Claim[most_items] : nullptr) {}

  Index size() const { return size_; }

  /// Calls `body(item, member)` once for each of up to `most_items` items, and returns when all
  /// are done.
  template <class Body>
  void for_each(Index items, const Body& body) {
    if (size_ == 1 || items == 1) {
      for (Index item = 0; item < items; ++item) body(item, Index{0});
      return;
    }
    body_ = &body;
    call_ = [](const void* erased, Index item, Index member) {
      (*static_cast<const Body*>(erased))(item, member);
    };
    run(items);
  }

  /// Takes items as `member` until the leader calls `dismiss`.
  void help(Index member) {
    for (Job seen = 0;;) {
      wait_until([&] { return job_.load(std::memory_order_acquire) != seen; });
      seen = job_.load(std::memory_order_acquire);
      if (seen == dismissed) return;
      take_items(seen, member);
    }
  }

  void dismiss() { job_.store(dismissed, std::memory_order_release); }

 private:
  using Job = std::int64_t;  // round * rounds + items
  static constexpr Job rounds = 2 * most_items;
  static constexpr Job dismissed = -1;

  struct alignas(cache_line) Claim {
    std::atomic<Job> latest = 0;
  };

  void run(Index items) {
    const Job job = (job_.load(std::memory_order_relaxed) / rounds + 1) * rounds + items;
    unfinished_.store(items, std::memory_order_relaxed);
    job_.store(job, std::memory_order_release);
    take_items(job, 0);
    wait_until([&] { return unfinished_.load(std::memory_order_acquire) == 0; });
    errors_.rethrow();
  }

  // A member starts at its own share, which is still in its cache. One that comes late with an
  // old job finds every item marked with that job or a later one.
  void take_items(Job job, Index member) {
    const auto items = static_cast<Index>(job % rounds);
    for (Index i = 0; i < items; ++i) {
      const Index item = (member * items / size_ + i) % items;
      std::atomic<Job>& latest = claims_[to_size(item)].latest;
      Job before = latest.load(std::memory_order_relaxed);
      if (before >= job || !latest.compare_exchange_strong(before, job)) continue;
      errors_.guard([&] { call_(body_, item, member); });
      unfinished_.fetch_sub(1, std::memory_order_release);
    }
  }

  // Spins for a few microseconds, then offers the core to others, then naps.
  template <class Ready>
  static void wait_until(const Ready& ready) {
    for (std::int64_t tries = 0; !ready(); ++tries) {
      if (tries > 8000) {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      } else if (tries > 4000) {
        std::this_thread::yield();
      }
    }
  }

  Index size_;
  std::unique_ptr<Claim[]> claims_;
  FirstError errors_;
  alignas(cache_line) std::atomic<Job> job_ = 0;
  const void* body_ = nullptr;
  void (*call_)(const void*, Index, Index) = nullptr;
  alignas(cache_line) std::atomic<Index> unfinished_ = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

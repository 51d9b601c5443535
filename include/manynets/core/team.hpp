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

  explicit Team(Index size = 1) : size_(size), marks_(size > 1 ? new Mark[most_items] : nullptr) {}

  Index size() const { return size_; }

  /// Calls `body(item, member)` once for each of up to `most_items` items, and returns when all
  /// are done.
  template <class Body>
  void for_each(Index items, const Body& body) {
    if (size_ == 1 || items == 1) {
      for (Index item = 0; item < items; ++item) body(item, Index{0});
      return;
    }
    const Callable<void(Index, Index)> shared = body;
    body_ = &shared;
    run(items);
  }

  /// Takes items as `member` until the leader calls `dismiss`.
  void help(Index member) {
    for (Round seen = 0;;) {
      wait_until([&] { return round_.load(std::memory_order_acquire) != seen; });
      seen = round_.load(std::memory_order_acquire);
      if (seen == dismissed) return;
      take_items(seen, member);
    }
  }

  void dismiss() { round_.store(dismissed, std::memory_order_release); }

 private:
  using Round = std::int64_t;  // its number * stride + items
  static constexpr Round stride = 2 * most_items;
  static constexpr Round dismissed = -1;

  struct alignas(cache_line) Mark {
    std::atomic<Round> latest = 0;
  };

  void run(Index items) {
    const Round round = (round_.load(std::memory_order_relaxed) / stride + 1) * stride + items;
    unfinished_.store(items, std::memory_order_relaxed);
    round_.store(round, std::memory_order_release);
    take_items(round, 0);
    wait_until([&] { return unfinished_.load(std::memory_order_acquire) == 0; });
    errors_.rethrow();
  }

  // A member starts at its own share, which is still in its cache. One that comes late with an
  // old round finds every item marked with that round or a later one.
  void take_items(Round round, Index member) {
    const auto items = static_cast<Index>(round % stride);
    for (Index i = 0; i < items; ++i) {
      const Index item = (member * items / size_ + i) % items;
      std::atomic<Round>& latest = marks_[to_size(item)].latest;
      Round before = latest.load(std::memory_order_relaxed);
      if (before >= round || !latest.compare_exchange_strong(before, round)) continue;
      errors_.guard([&] { (*body_)(item, member); });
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
  std::unique_ptr<Mark[]> marks_;
  FirstError errors_;
  alignas(cache_line) std::atomic<Round> round_ = 0;
  const Callable<void(Index, Index)>* body_ = nullptr;
  alignas(cache_line) std::atomic<Index> unfinished_ = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

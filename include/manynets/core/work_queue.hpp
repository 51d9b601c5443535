// Items that threads take in turn.
#pragma once

#include <manynets/core/float_mode.hpp>
#include <manynets/core/parallel.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Hands out each of 0, 1, ... below `size` once, to any thread.
class WorkQueue {
 public:
  struct Items {
    Index first, end;
  };

  explicit WorkQueue(Index size) : size_(size) {}

  /// Up to `count` items, and none once the queue is empty or closed.
  Items take(Index count) {
    const Index first = closed_ ? size_ : std::min(next_.fetch_add(count), size_);
    return {first, std::min(first + count, size_)};
  }

  void close() { closed_ = true; }
  Index taken() const { return std::min<Index>(next_, size_); }

  /// Calls `body(worker, item)` for each item, until one throws. Each thread has a worker of its
  /// own from `make()`, and a `Scope` around it.
  template <class Scope, class Make, class Body>
  void drain(Index threads, const Make& make, const Body& body) {
    FirstError errors;
    parallel(std::min(threads, size_), errors, [&](Index /*rank*/) {
      const Scope scope;
      auto worker = make();
      for (Items next = take(1); next.first < next.end; next = take(1)) {
        body(worker, next.first);
        if (errors.failed()) return;
      }
    });
  }

 private:
  Index size_;
  std::atomic<Index> next_ = 0;
  std::atomic<bool> closed_ = false;
};

/// `WorkQueue::drain` in the working float mode.
template <class Make, class Body>
void share_out(Index items, Index threads, const Make& make, const Body& body) {
  WorkQueue(items).drain<WorkingFloatMode>(threads, make, body);
}

}  // namespace manynets::inline MANYNETS_ISA::detail

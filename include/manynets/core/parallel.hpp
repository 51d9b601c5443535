// The library's one parallel region.
#pragma once

#include <manynets/core/cpus.hpp>

#include <atomic>
#include <exception>

namespace manynets::inline MANYNETS_ISA::detail {

/// Keeps the first exception of several threads, to be thrown again once they have joined.
class FirstError {
 public:
  template <class Body>
  void guard(const Body& body) noexcept {
    try {
      body();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  bool failed() const { return failed_.load(std::memory_order_relaxed); }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

/// Runs `body(rank)` on up to `threads` threads: there may be fewer, so no body may wait for
/// a rank to start. One thread means the caller's own. An exception is thrown again after the
/// join, and `errors.failed()` lets the other threads stop early.
inline void parallel(Index threads, FirstError& errors, Callable<void(Index)> body) {
  if (threads <= 1 || ThreadPool::busy()) return body(0);
  const auto guarded = [&](Index rank) { errors.guard([&] { body(rank); }); };
#ifdef _OPENMP
  if (process_id() == first_process) {
    [[maybe_unused]] const int count = static_cast<int>(threads);  // nvcc does not read the pragma
#pragma omp parallel num_threads(count)
    guarded(omp_get_thread_num());
    return errors.rethrow();
  }
#endif
  ThreadPool::run(threads, guarded);
  errors.rethrow();
}

}  // namespace manynets::inline MANYNETS_ISA::detail

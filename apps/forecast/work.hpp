// Threads and a progress bar for the work around the nets.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <iostream>
#include <mutex>
#include <string>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "common/text.hpp"
#include "forecast/settings.hpp"

namespace forecast {

/// Calls `work` with each index below `count`, until one throws. An exception must not leave an
/// OpenMP region.
template <class Work>
void in_parallel(const Settings& settings, std::size_t count, const Work& work) {
  std::atomic<bool> failed = false;
  std::exception_ptr error;
#ifdef _OPENMP
  const int threads = settings.threads > 0 ? settings.threads : omp_get_max_threads();
#pragma omp parallel for schedule(dynamic) num_threads(threads)
#endif
  for (std::size_t i = 0; i < count; ++i) {
    try {
      check_stop(settings);
      if (!failed) work(i);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

/// One bar for a stage that spans many calls of `fit`. A log file gets a line every ten seconds.
class Progress {
 public:
  Progress(const Settings& settings, std::string stage, double total, std::string unit)
      : settings_(settings), stage_(std::move(stage)), unit_(std::move(unit)), total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (line_open_) std::cerr << '\n';
  }

  /// Safe from several threads. Throws if the user has asked to stop.
  void advance(double amount) {
    check_stop(settings_);
    const std::scoped_lock lock(mutex_);
    done_ += amount;
    if (seconds() < shown_at_ + (terminal_ ? 0.2 : 10)) return;
    shown_at_ = seconds();
    const bool knows_end = done_ > 0 && done_ <= total_;
    show(knows_end ? apps::fixed(shown_at_ * (total_ / done_ - 1), 0) + " s left" : "");
  }

  void finish() {
    total_ = done_;
    show(apps::fixed(seconds(), 1) + " s");
  }

 private:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void show(const std::string& tail) {
    if (!settings_.progress) return;
    constexpr std::size_t cells = 24;
    const double share = total_ > 0 ? std::min(done_ / total_, 1.0) : 0;
    std::string bar(static_cast<std::size_t>(share * cells), '#');
    bar.resize(cells, '.');
    std::cerr << (terminal_ ? "\r\x1B[K" : "") << stage_ << " [" << bar << "] "
              << apps::fixed(100 * share, 0) << "%  " << apps::fixed(done_ / seconds(), 0) << ' '
              << unit_ << "/s  " << tail << (terminal_ ? "" : "\n");
    line_open_ = terminal_;
  }

  const Settings& settings_;
  std::string stage_;
  std::string unit_;
  double total_;
  double done_ = 0;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double shown_at_ = 0;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool line_open_ = false;
};

}  // namespace forecast

// A progress bar with the rate and the time left.
#pragma once

#include <manynets/core/error.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace manynets::inline MANYNETS_ISA {

/// How far a run has come, for another thread to read while it goes on.
struct Gauge {
  std::atomic<double> done = 0;  ///< a share of the work
  std::atomic<std::int64_t> samples = 0;

  /// For the run itself, whose threads call it one at a time.
  void advance(double work, double total, std::int64_t more_samples) {
    done = total > 0 ? std::min(done + work / total, 1.0) : 1;
    samples += more_samples;
  }
};

namespace detail {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// How a bar names its work.
struct ProgressWords {
  const char* stage = "";
  const char* rate_unit = "M samples";
  double per_unit = 1e6;
};

/// Redraws one line on a terminal. In a log it writes a line for each tenth of the work.
/// One thread at a time may use it.
class ProgressBar {
 public:
  explicit ProgressBar(double total, ProgressWords words = {}) : total_(total), words_(words) {
#if __has_include(<unistd.h>)
    terminal_ = isatty(fileno(stderr)) != 0;
#endif
  }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { draw(true); }

  void advance(double work, double samples) {
    done_ += work;
    samples_ += samples;
    const double mark = terminal_ ? clock_.seconds() : fraction();
    if (mark < last_mark_ + 0.1 || fraction() == 1) return;
    last_mark_ = mark;
    draw(false);
  }

 private:
  double fraction() const { return total_ > 0 ? std::min(done_ / total_, 1.0) : 1; }

  void draw(bool last) const noexcept {
    constexpr int width = 30;
    char bar[width + 1] = {};
    for (int i = 0; i < width; ++i) bar[i] = i + 1 <= fraction() * width ? '#' : '-';
    const double elapsed = std::max(clock_.seconds(), 1e-9);
    const double left = elapsed * (1 - fraction()) / std::max(fraction(), 1e-6);
    const auto shown = std::llround(last ? elapsed : left);
    std::fprintf(stderr, "%s%s[%s] %3d%%  %.2f %s/s  %lld:%02lld %s%s", terminal_ ? "\r" : "",
                 words_.stage, bar, static_cast<int>(100 * fraction()),
                 samples_ / elapsed / words_.per_unit, words_.rate_unit, shown / 60, shown % 60,
                 last ? "taken  " : "left  ", last || !terminal_ ? "\n" : "");
    std::fflush(stderr);
  }

  double total_;
  double done_ = 0, samples_ = 0, last_mark_ = 0;
  ProgressWords words_;
  bool terminal_ = false;
  Stopwatch clock_;
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

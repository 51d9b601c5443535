// Threads and a progress bar for the work around the nets.
#pragma once

#include <manynets/core/cpus.hpp>
#include <manynets/core/progress.hpp>
#include <manynets/core/work_queue.hpp>

#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "forecast/settings.hpp"

namespace forecast {

/// Calls `work` with each index below `count`, until one throws.
template <class Work>
void in_parallel(const Settings& settings, std::size_t count, const Work& work) {
  namespace detail = manynets::detail;
  if (count == 0) return;
  detail::WorkQueue(static_cast<std::ptrdiff_t>(count))
      .drain<detail::KeepFloatMode>(
          detail::resolve_threads(settings.threads), [] { return 0; },
          [&](int /*worker*/, std::ptrdiff_t item) {
            check_stop(settings);
            work(static_cast<std::size_t>(item));
          });
}

/// One bar for a stage that spans many calls of `fit`.
class Progress {
 public:
  Progress(const Settings& settings, std::string stage, double total, std::string unit)
      : settings_(settings), stage_(std::move(stage) + ' '), unit_(std::move(unit)), total_(total) {
    if (!settings.progress) return;
    bar_.emplace(total, manynets::detail::ProgressWords{stage_.c_str(), unit_.c_str(), 1});
  }

  /// Safe from several threads. Throws if the user has asked to stop.
  void advance(double amount) {
    check_stop(settings_);
    const std::scoped_lock lock(mutex_);
    if (bar_) bar_->advance(amount, amount);
  }

  void finish() {
    if (bar_) bar_->advance(total_, 0);  // the total may have been an estimate
    bar_.reset();
  }

 private:
  const Settings& settings_;
  std::string stage_;
  std::string unit_;
  double total_;
  std::mutex mutex_;
  std::optional<manynets::detail::ProgressBar> bar_;  ///< last, since it points into the strings
};

}  // namespace forecast

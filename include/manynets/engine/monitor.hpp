// The caller's view of a run in progress: history, progress bar, callback and stopping.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/core/float_mode.hpp>
#include <manynets/core/parallel.hpp>
#include <manynets/core/progress.hpp>
#include <manynets/core/shared_mutex.hpp>
#include <manynets/engine/options.hpp>

#include <mutex>
#include <optional>
#include <shared_mutex>

namespace manynets::inline MANYNETS_ISA::detail {

class Monitor {
 public:
  /// `options` has the fields history, progress, on_epoch and stop.
  template <class Options>
  Monitor(const Options& options, Index models, double work)
      : on_epoch_(options.on_epoch), stop_(options.stop), work_(work) {
    if constexpr (requires { options.gauge; }) gauge_ = options.gauge;
    if (options.history) report_.histories.resize(to_size(models));
    if (options.progress) bar_.emplace(work);
  }

  FirstError errors;

  bool stopping() const {
    return asked_to_stop_.load(std::memory_order_relaxed) || errors.failed() ||
           (stop_ && stop_->load(std::memory_order_relaxed));
  }

  /// Counts work as done, whether it ran or was dropped.
  void advance(double work, std::int64_t samples = 0) {
    samples_.fetch_add(samples, std::memory_order_relaxed);
    if (!bar_ && !gauge_) return;
    const std::lock_guard lock(mutex_);
    if (bar_) bar_->advance(work, static_cast<double>(samples));
    if (gauge_) gauge_->advance(work, work_, samples);
  }

  // The callback runs alone, while no thread changes a fleet or a trainer. So it sees every model
  // as after a whole epoch, and may predict or save a checkpoint. Without one, nothing is locked.
  using WritingLock = std::shared_lock<SharedMutex>;
  using CallbackLock = std::unique_lock<SharedMutex>;
  WritingLock lock_for_writing() { return on_epoch_ ? WritingLock(at_rest_) : WritingLock(); }
  CallbackLock lock_for_callback() { return on_epoch_ ? CallbackLock(at_rest_) : CallbackLock(); }

  /// Under `lock_for_callback`.
  void epoch_done(EpochEvent event) {
    if (!report_.histories.empty()) {
      report_.histories[to_size(event.position)].push_back(
          {event.outcome.loss, event.outcome.validation_loss});
    }
    if (!on_epoch_) return;
    if (event.outcome.status == Status::Interrupted) event.outcome.status = Status::Running;
    const KeepFloatMode working_mode;
    callers_mode_.restore();
    if (on_epoch_(event) == Action::Stop) asked_to_stop_ = true;
  }

  Report finish(Plan plan, std::vector<Outcome> outcomes) {
    bar_.reset();
    report_.outcomes = std::move(outcomes);
    report_.plan = std::move(plan);
    report_.samples = samples_;
    report_.seconds = clock_.seconds();
    return std::move(report_);
  }

 private:
  const EpochCallback& on_epoch_;
  const std::atomic<bool>* stop_;
  double work_;
  Gauge* gauge_ = nullptr;
  std::atomic<bool> asked_to_stop_ = false;
  FloatMode callers_mode_;
  Stopwatch clock_;
  Report report_;
  std::optional<ProgressBar> bar_;
  // Apart from the flags above, which every step reads.
  alignas(cache_line) std::mutex mutex_;
  SharedMutex at_rest_;
  std::atomic<std::int64_t> samples_ = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

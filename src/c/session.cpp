#include "session.hpp"

#include <chrono>
#include <optional>

#include "arguments.hpp"

namespace capi {

Session::Session(const mn_callbacks* callbacks, const Use* fleet)
    : callbacks_(completed(callbacks, MN_CALLBACKS_INIT, "callbacks")), fleet_(fleet) {}

void Session::run(const std::function<void()>& work, const std::function<Progress()>& progress) {
  if (!callbacks_.poll && !callbacks_.on_epoch && !callbacks_.load) return work();
  std::exception_ptr error;
  std::thread worker([&] {
    try {
      work();
    } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): the caller asked for it
    } catch (...) {
      error = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    finished_ = true;
    asked_.notify_one();
  });
  serve(progress);
  worker.join();
  if (callback_error_ || error) std::rethrow_exception(callback_error_ ? callback_error_ : error);
}

void Session::run_to_end(double operations, const std::function<void()>& work) {
  if (operations < 1e8) return work();
  bool ended = false;
  run([&] { work(), ended = true; }, [] { return Progress{}; });
  if (!ended) throw Stopped();
}

void Session::serve(const std::function<Progress()>& progress) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds period(100);
  auto due = Clock::now() + period;
  for (std::unique_lock lock(mutex_); !finished_;) {
    asked_.wait_until(lock, due, [&] { return finished_ || question_ != nullptr; });
    const Callback* question = question_;
    lock.unlock();
    if (question) heed(*question);
    lock.lock();
    if (question) {
      question_ = nullptr;
      answered_.notify_one();
    }
    if (Clock::now() < due) continue;
    lock.unlock();
    if (callbacks_.poll) {
      heed([&] {
        const Progress now = progress();
        return callbacks_.poll(callbacks_.context, now.done, now.samples);
      });
    }
    due = Clock::now() + period;
    lock.lock();
  }
}

void Session::heed(const Callback& callback) {
  try {
    const int answer = stop_ ? MN_STOP : callback();
    if (answer == MN_STOP) stop_ = true;
    if (!stop_ && answer != MN_CONTINUE) throw std::runtime_error("manynets: a callback failed");
  } catch (...) {
    if (!stop_.exchange(true)) callback_error_ = std::current_exception();
  }
}

void Session::ask(const Callback& callback) {
  const std::lock_guard turn(asking_);
  std::unique_lock lock(mutex_);
  question_ = &callback;
  asked_.notify_one();
  answered_.wait(lock, [&] { return question_ == nullptr; });
}

void Session::on_epoch(std::int64_t position, const mn_outcome& outcome) {
  ask([&] {
    struct AtRest {
      const Use* fleet;
      explicit AtRest(const Use* use) : fleet(use) { allow(true); }
      AtRest(const AtRest&) = delete;
      AtRest& operator=(const AtRest&) = delete;
      ~AtRest() { allow(false); }
      void allow(bool allowed) const {
        if (fleet) fleet->allow_reading(allowed);
      }
    } const at_rest(fleet_);
    return callbacks_.on_epoch(callbacks_.context, position, &outcome);
  });
}

void Session::load(std::uint64_t id, const Shared<Dataset>& into) {
  if (stop_) throw Stopped();
  std::optional<std::string> failure;
  const mn_dataset handle = enrol(into);
  const auto call = [&] {
    const char* message = nullptr;
    const int answer = callbacks_.load(callbacks_.context, id, handle, &message);
    if (answer == MN_CONTINUE || answer == MN_STOP) return answer;
    failure = message ? message : text("the loader failed for the id ", id);
    return int{MN_CONTINUE};
  };
  if (callbacks_.concurrent_load != 0) {
    heed(call);
  } else {
    ask(call);
  }
  release(handle);
  // A stream sees the flag before it trains, so it stores no model as failed for this.
  if (stop_) throw Stopped();
  if (failure) throw std::runtime_error(*failure);
  if (Reading<Dataset>(into)->size() == 0) {
    throw std::runtime_error(text("the loader added no table for the id ", id));
  }
}

void Session::take(std::uint64_t id, const mn_matrix& predictions) {
  ask([&] { return callbacks_.take(callbacks_.context, id, &predictions); });
  if (stop_) throw Stopped();
}

}  // namespace capi

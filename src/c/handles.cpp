#include "handles.hpp"

#include <mutex>
#include <unordered_map>

#include "arguments.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace capi {
namespace {

struct Registry {
  std::mutex mutex;
  std::unordered_map<mn_handle, Shared<Object>> objects;
  mn_handle last = mn_handle{1} << 32;  // so that a small number is never a handle
};

/// It is never destroyed, since a language's finalizers may run after our destructors.
Registry& registry() {
  static Registry* const only = [] {
    auto* made = new Registry;
#if !defined(_WIN32)  // a child must not inherit the lock from a thread that it lacks
    const auto unlock = [] { registry().mutex.unlock(); };
    pthread_atfork([] { registry().mutex.lock(); }, unlock, unlock);
#endif
    return made;
  }();
  return *only;
}

}  // namespace

mn_handle enrol(Shared<Object> object) {
  const std::lock_guard lock(registry().mutex);
  return registry().objects.emplace(++registry().last, std::move(object)).first->first;
}

bool release(mn_handle handle) {
  decltype(Registry::objects)::node_type gone;  // which is destroyed outside the lock
  const std::lock_guard lock(registry().mutex);
  gone = registry().objects.extract(handle);
  return !gone.empty();
}

Shared<Object> find_object(mn_handle handle) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().objects.find(handle);
  return found == registry().objects.end() ? nullptr : found->second;
}

void refuse_handle(mn_handle handle, const char* noun) {
  refuse(text("the handle of the ", noun), handle,
         find_object(handle) ? "that is another kind of object" : "that was freed, or never made");
}

Use::Use(Shared<Object> object, Kind kind, const char* noun)
    : object_(std::move(object)), kind_(kind) {
  const std::lock_guard lock(registry().mutex);
  const bool own = object_->writer == std::this_thread::get_id();
  if (object_->writer != std::thread::id() &&
      !(own && kind == reading && object_->writer_may_read)) {
    throw Busy(text("manynets: the ", noun, " is busy: ",
                    own ? "while it trains, only on_epoch may use it, and only to read it"
                        : "another thread is changing it"));
  }
  if (kind == writing && object_->readers > 0) {
    throw Busy(text("manynets: the ", noun, " is busy: another call is reading it"));
  }
  if (kind == writing) object_->writer = std::this_thread::get_id();
  object_->readers += kind == reading;
}

Use::~Use() {
  const std::lock_guard lock(registry().mutex);
  if (kind_ == writing) object_->writer = {};
  object_->readers -= kind_ == reading;
}

void Use::allow_reading(bool allowed) const {
  const std::lock_guard lock(registry().mutex);
  object_->writer_may_read = allowed;
}

}  // namespace capi

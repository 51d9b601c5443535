// Handles, which are keys and never addresses, and the rule on who may use an object.
#pragma once

#include <stdexcept>

#include "objects.hpp"

namespace capi {

struct Busy : std::runtime_error {
  using std::runtime_error::runtime_error;
};

mn_handle enrol(Shared<Object> object);

/// Forgets a handle, and says whether it was known.
bool release(mn_handle handle);

/// Null if the handle is not known.
Shared<Object> find_object(mn_handle handle);

[[noreturn]] void refuse_handle(mn_handle handle, const char* noun);

template <class X>
Shared<X> find(mn_handle handle) {
  Shared<X> found = std::dynamic_pointer_cast<X>(find_object(handle));
  if (!found) refuse_handle(handle, X::noun);
  return found;
}

/// An object has many readers or one writer. Any other use throws `Busy`, and never waits.
class Use {
 public:
  enum Kind : bool { reading, writing };

  Use(Shared<Object> object, Kind kind, const char* noun);
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use();

  /// Lets the writer's thread read, or ends that.
  void allow_reading(bool allowed) const;

 private:
  Shared<Object> object_;
  Kind kind_;
};

template <class X, Use::Kind How>
class Using : public Use {
 public:
  explicit Using(const Shared<X>& object) : Use(object, How, X::noun), own_(object.get()) {}
  explicit Using(mn_handle handle) : Using(find<X>(handle)) {}

  auto* operator->() const { return own_; }
  auto& operator*() const { return *own_; }

 private:
  std::conditional_t<How == writing, X, const X>* own_;
};

template <class X>
using Reading = Using<X, Use::reading>;
template <class X>
using Writing = Using<X, Use::writing>;

}  // namespace capi

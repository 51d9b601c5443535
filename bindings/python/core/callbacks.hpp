// Lets the library call Python functions, and notice Ctrl-C, during one long call.
#pragma once

#include "values.hpp"

#include <exception>

namespace binding {

/// The library makes every callback on the calling thread, which takes the GIL back for it. An
/// exception stops the call, and is raised again once that has returned.
class Callbacks {
 public:
  /// Only notices Ctrl-C.
  Callbacks() = default;
  explicit Callbacks(const nb::dict& functions)
      : poll_(functions.get("poll", nb::none())),
        on_epoch_(functions.get("on_epoch", nb::none())),
        load_(functions.get("load", nb::none())),
        take_(functions.get("take", nb::none())) {}

  /// Checks `body(&callbacks)`, which runs without the GIL.
  template <class Body>
  void run(const Body& body) {
    mn_callbacks callbacks = MN_CALLBACKS_INIT;
    callbacks.context = this;
    callbacks.poll = poll;
    if (!on_epoch_.is_none()) callbacks.on_epoch = on_epoch;
    if (!load_.is_none()) callbacks.load = load;
    if (!take_.is_none()) callbacks.take = take;
    thread_ = PyEval_SaveThread();
    const mn_status status = body(&callbacks);
    take_gil(thread_);
    if (error_) std::rethrow_exception(error_);
    check(status);
  }

 private:
  static int poll(void* context, double done, int64_t samples) {
    return in_python(context, [&](Callbacks& self) {
      int raised = 0;
      or_sleep_at_exit([&] { raised = PyErr_CheckSignals(); });
      if (raised != 0) throw nb::python_error();
      if (self.poll_.is_none()) return MN_CONTINUE;
      return stop_if(call(self.poll_, nb::make_tuple(done, samples)));
    });
  }

  static int on_epoch(void* context, int64_t position, const mn_outcome* outcome) {
    return in_python(context, [&](Callbacks& self) {
      return stop_if(call(self.on_epoch_, nb::make_tuple(position, tuple_of(*outcome))));
    });
  }

  /// The function returns a table, or the bytes of a message that fails this model alone.
  static int load(void* context, uint64_t id, mn_dataset into, const char** message) {
    return in_python(context, [&](Callbacks& self) {
      self.loaded_ = call(self.load_, nb::make_tuple(id));
      if (!nb::isinstance<nb::bytes>(self.loaded_)) {
        const auto parts = nb::cast<Table>(self.loaded_);
        const mn_table table = table_of(parts, false);
        if (mn_dataset_add(into, &table) == MN_OK) return MN_CONTINUE;
        self.loaded_ = nb::bytes(mn_last_error());
      }
      *message = nb::borrow<nb::bytes>(self.loaded_).c_str();
      return MN_FAIL;
    });
  }

  static int take(void* context, uint64_t id, const mn_matrix* predictions) {
    return in_python(context, [&](Callbacks& self) {
      call(self.take_, nb::make_tuple(id, array_of(*predictions)));
      return MN_CONTINUE;
    });
  }

  template <class Body>
  static int in_python(void* context, const Body& body) {
    auto& self = *static_cast<Callbacks*>(context);
    take_gil(self.thread_);
    int answer = MN_STOP;
    try {
      if (!self.error_) answer = body(self);
    } catch (...) {
      self.error_ = std::current_exception();
    }
    self.thread_ = PyEval_SaveThread();
    return answer;
  }

  static nb::object call(nb::handle function, const nb::tuple& arguments) {
    PyObject* result = nullptr;
    or_sleep_at_exit([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
    if (!result) throw nb::python_error();
    return nb::steal(result);
  }

  static decltype(MN_STOP) stop_if(nb::handle answer) {
    return nb::cast<bool>(answer) ? MN_STOP : MN_CONTINUE;
  }

  nb::object poll_ = nb::none(), on_epoch_ = nb::none(), load_ = nb::none(), take_ = nb::none();
  nb::object loaded_;  // keeps a message until the next load
  PyThreadState* thread_ = nullptr;
  std::exception_ptr error_;
};

/// What `function(arguments..., &callbacks, &handle)` makes.
template <class Function, class... Arguments>
Handle reported(const nb::dict& functions, Function function, const Arguments&... arguments) {
  Handle handle;
  Callbacks(functions).run([&](const mn_callbacks* callbacks) {
    return function(arguments..., callbacks, &handle.value);
  });
  return handle;
}

}  // namespace binding

// Calls the compiled library without the GIL, and turns its errors into Python's.
#pragma once

#include <manynets.h>
#include <nanobind/nanobind.h>

#include <chrono>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace binding {

namespace nb = nanobind;

/// A message may quote a damaged file, so it need not be UTF-8.
inline nb::str text(std::string_view bytes) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size
  PyObject* decoded = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace");
  if (!decoded) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

/// The library's advice spells options as C++ does.
inline std::string reworded(std::string message) {
  constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"Split::", "Split."},
      {"Layout::Samples", "layout='samples'"},
      {"layout is Models", "layout is 'models'"},
      {"Standardize::Inputs", "standardize='inputs'"},
      {"InputsAndTargets", "'inputs_and_targets'"}};
  for (const auto& [theirs, ours] : spellings) {
    if (const auto at = message.find(theirs); at != std::string::npos)
      message.replace(at, theirs.size(), ours);
  }
  return message;
}

inline void check(mn_status status) {
  if (status == MN_OK) return;
  std::string message = mn_last_error();
  if (const std::string_view prefix = "manynets: "; message.starts_with(prefix))
    message.erase(0, prefix.size());
  if (status == MN_USAGE_ERROR) message = reworded(std::move(message));
  PyObject* type = status == MN_USAGE_ERROR     ? PyExc_ValueError
                   : status == MN_FILE_ERROR    ? PyExc_OSError
                   : status == MN_OUT_OF_MEMORY ? PyExc_MemoryError
                                                : PyExc_RuntimeError;
  PyErr_SetObject(type, text(message).ptr());
  throw nb::python_error();
}

/// Before 3.14, a daemon thread that wants the GIL after Python has shut down is ended by
/// unwinding, which aborts in C++ frames. This lets it sleep there instead, as 3.14 does.
template <class Body>
void or_sleep_at_exit(const Body& body) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      if (returned) return;
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  body();
  guard.returned = true;
}

inline void take_gil(PyThreadState* thread) {
  or_sleep_at_exit([&] { PyEval_RestoreThread(thread); });
}

/// Checks `function(arguments...)`, which runs while other Python threads do.
template <class Function, class... Arguments>
void released(Function function, const Arguments&... arguments) {
  PyThreadState* thread = PyEval_SaveThread();
  const mn_status status = function(arguments...);
  take_gil(thread);
  check(status);
}

}  // namespace binding

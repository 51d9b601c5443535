// What the functions of manynets.h share: each finds its objects, and turns an exception into a
// status.
#pragma once

#include "arguments.hpp"
#include "session.hpp"

namespace capi {

/// Within a `catch`. It keeps the message for `mn_last_error`.
mn_status status_of_exception() noexcept;

template <class Body>
mn_status guarded(const Body& body) noexcept {
  try {
    body();
    return MN_OK;
  } catch (...) {
    return status_of_exception();
  }
}

/// `result` gets a handle to what `make` returns, or 0.
template <class Make>
mn_status making(mn_handle* result, const Make& make) noexcept {
  return guarded([&] {
    given(result, "the address for the result");
    try {
      *result = enrol(make());
    } catch (...) {
      *result = 0;
      throw;
    }
  });
}

inline mn_view view_of(const mn_view* view) { return completed(view, MN_VIEW_INIT, "the view"); }

struct ReadSamples {
  ReadSamples(mn_dataset handle, const mn_view* view)
      : data(handle), samples{*data, view_of(view)} {}

  Reading<Dataset> data;
  Samples samples;
};

}  // namespace capi

// The functions of manynets.h on the library itself, its errors and its reports.

#include <manynets/engine/report.hpp>

#include "calls.hpp"

using namespace capi;

namespace {

thread_local char last_error[4096];

mn_status failed(mn_status status, std::string_view message) noexcept {
  std::size_t size = std::min(message.size(), sizeof last_error - 1);
  while (size > 0 && size < message.size() && (message[size] & 0xC0) == 0x80) --size;  // UTF-8
  last_error[message.copy(last_error, size)] = '\0';
  return status;
}

}  // namespace

mn_status capi::status_of_exception() noexcept {
  try {
    throw;
  } catch (const Busy& error) {
    return failed(MN_BUSY, error.what());
  } catch (const Session::Stopped& error) {
    return failed(MN_STOPPED, error.what());
  } catch (const std::invalid_argument& error) {
    return failed(MN_USAGE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return failed(MN_OUT_OF_MEMORY, "manynets: there is not enough memory");
  } catch (const std::exception& error) {
    return failed(module_for(MN_FLOAT).is_file_error(error) ? MN_FILE_ERROR : MN_OTHER_ERROR,
                  error.what());
  } catch (...) {
    return failed(MN_OTHER_ERROR, "manynets: a callback threw an exception");
  }
}

int mn_interface_version() { return MN_INTERFACE_VERSION; }
const char* mn_version() { return MANYNETS_VERSION; }
const char* mn_instruction_set() { return module_for(MN_FLOAT).instruction_set(); }
const char* mn_last_error() { return last_error; }

mn_status mn_free(mn_handle handle) {
  return guarded([&] {
    if (handle != 0 && !release(handle)) refuse_handle(handle, "object to free");
  });
}

const char* mn_status_name(int64_t status) {
  return status < 0 || status > MN_FAILED_CHECK ? "unknown"
                                                : to_string(static_cast<mn::Status>(status));
}

mn_status mn_report_describe(mn_report report, mn_report_info* info) {
  return guarded([&] {
    const Shared<Report> own = find<Report>(report);
    mn_report_info whole = own->info;
    whole.outcomes = own->outcomes.data();
    whole.count = std::ssize(own->outcomes);
    if (whole.reason == nullptr) whole.reason = "";
    if (whole.warning == nullptr) whole.warning = "";
    deliver(whole, info);
  });
}

mn_status mn_report_history(mn_report report, int64_t position, mn_matrix* history) {
  return guarded([&] {
    const Shared<Report> own = find<Report>(report);
    mn::detail::require_position(position, std::ssize(own->outcomes));
    require(!own->histories.empty(), "the option history", "off", "a history was asked for");
    std::vector<double>& losses = own->histories[to_size(position)];
    given(history, "history") = {losses.data(), MN_DOUBLE, std::ssize(losses) / 2, 2, 2, 1};
  });
}

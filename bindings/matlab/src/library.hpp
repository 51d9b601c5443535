// Calls to libmanynets. It is opened at run time from the gateway's own folder, so no compiler
// needs an import library or a search path.
#pragma once

#include <functional>

#include "error.hpp"
#include "manynets.h"

#define LIBRARY(name) reinterpret_cast<decltype(&(name))>(::gateway::library_symbol(#name))
/// Calls a function that returns a status, and throws its error.
#define CHECKED(name, ...) ::gateway::checked(LIBRARY(name), __VA_ARGS__)

namespace gateway {

using AnyFunction = void (*)();
AnyFunction library_symbol(const char* name);

/// A status with its message, which only the thread that made the call can read.
struct Verdict {
  mn_status status;
  std::string message;
};

using LibraryCall = std::function<mn_status()>;
Verdict attempt(const LibraryCall& call);
void throw_if_failed(const Verdict& verdict);
void check(const LibraryCall& call);

template <class Function, class... Arguments>
void checked(Function function, Arguments... arguments) {
  check([&] { return function(arguments...); });
}

/// A handle that the interpreter never sees.
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { free_handle(handle); }

  mn_handle handle = 0;
  decltype(&mn_free) free_handle = LIBRARY(mn_free);
};

}  // namespace gateway

// A reference to something callable.
#pragma once

#include <manynets/core/config.hpp>

#include <concepts>
#include <utility>

namespace manynets::inline MANYNETS_ISA::detail {

template <class Signature>
class Callable;

/// For a function's argument, since it borrows the body. It compiles much faster than
/// `std::function`, and never allocates.
template <class Result, class... Arguments>
class Callable<Result(Arguments...)> {
 public:
  template <std::invocable<Arguments...> Body>
  Callable(const Body& body)
      : body_(&body), call_([](const void* own, Arguments... arguments) -> Result {
          return (*static_cast<const Body*>(own))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(body_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* body_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace manynets::inline MANYNETS_ISA::detail

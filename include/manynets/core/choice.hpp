// Losses and optimizers that stand for one of several, which is chosen at run time.
#pragma once

#include <manynets/core/config.hpp>

#include <concepts>

namespace manynets::inline MANYNETS_ISA::detail {

struct ChoiceTag {};

/// Its `visit(body)` calls `body` with the one that was chosen.
template <class X>
concept Choice = std::derived_from<X, ChoiceTag>;

/// Calls `body` with `x`, or with what it stands for.
template <class X, class Body>
MANYNETS_INLINE decltype(auto) as_chosen(const X& x, const Body& body) {
  if constexpr (Choice<X>) {
    return x.visit(body);
  } else {
    return body(x);
  }
}

}  // namespace manynets::inline MANYNETS_ISA::detail

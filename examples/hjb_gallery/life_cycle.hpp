// Merton's investor, who lives until T and leaves a bequest. In x = ln w:
//
//   rho V = max over c, p of  u(c) + V_t + V_w (r w + p (mu - r) w - c) + V_ww (p sigma w)^2 / 2,
//   V(w, T) = bequest u(w)
#pragma once

#include "hjb_gallery/merton.hpp"

namespace gallery {

/// The market, the reward and the policy are Merton's.
struct LifeCycle : Merton {
  enum : std::uint8_t { years = rho + 1, bequest };  // the constants after his

  auto finite_horizon(auto p) const { return p[years]; }
  auto terminal_value(auto x, auto p) const { return p[bequest] * utility(exp(x[0]), p); }

  /// The bequest's value, as if the end were now.
  auto guess(auto x, auto p) const { return terminal_value(x, p); }
};

}  // namespace gallery

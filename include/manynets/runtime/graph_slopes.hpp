// Differentiates a graph, by adding the nodes that compute its derivatives.
#pragma once

#include <manynets/runtime/graph.hpp>

#include <numbers>

namespace manynets::inline MANYNETS_ISA::detail::traced {

/// The derivative of node y by its argument number i.
MANYNETS_NOINLINE inline Node partial(Graph& g, Node y, std::size_t i) {
  constexpr Node zero = Graph::zero, one = Graph::one;
  const Operation own = g[y];
  const auto [a, b, c] = own.of;
  const auto minus = [&](Node node) { return g.apply(Op::neg, node); };
  const auto either = [&](Node holds, bool first) {
    return g.apply(Op::select, holds, first ? one : zero, first ? zero : one);
  };
  switch (own.op) {
    case Op::neg:
      return minus(one);
    case Op::abs:
      return g.sub(g.apply(Op::less, zero, a), g.apply(Op::less, a, zero));
    case Op::sqrt:
      return g.div(g.number(0.5), y);
    case Op::exp:
      return y;
    case Op::expm1:
      return g.apply(Op::exp, a);
    case Op::log:
      return g.div(one, a);
    case Op::log1p:
      return g.div(one, g.add(one, a));
    case Op::tanh:
      return g.sub(one, g.mul(y, y));
    case Op::sigmoid:
      return g.mul(y, g.sub(one, y));
    case Op::softplus:
      return g.apply(Op::sigmoid, a);
    case Op::sin:
      return g.apply(Op::cos, a);
    case Op::cos:
      return minus(g.apply(Op::sin, a));
    case Op::erf:
      return g.mul(g.number(2 * std::numbers::inv_sqrtpi), g.apply(Op::exp, minus(g.mul(a, a))));
    case Op::add:
      return one;
    case Op::sub:
      return i == 0 ? one : minus(one);
    case Op::mul:
    case Op::chain:
    case Op::fma:
      return i == 2 ? one : own.of[1 - i];
    case Op::div:
      return g.mul(g.div(one, b), i == 0 ? one : minus(y));
    case Op::pow:
      return i == 0 ? g.apply(Op::chain, b, g.apply(Op::pow, a, g.sub(b, one)))
                    : g.apply(Op::chain, y, g.apply(Op::log, a));
    case Op::min:
      return either(g.apply(Op::less_equal, a, b), i == 0);
    case Op::max:
      return either(g.apply(Op::less_equal, b, a), i == 0);
    case Op::select:
      return i == 0 ? zero : either(a, i == 1);
    default:
      return zero;
  }
}

/// Forwards: the rate at which each root changes while the leaves `moved` change at their `speeds`.
MANYNETS_NOINLINE inline Nodes along(Graph& g, Nodes roots, const Nodes& moved,
                                     const Nodes& speeds) {
  Buffer<Node> rate(g.size(), Graph::zero);
  for (std::size_t i = 0; i < moved.size(); ++i) rate[moved[i]] = speeds[i];
  for (const Node node : g.beneath(roots)) {
    const Operation own = g[node];
    // Only these can have an infinite partial at a finite value, or pass over an argument.
    const bool guarded = own.op == Op::sqrt || (own.op >= Op::pow && own.op <= Op::select);
    for (std::size_t i = 0; i < arity(own.op); ++i) {
      if (rate[own.of[i]] == Graph::zero) continue;
      const Node term =
          g.apply(guarded ? Op::chain : Op::mul, rate[own.of[i]], partial(g, node, i));
      rate[node] = g.add(rate[node], term);
    }
  }
  for (Node& root : roots) root = rate[root];
  return roots;
}

/// Backwards: the slope by each of the `wanted` nodes of the sum of the roots times their
/// `weights`. A NaN on the side that a `select` passes over does no harm.
MANYNETS_NOINLINE inline Nodes slopes_by(Graph& g, Nodes wanted, const Nodes& roots,
                                         const Nodes& weights) {
  Buffer<Node> slope(g.size(), Graph::zero);
  for (std::size_t i = 0; i < roots.size(); ++i)
    slope[roots[i]] = g.add(slope[roots[i]], weights[i]);
  Nodes order = g.beneath(roots);
  std::ranges::reverse(order);
  for (const Node node : order) {
    const Operation own = g[node];
    for (std::size_t i = 0; slope[node] != Graph::zero && i < arity(own.op); ++i) {
      if (g.is_number(own.of[i])) continue;
      const Node term = g.apply(Op::chain, slope[node], partial(g, node, i));
      slope[own.of[i]] = g.add(slope[own.of[i]], term);
    }
  }
  for (Node& node : wanted) node = slope[node];
  return wanted;
}

}  // namespace manynets::inline MANYNETS_ISA::detail::traced

// Formulas as data: a graph whose nodes are numbers, inputs and operations on earlier nodes.
// Python and Julia state theirs this way, by calling a function with numbers that record its steps.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/core/error.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

namespace manynets::inline MANYNETS_ISA::detail::traced {

// clang-format off
enum class Op : std::uint8_t {
  // Leaves. A `slot` is an input that the library adds, such as a direction.
  number, each, x, time, regime, a, u, generator, y, target, uniform, normal, slot,
  // Of one node.
  neg, abs, sqrt, exp, expm1, log, log1p, tanh, sigmoid, softplus, sin, cos, erf, stop_gradient,
  // Of two. A comparison gives 1 or 0. `chain` is a product that is 0 if either factor is, even
  // where the other is not finite.
  add, sub, mul, div, pow, min, max, less, less_equal, equal, chain,
  // Of three.
  select, fma
};

/// Files store these words.
inline constexpr std::string_view op_names[] = {
    "number", "each", "x", "time", "regime", "a", "u", "generator", "y", "target", "uniform",
    "normal", "slot",
    "neg", "abs", "sqrt", "exp", "expm1", "log", "log1p", "tanh", "sigmoid", "softplus", "sin",
    "cos", "erf", "stop_gradient",
    "add", "sub", "mul", "div", "pow", "min", "max", "less", "less_equal", "equal", "chain",
    "select", "fma"};
// clang-format on

constexpr std::size_t arity(Op op) {
  return op < Op::neg ? 0 : op < Op::add ? 1 : op < Op::select ? 2 : 3;
}

using Node = Index;
using Nodes = std::vector<Node>;

struct Operation {
  Op op;
  std::array<Index, 3> of{-1, -1, -1};  // its arguments, a leaf's indices, or a number's bits

  auto operator<=>(const Operation&) const = default;
};

/// It holds each operation once, so equal subexpressions are one node. An operation whose result
/// is plain, such as a product with 1, is never added.
class Graph {
 public:
  static constexpr Node zero = 0, one = 1;

  Graph() { number(0), number(1); }

  Index size() const { return nodes_.size(); }
  Operation operator[](Node node) const { return nodes_[node]; }
  bool is_number(Node node) const { return nodes_[node].op == Op::number; }
  double value(Node node) const { return std::bit_cast<double>(nodes_[node].of[0]); }

  Node number(double x) { return leaf(Op::number, std::bit_cast<Index>(x == 0 ? 0.0 : x)); }
  Node leaf(Op op, Index i = -1, Index j = -1, Index k = -1) { return find({op, {i, j, k}}); }

  /// A new input for each of `count` places.
  Nodes slots(Index count) {
    Nodes all;
    while (std::ssize(all) < count) all.push_back(leaf(Op::slot, size()));
    return all;
  }

  Node add(Node a, Node b) { return apply(Op::add, a, b); }
  Node sub(Node a, Node b) { return apply(Op::sub, a, b); }
  Node mul(Node a, Node b) { return apply(Op::mul, a, b); }
  Node div(Node a, Node b) { return apply(Op::div, a, b); }

  MANYNETS_NOINLINE Node apply(Op op, Node a, Node b = -1, Node c = -1) {
    const bool commutes = op == Op::add || op == Op::mul || op == Op::chain;
    if (commutes && std::pair(!is_number(b), b) < std::pair(!is_number(a), a)) std::swap(a, b);
    const Node simpler = simplify(op, a, b, c);
    return simpler >= 0 ? simpler : find({op, {a, b, c}});
  }

  /// The nodes that the roots depend on, with the roots, each after its arguments.
  MANYNETS_NOINLINE Nodes beneath(const Nodes& roots) const {
    Buffer<bool> seen(size());
    Nodes all;
    const auto visit = [&](Node node) {
      if (!std::exchange(seen[node], true)) all.push_back(node);
    };
    for (const Node root : roots) visit(root);
    for (std::size_t next = 0; next < all.size();) {
      const Operation own = nodes_[all[next++]];
      for (std::size_t i = 0; i < arity(own.op); ++i) visit(own.of[i]);
    }
    std::ranges::sort(all);
    return all;
  }

  /// The leaves of one kind that the roots depend on.
  std::vector<Operation> leaves(const Nodes& roots, Op kind) const {
    std::vector<Operation> all;
    for (const Node node : beneath(roots)) {
      if (nodes_[node].op == kind) all.push_back(nodes_[node]);
    }
    return all;
  }

  /// The roots, with other nodes in place of some leaves.
  MANYNETS_NOINLINE Nodes replace(Nodes roots, const std::map<Operation, Node>& changes) {
    Buffer<Node> now(size());
    for (const Node node : beneath(roots)) {
      Operation own = nodes_[node];
      const auto change = changes.find(own);
      for (std::size_t i = 0; i < arity(own.op); ++i) own.of[i] = now[own.of[i]];
      now[node] = change != changes.end() ? change->second
                  : arity(own.op) == 0    ? node
                                          : apply(own.op, own.of[0], own.of[1], own.of[2]);
    }
    for (Node& root : roots) root = now[root];
    return roots;
  }

 private:
  MANYNETS_NOINLINE Node find(const Operation& operation) {
    const auto [entry, is_new] = known_.try_emplace(operation, size());
    if (is_new) nodes_.push_back(operation);
    return entry->second;
  }

  /// A node that is the same or cheaper, or -1. Of arguments that commute, a number comes first.
  Node simplify(Op op, Node a, Node b, Node c) {
    const Operation first = nodes_[a];
    const bool numbers = is_number(a) && (b < 0 || is_number(b));
    switch (op) {
      case Op::neg:
        return numbers ? number(-value(a)) : first.op == Op::neg ? first.of[0] : -1;
      case Op::log:
        return first.op == Op::exp ? first.of[0] : -1;
      case Op::add:
        if (numbers) return number(value(a) + value(b));
        if (a == zero) return b;
        if (first.op == Op::mul) return apply(Op::fma, first.of[0], first.of[1], b);
        return nodes_[b].op == Op::mul ? apply(Op::fma, nodes_[b].of[0], nodes_[b].of[1], a) : -1;
      case Op::sub:
        return numbers ? number(value(a) - value(b)) : b == zero ? a : -1;
      case Op::mul:
        return a == zero ? zero : numbers ? number(value(a) * value(b)) : a == one ? b : -1;
      case Op::chain:
        return is_number(a) && std::isfinite(value(a)) ? mul(a, b) : -1;
      case Op::div:
        return numbers ? number(value(a) / value(b)) : b == one || a == zero ? a : -1;
      case Op::pow:
        if (first.op == Op::exp) return apply(Op::exp, mul(first.of[0], b));
        return is_number(b) ? power(a, value(b)) : -1;
      case Op::select:
        return b == c ? b : !is_number(a) ? -1 : a == zero ? c : b;
      default:
        return -1;
    }
  }

  /// A small whole power is a few products.
  Node power(Node base, double n) {
    if (n == 0.5) return apply(Op::sqrt, base);
    if (n != std::floor(n) || std::abs(n) > 64) return -1;
    if (n < 0) return div(one, power(base, -n));
    if (n == 0) return one;
    const Node half = power(base, std::floor(n / 2));
    return mul(mul(half, half), std::fmod(n, 2) == 1 ? base : one);
  }

  Buffer<Operation> nodes_;
  std::map<Operation, Node> known_;
};

/// A comparison has no slope, so training could do nothing with it.
inline void refuse_comparisons(const Graph& graph, const Nodes& roots, std::string_view what) {
  for (const Node root : roots) {
    require(graph[root].op < Op::less || graph[root].op > Op::equal, what, "a comparison",
            "must be a number that training can lower: for a == b, write a - b");
  }
}

/// One list after another.
inline Nodes joined(Nodes all, const Nodes& more) {
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

}  // namespace manynets::inline MANYNETS_ISA::detail::traced

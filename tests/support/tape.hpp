// Reverse-mode differentiation of scalars, so that the reference needs no backward pass of its own
// and cannot repeat a slip in the library's.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace reference {

/// A number that remembers how it was made. A constant has node 0, whose gradient nobody reads.
struct Number {
  Number(double constant = 0) : value(constant) {}
  double value;
  std::size_t node = 0;
};

class Tape {
 public:
  /// A new number with this value, and these partial derivatives by `a` and `b`.
  static Number record(double value, Number a = {}, double by_a = 0, Number b = {},
                       double by_b = 0) {
    Number made(value);
    made.node = nodes().size();
    nodes().push_back({a.node, b.node, by_a, by_b});
    return made;
  }

  /// Forgets every earlier number, and makes the variables to differentiate by.
  static std::vector<Number> start(const std::vector<double>& values) {
    nodes().assign(1, {});
    std::vector<Number> variables(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) variables[i] = record(values[i]);
    return variables;
  }

  /// The derivatives of `result` by the `count` variables of the last `start`.
  static std::vector<double> gradient(Number result, std::size_t count) {
    std::vector<double> slopes(nodes().size());
    slopes[result.node] = 1;
    for (std::size_t i = result.node; i > count; --i) {
      const Node& node = nodes()[i];
      slopes[node.a] += slopes[i] * node.by_a;
      slopes[node.b] += slopes[i] * node.by_b;
    }
    slopes.erase(slopes.begin());
    slopes.resize(count);
    return slopes;
  }

 private:
  struct Node {
    std::size_t a, b;
    double by_a, by_b;
  };
  static std::vector<Node>& nodes() {
    static std::vector<Node> all(1);
    return all;
  }
};

inline Number operator+(Number a, Number b) { return Tape::record(a.value + b.value, a, 1, b, 1); }
inline Number operator-(Number a, Number b) { return Tape::record(a.value - b.value, a, 1, b, -1); }
inline Number operator*(Number a, Number b) {
  return Tape::record(a.value * b.value, a, b.value, b, a.value);
}
inline Number operator/(Number a, Number b) {
  return Tape::record(a.value / b.value, a, 1 / b.value, b, -a.value / (b.value * b.value));
}
inline Number exp(Number x) { return Tape::record(std::exp(x.value), x, std::exp(x.value)); }
inline Number log(Number x) { return Tape::record(std::log(x.value), x, 1 / x.value); }
inline Number tanh(Number x) {
  return Tape::record(std::tanh(x.value), x, 1 / std::pow(std::cosh(x.value), 2));
}
inline Number sigmoid(Number x) { return 1 / (1 + exp(0 - x)); }

}  // namespace reference

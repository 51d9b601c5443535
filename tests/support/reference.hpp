// One network, one number at a time, in double, straight from the formulas in PyTorch's manual.
// It shares no code with the library.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "support/tape.hpp"

namespace reference {

using Vector = std::vector<double>;
using Rows = std::vector<Vector>;
using Numbers = std::vector<Number>;

enum class Kind { Linear, Tanh, Relu, Sigmoid, Softplus, Silu, Rnn, Gru, Lstm };

struct Layer {
  Kind kind;
  std::size_t width;
};

using Layers = std::vector<Layer>;

struct Memory {
  Numbers hidden, cell;
};

using State = std::vector<Memory>;

inline State zero_state(const Layers& layers) {
  State state;
  for (const Layer& layer : layers) state.push_back({Numbers(layer.width), Numbers(layer.width)});
  return state;
}

/// Reads the flat weights in order, one tensor at a time.
class Cursor {
 public:
  explicit Cursor(const Numbers& weights) : weights_(weights) {}

  Numbers times(std::size_t rows, const Numbers& x) {
    Numbers y(rows);
    for (Number& sum : y) {
      for (const Number& input : x) sum = sum + weights_.at(next_++) * input;
    }
    return y;
  }

  void add_bias(Numbers& y) {
    for (Number& sum : y) sum = sum + weights_.at(next_++);
  }

 private:
  const Numbers& weights_;
  std::size_t next_ = 0;
};

inline Number activate(Kind kind, Number z) {
  if (kind == Kind::Tanh) return tanh(z);
  if (kind == Kind::Relu) return z.value > 0 ? z : Number(0);
  if (kind == Kind::Sigmoid) return sigmoid(z);
  if (kind == Kind::Softplus) return log(1 + exp(z));
  return kind == Kind::Silu ? z * sigmoid(z) : z;
}

inline Numbers apply(Layer layer, Cursor& weights, const Numbers& x, Memory& memory) {
  const std::size_t n = layer.width;
  if (layer.kind < Kind::Rnn) {
    Numbers y = weights.times(n, x);
    weights.add_bias(y);
    for (Number& unit : y) unit = activate(layer.kind, unit);
    return y;
  }
  const std::size_t gates = layer.kind == Kind::Lstm ? 4 : (layer.kind == Kind::Gru ? 3 : 1);
  Numbers a = weights.times(gates * n, x);
  Numbers b = weights.times(gates * n, memory.hidden);
  weights.add_bias(a);
  if (layer.kind == Kind::Gru) weights.add_bias(b);
  for (std::size_t i = 0; i < n; ++i) {
    const auto gate = [&](std::size_t g) { return a[g * n + i] + b[g * n + i]; };
    Number& h = memory.hidden[i];
    if (layer.kind == Kind::Rnn) {
      h = tanh(gate(0));
    } else if (layer.kind == Kind::Gru) {
      const Number keep = sigmoid(gate(1));
      h = (1 - keep) * tanh(a[2 * n + i] + sigmoid(gate(0)) * b[2 * n + i]) + keep * h;
    } else {
      memory.cell[i] = sigmoid(gate(1)) * memory.cell[i] + sigmoid(gate(0)) * tanh(gate(2));
      h = sigmoid(gate(3)) * tanh(memory.cell[i]);
    }
  }
  return memory.hidden;
}

inline Numbers forward(const Layers& layers, const Numbers& weights, const Vector& row,
                       State& state) {
  Cursor cursor(weights);
  Numbers x(row.begin(), row.end());
  for (std::size_t l = 0; l < layers.size(); ++l) x = apply(layers[l], cursor, x, state[l]);
  return x;
}

/// The outputs along one sequence, from zero state.
inline Rows predict(const Layers& layers, const Vector& weights, const Rows& inputs) {
  const Numbers variables = Tape::start(weights);
  State state = zero_state(layers);
  Rows outputs;
  for (const Vector& row : inputs) {
    outputs.emplace_back();
    for (const Number& y : forward(layers, variables, row, state))
      outputs.back().push_back(y.value);
  }
  return outputs;
}

/// Rows `first` up to `last` of a table, run as one sequence.
struct Sample {
  std::size_t first, last;
  bool every_target = true;
  bool carries_state = false;
};

using Samples = std::vector<Sample>;

inline Samples windows(std::size_t rows, std::size_t length, std::size_t stride, bool every) {
  Samples samples;
  for (std::size_t first = 0; first + length <= rows; first += stride) {
    samples.push_back({first, first + length, every});
  }
  return samples;
}

inline Samples single_rows(std::size_t rows) { return windows(rows, 1, 1, true); }

/// Train on these in batches of 1.
inline Samples series(std::size_t rows, std::size_t truncation) {
  Samples samples;
  for (std::size_t first = 0; first < rows; first += truncation) {
    samples.push_back({first, std::min(rows, first + truncation), true, first > 0});
  }
  return samples;
}

/// Adam on the mean squared error of the targets that are not NaN. A batch without one is skipped.
struct Model {
  Layers layers;
  Vector weights;
  double learning_rate = 1e-3;
  Vector mean = Vector(weights.size());
  Vector square = Vector(weights.size());
  long steps = 0;

  void update(const Vector& gradient) {
    const auto t = static_cast<double>(++steps);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      mean[i] = 0.9 * mean[i] + 0.1 * gradient[i];
      square[i] = 0.999 * square[i] + 0.001 * gradient[i] * gradient[i];
      weights[i] -= learning_rate * mean[i] / (1 - std::pow(0.9, t)) /
                    (std::sqrt(square[i] / (1 - std::pow(0.999, t))) + 1e-8);
    }
  }

  /// One pass over the samples in order. Returns the mean loss.
  double epoch(const Rows& inputs, const Rows& targets, const Samples& samples, std::size_t batch) {
    State state = zero_state(layers);
    double epoch_sum = 0, epoch_count = 0;
    for (std::size_t first = 0; first < samples.size(); first += batch) {
      const Numbers variables = Tape::start(weights);
      Number sum;
      double count = 0;
      for (std::size_t s = first; s < std::min(samples.size(), first + batch); ++s) {
        const Sample& sample = samples[s];
        if (!sample.carries_state) state = zero_state(layers);
        for (std::size_t row = sample.first; row < sample.last; ++row) {
          const Numbers y = forward(layers, variables, inputs[row], state);
          if (!sample.every_target && row + 1 < sample.last) continue;
          for (std::size_t j = 0; j < y.size(); ++j) {
            if (std::isnan(targets[row][j])) continue;
            sum = sum + (y[j] - targets[row][j]) * (y[j] - targets[row][j]);
            ++count;
          }
        }
      }
      if (count > 0) update(Tape::gradient(sum / count, weights.size()));
      for (Memory& memory : state) {  // Gradients stop here: the state becomes a constant.
        for (Number& h : memory.hidden) h = h.value;
        for (Number& c : memory.cell) c = c.value;
      }
      epoch_sum += sum.value;
      epoch_count += count;
    }
    return epoch_sum / epoch_count;
  }
};

}  // namespace reference

// Rewrites a model's first and last layers so that it computes the same under another
// standardisation.
#pragma once

#include <manynets/nn/architecture.hpp>
#include <manynets/packing/scaling.hpp>

#include <numbers>
#include <numeric>

namespace manynets::inline MANYNETS_ISA::detail {

inline bool is_recurrent(const LayerShape& layer) {
  return layer.kind == "rnn" || layer.kind == "gru" || layer.kind == "lstm";
}

/// The first layer after an embedding and then a periodic one, if the net starts with either.
inline Index after_encoders(const Architecture& net) {
  const std::size_t next = embeds(net.layers[0]) ? 1 : 0;
  return static_cast<Index>(next) + (next < net.layers.size() && encodes(net.layers[next]));
}

/// Whether the net starts with W x + b, after those.
inline bool absorbs_inputs(const Architecture& net) {
  const std::size_t first = to_size(after_encoders(net));
  return first < net.layers.size() &&
         (net.layers[first].kind == "dense" || is_recurrent(net.layers[first]));
}
/// Whether it ends with that.
inline bool absorbs_outputs(const Architecture& net) {
  return net.layers.back().kind == "dense" && net.layers.back().activation == "none";
}

/// The weights that take the inputs, in a net that absorbs those.
template <class Number>
class InputWeights {
 public:
  InputWeights(const Architecture& net, Number* weights) : net_(net), all_(weights) {
    const Index first = after_encoders(net);
    const LayerShape& linear = net.layers[to_size(first)];
    const auto bias = find_tensor(net, first, is_recurrent(linear) ? "bias_ih_l0" : "bias");
    matrix_ = weights + linear.offset, bias_ = weights + bias.offset;
    units_ = bias.tensor->rows, columns_ = linear.inputs;
    if (first == 0) return;
    const LayerShape& before = net.layers[to_size(first - 1)];
    frequencies_ = weights + before.offset;
    waved_ = before.encoding.columns, size_ = before.encoding.size;
  }

  /// Makes them give for the number z in input i what they gave for (z scale + shift) / divisor.
  /// A sine's frequency takes the scale. The shift changes its phase, which is a rotation of the
  /// weights on that sine and its cosine.
  void substitute(Index i, double scale, double shift, double divisor) const {
    for (Index j = i * size_; i < waved_ && j < (i + 1) * size_; ++j) {
      const double phase = 2 * std::numbers::pi * frequencies_[j] * shift / divisor;
      const double sine = std::sin(phase), cosine = std::cos(phase);
      frequencies_[j] *= scale / divisor;
      for (Index unit = 0; unit < units_; ++unit) {
        double &on_sine = at(unit, j), &on_cosine = at(unit, waved_ * size_ + j);
        const double turned = multiply_add(on_sine, cosine, -on_cosine * sine);
        on_cosine = multiply_add(on_sine, sine, on_cosine * cosine);
        on_sine = turned;
      }
    }
    for (Index unit = 0; i >= waved_ && unit < units_; ++unit) {
      double& weight = at(unit, column_of(i));
      weight /= divisor;
      bias_[unit] = multiply_add(weight, shift, bias_[unit]);
      weight *= scale;
    }
  }

  /// Makes them give for any value of input i what they gave for 0.
  void ignore(Index i) const {
    if (const Index table = i - number_inputs(net_); table >= 0) {
      const Encoding& own = net_.layers[0].encoding;
      const auto count = own.categories.begin() + table;
      Number* rows = all_ + std::accumulate(own.categories.begin(), count, Index{0}) * own.size;
      for (Index j = own.size; j < *count * own.size; ++j) rows[j] = rows[j - own.size];
    } else if (i < waved_) {
      std::fill_n(frequencies_ + i * size_, size_, Number(0));
    } else {
      for (Index unit = 0; unit < units_; ++unit) at(unit, column_of(i)) = 0;
    }
  }

 private:
  Number& at(Index unit, Index column) const { return matrix_[unit * columns_ + column]; }
  Index column_of(Index passed) const { return passed + waved_ * (2 * size_ - 1); }

  const Architecture& net_;
  Number *all_, *matrix_, *bias_, *frequencies_ = nullptr;
  Index units_, columns_;
  Index waved_ = 0, size_ = 0;  // the inputs that have frequencies, and how many each has
};

/// Model k's weights for the row of standardisation `to`, where they are now for `from`. A side in
/// which those differ must be one that the net absorbs. `seen` is null, or its mask.
///
/// With z = (x - offset) / scale,
///   first layer   W z_from = W (z_to scale_to + offset_to - offset_from) / scale_from
///   last layer    y_to = (y_from scale_from + offset_from - offset_to) / scale_to
template <Real T>
MANYNETS_NOINLINE Buffer<T> rescaled_weights(const Architecture& net, const T* weights,
                                             const std::uint8_t* seen, const T* from, const T* to) {
  const ScalingRow row{net.inputs(), net.outputs()};
  Buffer<double> all(net.parameters);
  std::copy_n(weights, net.parameters, all.data());
  const auto differ = [&](Index offset, Index scale) {
    return from[offset] != to[offset] || from[scale] != to[scale];
  };

  for (Index i = 0; i < row.inputs; ++i) {
    const Index offset = row.input_offset(i), scale = row.input_scale(i);
    if (!differ(offset, scale) || (seen && !seen[i])) continue;
    InputWeights(net, all.data())
        .substitute(i, to[scale], double{to[offset]} - from[offset], from[scale]);
  }
  const LayerShape& last = net.layers.back();
  for (Index o = 0; o < row.outputs; ++o) {
    const Index offset = row.output_offset(o), scale = row.output_scale(o);
    if (!differ(offset, scale)) continue;
    double* own = &all[last.offset + o * last.inputs];
    for (Index i = 0; i < last.inputs; ++i) own[i] = own[i] * from[scale] / to[scale];
    double& bias = all[last.offset + last.width * last.inputs + o];
    bias = multiply_add(from[scale], bias, double{from[offset]} - to[offset]) / to[scale];
  }
  Buffer<T> result(net.parameters);
  for (Index i = 0; i < net.parameters; ++i) result[i] = static_cast<T>(all[i]);
  return result;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

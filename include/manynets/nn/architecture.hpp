// A network's shape as plain data, with every width known.
#pragma once

#include <manynets/core/count.hpp>
#include <manynets/core/numbers.hpp>

#include <string>
#include <vector>

namespace manynets::inline MANYNETS_ISA {

/// Every width of a net, the input's first: `Widths{14, 7, 7, 1}`.
class Widths {
 public:
  Widths(std::initializer_list<Count> widths) {
    for (const Count width : widths) widths_.push_back(width);
  }
  template <detail::NumberRange R>
  explicit Widths(const R& widths) {
    for (const Count width : widths) widths_.push_back(width);
  }

  Index size() const { return widths_.size(); }
  Index operator[](Index i) const { return widths_[i]; }
  bool operator==(const Widths&) const = default;

 private:
  detail::Buffer<Index> widths_;
};

/// One of a layer's parameter tensors, stored row-major.
struct Tensor {
  std::string name{};  ///< as in PyTorch
  Index rows = 0;
  Index columns = 0;  ///< 0 for a vector
  double bound = 0;   ///< initial values are uniform on centre +- bound
  double centre = 0;
  bool flat = false;  ///< no product takes it as a matrix, so it is packed as one long vector

  Index size() const { return rows * std::max<Index>(columns, 1); }
};

namespace detail {

inline constexpr Index most_width = 1 << 20;

/// Where a layer that is chosen at run time stands in the table of kinds.
struct LayerCode {
  std::uint8_t row = 0;
  bool takes_units = false;
};

/// The settings of an `Embedding` or a `Periodic`. Other layers have the defaults.
struct Encoding {
  Index size = 0;                   // of a category's vector, or the frequencies of each input
  std::vector<Index> categories{};  // in each of an embedding's last inputs
  Index columns = 0;                // the first inputs, which get frequencies
  double scale = 0;                 // of those at the start

  bool operator==(const Encoding&) const = default;

  /// Such as "8 categories=[1000 12]" or "8 columns=3 scale=0.1".
  MANYNETS_NOINLINE std::string summary() const {
    if (categories.empty()) return text(size, " columns=", columns, " scale=", scale);
    std::string list;
    for (const Index count : categories) list += text(list.empty() ? "" : " ", count);
    return text(size, " categories=[", list, ']');
  }
};

template <class Number>
MANYNETS_INLINE bool is_category(Number x, Index categories) {
  return x >= 0 && x < static_cast<Number>(categories) &&
         static_cast<Number>(static_cast<Index>(x)) == x;
}

}  // namespace detail

struct LayerShape {
  std::string kind{};        ///< "dense", "rnn", "gru", "lstm" or a user's own
  std::string activation{};  ///< empty where the layer has no choice of one
  Index inputs = 0;
  Index width = 0;
  Index offset = 0;  ///< of its first parameter among the model's
  Index state = 0;   ///< numbers carried from one time step to the next
  Index tape = 0;    ///< further numbers kept for each row until the backward pass
  std::vector<Tensor> tensors{};
  std::vector<LayerShape> layers{};  ///< those within a `Residual`, whose tensors it lists too
  detail::LayerCode code{};
  detail::Encoding encoding{};
};

namespace detail {

/// These go by the settings, since a user's own layer may have any name.
inline bool encodes(const LayerShape& layer) { return layer.encoding.size > 0; }
inline bool embeds(const LayerShape& layer) { return !layer.encoding.categories.empty(); }

inline Index parameter_count(const LayerShape& layer) {
  Index count = 0;
  for (const Tensor& tensor : layer.tensors) count += tensor.size();
  return count;
}

inline bool same_layers(const std::vector<LayerShape>& a, const std::vector<LayerShape>& b) {
  return std::equal(
      a.begin(), a.end(), b.begin(), b.end(), [](const LayerShape& x, const LayerShape& y) {
        return x.kind == y.kind && x.activation == y.activation && x.inputs == y.inputs &&
               x.width == y.width && x.encoding == y.encoding && same_layers(x.layers, y.layers);
      });
}

/// Such as "rnn 7, residual 7 (dense 7 relu)".
inline std::string summary_of(const std::vector<LayerShape>& layers) {
  std::string summary;
  for (const LayerShape& layer : layers) {
    summary += text(summary.empty() ? "" : ", ", layer.kind, ' ',
                    encodes(layer) ? layer.encoding.summary() : text(layer.width));
    if (!layer.activation.empty() && layer.activation != "none")
      summary += text(' ', layer.activation);
    if (!layer.layers.empty()) summary += text(" (", summary_of(layer.layers), ')');
  }
  return summary;
}

}  // namespace detail

struct Architecture {
  std::vector<LayerShape> layers{};
  Index parameters = 0;  ///< of one model

  Index inputs() const { return layers.front().inputs; }
  Index outputs() const { return layers.back().width; }

  /// The length of one model's recurrent state.
  Index state() const {
    Index size = 0;
    for (const LayerShape& layer : layers) size += layer.state;
    return size;
  }

  Widths widths() const {
    detail::Buffer<Index> widths(1, inputs());
    for (const LayerShape& layer : layers) widths.push_back(layer.width);
    return Widths(widths);
  }

  /// Such as "14, rnn 7, dense 1".
  MANYNETS_NOINLINE std::string summary() const {
    return detail::text(inputs(), ", ", detail::summary_of(layers));
  }
};

namespace detail {

/// Refuses an embedding that would not get the net's own inputs.
inline void require_place(const LayerShape& layer, bool first) {
  require(first || !embeds(layer), "an embedding", "after or within another layer",
          "must be the net's first");
}

MANYNETS_NOINLINE inline void append(Architecture& net, LayerShape layer) {
  require_place(layer, net.layers.empty());
  net.parameters += parameter_count(layer);
  net.layers.push_back(std::move(layer));
}

/// The net's first inputs, which hold numbers. The others hold categories.
inline Index number_inputs(const Architecture& net) {
  return net.inputs() - std::ssize(net.layers[0].encoding.categories);
}

/// The parameters of which a row reads only a few.
inline Index looked_up(const Architecture& net) {
  return embeds(net.layers[0]) ? parameter_count(net.layers[0]) : 0;
}

/// The numbers that one row keeps between the forward and the backward pass.
inline Index row_footprint(const Architecture& architecture) {
  Index size = architecture.inputs();
  for (const LayerShape& layer : architecture.layers) {
    size += std::max(layer.width, layer.state) + layer.tape;
  }
  return size;
}

/// Null if the net has a layer after which to drop outputs, and otherwise why it has none.
inline const char* why_no_dropout(const Architecture& net) {
  if (net.layers[0].kind == "net") return "nets side by side have no layer after which to drop";
  if (net.layers.size() == 1) return "it acts between layers, and this net has only one";
  return std::all_of(net.layers.begin(), net.layers.end() - 1, encodes)
             ? "it does not act after an embedding or a periodic layer"
             : nullptr;
}

/// Consecutive parameters of one model.
struct ParameterRange {
  Index first, end;
};

inline ParameterRange parameters_of(const Architecture& net, Index layer) {
  const std::size_t next = to_size(layer) + 1;
  return {net.layers[next - 1].offset,
          next < net.layers.size() ? net.layers[next].offset : net.parameters};
}

struct PlacedTensor {
  const Tensor* tensor;
  Index offset;
};

/// Finds a layer's tensor by name. An empty name means its first.
inline PlacedTensor find_tensor(const Architecture& architecture, Index layer,
                                std::string_view name) {
  require(layer >= 0 && layer < std::ssize(architecture.layers), "layer", layer,
          "must be at least 0 and below ", architecture.layers.size());
  const LayerShape& shape = architecture.layers[to_size(layer)];
  Index offset = shape.offset;
  std::string names;
  for (const Tensor& tensor : shape.tensors) {
    if (name.empty() || tensor.name == name) return {&tensor, offset};
    offset += tensor.size();
    names += text(' ', tensor.name);
  }
  refuse("the tensor's name", name, "layer ", layer, " has only", names);
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

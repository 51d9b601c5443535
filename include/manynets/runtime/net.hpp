// A net whose layers are chosen at run time.
#pragma once

#include <manynets/nn/sequential.hpp>
#include <manynets/runtime/any_layer.hpp>
#include <manynets/runtime/words.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace runtime {

/// Such as `{"dense", 16, "tanh"}`, or `{.kind = "residual", .layers = {...}}`.
struct Layer {
  std::string kind{};  ///< dense, rnn, gru, lstm, embedding, periodic, layernorm, residual or net
  /// The last three may leave it out. For an embedding it is the size of each vector, and for a
  /// periodic layer the frequencies of each input.
  Count width = 0;
  std::string activation{};
  std::vector<Layer> layers{};      ///< within a residual or a net
  std::vector<Index> categories{};  ///< in each of an embedding's last inputs
  Count columns = 0;  ///< a periodic layer's first inputs, which get frequencies; 0 is all
  double scale = 0;   ///< of its first frequencies; 0 is the default
};

}  // namespace runtime

namespace detail {

/// Turns a description into a shape. Its limits keep sizes from overflow, and calls off the stack.
template <class Layers>
class NetBuilder {
 public:
  static Architecture build(Count inputs, const std::vector<runtime::Layer>& layers) {
    const WorkingFloatMode mode;
    require(!layers.empty(), "the number of layers", 0, "must be at least 1");
    NetBuilder builder;
    Architecture net;
    Index width = inputs.checked("the number of inputs", 1, most_width);
    for (const runtime::Layer& layer : layers) {
      append(net,
             same_name(layers[0].kind, "net")
                 ? builder.branch(layer, inputs, width, net.parameters, &layer == &layers.back())
                 : builder.shape(layer, width, net.parameters, 0));
      width = net.layers.back().width;
    }
    return net;
  }

  static Architecture parse(std::string_view summary) {
    Words words(summary);
    const Count inputs = whole(words, "the number of inputs, which a net starts with,");
    expect(words.take(','), words, "a comma");
    NetBuilder builder;
    const auto layers = builder.layers(words, 0);
    expect(words.done(), words, "a comma or the end");
    return build(inputs, layers);
  }

 private:
  static constexpr Index most_layers = 4096, most_nesting = 128;

  /// A pass goes one call deeper for each earlier layer of each residual that a layer lies in.
  void count(Index nesting) {
    Count(++layers_).checked("the number of layers", 0, most_layers);
    Count(nesting).checked("the depth of a layer within residuals", 0, most_nesting);
  }

  static void expect(bool holds, const Words& words, const char* what) {
    if (holds) return;
    refuse("the rest of the net", words.rest(), "must start with ", what,
           ", as in \"14, rnn 7, dense 8 tanh, dense 1\"");
  }

  static Count whole(Words& words, std::string_view field, Index most = most_width) {
    const double value = words.number(field);
    require(value >= 1 && value <= static_cast<double>(most) && value == std::floor(value), field,
            value, "must be a whole number from 1 to ", most);
    return static_cast<Index>(value);
  }

  std::vector<runtime::Layer> layers(Words& words, Index nesting) {
    std::vector<runtime::Layer> list;
    do {
      count(nesting);
      expect(words.at_word(), words, "a layer");
      runtime::Layer& layer = list.emplace_back();
      layer.kind = words.word();
      const bool has_settings = Layers::kinds[row_of(layer)].encode != nullptr;
      if (words.at_word()) layer.width = whole(words, width_field(layer.kind));
      while (has_settings && words.at_word()) setting(words, layer);
      layer.activation = words.word();
      if (words.take('(')) {
        layer.layers = layers(words, nesting + 1);
        expect(words.take(')'), words, "a comma or a closing bracket");
      }
    } while (words.take(','));
    return list;
  }

  /// Such as "scale=0.1" or "categories=[1000 12]".
  static void setting(Words& words, runtime::Layer& layer) {
    const std::string_view name = words.word();
    const bool columns = same_name(name, "columns"), scale = same_name(name, "scale");
    require((columns || scale || same_name(name, "categories")) && words.take('='),
            text("a setting of a ", layer.kind, " layer"), in_quotes(name),
            "must be as in \"embedding 8 categories=[1000 12], periodic 8 columns=3 scale=0.1\"");
    if (columns) {
      layer.columns = whole(words, "the columns of a periodic layer");
    } else if (scale) {
      layer.scale = words.number("the scale of a periodic layer");
      require(layer.scale > 0, "the scale of a periodic layer", layer.scale, "must be above 0");
    } else {
      const bool list = words.take('[');
      layer.categories.clear();
      do {
        layer.categories.push_back(whole(words, "a number of categories", most_categories));
      } while (list && (words.take(',') || words.at_word()));
      expect(!list || words.take(']'), words, "a closing square bracket");
    }
  }

  static std::string width_field(std::string_view kind) {
    return text("the width of a ", kind, " layer");
  }

  static std::uint8_t row_of(const runtime::Layer& layer) {
    const std::string_view wanted = layer.activation.empty() ? "none" : layer.activation.c_str();
    std::string kinds, activations;
    std::string_view last;
    for (const auto& kind : Layers::kinds) {
      if (std::exchange(last, kind.name) != kind.name) kinds += text(' ', kind.name);
      if (!same_name(kind.name, layer.kind)) continue;
      if (same_name(kind.activation, wanted))
        return static_cast<std::uint8_t>(&kind - Layers::kinds);
      activations += text(' ', kind.activation);
    }
    require(!activations.empty(), "a layer's kind", in_quotes(layer.kind),
            "must be one of:", kinds);
    refuse(text("the activation of a ", layer.kind, " layer"), in_quotes(wanted),
           "must be one of:", activations);
  }

  LayerShape shape(const runtime::Layer& layer, Index inputs, Index offset, Index nesting) {
    count(nesting);
    const std::uint8_t row = row_of(layer);
    const auto& kind = Layers::kinds[row];
    require(kind.name != "net", "a layer's kind", "net", "nets stand only beside each other");
    const Index width = kind.keeps_width && layer.width == 0
                            ? inputs
                            : layer.width.checked(width_field(kind.name), 1, most_width);
    LayerShape shape = kind.shape(inputs, width, offset);
    shape.code = {row, kind.takes_units};
    const Encoding encoding{width, layer.categories, layer.columns, layer.scale};
    require(kind.encode || encoding == Encoding{width},
            text("a setting of a ", kind.name, " layer"), "given",
            "only an embedding has categories, and a periodic layer columns and scale");
    if (kind.encode) kind.encode(shape, encoding);
    const bool nests = kind.name == Residual<AnyLayer>::name;
    require(nests != layer.layers.empty(), text("the number of layers within a ", kind.name),
            layer.layers.size(), nests ? "must be at least 1" : "only a residual holds others");
    fill(shape, layer, inputs, nesting);
    require_same_ends(shape);
    return shape;
  }

  /// One of several nets side by side, after those that leave a row of `row` numbers.
  LayerShape branch(const runtime::Layer& layer, Index inputs, Index row, Index offset, bool last) {
    const std::uint8_t code = row_of(layer);
    require(same_name(layer.kind, "net"), "a layer's kind", layer.kind,
            "only nets stand beside a net");
    require(!layer.layers.empty(), "the number of layers within a net", 0, "must be at least 1");
    LayerShape shape = Layers::kinds[code].shape(row, 1, offset);
    shape.code = {code};
    shape.width = fill(shape, layer, inputs, 0) + row - (last ? inputs : 0);
    require(shape.state == 0, "one of several nets", "recurrent", "none may be");
    require(layer.width == 0 || layer.width == shape.width, width_field("net"), layer.width,
            "must be ", shape.width, ", or be left out");
    Count(shape.width).checked(width_field("net"), 1, most_width);
    return shape;
  }

  /// Adds the inner layers, and returns the last one's width.
  Index fill(LayerShape& outer, const runtime::Layer& layer, Index inputs, Index nesting) {
    for (const runtime::Layer& inner : layer.layers) {
      adopt(outer, shape(inner, inputs, outer.offset + parameter_count(outer), ++nesting));
      inputs = outer.layers.back().width;
    }
    return inputs;
  }

  Index layers_ = 0;
};

template <class Layers>
Architecture parse_net(std::string_view summary) {
  return NetBuilder<Layers>::parse(summary);
}
template <class Layers>
Architecture build_net(Count inputs, const std::vector<runtime::Layer>& layers) {
  return NetBuilder<Layers>::build(inputs, layers);
}

#define MANYNETS_NET_BUILDER(X) X(parse_net<BuiltInLayers>) X(build_net<BuiltInLayers>)
MANYNETS_NET_BUILDER(MANYNETS_ELSEWHERE)

}  // namespace detail

namespace runtime {

/// Takes the place of a `Sequential`, as in `Fleet fleet(1000, runtime::Net("4, lstm 8, dense
/// 1"))`. It gives the bits of the `Sequential` that it describes.
class Net : public detail::DescribedAs<Sequential<Dynamic, detail::AnyLayer>> {
 public:
  /// From the text that `summary()` prints.
  explicit Net(std::string_view summary)
      : shape_(detail::parse_net<detail::BuiltInLayers>(summary)) {}
  Net(Count inputs, const std::vector<Layer>& layers)
      : shape_(detail::build_net<detail::BuiltInLayers>(inputs, layers)) {}

  Architecture architecture() const { return shape_; }
  std::string summary() const { return shape_.summary(); }

 private:
  Architecture shape_;
};

}  // namespace runtime
}  // namespace manynets::inline MANYNETS_ISA

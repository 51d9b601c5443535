// Learned vectors for inputs that hold a category's number.
#pragma once

#include <manynets/nn/encoder.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline constexpr Index most_categories = 1 << 24;  // up to which a float holds every whole number

/// An `Embedding` whose sizes stand in its shape.
struct AnyEmbedding : Encoder {
  static constexpr std::string_view name = "embedding";

  MANYNETS_NOINLINE static void encode(LayerShape& layer, const Encoding& given) {
    constexpr double first_bound = 0.1;  // a category that never trains stays near 0
    const Index size = Count(given.size).checked("the size of an embedding", 1, most_width);
    const Index columns = std::ssize(given.categories);
    require(columns >= 1 && columns <= layer.inputs, "the length of an embedding's categories",
            columns, "must be from 1 to the number of inputs, ", layer.inputs);
    require(given.columns == 0 && given.scale == 0, "an embedding's columns or scale", "given",
            "it takes only categories");
    Index rows = 0;
    for (const Count count : given.categories)
      rows += count.checked("a number of categories", 1, most_categories);
    layer.width = Count(layer.inputs + columns * (size - 1))
                      .checked("the width of an embedding layer", 1, most_width);
    layer.tensors = {{"weight", rows, size, first_bound, 0, true}};
    layer.encoding = given;
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    using T = typename Pass::Value::Scalar;
    constexpr Index group = group_of<T, decltype(pass.width)>;
    gather(PlainPass<T>(pass), group, Real<typename Pass::Weight> ? 1 : group);
  }

  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    using T = typename Pass::Value::Scalar;
    scatter(PlainPass<T>(pass), group_of<T, decltype(pass.width)>, sink.destination(), pass.offset);
  }

 private:
  template <Real T>
  static Index passing(const PlainPass<T>& pass, Index group) {
    return (pass.shape.inputs - std::ssize(pass.shape.encoding.categories)) * group;
  }

  /// Calls `body(place in y, place in the tensor)` for the first number of each vector. The second
  /// place is -1 where x holds no category. The tensor has `copies` numbers for each parameter.
  template <Real T, class Body>
  MANYNETS_INLINE static void each_vector(const PlainPass<T>& pass, Index group, Index copies,
                                          const Body& body) {
    const Index size = pass.shape.encoding.size, passed = passing(pass, group);
    for (Index row = 0; row < pass.rows; ++row) {
      const T* x = pass.x + row * pass.in + passed;
      Index at = row * pass.out + passed, first = 0;
      for (const Index count : pass.shape.encoding.categories) {
        for (Index m = 0; m < group; ++m, ++x) {
          body(at + m, is_category(*x, count)
                           ? (first + static_cast<Index>(*x)) * size * copies + (m & (copies - 1))
                           : -1);
        }
        at += size * group, first += count;
      }
    }
  }

  template <Real T>
  MANYNETS_NOINLINE static void gather(const PlainPass<T>& pass, Index group, Index copies) {
    // A vector has no derivative by the inputs.
    std::fill(pass.y + pass.rows * pass.out, pass.y + pass.all_rows * pass.out, T(0));
    pass.pass_on(0, 0, passing(pass, group));
    const Index size = pass.shape.encoding.size;
    each_vector(pass, group, copies, [&](Index to, Index from) MANYNETS_LAMBDA {
      for (Index j = 0; j < size; ++j) {
        pass.y[to + j * group] =
            from < 0 ? std::numeric_limits<T>::quiet_NaN() : pass.weights[from + j * copies];
      }
    });
  }

  /// Each parameter's terms are added in the order of the rows, whatever shares the lanes.
  template <Real T>
  MANYNETS_NOINLINE static void scatter(const PlainPass<T>& pass, Index group, Destination<T> to,
                                        Index offset) {
    if (pass.dx) std::fill_n(pass.dx, pass.all_rows * pass.in, T(0));
    pass.pass_back(0, 0, passing(pass, group));
    if (!to.numbers) return;
    const Index size = pass.shape.encoding.size, copies = to.sums_lanes ? 1 : group;
    T* gradient = to.numbers + offset * (to.sums_lanes ? 1 : lanes<T>);
    if (!to.add) std::fill_n(gradient, pass.shape.tensors[0].size() * copies, T(0));
    each_vector(pass, group, copies, [&](Index from, Index at) MANYNETS_LAMBDA {
      for (Index j = 0; at >= 0 && j < size; ++j)
        gradient[at + j * copies] += pass.dy[from + j * group];
    });
  }
};

}  // namespace detail

/// A net's first layer, whose last inputs hold categories: one input for each of `Categories`, with
/// a whole number from 0 and below that count. It passes the other inputs on, and then gives a
/// learned vector of `Size` numbers for each category. Any other value gives NaN.
///
/// `weight` has a row for each category of each input in turn, as `torch.nn.Embedding` has for one.
template <int Size, int... Categories>
struct Embedding : detail::AnyEmbedding {
  static_assert(Size > 0 && sizeof...(Categories) > 0 && ((Categories > 0) && ...),
                "manynets: Embedding takes the size of a vector, and then the number of categories "
                "in each of the last inputs, such as Embedding<8, 1000, 12>");

  static constexpr int width_after(int inputs) {
    return inputs + int{sizeof...(Categories)} * (Size - 1);
  }

  static void nest(LayerShape& layer, detail::Nested /*tag*/) {
    encode(layer, {.size = Size, .categories = {Categories...}});
  }
};

}  // namespace manynets::inline MANYNETS_ISA

// Runs a net forward and backward over rows of packs, in buffers that it owns.
#pragma once

#include <manynets/kernels/unit_sink.hpp>
#include <manynets/nn/dropout.hpp>
#include <manynets/nn/packed_tensors.hpp>
#include <manynets/nn/sequential.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// The rows of one pass.
struct Extents {
  Index steps = 1;
  Index samples = 1;       // packs in each step
  bool last_only = false;  // the layers after the last recurrent one see the last step alone

  Index rows() const { return steps * samples; }
  Index output_steps() const { return last_only ? 1 : steps; }
};

/// Passes nothing on for a frozen layer.
template <class Sink>
struct UnlessFrozen {
  const Sink& sink;
  bool frozen;

  template <class D, class X>
  MANYNETS_INLINE void outer(Index offset, const D& d, const X& x) const {
    if (!frozen) sink.outer(offset, d, x);
  }
  template <class D>
  MANYNETS_INLINE void sum(Index offset, const D& d) const {
    if (!frozen) sink.sum(offset, d);
  }
  auto destination() const { return frozen ? decltype(sink.destination()){} : sink.destination(); }
};

inline void require_derivatives(const std::vector<LayerShape>& layers) {
  for (const LayerShape& layer : layers) {
    require(layer.kind == "dense" || encodes(layer) || !layer.layers.empty(), "a layer's kind",
            layer.kind,
            "derivatives by the inputs need dense layers, which may be in a residual or a net, or "
            "periodic and embedding ones");
    require_derivatives(layer.layers);
  }
}

/// Whether a net of this type may run with its units in the lanes, and whether this one can.
template <class Net>
inline constexpr bool may_take_units = Described<Net>;
template <int Inputs, class... Layers>
inline constexpr bool may_take_units<Sequential<Inputs, Layers...>> = (takes_units<Layers> && ...);

template <class Net>
bool net_takes_units(const Architecture& net) {
  return may_take_units<Net> &&
         std::all_of(net.layers.begin(), net.layers.end(), [](const LayerShape& layer) {
           return !Described<Net> || layer.code.takes_units;
         });
}

/// W says what the lanes hold: it is `Pack<T>` for models, T for one model's samples, or `ByUnits`.
/// `Samples` is 1 for a series, which spares its layers the kernels for more.
template <class Net, Real T, class W, class J = Jet<>, int Samples = Dynamic>
class Workspace {
  using P = Pack<T>;
  using Weight = WeightOf<T, W>;
  static constexpr bool by_units = IsByUnits<W>;
  using Known = Outline<Net>;
  static constexpr bool described = Described<Net>;
  static constexpr int last = Known::depth - 1;
  static constexpr bool may_want_inputs = !by_units || J::size > 1;

 public:
  /// `directions` counts the shocks of a generator.
  explicit Workspace(const Architecture& architecture, Index directions = 0)
      : directions_(directions),
        shapes_(architecture.layers.data()),
        depth_(static_cast<int>(architecture.layers.size())),
        stores_(make_stores(depth_)) {
    if constexpr (by_units) {
      const Buffer<Index> offsets = packed_offsets(architecture, units_in_pack());
      for (int i = 0; i < depth_; ++i) stores_[i].offset = offsets[i];
    }
    for (int i = 0; described && i < depth_; ++i) {
      if (shape(i).state > 0) head_ = i + 1;
    }
    if constexpr (described && J::size > 1) require_derivatives(architecture.layers);
  }

  auto inputs() const { return size<Known::inputs>(shape(0).inputs); }
  auto outputs() const { return size<Known::outputs>(shape(depth() - 1).width); }

  /// The backward pass gives these layers no gradient, and ends at the first of the others.
  void freeze(const Numbers& layers) {
    for (int i = depth() - 1; i >= 0; --i) {
      stores_[i].frozen = contains(layers, i);
      if (!stores_[i].frozen) first_trained_ = i;
    }
    if (to_inputs_) first_trained_ = -1;
  }

  /// Makes the backward pass go on to `input_slopes()`. Call it before `reserve`.
  void want_input_slopes() { to_inputs_ = true, first_trained_ = -1; }
  const P* input_slopes() const { return slopes_[1].data(); }

  /// Lets one model's units sum in whatever order is fastest, and round their wide products.
  void loosen(bool bfloat16) { unit_scratch_.in_order = false, unit_scratch_.bfloat16 = bfloat16; }

  /// While it is on, each pass needs its rows' keys first.
  Dropout<T>& dropout() { return dropout_; }

  /// Makes room for passes up to this size, so that they do not allocate. It may lose the state.
  MANYNETS_NOINLINE void reserve(Index steps, Index samples) {
    const Index rows = steps * samples * (J::size + directions_);
    x_.grow(rows * inputs());
    if (to_inputs_) slopes_[1].grow(rows * inputs());
    for (int i = 0; i < depth(); ++i) {
      const LayerShape& layer = shape(i);
      const Index history = layer.state > 0 ? samples : 0;
      Store& store = stores_[i];
      const Index width = packs(i);
      store.y.grow((history + rows) * width);
      store.memory.grow((history + rows) * memory_packs(i));
      store.tape.grow(rows * std::max(by_units ? layer.tape / layer.width * width : layer.tape,
                                      J::size > 1 ? width : 0));
      slopes_[i % 2].grow(rows * width);
      if constexpr (Real<W>) {
        for (const Tensor& tensor : layer.tensors) {
          scratch_.grow(SampleSink<T>::scratch_size(rows, tensor.rows, tensor.columns));
        }
      }
    }
  }

  /// Starts sequences from zero state.
  MANYNETS_INLINE void begin(const Extents& extents) {
    extents_.steps = extents.steps;  // one wide copy of fresh fields would stall
    extents_.samples = extents.samples;
    extents_.last_only = extents.last_only;
    visit_state([&](P* first, Index size, Index /*units*/) {
      std::fill_n(first, extents.samples * size, P(0));
    });
  }

  /// Makes the state at the end of the last pass the start of the next.
  void carry_state() { carry(sizes()); }

  void set_steps(Index steps) { extents_.steps = steps; }

  /// Calls `body(packs, size, units)` for each part of the state at the start of a pass of one
  /// sample.
  template <int I = 0, class Body>
  MANYNETS_INLINE void visit_state(const Body& body) {
    if constexpr (state_of<L<I>> > 0) {
      for (int i = I; i < (described ? depth_ : I + 1); ++i) {
        if (!takes_units<L<I>> && shape(i).state == 0) continue;
        const Index width = shape(i).width, memory = memory_packs<I>(i);
        body(stores_[i].y.data(), Index{size<Known::widths[I + 1]>(width)}, width);
        if (memory > 0) body(stores_[i].memory.data(), memory, shape(i).state - width);
      }
    }
    if constexpr (!described && I < last) visit_state<I + 1>(body);
  }

  const Extents& extents() const { return extents_; }
  P* input() { return x_.data(); }
  P* output() {
    return y<last>(depth() - 1, samples()) + (head() == depth() ? skipped_rows() * outputs() : 0);
  }
  P* output_slopes() {
    return slopes_[(depth() - 1) & 1].data() + (head() == depth() ? skipped_rows() * outputs() : 0);
  }

  MANYNETS_INLINE void scale_slopes(P factor) {
    P* slopes = output_slopes();
    const Index count = extents_.output_steps() * samples() * outputs();
    MANYNETS_UNROLL_BY(4)
    for (Index i = 0; i < count; ++i) slopes[i] *= factor;
  }

  MANYNETS_NOINLINE void forward(const Weight* weights) { forward_from<0>(weights, sizes()); }

  /// Whether the pass has one row and no dropout. Its work is then so little that the calls and
  /// loops of the layers would take as long, so the functions for a row have none.
  bool is_plain_row() const { return extents_.rows() == 1 && !drops(); }

  MANYNETS_FLATTEN void forward_row(const Weight* weights) { forward_from<0>(weights, Sizes{}); }
  MANYNETS_FLATTEN void carry_row() { carry(Sizes{}); }

  template <class Sink>
  void backward(const Weight* weights, const Sink& sink) {
    if constexpr (described && !by_units) {
      backward_described(weights, AnySink<T>::of(sink));
    } else if constexpr (described) {
      backward_described(weights, sink);
    } else if (by_units && is_plain_row()) {
      if constexpr (by_units) backward_row(weights, sink);
    } else {
      backward_from<last>(weights, sink, sizes());
    }
  }

  /// A backward pass whose gradient is packed as the weights are. With samples in the lanes,
  /// `samples` counts the real ones.
  MANYNETS_INLINE void backward(const Weight* weights, const LaneSink<T>& to,
                                [[maybe_unused]] Index samples) {
    if constexpr (by_units) {
      backward(weights, UnitSink<T>{to.gradient, to.add, &unit_scratch_});
    } else if constexpr (Real<W>) {
      backward(weights, SampleSink<T>{scalars(to.gradient), to.add, samples, scratch_.data()});
    } else {
      backward(weights, to);
    }
  }

 private:
  struct Store {
    Buffer<P> y, memory, tape;
    Buffer<P> kept, factors;  // with dropout: what the next layer sees, and y's factors in that
    Index offset = 0;         // among the packed weights, with units in the lanes
    bool frozen = false;
  };

  /// What the layers' loops depend on. The defaults are a plain row's.
  struct Sizes {
    Index steps = 1, output_steps = 1, samples = 1;
    bool drops = false;

    Index skipped_rows() const { return (steps - output_steps) * samples; }
  };

  MANYNETS_INLINE Sizes sizes() const {
    return {extents_.steps, extents_.output_steps(), samples(), drops()};
  }

  static auto make_stores([[maybe_unused]] int count) {
    if constexpr (described) {
      return Several<Store>(count);
    } else {
      return Array<Store, Known::depth>{};
    }
  }

  // Layer i has the type L<I>. I is i, or 0 in a net that is described at run time.
  template <int I>
  using L = typename Known::template LayerAt<I>;

  int depth() const { return described ? depth_ : Known::depth; }

  /// The first layer after the last recurrent one.
  int head() const {
    constexpr int known = []<int... I>(std::integer_sequence<int, I...>) {
      return std::max({0, (state_of<L<I>> > 0 ? I + 1 : 0)...});
    }(std::make_integer_sequence<int, Known::depth>{});
    return described ? head_ : known;
  }

  template <int N>
  static auto size(Index units) {
    if constexpr (by_units) {
      return Units<T, W::models, Extent<N>>{extent<N>(units)};
    } else {
      return extent<N>(units);
    }
  }

  static constexpr Index units_in_pack() {
    if constexpr (by_units) {
      return share<T, W::models>;
    } else {
      return 1;
    }
  }

  /// The packs in a row of layer i's output, and of the rest of its state.
  Index packs(int i) const { return size<Dynamic>(shape(i).width); }
  Index memory_packs(int i) const {
    return size<Dynamic>(std::max<Index>(shape(i).state - shape(i).width, 0));
  }

  template <int I>
  MANYNETS_INLINE Index memory_packs(int i) const {
    if constexpr (takes_units<L<I>> || state_of<L<I>> == 0) {
      return std::max(state_of<L<I>> - 1, 0) * size<Known::widths[I + 1]>(shape(i).width);
    } else {
      return memory_packs(i);
    }
  }

  MANYNETS_INLINE void carry(const Sizes& sizes) {
    visit_state([&](P* first, Index size, Index /*units*/) MANYNETS_LAMBDA {
      const P* end = first + sizes.steps * sizes.samples * size;
      for (Index i = 0; i < sizes.samples * size; ++i) first[i] = end[i];
    });
  }

  auto samples() const { return extent<Samples>(extents_.samples); }
  const LayerShape& shape(int i) const { return shapes_[i]; }
  Index skipped_rows() const { return sizes().skipped_rows(); }

  template <int I>
  MANYNETS_INLINE P* y(int i, Index samples) {
    const bool has_state = described ? shape(i).state > 0 : state_of<L<I>> > 0;
    return stores_[i].y.data() +
           (has_state ? samples * size<Known::widths[I + 1]>(shape(i).width) : 0);
  }

  template <int I>
  MANYNETS_INLINE auto pass(int i, const Weight* weights, const Sizes& sizes) {
    static_assert(J::size == 1 || CarriesDerivatives<L<I>>,
                  "manynets: derivatives by the inputs need a net of Dense layers, which may be in "
                  "a Residual, or Periodic and Embedding ones");
    const LayerShape& layer = shape(i);
    auto in = size<Known::widths[I]>(layer.inputs);
    auto out = size<Known::widths[I + 1]>(layer.width);
    const Index skipped = i == head() ? sizes.skipped_rows() * in : 0;
    const Index offset = by_units ? stores_[i].offset : layer.offset;
    return Pass<T, Weight, decltype(in), decltype(out), J, Extent<Samples>>{
        .inputs = in,
        .width = out,
        .steps = i < head() ? sizes.steps : sizes.output_steps,
        .samples = extent<Samples>(sizes.samples),
        .weights = weights + offset,
        .offset = offset,
        .x = i == 0                      ? x_.data() + skipped
             : drops_after(i - 1, sizes) ? stores_[i - 1].kept.data()
                                         : y<std::max(I - 1, 0)>(i - 1, sizes.samples) + skipped,
        .y = y<I>(i, sizes.samples),
        .memory = stores_[i].memory.data() + sizes.samples * memory_packs<I>(i),
        .tape = stores_[i].tape.data(),
        .dy = slopes_[i & 1].data(),
        .dx = (i == 0 && (!may_want_inputs || !to_inputs_)) ||
                      (can_skip_dx<L<I>> && i == first_trained_)
                  ? nullptr
                  : slopes_[(i + 1) & 1].data() + skipped,
        .shape = &layer,
        .directions = directions_,
        .scratch = &unit_scratch_};
  }

  template <int I>
  MANYNETS_INLINE void forward_from(const Weight* weights, const Sizes& sizes) {
    for (int i = I; i < (described ? depth_ : I + 1); ++i) {
      L<I>::forward(pass<I>(i, weights, sizes));
      if (i + 1 < depth() && drops_after(i, sizes)) drop(i, y<I>(i, sizes.samples));
    }
    if constexpr (!described && I < last) forward_from<I + 1>(weights, sizes);
  }

  bool drops() const { return J::size == 1 && dropout_.on(); }

  /// An encoder's outputs count as inputs. Scaling up those that remain would shift a sine's phase.
  MANYNETS_INLINE bool drops_after(int i, const Sizes& sizes) const {
    return sizes.drops && !encodes(shape(i));
  }

  /// Of the rows that the layer after this one sees.
  Index rows_after(int i) const { return extents_.rows() - (i + 1 >= head() ? skipped_rows() : 0); }

  MANYNETS_NOINLINE void drop(int i, const P* outputs) {
    const Index width = packs(i), rows = rows_after(i);
    Index first_unit = 0;
    for (int before = 0; before < i; ++before) first_unit += shape(before).width;
    Store& store = stores_[i];
    store.kept.grow(rows * width);
    store.factors.grow(rows * width);
    dropout_.apply(outputs + (i + 1 == head() ? skipped_rows() * width : 0), store.kept.data(),
                   store.factors.data(), extents_.rows() - rows, rows, first_unit, width,
                   units_in_pack());
  }

  MANYNETS_NOINLINE void drop_backward(int i, P* slopes) const {
    const P* factors = stores_[i].factors.data();
    const Index size = rows_after(i) * packs(i);
    for (Index j = 0; j < size; ++j) slopes[j] *= factors[j];
  }

  template <int I, class Sink>
  MANYNETS_INLINE void backward_layer(int i, const Weight* weights, const Sink& sink,
                                      const Sizes& sizes) {
    const auto current = pass<I>(i, weights, sizes);
    if (i + 1 == head()) std::fill_n(current.dy, sizes.skipped_rows() * current.width, P(0));
    L<I>::backward(current, UnlessFrozen<Sink>{sink, stores_[i].frozen});
    if (i > 0 && i > first_trained_ && drops_after(i - 1, sizes)) drop_backward(i - 1, current.dx);
  }

  template <int I, class Sink>
  MANYNETS_INLINE void backward_from(const Weight* weights, const Sink& sink, const Sizes& sizes) {
    backward_layer<I>(I, weights, sink, sizes);
    if constexpr (I > 0) {
      if (I > first_trained_) backward_from<I - 1>(weights, sink, sizes);
    }
  }

  template <class Sink>
  MANYNETS_NOINLINE MANYNETS_FLATTEN void backward_row(const Weight* weights, const Sink& sink) {
    backward_from<last>(weights, sink, Sizes{});
  }

  template <class Sink>
  MANYNETS_NOINLINE void backward_described(const Weight* weights, const Sink& sink) {
    for (int i = depth_ - 1; i >= std::max(first_trained_, 0); --i)
      backward_layer<0>(i, weights, sink, sizes());
  }

  Index directions_;
  const LayerShape* shapes_;
  int depth_, head_ = 0;
  Extents extents_;
  Buffer<P> x_, scratch_;
  std::conditional_t<described, Several<Store>, Array<Store, Known::depth>> stores_;
  Array<Buffer<P>, 2> slopes_;  // a layer reads one and writes the other
  UnitScratch<T> unit_scratch_;
  Dropout<T> dropout_;
  int first_trained_ = 0;
  bool to_inputs_ = false;
};

/// With a layer's units in the lanes. Nets of run time have one kind, which halves their code.
template <class Net, Real T, Index G, bool Series>
using UnitWorkspace = Workspace<Net, T, ByUnits<G>, Jet<>, Series && !Described<Net> ? 1 : Dynamic>;

}  // namespace manynets::inline MANYNETS_ISA::detail

// What the solver asks of a net. The net's type stops at these virtual calls.
#pragma once

#include <manynets/control/any_model.hpp>
#include <manynets/core/callable.hpp>
#include <manynets/nn/dense.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// Runs one pack of points. The rows are the planes of nn/generator_jet.hpp: the value, the
/// generator, and the slope along each direction.
template <Real T>
class AnyNet {
 public:
  Pack<T>*input = nullptr, *output = nullptr, *output_slopes = nullptr;

  virtual ~AnyNet() = default;
  virtual void forward(const T* weights) = 0;
  virtual void backward(const T* weights, const LaneSink<T>& sink) = 0;
};

template <class Net, Real T>
class NetOf final : public AnyNet<T> {
 public:
  NetOf(Architecture shape, Index directions) : shape_(std::move(shape)), net_(shape_, directions) {
    net_.reserve(1, 1);
    net_.begin({1, 1});
    this->input = net_.input();
    this->output = net_.output();
    this->output_slopes = net_.output_slopes();
  }

  void forward(const T* weights) override { net_.forward(weights); }
  void backward(const T* weights, const LaneSink<T>& sink) override {
    net_.backward(weights, sink);
  }

 private:
  Architecture shape_;
  Workspace<Net, T, T, GeneratorJet> net_;
};

/// The same net with any number of inputs, so that the solver can add some of its own.
template <class Net>
struct Widened : std::type_identity<Net> {};
template <int Inputs, int Width, class F, class... Rest>
struct Widened<Sequential<Inputs, Dense<Width, F>, Rest...>>
    : std::type_identity<Sequential<Dynamic, Dense<Width, F>, Rest...>> {};

template <class Net, Real T>
std::unique_ptr<AnyNet<T>> make_net(const Architecture& shape, Index directions) {
  return std::make_unique<NetOf<Net, T>>(shape, directions);
}

inline bool takes_more_inputs(const Architecture& net) { return net.layers[0].kind == "dense"; }

inline void shift_offsets(LayerShape& layer, Index by) {
  layer.offset += by;
  for (LayerShape& inner : layer.layers) shift_offsets(inner, by);
}

inline Architecture with_inputs(Architecture net, Index inputs) {
  LayerShape& first = net.layers[0];
  const Index more = (inputs - first.inputs) * first.width;
  if (more == 0) return net;
  first.inputs = first.tensors[0].columns = inputs;
  for (std::size_t i = 1; i < net.layers.size(); ++i) shift_offsets(net.layers[i], more);
  net.parameters += more;
  return net;
}

/// A model and a kind of net, from which each thread makes its own passes.
template <Real T>
struct AnyProblem {
  Callable<std::unique_ptr<AnyModel<T>>()> model;
  std::unique_ptr<AnyNet<T>> (*net)(const Architecture&, Index directions);
};

/// What the passes of one thread share.
template <Real T>
struct Context {
  explicit Context(const AnyProblem<T>& any, const std::atomic<bool>* flag = nullptr)
      : problem(any), model(any.model()), stop(flag) {}

  const AnyProblem<T>& problem;
  std::unique_ptr<AnyModel<T>> model;
  const std::atomic<bool>* stop;
  /// An estimate of the nanoseconds spent. It comes from counts and not from a clock, so that
  /// decisions on it repeat.
  double work = 0;
  std::int64_t samples = 0;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

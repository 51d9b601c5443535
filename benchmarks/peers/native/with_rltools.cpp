// RLtools' dense layers, loss and Adam, for one model at a time. It has no LSTM, and no gradient of
// a net's derivative.

// clang-format off: each of these needs the ones before it
#include <rl_tools/rl_tools.h>
#include <rl_tools/operations/cpu_openblas.h>
#include <rl_tools/nn/optimizers/adam/instance/operations_generic.h>
#include <rl_tools/nn/operations_cpu_openblas.h>
#include <rl_tools/nn/loss_functions/mse/operations_generic.h>
#include <rl_tools/nn/optimizers/adam/operations_generic.h>
// clang-format on

#include <algorithm>
#include <stdexcept>

#include "../../each_model.hpp"
#include "peer.hpp"

namespace bench {
namespace {

namespace rlt = rl_tools;
using rlt::nn::activation_functions::ActivationFunction;
using Size = rlt::devices::DefaultCPU::index_t;
using Types = rlt::numeric_types::Policy<float>;

struct AdamSettings : rlt::nn::optimizers::adam::DEFAULT_PARAMETERS_PYTORCH<Types> {
  static constexpr float ALPHA = learning_rate;
  static constexpr float EPSILON_SQRT = 0;  // a floor under the second moment, which no other has
};

template <Size Rows, Size Columns, bool OnHeap = false>
using Matrix = rlt::Matrix<rlt::matrix::Specification<float, Size, Rows, Columns, OnHeap>>;

/// At truncation 1 a recurrent layer is a dense one on its inputs and its last output.
template <const Workload& W, ActivationFunction Tanh>
class Model {
  static constexpr bool recurrent = W.kind == Kind::RnnOnline;
  static constexpr Size batch = W.batch, inputs = W.inputs, width = W.width,
                        state = recurrent ? width : 0;

  /// Its own loops are the faster ones at batch 1, and OpenBLAS is several times faster above that.
  using Device =
      std::conditional_t<batch == 1, rlt::devices::DefaultCPU, rlt::devices::DefaultCPU_OPENBLAS>;

  template <Size In, Size Out, ActivationFunction F>
  using Dense =
      rlt::nn::layers::dense::Layer<rlt::nn::layers::dense::Configuration<Types, Size, Out, F>,
                                    rlt::nn::capability::Gradient<rlt::nn::parameters::Adam, false>,
                                    rlt::tensor::Shape<Size, 1, batch, In>>;

 public:
  [[gnu::flatten]] float train(const Workload& workload, const Table& table, const float* weights) {
    load(third_, 0, load(second_, state, load(first_, state, weights)));
    each_layer([&](auto& layer) { rlt::reset_optimizer_state(device_, adam_, layer); });
    float losses = 0;
    for (Index epoch = 0; epoch < workload.epochs; ++epoch) {
      losses = 0;
      rlt::set_all(device_, first_.output, 0);
      rlt::set_all(device_, second_.output, 0);
      for (Index row = 0; row < workload.rows; row += W.batch) {
        Matrix<batch, inputs, true> x{{const_cast<float*>(&table.inputs(row, 0))}};
        Matrix<batch, 1, true> y{{const_cast<float*>(&table.targets(row))}};
        losses += step(x, y);
      }
    }
    return losses * batch / static_cast<float>(workload.rows);
  }

 private:
  void each_layer(const auto& body) { body(first_), body(second_), body(third_); }

  /// Takes the weights on the inputs, those on the state, and the bias. Returns their end.
  template <class Layer>
  static const float* load(Layer& layer, Size states, const float* from) {
    constexpr Size rows = Layer::OUTPUT_DIM, columns = Layer::INPUT_DIM;
    for (const auto& [first, count] :
         {std::pair{Size{0}, columns - states}, {columns - states, states}}) {
      for (Size row = 0; row < rows; ++row, from += count) {
        std::copy_n(from, count, layer.weights.parameters._data + row * columns + first);
      }
    }
    std::copy_n(from, rows, layer.biases.parameters._data);
    return from + rows;
  }

  /// What a layer reads: `x`, or `x` and the layer's last output in `room`.
  template <class X>
  static auto& with_state(X& x, const auto& layer, auto& room) {
    if constexpr (recurrent) {
      std::copy_n(layer.output._data, state, std::copy_n(x._data, X::COLS, room._data));
      return room;
    } else {
      return x;
    }
  }

  float step(auto& x, auto& y) {
    rlt::nn::layers::dense::Buffer buffer;
    bool no_random = false;
    auto& x1 = with_state(x, first_, x1_);
    rlt::forward(device_, first_, x1, first_.output, buffer, no_random);
    auto& x2 = with_state(first_.output, second_, x2_);
    rlt::forward(device_, second_, x2, second_.output, buffer, no_random);
    rlt::forward(device_, third_, second_.output, third_.output, buffer, no_random);

    each_layer([&](auto& layer) { rlt::zero_gradient(device_, layer); });
    rlt::nn::loss_functions::mse::gradient(device_, third_.output, y, d3_);
    rlt::backward_full(device_, third_, second_.output, d3_, d2_, buffer);
    rlt::backward_full(device_, second_, x2, d2_, d1_, buffer);
    auto d1 = rlt::view(device_, d1_, rlt::matrix::ViewSpec<batch, width>{});
    rlt::backward(device_, first_, x1, d1, buffer);

    rlt::_step(device_, adam_);  // `step` is these two for a single model
    each_layer([&](auto& layer) { rlt::update(device_, layer, adam_); });
    return rlt::nn::loss_functions::mse::evaluate(device_, third_.output, y);
  }

  Device device_;
  rlt::nn::optimizers::Adam<
      rlt::nn::optimizers::adam::Specification<Types, Size, AdamSettings, false>>
      adam_;
  alignas(64) Dense<inputs + state, width, Tanh> first_;
  alignas(64) Dense<width + state, width, Tanh> second_;
  alignas(64) Dense<width, 1, ActivationFunction::IDENTITY> third_;
  alignas(64) Matrix<batch, width + state> d1_, x2_;
  alignas(64) Matrix<batch, width> d2_;
  Matrix<batch, inputs + state> x1_;
  Matrix<batch, 1> d3_;
};

template <ActivationFunction Tanh>
Outcome fit(const Problem& problem, int threads) {
  const Workload& workload = problem.workload;
  if (workload.same_net(rnn_online)) return fit_each<Model<rnn_online, Tanh>>(problem, threads);
  if (workload.same_net(mlp_small)) return fit_each<Model<mlp_small, Tanh>>(problem, threads);
  if (workload.same_net(mlp_wide)) return fit_each<Model<mlp_wide, Tanh>>(problem, threads);
  throw std::invalid_argument("RLtools cannot train that net");
}

}  // namespace

Sides sides_of(const Problem& problem, int threads) {
  using enum ActivationFunction;
  return {{"tanh", [&problem, threads] { return fit<TANH>(problem, threads); }},
          {"fast tanh", [&problem, threads] { return fit<FAST_TANH>(problem, threads); }}};
}

}  // namespace bench

// Runs a net on packs of points, as residuals take them, whatever its layers have in the lanes.
#pragma once

#include <manynets/nn/workspace.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Has the members of a `Workspace` whose lanes hold the points of G models. It turns the inputs,
/// the outputs and their slopes for one whose lanes hold units.
template <class Net, Real T, Index G, class J>
class TurnedWorkspace {
  using P = Pack<T>;
  static constexpr Index side = share<T, G>;

 public:
  explicit TurnedWorkspace(const Architecture& architecture, Index directions = 0)
      : net_(architecture, directions), planes_(J::size + directions) {}

  auto inputs() const { return net_.inputs().size; }
  auto outputs() const { return net_.outputs().size; }
  void freeze(const Numbers& layers) { net_.freeze(layers); }
  void want_input_slopes() { net_.want_input_slopes(), to_inputs_ = true; }

  void reserve(Index /*steps*/, Index slots) {
    net_.reserve(1, slots * side);
    x_.grow(planes_ * slots * inputs());
    dx_.grow(to_inputs_ ? x_.size() : 0);
    y_.grow(planes_ * slots * outputs());
    dy_.grow(y_.size());
  }

  void begin(const Extents& extents) {
    rows_ = planes_ * extents.samples;
    net_.begin({1, extents.samples * side});
  }

  P* input() { return x_.data(); }
  P* output() { return y_.data(); }
  P* output_slopes() { return dy_.data(); }
  const P* input_slopes() const { return dx_.data(); }

  void forward(const P* weights) {
    turn_in(x_.data(), net_.input(), net_.inputs());
    net_.forward(weights);
    turn_out(net_.output(), y_.data(), net_.outputs());
  }

  void backward(const P* weights, const LaneSink<T>& to, Index samples) {
    turn_in(dy_.data(), net_.output_slopes(), net_.outputs());
    net_.backward(weights, to, samples);
    if (to_inputs_) turn_out(net_.input_slopes(), dx_.data(), net_.inputs());
  }

 private:
  template <class Width>
  MANYNETS_NOINLINE void turn_in(const P* from, P* to, Width width) const {
    for (Index row = 0, rows = rows_; row < rows; ++row) {
      to_unit_lanes(from + row * width.size, block(to + row * side * width, Fixed<side>{}, width));
    }
  }

  template <class Width>
  MANYNETS_NOINLINE void turn_out(const P* from, P* to, Width width) const {
    for (Index row = 0, rows = rows_; row < rows; ++row) {
      to_sample_lanes(block(from + row * side * width, Fixed<side>{}, width),
                      to + row * width.size);
    }
  }

  Workspace<Net, T, ByUnits<G>, J> net_;
  Index planes_, rows_ = 0;
  Buffer<P> x_, dx_, y_, dy_;
  bool to_inputs_ = false;
};

template <class Net, Real T, class W, class J>
struct PointWorkspaceOf : std::type_identity<Workspace<Net, T, W, J>> {};
template <class Net, Real T, Index G, class J>
struct PointWorkspaceOf<Net, T, ByUnits<G>, J> : std::type_identity<TurnedWorkspace<Net, T, G, J>> {
};

template <class Net, Real T, class W, class J>
using PointWorkspace = typename PointWorkspaceOf<Net, T, W, J>::type;

}  // namespace manynets::inline MANYNETS_ISA::detail

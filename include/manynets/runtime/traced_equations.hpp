// Equations from a graph, for `Trainer::fit` and `polish`.
#pragma once

#include <manynets/equations/term_pass.hpp>
#include <manynets/runtime/traced_term.hpp>

namespace manynets::inline MANYNETS_ISA::detail {
namespace traced {

/// Runs a term's probes and its program. The lanes hold one model's points.
template <class Net, Real T, class Part>
class TracedPass : public TermPoints<T, T, Part> {
  using P = Pack<T>;
  using Base = TermPoints<T, T, Part>;

 public:
  using Base::slots;

  TracedPass(const Architecture& net, const Part& part, Index most_points)
      : Base(part, net.inputs()),
        plan_(part.plan),
        most_slots_(groups_of(lanes<T>, std::min(most_points, this->size()))),
        machine_(plan_.program, most_slots_),
        x_(most_slots_ * net.inputs()) {
    for (const Probe& probe : plan_.probes) {
      nets_.emplace_back(net, probe.directions);
      if (plan_.feeds_back && &probe == &plan_.probes.back()) nets_.back().want_input_slopes();
      nets_.back().reserve(1, most_slots_);
    }
  }

  TracedPass& net() { return *this; }
  void freeze(const Numbers& layers) {
    for (auto& own : nets_) own.freeze(layers);
  }

  void bind(const Crew<T>& crew, const Eigen::MatrixXd& constants) {
    Base::bind(crew, constants);
    machine_.bind(constants, crew.position(0));
  }

  MANYNETS_NOINLINE void forward(const T* weights, const Random* streams, Index first,
                                 Index count) {
    const bool resized = count != this->points(), moved = std::exchange(first_, first) != first;
    if (resized || moved || !this->part().points.fixed) {
      this->draw(streams, first, count, x_.data());
      read(x_.data(), 1, this->dimension(), 0);
      for (auto& own : nets_) std::copy_n(x_.data(), slots() * this->dimension(), own.input());
    }
    for (std::size_t p = 0; p < listed(); ++p) probe(p, weights, resized);
    machine_.run(after_probes);
    if (!plan_.has_generator) return;
    probe(listed(), weights, true);
    machine_.run(after_generator);
  }

  Index residual_count() const { return plan_.residuals; }
  P residual(Index i, Index slot) const { return machine_.output(i)[slot]; }
  /// The slope by a residual of what `backward` differentiates.
  P& by_residual(Index i, Index slot) { return machine_.input(plan_.first_weight + i)[slot]; }

  /// `samples` is as in `Workspace`.
  void backward(const T* weights, LaneSink<T> to, auto... samples) {
    machine_.run(after_scoring);
    for (std::size_t p = nets_.size(); p-- > 0; to.add = true) {
      const Probe& own = plan_.probes[p];
      write(own.first_slope, 2 + own.directions, nets_[p].outputs(), nets_[p].output_slopes());
      nets_[p].backward(weights, to, samples...);
      if (!plan_.feeds_back || p != listed()) continue;
      read(nets_[p].input_slopes() + slots() * this->dimension(), 1 + own.directions,
           this->dimension(), plan_.first_pull);
      machine_.run(after_pulling);
    }
  }

 private:
  std::size_t listed() const { return nets_.size() - plan_.has_generator; }

  void probe(std::size_t p, const T* weights, bool seed) {
    const Probe& own = plan_.probes[p];
    const Index inputs = this->dimension();
    if (seed)
      write(own.first_seed, 1 + own.directions, inputs, nets_[p].input() + slots() * inputs);
    nets_[p].begin({1, slots()});
    nets_[p].forward(weights);
    read(nets_[p].output(), 2 + own.directions, nets_[p].outputs(), own.first_seen);
  }

  /// From planes of the net's rows to the program's inputs.
  MANYNETS_NOINLINE void read(const P* from, Index planes, Index width, Index first) {
    for (Index row = 0; row < planes * width; row += width, from += slots() * width) {
      for (Index i = 0; i < width; ++i) {
        P* to = machine_.input(first + row + i);
        for (Index slot = 0; slot < slots(); ++slot) to[slot] = from[slot * width + i];
      }
    }
  }

  /// From its outputs to such planes.
  MANYNETS_NOINLINE void write(Index first, Index planes, Index width, P* to) const {
    for (Index row = 0; row < planes * width; row += width, to += slots() * width) {
      for (Index i = 0; i < width; ++i) {
        const P* from = machine_.output(first + row + i);
        for (Index slot = 0; slot < slots(); ++slot) to[slot * width + i] = from[slot];
      }
    }
  }

  const TermPlan& plan_;
  Index most_slots_, first_ = -1;
  Machine<T, Index> machine_;
  Buffer<P> x_;
  std::vector<Workspace<Net, T, T, GeneratorJet>> nets_;
};

struct TracedTerm {
  using Jet = detail::Jet<>;  // the plan checks the derivatives
  struct OwnPass {
    template <class Net, Real T, class W>
    using For = TracedPass<Net, T, TracedTerm>;
  };

  AnyPoints points;
  PerModel weight;
  TermPlan plan;

  Index planes() const { return plan.planes(); }
  static Index dimension(const Architecture& net) { return net.inputs(); }
};

/// Takes the place of `Equations`, for nets of one shape.
struct TracedEquations {
  static constexpr bool only_samples = true;  // each other use of the lanes would double its code

  Eigen::MatrixXd constants;
  std::vector<TracedTerm> terms;

  TracedEquations(Statement stated, const Architecture& net) : constants(stated.constants) {
    const WorkingFloatMode mode;
    require_derivatives(net.layers);
    for (Index i = 0, count = stated.count("terms", 1, 1024); i < count; ++i) {
      const std::string prefix = text(i, '.');
      terms.push_back({AnyPoints::of(stated, prefix),
                       stated.per_model(stated.nodes(prefix + "weight", 1)[0], "a term's weight"),
                       TermPlan(stated, prefix, net)});
    }
  }
};

}  // namespace traced

template <>
inline constexpr bool is_equations<traced::TracedEquations> = true;

}  // namespace manynets::inline MANYNETS_ISA::detail

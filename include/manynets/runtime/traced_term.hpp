// Turns one term of traced equations into passes through the net, and a program around them.
//
// Every derivative comes from the pass of nn/generator_jet.hpp. For a drift b and directions s_k
// that gives u, L = b . grad u + 1/2 sum_k s_k' H s_k, and the slope along each s_k. So
//
//   b = e_i gives u_i,   s = e_i gives u_i and u_ii,   s = e_i + e_j and s = e_i - e_j give u_ij.
#pragma once

#include <manynets/fleet/derivative.hpp>
#include <manynets/runtime/graph_slopes.hpp>
#include <manynets/runtime/traced_points.hpp>

#include <set>

namespace manynets::inline MANYNETS_ISA::detail::traced {

/// One pass through the net.
struct Probe {
  Nodes seeds;  // the drift, and then each direction
  Nodes seen;   // the leaves that stand for each plane of its outputs
  Index directions = 0;
  Index first_seen = 0;                   // among the program's inputs
  Index first_seed = 0, first_slope = 0;  // among its outputs
};

/// The stages of a term's program, by what each waits for.
enum Stage : std::uint8_t { after_probes = 1, after_generator, after_scoring, after_pulling };

class TermPlan {
 public:
  /// The program's first inputs are the point, and its first outputs the residuals.
  Program program;
  Index residuals = 0;
  std::vector<Probe> probes;
  bool has_generator = false;  // as the last of the probes
  bool feeds_back = false;     // its seeds depend on the net
  Index first_weight = 0;      // of the inputs that are the loss's slopes by the residuals
  Index first_pull = 0;        // of those that are its slopes by the generator's seeds

  TermPlan(Statement& stated, const std::string& prefix, const Architecture& net)
      : inputs_(net.inputs()), outputs_(net.outputs()) {
    Graph& graph = stated.graph;
    Nodes roots = stated.nodes(prefix + "residuals"), process;
    residuals = Count(std::ssize(roots)).checked("a term's number of residuals", 1);
    refuse_comparisons(graph, roots, "a residual");
    has_generator = !graph.leaves(roots, Op::generator).empty();
    if (has_generator) {
      process =
          joined(stated.nodes(prefix + "drift", inputs_), stated.nodes(prefix + "volatility"));
      require(std::ssize(process) % inputs_ == 0, "the length of a volatility",
              std::ssize(process) - inputs_, "the net has ", inputs_, " inputs");
      feeds_back = !graph.leaves(process, Op::u).empty();
    }
    add_derivatives(graph, graph.leaves(joined(roots, process), Op::u));
    if (probes.empty() && (feeds_back || !has_generator)) add(graph, Nodes(to_size(inputs_)));
    if (!probes.empty()) note(Op::u, plane(probes[0], 0));
    if (has_generator) {
      const Probe& own = add(graph, graph.replace(process, meanings_));
      require(graph.leaves(process, Op::generator).empty(), "a diffusion",
              "a formula of its own generator", "only a residual can use that");
      note(Op::generator, plane(own, 1));
      if (probes.size() == 1) note(Op::u, plane(own, 0));
    }
    compile(graph, graph.replace(roots, meanings_));
  }

  /// The rows that each point takes in the net.
  Index planes() const {
    Index all = 0;
    for (const Probe& probe : probes) all += 2 + probe.directions;
    return all;
  }

 private:
  static constexpr Index most_planes = 4096;

  const Probe& add(Graph& graph, Nodes seeds) {
    const Index directions = std::ssize(seeds) / inputs_ - 1;
    Count(planes() + directions).checked("the derivatives and shocks of a term", 0, most_planes);
    probes.push_back({std::move(seeds), graph.slots((2 + directions) * outputs_), directions});
    return probes.back();
  }

  Nodes plane(const Probe& probe, Index p) const {
    return {probe.seen.begin() + p * outputs_, probe.seen.begin() + (p + 1) * outputs_};
  }

  /// Notes what a leaf stands for, for each of the net's outputs.
  void note(Op kind, const Nodes& values, Index first = -1, Index second = -1) {
    for (Index j = 0; j < outputs_; ++j) meanings_[{kind, {j, first, second}}] = values[to_size(j)];
  }

  void add_derivatives(Graph& graph, const std::vector<Operation>& leaves) {
    std::set<std::pair<Index, Index>> seconds;
    std::set<Index> firsts;
    for (const Operation& leaf : leaves) {
      const auto [output, i, j] = leaf.of;
      require(output < outputs_, "an output's number", output,
              "the net's outputs are numbered from 0 to ", outputs_ - 1);
      check_derivatives(std::max(i, j) + 1, inputs_);
      if (j >= 0) seconds.emplace(i, j);
      if (j < 0 && i >= 0) firsts.insert(i);
    }
    const auto bent = [&](Index i, Index j, double sign) -> const Probe& {
      Nodes seeds(to_size(2 * inputs_));
      seeds[to_size(inputs_ + i)] = Graph::one;
      seeds[to_size(inputs_ + j)] = graph.number(sign);
      return add(graph, seeds);
    };
    for (const auto& [i, j] : seconds) {
      Nodes curve = plane(bent(i, j, 1), 1);
      if (i == j) firsts.erase(i), note(Op::u, plane(probes.back(), 2), i);
      const Nodes other = i == j ? Nodes(curve.size()) : plane(bent(i, j, -1), 1);
      for (std::size_t o = 0; o < curve.size(); ++o)
        curve[o] = graph.mul(graph.number(i == j ? 2 : 0.5), graph.sub(curve[o], other[o]));
      note(Op::u, curve, i, j);
    }
    if (firsts.empty()) return;
    const Index first_row = firsts.size() > 1;  // one slope alone needs no direction
    Nodes seeds(to_size((first_row + std::ssize(firsts)) * inputs_));
    for (Index row = first_row; const Index i : firsts)
      seeds[to_size(row++ * inputs_ + i)] = Graph::one;
    const Probe& probe = add(graph, seeds);
    for (Index row = first_row; const Index i : firsts) note(Op::u, plane(probe, ++row), i);
  }

  void compile(Graph& graph, const Nodes& roots) {
    std::vector<Nodes> given(after_pulling);
    for (Index i = 0; i < inputs_; ++i) given[0].push_back(graph.leaf(Op::x, i));
    Index inputs = inputs_;
    for (Probe& probe : probes) {
      Nodes& stage = given[has_generator && &probe == &probes.back()];
      stage.insert(stage.end(), probe.seen.begin(), probe.seen.end());
      probe.first_seen = std::exchange(inputs, inputs + std::ssize(probe.seen));
    }
    const Nodes pulled = feeds_back ? probes.back().seeds : Nodes();
    const Nodes& weights = given[after_scoring - 1] = graph.slots(residuals);
    const Nodes& pulls = given[after_pulling - 1] = graph.slots(std::ssize(pulled));
    first_weight = inputs, first_pull = inputs + residuals;

    // The seeds do not depend on the generator's own pass, so its slopes need no pulls.
    const Nodes slopes =
        slopes_by(graph, joined(given[0], given[1]), joined(roots, pulled), joined(weights, pulls));
    Nodes results = joined(roots, {slopes.begin() + inputs_, slopes.end()});
    for (Probe& probe : probes) {
      probe.first_slope = residuals + probe.first_seen - inputs_;
      probe.first_seed = std::ssize(results);
      results = joined(std::move(results), probe.seeds);
    }
    program = Program(graph, given, results, "a term");
  }

  Index inputs_, outputs_;
  std::map<Operation, Node> meanings_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::traced

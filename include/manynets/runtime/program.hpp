// The part of a graph that some results need, in the order in which to compute it.
#pragma once

#include <manynets/runtime/graph.hpp>

namespace manynets::inline MANYNETS_ISA::detail::traced {

/// Each node has a register: first the inputs, then the constants, and then the steps' results.
///
/// The inputs come in stages, and a step belongs to the last stage that it needs. Stage 0 needs
/// only constants, so it runs once for each model. Within a stage, equal operations that do not
/// wait for each other stand together, so that one dispatch serves a whole vector.
struct Program {
  struct Step {
    std::int32_t a, b, c;
  };
  struct Run {
    Op op;
    std::int32_t steps;
  };
  struct Stage {
    Index first = 0;  // the register of its first result
    Buffer<Run> runs;
    Buffer<Step> steps;
  };
  struct Constant {
    double value;
    Index column;  // of the model's constants, or -1 for that value
  };

  Index inputs = 0, registers = 0;
  Buffer<Constant> constants;
  std::vector<Stage> stages;
  Buffer<Index> outputs;  // their registers

  Program() = default;

  /// `given` has the leaves of each stage from 1 on. Any other is refused in the name of `what`.
  MANYNETS_NOINLINE Program(const Graph& graph, const std::vector<Nodes>& given,
                            const Nodes& results, std::string_view what)
      : stages(given.size() + 1) {
    struct Place {
      Index stage = 0, level = 0, at = -1;
    };
    Buffer<Place> places(graph.size());
    for (std::size_t stage = 0; stage < given.size(); ++stage) {
      for (const Node leaf : given[stage])
        places[leaf] = {static_cast<Index>(stage) + 1, 0, inputs++};
    }
    registers = inputs;
    std::vector<std::array<Index, 4>> order;
    for (const Node node : graph.beneath(results)) {
      const Operation own = graph[node];
      Place& place = places[node];
      if (own.op <= Op::each) {
        place.at = registers++;
        constants.push_back(own.op == Op::each ? Constant{0, own.of[0]}
                                               : Constant{graph.value(node), -1});
      } else if (arity(own.op) == 0) {
        if (place.at < 0)
          refuse(text("an input of ", what), leaf_name(own), "it has no such input");
      } else {
        for (std::size_t i = 0; i < arity(own.op); ++i) {
          place.stage = std::max(place.stage, places[own.of[i]].stage);
          place.level = std::max(place.level, places[own.of[i]].level + 1);
        }
        order.push_back({place.stage, place.level, static_cast<Index>(own.op), node});
      }
    }
    std::ranges::sort(order);
    for (const auto& [number, level, kind, node] : order) {
      const Operation own = graph[node];
      const auto from = [&](std::size_t i) {
        return static_cast<std::int32_t>(i < arity(own.op) ? places[own.of[i]].at : 0);
      };
      Stage& stage = stages[to_size(number)];
      if (stage.steps.empty()) stage.first = registers;
      if (stage.runs.empty() || stage.runs.back().op != own.op) stage.runs.push_back({own.op, 0});
      ++stage.runs.back().steps;
      stage.steps.push_back({from(0), from(1), from(2)});
      places[node].at = registers++;
    }
    for (const Node node : results) outputs.push_back(places[node].at);
  }

 private:
  static std::string leaf_name(const Operation& leaf) {
    std::string name(op_names[static_cast<std::size_t>(leaf.op)]);
    for (const Index i : leaf.of) name += i < 0 ? "" : text('[', i, ']');
    return name;
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail::traced

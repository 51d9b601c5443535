// A loss from a graph.
#pragma once

#include <manynets/runtime/graph_slopes.hpp>
#include <manynets/runtime/graph_text.hpp>
#include <manynets/runtime/interpreter.hpp>
#include <manynets/runtime/loss.hpp>

namespace manynets::inline MANYNETS_ISA::detail::traced {

class GraphLoss final : public SharedLoss::Formula {
 public:
  explicit GraphLoss(Statement stated) {
    const WorkingFloatMode mode;
    require(stated.constants.size() == 0, "a number in the loss", "one for each model",
            "all models have the same loss");
    outputs = stated.count("outputs", 1, Statement::most_index);
    name = text("a formula of ", outputs, " with checksum ", stated.fingerprint("loss"));
    Graph& graph = stated.graph;
    Nodes y;
    for (Index i = 0; i < outputs; ++i) y.push_back(graph.leaf(Op::y, i));
    const Nodes loss = stated.nodes("loss", 1), given = joined(y, {graph.leaf(Op::target)});
    const Nodes results = joined(slopes_by(graph, y, loss, {Graph::one}), loss);
    program_ = Program(graph, {given}, results, "the loss");
  }

  Pack<float> score(const Pack<float>* y, Pack<float> target, Pack<float>* slopes) const override {
    return run(y, target, slopes);
  }
  Pack<double> score(const Pack<double>* y, Pack<double> target,
                     Pack<double>* slopes) const override {
    return run(y, target, slopes);
  }

 private:
  template <Real T>
  MANYNETS_INLINE Pack<T> run(const Pack<T>* y, Pack<T> target, Pack<T>* slopes) const {
    Pack<T> loss;
    run_once<T>(
        program_, no_constants_, 0,
        [&](Pack<T>* inputs) MANYNETS_LAMBDA {
          for (Index i = 0; i <= outputs; ++i) inputs[i] = i < outputs ? y[i] : target;
        },
        [&](const Pack<T>* registers) MANYNETS_LAMBDA {
          for (Index i = 0; i < outputs; ++i) slopes[i] = registers[program_.outputs[i]];
          loss = registers[program_.outputs[outputs]];
        });
    return loss;
  }

  Program program_;
  Eigen::MatrixXd no_constants_;
};

inline runtime::Loss loss_of(std::string_view formulas) {
  return SharedLoss(std::make_shared<GraphLoss>(Statement(formulas)));
}

}  // namespace manynets::inline MANYNETS_ISA::detail::traced

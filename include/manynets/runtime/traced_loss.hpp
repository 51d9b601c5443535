// A loss from a graph.
//
// It always scores the user's own numbers. But a net cannot reach targets far from 1 unless its
// outputs are scaled, and how to do that is found by trying the formula. An output that is best at
// the target itself gets the target's units. Any other, such as a log rate, starts at the constant
// that suits the targets best.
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
    refuse_comparisons(graph, loss, "the loss");
    const Nodes results = joined(slopes_by(graph, y, loss, {Graph::one}), loss);
    program_ = Program(graph, {given}, results, "the loss");
    levels_.resize(outputs);
    for (Index i = 0; i < outputs && i < most_tried; ++i) levels_[i] = is_level(i);
    if (outputs > 1 || !levels_[0]) return;
    const double below = -slope(0, {0}, 1e9), above = slope(0, {2e9}, 1e9);
    const bool bounded =
        below + above <= 2 * (slope(0, {1e9 + 1e6}, 1e9) - slope(0, {1e9 - 1e6}, 1e9));
    if (bounded && below + above > 0) ignored_share = std::min(below, above) / (below + above);
  }

  /// So that the slope by a standardised output is about 1 at an error of 1.
  double gain(double divisor) const override {
    if (outputs > 1 || !levels_[0]) return 1;
    const double size = slope(0, {3 * divisor}, 2 * divisor) - slope(0, {divisor}, 2 * divisor);
    return size > 0 && std::isfinite(size) ? 2 / (divisor * size) : 1;
  }

  Scaling output_scaling(Index i, Scaling of_target) const override {
    if (levels_[i]) return of_target;
    if (i >= most_tried) return {};
    std::vector<double> y;
    for (const bool level : levels_) y.push_back(level ? of_target.offset : 0);
    const auto mean_slope = [&](double own) {
      y[to_size(i)] = own;
      return slope(i, y, of_target.offset - of_target.scale) +
             slope(i, y, of_target.offset + of_target.scale);
    };
    double low = -40, high = 40;
    if (!(mean_slope(low) < 0 && mean_slope(high) > 0)) return {};
    while (high - low > 0.01) (mean_slope((low + high) / 2) < 0 ? low : high) = (low + high) / 2;
    return {.offset = (low + high) / 2};
  }

  Pack<float> score(const Pack<float>* y, Pack<float> target, Pack<float>* slopes) const override {
    return run(y, target, slopes);
  }
  Pack<double> score(const Pack<double>* y, Pack<double> target,
                     Pack<double>* slopes) const override {
    return run(y, target, slopes);
  }

 private:
  static constexpr Index most_tried = 256;  // outputs; the work grows as their square

  /// The slope by output i.
  double slope(Index i, const std::vector<double>& y, double target) const {
    Buffer<Pack<double>> own(outputs), slopes(outputs);
    std::ranges::copy(y, own.begin());
    score(own.data(), Pack<double>(target), slopes.data());
    return slopes[i][0];
  }

  /// Whether the loss falls as output i nears the target, from either side, and at several sizes.
  bool is_level(Index i) const {
    std::vector<double> y(to_size(outputs));
    Index falls = 0;
    for (const double target : {0.4, 3.0, 50.0, 1e4}) {
      for (const double side : {-0.1, 0.1}) {
        y[to_size(i)] = target * (1 + side);
        const double away = side * slope(i, y, target);
        if (!(away >= 0)) return false;
        falls += away > 0;
      }
    }
    return falls > 1;  // it may be flat near the target, or far from it
  }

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
  Buffer<bool> levels_;  // whether each output has the target's units
  Eigen::MatrixXd no_constants_;
};

inline runtime::Loss loss_of(std::string_view formulas) {
  return SharedLoss(std::make_shared<GraphLoss>(Statement(formulas)));
}

}  // namespace manynets::inline MANYNETS_ISA::detail::traced

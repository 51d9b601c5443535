// The C++ end of peers/compare.py and peers/predict.py.
#pragma once

#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <stdexcept>

#include "predict.hpp"
#include "support/output.hpp"

namespace bench {

/// Writes the problem into `folder` as raw floats and describes it in a line of JSON. Then reads
/// the names of sides, one a line, and answers each with a fit's seconds and losses.
/// The files of `more` are written too, each from its matrices in turn.
inline void serve(const Problem& problem, const std::filesystem::path& folder,
                  const std::map<std::string, std::function<Outcome()>>& sides,
                  const std::map<std::string, std::vector<Eigen::MatrixXf>>& more = {}) {
  apps::Output output(folder);
  const auto append = [&](const std::string& name, const auto& matrix) {
    output.open(name + ".f32")
        .write(reinterpret_cast<const char*>(matrix.data()), matrix.size() * Index{sizeof(float)});
  };
  append("weights", problem.weights);
  for (const Table& table : problem.tables) {
    append("inputs", table.inputs);
    append("targets", table.targets);
  }
  for (const auto& [name, matrices] : more) {
    for (const Eigen::MatrixXf& matrix : matrices) append(name, matrix);
  }
  output.commit();

  const Workload& workload = problem.workload;
  std::cout.precision(9);
  std::cout << R"({"name": ")" << workload.name << R"(", "tensors": [)";
  const char* comma = "";
  for (const Tensor& tensor : tensors(workload)) {
    std::cout << comma << '[' << tensor.rows << ", " << tensor.cols << ']';
    comma = ", ";
  }
  const auto field = [](const char* name, auto value) {
    std::cout << ", \"" << name << "\": " << value;
  };
  std::cout << ']';
  field("models", workload.models);
  field("inputs", workload.inputs);
  field("rows", workload.rows);
  field("batch", workload.batch);
  field("epochs", workload.epochs);
  field("window", window);
  field("learning_rate", learning_rate);
  field("alpha", growth::alpha);
  field("rho", growth::rho);
  field("delta", growth::delta);
  std::cout << "}\n";

  for (std::string side; std::getline(std::cin, side);) {  // reading flushes the last answer
    if (!sides.contains(side)) throw std::invalid_argument("no side is named '" + side + "'");
    const Outcome outcome = sides.at(side)();
    std::cout << outcome.seconds << ' ' << outcome.losses.transpose() << '\n';
  }
}

/// Each task has the sides TASK-sequential and TASK-batched, which answer with seconds alone,
/// and a file of the same name with their predictions.
inline void serve_predictions(const Problem& problem, const std::filesystem::path& folder,
                              int threads) {
  std::map<std::string, std::function<Outcome()>> sides;
  std::map<std::string, std::vector<Eigen::MatrixXf>> predictions;
  for (const auto& [name, task, workload] : questions) {
    if (!workload.same_net(problem.workload)) continue;
    const auto add = [&](const std::string& side, const Predict& predict) {
      sides[side] = [predict] { return Outcome{predict().seconds, {}, {}}; };
      predictions[side] = predict().predictions;
    };
    add(std::string(name) + "-sequential", predict_sequential(problem, task, threads));
    add(std::string(name) + "-batched", predict_batched(problem, task, threads));
  }
  if (sides.empty()) throw std::invalid_argument("serve-predict does not use that workload");
  serve(problem, folder, sides, predictions);
}

}  // namespace bench

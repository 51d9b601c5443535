// The C++ end of peers/compare.py.
#pragma once

#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <stdexcept>

#include "common/output.hpp"
#include "workloads.hpp"

namespace bench {

/// Writes the problem into `folder` as raw floats and describes it in a line of JSON. Then reads
/// the names of sides, one a line, and answers each with a fit's seconds and losses.
inline void serve(const Problem& problem, const std::filesystem::path& folder,
                  const std::map<std::string, std::function<Outcome()>>& sides) {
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

}  // namespace bench

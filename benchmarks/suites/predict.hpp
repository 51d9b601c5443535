// Prediction: a whole fleet, an ensemble on shared inputs, and one row of one model.
#pragma once

#include "../predict.hpp"
#include "flags.hpp"

namespace bench {

inline Suite predict_suite(const Flags& flags) {
  Suite suite(flags.unit() + ", and one thread for a row.", {"task", "workload", "K"},
              {"tuned Eigen", "manynets", "ratio"});
  for (const Question& question : questions) {
    for (Workload workload : flags.choose({question.workload})) {
      if (question.task == Task::Row) workload.models = 1;
      std::vector<std::string> labels = name_and_models(workload);
      labels.emplace(labels.begin(), question.name);
      suite.add(labels, [=] {
        const Problem problem(workload);
        const Predict eigen = predict_sequential(problem, question.task, flags.threads);
        const Predict ours = predict_batched(problem, question.task, flags.threads);
        if (largest_gap(eigen(), ours()) > prediction_tolerance) {
          throw std::runtime_error("the predictions differ, so the times would mean nothing");
        }
        Figures f = race({{"tuned Eigen", [&] { return eigen().millions_a_second(); }},
                          {"manynets", [&] { return ours().millions_a_second(); }}},
                         flags.seconds);
        f["ratio"] = f["manynets"] / f["tuned Eigen"];
        return Row{f};
      });
    }
  }
  return suite;
}

}  // namespace bench

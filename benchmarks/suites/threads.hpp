// Few models: teams of threads, the automatic plan, and more threads than cores.
#pragma once

#include "../processes.hpp"
#include "flags.hpp"

namespace bench {

inline Suite teams_suite(const Flags& flags) {
  Suite suite(flags.unit() +
                  ".\n\"Team\" forces all threads to share each model, and \"auto\" leaves that to "
                  "the library.",
              {"workload", "K", "batch"},
              {"Eigen 1", "batched 1", "ratio 1", "team", "auto", "auto / 1"}, "plan");
  std::vector<Workload> rows;
  for (const Index batch : {64, 256, 1024}) {
    rows.push_back(mlp_wide.with_models(1).with_batch(batch));
    rows.back().epochs = 40;
  }
  rows.insert(rows.end(), {hjb.with_models(10), hjb});
  for (const Workload& workload : flags.choose(rows)) {
    std::vector<std::string> labels = name_and_models(workload);
    labels.push_back(std::to_string(workload.batch));
    suite.add(labels, [=] {
      const Problem problem(workload);
      const Batched fit = batched(problem);
      Row row;
      Figures& f = row.figures =
          race({{"Eigen 1", sequential_side(problem, 1)},
                {"batched 1", batched_side(problem, fit, flags.on(1))},
                {"team", batched_side(problem, fit, {flags.threads, flags.layout, flags.threads})},
                {"auto", batched_side(problem, fit, flags.on(flags.threads), &row.note)}},
               flags.seconds);
      f["ratio 1"] = f["batched 1"] / f["Eigen 1"];
      f["auto / 1"] = f["auto"] / f["batched 1"];
      return row;
    });
  }
  return suite;
}

/// The workload at this K and batch size, cut to some tens of milliseconds where that leaves
/// enough steps to repay the packing.
inline Workload shortened(Workload workload, Index models, Index batch) {
  const Index cost = std::max<Index>(models, 8) * parameter_count(workload) * (batch + 8);
  const Index steps = std::max<Index>(400'000'000 / cost, 256 / (batch + 8) + 4);
  workload.models = models;
  workload.batch = batch;
  workload.rows = std::min(steps, workload.rows / batch) * batch;
  workload.epochs = steps * batch / workload.rows;
  return workload;
}

inline Suite plans_suite(const Flags& flags) {
  std::vector<std::pair<std::string, Settings>> forced;
  for (const auto& [name, layout] :
       {std::pair{"models x", Layout::Models}, std::pair{"samples x", Layout::Samples}}) {
    for (int team = 1; team <= flags.threads; ++team) {
      if (flags.threads % team != 0) continue;
      forced.emplace_back(name + std::to_string(team), Settings{flags.threads, layout, team});
    }
  }
  std::vector<std::string> figures;
  figures.reserve(forced.size());
  for (const auto& plan : forced) figures.push_back(plan.first);
  figures.insert(figures.end(), {"auto", "auto / best", "Eigen", "auto / Eigen"});
  Suite suite(flags.unit() + ".\n\"Models x2\" forces that layout, with teams of 2 threads.",
              {"workload", "batch", "K"}, figures, "plan");

  const auto measure = [=](const Workload& workload) {
    const Problem problem(workload);
    const Batched fit = batched(problem);
    Row row;
    Sides sides{{"auto", batched_side(problem, fit, {flags.threads}, &row.note)},
                {"Eigen", sequential_side(problem, flags.threads)}};
    for (const auto& [name, plan] : forced)
      sides.emplace_back(name, batched_side(problem, fit, plan));
    Figures& f = row.figures = race(sides, flags.seconds);
    double best = 0;
    for (const auto& plan : forced) best = std::max(best, f[plan.first]);
    f["auto / best"] = f["auto"] / best;
    f["auto / Eigen"] = f["auto"] / f["Eigen"];
    return row;
  };
  for (const Workload& workload : flags.choose({mlp_small, mlp_wide})) {
    for (const Index batch : {1, 16, 256}) {
      for (const Index models : flags.model_counts({1, 2, 3, 10, 100, 1000})) {
        suite.add({std::string(workload.name), std::to_string(batch), std::to_string(models)},
                  [=] { return measure(shortened(workload, models, batch)); });
      }
    }
  }
  return suite;
}

inline Suite oversubscribed_suite(const Flags& flags) {
  Suite suite(flags.unit() +
                  ".\nThe total rate alone, with four times the threads, and of two such programs "
                  "at once.",
              {"workload", "K", "batch"},
              {"alone", "4x threads", "kept", "two programs", "kept by two"});
  Workload one_net = mlp_wide.with_models(1).with_batch(1024);
  one_net.epochs = 400;
  for (const Workload& workload : flags.choose({rnn_online, mlp_small, one_net})) {
    std::vector<std::string> labels = name_and_models(workload);
    labels.push_back(std::to_string(workload.batch));
    suite.add(labels, [=] {
      const Problem problem(workload);
      const Batched fit = batched(problem);
      const auto total_rate = [&](int programs, int threads) {
        return [&, programs, threads] {
          const auto rates = in_processes(programs, batched_side(problem, fit, flags.on(threads)));
          return programs * std::ranges::min(rates);  // all the work, until the last one ends
        };
      };
      Figures f = race({{"alone", total_rate(1, flags.threads)},
                        {"4x threads", total_rate(1, 4 * flags.threads)},
                        {"two programs", total_rate(2, flags.threads)}},
                       2 * flags.seconds);
      f["kept"] = f["4x threads"] / f["alone"];
      f["kept by two"] = f["two programs"] / f["alone"];
      return Row{f};
    });
  }
  return suite;
}

}  // namespace bench

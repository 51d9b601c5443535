// What run-time widths, regularisers, ragged lengths, early stopping and dead units cost, and the
// memory used.
#pragma once

#include <random>

#include "../processes.hpp"
#include "flags.hpp"

namespace bench {

/// Races the static nets against `other`, which is called `name`.
inline Suite against_static(const Flags& flags, const std::string& name,
                            Batched (*other)(const Problem&)) {
  Suite suite(flags.unit() + ".", {"workload", "K"}, {"static", name, "ratio"});
  Workload truncated = rnn_online;
  truncated.name = "rnn_16";
  truncated.truncation = 16;
  for (const Workload& workload :
       flags.choose({rnn_online, mlp_small, mlp_wide, lstm, truncated})) {
    suite.add(name_and_models(workload), [=] {
      const Problem problem(workload);
      const Batched fixed = batched(problem), loose = other(problem);
      Figures f = race({{"static", batched_side(problem, fixed, flags.on(flags.threads))},
                        {name, batched_side(problem, loose, flags.on(flags.threads))}},
                       flags.seconds);
      f["ratio"] = f[name] / f["static"];
      return Row{f};
    });
  }
  return suite;
}

inline Suite dynamic_suite(const Flags& flags) {
  return against_static(flags, "dynamic", batched_dynamic);
}

inline Suite runtime_suite(const Flags& flags) {
  return against_static(flags, "runtime", batched_at_run_time);
}

inline Suite regularizers_suite(const Flags& flags) {
  const std::vector<std::string> names{"dropout", "l1", "group_lasso", "pull", "head only"};
  std::vector<std::string> figures{"plain"};
  figures.insert(figures.end(), names.begin(), names.end());
  Suite suite(flags.unit() + ".\nThe other columns are shares of that rate.", {"workload", "K"},
              figures);
  for (const Workload& workload : flags.choose({rnn_online, mlp_small, mlp_wide, lstm})) {
    suite.add(name_and_models(workload), [=] {
      const Problem problem(workload);
      const Batched fit = batched(problem);
      const manynets::TrainerOptions options[] = {
          {.dropout = 0.1},
          {.l1 = 1e-4},
          {.group_lasso = 1e-3},
          {.anchor = problem.weights.row(0), .pull = 0.01},
          {.frozen = workload.kind == Kind::Lstm ? manynets::Numbers{0} : manynets::Numbers{0, 1}}};
      Settings settings = flags.on(flags.threads);
      Sides sides{{"plain", batched_side(problem, fit, settings)}};
      for (std::size_t i = 0; i < names.size(); ++i) {
        settings.trainer = options[i];
        sides.emplace_back(names[i], batched_side(problem, fit, settings));
      }
      Figures f = race(sides, flags.seconds);
      for (const std::string& name : names) f[name] /= f["plain"];
      return Row{f};
    });
  }
  return suite;
}

inline Suite ragged_suite(const Flags& flags) {
  constexpr Index shortest = 50, longest = 2000;
  Suite suite(flags.unit() + ".\nLengths are drawn from 50 to 2,000 rows, or all equal their mean.",
              {"workload", "K"}, {"equal", "ragged", "ratio"});
  for (Workload workload : flags.choose({rnn_online, mlp_small})) {
    workload.rows = (shortest + longest) / 2 / workload.batch * workload.batch;
    suite.add(name_and_models(workload), [=] {
      std::mt19937 engine(1);
      std::vector<Index> lengths(static_cast<std::size_t>(workload.models));
      for (Index& rows : lengths) rows = std::uniform_int_distribution(shortest, longest)(engine);
      const Problem equal(workload), ragged(workload, lengths);
      const Batched fit_equal = batched(equal), fit_ragged = batched(ragged);
      Figures f = race({{"equal", batched_side(equal, fit_equal, flags.on(flags.threads))},
                        {"ragged", batched_side(ragged, fit_ragged, flags.on(flags.threads))}},
                       flags.seconds);
      f["ratio"] = f["ragged"] / f["equal"];
      return Row{f};
    });
  }
  return suite;
}

inline Suite memory_suite(const Flags& flags) {
  Suite suite("Megabytes: data, weights and Adam's moments, against the whole process's peak.",
              {"workload", "K"}, {"needed", "peak", "ratio"});
  for (Workload workload :
       flags.choose({rnn_online.with_models(30000), mlp_small.with_models(10000),
                     mlp_wide.with_models(1024), lstm.with_models(4096)})) {
    workload.epochs = 2;
    suite.add(name_and_models(workload), [=] {
      const Index state = 3 * workload.models * parameter_count(workload) * Index{sizeof(float)};
      const double needed = data_bytes(workload) + static_cast<double>(state);
      const double peak = in_processes(1, [&] {
        fit_once(workload, flags.threads);
        return peak_bytes();
      })[0];
      return Row{{{"needed", needed / 1e6}, {"peak", peak / 1e6}, {"ratio", peak / needed}}};
    });
  }
  return suite;
}

inline Suite stopping_suite(const Flags& flags) {
  Suite suite("Seconds for 30 epochs, and with nine models in ten stopping after 3.",
              {"workload", "K"}, {"full", "stopping", "ratio"});
  for (Workload workload : flags.choose({rnn_online, mlp_small})) {
    workload.epochs = 3;
    suite.add(name_and_models(workload), [=] {
      Problem problem(workload);
      const Batched fit = batched(problem);
      // Runs repeat exactly, so a model whose tolerance is its third loss stops by then.
      Settings stopping = flags.on(flags.threads);
      const Eigen::VectorXd third = fit(stopping).losses;
      std::vector<double> tolerances(third.begin(), third.end());
      for (std::size_t k = 0; k < tolerances.size(); k += 10) tolerances[k] = 0;
      stopping.tolerance = tolerances;
      problem.workload.epochs = 30;
      const Figures fits_a_second =
          race({{"full", [&] { return 1 / fit(flags.on(flags.threads)).seconds; }},
                {"stopping", [&] { return 1 / fit(stopping).seconds; }}},
               flags.seconds);
      const double full = 1 / fits_a_second.at("full"), cut = 1 / fits_a_second.at("stopping");
      return Row{{{"full", full}, {"stopping", cut}, {"ratio", cut / full}}};
    });
  }
  return suite;
}

inline Suite dead_relu_suite(const Flags& flags) {
  constexpr Index stretches = 20, steps = 5000;
  Suite suite(
      "Microseconds a step over 100,000 steps of a ReLU mlp_small with half its units dead, on one "
      "thread.\nEach is the mean over 5,000 steps.",
      {"batch", "K"}, {"first", "last", "slowest", "slowest / first"});
  for (const Index batch : {1, 16}) {
    Workload workload = mlp_small.with_batch(batch).with_models(flags.model_counts({16})[0]);
    workload.rows = 100 * batch;  // a stretch is whole epochs
    suite.add({std::to_string(batch), std::to_string(workload.models)}, [=] {
      const Problem problem(workload);
      std::vector<double> best;
      const auto keep_best = [&] {
        const std::vector<double> seconds = seconds_with_dead_units(problem, stretches, steps);
        if (best.empty()) best = seconds;
        std::ranges::transform(best, seconds, best.begin(), std::ranges::min);
        return 0.0;
      };
      race({{"dead", keep_best}}, 2 * flags.seconds);
      const double scale = 1e6 / steps, slowest = std::ranges::max(best);
      return Row{{{"first", scale * best.front()},
                  {"last", scale * best.back()},
                  {"slowest", scale * slowest},
                  {"slowest / first", slowest / best.front()}}};
    });
  }
  return suite;
}

}  // namespace bench

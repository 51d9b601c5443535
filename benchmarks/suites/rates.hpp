// K-sequential against K-batched, and both against the machine's limits.
#pragma once

#include "../limits.hpp"
#include "flags.hpp"
#include "support/plot.hpp"

namespace bench {

inline Row sequential_against_batched(const Workload& workload, const Flags& flags, bool shuffled) {
  const Problem problem(workload);
  const Batched fit = batched(problem);
  // Once every thread has plenty of models, the loop's rate no longer depends on their number.
  const Index plenty = std::max<Index>(64 * flags.threads, 160'000 / parameter_count(workload));
  const Problem first_models(workload.with_models(std::min(workload.models, 2 * plenty)));

  Row row;
  Sides sides{{"loop", sequential_side(first_models, 1)},
              {"batched 1", batched_side(problem, fit, flags.on(1))},
              {"OpenMP", sequential_side(first_models, flags.threads)},
              {"batched", batched_side(problem, fit, flags.on(flags.threads), &row.note)}};
  if (shuffled && (workload.kind == Kind::Mlp || workload.kind == Kind::Lstm)) {
    Settings settings = flags.on(flags.threads);
    settings.shuffle = true;
    sides.emplace_back("shuffled", batched_side(problem, fit, settings));
  }
  const std::vector<Limit> limits = limits_of(workload);
  for (const Limit& limit : limits) {
    sides.emplace_back(limit.name, [&] { return limit.rate() / limit.per_sample / 1e6; });
  }

  Figures& f = row.figures = race(sides, flags.seconds);
  const Limit tightest =
      std::ranges::min(limits, {}, [&](const Limit& limit) { return f.at(limit.name); });
  f["ratio 1"] = f["batched 1"] / f["loop"];
  f["ratio"] = f["batched"] / f["OpenMP"];
  f["speed-up"] = f["batched"] / f["batched 1"];
  f["of limit"] = f["batched 1"] / f[tightest.name];
  row.note = tightest.name + "; " + row.note;
  return row;
}

inline Suite rate_suite(const std::vector<Workload>& rows, const Flags& flags, bool shuffled) {
  std::vector<std::string> figures{"loop", "batched 1", "ratio 1", "OpenMP", "batched", "ratio"};
  if (shuffled) figures.emplace_back("shuffled");
  figures.insert(figures.end(), {"speed-up", "of limit"});
  Suite suite(
      flags.unit() +
          ".\nK-sequential is tuned Eigen, as a loop and under OpenMP; at large K it trains "
          "only the first models.\nK-batched is manynets, on 1 thread and on all. \"Of "
          "limit\" is 1 thread's share of the tightest limit.",
      {"workload", "K"}, figures, "limit; plan");
  for (const Workload& workload : rows) {
    suite.add(name_and_models(workload),
              [=] { return sequential_against_batched(workload, flags, shuffled); });
  }
  return suite;
}

inline Suite headline_suite(const Flags& flags) {
  return rate_suite(flags.choose({workloads.begin(), workloads.end()}), flags, false);
}

inline Suite table_suite(const Flags& flags) {
  constexpr double most_bytes = 1e9;  // of data, which the problem and the dataset each hold
  std::vector<Workload> rows;
  for (const Workload& workload : flags.choose({workloads.begin(), workloads.end()})) {
    const auto usual = workload.kind == Kind::Hjb ? std::vector<Index>{1, 10, 50, 96, 100}
                                                  : std::vector<Index>{1, 4, 16, 128, 1024, 30000};
    for (const Index models : flags.model_counts(usual)) {
      const Workload row = workload.with_models(models);
      if (flags.models > 0 || data_bytes(row) <= most_bytes) rows.push_back(row);
    }
  }
  return rate_suite(rows, flags, true);
}

inline Suite limits_suite(const Flags& flags) {
  Suite suite(
      "One thread's limits in billion floats a second, and the million samples a second that each "
      "allows.\nLoads and stores are timed on as much memory as a pack's weights and moments take.",
      {"workload", "limit"}, {"G/s", "per sample", "allows"});
  for (const Workload& workload : flags.choose({workloads.begin(), workloads.end()})) {
    for (const Limit& limit : limits_of(workload)) {
      suite.add({std::string(workload.name), limit.name}, [=] {
        const double rate = race({{"rate", limit.rate}}, flags.seconds / 2)["rate"];
        return Row{{{"G/s", rate / 1e9},
                    {"per sample", limit.per_sample},
                    {"allows", rate / limit.per_sample / 1e6}}};
      });
    }
  }
  return suite;
}

inline Suite widths_suite(const Flags& flags) {
  Suite suite(flags.unit() +
                  ".\nThe net is 16-W-W-1 with Dynamic widths, at batch 64. \"Of FMA\" is the "
                  "automatic plan's share of the peak.",
              {"width", "K"}, {"models", "samples", "auto", "of FMA"}, "plan");
  for (const Index width : {4, 7, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256}) {
    Workload workload = mlp_wide.with_models(flags.models > 0 ? flags.models : 32 * flags.threads);
    workload.width = width;
    workload.epochs = width > 64 ? 1 : 2;
    workload.rows = width > 128 ? 640 : workload.rows;
    suite.add({std::to_string(width), std::to_string(workload.models)}, [=] {
      const Problem problem(workload);
      const Batched fit = batched_dynamic(problem);
      Row row;
      row.figures = race({{"models", batched_side(problem, fit, {flags.threads, Layout::Models})},
                          {"samples", batched_side(problem, fit, {flags.threads, Layout::Samples})},
                          {"auto", batched_side(problem, fit, {flags.threads}, &row.note)},
                          {"FMA", limits::fma_rate}},
                         flags.seconds);
      const double peak = flags.threads * row.figures["FMA"];
      row.figures["of FMA"] = row.figures["auto"] * 1e6 * multiply_adds(workload) / peak;
      return row;
    });
  }
  return suite;
}

inline Suite bfloat16_suite(const Flags& flags) {
  Suite suite(
      flags.unit() + ".\nThe net is 16-W-W-1 at batch 64, with Dynamic widths unless W is 64.",
      {"width", "K"}, {"full", "bfloat16", "ratio"}, "plan");
  for (const Index width : {32, 64, 128, 256}) {
    Workload workload = mlp_wide.with_models(flags.models > 0 ? flags.models : 4 * flags.threads);
    workload.width = width;
    suite.add({std::to_string(width), std::to_string(workload.models)}, [=] {
      const Problem problem(workload);
      const Batched fit = workload.same_net(mlp_wide) ? batched(problem) : batched_dynamic(problem);
      Settings rounded = flags.on(flags.threads);
      rounded.precision = manynets::Precision::Bfloat16;
      Row row;
      row.figures = race({{"full", batched_side(problem, fit, flags.on(flags.threads))},
                          {"bfloat16", batched_side(problem, fit, rounded, &row.note)}},
                         flags.seconds);
      row.figures["ratio"] = row.figures["bfloat16"] / row.figures["full"];
      return row;
    });
  }
  return suite;
}

using Results = std::vector<Suite::Result>;

/// Draws one figure of some rows against their label number `x`.
inline void draw(apps::Plot& plot, const Results& rows, std::size_t x, const std::string& figure,
                 const apps::Style& style) {
  std::vector<double> xs, ys;
  for (const Suite::Result& result : rows) {
    xs.push_back(std::stod(result.labels[x]));
    ys.push_back(result.row.figures.at(figure));
  }
  plot.line(xs, ys, style).points(xs, ys, {.color = style.color});
}

inline apps::Plot rate_plot(const std::string& title, const std::string& x_label) {
  return apps::Plot({.title = title,
                     .x_label = x_label,
                     .y_label = "million samples a second",
                     .log_x = true,
                     .log_y = true});
}

inline apps::Plot plot_against_models(const Results& results) {
  apps::Plot plot = rate_plot("manynets (solid) and tuned Eigen (dashed)", "models");
  int color = 0;
  for (const Workload& workload : workloads) {
    Results rows = results;
    std::erase_if(rows, [&](const auto& result) { return result.labels[0] != workload.name; });
    if (rows.empty()) continue;
    draw(plot, rows, 1, "batched", {.label = std::string(workload.name), .color = color});
    draw(plot, rows, 1, "OpenMP", {.color = color++, .dashed = true, .width = 1.2});
  }
  return plot;
}

inline apps::Plot plot_against_width(const Results& results) {
  apps::Plot plot = rate_plot("A 16-W-W-1 net at batch 64", "width W");
  draw(plot, results, 0, "models", {.label = "Layout::Models", .color = 0});
  draw(plot, results, 0, "samples", {.label = "Layout::Samples", .color = 1});
  return plot;
}

}  // namespace bench

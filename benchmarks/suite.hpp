// A suite is a table whose rows are Google benchmarks, each a race between a few sides.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "support/table.hpp"
#include "workloads.hpp"

namespace bench {

/// Each side runs once when called, and returns its rate.
using Sides = std::vector<std::pair<std::string, std::function<double()>>>;
using Figures = std::map<std::string, double>;

/// Runs the sides in turn for about `seconds` and keeps each one's best, so that a slow spell of
/// the machine touches all alike. Slow sides may take three times as long to get three rounds.
inline Figures race(const Sides& sides, double seconds) {
  Figures best;
  double spent = 0;
  int rounds = 0;
  do {
    spent += seconds_of([&] {
      for (const auto& [name, side] : sides) best[name] = std::max(best[name], side());
    });
  } while (spent < (++rounds < 3 ? 3 * seconds : seconds));
  return best;
}

struct Row {
  Figures figures;
  std::string note{};
};

class Suite {
 public:
  struct Result {
    std::vector<std::string> labels;
    Row row;
  };

  /// The table has the `labels`, then the `figures` (a row may lack some), then `note` if named.
  Suite(std::string caption, std::vector<std::string> labels, std::vector<std::string> figures,
        std::string note = {})
      : caption_(std::move(caption)),
        labels_(std::move(labels)),
        figures_(std::move(figures)),
        note_(std::move(note)) {}

  void add(std::vector<std::string> labels, std::function<Row()> measure) {
    rows_.emplace_back(std::move(labels), std::move(measure));
  }

  /// Measures the rows that Google Benchmark's flags select, and prints the table.
  std::vector<Result> run(const std::string& suite_name) const {
    if (rows_.empty()) throw std::invalid_argument(suite_name + " does not use that workload");
    std::vector<Result> results;
    for (const auto& row : rows_) {
      std::string name = suite_name;
      for (const std::string& label : row.first) name += '/' + label;
      const auto body = [&results, &row](benchmark::State& state) {
        for ([[maybe_unused]] auto once : state) results.push_back({row.first, row.second()});
        for (const auto& [key, value] : results.back().row.figures) state.counters[key] = value;
        state.SetLabel(results.back().row.note);
      };
      benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(1);
    }
    Progress progress;
    const std::size_t selected = benchmark::RunSpecifiedBenchmarks(&progress);
    benchmark::ClearRegisteredBenchmarks();
    if (selected == 0) throw std::invalid_argument("the flags select no row of " + suite_name);
    if (!results.empty()) std::cout << caption_ << "\n\n" << table(results) << std::flush;
    return results;
  }

 private:
  /// A dot for each finished row.
  struct Progress : benchmark::BenchmarkReporter {
    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& /*runs*/) override { std::cerr << '.'; }
    void Finalize() override { std::cerr << '\n'; }
  };

  static std::string cell(double value) { return apps::fixed(value, value < 0.2 ? 3 : 2); }

  [[nodiscard]] apps::Table table(const std::vector<Result>& results) const {
    std::vector<std::string> header = labels_;
    header.insert(header.end(), figures_.begin(), figures_.end());
    if (!note_.empty()) header.push_back(note_);
    apps::Table out(header);
    for (const auto& [labels, row] : results) {
      std::vector<std::string> cells = labels;
      for (const std::string& name : figures_) {
        cells.push_back(row.figures.contains(name) ? cell(row.figures.at(name)) : "");
      }
      if (!note_.empty()) cells.push_back(row.note);
      out.row(cells);
    }
    return out;
  }

  std::string caption_;
  std::vector<std::string> labels_;
  std::vector<std::string> figures_;
  std::string note_;
  std::vector<std::pair<std::vector<std::string>, std::function<Row()>>> rows_;
};

}  // namespace bench

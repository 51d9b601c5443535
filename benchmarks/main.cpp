// The benchmark program: `bench --help` lists its suites.

#include <manynets/core/cpus.hpp>
#include <optional>

#include "serve.hpp"
#include "suites/costs.hpp"
#include "suites/predict.hpp"
#include "suites/rates.hpp"
#include "suites/threads.hpp"
#include "support/command_line.hpp"

namespace bench {
namespace {

struct Entry {
  std::string_view name;
  std::string_view summary;
  Suite (*make)(const Flags&);
  apps::Plot (*plot)(const Results&) = nullptr;
  const char* plot_file = nullptr;
};

constexpr Entry suites[] = {
    {"table", "K-sequential against K-batched, K from 1 to 30,000", table_suite,
     plot_against_models, "rate-against-models.svg"},
    {"headline", "the same at each workload's own K only", headline_suite},
    {"predict", "predictions of a fleet, of an ensemble and of one row", predict_suite},
    {"limits", "the machine's FMA, divider and load/store limits", limits_suite},
    {"widths", "the rate against the net's width", widths_suite, plot_against_width,
     "rate-against-width.svg"},
    {"bfloat16", "wide nets in bfloat16 against full precision", bfloat16_suite},
    {"dynamic", "widths known at run time against compile time", dynamic_suite},
    {"runtime", "the same for a net, loss and optimizer described at run time", runtime_suite},
    {"regularizers", "dropout, penalties and frozen layers", regularizers_suite},
    {"ragged", "tables of unequal lengths", ragged_suite},
    {"memory", "peak memory", memory_suite},
    {"stopping", "most models stopping early", stopping_suite},
    {"dead-relus", "the step time over a long run with dead units", dead_relu_suite},
    {"teams", "one model or a few, on one thread and on all", teams_suite},
    {"plans", "the automatic plan against every forced one", plans_suite},
    {"oversubscribed", "more threads than cores", oversubscribed_suite},
};

void run_suite(const Entry& entry, const Flags& flags, const std::string& folder) {
  std::optional<apps::Output> output;
  if (!folder.empty()) {
    if (entry.plot == nullptr) throw std::invalid_argument("only table and widths draw for --out");
    output.emplace(folder);
  }
  const Results results = entry.make(flags).run(std::string(entry.name));
  if (!output || results.empty()) return;
  output->write(entry.plot_file, entry.plot(results).svg());
  output->commit();
}

void run_server(const Flags& flags, const std::string& folder, bool predicts) {
  if (flags.workloads.size() != 1 || folder.empty()) {
    throw std::invalid_argument("serve needs one --workload, and --out");
  }
  const Problem problem(flags.choose({workloads.begin(), workloads.end()}).front());
  if (predicts) return serve_predictions(problem, folder, flags.threads);
  const Batched fit = batched(problem);
  serve(problem, folder,
        {{"sequential", [&] { return fit_sequential(problem, flags.threads); }},
         {"batched", [&] { return fit(flags.on(flags.threads)); }}});
}

int run(int argc, char** argv) {
  std::vector<std::string> suite_names{"serve", "serve-predict"};
  std::string footer = "Suites:\n";
  for (const Entry& entry : suites) {
    suite_names.emplace_back(entry.name);
    footer.append("  ").append(entry.name).append(16 - entry.name.size(), ' ');
    footer.append(entry.summary).append("\n");
  }
  footer +=
      "  serve           answers the comparison with JAX and PyTorch\n"
      "  serve-predict   the same for predictions\n\n"
      "Google Benchmark's flags work too, such as --benchmark_filter=mlp_wide/16/ and\n"
      "--benchmark_out=FILE.json.";
  std::vector<std::string> workload_names(workloads.size());
  std::ranges::transform(workloads, workload_names.begin(), &Workload::name);
  const std::map<std::string, Layout> layouts{
      {"auto", Layout::Auto}, {"models", Layout::Models}, {"samples", Layout::Samples}};

  Flags flags;
  flags.threads = static_cast<int>(manynets::default_threads());
  std::string suite = "table", layout = "auto", folder;
  const apps::CommandLine line(
      "Times manynets against tuned Eigen code that trains one model at a time.");
  CLI::App& app = line.app();
  app.footer(footer)->allow_extras();
  app.add_option("suite", suite, "Default: table")
      ->check(CLI::IsMember(suite_names).description(""));
  app.add_option("--workload", flags.workloads, "Only this one; may be repeated")
      ->allow_extra_args(false)
      ->check(CLI::IsMember(workload_names));
  app.add_option("--models", flags.models, "K for every row")->check(CLI::Range(1, 10'000'000));
  app.add_option("--threads", flags.threads, "Default: all")->check(CLI::Range(1, 1024));
  app.add_option("--layout", layout, "Forces a layout")->check(CLI::IsMember(layouts));
  app.add_option("--seconds", flags.seconds, "For each row; 0 is one round. Default: 1.5")
      ->check(CLI::Range(0.0, 3600.0));
  app.add_option("--out", folder, "A folder for the plot of table or widths");
  if (const auto status = line.parse(argc, argv)) return *status;
  flags.layout = layouts.at(layout);

  std::vector<std::string> extras = app.remaining();
  std::vector<char*> arguments{argv[0]};
  for (std::string& extra : extras) arguments.push_back(extra.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;

  if (suite.starts_with("serve")) {
    run_server(flags, folder, suite == "serve-predict");
  } else {
    run_suite(*std::ranges::find(suites, suite, &Entry::name), flags, folder);
  }
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "bench: " << error.what() << '\n';
    return 1;
  }
}

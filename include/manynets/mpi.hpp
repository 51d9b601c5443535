// A streaming fit shared among MPI ranks. Link `manynets::mpi`.
#pragma once

#include <manynets/scale.hpp>
#include <manynets/scale/mpi_dealer.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// Replaces one rank's report by the sum of all.
inline void add_up(const Ranks& ranks, StreamReport& report) {
  const auto listed = [](const std::vector<LoadError>& errors) {
    Json list = Json::array();
    for (const LoadError& e : errors)
      list.push_back(Json::array({e.id, e.message.substr(0, 1000)}));
    return list;
  };
  const auto append = [](std::vector<LoadError>& errors, const Json& list) {
    for (const Json& error : list) {
      if (errors.size() == StreamReport::most_errors) break;
      errors.push_back({error[0].get<std::uint64_t>(), error[1].get<std::string>()});
    }
  };
  const Json mine = {{"trained", report.trained},
                     {"kept", report.kept},
                     {"repaired", report.repaired},
                     {"interrupted", report.interrupted},
                     {"samples", report.samples},
                     {"failed", report.failed},
                     {"unchecked", report.unchecked},
                     {"loading", listed(report.load_errors)},
                     {"training", listed(report.training_errors)}};
  report = {.plan = report.plan};
  for (const std::string& source :
       ranks.gather(mine.dump(-1, ' ', false, Json::error_handler_t::replace))) {
    const Json other = Json::parse(source);
    report.trained += other["trained"].get<Index>();
    report.kept += other["kept"].get<Index>();
    report.repaired += other["repaired"].get<Index>();
    report.samples += other["samples"].get<std::int64_t>();
    report.interrupted |= other["interrupted"].get<bool>();
    report.failed += other["failed"].get<Index>();
    report.unchecked += other["unchecked"].get<Index>();
    append(report.load_errors, other["loading"]);
    append(report.training_errors, other["training"]);
  }
}

}  // namespace detail

/// `stream.fit(folder, fit, view)` on all ranks of the communicator, which must all call it. Each
/// trains, and draws a chunk whenever it is free. Each gets the whole job's report, or throws if
/// any rank failed. Rank 0 shows the progress bar.
///
/// MPI must have been started with at least `MPI_THREAD_FUNNELED`, by the thread that calls this.
template <Network Net, Real T, class L, class O, detail::DataView<T> View = detail::AsRows,
          class Engine>
StreamReport fit_on_ranks(MPI_Comm communicator, const Stream<Net, T, L, O, Engine>& stream,
                          const std::filesystem::path& folder, const FitOptions& fit = {},
                          const View& view = {}) {
  const detail::KeepFloatMode mode;
  const detail::Ranks ranks(communicator);
  const detail::Stopwatch clock;
  std::optional<detail::StreamJob<T>> job;
  Index missing = 0;
  std::exception_ptr error;
  try {
    job = detail::StreamAccess::job(stream, fit, view, folder);
    missing = job->missing_models(folder);
    if (ranks.rank() == 0) job->require_room(folder, missing);
  } catch (...) {
    error = std::current_exception();
  }
  ranks.share(error);
  const auto jobs = ranks.gather(
      detail::text(job->manifest.fingerprint(), ' ', job->chunk_of(0), ' ', job->chunk_of(1)));
  detail::require(std::ranges::count(jobs, jobs[0]) == std::ssize(jobs), "the job",
                  "not the same on all ranks",
                  "they must have the same settings, shard and layout");

  StreamReport report;
  {
    detail::JobProgress progress(fit, missing, ranks.rank() == 0);
    ranks.deal(progress.callback(), [&](detail::Dealer& dealer) {
      const auto store = detail::Folder::create(folder, job->manifest);
      report = detail::run_stream(*job, store, dealer, nullptr);
      return !report.interrupted;
    });
  }
  detail::add_up(ranks, report);
  report.seconds = clock.seconds();
  return report;
}

}  // namespace manynets::inline MANYNETS_ISA

// One process, or one rank of several under an MPI launcher.
#pragma once

#ifdef LSTM_FLEET_MPI
#include <manynets/mpi.hpp>
#endif

#include <manynets/scale.hpp>

#include <cstdlib>
#include <exception>
#include <stdexcept>

namespace lstm_fleet {

class Launch {
 public:
  // A lone process leaves MPI alone, since starting it would start a daemon. Only Open MPI's and
  // MPICH's own launchers are recognised: srun sets PMI_RANK and PMIX_RANK for any program.
  explicit Launch(bool asked) {
#ifdef LSTM_FLEET_MPI
    launched_ = asked || std::getenv("OMPI_COMM_WORLD_SIZE") || std::getenv("MPI_LOCALNRANKS");
    if (!launched_) return;
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
#else
    if (asked) throw std::runtime_error("--mpi: this program was built without MPI");
#endif
  }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch() {
#ifdef LSTM_FLEET_MPI
    // After an error on one rank, finalising would wait for others that are waiting for it.
    if (launched_ && std::uncaught_exceptions() == 0) MPI_Finalize();
#endif
  }

  /// Whether this is the process that reports.
  bool leads() const { return rank_ == 0; }

  template <class Stream, class View>
  manynets::StreamReport fit(const Stream& stream, const std::filesystem::path& folder,
                             const manynets::FitOptions& options, const View& view) const {
#ifdef LSTM_FLEET_MPI
    if (launched_) return manynets::fit_on_ranks(MPI_COMM_WORLD, stream, folder, options, view);
#endif
    return stream.fit(folder, options, view);
  }

 private:
  [[maybe_unused]] bool launched_ = false;
  int rank_ = 0;
};

}  // namespace lstm_fleet

// Everything that a trainer must remember to continue bit for bit.
#pragma once

#include <manynets/core/random.hpp>
#include <manynets/engine/report.hpp>
#include <manynets/optim/schedule.hpp>

#include <bit>

namespace manynets::inline MANYNETS_ISA::detail {

struct Record {
  Outcome outcome;
  Plateau plateau;
  std::int64_t stale = 0;  // epochs since the best one
  // With patience the fleet holds the best weights and `TrainerState::last` those to train on.
  // The fingerprint is of the fleet's, when their validation loss was last put on record. It shows
  // whether the caller has edited them since.
  bool has_last = false;
  std::uint64_t fingerprint = 0;

  /// Later calls of `fit` pass such a model over, until it is reset.
  bool stopped() const {
    const Status status = outcome.status;
    return status == Status::Converged || status == Status::StoppedEarly ||
           status == Status::Diverged;
  }

  /// The fleet's weights are now simply the last ones.
  void forget_best() {
    outcome.best_epoch = stale = 0;
    outcome.best_loss = Outcome{}.best_loss;
    has_last = false;
  }

  /// Early stopping and reduce-on-plateau count from now. The learning rate stays.
  void renew_patience() {
    stale = 0;
    plateau = {.factor = plateau.factor};
  }
};

/// Marks a trainer while `fit` runs. A copy of the trainer is not marked.
struct Fitting {
  bool on = false;

  Fitting() = default;
  Fitting(const Fitting& /*other*/) noexcept {}
  Fitting& operator=(const Fitting& /*other*/) noexcept {
    return *this;
  }  // NOLINT(bugprone-unhandled-self-assignment)

  void require_idle(const char* call) const {
    require(!on, call, "called from within fit", "must wait until that has returned");
  }
};

template <Real T>
struct TrainerState {
  std::vector<Buffer<T>> moments;  // each K x P, in the order of the optimizer's names
  Buffer<T> last;                  // K x P, or empty until patience is used
  Buffer<Record> records;
  // What `Layout::Auto` came to, and for which batch. It stands even in a build that would choose
  // otherwise.
  Layout layout = Layout::Auto;
  Index layout_batch = 0;
  Fitting fitting;
};

/// Checkpoints store this, so its value never changes.
template <Real T>
std::uint64_t fingerprint(const T* weights, Index count) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  std::uint64_t sum = 0, key = 0;
  for (Index i = 0; i < count; ++i)
    sum += mix(std::bit_cast<Bits>(weights[i]) + (key += golden_step));
  return sum;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

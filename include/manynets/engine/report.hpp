// What a training run gives back.
#pragma once

#include <manynets/core/count.hpp>
#include <manynets/core/extent.hpp>
#include <manynets/engine/flaw.hpp>

#include <algorithm>
#include <vector>

namespace manynets::inline MANYNETS_ISA {

/// How a model's training ended. Files store these numbers, so they never change.
enum class Status : std::uint8_t {
  Untrained = 0,
  Finished = 1,      ///< it ran all its epochs
  Converged = 2,     ///< its loss reached the tolerance
  StoppedEarly = 3,  ///< its validation loss ran out of patience, or polishing found no step
  Interrupted = 4,   ///< the run was stopped first; it is as after its last whole epoch
  Diverged = 5,      ///< something became non-finite; it is as before that epoch
  BadData = 6,       ///< its table holds infinity, NaN outside the targets, or an invalid label
  NoData = 7,        ///< it has no training sample with a target
  LoadFailed = 8,    ///< a streaming fit's loader threw
  Running = 9,       ///< only in an `EpochEvent`: it has epochs left
  FailedCheck = 10,  ///< it solves its equations where it trained, but fails a check elsewhere
};

constexpr const char* to_string(Status status) {
  constexpr const char* names[] = {"untrained",   "finished", "converged",   "stopped early",
                                   "interrupted", "diverged", "bad data",    "no data",
                                   "load failed", "running",  "failed check"};
  return names[static_cast<int>(status)];
}

/// What the lanes of a register hold. Files store these numbers.
enum class Layout : std::uint8_t {
  Auto = 0,
  Models = 1,   ///< a model each: best for many small models
  Samples = 2,  ///< samples of one model: best for few or wide models with large batches
};

constexpr const char* to_string(Layout layout) {
  return layout == Layout::Auto ? "auto" : layout == Layout::Models ? "models" : "samples";
}

/// What the operands of a net's wide matrix products are rounded to.
enum class Precision : std::uint8_t { Full, Bfloat16 };

constexpr const char* to_string(Precision precision) {
  return precision == Precision::Full ? "full" : "bfloat16";
}

/// How several threads train one model.
enum class Sharing : std::uint8_t {
  SummedGradients,  ///< they split each batch; the result has the same bits as on one thread
  AveragedWeights,  ///< each trains a copy on its share of the batches, and the copies are averaged
  Hogwild,          ///< each takes its share of the batches and updates shared weights unlocked
};

/// How a run was spread over lanes and threads.
struct Plan {
  Layout layout = Layout::Auto;
  Index threads = 1;
  Index threads_per_model = 1;  ///< the team that shares one model, or one pack of models
  Sharing sharing = Sharing::SummedGradients;
  const char* instruction_set = manynets::instruction_set;
  Index lanes = 1;
  std::string reason{};
  Precision precision =
      Precision::Full;  ///< that the run had, which may be more than was asked for
};

/// One model's standing. Counts run over all the trainer's calls of `fit`.
struct Outcome {
  Status status = Status::Untrained;
  /// The last whole epoch's mean over valid targets, in the net's units. NaN before the first.
  double loss = std::numeric_limits<double>::quiet_NaN();
  std::int64_t epochs = 0;
  std::int64_t steps = 0;
  /// Measured after that epoch. NaN without validation samples.
  double validation_loss = std::numeric_limits<double>::quiet_NaN();
  /// With patience: the epoch, from 1, whose weights the fleet holds, and its validation loss.
  std::int64_t best_epoch = 0;
  double best_loss = std::numeric_limits<double>::quiet_NaN();
  detail::Flaw flaw{};

  /// Why the status is `BadData`, `NoData`, `Diverged` or `FailedCheck`, or else empty. Files do
  /// not keep it.
  std::string reason() const { return flaw.words(); }

  /// Whether the status is `Finished`, `Converged` or `StoppedEarly`.
  bool succeeded() const {
    return status == Status::Finished || status == Status::Converged ||
           status == Status::StoppedEarly;
  }
};

namespace detail {

inline Status status_of(const Flaw& flaw) {
  if (!flaw) return Status::Finished;
  if (flaw.kind >= Flaw::fresh_loss) return Status::FailedCheck;
  if (flaw.kind >= Flaw::loss) return Status::Diverged;
  return flaw.kind >= Flaw::no_rows ? Status::NoData : Status::BadData;
}

inline void set_status(Outcome& outcome, Status status) {
  outcome.status = status;
  outcome.flaw = {};
}

inline void set_status(Outcome& outcome, const Flaw& flaw) {
  outcome.status = status_of(flaw);
  outcome.flaw = flaw;
}

}  // namespace detail

struct EpochLoss {
  double loss;
  double validation_loss;
};

struct Report {
  std::vector<Outcome> outcomes{};
  Plan plan{};
  double seconds = 0;
  std::int64_t samples =
      0;  ///< rows, time steps or points trained on in this call, over all models
  std::vector<std::vector<EpochLoss>> histories{};  ///< empty unless `history` was on

  Index size() const { return std::ssize(outcomes); }
  auto begin() const { return outcomes.begin(); }
  auto end() const { return outcomes.end(); }

  const Outcome& operator[](Count position) const& {
    detail::require_position(position, size());
    return outcomes[detail::to_size(position)];
  }

  /// One model's losses for each epoch of this call.
  const std::vector<EpochLoss>& history(Count position) const& {
    detail::require_position(position, size());
    detail::require(!histories.empty(), "the option history", "off", "a history was asked for");
    return histories[detail::to_size(position)];
  }

  // A temporary report gives copies, so that `for (auto x : trainer.fit(...).history(0))` is safe.
  Outcome operator[](Count position) const&& { return (*this)[position]; }
  std::vector<EpochLoss> history(Count position) const&& { return history(position); }

  Index count(Status status) const {
    return std::count_if(begin(), end(), [&](const Outcome& o) { return o.status == status; });
  }

  double samples_per_second() const {
    return seconds > 0 ? static_cast<double>(samples) / seconds : 0;
  }
};

}  // namespace manynets::inline MANYNETS_ISA

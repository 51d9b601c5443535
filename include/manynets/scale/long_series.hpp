// Training on the windows of a series that is too long for memory.
#pragma once

#include <manynets/io/file.hpp>
#include <manynets/scale/pipeline.hpp>
#include <manynets/train/trainer.hpp>

namespace manynets::inline MANYNETS_ISA {

/// A file of rows and nothing else. A row is its inputs and then its targets, in the fleet's number
/// type and this machine's byte order, as numpy's `tofile` writes them.
struct SeriesFile {
  std::filesystem::path path{};
  Count block_windows = 1 << 16;  ///< read at once; rounded up to whole batches
  Id seed = 0;                    ///< for the order of the blocks
};

namespace detail {

template <Real T>
struct SeriesBlock {
  RowMatrix<T> rows;
  Dataset<T> data;
};

/// A block's windows, which take their standardisation from the whole file.
template <Real T>
struct BlockWindows : WindowView<T> {
  const Summary* whole;
};

/// A file's windows in blocks. Neighbouring blocks share rows, so no window is lost between them.
template <Real T>
class SeriesBlocks {
 public:
  SeriesBlocks(const SeriesFile& series, const WindowOptions& window, Index batch, Index inputs,
               Index targets)
      : file_(series.path),
        length_(window.length.checked("windows.length", 1)),
        stride_(window.stride.checked("windows.stride", 1)),
        inputs_(inputs),
        targets_(targets),
        per_block_(groups_of(batch, series.block_windows.checked("block_windows", 1)) * batch) {
    if (file_.size() % row_bytes() != 0) {
      fail(series.path, "its ", file_.size(), " bytes are not whole rows of ", inputs,
           " inputs and ", targets, " targets, at ", sizeof(T), " bytes a number");
    }
    const Index rows = file_.size() / row_bytes();
    if (rows < length_) fail(series.path, "it has ", rows, " rows, and a window needs ", length_);
    windows_ = (rows - length_) / stride_ + 1;
  }

  Index count() const { return groups_of(per_block_, windows_); }

  /// The block as a table that all the models share.
  std::unique_ptr<SeriesBlock<T>> read(Index number, Index models) const {
    const Index first = number * per_block_, size = std::min(per_block_, windows_ - first);
    auto block = std::make_unique<SeriesBlock<T>>();
    RowMatrix<T>& rows = block->rows;
    rows.resize((size - 1) * stride_ + length_, inputs_ + targets_);
    file_.read(first * stride_ * row_bytes(), rows.data(), rows.rows() * row_bytes());
    if (models == 0) return block;
    block->data.borrow(rows.leftCols(inputs_), rows.rightCols(targets_));
    block->data.repeat(0, models - 1);
    return block;
  }

  /// Of the rows that windows cover, in one pass over the file.
  Summary summarize(ScalingRow row, Targets scored, Tails tails,
                    const std::atomic<bool>* stop) const {
    Summary summary(row);
    const Index end = (windows_ - 1) * stride_ + length_, most = per_block_ * stride_;
    RowMatrix<T> rows;
    for (Index first = 0; first < end && !(stop && *stop); first += most) {
      rows.resize(std::min(most, end - first), inputs_ + targets_);
      file_.read(first * row_bytes(), rows.data(), rows.rows() * row_bytes());
      Buffer<RowUse> uses(rows.rows());
      for (Index i = 0, at = first; i < uses.size(); ++i, ++at) {
        const bool last = at >= length_ - 1 && (at - length_ + 1) % stride_ == 0;
        if (at % stride_ < length_)
          uses[i] = last || scored == Targets::Every ? scored_row : input_row;
      }
      summary.add(Table<T>{rows.rows(),
                           {rows.data(), inputs_, rows.cols()},
                           {rows.data() + inputs_, targets_, rows.cols()}},
                  uses, tails);
    }
    return summary;
  }

 private:
  Index row_bytes() const { return (inputs_ + targets_) * Index{sizeof(T)}; }

  InputFile file_;
  Index length_, stride_, inputs_, targets_, per_block_, windows_ = 0;
};

}  // namespace detail

/// Trains every model of the trainer on the series' windows, for `options.epochs` passes over the
/// file. At most two blocks are in memory: the next is read while this one trains, unless `threads`
/// is 1. Unshuffled and without dropout, the weights are those of `fit` on the whole series.
/// Shuffling orders the blocks and the windows within each.
///
/// To the trainer each block is an epoch: in outcomes, histories, callbacks and schedules. A block
/// with bad data ends the run. Models that may need a standardisation cost one more pass.
template <Network Net, Real T, class L, class O>
Report fit_from_disk(Trainer<Net, T, L, O>& trainer, const SeriesFile& series,
                     const WindowOptions& window, const FitOptions& options = {}) {
  using namespace detail;
  const KeepFloatMode mode;
  const Architecture& net = trainer.fleet().architecture();
  const Index models = trainer.fleet().size();
  check_options(options, models);
  require(!options.split.validates(), "split", options.split.summary(),
          "a series on disk has none: hold rows out in a table of their own, and call evaluate");
  require(options.epoch_limit == 0, "epoch_limit", Index{options.epoch_limit},
          "must be 0 for a series on disk");
  const SeriesBlocks<T> blocks(series, window, options.batch_size, net.inputs(),
                               net.outputs() / group_size(trainer.loss(), net.outputs()));
  const std::uint64_t seed = series.seed.checked("seed");
  auto& records = Access::state(trainer).records;

  const Stopwatch clock;
  const FleetStorage<T>& fleet = Access::storage(trainer.fleet());
  Summary whole;
  if (fleet.any_model([&](Index k) { return fleet.may_standardize(k, options.standardize); })) {
    whole = blocks.summarize(fleet.scaling_row(), window.targets,
                             tails_for(ignored_share(trainer.loss()), options.standardize),
                             options.stop);
  }
  std::optional<ProgressBar> bar;
  if (options.progress)
    bar.emplace(static_cast<double>(options.epochs) * static_cast<double>(blocks.count()));
  std::atomic<bool> ended = false;
  FitOptions once = options;
  once.epochs = 1;
  once.progress = false;
  if (whole.columns().empty()) once.standardize = Standardize::None;
  if (options.on_epoch) {
    once.on_epoch = [&](const EpochEvent& event) {
      const Action action = options.on_epoch(event);
      if (action == Action::Stop) ended = true;
      return action;
    };
  }

  Report total;
  if (options.history) total.histories.resize(to_size(models));
  const auto train = [&](const SeriesBlock<T>& block) {
    if (ended) return;
    const Report report = trainer.fit(BlockWindows<T>{windows(block.data, window), &whole}, once);
    total.plan = report.plan;
    total.samples += report.samples;
    for (std::size_t k = 0; k < report.histories.size(); ++k) {
      std::ranges::copy(report.histories[k], std::back_inserter(total.histories[k]));
    }
    if (bar) bar->advance(1, static_cast<double>(report.samples));
    if (report.count(Status::Interrupted) + report.count(Status::BadData) > 0 ||
        std::ranges::all_of(records, &Record::stopped)) {
      ended = true;
    }
  };
  for (Index pass = 0; pass < options.epochs && !ended; ++pass) {
    // Keyed by the trainer's own count, so that a run continues the same after a checkpoint.
    std::int64_t epochs = 0;
    for (const Record& record : records) epochs = std::max(epochs, record.outcome.epochs);
    Selection order;
    order.choose({}, blocks.count(), 0, 0);
    if (options.shuffle) order.shuffle(Random(seed, shuffling, epochs));
    Index next = 0;
    const auto load = [&] {
      return next < blocks.count() && !ended ? blocks.read(order[next++], models) : nullptr;
    };
    pipeline(resolve_threads(options.threads) > 1, load, train, [](const SeriesBlock<T>&) {});
  }

  for (Record& record : records) {
    Outcome& outcome = record.outcome;  // a last block without targets does not undo the others
    if (outcome.status == Status::NoData && outcome.epochs > 0)
      set_status(outcome, Status::Finished);
    if (outcome.status == Status::Finished && ended) outcome.status = Status::Interrupted;
    total.outcomes.push_back(outcome);
  }
  total.seconds = clock.seconds();
  return total;
}

}  // namespace manynets::inline MANYNETS_ISA

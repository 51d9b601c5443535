// One chunk in the hands of a writer: which of its models are to train, and its new file.
#pragma once

#include <manynets/scale/job.hpp>
#include <manynets/scale/spare_copies.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <Real T>
class ChunkWork {
 public:
  /// With `chosen` places it trains those again. Otherwise it trains the models that are missing or
  /// damaged, and those that failed on data which the loader no longer gives.
  ChunkWork(const StreamJob<T>& job, const Folder& folder, Index number, ChunkLock lock,
            const std::vector<Index>* chosen)
      : job_(job),
        folder_(folder),
        number_(number),
        first_(folder.manifest().first_of(number)),
        lock_(std::move(lock)),
        chosen_(chosen),
        spares_(folder, number) {
    std::vector<Index> all(to_size(folder.manifest().size_of(number)));
    std::iota(all.begin(), all.end(), 0);
    if (chosen || folder.has(number)) {
      try {
        damaged_ = contents_.emplace(old_.emplace(folder.open(number))).damaged;
      } catch (const DamagedFile&) {
        if (chosen) throw;  // only the job's own settings may make the other models again
        old_.reset();
        damaged_ = all;
      }
    }
    todo_ = chosen ? *chosen : old_ ? damaged_ : all;
    std::vector<Index> lost = old_ ? damaged_ : all;
    std::erase_if(
        lost, [&](Index place) { return chosen && std::ranges::binary_search(*chosen, place); });
    rescued_ = spares_.find(lost);
    if (old_ && !chosen) check_data();
    if (!todo_.empty()) lock_.require_writable(folder.path());
  }

  bool all_loaded() const { return loaded_ == std::ssize(todo_); }
  bool all_written() const { return written_ == std::ssize(todo_); }

  /// The positions in the job of up to `most` models that are yet to be loaded.
  Buffer<Index> next_positions(Index most) const {
    Buffer<Index> positions;
    for (const Index place : slice(todo_, loaded_, std::min(most, std::ssize(todo_) - loaded_))) {
      positions.push_back(first_ + place);
    }
    return positions;
  }
  void count_as_loaded(Index models) { loaded_ += models; }

  /// Adds a trained part to the new file, and gives that its name after the last one.
  void write(Part<T>& part) {
    for (Index k = 0; k < part.fleet.size(); ++k) {
      Outcome& outcome = part.state.records[k].outcome;
      const auto& error = part.load_errors[to_size(k)];
      if (error) set_status(outcome, Status::LoadFailed);
      if (!outcome.succeeded())
        failures_[part.positions[k] - first_] = {outcome, error.value_or(outcome.reason())};
    }
    write_models(part);
    written_ += part.fleet.size();
    if (!all_written()) return;
    for (const auto& [place, row] : rescued_) {
      file_->copy(spares_.file(), row, 1, place);
      failures_.erase(place);
    }
    old_.reset();  // under Windows, not every file system replaces a file that is open
    file_->commit();
    if (!other_settings() && !present(folder_.spare_path(number_))) return;
    const ModelReader whole = folder_.open(number_);
    spares_.renew(whole, contents_.emplace(whole));
    rewritten_ = true;
  }

  /// Counts the chunk's models, once all are written.
  void add_to(StreamReport& report) {
    for (Index place = 0; contents_ && !chosen_ && place < contents_->size(); ++place) {
      const bool known = rewritten_ || !std::ranges::binary_search(todo_, place);
      if (!known || !contents_->failed(place)) continue;
      const Status status = contents_->statuses[place];
      failures_.try_emplace(place, Outcome{.status = status},
                            text(to_string(status), ", in an earlier call"));
    }
    for (const auto& [place, failure] : failures_) {
      const auto& [outcome, message] = failure;
      const bool loading = outcome.status == Status::LoadFailed;
      auto& list = loading ? report.load_errors : report.training_errors;
      if (list.size() == StreamReport::most_errors) continue;
      list.push_back(
          {folder_.manifest().first_id + static_cast<std::uint64_t>(first_ + place), message});
      if (!loading) report.outcomes.push_back(outcome);
    }
    report.failed += std::ssize(failures_);
    report.trained += written_;
    if (chosen_) return;
    report.kept += folder_.manifest().size_of(number_) - written_;
    report.repaired += std::ssize(damaged_);
    report.unchecked += unchecked_;
  }

 private:
  bool other_settings() const { return job_.manifest.fingerprint() != folder_.fingerprint(); }

  /// Training a sound model again would lose it, so changed data is for the caller to act on.
  void check_data() {
    const ChunkContents& stored = *contents_;
    const auto compares = [&](Index place) {
      return (job_.options.record_data || stored.statuses[place] == Status::LoadFailed) &&
             !(job_.fit.stop && *job_.fit.stop);
    };
    const Loader<T> load = [&](std::uint64_t id) {
      const bool had_none =
          stored.statuses[static_cast<Index>(id - stored.ids[0])] == Status::LoadFailed;
      return had_none ? job_.checked_table(id) : job_.load(id);
    };
    const auto found = compare_data(stored, load, job_.loaders, compares);
    std::vector<std::uint64_t> stale;
    for (Index place = 0; place < stored.size(); ++place) {
      const auto& [result, error] = found[to_size(place)];
      if (result == Comparison::changed && stored.failed(place)) {
        todo_.push_back(place);
      } else if (result == Comparison::changed) {
        stale.push_back(stored.ids[to_size(place)]);
      } else if (error && stored.statuses[place] == Status::LoadFailed) {
        failures_[place] = {{.status = Status::LoadFailed}, *error};
      } else if (result == Comparison::unknown && job_.options.record_data &&
                 stored.intact(place)) {
        ++unchecked_;
      }
    }
    std::ranges::sort(todo_);
    if (stale.empty()) return;
    fail<ChangedData>(folder_.path(), "the data of model ", stale[0],
                      stale.size() > 1 ? text(" and of at least ", stale.size() - 1, " more") : "",
                      " has changed since training. Give the ids from `changed` to `retrain`, or "
                      "use another folder");
  }

  void write_models(Part<T>& part) {
    // Every part of a chunk must have the same tensors.
    const bool keep_state = job_.options.keep_state;
    FleetStorage<T>& fleet = part.fleet;
    fleet.allocate_scaling();
    keep_state ? fleet.allocate_summaries() : fleet.summaries.clear();
    const RecordTable records(part.state.records, keep_state);
    ConstColumns columns = records.columns();
    columns.merge(columns_of_fleet(std::as_const(fleet), 0, fleet.pasts.data()));
    if (job_.options.record_data) {
      columns[data_checksums] = column(std::as_const(part.data_checksums).data());
    }
    Buffer<StoredView> views(other_settings() ? fleet.size() : 0,
                             StoredView::of(job_.manifest.settings));
    if (!views.empty()) {
      const auto own = column_of(views.data());
      columns[retrained_tensor] = {own.dtype, own.row_shape, own.data};
    }
    Metadata metadata = describe(job_.net);
    metadata["job"] = folder_.fingerprint();
    describe(job_.options.names, metadata);
    if (keep_state) {
      part.state.layout = job_.fit.layout;
      part.state.layout_batch = job_.step.batch;
      columns.merge(columns_of_state(std::as_const(part.state), job_.optimizer, job_.net));
      metadata.merge(describe(part.state, job_.optimizer));
    }
    if (!file_) begin_file(metadata, columns);

    const auto place = [&](Index k) { return part.positions[k] - first_; };
    // A model that could not be loaded again stays as it was.
    const auto stays = [&](Index k) {
      return part.load_errors[to_size(k)] && old_ && contents_->intact(place(k));
    };
    for (Index first = 0, end = 1; first < fleet.size(); first = end++) {
      if (stays(first)) continue;
      while (end < fleet.size() && place(end) == place(end - 1) + 1 && !stays(end)) ++end;
      file_->write(place(first), end - first, columns, first);
    }
  }

  /// It starts as a copy of the old one, and has the tensors of every source of its models.
  void begin_file(Metadata metadata, ConstColumns columns) {
    if (old_) {
      columns.merge(old_->columns());
      metadata.merge(Metadata(old_->metadata()));
    }
    if (!rescued_.empty()) columns.merge(spares_.file().columns());
    file_.emplace(folder_.chunk_path(number_), metadata, columns,
                  folder_.manifest().ids_of(number_), third_version);
    if (old_) file_->copy(*old_, 0, old_->size(), 0);
  }

  const StreamJob<T>& job_;
  const Folder& folder_;
  Index number_, first_;
  ChunkLock lock_;
  const std::vector<Index>* chosen_;
  SpareCopies spares_;
  std::optional<ModelReader> old_;
  std::optional<ChunkContents> contents_;  // of the old file, or of the new one if `rewritten_`
  std::optional<ModelWriter> file_;
  // All of these go by the place in the chunk.
  std::vector<Index> damaged_, todo_;
  std::map<Index, Index> rescued_;
  std::map<Index, std::pair<Outcome, std::string>> failures_;
  Index loaded_ = 0, written_ = 0, unchecked_ = 0;
  bool rewritten_ = false;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

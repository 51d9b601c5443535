// One process's share of a streaming fit: claim a chunk, and load, train and write it in parts.
#pragma once

#include <manynets/scale/dealer.hpp>
#include <manynets/scale/job.hpp>
#include <manynets/scale/pipeline.hpp>

#include <memory>
#include <thread>

namespace manynets::inline MANYNETS_ISA::detail {

/// The models to train again in each chunk, by their place in it.
using Chosen = std::map<Index, std::vector<Index>>;

template <Real T>
class StreamRun {
 public:
  /// With `chosen` it trains those models, and otherwise the ones that the store lacks.
  StreamRun(const StreamJob<T>& job, const Folder& folder, Dealer& dealer,
            const Chosen* chosen = nullptr)
      : job_(job),
        manifest_(folder.manifest()),
        folder_(folder),
        dealer_(dealer),
        chosen_(chosen) {}

  StreamReport run() {
    folder_.sweep();
    // Chunks that another writer had are looked at again, until it has finished them or died.
    while (true) {
      pipeline(
          job_.overlaps(), [&] { return load(); }, [&](ChunkPart& part) { train(part); },
          [&](ChunkPart& part) { write(part); });
      if (busy_.empty() || stopping()) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      again_.swap(busy_);
    }
    report_.interrupted = unfinished_ > 0 || !drawn_all_ || !busy_.empty() || !again_.empty();
    return std::move(report_);
  }

 private:
  struct Chunk {
    Index number;
    ChunkLock lock;
    std::optional<ModelReader> old{};
    std::vector<Index> damaged{};  // places in the chunk, as are those of `todo`
    std::vector<Index> todo{};
    Index loaded = 0, written = 0, failed = 0;
    std::optional<ModelWriter> file{};
  };

  struct ChunkPart : Part<T> {
    std::shared_ptr<Chunk> chunk;
    bool trained = false;
  };

  bool stopping() const { return stopped_ || (job_.fit.stop && *job_.fit.stop); }

  std::optional<Index> next_chunk() {
    if (!again_.empty()) {
      const Index chunk = again_.back();
      again_.pop_back();
      return chunk;
    }
    while (!drawn_all_) {
      const auto ticket = dealer_.draw();
      if (!ticket) {
        stopped_ = true;
        break;
      }
      const Index chunk = job_.chunk_of(*ticket);
      drawn_all_ = chunk >= manifest_.chunks();
      if (!drawn_all_ && (!chosen_ || chosen_->contains(chunk))) return chunk;
    }
    return std::nullopt;
  }

  /// The chunk with what is to do in it, or null if that is nothing or another writer has it.
  std::shared_ptr<Chunk> open(Index number) {
    auto lock = folder_.lock(number, false);
    if (!lock) {
      busy_.push_back(number);
      return nullptr;
    }
    std::shared_ptr<Chunk> chunk(new Chunk{number, std::move(*lock)});
    std::vector<Index> all(to_size(manifest_.size_of(number)));
    std::iota(all.begin(), all.end(), 0);
    if (chosen_ || folder_.has(number)) {
      try {
        chunk->damaged = chunk->old.emplace(folder_.open(number)).damaged_models();
      } catch (const DamagedFile&) {
        if (chosen_) throw;  // only the job's own settings may make the other models again
        chunk->old.reset();
        chunk->damaged = all;
      }
    }
    chunk->todo = chosen_ ? chosen_->at(number) : chunk->old ? chunk->damaged : all;
    report_.kept += chosen_ ? 0 : std::ssize(all) - std::ssize(chunk->todo);
    if (chunk->todo.empty()) return nullptr;
    chunk->lock.require_writable(folder_.path());
    ++unfinished_;
    return chunk;
  }

  std::unique_ptr<ChunkPart> load() {
    while (!loading_ && !stopping()) {
      const auto number = next_chunk();
      if (!number) break;
      loading_ = open(*number);
    }
    if (stopping()) loading_.reset();
    if (!loading_) return nullptr;

    auto part = std::make_unique<ChunkPart>();
    part->chunk = loading_;
    Chunk& chunk = *loading_;
    const Index most = std::min(job_.part_models, std::ssize(chunk.todo) - chunk.loaded);
    for (const Index place : slice(chunk.todo, chunk.loaded, most)) {
      part->positions.push_back(manifest_.first_of(chunk.number) + place);
    }
    load_tables(*part);
    initialize(*part);
    chunk.loaded += part->positions.size();
    if (chunk.loaded == std::ssize(chunk.todo)) loading_.reset();
    return part;
  }

  std::uint64_t id_of(Index position) const {
    return manifest_.first_id + static_cast<std::uint64_t>(position);
  }

  /// Drops the part's last models if the tables of the first fill the budget.
  void load_tables(Part<T>& part) const {
    part.tables.resize(to_size(part.positions.size()));
    part.load_errors.resize(part.tables.size());
    part.data_checksums.resize(part.positions.size());
    const auto load_one = [&](Index k) {
      part.load_errors[to_size(k)] = failure_of([&] {
        ModelData<T> data = job_.load(id_of(part.positions[k]));
        require_columns(data, job_.net.inputs(), job_.targets);
        require(bytes_of(data) <= Index{job_.options.memory_mb} << 20, "the table's size",
                mebibytes(bytes_of(data)), "memory_mb is ", Index{job_.options.memory_mb});
        if (job_.options.record_data) part.data_checksums[k] = checksum_of(data);
        part.tables[to_size(k)] = std::move(data);
      });
      return bytes_of(part.tables[to_size(k)]);
    };
    part.positions.resize(
        load_within(part.positions.size(), job_.part_data_bytes, job_.loaders, load_one));
    for (std::size_t k = 0; k < to_size(part.positions.size()); ++k) {
      const auto error = failure_of([&] { lend(part.data, part.tables[k]); });
      if (!error) continue;
      part.load_errors[k] = error;
      lend(part.data, part.tables[k] = {});
    }
  }

  void initialize(Part<T>& part) const {
    FleetStorage<T>& fleet = part.fleet = FleetStorage<T>(job_.net, part.positions.size());
    if (job_.masks()) fleet.allocate_mask();
    if (job_.start && !job_.start->scaling.empty()) fleet.allocate_scaling();
    const std::uint64_t seed = job_.options.fleet.seed.checked("seed");
    load_within(fleet.size(), 1, job_.loaders, [&](Index k) {
      const WorkingFloatMode mode;
      fleet.ids[k] = id_of(part.positions[k]);
      fleet.seeds[k] = seed;
      if (job_.start) {
        fleet.copy_function(k, *job_.start, 0);
      } else {
        fleet.initialize(k);
      }
      const Index inputs = job_.net.inputs();
      if (job_.mask)
        std::copy_n(job_.mask + part.positions[k] * inputs, inputs, &fleet.mask[k * inputs]);
      return Index{0};
    });
  }

  void train(ChunkPart& part) {
    if (stopping()) return;
    job_.train(part);
    part.trained = part.report.count(Status::Interrupted) == 0;
    if (!part.trained || part.asked_to_stop) stopped_ = true;
    part.data = {};
    part.tables.clear();
    if (!job_.options.keep_state) part.state.moments.clear();
  }

  void write(ChunkPart& part) {
    if (!part.trained) return;
    Chunk& chunk = *part.chunk;
    const Index size = part.fleet.size();
    for (Index k = 0; k < size; ++k) {
      Outcome& outcome = part.state.records[k].outcome;
      const auto& error = part.load_errors[to_size(k)];
      if (error) set_status(outcome, Status::LoadFailed);
      if (!has_failed(outcome)) continue;
      ++chunk.failed;
      auto& list = error ? report_.load_errors : report_.training_errors;
      if (list.size() < StreamReport::most_errors) {
        list.push_back({part.fleet.ids[k], error.value_or(outcome.reason())});
        if (!error) report_.flaws.push_back(outcome.flaw);
      }
    }
    write_models(chunk, part);
    report_.samples += part.report.samples;
    report_.plan = part.report.plan;
    dealer_.finished(size, part.report.samples);

    chunk.written += size;
    if (chunk.written < std::ssize(chunk.todo)) return;
    chunk.old.reset();  // under Windows, not every file system replaces a file that is open
    chunk.file->commit();
    --unfinished_;
    report_.trained += chunk.written;
    report_.failed += chunk.failed;
    if (!chosen_) report_.repaired += std::ssize(chunk.damaged);
  }

  void write_models(Chunk& chunk, Part<T>& part) const {
    part.fleet.allocate_scaling();  // so that a retrained model may have one
    const bool keep_state = job_.options.keep_state;
    const RecordTable records(part.state.records, keep_state);
    ConstColumns columns = records.columns();
    columns.merge(columns_of_fleet(std::as_const(part.fleet)));
    // A chunk keeps the tensors that it was first written with. 0 is for a table that is not known.
    if (chunk.old ? chunk.old->tensors().contains(data_checksums) : job_.options.record_data) {
      columns[data_checksums] = column(std::as_const(part.data_checksums).data());
    }
    Metadata metadata = describe(job_.net);
    metadata["job"] = folder_.fingerprint();
    if (keep_state) {
      part.state.layout = job_.fit.layout;
      part.state.layout_batch = job_.step.batch;
      columns.merge(
          columns_of_state(std::as_const(part.state), job_.optimizer, job_.net.parameters));
      metadata.merge(describe(part.state, job_.optimizer));
    }
    if (!chunk.file) {
      chunk.file.emplace(folder_.chunk_path(chunk.number), metadata, columns,
                         manifest_.ids_of(chunk.number));
      if (chunk.old) chunk.file->copy(*chunk.old);
    }

    const auto place = [&](Index k) {
      return part.positions[k] - manifest_.first_of(chunk.number);
    };
    // A model that could not be loaded again stays as it was.
    const auto stays = [&](Index k) {
      return part.load_errors[to_size(k)] && chunk.old &&
             !std::ranges::binary_search(chunk.damaged, place(k));
    };
    for (Index first = 0, end = 1; first < part.fleet.size(); first = end++) {
      if (stays(first)) continue;
      while (end < part.fleet.size() && place(end) == place(end - 1) + 1 && !stays(end)) ++end;
      chunk.file->write(place(first), end - first, columns, first);
    }
  }

  const StreamJob<T>& job_;
  const Manifest& manifest_;
  const Folder& folder_;
  Dealer& dealer_;
  const Chosen* chosen_;

  // Training touches only this flag; the rest belong to loading and writing, which take turns.
  std::atomic<bool> stopped_ = false;

  std::shared_ptr<Chunk> loading_;
  std::vector<Index> busy_, again_;
  bool drawn_all_ = false;
  Index unfinished_ = 0;
  StreamReport report_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail

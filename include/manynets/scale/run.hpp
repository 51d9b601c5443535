// One process's share of a streaming fit: claim a chunk, and load, train and write it in parts.
#pragma once

#include <manynets/scale/chunk_work.hpp>
#include <manynets/scale/dealer.hpp>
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
  StreamRun(const StreamJob<T>& job, const Folder& folder, Dealer& dealer, const Chosen* chosen)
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
  using Chunk = ChunkWork<T>;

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
    auto chunk = std::make_shared<Chunk>(job_, folder_, number, std::move(*lock),
                                         chosen_ ? &chosen_->at(number) : nullptr);
    if (chunk->all_written() && !stopping()) {  // a stop cuts the check of its data short
      chunk->add_to(report_);
      return nullptr;
    }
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
    part->positions = loading_->next_positions(job_.part_models);
    load_tables(*part);
    initialize(*part);
    loading_->count_as_loaded(part->positions.size());
    if (loading_->all_loaded()) loading_.reset();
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
        ModelData<T> data = job_.checked_table(id_of(part.positions[k]));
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
    if (job_.start) fleet.allocate_like(*job_.start);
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
    part.chunk->write(part);
    report_.samples += part.report.samples;
    report_.plan = part.report.plan;
    dealer_.finished(part.fleet.size(), part.report.samples);
    if (!part.chunk->all_written()) return;
    --unfinished_;
    part.chunk->add_to(report_);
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

template <Real T>
StreamReport run_stream(const StreamJob<T>& job, const Folder& folder, Dealer& dealer,
                        const Chosen* chosen) {
  return StreamRun<T>(job, folder, dealer, chosen).run();
}

#define MANYNETS_STREAMS(X, T) X(run_stream<T>)
#if defined(MANYNETS_COMPILED_FILES)
MANYNETS_PRECOMPILED(MANYNETS_STREAMS)
#endif

}  // namespace manynets::inline MANYNETS_ISA::detail

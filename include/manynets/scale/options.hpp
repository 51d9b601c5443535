// What a streaming fit takes and gives back.
#pragma once

#include <manynets/data/dataset.hpp>
#include <manynets/engine/options.hpp>
#include <manynets/fleet/fleet.hpp>

#include <map>

namespace manynets::inline MANYNETS_ISA {

/// Thrown by a resumed fit whose loader gives other data than the stored models were trained on.
class ChangedData : public UsageError {
 public:
  using UsageError::UsageError;
};

/// How a store's models compare with the data that a loader gives now. Each list has ids.
struct DataChanges {
  std::vector<std::uint64_t> changed;
  std::vector<std::uint64_t> unrecorded;  ///< the store has no checksum of their data
  std::vector<std::pair<std::uint64_t, std::string>> unreadable;  ///< with the loader's error
};

/// One model's table, as `Dataset::add` takes it.
template <Real T = float>
struct ModelData {
  detail::RowMatrix<T> inputs{};
  detail::RowMatrix<T> targets{};
  TableOptions options{};
};

/// Gives the data of the model with this id. It may be called from several threads at once, and
/// more than once for an id, when it must give the same data.
template <Real T = float>
using Loader = std::function<ModelData<T>(std::uint64_t id)>;

/// Chunk c belongs to the shard with index c % count.
struct Shard {
  Count index = 0;  ///< from 0
  Count count = 1;
};

struct StreamOptions {
  // These decide what a store holds, so it refuses a job in which they differ.
  FleetOptions fleet{};
  std::optional<Widths> widths{};  ///< for a net with `Dynamic` widths
  TrainerOptions trainer{};
  Count chunk_size = 0;     ///< models in a file; 0 chooses at most 2,048, from K and the net alone
  bool keep_state = false;  ///< also stores the optimizer's state, for `Store::restore`
  /// Whatever else decides the weights and the library cannot see, such as the data's version.
  std::map<std::string, std::string> notes{};

  // These may change from run to run, and change no bit of the result.
  Count memory_mb = 1024;  ///< the most that models, data and workspaces may take, in MiB
  Shard shard{};
  Count loaders = 0;        ///< threads that call the loader; 0 is half the training threads
  bool record_data = true;  ///< stores a checksum of each model's table, and checks it on resuming

  /// As `Fleet::mask_inputs` takes it, for all K models; empty hides nothing. A store holds it too.
  Eigen::MatrixXf input_mask{};
  ColumnNames names{};  ///< of the loader's columns, which the store keeps for its fleets
};

struct StreamNeeds {
  std::int64_t memory_bytes = 0;  ///< at most, for tables like the largest of 16 that were tried
  std::int64_t disk_bytes = 0;    ///< for this shard's chunks
  Index chunk_size = 0;
  Index models_at_once = 0;  ///< in training; as many again are being loaded or written
};

struct LoadError {
  std::uint64_t id = 0;
  std::string message{};
};

/// Counts of models, for one call. Each model's own outcome is in the store.
struct StreamReport {
  static constexpr std::size_t most_errors = 100;

  Index trained = 0;                     ///< trained and written, whatever their status
  Index kept = 0;                        ///< found intact in the store
  Index repaired = 0;                    ///< of those trained, the ones that the store had damaged
  bool interrupted = false;              ///< the same call again does the rest
  std::vector<LoadError> load_errors{};  ///< the first `most_errors`
  std::int64_t samples = 0;
  double seconds = 0;
  Plan plan{};  ///< of the last models that this process trained
  Index failed =
      0;  ///< trained or kept, that diverged, had bad data or none, or could not be loaded
  std::vector<LoadError> training_errors{};  ///< the first reasons of those that were loaded
  std::vector<Outcome> outcomes{};           ///< of those; `fit_on_ranks` leaves it empty
  Index unchecked = 0;  ///< kept, with no record of their data or with a loader that threw
};

namespace detail {

/// The default view of a streamed dataset: independent rows.
struct AsRows {
  template <Real T>
  auto operator()(const Dataset<T>& data) const {
    return as_source(data);
  }
};

/// Such as `[](const auto& data) { return windows(data, {.length = 24}); }`.
template <class V, class T>
concept DataView = requires(const V& view, const Dataset<T>& data) {
  { view(data) } -> Source;
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

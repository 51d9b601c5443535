// What a chunk's file says of its models, besides their weights, and whether their data is still
// the same.
#pragma once

#include <manynets/scale/stored_view.hpp>
#include <manynets/scale/tables.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

struct ChunkContents {
  std::vector<std::uint64_t> ids;
  Buffer<Status> statuses;
  Buffer<std::uint32_t> checksums;  // of each model's table, or 0 if that is not known
  Buffer<StoredView> retrained;
  std::vector<Index> damaged;  // places, in order; the rest says nothing of those

  explicit ChunkContents(const ModelReader& file)
      : ids(file.ids()), statuses(file.size()), checksums(file.size()), retrained(file.size()) {
    WritableColumns wanted{{"status", column(reinterpret_cast<std::uint8_t*>(statuses.data()))}};
    if (file.tensors().contains(data_checksums)) wanted[data_checksums] = column(checksums.data());
    if (file.tensors().contains(retrained_tensor)) {
      wanted[retrained_tensor] = column_of(retrained.data());
    }
    damaged = file.read_unverified(0, file.size(), wanted);
    for (Index place = 0; place < size(); ++place) {
      if (statuses[place] > Status::LoadFailed && intact(place)) {
        detail::damaged(file.path(), "status is ", static_cast<int>(statuses[place]));
      }
    }
  }

  Index size() const { return statuses.size(); }
  bool intact(Index place) const { return !std::ranges::binary_search(damaged, place); }
  bool failed(Index place) const { return !Outcome{.status = statuses[place]}.succeeded(); }
};

/// How a stored model's table compares with what the loader gives now.
struct Comparison {
  enum Result : std::uint8_t { unknown, same, changed };

  Result result = unknown;
  std::optional<std::string> load_error;
};

/// A model that had no table counts as changed once it has one. `wanted(place)` picks the models.
template <Real T, class Wanted>
std::vector<Comparison> compare_data(const ChunkContents& chunk, const Loader<T>& load,
                                     Index threads, const Wanted& wanted) {
  std::vector<Comparison> found(chunk.ids.size());
  load_within(chunk.size(), 1, threads, [&](Index place) {
    const bool had_none = chunk.statuses[place] == Status::LoadFailed;
    Comparison& own = found[to_size(place)];
    if (chunk.intact(place) && (had_none || chunk.checksums[place] != 0) && wanted(place)) {
      own.load_error = failure_of([&] {
        const std::uint32_t now = checksum_of(load(chunk.ids[to_size(place)]));
        own.result = had_none || now != chunk.checksums[place] ? own.changed : own.same;
      });
    }
    return Index{0};
  });
  return found;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

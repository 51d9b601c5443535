// Reading the result of a streaming fit.
#pragma once

#include <manynets/io/checkpoint.hpp>
#include <manynets/scale/folder.hpp>
#include <manynets/scale/tables.hpp>

namespace manynets::inline MANYNETS_ISA {

struct StorePredictOptions {
  Count threads = 0;      ///< 0 means `default_threads()`
  Count memory_mb = 256;  ///< for the tables that are loaded at once, in MiB
};

/// A folder of trained models. It may be read while it is being written, and from several threads.
/// Every model that is read is verified, and a damaged one throws a `FileError`.
template <Network Net, Real T = float>
class Store {
 public:
  using FleetType = Fleet<Net, T>;
  using Outcomes = std::vector<Outcome>;

  explicit Store(const std::filesystem::path& folder) : folder_(folder) {
    detail::Metadata settings = manifest().settings;
    net_ = detail::architecture_of<Net>(folder, settings);
    detail::require_scalar<T>(folder, settings["dtype"]);
  }

  Architecture architecture() const { return net_; }

  /// The job's number of models.
  Index size() const { return manifest().models; }

  /// How many of them have been written.
  Index written() const {
    Index models = 0;
    for (const Index chunk : folder_.written()) models += manifest().size_of(chunk);
    return models;
  }

  /// The models with these ids, in this order.
  FleetType load(const std::vector<std::uint64_t>& ids) const {
    std::vector<std::uint64_t> sorted = ids;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      detail::refuse("the id of two models", *twice, "a fleet's ids must differ");
    }
    detail::FleetStorage<T> fleet(net_, 0);
    visit(ids, [&](const detail::ModelReader& file, Index place, Index k) {
      if (k == 0) fleet = storage(file, std::ssize(ids));
      detail::read_models(file, place, 1, fleet, k);
    });
    return detail::Access::make<FleetType>(std::move(fleet));
  }

  Outcome outcome(Id id) const {
    Outcome found;
    visit({id.checked("id")}, [&](const detail::ModelReader& file, Index place, Index /*k*/) {
      found = read(file, place, 1).second[0];
    });
    return found;
  }

  /// Calls `body(fleet, outcomes)` on all written models in the order of their ids, a few
  /// megabytes at a time.
  void for_each(const std::function<void(const FleetType&, const Outcomes&)>& body) const {
    const Index block = std::max<Index>((Index{4} << 20) / (net_.parameters * Index{sizeof(T)}), 1);
    for (const Index chunk : folder_.written()) {
      const detail::ModelReader file = folder_.open(chunk);
      for (Index first = 0; first < file.size(); first += block) {
        const auto [fleet, outcomes] = read(file, first, std::min(block, file.size() - first));
        body(fleet, outcomes);
      }
    }
  }

  /// The ids of the models that diverged, had bad data or none, or could not be loaded.
  std::vector<std::uint64_t> failed() const {
    std::vector<std::uint64_t> ids;
    for_each([&](const FleetType& fleet, const Outcomes& outcomes) {
      for (Index k = 0; k < fleet.size(); ++k) {
        if (detail::has_failed(outcomes[detail::to_size(k)])) ids.push_back(fleet[k].id());
      }
    });
    return ids;
  }

  /// Calls `take(id, predictions)`, on this thread and in the order of the ids, for every written
  /// model that has not failed. `view` is as for `Stream::fit`, and the tables need no targets.
  template <detail::DataView<T> View = detail::AsRows>
  void predict(const Loader<T>& load,
               const std::function<void(std::uint64_t, const typename FleetType::Matrix&)>& take,
               const StorePredictOptions& options = {}, const View& view = {}) const {
    const Index threads = detail::resolve_threads(options.threads);
    const Index limit = options.memory_mb.checked("memory_mb", 1, Index{1} << 30) << 20;
    for_each([&](const FleetType& all, const Outcomes& outcomes) {
      std::vector<Index> sound;
      for (Index k = 0; k < all.size(); ++k) {
        if (!detail::has_failed(outcomes[detail::to_size(k)])) sound.push_back(k);
      }
      for (Index first = 0, count = 0; first < std::ssize(sound); first += count) {
        std::vector<ModelData<T>> tables(sound.size() - detail::to_size(first));
        count = detail::load_within(std::ssize(tables), limit, threads, [&](Index k) {
          auto& table = tables[detail::to_size(k)] =
              load(all[sound[detail::to_size(first + k)]].id());
          return detail::bytes_of(table) + table.inputs.rows() * net_.outputs() * Index{sizeof(T)};
        });
        Dataset<T> data;
        for (Index k = 0; k < count; ++k) detail::lend(data, tables[detail::to_size(k)]);
        const FleetType fleet = all.select(detail::slice(sound, first, count));
        const auto predictions = fleet.predict(view(std::as_const(data)), {.threads = threads});
        for (Index k = 0; k < count; ++k) take(fleet[k].id(), predictions[detail::to_size(k)]);
      }
    });
  }

  /// Gives a trainer the stored weights and state of its fleet's models, found by their ids, so
  /// that it continues bit for bit. The job must have had `keep_state`.
  template <class L, class O>
  void restore(Trainer<Net, T, L, O>& trainer) const {
    auto& fleet = detail::Access::storage(trainer.fleet());
    std::optional<detail::Restoration<Net, T>> restoration;
    visit({fleet.ids.begin(), fleet.ids.end()},
          [&](const detail::ModelReader& file, Index place, Index k) {
            if (k == 0)
              restoration.emplace(file, fleet, detail::OptimizerNames::of_trainer(trainer));
            restoration->read(file, place, 1, k);
          });
    if (restoration) restoration->hand_over(fleet, detail::Access::state(trainer));
  }

  template <detail::Hosted OnDevice>
  void restore(OnDevice& trainer) const {
    restore(detail::Access::host(trainer));
  }

 private:
  const detail::Manifest& manifest() const { return folder_.manifest(); }

  /// Calls `use(file, place in it, k)` for the k-th id.
  template <class Use>
  void visit(const std::vector<std::uint64_t>& ids, const Use& use) const {
    std::optional<detail::ModelReader> file;
    for (Index k = 0, open = -1; k < std::ssize(ids); ++k) {
      const Index position = manifest().position(ids[detail::to_size(k)]);
      const Index chunk = position / manifest().chunk_size;
      if (std::exchange(open, chunk) != chunk) file.emplace(folder_.open(chunk));
      use(*file, position - manifest().first_of(chunk), k);
    }
  }

  detail::FleetStorage<T> storage(const detail::ModelReader& file, Index models) const {
    if (file.entry("net") != net_.summary()) detail::fail(file.path(), "it holds another net");
    return detail::storage_for<Net, T>(file, models);
  }

  std::pair<FleetType, Outcomes> read(const detail::ModelReader& file, Index first,
                                      Index count) const {
    detail::FleetStorage<T> fleet = storage(file, count);
    detail::RecordTable table(detail::Buffer<detail::Record>(count), false);
    detail::read_models(file, first, count, fleet, 0, table.writable());
    Outcomes outcomes(detail::to_size(count));
    for (Index k = 0; k < count; ++k) {
      outcomes[detail::to_size(k)] = table.record(file.path(), k).outcome;
    }
    return {detail::Access::make<FleetType>(std::move(fleet)), std::move(outcomes)};
  }

  detail::Folder folder_;
  Architecture net_;
};

}  // namespace manynets::inline MANYNETS_ISA

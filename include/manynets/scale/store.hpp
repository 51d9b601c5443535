// Reading the result of a streaming fit.
#pragma once

#include <manynets/io/checkpoint.hpp>
#include <manynets/scale/chunk_contents.hpp>
#include <manynets/scale/folder.hpp>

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

  /// The names of the columns that the job was given, from the first chunk that has any.
  ColumnNames names() const {
    for (const Index chunk : folder_.written()) {
      try {
        ColumnNames found = detail::names_in(folder_.open(chunk), net_);
        if (found != ColumnNames{}) return found;
      } catch (const detail::DamagedFile&) {  // NOLINT(bugprone-empty-catch): another has them too
      }
    }
    return {};
  }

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
      if (fleet.names == ColumnNames{}) fleet.names = detail::names_in(file, net_);
      detail::read_models(file, place, 1, fleet, k);
    });
    fleet.drop_unused_scaling();
    return detail::Access::make<FleetType>(std::move(fleet));
  }

  /// The chunk that holds this model, or will.
  std::filesystem::path file(Id id) const {
    return folder_.chunk_path(manifest().position(id.checked("id")) / manifest().chunk_size);
  }

  Outcome outcome(Id id) const {
    Outcome found;
    visit({id.checked("id")}, [&](const detail::ModelReader& file, Index place, Index /*k*/) {
      found = read(file, place, 1).outcomes[0];
    });
    return found;
  }

  /// Calls `body(fleet, outcomes)` on all written models in the order of their ids, a few
  /// megabytes at a time.
  void for_each(const std::function<void(const FleetType&, const Outcomes&)>& body) const {
    each_block([&](const Block& block) { body(block.fleet, block.outcomes); });
  }

  /// The ids of the models that diverged, had bad data or none, or could not be loaded.
  std::vector<std::uint64_t> failed() const {
    std::vector<std::uint64_t> ids;
    for_each([&](const FleetType& fleet, const Outcomes& outcomes) {
      for (Index k = 0; k < fleet.size(); ++k) {
        if (!outcomes[detail::to_size(k)].succeeded()) ids.push_back(fleet[k].id());
      }
    });
    return ids;
  }

  /// Calls `take(id, predictions)`, on this thread and in the order of the ids, for every written
  /// model that has not failed. The tables need no targets. Without a `view`, as for `Stream::fit`,
  /// each model gets the one that it was trained on.
  template <detail::DataView<T> View = detail::AsRows>
  void predict(const Loader<T>& load,
               const std::function<void(std::uint64_t, const typename FleetType::Matrix&)>& take,
               const StorePredictOptions& options = {}, const View& view = {}) const {
    predict_blocks(load, take, options,
                   [&](const FleetType& fleet, const Dataset<T>& data, Index threads,
                       detail::StoredView stored) {
                     return predict_from(fleet, data, threads, view, stored);
                   });
  }

  /// Gives a trainer the stored weights and state of its fleet's models, found by their ids, so
  /// that it continues bit for bit. The job must have had `keep_state`, and the trainer's settings.
  template <class L, class O>
  void restore(Trainer<Net, T, L, O>& trainer, const ResumeOptions& options = {}) const {
    auto& fleet = detail::Access::storage(trainer.fleet());
    std::optional<detail::Restoration<Net, T>> restoration;
    bool of_the_job = false;  // the store does not keep the settings of a retrained model
    visit({fleet.ids.begin(), fleet.ids.end()},
          [&](const detail::ModelReader& file, Index place, Index k) {
            if (k == 0)
              restoration.emplace(file, fleet, detail::OptimizerNames::of_trainer(trainer));
            restoration->read(file, place, 1, k);
            of_the_job = of_the_job || read(file, place, 1).retrained[0] == detail::StoredView{};
          });
    if (of_the_job && !options.change_settings) require_job_settings(detail::settings_of(trainer));
    if (restoration) restoration->hand_over(fleet, detail::Access::state(trainer));
  }

  template <detail::Hosted OnDevice>
  void restore(OnDevice& trainer, const ResumeOptions& options = {}) const {
    restore(detail::Access::host(trainer), options);
  }

 private:
  const detail::Manifest& manifest() const { return folder_.manifest(); }

  struct Block {
    FleetType fleet;
    Outcomes outcomes;
    detail::Buffer<detail::StoredView> retrained;
  };

  using Predictor = detail::Callable<typename FleetType::Predictions(
      const FleetType&, const Dataset<T>&, Index, detail::StoredView)>;

  void predict_blocks(
      const Loader<T>& load,
      const std::function<void(std::uint64_t, const typename FleetType::Matrix&)>& take,
      const StorePredictOptions& options, Predictor predictor) const {
    const Index threads = detail::resolve_threads(options.threads);
    const Index limit = options.memory_mb.checked("memory_mb", 1, Index{1} << 30) << 20;
    const auto job_view = detail::StoredView::of(manifest().settings);
    each_block([&](const Block& block) {
      std::vector<Index> sound;
      for (Index k = 0; k < block.fleet.size(); ++k) {
        if (block.outcomes[detail::to_size(k)].succeeded()) sound.push_back(k);
      }
      for (auto first = sound.begin(); first != sound.end();) {
        const detail::StoredView own = block.retrained[*first];
        const auto end =
            std::find_if(first, sound.end(), [&](Index k) { return block.retrained[k] != own; });
        std::vector<ModelData<T>> tables(detail::to_size(end - first));
        const Index count = detail::load_within(end - first, limit, threads, [&](Index k) {
          auto& table = tables[detail::to_size(k)] = load(block.fleet[first[k]].id());
          return detail::bytes_of(table) + table.inputs.rows() * net_.outputs() * Index{sizeof(T)};
        });
        Dataset<T> data;
        for (Index k = 0; k < count; ++k) detail::lend(data, tables[detail::to_size(k)]);
        const FleetType fleet = block.fleet.select(std::span(first, first + count));
        const auto predictions =
            predictor(fleet, data, threads, own.kind == own.none ? job_view : own);
        for (Index k = 0; k < count; ++k) take(fleet[k].id(), predictions[detail::to_size(k)]);
        first += count;
      }
    });
  }

  void each_block(const std::function<void(const Block&)>& body) const {
    const Index block = std::max<Index>((Index{4} << 20) / (net_.parameters * Index{sizeof(T)}), 1);
    for (const Index chunk : folder_.written()) {
      const detail::ModelReader file = folder_.open(chunk);
      for (Index first = 0; first < file.size(); first += block) {
        body(read(file, first, std::min(block, file.size() - first)));
      }
    }
  }

  template <class View>
  static auto predict_from(const FleetType& fleet, const Dataset<T>& data, Index threads,
                           const View& view, [[maybe_unused]] const detail::StoredView& stored) {
    const auto predict = [&](const auto& source) {
      return fleet.predict(source, {.threads = threads});
    };
    if constexpr (std::same_as<View, detail::AsRows> && may_be_recurrent()) {
      return stored.apply(data, predict);
    } else {
      return predict(view(data));
    }
  }

  static constexpr bool may_be_recurrent() {
    if constexpr (detail::Described<Net>) {
      return true;
    } else {
      return Net::recurrent;
    }
  }

  /// Of a list with a value for each of the job's models, the store has only a checksum.
  void require_job_settings(detail::Metadata own) const {
    detail::Metadata job;
    for (const auto& [key, value] : manifest().settings) {
      if (!detail::is_trainer_setting(key)) continue;
      if (key == "anchor" || !value.starts_with(detail::list_prefix)) {
        job[key] = value;
      } else {
        own.erase(key);
      }
    }
    detail::require_same_settings(folder_.path(), job, own);
  }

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

  Block read(const detail::ModelReader& file, Index first, Index count) const {
    detail::FleetStorage<T> fleet = storage(file, count);
    detail::RecordTable table(detail::Buffer<detail::Record>(count), false);
    detail::Buffer<detail::StoredView> retrained(count);
    detail::WritableColumns more = table.writable();
    if (file.tensors().contains(detail::retrained_tensor)) {
      more[detail::retrained_tensor] = detail::column_of(retrained.data());
    }
    detail::read_models(file, first, count, fleet, 0, more);
    Outcomes outcomes(detail::to_size(count));
    for (Index k = 0; k < count; ++k) {
      outcomes[detail::to_size(k)] = table.record(file.path(), k).outcome;
    }
    return {detail::Access::make<FleetType>(std::move(fleet)), std::move(outcomes),
            std::move(retrained)};
  }

  detail::Folder folder_;
  Architecture net_;
};

}  // namespace manynets::inline MANYNETS_ISA

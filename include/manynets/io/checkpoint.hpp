// Checkpoints: a fleet's file with its trainer's state as further tensors.
#pragma once

#include <manynets/io/fleet_file.hpp>
#include <manynets/train/trainer.hpp>

#include <cstring>
#include <deque>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// Records as a tensor for each field.
class RecordTable {
 public:
  /// Without `resumable` it holds just the outcomes.
  RecordTable(const Buffer<Record>& records, bool resumable) : resumable_(resumable) {
    const Record blank;
    each_field(blank, [&]<class F>(const char* name, const F& /*field*/) {
      fields_.emplace_back(records.size() * Index{sizeof(F)});
      columns_[name] = {dtype_of<Stored<F>>(), {}, fields_.back().data()};
    });
    for (Index k = 0; k < records.size(); ++k) {
      auto bytes = fields_.begin();
      each_field(records[k], [&]<class F>(const char* /*name*/, const F& field) {
        std::memcpy(bytes++->data() + k * Index{sizeof(F)}, &field, sizeof(F));
      });
    }
  }
  RecordTable(const RecordTable&) = delete;
  RecordTable& operator=(const RecordTable&) = delete;

  const WritableColumns& writable() { return columns_; }
  ConstColumns columns() const {
    ConstColumns all;
    for (const auto& [name, own] : columns_) all[name] = {own.dtype, {}, own.data};
    return all;
  }

  /// Record k as it was read from `path`.
  Record record(const Path& path, Index k) const {
    Record record;
    auto bytes = fields_.begin();
    each_field(record, [&]<class F>(const char* name, F& field) {
      Stored<F> value{};
      std::memcpy(&value, bytes++->data() + k * Index{sizeof(F)}, sizeof(F));
      if (!possible<F>(value)) damaged(path, name, " is ", +value);
      field = static_cast<F>(value);
    });
    return record;
  }

 private:
  template <class F>
  using Stored = std::conditional_t<sizeof(F) == 1, std::uint8_t, F>;

  template <class F>
  static bool possible(Stored<F> value) {
    if constexpr (std::same_as<F, Status>) return value <= static_cast<int>(Status::LoadFailed);
    if constexpr (std::same_as<F, bool>) return value <= 1;
    if constexpr (std::same_as<F, std::int64_t>) return value >= 0 && value <= Count::largest;
    return true;
  }

  template <class R, class Visit>
  void each_field(R& record, const Visit& visit) const {
    visit("status", record.outcome.status);
    visit("loss", record.outcome.loss);
    visit("epochs", record.outcome.epochs);
    visit("steps", record.outcome.steps);
    visit("validation_loss", record.outcome.validation_loss);
    visit("best_epoch", record.outcome.best_epoch);
    visit("best_loss", record.outcome.best_loss);
    if (!resumable_) return;
    visit("plateau.factor", record.plateau.factor);
    visit("plateau.best", record.plateau.best);
    visit("plateau.stale", record.plateau.stale);
    visit("patience.stale", record.stale);
    visit("patience.has_last", record.has_last);
    visit("patience.fingerprint", record.fingerprint);
  }

  bool resumable_;
  std::deque<Buffer<char>> fields_;
  WritableColumns columns_;
};

/// What a file says of an optimizer.
struct OptimizerNames {
  std::string name;
  std::vector<std::string> moments;

  template <Optimizer O>
  static OptimizerNames of(const O& optimizer) {
    return as_chosen(optimizer, []<class Own>(const Own&) {
      return OptimizerNames{std::string(Own::name), {Own::moments.begin(), Own::moments.end()}};
    });
  }

  template <Network Net, Real T, class L, class O>
  static OptimizerNames of_trainer(const Trainer<Net, T, L, O>& trainer) {
    Access::require_own_moments(trainer);
    return of(trainer.optimizer());
  }
};

inline constexpr const char* last_weights = "patience.last_parameters";

/// The state's K x P arrays, from the model at `first` on.
template <class State>
auto columns_of_state(State& state, const OptimizerNames& optimizer, Index parameters,
                      Index first = 0) {
  std::map<std::string, decltype(column(state.last.data()))> columns;
  const auto add = [&](const std::string& name, auto& array) {
    columns[name] = column(array.data() + first * parameters, {parameters});
  };
  for (std::size_t i = 0; i < optimizer.moments.size(); ++i) {
    add("optimizer." + optimizer.moments[i], state.moments[i]);
  }
  if (!state.last.empty()) add(last_weights, state.last);
  return columns;
}

template <Real T>
Metadata describe(const TrainerState<T>& state, const OptimizerNames& optimizer) {
  return {{"optimizer", optimizer.name},
          {"layout", to_string(state.layout)},
          {"layout_batch", std::to_string(state.layout_batch)}};
}

inline std::optional<Layout> layout_named(std::string_view name) {
  for (const Layout layout : {Layout::Auto, Layout::Models, Layout::Samples}) {
    if (name == to_string(layout)) return layout;
  }
  return std::nullopt;
}

template <Real T>
void require_own_fleet(const FleetStorage<T>& fleet, const TrainerState<T>& state) {
  const bool same_shape = std::ranges::all_of(
      state.moments, [&](const auto& moment) { return moment.size() == fleet.parameters.size(); });
  require(same_shape && fleet.size() == state.records.size(), "the fleet", "of another size",
          "must be the one that the trainer was made for");
}

/// Gathers a trainer's fleet and state from files, and hands them over only once all is read.
template <Network Net, Real T>
class Restoration {
 public:
  /// `file` stands for all the files: they must have the same tensors.
  Restoration(const ModelReader& file, const FleetStorage<T>& own, OptimizerNames optimizer)
      : fleet_(storage_for<Net, T>(file, 0)), optimizer_(std::move(optimizer)) {
    const Path& path = file.path();
    if (file.entry("optimizer").empty()) fail(path, "it holds weights but no trainer's state");
    if (file.entry("optimizer") != optimizer_.name) {
      fail(path, "its optimizer is ", excerpt(file.entry("optimizer")), ", but the trainer's is ",
           optimizer_.name);
    }
    if (!same_layers(fleet_.architecture.layers, own.architecture.layers)) {
      fail(path, "it holds the net ", fleet_.architecture.summary(), ", but the trainer has ",
           own.architecture.summary());
    }
    fleet_ = storage_for<Net, T>(file, own.size());
    state_.records.resize(own.size());
    state_.moments.resize(optimizer_.moments.size());
    for (auto& moment : state_.moments) moment.resize(own.parameters.size());
    if (file.tensors().contains(last_weights)) state_.last.resize(own.parameters.size());
    const auto layout = layout_named(file.entry("layout"));
    if (!layout || !parse_integer(file.entry("layout_batch"), state_.layout_batch)) {
      damaged(path, "its layout is unknown");
    }
    state_.layout = *layout;
  }

  void read(const ModelReader& file, Index first, Index count, Index into) {
    RecordTable table(Buffer<Record>(count), true);
    WritableColumns wanted = table.writable();
    wanted.merge(columns_of_state(state_, optimizer_, fleet_.architecture.parameters, into));
    read_models(file, first, count, fleet_, into, wanted);
    for (Index k = 0; k < count; ++k) {
      const Record& record = state_.records[into + k] = table.record(file.path(), k);
      if (record.has_last && state_.last.empty()) damaged(file.path(), "it has no ", last_weights);
    }
  }

  /// Arrays are copied into place, so that the caller's maps and references stay valid.
  void hand_over(FleetStorage<T>& fleet, TrainerState<T>& state) {
    state.fitting.require_idle("loading a trainer");
    require_own_fleet(fleet, state);
    fleet_.index_ids();
    std::ranges::copy(fleet_.parameters, fleet.parameters.begin());
    fleet.ids = std::move(fleet_.ids);
    fleet.by_id = std::move(fleet_.by_id);
    fleet.seeds = std::move(fleet_.seeds);
    fleet.scaling = std::move(fleet_.scaling);
    fleet.mask = std::move(fleet_.mask);
    for (std::size_t i = 0; i < state.moments.size(); ++i) {
      std::ranges::copy(state_.moments[i], state.moments[i].begin());
    }
    std::ranges::copy(state_.records, state.records.begin());
    state.last = std::move(state_.last);
    state.layout = state_.layout;
    state.layout_batch = state_.layout_batch;
  }

 private:
  FleetStorage<T> fleet_;
  TrainerState<T> state_;
  OptimizerNames optimizer_;
};

}  // namespace detail

/// Writes the trainer's fleet, moments, counts and outcomes. Settings are not saved: they belong to
/// the program. `load` reads the fleet alone from the same file.
template <Network Net, Real T, class L, class O>
void save_checkpoint(const Trainer<Net, T, L, O>& trainer, const std::filesystem::path& path) {
  const auto& fleet = detail::Access::storage(trainer.fleet());
  const auto& state = detail::Access::state(trainer);
  detail::require_own_fleet(fleet, state);
  const auto optimizer = detail::OptimizerNames::of_trainer(trainer);
  const detail::RecordTable records(state.records, true);
  detail::ConstColumns columns = records.columns();
  columns.merge(detail::columns_of_state(state, optimizer, fleet.architecture.parameters));
  detail::write_models(path, fleet, detail::describe(state, optimizer), columns);
}

/// Puts the trainer and its fleet back as they were saved, so that `fit` continues bit for bit.
/// They must have the file's net, number of models and optimizer. On an error neither changes.
template <Network Net, Real T, class L, class O>
void load_checkpoint(Trainer<Net, T, L, O>& trainer, const std::filesystem::path& path) {
  auto& fleet = detail::Access::storage(trainer.fleet());
  const detail::ModelReader file(path);
  if (file.size() != fleet.size()) {
    detail::fail(path, "it holds ", file.size(), " models, but the trainer has ", fleet.size());
  }
  detail::Restoration<Net, T> restoration(file, fleet, detail::OptimizerNames::of_trainer(trainer));
  restoration.read(file, 0, file.size(), 0);
  restoration.hand_over(fleet, detail::Access::state(trainer));
}

// The same files serve a `cuda::Trainer`.
template <detail::Hosted OnDevice>
void save_checkpoint(const OnDevice& trainer, const std::filesystem::path& path) {
  save_checkpoint(detail::Access::host(trainer), path);
}
template <detail::Hosted OnDevice>
void load_checkpoint(OnDevice& trainer, const std::filesystem::path& path) {
  load_checkpoint(detail::Access::host(trainer), path);
}

}  // namespace manynets::inline MANYNETS_ISA

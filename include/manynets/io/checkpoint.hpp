// Checkpoints: a fleet's file with its trainer's state as further tensors.
#pragma once

#include <manynets/io/fleet_file.hpp>
#include <manynets/io/record_table.hpp>
#include <manynets/io/settings.hpp>
#include <manynets/train/trainer.hpp>

namespace manynets::inline MANYNETS_ISA {

struct ResumeOptions {
  /// Continues with the trainer's own loss, optimizer settings and options, where those differ from
  /// the saved run's. Without it, a difference is refused.
  bool change_settings = false;
};

namespace detail {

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

/// The state's arrays, from the model at `first` on.
template <class State>
auto columns_of_state(State& state, const OptimizerNames& optimizer, const Architecture& net,
                      Index first = 0) {
  const Index parameters = net.parameters, layers = std::ssize(net.layers);
  std::map<std::string, decltype(column(state.last.data()))> columns;
  const auto add = [&](const std::string& name, auto& array) {
    columns[name] = column(array.data() + first * parameters, {parameters});
  };
  for (std::size_t i = 0; i < optimizer.moments.size(); ++i) {
    add("optimizer." + optimizer.moments[i], state.moments[i]);
  }
  if (!state.last.empty()) add(last_weights, state.last);
  columns[idle_tensor] = column(state.idle.data() + first * layers, {layers});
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

template <Network Net, Real T, class L, class O>
Metadata settings_of(const Trainer<Net, T, L, O>& trainer) {
  const Index models = trainer.fleet().size();
  check_training(trainer.loss(), trainer.optimizer(), trainer.options(),
                 trainer.fleet().architecture(), models);
  return trainer_settings(trainer.loss(), trainer.optimizer(), trainer.options(), models);
}

inline void require_same_settings(const Path& path, const Metadata& saved, const Metadata& own) {
  const std::string list = differences(saved, own);
  if (list.empty()) return;
  fail<UsageError>(
      path, "the run was saved with other settings: ", list,
      ". Give the trainer the saved ones, or set change_settings to go on with its own");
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
    state_.idle.resize(own.size() * std::ssize(own.architecture.layers));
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
    wanted.merge(columns_of_state(state_, optimizer_, fleet_.architecture, into));
    const bool has_idle = file.tensors().contains(idle_tensor);
    if (!has_idle) wanted.erase(idle_tensor);
    read_models(file, first, count, fleet_, into, wanted);
    for (Index k = 0; k < count; ++k) {
      const Record& record = state_.records[into + k] = table.record(file.path(), k);
      if (record.has_last && state_.last.empty()) damaged(file.path(), "it has no ", last_weights);
      if (!has_idle && file.entry("settings").empty()) find_idle_steps(into + k);
      const std::int64_t* idle = state_.idle_of(into + k);
      const auto [least, most] = std::minmax_element(idle, idle + state_.layers());
      if (*least < 0 || *most > record.outcome.steps)
        damaged(file.path(), idle_tensor, " cannot be");
    }
  }

  /// Arrays are copied into place, so that the caller's maps and references stay valid.
  void hand_over(FleetStorage<T>& fleet, TrainerState<T>& state) {
    state.fitting.require_idle("loading a trainer");
    require_own_fleet(fleet, state);
    fleet_.index_ids();
    std::ranges::copy(fleet_.parameters, fleet.parameters.begin());
    std::swap(fleet_.parameters, fleet.parameters);
    std::swap(fleet_.architecture, fleet.architecture);
    if (fleet_.names == ColumnNames{}) fleet_.names = fleet.names;
    if (fleet_.remark.empty()) fleet_.remark = fleet.remark;
    fleet_.frozen = fleet.frozen;
    fleet = std::move(fleet_);
    for (std::size_t i = 0; i < state.moments.size(); ++i) {
      std::ranges::copy(state_.moments[i], state.moments[i].begin());
    }
    std::ranges::copy(state_.records, state.records.begin());
    state.idle = std::move(state_.idle);
    state.last = std::move(state_.last);
    state.layout = state_.layout;
    state.layout_batch = state_.layout_batch;
  }

 private:
  /// For a file from before layers counted their steps: one whose moments are all 0 took none.
  void find_idle_steps(Index k) {
    const Architecture& net = fleet_.architecture;
    for (Index layer = 0; layer < state_.layers(); ++layer) {
      const ParameterRange own = parameters_of(net, layer);
      const auto untouched = [&](const Buffer<T>& moment) {
        const T* row = &moment[k * net.parameters];
        return std::count(row + own.first, row + own.end, T(0)) == own.end - own.first;
      };
      if (!state_.moments.empty() && std::ranges::all_of(state_.moments, untouched)) {
        state_.idle_of(k)[layer] = state_.records[k].outcome.steps;
      }
    }
  }

  FleetStorage<T> fleet_;
  TrainerState<T> state_;
  OptimizerNames optimizer_;
};

}  // namespace detail

/// Writes the trainer's fleet, moments, counts, outcomes and settings. `load` reads
/// the fleet alone from the same file.
template <Network Net, Real T, class L, class O>
void save_checkpoint(const Trainer<Net, T, L, O>& trainer, const std::filesystem::path& path) {
  const auto& fleet = detail::Access::storage(trainer.fleet());
  const auto& state = detail::Access::state(trainer);
  detail::require_own_fleet(fleet, state);
  const auto optimizer = detail::OptimizerNames::of_trainer(trainer);
  const detail::RecordTable records(state.records, true);
  detail::ConstColumns columns = records.columns();
  columns.merge(detail::columns_of_state(state, optimizer, fleet.architecture));
  if (std::ranges::count(state.idle, 0) == state.idle.size()) columns.erase(detail::idle_tensor);
  detail::Metadata metadata = detail::describe(state, optimizer);
  metadata["settings"] = detail::Json(detail::settings_of(trainer)).dump();
  detail::write_models(path, fleet, metadata, columns);
}

/// Puts the trainer and its fleet back as they were saved, so that `fit` continues bit for bit.
/// They must have the file's net, number of models, optimizer and settings. On an error neither
/// changes.
template <Network Net, Real T, class L, class O>
void load_checkpoint(Trainer<Net, T, L, O>& trainer, const std::filesystem::path& path,
                     const ResumeOptions& options = {}) {
  auto& fleet = detail::Access::storage(trainer.fleet());
  const detail::ModelReader file(path);
  if (file.size() != fleet.size()) {
    detail::fail(path, "it holds ", file.size(), " models, but the trainer has ", fleet.size());
  }
  detail::Restoration<Net, T> restoration(file, fleet, detail::OptimizerNames::of_trainer(trainer));
  if (const std::string saved = file.entry("settings");
      !saved.empty() && !options.change_settings) {
    const detail::Json object = detail::read_object(path, saved, "its list of settings");
    detail::require_same_settings(path, detail::read_strings(path, object, "its settings"),
                                  detail::settings_of(trainer));
  }
  restoration.read(file, 0, file.size(), 0);
  restoration.hand_over(fleet, detail::Access::state(trainer));
}

// The same files serve a `cuda::Trainer`.
template <detail::Hosted OnDevice>
void save_checkpoint(const OnDevice& trainer, const std::filesystem::path& path) {
  save_checkpoint(detail::Access::host(trainer), path);
}
template <detail::Hosted OnDevice>
void load_checkpoint(OnDevice& trainer, const std::filesystem::path& path,
                     const ResumeOptions& options = {}) {
  load_checkpoint(detail::Access::host(trainer), path, options);
}

}  // namespace manynets::inline MANYNETS_ISA

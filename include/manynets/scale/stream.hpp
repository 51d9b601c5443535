// Training a fleet that never is in memory as a whole.
#pragma once

#include <manynets/scale/run.hpp>
#include <manynets/scale/settings.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// The job's one progress bar, if it has one.
class JobProgress {
 public:
  JobProgress(const FitOptions& fit, Index models, bool may_print = true)
      : gauge_(fit.gauge), total_(static_cast<double>(models)) {
    if (fit.progress && may_print) bar_.emplace(total_);
  }

  OnFinished callback() {
    return [this](Index models, Index samples) {
      if (bar_) bar_->advance(static_cast<double>(models), static_cast<double>(samples));
      if (gauge_) gauge_->advance(static_cast<double>(models), total_, samples);
      return true;
    };
  }

 private:
  Gauge* gauge_;
  double total_;
  std::optional<ProgressBar> bar_;
};

/// Where a stream's parts train.
struct OnCpu {
  void check(const TrainerOptions& /*settings*/, const FitOptions& /*fit*/,
             Index /*models*/) const {}

  template <Network Net, Real T, class L, class O, class S>
  Report train(Fleet<Net, T>& fleet, const L& loss, O optimizer, TrainerOptions options,
               const S& source, const FitOptions& fit, TrainerState<T>& state) const {
    Trainer<Net, T, L, O> trainer(fleet, loss, std::move(optimizer), std::move(options));
    Report report = trainer.fit(source, fit);
    state = std::move(Access::state(trainer));
    return report;
  }
};

/// The changed models, if that is the whole answer.
inline std::vector<std::uint64_t> certain(const DataChanges& found, const Path& folder) {
  if (found.unreadable.empty() && found.unrecorded.empty()) return found.changed;
  const bool unread = found.unrecorded.empty() || (!found.unreadable.empty() &&
                                                   found.unreadable[0].first < found.unrecorded[0]);
  fail<UsageError>(folder, "cannot tell whether the data of ",
                   found.unreadable.size() + found.unrecorded.size(),
                   " models has changed. The first is model ",
                   unread ? found.unreadable[0].first : found.unrecorded[0], ": ",
                   unread ? "its loader failed: " + found.unreadable[0].second
                          : "the store has no record of its data, which `retrain` would make");
}

struct StreamAccess {
  template <class Stream, class View>
  static auto job(const Stream& stream, const FitOptions& fit, const View& view,
                  const Path& folder) {
    return stream.job(fit, view, folder);
  }
  template <class Stream>
  static auto compare(const Stream& stream, const Path& folder, const StepOptions& options,
                      const std::function<void(Index)>& on_chunk) {
    return stream.compare(folder, options, on_chunk);
  }
};

}  // namespace detail

/// K models, the way to their data, and how to train them; made by `stream`. Each model gets the
/// bits that it would in a `Fleet` of all K under a `Trainer`.
///
/// In each call, `view` turns a dataset into what `Trainer::fit` takes, as in
/// `[](const auto& data) { return windows(data, {.length = 24}); }`. Per-model settings and the
/// callback's positions count over all K models.
template <Network Net, Real T, class L, class O, class Engine = detail::OnCpu>
class Stream {
 public:
  Stream(Count models, Loader<T> load, L loss, O optimizer, StreamOptions options,
         Engine engine = {})
    requires(!detail::Described<Net>)
      : Stream(shape(options), models, std::move(load), std::move(loss), std::move(optimizer),
               std::move(options), std::move(engine)) {}

  /// For a `runtime::Net`.
  template <std::same_as<Net> N>
    requires detail::Described<N>
  Stream(Count models, const N& net, Loader<T> load, L loss, O optimizer, StreamOptions options)
      : Stream(net.architecture(), models, std::move(load), std::move(loss), std::move(optimizer),
               std::move(options), {}) {
    detail::require(!options_.widths || *options_.widths == net_.widths(), "widths", "set",
                    "they are not those of ", net_.summary());
  }

  /// Every model starts as a copy of this one, as from `Fleet::replicate`, with its own id and the
  /// stream's seed. An `input_mask` replaces the model's.
  template <bool Mutable>
  void start_from(const Model<Net, T, Mutable>& model) {
    detail::check_same_shape(model.architecture(), net_);
    start_ = detail::FleetStorage<T>(net_, 1);
    start_.copy_function(0, detail::Access::storage(model), detail::Access::position(model));
    start_.drop_unused_scaling();
    start_.names = options_.names;
    start_.share_names(detail::Access::storage(model).names);
    options_.names = start_.names;
    start_.drop_unused_mask();
  }

  /// The memory and disk that `fit` would take. It calls the loader for up to 16 models.
  template <detail::DataView<T> View = detail::AsRows>
  StreamNeeds needs(const FitOptions& fit = {}, const View& view = {}) const {
    const detail::KeepFloatMode mode;
    const auto work = job(fit, view);
    return {work.memory_bytes, work.disk_bytes(work.shard_models()), work.manifest.chunk_size,
            work.part_models};
  }

  /// Trains the models of this shard that the store in `folder` lacks, has damaged or could not
  /// load, and makes the store if need be. It refuses other settings, changed data, and what memory
  /// or disk cannot hold.
  template <detail::DataView<T> View = detail::AsRows>
  StreamReport fit(const std::filesystem::path& folder, const FitOptions& fit = {},
                   const View& view = {}) const {
    const detail::KeepFloatMode mode;
    const auto work = job(fit, view, folder);
    const Index missing = work.missing_models(folder);
    work.require_room(folder, missing);
    return run(work, detail::Folder::create(folder, work.manifest), missing, nullptr);
  }

  /// Trains these models again from their first weights, and leaves the others as they are. The
  /// data and the training settings may differ from the store's; the models may not.
  template <detail::DataView<T> View = detail::AsRows>
  StreamReport retrain(const std::filesystem::path& folder, const std::vector<std::uint64_t>& ids,
                       const FitOptions& fit = {}, const View& view = {}) const {
    const detail::KeepFloatMode mode;
    return train_again(job(fit, view, folder, false), folder, ids);
  }

  /// The ids of the stored models whose tables now differ from those that they were given. It
  /// throws where it cannot tell: for a model with no record of its data, or whose loader throws.
  std::vector<std::uint64_t> changed(const std::filesystem::path& folder,
                                     const StepOptions& options = {}) const {
    return detail::certain(compare(folder, options), folder);
  }

  /// The same with no exception: the models of which it cannot tell have lists of their own.
  DataChanges compare(const std::filesystem::path& folder, const StepOptions& options = {}) const {
    return compare(folder, options, {});
  }

 private:
  friend struct detail::StreamAccess;

  Stream(Architecture net, Count models, Loader<T>&& load, L&& loss, O&& optimizer,
         StreamOptions&& options, Engine&& engine)
      : models_(models.checked("the number of models", 0, detail::Manifest::models_limit)),
        load_(std::move(load)),
        loss_(std::move(loss)),
        optimizer_(std::move(optimizer)),
        options_(std::move(options)),
        engine_(std::move(engine)),
        net_(std::move(net)) {
    using detail::require;
    require(load_ != nullptr, "the loader", "empty", "must be a function");
    require(options_.fleet.keys.empty(), "keys", "set", "a stream's models go by their ids");
    const std::uint64_t first = options_.fleet.first_id.checked("first_id");
    require(models_ == 0 || first + static_cast<std::uint64_t>(models_ - 1) >= first, "first_id",
            first, "the last model's id must fit in 64 bits");
    const Index shards = options_.shard.count.checked("shard.count", 1, 1 << 20);
    options_.shard.index.checked("shard.index", 0, shards - 1);
    options_.chunk_size.checked("chunk_size", 0, detail::Manifest::chunk_limit);
    detail::check_training(loss_, optimizer_, options_.trainer, net_, models_);
    detail::refuse_idle_options(options_.trainer, net_, models_);
    detail::check_names(options_.names, net_);
    if (options_.input_mask.size() > 0)
      mask_ = detail::checked_mask(options_.input_mask, models_, net_.inputs());
    if (std::ranges::count(mask_, 0) == 0) mask_.clear();
    options_.input_mask = {};
  }

  static Architecture shape(const StreamOptions& options) {
    detail::require(options.widths || !Net::dynamic, "widths", "not set",
                    "this net has Dynamic ones");
    return Net::architecture(options.widths ? *options.widths : Widths(Net::widths.items));
  }

  /// `on_chunk(models)` is told of each chunk that is done.
  DataChanges compare(const detail::Path& folder, const StepOptions& options,
                      const std::function<void(Index)>& on_chunk) const {
    using namespace detail;
    const Folder store(folder);
    DataChanges all;
    for (const Index chunk : store.written()) {
      const ModelReader file = store.open(chunk);
      const ChunkContents stored(file);
      file.require_intact(stored.damaged);
      const auto found = compare_data(stored, load_, resolve_threads(options.threads),
                                      [&](Index /*place*/) { return heed(options.stop), true; });
      heed(options.stop);
      for (Index place = 0; place < stored.size(); ++place) {
        const auto& [result, error] = found[to_size(place)];
        if (result == Comparison::same || stored.statuses[place] == Status::LoadFailed) continue;
        const std::uint64_t id = stored.ids[to_size(place)];
        if (result == Comparison::unknown && error) {
          all.unreadable.emplace_back(id, *error);
        } else {
          (result == Comparison::changed ? all.changed : all.unrecorded).push_back(id);
        }
      }
      if (on_chunk) on_chunk(stored.size());
    }
    return all;
  }

  /// The entries that say which models a store holds, and in which tensors.
  static detail::Metadata identity(const detail::Manifest& manifest) {
    detail::Metadata all = manifest.entries(), kept;
    for (const char* key : {"models", "first_id", "chunk_size", "seed", "net", "layers", "dtype",
                            "keep_state", detail::input_mask}) {
      kept[key] = all[key];
    }
    return kept;
  }

  static StreamReport train_again(const detail::StreamJob<T>& work, const detail::Path& folder,
                                  const std::vector<std::uint64_t>& ids) {
    const detail::Folder store(folder);
    const detail::Manifest& manifest = store.manifest();
    store.require_same(identity(work.manifest), identity(manifest));
    detail::Chosen chosen;
    for (const std::uint64_t id : ids) {
      const Index position = manifest.position(id), chunk = position / manifest.chunk_size;
      if (work.mine(chunk)) chosen[chunk].push_back(position - manifest.first_of(chunk));
    }
    Index models = 0;
    for (auto& [chunk, places] : chosen) {
      store.open(chunk);  // refuses a missing one before any work
      std::ranges::sort(places);
      places.erase(std::unique(places.begin(), places.end()), places.end());
      models += std::ssize(places);
    }
    return run(work, store, models, &chosen);
  }

  static StreamReport run(const detail::StreamJob<T>& job, const detail::Folder& folder,
                          Index models, const detail::Chosen* chosen) {
    const detail::Stopwatch clock;
    detail::JobProgress progress(job.fit, models);
    detail::LocalDealer dealer(progress.callback());
    StreamReport report = detail::run_stream(job, folder, dealer, chosen);
    report.seconds = clock.seconds();
    return report;
  }

  /// The job borrows this stream and the view. It takes the layout of a store in `folder`, and if
  /// it `resumes` that store, it does not begin to standardise half way.
  template <class View>
  detail::StreamJob<T> job(const FitOptions& fit, const View& view, const detail::Path& folder = {},
                           bool resumes = true) const {
    using namespace detail;
    check_options(fit, models_);
    engine_.check(options_.trainer, fit, models_);
    require(!fit.history, "history", "on", "a streaming fit keeps none: use on_epoch");
    const Dataset<T> no_data;
    const auto source = view(no_data);
    FleetStorage<T> no_models(net_, 0);
    const auto task = make_task<Net, std::same_as<Engine, OnCpu>>(no_models, loss_, source,
                                                                  options_.trainer, fit);
    Metadata of_source;
    add_source(of_source, source);
    StreamJob<T> job = plan(fit, supervised(task)->step_shape(), of_source, folder, resumes);
    job.train = [this, &view, resolved = job.fit](Part<T>& part) {
      train(part, resolved,
            [&](Fleet<Net, T>& fleet, const O& optimizer, const TrainerOptions& options,
                const FitOptions& own) {
              return engine_.train(fleet, loss_, optimizer, options, view(std::as_const(part.data)),
                                   own, part.state);
            });
    };
    return job;
  }

  /// All of a job that does not depend on the view's type.
  detail::StreamJob<T> plan(const FitOptions& fit, detail::StepShape step,
                            const detail::Metadata& of_source, const detail::Path& folder,
                            bool resumes) const {
    using namespace detail;
    StreamJob<T> job;
    job.net = net_;
    job.optimizer = OptimizerNames::of(optimizer_);
    job.options = options_;
    job.load = load_;
    job.mask = mask_.empty() ? nullptr : mask_.data();
    job.start = start_.size() > 0 ? &start_ : nullptr;
    job.targets = net_.outputs() / group_size(loss_, net_.outputs());
    job.step = step;
    job.fit = fit;
    job.fit.threads = resolve_threads(fit.threads);
    Metadata stored;
    if (!folder.empty() && Folder::exists(folder)) stored = Folder(folder).manifest().settings;
    const auto standing = chooses_layout(fit) ? layout_named(stored["layout"]) : std::nullopt;
    if (resumes && fit.standardize == Standardize::Auto && stored["standardize"] == "none") {
      job.fit.standardize = Standardize::None;
    }
    job.fit.layout =
        resolve_layout<T>(net_, job.step, models_, fit, standing.value_or(Layout::Auto));

    job.manifest = {
        models_, options_.fleet.first_id.checked("first_id"),
        options_.chunk_size > 0 ? Index{options_.chunk_size} : job.default_chunk_size(models_),
        settings(job.fit)};
    job.manifest.settings.insert(of_source.begin(), of_source.end());
    take_idle_settings(job.manifest.settings, stored, net_);
    job.budget();
    return job;
  }

  detail::Metadata settings(const FitOptions& fit) const {
    using namespace detail;
    Metadata all = describe(net_);
    all["dtype"] = dtype_of<T>();
    all["seed"] = std::to_string(options_.fleet.seed.checked("seed"));
    all.merge(trainer_settings(loss_, optimizer_, options_.trainer, models_));
    if (as_chosen(loss_, []<class Own>(const Own&) { return std::same_as<Own, SoftmaxFromOne>; })) {
      all["first_class"] = "1";
    }
    const std::string optimizer = all["optimizer"] = OptimizerNames::of(optimizer_).name;
    all["keep_state"] = options_.keep_state
                            ? text("of ", optimizer, fit.patience > 0 ? " and patience" : "")
                            : "off";
    add_options(all, fit, models_);
    const auto& mask = mask_.empty() ? start_.mask : mask_;
    if (!mask.empty()) all[input_mask] = describe_list(mask.data(), mask.size());
    for (const auto& [key, values] :
         {std::pair{"start", &start_.parameters}, {"start.scaling", &start_.scaling}}) {
      if (!values->empty())
        all[key] = describe_list(values->data(), values->size() * Index{sizeof(T)});
    }
    for (const auto& [key, value] : options_.notes) all["notes." + key] = value;
    return all;
  }

  using Fitter =
      detail::Callable<Report(Fleet<Net, T>&, const O&, const TrainerOptions&, const FitOptions&)>;

  void train(detail::Part<T>& part, FitOptions fit, Fitter fitter) const {
    using namespace detail;
    TrainerOptions options = pick_settings(options_.trainer, part.positions);
    options.schedule = pick_settings(options.schedule, part.positions);
    // What the job's other models need may be idle in this part.
    clear_idle_options(options, net_, part.positions.size(), [](const char*, const char*) {});
    fit = pick_settings(std::move(fit), part.positions);
    fit.progress = false;
    fit.gauge = nullptr;
    if (fit.on_epoch) {
      fit.on_epoch = [&part, inner = fit.on_epoch](EpochEvent event) {
        event.position = part.positions[event.position];
        const Action action = inner(event);
        if (action == Action::Stop) part.asked_to_stop = true;
        return action;
      };
    }
    auto fleet = Access::make<Fleet<Net, T>>(std::move(part.fleet));
    const O optimizer = as_chosen(
        optimizer_, [&](const auto& own) -> O { return pick_settings(own, part.positions); });
    part.report = fitter(fleet, optimizer, options, fit);
    part.fleet = std::move(Access::storage(fleet));
  }

  Index models_;
  Loader<T> load_;
  L loss_;
  O optimizer_;
  StreamOptions options_;
  Engine engine_;
  Architecture net_;
  detail::Buffer<std::uint8_t> mask_;
  detail::FleetStorage<T> start_;  // one model, or none
};

/// A fleet of `models` nets whose data comes from `load`, to be trained into a store.
template <Network Net, Real T = float, Loss<T> L, Optimizer O>
Stream<Net, T, L, O> stream(Count models, std::type_identity_t<Loader<T>> load, L loss, O optimizer,
                            StreamOptions options = {}) {
  return {models, std::move(load), std::move(loss), std::move(optimizer), std::move(options)};
}

/// The same for a `runtime::Net`.
template <Real T = float, detail::Described Net, Loss<T> L, Optimizer O>
Stream<Net, T, L, O> stream(Count models, const Net& net, std::type_identity_t<Loader<T>> load,
                            L loss, O optimizer, StreamOptions options = {}) {
  return {models, net, std::move(load), std::move(loss), std::move(optimizer), std::move(options)};
}

}  // namespace manynets::inline MANYNETS_ISA

// Sends chunks of models and their tables to the fit kernel.
//
// A chunk's tables stay on the device. Its jobs, weights and moments go there and back with each
// launch, so between launches the host holds every model as after a whole epoch. An epoch that is
// too long for one launch takes several, and the kernel keeps its place on the device.
#pragma once

#include <manynets/cuda/chunks.hpp>
#include <manynets/cuda/fit_kernel.hpp>
#include <manynets/cuda/pace.hpp>
#include <manynets/supervised/supervised.hpp>

namespace manynets::inline MANYNETS_ISA::detail::gpu {

/// What a call asks of the kernel.
template <class L, Optimizer O, BuiltInSource S>
struct FitTask {
  Rig& rig;
  FleetStorage<float>& fleet;
  const L& loss;
  const S& source;
  const FitOptions& options;
  bool clips;
  Index epochs;  // the most in one launch
};

/// One of a chunk's models.
struct Passenger {
  Index position = 0;
  DataEntry<float> entry;
  bool aboard = false;
  Index inputs = 0, targets = 0, weights = 0, chosen = 0, orders = 0,
        parked = 0;  // on the device, or 0
  double former_loss = 0;
};

struct FitChunk {
  std::vector<Passenger> models;
  bool rescoring = false;
  Index shuffled = 0, to_shuffle = 0;  // samples of the longest epoch

  Index size() const { return std::ssize(models); }
  Passenger& operator[](Index m) { return models[to_size(m)]; }
  void drop_those_ashore() {
    std::erase_if(models, [](const Passenger& model) { return !model.aboard; });
  }
};

template <class Net, class L, Optimizer O, BuiltInSource S, Form F>
class FitLauncher {
  using Kernel = FitKernel<Net, decltype(portable(std::declval<L>())), O, F>;
  using Job = FitJob<O>;

 public:
  FitLauncher(const FitTask<L, O, S>& task)
      : task_(task),
        net_(task.fleet.architecture),
        longest_(longest_table(task.source)),
        kernel_(make_kernel()),
        places_(places_of_parameters<Net>(net_, kernel_.setup.map)),
        voyage_(task.rig, kernel_, task.fleet.size(), Meter{this},
                pace_.repeats(epochs_ * epoch_passes_)) {}

  Index threads() const { return threads_; }
  Index epochs() const { return epochs_; }
  const Kernel& kernel() const { return kernel_; }
  const Voyage& voyage() const { return voyage_; }

  /// `admit(entry, k)` says whether a model is to go. Then as `Voyage::run`, but for `start`, which
  /// gets a chunk with its tables on their way. `finish` gets it when its jobs have ended, or when
  /// the run stops.
  template <class Admit, class Start, class Finish, class Stopping>
  void run(std::span<const Index> models, const Admit& admit, const Start& start,
           const Finish& finish, const Stopping& stopping) {
    const auto board = [&](FitChunk& chunk, Berth& berth, std::span<const Index> positions) {
      chunk.models.resize(positions.size());
      in_parallel(chunk.size(), threads_, [&](Index m) {
        chunk[m].position = positions[to_size(m)];
        chunk[m].aboard = admit(chunk[m].entry, chunk[m].position);
      });
      chunk.drop_those_ashore();
      if (chunk.size() == 0) return false;
      send_tables(chunk, berth);
      start(chunk, berth);
      return true;
    };
    const auto go_on = [&](FitChunk& chunk, Berth& berth) {
      if (ended(chunk, berth) || stopping()) return finish(chunk, berth);
      advance(chunk, berth);
      return true;
    };
    voyage_.template run<FitChunk>(models, Meter{this}, board, go_on, stopping);
  }

  /// `complete(job, values, m)` fills in what belongs to the trainer: the weights and moments, and
  /// the job's epochs, counts and settings.
  template <class Complete>
  void launch(FitChunk& chunk, Berth& berth, const Complete& complete) const {
    MANYNETS_CUDA(cudaSetDevice, berth.dock.facts.id);
    std::copy(places_.begin(), places_.end(), berth.mirror.at<int>(0));
    in_parallel(chunk.size(), threads_, [&](Index m) {
      Job& job = *new (berth.mirror.at<Job>(jobs_at()) + m) Job(prepare(chunk, berth, m));
      complete(job, berth.mirror.at<float>(values_at(chunk, m)), m);
    });
    chunk.shuffled = chunk.to_shuffle = 0;
    for (const Job& job : jobs(chunk, berth)) {
      if (job.orders && job.epochs > 0)
        chunk.to_shuffle = std::max<Index>(chunk.to_shuffle, job.training);
    }
    berth.upload_mirror(mirror_bytes(chunk));
    advance(chunk, berth);
  }

  /// What came back for model m.
  std::span<const EpochResult> results(const FitChunk& chunk, const Berth& berth, Index m) const {
    return {berth.mirror.at<EpochResult>(results_at(chunk, m)),
            to_size(jobs(chunk, berth)[to_size(m)].done)};
  }
  const float* values(const FitChunk& chunk, const Berth& berth, Index m) const {
    return berth.mirror.at<float>(values_at(chunk, m));
  }

 private:
  struct Meter {
    const FitLauncher* launcher;
    TablePart inputs{}, targets{}, weights{};
    bool first = true;

    Index operator()(Index k) {
      const FitLauncher& own = *launcher;
      const Table<float>& table = own.task_.source.table(k);
      const Index samples = own.task_.source.samples(table);
      // A resample and the samples that it missed are fewer than twice all.
      return (std::exchange(first, false) ? own.jobs_at() : 0) + bytes_for<Job>(1) +
             own.model_bytes() + inputs.count_bytes(table.inputs, table.rows) +
             targets.count_bytes(table.targets, table.rows) +
             weights.count_bytes({table.weights, 1, 1}, table.weights ? table.rows : 0) +
             (own.task_.options.split.keeps_order() ? 0 : bytes_for<Index>(2 * samples)) +
             own.order_bytes(samples) + own.parking_bytes();
    }
  };

  std::span<const Job> jobs(const FitChunk& chunk, const Berth& berth) const {
    return {berth.mirror.at<Job>(jobs_at()), to_size(chunk.size())};
  }

  bool ended(const FitChunk& chunk, const Berth& berth) const {
    return std::ranges::all_of(jobs(chunk, berth),
                               [](const Job& job) { return job.stage == Stage::Ended; });
  }

  /// Launches the next stretch of the jobs' work. They train once their orders are complete.
  void advance(FitChunk& chunk, const Berth& berth) const {
    Kernel kernel = kernel_;
    kernel.setup.places = berth.memory.at<int>(0);
    kernel.jobs = berth.memory.at<Job>(jobs_at());
    kernel.models = static_cast<int>(chunk.size());
    kernel.passes = parks() ? static_cast<int>(pace_.passes()) : 0;
    const Index first = chunk.shuffled;
    chunk.shuffled = std::min(first + pace_.shuffled(), chunk.to_shuffle);
    const ShuffleKernel<O> shuffle{kernel.jobs, chunk.shuffled > first ? kernel.models : 0,
                                   static_cast<int>(epochs_), static_cast<int>(first),
                                   static_cast<int>(chunk.shuffled)};
    if (chunk.shuffled < chunk.to_shuffle) kernel.models = 0;
    voyage_.launch_all(berth, shuffle, kernel);
    berth.download_mirror(mirror_bytes(chunk));
  }

  Kernel make_kernel() const {
    const Reading reading = task_.source.reading();
    const Index batch =
        std::min(F.series ? reading.steps : Index{task_.options.batch_size}, most_rows);
    const ChipNeeds needs{.steps = F.series ? std::min(batch, longest_) : reading.steps,
                          .samples = F.series ? 1 : batch,
                          .last_only = reading.targets == Targets::Last,
                          .trains = true,
                          .keeps_gradient = task_.clips,
                          .moments = O::moments.size(),
                          .rule = rule_size<O>,
                          .targets = net_.outputs() / group_size(task_.loss, net_.outputs())};
    return {set_up<Net>(net_, task_.source, F, needs, task_.rig.smallest()),
            portable(task_.loss),
            static_cast<int>(batch),
            task_.clips,
            nullptr,
            0,
            0};
  }

  /// Of the longest table. Samples that validate count as if they trained.
  Index passes_in_an_epoch() const {
    const Index samples = std::max<Index>(task_.source.samples(Table<float>{.rows = longest_}), 1);
    const Index batch = std::min<Index>(kernel_.batch, samples);
    return groups_of(batch, samples) * (F.series ? 1 : groups_of(kernel_.setup.map.samples, batch));
  }

  /// Each epoch of a launch takes memory for its order.
  Index epochs_in_a_launch() const {
    return std::clamp<Index>(std::min(pace_.repeats(epoch_passes_), task_.epochs), 1,
                             shuffles() ? 16 : 64);
  }

  bool parks() const { return epoch_passes_ > pace_.passes(); }
  Index parking_bytes() const { return parks() ? bytes_for<float>(kernel_.floats()) : 0; }

  bool shuffles() const { return !F.series && task_.options.shuffle; }
  Index order_bytes(Index samples) const {
    return shuffles() ? bytes_for<int>(epochs_ * samples) : 0;
  }

  // The mirror holds the parameters' places, the jobs, and each model's results, values and
  // scaling.
  Index jobs_at() const { return bytes_for<int>(net_.parameters); }
  Index value_bytes() const {
    return bytes_for<float>((1 + std::ssize(O::moments)) * net_.parameters);
  }
  Index model_bytes() const {
    return bytes_for<EpochResult>(epochs_) + value_bytes() +
           bytes_for<float>(task_.fleet.scaling_row().size());
  }
  Index results_at(const FitChunk& chunk, Index m) const {
    return jobs_at() + bytes_for<Job>(chunk.size()) + m * model_bytes();
  }
  Index values_at(const FitChunk& chunk, Index m) const {
    return results_at(chunk, m) + bytes_for<EpochResult>(epochs_);
  }
  Index mirror_bytes(const FitChunk& chunk) const { return results_at(chunk, chunk.size()); }

  void send_tables(FitChunk& chunk, Berth& berth) const {
    Cargo cargo(mirror_bytes(chunk));
    TablePart inputs, targets, weights;
    for (Passenger& model : chunk.models) {
      const Table<float>& table = *model.entry.table;
      const Selection& selection = model.entry.selection;
      model.inputs = inputs.add_to(cargo, table.inputs, table.rows);
      model.targets = targets.add_to(cargo, table.targets, table.rows);
      model.weights = weights.add_to(cargo, {table.weights, 1, 1}, table.weights ? table.rows : 0);
      model.chosen = !selection.order() ? 0
                                        : cargo.add(selection.order(),
                                                    selection.training() + selection.validation());
    }
    Index end = cargo.end();
    for (Passenger& model : chunk.models) {
      model.orders =
          shuffles() ? std::exchange(end, end + order_bytes(model.entry.selection.training())) : 0;
      model.parked = parks() ? std::exchange(end, end + parking_bytes()) : 0;
    }
    berth.memory.reserve(end, berth.budget);
    berth.mirror.reserve(mirror_bytes(chunk), berth.budget);
    berth.dock.ferry.upload(cargo, berth.memory.data(), berth.stream.get(), threads_);
  }

  Job prepare(FitChunk& chunk, const Berth& berth, Index m) const {
    const Passenger& model = chunk[m];
    const DataEntry<float>& entry = model.entry;
    const Memory<Side::Device>& memory = berth.memory;
    const FleetStorage<float>& fleet = task_.fleet;
    Job job{};
    job.table = {memory.at<float>(model.inputs), memory.at<float>(model.targets),
                 entry.table->weights ? memory.at<float>(model.weights) : nullptr};
    if (transforms(fleet)) {
      const Index at = values_at(chunk, m) + value_bytes();
      write_scaling(fleet, model.position, entry.standardization.row, berth.mirror.at<float>(at));
      job.scaling = memory.at<float>(at);
    }
    job.chosen = model.chosen > 0 ? memory.at<Index>(model.chosen) : nullptr;
    job.orders = model.orders > 0 ? memory.at<int>(model.orders) : nullptr;
    job.parked = model.parked > 0 ? memory.at<float>(model.parked) : nullptr;
    job.training = static_cast<int>(entry.selection.training());
    job.validation = static_cast<int>(entry.selection.validation());
    job.first_unseen = static_cast<int>(entry.first_unseen);
    job.units = entry.units;
    job.divisor = entry.scaling(fleet, model.position, fleet.scaling_row().output_scale(0));
    job.seed = fleet.seeds[model.position];
    job.id = fleet.ids[model.position];
    job.values = memory.at<float>(values_at(chunk, m));
    job.results = memory.at<EpochResult>(results_at(chunk, m));
    return job;
  }

  const FitTask<L, O, S>& task_;
  const Architecture& net_;
  Index longest_;
  Index threads_ = resolve_threads(task_.options.threads);
  Kernel kernel_;
  Pace pace_{kernel_.setup, F, task_.rig.tuning.launch_work};
  Index epoch_passes_ = passes_in_an_epoch();
  Index epochs_ = epochs_in_a_launch();
  Buffer<int> places_;
  Voyage voyage_;
};

/// Calls `body(launcher)`. A series that updates after every row has a kernel without time loops.
template <class Net, class L, Optimizer O, BuiltInSource S, class Body>
void with_launcher(const FitTask<L, O, S>& task, const Body& body) {
  if constexpr (S::order == Order::Series) {
    if (task.source.reading().steps == 1) {
      FitLauncher<Net, L, O, S, form_of<Net>(S::order, true)> launcher(task);
      return body(launcher);
    }
  }
  FitLauncher<Net, L, O, S, form_of<Net>(S::order, false)> launcher(task);
  body(launcher);
}

}  // namespace manynets::inline MANYNETS_ISA::detail::gpu

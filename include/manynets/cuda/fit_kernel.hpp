// The kernel that trains each model for whole epochs without taking it off the chip. Where one
// epoch is too long for a launch, the model is parked in the device's memory until the next.
#pragma once

#include <manynets/cuda/chip_net.hpp>
#include <manynets/cuda/chip_updater.hpp>
#include <manynets/cuda/losses.hpp>
#include <manynets/data/split.hpp>
#include <manynets/engine/ledger.hpp>

namespace manynets::inline MANYNETS_ISA::detail::gpu {

/// A table in the device's memory, each part row by row.
struct DeviceTable {
  const float* inputs;
  const float* targets;
  const float* weights;  // or null
};

/// A weighted sum of losses.
struct Totals {
  double loss = 0, weight = 0;

  MANYNETS_ON_CHIP double mean() const {
    return weight == 0 ? std::numeric_limits<double>::quiet_NaN() : loss / weight;
  }
};

/// How far a model has come within an epoch.
struct Bookmark {
  int phase = 0;             // 0 trains, and 1 validates
  int first = 0;             // the next sample
  Totals training, current;  // the phase before this one, and this one's whole steps
};

enum class Stage : std::uint8_t { New, Parked, Ended };

/// One model's part in one launch, or in the several that a long epoch takes.
template <Optimizer O>
struct FitJob {
  DeviceTable table;
  const float* scaling;  // or null
  const Index* chosen;   // as `Selection::order`
  int* orders;           // null, or the training samples of each epoch in turn
  int training, validation, first_unseen;
  int epochs;  // with none, the model is only validated
  std::int64_t epoch, steps;
  std::uint64_t seed, id;
  double tolerance;
  LossUnits units;
  float divisor;  // of the targets, for a loss that has a gain
  UpdateSettings<O> update;

  // The kernel leaves the weights and moments after the last sound epoch, and tells of each.
  float* values;
  EpochResult* results;
  int done;
  Stage stage;

  // What goes from one launch to the next within an epoch. `steps` does too.
  float* parked;  // room for the model's share of the chip, or null if its epochs are short
  Bookmark bookmark;
  Totals open_step;
  Random shuffler = Random();
};

/// Each epoch's order is a serial job, so a thread takes one. A launch places the samples from
/// `first` to `end`, which must be all of them if it has several epochs.
template <Optimizer O>
struct ShuffleKernel {
  static constexpr int threads = 1, block = warp, least_blocks = 1;

  FitJob<O>* jobs;
  int models, epochs, first, end;

  constexpr int items() const { return models * epochs; }
  constexpr int floats() const { return 0; }

  template <class Group>
  MANYNETS_ON_CHIP void operator()(const Group& /*group*/, float* /*chip*/, int item,
                                   bool real) const {
    FitJob<O>& job = jobs[item / epochs];
    const int epoch = item % epochs;
    if (!real || epoch >= job.epochs) return;
    Random random =
        first > 0 ? job.shuffler : Random(job.seed, job.id, shuffling, job.epoch + epoch);
    shuffle_into(job.orders + Index{epoch} * job.training, job.chosen,
                 std::min(int{end}, int{job.training}), random, first);
    if (end < job.training) job.shuffler = random;
  }
};

template <class Net, class L, Optimizer O, Form F>
struct FitKernel {
  static constexpr int threads = F.threads, block = std::max(threads, warp);
  static constexpr int least_blocks = block > warp ? 1 : 16;

  Setup<Net::depth> setup;
  L loss;
  int batch;  // samples, or a series' rows, in a step
  bool clips;
  FitJob<O>* jobs;
  int models;
  int passes;  // after which each model is parked, or 0 for never

  constexpr int items() const { return models; }
  constexpr int floats() const { return setup.map.size; }

  template <class Group>
  MANYNETS_ON_CHIP void operator()(const Group& group, float* chip, int item, bool real) const {
    if (jobs[item].stage == Stage::Ended) return;  // as have the others of its block
    Training<Group>(*this, group, chip, jobs[item]).run(real);
  }

 private:
  template <class Group>
  class Training {
    static constexpr int arrays = 1 + O::moments.size();
    using Updater = ChipUpdater<Net, O, F, Group>;

    /// The samples of one phase of an epoch.
    struct Samples {
      const int* order;
      const Index* chosen;
      int base, count, floor;
    };

   public:
    MANYNETS_ON_CHIP Training(const FitKernel& kernel, const Group& group, float* chip,
                              FitJob<O>& job)
        : kernel_(kernel),
          group_(group),
          chip_(chip),
          job_(job),
          table_(job.table),
          net_(group, chip, kernel.setup, job.values, arrays, job.scaling),
          updater_(group, chip, kernel.setup.map, job.update, job.steps),
          at_(job.bookmark) {}

    /// A model that has ended goes through the motions until its block's others have too.
    MANYNETS_ON_CHIP void run(bool real) {
      if (job_.stage == Stage::Parked) unpark();
      bool alive = real;
      for (int epoch = 0; group_.anywhere(alive); ++epoch, at_ = {}) {
        MANYNETS_CHIP_UNROLL(1)
        for (; at_.phase < 2; ++at_.phase, at_.first = 0) {
          if (!run_phase(at_.phase == 0, epoch, alive)) return;
          if (at_.phase == 0) at_.training = std::exchange(at_.current, {});
        }
        const double loss = job_.units.convert(at_.training.mean());
        const double held_out = job_.units.convert(at_.current.mean());
        const Flaw flaw = flaw_of_epoch(at_.training.weight == 0, loss, updater_.finite(),
                                        at_.current.weight != 0, held_out);
        group_.phase([&](auto& thread) {
          if (!alive) return;
          thread.each(1, [&](int /*item*/) {
            job_.results[epoch] = {flaw, loss, held_out, updater_.steps()};
            job_.done = epoch + 1;
          });
          if (flaw) return;
          float* values = job_.values;
          net_.each_value(thread, arrays, [&](float x, int i) { values[i] = x; });
        });
        alive = alive && !flaw && epoch + 1 < job_.epochs && !converged(loss, job_.tolerance);
      }
      group_.phase([&](auto& thread) {
        if (real) thread.each(1, [&](int /*item*/) { job_.stage = Stage::Ended; });
      });
    }

   private:
    /// Only a job of one epoch is parked, so a model that is not `alive` is a block's spare one.
    MANYNETS_ON_CHIP void park(bool alive, Totals open_step) const {
      group_.phase([&](auto& thread) {
        if (!alive) return;
        thread.each(kernel_.floats(), [&](int i) { job_.parked[i] = chip_[i]; });
        thread.each(1, [&](int /*item*/) {
          job_.stage = Stage::Parked;
          job_.steps = updater_.steps();
          job_.bookmark = at_;
          job_.open_step = open_step;
        });
      });
    }

    MANYNETS_ON_CHIP void unpark() {
      group_.phase([&](auto& thread) {
        thread.each(kernel_.floats(), [&](int i) { chip_[i] = job_.parked[i]; });
      });
      net_.resize(net_.map().steps, 1);  // a series goes on from the last row of a full pass
    }

    MANYNETS_ON_CHIP Samples samples_of(bool trains, int epoch, bool alive) const {
      const int trained = job_.training, held = job_.validation;
      if (!alive || (trains ? job_.epochs : held) == 0) return {};
      if (trains) {
        return {job_.orders ? job_.orders + Index{epoch} * trained : nullptr, job_.chosen, 0,
                trained, 0};
      }
      // A series is validated by running it again from its start.
      if (F.series) return {nullptr, nullptr, 0, trained + held, job_.first_unseen};
      return {nullptr, job_.chosen, trained, held, job_.first_unseen};
    }

    /// False if the model has been parked.
    MANYNETS_ON_CHIP bool run_phase(bool trains, int epoch, bool alive) {
      const Samples samples = samples_of(trains, epoch, alive);
      const int count = group_.most(samples.count);
      const ChipMap<Net::depth>& map = net_.map();
      int& first = at_.first;
      MANYNETS_CHIP_UNROLL(1)
      for (int step = 0; first < count; ++step) {
        if (trains && step % Updater::ahead == 0) updater_.plan(job_.epoch + epoch);
        const int taken = F.series || step > 0 ? 0 : first % kernel_.batch;  // by earlier launches
        const int end =
            first + (F.series && F.one_row ? 1 : std::min(kernel_.batch - taken, count - first));
        std::conditional_t<F.series, float, double> loss = 0, weight = 0;  // over many passes
        bool begun = taken > 0;
        if constexpr (!F.series) {
          if (begun) loss = job_.open_step.loss, weight = job_.open_step.weight;
        }
        const auto gradient = [&](auto& thread, const auto& sink) { net_.gradient(thread, sink); };
        do {
          if (kernel_.passes > 0 && passes_++ == kernel_.passes)
            return park(alive, {loss, weight}), false;
          const int size = F.series ? end - first : std::min(end - first, int{map.samples});
          forward(samples, first, size, trains);
          const Run<2> tally = sum_tallies();
          loss += tally[0];
          weight += tally[1];
          if (trains) net_.backward();
          if (trains && map.keeps_gradient) {
            group_.phase([&](auto& thread) { gradient(thread, updater_.keeper(begun)); });
          }
          begun = true;
          first += size;
        } while (!F.series && first < end);
        if (trains) updater_.step(static_cast<float>(weight), kernel_.clips, gradient);
        at_.current.loss += loss;
        at_.current.weight += weight;
      }
      return true;
    }

    MANYNETS_ON_CHIP int group_size() const {
      return static_cast<int>(Index{detail::group_size(kernel_.loss, net_.outputs())});
    }
    MANYNETS_ON_CHIP int columns() const { return net_.outputs() / group_size(); }

    /// A row's targets, and then its weight.
    MANYNETS_ON_CHIP Rows targets() const { return {chip_ + net_.map().targets, columns() + 1}; }
    MANYNETS_ON_CHIP Rows tallies() const { return {chip_ + net_.map().tallies, 2}; }

    /// Scores `size` samples, or rows of a series. Spare rows hold real ones too, and weigh
    /// nothing.
    MANYNETS_ON_CHIP void forward(const Samples& samples, int first, int size, bool trains) {
      const int steps_before = net_.steps();
      net_.resize(F.series ? size : net_.map().steps, size);
      const int end = std::min(first + size, int{samples.count});
      const auto row_of = [&](int wanted, int t) {
        const int place = samples.base + std::max(std::min(wanted, samples.count - 1), 0);
        if (F.series) return place;
        const int pick = samples.order    ? fetch(samples.order + place)
                         : samples.chosen ? static_cast<int>(fetch(samples.chosen + place))
                                          : place;
        return F.one_row ? pick : pick * kernel_.setup.stride + t;
      };
      group_.phase([&](auto& thread) {
        net_.read(thread, table_.inputs, first, row_of);
        each_tile<false>(thread, net_.scored_rows(), columns(), [&](int row, int j) {
          const auto [t, place] = net_.locate(net_.first_scored() * net_.samples() + row, first);
          const int at = row_of(place, t), next = row_of(place + net_.ahead(), t);
          const float target = fetch(table_.targets + Index{at} * columns() + j);
          const float weight = table_.weights ? fetch(table_.weights + at) : 1;
          prefetch(table_.targets + Index{next} * columns() + j);
          targets()[row][j] = net_.standard(target, j * group_size());
          const bool counts =
              place < end && at >= samples.floor &&
              weight >= std::numeric_limits<float>::min();  // as where denormals flush
          if (j == 0) targets()[row][columns()] = counts ? weight : 0;
        });
        if constexpr (F.series) {
          net_.each_state(thread, [&](Rows state, int unit, int /*place*/) {
            state[-1][unit] = first > 0 ? state[steps_before - 1][unit] : 0;
          });
        }
      });
      net_.forward();
      group_.phase([&](auto& thread) {
        thread.each(net_.scored_rows(), [&](int row) { score(row, trains); });
      });
    }

    /// Of the losses that a GPU takes, only `Huber` can have a gain. It needs just the error.
    MANYNETS_ON_CHIP Tally<float> score_column(const float* outputs, int group, float target,
                                               float weight, float* slopes) const {
      if constexpr (std::same_as<L, Huber>) {
        const float unit = job_.units.gain > 0 ? job_.divisor : 1;
        const float output = *outputs * unit;
        const auto tally = score_target(kernel_.loss, &output, 1, target * unit, weight, slopes);
        if (job_.units.gain > 0) *slopes *= static_cast<float>(job_.units.gain * unit);
        return tally;
      } else {
        return score_target(kernel_.loss, outputs, group, target, weight, slopes);
      }
    }

    MANYNETS_ON_CHIP void score(int row, bool trains) const {
      const int group = group_size();
      float* slopes = net_.output_slopes()[row];
      Run<2> total{};
      for (int j = 0; j < columns(); ++j) {
        const Tally<float> tally =
            score_column(net_.output()[row] + j * group, group, targets()[row][j],
                         targets()[row][columns()], slopes + j * group);
        total[0] += tally.loss[0];
        total[1] += tally.weight[0];
      }
      store(tallies()[row], total);
      for (int o = 0; trains && o < net_.outputs(); ++o) net_.receive(row, o, slopes[o]);
    }

    MANYNETS_ON_CHIP Run<2> sum_tallies() const {
      Run<2> total{};
      MANYNETS_CHIP_UNROLL(8)
      for (int row = 0; row < net_.scored_rows(); ++row) {
        const Run<2> tally = load<2>(tallies()[row]);
        total[0] += tally[0];
        total[1] += tally[1];
      }
      return total;
    }

    const FitKernel& kernel_;
    Group group_;
    float* chip_;
    FitJob<O>& job_;
    DeviceTable table_;
    ChipNet<Net, F, Group> net_;
    Updater updater_;
    Bookmark at_;
    int passes_ = 0;
  };
};

}  // namespace manynets::inline MANYNETS_ISA::detail::gpu

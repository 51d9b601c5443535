// Cuts one call's models into chunks, and keeps several on their way through each device. The
// calling thread steers them all, so one chunk is copied while others compute.
#pragma once

#include <manynets/cuda/chip_net.hpp>
#include <manynets/cuda/devices.hpp>

#include <chrono>
#include <thread>

namespace manynets::inline MANYNETS_ISA::detail::gpu {

template <class S>
concept BuiltInSource =
    std::same_as<S, RowView<float, Order::Rows>> ||
    std::same_as<S, RowView<float, Order::Series>> || std::same_as<S, WindowView<float>>;

/// The most rows in a table. Kernels count them in an `int`.
inline constexpr Index most_rows = Index{1} << 30;

/// The rows of the longest table.
template <BuiltInSource S>
Index longest_table(const S& source) {
  Index longest = 1;
  for (Index k = 0; k < source.size(); ++k) longest = std::max(longest, source.table(k).rows);
  require(longest <= most_rows, "the number of rows of a table", longest, "a GPU takes at most ",
          most_rows);
  return longest;
}

/// Lays a model out on the chip, with as many of `needs.samples` in a pass as fit. That must not
/// depend on the neighbours' settings, so room is counted for a gradient even if none is kept.
template <class Net, BuiltInSource S>
Setup<Net::depth> set_up(const Architecture& net, const S& source, Form form, ChipNeeds needs,
                         const DeviceFacts& device) {
  const Index groups = std::max(warp / form.threads, 1), batch = needs.samples;
  const bool wants_gradient = std::exchange(needs.keeps_gradient, needs.trains);
  needs.samples = round_up(static_cast<int>(std::min<Index>(batch, form.samples)), form.tile_rows);
  Index floats = 0;
  const auto bytes = [&] {
    map_chip<Net>(net, form, needs, floats);
    return groups * floats * Index{sizeof(float)};
  };
  while (bytes() > device.chip_bytes && needs.samples > form.tile_rows) {
    needs.samples = round_up(static_cast<int>(needs.samples / 2), form.tile_rows);
  }
  require(bytes() <= device.chip_bytes, "the net", net.summary(), "it is too large for the chip: ",
          groups > 1 ? text(groups, " of them take ") : "it takes ", groups_of(1024, bytes()),
          " KiB", needs.steps > 1 ? text(" with ", needs.steps, " time steps") : "", ", and ",
          device.name, " has ", device.chip_bytes / 1024, ". Use the CPU's Trainer");
  needs.keeps_gradient = wants_gradient || (needs.trains && batch > needs.samples);
  Setup<Net::depth> setup{map_chip<Net>(net, form, needs, floats), nullptr,
                          static_cast<int>(net.parameters), 1};
  if constexpr (S::order == Order::Sequences) {
    setup.stride = static_cast<int>(std::min(source.stride, most_rows));
  }
  return setup;
}

inline bool transforms(const FleetStorage<float>& fleet) {
  return !fleet.scaling.empty() || !fleet.mask.empty();
}

/// Model k's row of standardisation for a kernel, or else `trial`. A hidden input's scale is
/// infinite.
inline void write_scaling(const FleetStorage<float>& fleet, Index k, const Buffer<float>& trial,
                          float* to) {
  const ScalingRow row = fleet.scaling_row();
  for (Index i = 0; i < row.size(); ++i)
    to[i] = trial.empty() ? fleet.scaling_entry(k, i) : trial[i];
  for (Index i = 0; i < row.inputs; ++i) {
    if (!fleet.sees(k, i)) to[row.input_scale(i)] = std::numeric_limits<float>::infinity();
  }
}

/// Models next to each other that read the same numbers get one copy of them.
inline bool same_place(const Columns<float>& a, Index a_rows, const Columns<float>& b,
                       Index b_rows) {
  return a.data == b.data && a_rows == b_rows && a.row_stride == b.row_stride &&
         a.column_stride == b.column_stride;
}

/// Adds one part of each model's table to a cargo.
class TablePart {
 public:
  Index add_to(Cargo& cargo, const Columns<float>& columns, Index rows) {
    if (is_new(columns, rows)) at_ = cargo.add(columns, rows);
    return at_;
  }

  /// What `add_to` would add.
  Index count_bytes(const Columns<float>& columns, Index rows) {
    return is_new(columns, rows) ? bytes_for<float>(rows * columns.count) : 0;
  }

 private:
  bool is_new(const Columns<float>& columns, Index rows) {
    return !same_place(columns, rows, std::exchange(last_, columns), std::exchange(rows_, rows));
  }

  Columns<float> last_;
  Index rows_ = -1, at_ = 0;
};

class Voyage {
 public:
  /// A `Meter` gives the bytes that each further model of a chunk takes, as `meter(k)`. A copy of
  /// it starts each chunk. A chunk fills the chip at most `waves` times, which bounds the time of
  /// its launches. This refuses what cannot run, and changes nothing.
  template <class Kernel, class Meter>
  Voyage(Rig& rig, const Kernel& kernel, Index models, const Meter& meter, Index waves)
      : rig_(rig), waves_(waves) {
    Index largest = 1, whose = 0;
    for (Index k = 0; k < models; ++k) {
      if (const Index bytes = Meter(meter)(k); bytes > largest) largest = bytes, whose = k;
    }
    for (Dock& dock : harbour().docks) {
      MANYNETS_CUDA(cudaSetDevice, dock.facts.id);
      share_memory(dock, largest, whose);
      int blocks = 0;
      MANYNETS_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor, &blocks,
                    address_of<Kernel>(dock.facts.chip_bytes), Kernel::block, block_bytes(kernel));
      dock.round = dock.facts.processors * (Kernel::block / Kernel::threads);
      dock.models_on_chip = dock.round * std::max(blocks, 1);
    }
  }
  Voyage(const Voyage&) = delete;
  Voyage& operator=(const Voyage&) = delete;

  /// After an exception, kernels may still run. Their harbour is dropped once they have ended.
  ~Voyage() {
    if (!under_way_) {
      rig_.give_back(borrowed_);
      return;
    }
    for (Berth& berth : harbour().berths) disregard(cudaStreamSynchronize(berth.stream.get()));
  }

  Index models_on_chip() const { return borrowed_.front().docks.front().models_on_chip; }

  /// `start(chunk, berth, models)` sends some models off, and `finish(chunk, berth)` takes in what
  /// came back. Each returns whether it has given the berth more work. Launches are short, so a run
  /// stops by making no more of them.
  template <class Chunk, class Meter, class Start, class Finish, class Stopping>
  void run(std::span<const Index> models, const Meter& meter, const Start& start,
           const Finish& finish, const Stopping& stopping) {
    std::deque<Berth>& berths = harbour().berths;
    std::vector<Chunk> chunks(berths.size());
    std::vector<bool> busy(berths.size());
    const Index share = groups_of(std::ssize(harbour().docks), std::ssize(models));
    under_way_ = true;
    for (bool stopped = false;
         (!stopped && !models.empty()) || std::ranges::count(busy, true) > 0;) {
      bool moved = false;
      for (std::size_t i = 0; i < berths.size(); ++i) {
        stopped = stopped || stopping();
        Berth& berth = berths[i];
        const bool free = !stopped && !models.empty() && berth.budget > 0;
        if (busy[i] ? !berth.idle() : !free) continue;
        MANYNETS_CUDA(cudaSetDevice, berth.dock.facts.id);
        moved = true;
        if (busy[i]) {
          add_kernel_time(berth);
          busy[i] = finish(chunks[i], berth);
        }
        if (busy[i] || !free || stopping()) continue;
        MANYNETS_CUDA(cudaSetDevice, berth.dock.facts.id);  // a callback may have set another
        const std::size_t size = cut(models, Meter(meter), berth, share);
        busy[i] = start(chunks[i], berth, models.first(size));
        models = models.subspan(size);
      }
      if (!moved) std::this_thread::sleep_for(std::chrono::microseconds(10));
    }
    under_way_ = false;
  }

  template <class... Kernels>
  void launch_all(const Berth& berth, const Kernels&... kernels) const {
    const bool timed = rig_.tuning.kernel_seconds != nullptr;
    if (timed) MANYNETS_CUDA(cudaEventRecord, berth.began.get(), berth.stream.get());
    const Index chip_bytes = berth.dock.facts.chip_bytes;
    ((kernels.items() > 0 ? launch(kernels, chip_bytes, berth.stream.get()) : void()), ...);
    if (timed) MANYNETS_CUDA(cudaEventRecord, berth.ended.get(), berth.stream.get());
  }

 private:
  Harbour& harbour() { return borrowed_.front(); }

  /// Uses fewer berths where the largest model needs more than one's share.
  void share_memory(Dock& dock, Index largest, Index whose) {
    std::size_t free = 0, total = 0;
    MANYNETS_CUDA(cudaMemGetInfo, &free, &total);
    auto bytes = static_cast<Index>(free);
    for (const Berth& berth : harbour().berths)
      bytes += &berth.dock == &dock ? berth.memory.size() : 0;
    bytes = rig_.memory_mb > 0 ? std::min(rig_.memory_mb << 20, bytes / 10 * 9) : bytes / 5 * 4;
    require(largest <= bytes, text("the memory that model ", whose, " and its table need"),
            text(groups_of(1 << 20, largest), " MiB"), dock.facts.name, " has ", bytes >> 20,
            rig_.memory_mb > 0 ? " within memory_mb" : " to spare");
    const Index used =
        rig_.tuning.kernel_seconds ? 1 : std::min(bytes / largest, Harbour::berths_per_dock);
    Index count = 0;
    for (Berth& berth : harbour().berths) {
      if (&berth.dock != &dock) continue;
      berth.budget = count++ < used ? bytes / used : 0;
      if (berth.memory.size() > berth.budget) berth.memory.release();
    }
  }

  /// A chunk fills half the chip, and is long enough to dwarf the calls that it costs.
  template <class Meter>
  std::size_t cut(std::span<const Index> models, Meter meter, const Berth& berth,
                  Index share) const {
    constexpr Index enough_bytes = Index{48} << 20;
    const Index asked = rig_.tuning.chunk_models;
    const Dock& dock = berth.dock;
    const Index most =
        std::min({std::ssize(models), asked > 0 ? asked : share, waves_ * dock.models_on_chip});
    Index size = 0;
    for (Index bytes = 0; size < most; ++size) {
      const bool enough =
          size % dock.round == 0 && 2 * size >= dock.models_on_chip && bytes >= enough_bytes;
      bytes += meter(models[to_size(size)]);
      if (bytes > berth.budget || (enough && asked == 0)) break;
    }
    return to_size(size);
  }

  void add_kernel_time(const Berth& berth) const {
    if (!rig_.tuning.kernel_seconds) return;
    float milliseconds = 0;
    MANYNETS_CUDA(cudaEventElapsedTime, &milliseconds, berth.began.get(), berth.ended.get());
    *rig_.tuning.kernel_seconds += milliseconds / 1e3;
  }

  Rig& rig_;
  KeepDevice callers_device_;
  std::list<Harbour> borrowed_ = rig_.borrow();
  Index waves_;
  bool under_way_ = false;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::gpu

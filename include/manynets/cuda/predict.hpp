// Predictions for a whole fleet on GPUs.
#pragma once

#include <manynets/cuda/chunks.hpp>
#include <manynets/cuda/pace.hpp>
#include <manynets/cuda/predict_kernel.hpp>
#include <manynets/fleet/predict.hpp>

namespace manynets::inline MANYNETS_ISA::detail::gpu {

template <class Net, BuiltInSource S>
class DevicePrediction {
  static constexpr Order order = S::order == Order::Sequences ? Order::Sequences
                                 : Net::recurrent             ? Order::Series
                                                              : Order::Rows;
  static constexpr Form form = form_of<Net>(order, false);
  using Kernel = PredictKernel<Net, form>;

 public:
  /// `states` is null, or K rows of state that are carried on.
  static std::vector<Matrix<float>> run(Rig& rig, const FleetStorage<float>& fleet, const S& source,
                                        Index threads, const std::atomic<bool>* stop,
                                        float* states) {
    if constexpr (order == Order::Sequences) check_order<Net, S>(fleet.architecture);
    const Architecture& net = fleet.architecture;
    SourceAs(source).check(fleet.size(), net.inputs(), -1);
    DevicePrediction own(fleet, source, threads);
    const Index longest = longest_table(source),
                stretch = std::min<Index>(longest, form.series ? 8 : 1);
    const ChipNeeds needs{order == Order::Sequences ? source.reading().steps : stretch,
                          form.samples, source.reading().targets == Targets::Last};
    const Kernel kernel{set_up<Net>(net, source, form, needs, rig.smallest()), nullptr, 0, 0, 0};
    own.places_ = places_of_parameters<Net>(net, kernel.setup.map);
    // An error must leave the caller's states as they were.
    own.states_.resize(to_size(form.series ? fleet.size() * net.state() : 0));
    if (states) std::copy_n(states, own.states_.size(), own.states_.begin());

    const Pace pace(kernel.setup, form, rig.tuning.launch_work);
    const Index per_pass = form.series ? kernel.setup.map.steps : kernel.setup.map.samples;
    Voyage voyage(rig, kernel, fleet.size(), Meter{&own},
                  pace.repeats(groups_of(per_pass, source.samples(Table<float>{.rows = longest}))));
    const auto advance = [&](Chunk& chunk, const Berth& berth) {
      Kernel& next = chunk.kernel;
      next.begin = next.end;
      next.end = static_cast<int>(std::min(next.begin + pace.passes() * per_pass, chunk.samples));
      voyage.launch_all(berth, next);
      return true;
    };
    Buffer<Index> models = longest_first(fleet.size(), [&](Index k) { return own.rows(k); });
    while (!models.empty() && own.rows(models.back()) == 0) models.pop_back();
    voyage.run<Chunk>(
        {models.begin(), models.end()}, Meter{&own},
        [&](Chunk& chunk, Berth& berth, std::span<const Index> positions) {
          chunk.kernel = own.send(kernel, chunk, berth, positions);
          chunk.samples = source.samples(source.table(positions.front()));
          return advance(chunk, berth);
        },
        [&](Chunk& chunk, Berth& berth) {
          if (chunk.kernel.end < chunk.samples) return advance(chunk, berth);
          for (const Cargo* cargo : {&chunk.states, &chunk.out}) {
            berth.dock.ferry.download(*cargo, berth.memory.data(), berth.stream.get(), threads);
          }
          return false;
        },
        [&] { return heed(stop), false; });
    for (const Index k : models) Finishing<float>(fleet, k).all(own.out_[to_size(k)]);
    if (states) std::copy(own.states_.begin(), own.states_.end(), states);
    return std::move(own.out_);
  }

 private:
  struct Chunk {
    Cargo states{0}, out{0};
    Kernel kernel{};    // as it was last launched
    Index samples = 0;  // of its first model, which is its longest
  };

  struct Meter {
    const DevicePrediction* prediction;
    TablePart inputs{};
    bool first = true;

    Index operator()(Index k) {
      const DevicePrediction& own = *prediction;
      const Architecture& net = own.fleet_.architecture;
      const Table<float>& table = own.source_.table(k);
      return (std::exchange(first, false) ? bytes_for<int>(net.parameters) : 0) +
             bytes_for<PredictJob>(1) + bytes_for<float>(net.parameters) +
             bytes_for<float>(own.fleet_.scaling_row().size()) + bytes_for<float>(net.state()) +
             inputs.count_bytes(table.inputs, table.rows) +
             bytes_for<float>(own.rows(k) * net.outputs());
    }
  };

  DevicePrediction(const FleetStorage<float>& fleet, const S& source, Index threads)
      : fleet_(fleet),
        source_(source),
        threads_(threads),
        out_(to_size(fleet.size()), Matrix<float>(0, fleet.architecture.outputs())) {}

  Index rows(Index k) const {
    const bool every = order == Order::Sequences && source_.reading().targets == Targets::Every;
    return source_.samples(source_.table(k)) * (every ? source_.reading().steps : 1);
  }

  /// On the device lie the jobs, then what only goes there, the states, and the predictions.
  Kernel send(Kernel kernel, Chunk& chunk, Berth& berth, std::span<const Index> positions) {
    const Architecture& net = fleet_.architecture;
    const Index count = std::ssize(positions),
                scaling = transforms(fleet_) ? fleet_.scaling_row().size() : 0;
    Buffer<float> scalings(count * scaling);
    struct Places {
      Index inputs, weights, scaling, state, out;
    };
    Buffer<Places> at(count);
    const auto each = [&](const auto& body) {
      for (Index m = 0; m < count; ++m) body(at[m], positions[to_size(m)]);
    };
    Cargo cargo(bytes_for<PredictJob>(count));
    const Index places = cargo.add(places_.data(), places_.size());
    TablePart inputs;
    each([&](Places& place, Index k) {
      place.inputs = inputs.add_to(cargo, source_.table(k).inputs, source_.table(k).rows);
      place.weights = cargo.add(fleet_.weights(k), net.parameters);
      float* row = scalings.data() + (&place - at.data()) * scaling;
      if (scaling > 0) write_scaling(fleet_, k, {}, row);
      place.scaling = cargo.add(row, scaling);
    });
    chunk.states = Cargo(cargo.end());
    const Index state = states_.empty() ? 0 : net.state();
    each([&](Places& place, Index k) {
      place.state = chunk.states.add(states_.data() + k * state, state);
    });
    chunk.out = Cargo(chunk.states.end());
    each([&](Places& place, Index k) {
      Matrix<float>& out = out_[to_size(k)];
      out.resize(rows(k), net.outputs());
      place.out = chunk.out.add(out.data(), out.size());
    });

    berth.memory.reserve(chunk.out.end(), berth.budget);
    berth.mirror.reserve(cargo.start(), berth.budget);
    const auto floats = [&](Index place) { return berth.memory.at<float>(place); };
    auto* job = berth.mirror.at<PredictJob>(0);
    each([&](const Places& place, Index k) {
      *job++ = {floats(place.inputs),
                floats(place.weights),
                scaling > 0 ? floats(place.scaling) : nullptr,
                state > 0 ? floats(place.state) : nullptr,
                floats(place.out),
                rows(k),
                static_cast<int>(source_.samples(source_.table(k)))};
    });
    berth.upload_mirror(cargo.start());
    for (const Cargo* going : {&cargo, &chunk.states}) {
      berth.dock.ferry.upload(*going, berth.memory.data(), berth.stream.get(), threads_);
    }
    kernel.setup.places = berth.memory.at<int>(places);
    kernel.jobs = berth.memory.at<PredictJob>(0);
    kernel.models = static_cast<int>(count);
    return kernel;
  }

  const FleetStorage<float>& fleet_;
  const S& source_;
  Index threads_;
  std::vector<Matrix<float>> out_;
  std::vector<float> states_;
  Buffer<int> places_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::gpu

// A fleet at rest, as plain arrays that do not depend on the lane width.
#pragma once

#include <manynets/core/random.hpp>
#include <manynets/nn/architecture.hpp>

#include <numeric>

namespace manynets::inline MANYNETS_ISA::detail {

/// Where the parts of a model's standardisation lie in its row. The net sees
/// (input - offset) / scale, and a prediction is offset + scale * output.
struct ScalingRow {
  Index inputs, outputs;

  constexpr Index input_offset(Index i) const { return i; }
  constexpr Index input_scale(Index i) const { return inputs + i; }
  constexpr Index output_offset(Index o) const { return 2 * inputs + o; }
  constexpr Index output_scale(Index o) const { return 2 * inputs + outputs + o; }
  constexpr Index size() const { return 2 * (inputs + outputs); }

  /// The entry of a model that is not standardised.
  int identity(Index entry) const {
    return (entry >= inputs && entry < 2 * inputs) || entry >= output_scale(0) ? 1 : 0;
  }
};

template <Real T>
struct FleetStorage {
  Architecture architecture;
  Buffer<std::uint64_t> ids, seeds;
  Buffer<T> parameters;       // K x P
  Buffer<T> scaling;          // K x ScalingRow::size(), or empty if no model is standardised
  Buffer<std::uint8_t> mask;  // K x inputs, 0 for a hidden one; or empty if all see all
  Buffer<Index> by_id;  // the positions in the order of their ids; empty if that is 0, 1, 2, ...

  FleetStorage() = default;

  /// `models` models that are all zeros.
  FleetStorage(Architecture shape, Index models) : architecture(std::move(shape)) {
    Count(models).checked("the number of models", 0,
                          Count::largest / std::max<Index>(architecture.parameters, 1));
    ids.resize(models);
    seeds.resize(models);
    parameters.resize(models * architecture.parameters);
  }

  Index size() const { return ids.size(); }
  T* weights(Index k) { return parameters.data() + k * architecture.parameters; }
  const T* weights(Index k) const { return parameters.data() + k * architecture.parameters; }

  void require_not_moved() const {
    require(!architecture.layers.empty(), "the fleet", "moved from",
            "must be the one that it was moved to");
  }

  /// To be called whenever the ids have changed.
  MANYNETS_NOINLINE void index_ids() {
    by_id.resize(std::is_sorted(ids.begin(), ids.end()) ? 0 : size());
    std::iota(by_id.begin(), by_id.end(), 0);
    std::sort(by_id.begin(), by_id.end(),
              [&](Index a, Index b) { return std::pair(ids[a], a) < std::pair(ids[b], b); });
  }

  /// The position of the model whose id has this rank.
  Index ranked(Index rank) const { return by_id.empty() ? rank : by_id[rank]; }

  ScalingRow scaling_row() const { return {architecture.inputs(), architecture.outputs()}; }

  T scaling_entry(Index k, Index entry) const {
    const ScalingRow row = scaling_row();
    return scaling.empty() ? static_cast<T>(row.identity(entry)) : scaling[k * row.size() + entry];
  }

  bool standardized(Index k) const {
    const ScalingRow row = scaling_row();
    for (Index entry = 0; !scaling.empty() && entry < row.size(); ++entry) {
      if (scaling_entry(k, entry) != static_cast<T>(row.identity(entry))) return true;
    }
    return false;
  }

  void allocate_scaling() {
    if (!scaling.empty()) return;
    const ScalingRow row = scaling_row();
    scaling.resize(size() * row.size());
    for (Index i = 0; i < scaling.size(); ++i) {
      scaling[i] = static_cast<T>(row.identity(i % row.size()));
    }
  }

  void drop_unused_scaling() {
    for (Index k = 0; k < size() && !scaling.empty(); ++k) {
      if (standardized(k)) return;
    }
    scaling.clear();
  }

  /// Null if it sees every input.
  const std::uint8_t* mask_of(Index k) const {
    return mask.empty() ? nullptr : mask.data() + k * architecture.inputs();
  }
  bool sees(Index k, Index input) const { return mask.empty() || mask_of(k)[input] != 0; }

  void allocate_mask() {
    if (mask.empty()) mask = Buffer<std::uint8_t>(size() * architecture.inputs(), 1);
  }

  bool hides_inputs() const { return std::find(mask.begin(), mask.end(), 0) != mask.end(); }

  void drop_unused_mask() {
    if (!hides_inputs()) mask.clear();
  }

  template <class... Counters>
  Random stream(Index k, Purpose purpose, Counters... counters) const {
    return Random(seeds[k], ids[k], purpose, counters...);
  }

  /// Draws model k's first weights from its seed and id.
  void initialize(Index k) {
    Random random = stream(k, initial_weights);
    T* weight = weights(k);
    for (const LayerShape& layer : architecture.layers) {
      for (const Tensor& tensor : layer.tensors) {
        for (Index i = tensor.size(); i > 0; --i) {
          *weight++ = static_cast<T>(tensor.centre + tensor.bound * random.symmetric());
        }
      }
    }
  }

  /// Gives model k the weights, standardisation and mask of `other`'s model j, of the same shape.
  void copy_function(Index k, const FleetStorage& other, Index j) {
    if (&other == this && j == k) return;
    std::copy_n(other.weights(j), architecture.parameters, weights(k));
    if (!other.scaling.empty()) allocate_scaling();
    const Index size = scaling.empty() ? 0 : scaling_row().size();
    for (Index i = 0; i < size; ++i) scaling[k * size + i] = other.scaling_entry(j, i);
    if (!other.mask.empty()) allocate_mask();
    const Index inputs = mask.empty() ? 0 : architecture.inputs();
    for (Index i = 0; i < inputs; ++i) mask[k * inputs + i] = other.sees(j, i);
  }

  void copy_model(Index k, const FleetStorage& other, Index j) {
    copy_function(k, other, j);
    ids[k] = other.ids[j];
    seeds[k] = other.seeds[j];
  }
};

/// The entries of a matrix of zeros and ones, with a row for each model and a column for each
/// input.
template <class M>
Buffer<std::uint8_t> checked_mask(const M& expression, Index models, Index inputs) {
  const auto& mask = expression.eval();
  require(mask.rows() == models && mask.cols() == inputs, "the mask's shape",
          text(mask.rows(), " by ", mask.cols()), "must be ", models, " models by ", inputs,
          " inputs");
  Buffer<std::uint8_t> entries(models * inputs);
  for (Index i = 0; i < entries.size(); ++i) {
    const auto x = static_cast<double>(mask.coeff(i / inputs, i % inputs));
    if (x != 0 && x != 1)
      refuse(text("mask(", i / inputs, ", ", i % inputs, ')'), x, "must be 0 or 1");
    entries[i] = x == 1;
  }
  return entries;
}

inline void check_same_shape(const Architecture& other, const Architecture& own) {
  require(same_layers(other.layers, own.layers), "the other net", other.summary(), "this one is ",
          own.summary());
}

/// A trainer on a device, whose state lies in a CPU's trainer within it.
template <class Trainer>
concept Hosted = requires { typename Trainer::OnHost; };

/// The library's own door to the insides of fleets, model views and trainers.
struct Access {
  template <class Owner>
  static auto& storage(Owner& owner) {
    return owner.storage();
  }
  template <class View>
  static Index position(const View& view) {
    return view.position_;
  }
  template <class Fleet, Real T>
  static Fleet make(FleetStorage<T> storage) {
    return Fleet(std::move(storage));
  }
  template <class Trainer>
  static auto& state(Trainer& trainer) {
    return trainer.state_;
  }
  template <class Trainer>
  static void check(const Trainer& trainer) {
    trainer.check();
  }
  template <class Trainer>
  static void require_own_moments(const Trainer& trainer) {
    trainer.require_own_moments();
  }
  template <class Trainer>
  static auto& host(Trainer& trainer) {
    return trainer.host();
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail

// A fleet at rest, as plain arrays that do not depend on the lane width.
#pragma once

#include <manynets/data/keys.hpp>
#include <manynets/data/table.hpp>
#include <manynets/nn/architecture.hpp>
#include <manynets/packing/access.hpp>
#include <manynets/packing/past.hpp>

#include <numeric>

namespace manynets::inline MANYNETS_ISA::detail {

template <Real T>
struct FleetStorage {
  Architecture architecture;
  Buffer<std::uint64_t> ids, seeds;
  Buffer<T> parameters;       // K x P
  Buffer<T> scaling;          // K x ScalingRow::size(), or empty if no model is standardised
  Buffer<std::uint8_t> mask;  // K x inputs, 0 for a hidden one; or empty if all see all
  Buffer<Index> by_id;  // the positions in the order of their ids; empty if that is 0, 1, 2, ...
  Buffer<Past> pasts;
  Buffer<std::uint64_t> fingerprints;  // of the weights that an untrained model's past is about
  Buffer<ColumnSummary> summaries;     // K x summary_size(), or empty; see `provisional`
  Buffer<std::int32_t> ranks;          // K x outputs, or empty; see `output_ranks`
  Buffer<double> forms;                // K x form_size(), or empty; see `solved`
  std::vector<std::string> keys;       // K, or empty
  ColumnNames names;
  std::string remark;
  HeldLayers frozen;

  FleetStorage() = default;

  /// `models` models that are all zeros.
  FleetStorage(Architecture shape, Index models) : architecture(std::move(shape)) {
    Count(models).checked("the number of models", 0,
                          Count::largest / std::max<Index>(architecture.parameters, 1));
    ids.resize(models);
    seeds.resize(models);
    pasts.resize(models);
    fingerprints.resize(models);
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

  /// The position of the model with this id, or -1.
  Index find(std::uint64_t id) const {
    const auto id_of = [&](const std::uint64_t& place) { return ids[ranked(&place - ids.data())]; };
    const auto found = std::ranges::lower_bound(ids, id, {}, id_of);
    return found == ids.end() || id_of(*found) != id ? -1 : ranked(found - ids.begin());
  }

  MANYNETS_NOINLINE void require_distinct_ids(const char* advice) const {
    for (Index rank = 1; rank < size(); ++rank) {
      const Index a = ranked(rank - 1), b = ranked(rank);
      if (ids[a] != ids[b]) continue;
      require(!keys.empty(), "the id of two models", ids[a], "a fleet's ids must differ: ", advice);
      const std::string &first = keys[to_size(a)], &second = keys[to_size(b)];
      require(first != second, "the key of two models", first, "a fleet's keys must differ");
      refuse(text("the id of the keys ", first, " and ", second), ids[a],
             "a fleet's ids must differ: change one of these keys");
    }
  }

  /// Gives each model its key, and the id that follows from that.
  MANYNETS_NOINLINE void give_keys(const std::vector<std::string>& given) {
    require(std::ssize(given) == size(), "the number of keys", given.size(),
            "must be the number of models, ", size());
    keys = given;
    for (Index k = 0; const std::string& key : keys) {
      require(!key.empty() && key.find('\0') == std::string::npos, "the key at position", k,
              "must be text that is not empty, with no zero byte");
      ids[k++] = key_id(key);
    }
    index_ids();
    require_distinct_ids("");
  }

  std::uint64_t fingerprint_of(Index k) const {
    return fingerprint(weights(k), architecture.parameters);
  }

  /// The caller may have written to an untrained model's weights since its past was noted.
  Past past(Index k) const {
    const Past noted = pasts[k];
    const bool holds = noted.stage == Stage::Trained || fingerprints[k] == fingerprint_of(k);
    return holds ? noted : Past{Stage::Edited, 0, noted.standardize};
  }

  void note(Index k, Past past) {
    pasts[k] = past;
    if (past.stage != Stage::Trained) fingerprints[k] = fingerprint_of(k);
  }

  bool failed(Index k) const { return pasts[k].failed != 0 && past(k).failed != 0; }
  void mark_trained(Index k) {
    note(k, {Stage::Trained, 0, pasts[k].standardize});
    std::fill_n(form_of(k), form_size(), 0);
  }

  /// Whether model k's net is only a part of a value function. Its row of `forms` then holds the
  /// rest, as control/record.hpp lays it out, until something else trains it.
  bool solved(Index k) const { return !forms.empty() && *form_of(k) != 0; }
  Index form_size() const { return forms.empty() ? 0 : forms.size() / size(); }
  double* form_of(Index k) { return forms.data() + k * form_size(); }
  const double* form_of(Index k) const { return forms.data() + k * form_size(); }

  /// Makes the rows at least this long, by adding zeros.
  MANYNETS_NOINLINE void allocate_forms(Index length) {
    if (length <= form_size()) return;
    Buffer<double> longer(size() * length);
    for (Index k = 0; k < size(); ++k) std::copy_n(form_of(k), form_size(), &longer[k * length]);
    forms = std::move(longer);
  }

  void require_whole(Index k) const {
    require(!solved(k), "the model", "one that solve has trained",
            "its net is only a part of the value function: read that with solution");
  }

  /// For a model that a fit has left without an epoch. One that had trained before stays usable.
  void mark_failed(Index k) {
    const Past now = past(k);
    if (now.stage != Stage::Trained) note(k, {now.stage, 1, now.standardize});
  }

  /// Notes the order of the outputs that model k has trained for, if any.
  void set_ranks(Index k, const Buffer<std::int32_t>& own) {
    const Index size = ranks.empty() ? 0 : architecture.outputs();
    for (Index o = 0; o < size; ++o) ranks[k * size + o] = own.empty() ? 0 : own[o];
  }
  void allocate_ranks() {
    if (ranks.empty()) ranks.resize(size() * architecture.outputs());
  }

  ScalingRow scaling_row() const { return {architecture.inputs(), architecture.outputs()}; }

  T scaling_entry(Index k, Index entry) const {
    const ScalingRow row = scaling_row();
    return scaling.empty() ? static_cast<T>(row.identity(entry)) : scaling[k * row.size() + entry];
  }

  Buffer<T> scaling_of(Index k) const {
    Buffer<T> row(scaling_row().size());
    for (Index entry = 0; entry < row.size(); ++entry) row[entry] = scaling_entry(k, entry);
    return row;
  }

  /// Whether its row differs from the identity, from the entry `first` on.
  bool standardized(Index k, Index first = 0) const {
    const ScalingRow row = scaling_row();
    for (Index entry = first; !scaling.empty() && entry < row.size(); ++entry) {
      if (scaling_entry(k, entry) != static_cast<T>(row.identity(entry))) return true;
    }
    return false;
  }
  bool scales_outputs(Index k) const { return standardized(k, scaling_row().output_offset(0)); }

  Index summary_size() const { return architecture.inputs() + architecture.outputs(); }
  ColumnSummary* summary_of(Index k) { return summaries.data() + k * summary_size(); }
  const ColumnSummary* summary_of(Index k) const { return summaries.data() + k * summary_size(); }
  void allocate_summaries() {
    if (summaries.empty()) summaries.resize(size() * summary_size());
  }

  /// Whether model k has seen too few rows for its scale to be final, and so keeps their summary.
  bool provisional(Index k) const {
    return !summaries.empty() &&
           std::any_of(summary_of(k) + architecture.inputs(), summary_of(k + 1),
                       [](const ColumnSummary& target) { return target.count > 0; });
  }

  /// Whether a fit with this option has to look at model k's data for its scale.
  bool may_standardize(Index k, Standardize option) const {
    if (option == Standardize::None) return false;
    const bool left_alone = option == Standardize::Auto && pasts[k].stage == Stage::Trained;
    return provisional(k) || !(left_alone || standardized(k));
  }

  template <class Test>
  bool any_model(const Test& test) const {
    for (Index k = 0; k < size(); ++k) {
      if (test(k)) return true;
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

  /// Gives back the memory of what no model uses.
  void drop_unused_scaling() {
    if (!scaling.empty() && !any_model([&](Index k) { return standardized(k); })) scaling = {};
    if (!summaries.empty() && !any_model([&](Index k) { return provisional(k); })) summaries = {};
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
    draw(k, [weight = weights(k)](T drawn) mutable { return *weight++ = drawn, true; });
    note(k, {Stage::Drawn});
  }

  bool holds_first_weights(Index k) const {
    return draw(k, [weight = weights(k)](T drawn) mutable { return *weight++ == drawn; });
  }

  /// Hands `take` model k's first weights in turn, for as long as it returns true.
  template <class Take>
  bool draw(Index k, Take take) const {
    Random random = stream(k, initial_weights);
    for (const LayerShape& layer : architecture.layers) {
      for (const Tensor& tensor : layer.tensors) {
        for (Index i = tensor.size(); i > 0; --i) {
          if (!take(static_cast<T>(tensor.centre + tensor.bound * random.symmetric())))
            return false;
        }
      }
    }
    return true;
  }

  /// Takes on the names of another fleet's columns, which must not contradict its own.
  MANYNETS_NOINLINE void share_names(const ColumnNames& other) {
    const auto agree = [](const auto& a, const auto& b) {
      return a.empty() || b.empty() || a == b;
    };
    require(agree(names.inputs, other.inputs) && agree(names.targets, other.targets),
            "the other fleet", "one with other names for its columns",
            "they must be the same, and in the same order");
    if (names.inputs.empty()) names.inputs = other.inputs;
    if (names.targets.empty()) names.targets = other.targets;
  }

  /// An empty fleet of this one's kind, for `copy_model` to fill.
  FleetStorage similar(Index models) const {
    FleetStorage other(architecture, models);
    other.names = names;
    other.remark = remark;
    other.frozen = frozen;
    return other;
  }

  /// Gives model k all that decides the predictions of `other`'s model j, of the same shape.
  MANYNETS_NOINLINE void copy_function(Index k, const FleetStorage& other, Index j) {
    if (&other == this && j == k) return;
    std::copy_n(other.weights(j), architecture.parameters, weights(k));
    pasts[k] = other.pasts[j];
    fingerprints[k] = other.fingerprints[j];
    allocate_like(other);
    const auto copy_row = [&](auto& to, const auto& from, Index size, const auto& absent) {
      for (Index i = 0; !to.empty() && i < size; ++i) {
        to[k * size + i] = from.empty() ? absent(i) : from[j * size + i];
      }
    };
    copy_row(scaling, other.scaling, scaling_row().size(),
             [&](Index i) { return other.scaling_entry(j, i); });
    copy_row(mask, other.mask, architecture.inputs(), [](Index) { return std::uint8_t{1}; });
    copy_row(summaries, other.summaries, summary_size(), [](Index) { return ColumnSummary{}; });
    copy_row(ranks, other.ranks, architecture.outputs(), [](Index) { return 0; });
    std::fill_n(form_of(k), form_size(), 0);
    std::copy_n(other.form_of(j), other.form_size(), form_of(k));
  }

  /// Makes room for each of the optional arrays that `other` has.
  void allocate_like(const FleetStorage& other) {
    if (!other.scaling.empty()) allocate_scaling();
    if (!other.mask.empty()) allocate_mask();
    if (!other.summaries.empty()) allocate_summaries();
    if (!other.ranks.empty()) allocate_ranks();
    allocate_forms(other.form_size());
  }

  void copy_model(Index k, const FleetStorage& other, Index j) {
    copy_function(k, other, j);
    ids[k] = other.ids[j];
    seeds[k] = other.seeds[j];
    if (other.keys.empty()) return;
    keys.resize(to_size(size()));
    keys[to_size(k)] = other.keys[to_size(j)];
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

/// Each list must be empty, or have distinct names: one for each input, and at most one for each
/// output.
inline void check_names(const ColumnNames& names, const Architecture& net) {
  require(names.inputs.empty() || std::ssize(names.inputs) == net.inputs(),
          "the number of input names", names.inputs.size(), "the net takes ", net.inputs());
  require(std::ssize(names.targets) <= net.outputs(), "the number of target names",
          names.targets.size(), "the net has ", net.outputs(), " outputs");
  for (std::vector<std::string> list : {names.inputs, names.targets}) {
    std::ranges::sort(list);
    if (const auto twice = std::ranges::adjacent_find(list); twice != list.end()) {
      refuse("the name of two columns", *twice, "names must differ");
    }
  }
}

inline void check_same_shape(const Architecture& other, const Architecture& own) {
  require(same_layers(other.layers, own.layers), "the other net", other.summary(), "this one is ",
          own.summary());
}

/// These fleets' models in turn. There must be at least one fleet.
template <Real T>
FleetStorage<T> joined(const std::vector<const FleetStorage<T>*>& parts) {
  Index models = 0, keyed = 0;
  for (const FleetStorage<T>* part : parts) models += part->size(), keyed += std::ssize(part->keys);
  require(keyed == 0 || keyed == models, "the number of models with a key", keyed,
          "must be none or all ", models);
  FleetStorage<T> all = parts[0]->similar(models);
  for (Index k = 0; const FleetStorage<T>* part : parts) {
    check_same_shape(part->architecture, all.architecture);
    all.share_names(part->names);
    if (all.remark.empty()) all.remark = part->remark;
    require(part->remark.empty() || part->remark == all.remark, "the other fleet's remark",
            part->remark, "this one's is ", all.remark);
    for (Index j = 0; j < part->size(); ++j) all.copy_model(k++, *part, j);
  }
  return all;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

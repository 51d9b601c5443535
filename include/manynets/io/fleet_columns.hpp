// Between a fleet's arrays and the tensors of a file. A tensor that a file lacks, or a row of zeros
// in it, means what the release before that tensor did.
#pragma once

#include <manynets/engine/report.hpp>
#include <manynets/io/model_file.hpp>
#include <manynets/packing/storage.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

inline constexpr const char *past_tensor = "past", *summary_tensor = "summary";

/// A fleet's arrays, from the model at `first` on. `pasts` stands for the fleet's own.
template <class Storage, class OwnPast>
auto columns_of_fleet(Storage& fleet, Index first, OwnPast* pasts) {
  using Byte = std::conditional_t<std::is_const_v<Storage>, const std::uint8_t, std::uint8_t>;
  using Double = std::conditional_t<std::is_const_v<Storage>, const double, double>;
  static_assert(sizeof(Past) == 3);
  auto parameters = column(fleet.weights(first), {fleet.architecture.parameters});
  std::map<std::string, decltype(parameters)> columns{
      {"parameters", parameters},
      {"seeds", column(fleet.seeds.data() + first)},
      {past_tensor, column(reinterpret_cast<Byte*>(pasts + first), {3})}};
  const auto add = [&](const char* name, auto& array, Index size) {
    if (!array.empty()) columns[name] = column(array.data() + first * size, {size});
  };
  add("scaling", fleet.scaling, fleet.scaling_row().size());
  add(input_mask, fleet.mask, fleet.architecture.inputs());
  add(ranks_tensor, fleet.ranks, fleet.architecture.outputs());
  add(forms_tensor, fleet.forms, fleet.form_size());
  if (!fleet.summaries.empty()) {
    columns[summary_tensor] = column(reinterpret_cast<Double*>(fleet.summary_of(first)),
                                     {fleet.summary_size(), sizeof(ColumnSummary) / 8});
  }
  return columns;
}

/// What a file that does not give a model's past implies.
template <Real T>
Past implied_past(const FleetStorage<T>& fleet, Index k) {
  return {fleet.holds_first_weights(k) ? Stage::Drawn : Stage::Trained};
}

/// The ranks of one model must be all 0, or go through 1 to n once for each target.
inline bool possible_ranks(const std::int32_t* ranks, Index outputs) {
  const Index group = *std::max_element(ranks, ranks + outputs);
  if (group <= 0) return std::count(ranks, ranks + outputs, 0) == outputs;
  if (outputs % group != 0 || !std::equal(ranks + group, ranks + outputs, ranks)) return false;
  std::vector<std::int32_t> sorted(ranks, ranks + group);
  std::ranges::sort(sorted);
  return sorted[0] == 1 && std::ranges::adjacent_find(sorted) == sorted.end();
}

inline void describe(const ColumnNames& names, Metadata& metadata) {
  try {
    if (!names.inputs.empty()) metadata["input_names"] = Json(names.inputs).dump();
    if (!names.targets.empty()) metadata["target_names"] = Json(names.targets).dump();
  } catch (const Json::type_error&) {
    refuse("the name of a column", "not UTF-8", "must be");
  }
}

inline ColumnNames names_in(const ModelReader& file, const Architecture& net) {
  ColumnNames names;
  try {
    for (const auto& [key, list] :
         {std::pair{"input_names", &names.inputs}, {"target_names", &names.targets}}) {
      if (file.metadata().contains(key)) Json::parse(file.entry(key)).get_to(*list);
    }
    check_names(names, net);
  } catch (const std::exception&) {
    damaged(file.path(), "its names of columns do not fit its net");
  }
  return names;
}

/// Keys as the rows of a tensor, filled up with zeros.
struct KeyRows {
  Index width = 0;
  std::vector<std::uint8_t> bytes;

  KeyRows(const ModelReader& file, Index count) {
    if (!file.tensors().contains(keys_tensor) || count == 0) return;
    const TensorInfo& info = file.tensor(keys_tensor);
    if (info.shape.size() != 2 || info.shape[1] == 0) damaged(file.path(), "its keys are no rows");
    width = info.shape[1];
    bytes.resize(to_size(count * width));
  }

  explicit KeyRows(const std::vector<std::string>& keys) {
    for (const std::string& key : keys) width = std::max<Index>(width, std::ssize(key));
    bytes.resize(keys.size() * to_size(width));
    for (Index k = 0; const std::string& key : keys) std::ranges::copy(key, row(k++));
  }

  std::uint8_t* row(Index k) { return bytes.data() + k * width; }
  std::string key(Index k) { return {row(k), std::find(row(k), row(k + 1), 0)}; }
};

/// Reads `count` models from the file's place `first` to the position `into` of a new fleet, and
/// with them whatever `more` asks for.
template <Real T>
void read_models(const ModelReader& file, Index first, Index count, FleetStorage<T>& fleet,
                 Index into = 0, WritableColumns more = {}) {
  const auto has = [&](const std::string& name) { return file.tensors().contains(name); };
  if (has("scaling")) fleet.allocate_scaling();
  if (has(input_mask)) fleet.allocate_mask();
  if (has(summary_tensor)) fleet.allocate_summaries();
  if (has(ranks_tensor)) fleet.allocate_ranks();
  if (has(forms_tensor) && file.tensor(forms_tensor).shape.size() == 2)
    fleet.allocate_forms(file.tensor(forms_tensor).shape[1]);
  for (const auto& [name, own] : columns_of_fleet(fleet, into, fleet.pasts.data())) {
    if (has(name) || name == "parameters" || name == "seeds") more[name] = own;
  }
  KeyRows keys(file, count);
  if (keys.width > 0) more[keys_tensor] = column(keys.row(0), {keys.width});
  file.read(first, count, more);
  std::copy_n(file.ids().begin() + first, count, fleet.ids.begin() + into);
  if (keys.width > 0) fleet.keys.resize(to_size(fleet.size()));
  for (Index k = 0; keys.width > 0 && k < count; ++k) {
    const std::string& key = fleet.keys[to_size(into + k)] = keys.key(k);
    if (key_id(key) != fleet.ids[into + k]) {
      damaged(file.path(), "model ", fleet.ids[into + k], " has the key of another id");
    }
  }

  const Index outputs = fleet.architecture.outputs();
  for (Index k = into; k < into + count; ++k) {
    Past past = fleet.pasts[k];
    if (past.stage > Stage::Trained || past.failed > (past.stage != Stage::Trained) ||
        past.standardize > Standardize::Auto ||
        (has(ranks_tensor) && !possible_ranks(&fleet.ranks[k * outputs], outputs))) {
      damaged(file.path(), "model ", fleet.ids[k], " has a past or ranks that cannot be");
    }
    if (past.stage == Stage::Unknown) {
      past = implied_past(fleet, k);
      std::uint8_t status = 0;  // first weights beside a failure's status never trained
      if (past.stage == Stage::Drawn && has("status")) {
        file.read(first + k - into, 1, {{"status", column(&status)}});
      }
      past.failed = Status{status} >= Status::Diverged;
    }
    fleet.note(k, past);
  }
}

/// Writes only the tensors that some model needs.
template <Real T>
void write_fleet(const Path& path, const FleetStorage<T>& fleet, Metadata metadata,
                 ConstColumns more) {
  Buffer<Past> pasts(fleet.size());
  for (Index k = 0; k < fleet.size(); ++k) pasts[k] = fleet.past(k);
  more.merge(columns_of_fleet(fleet, 0, pasts.data()));
  const auto keep_if = [&](const char* name, const auto& needed_by) {
    if (more.contains(name) && !fleet.any_model(needed_by)) more.erase(name);
  };
  keep_if(past_tensor, [&](Index k) { return pasts[k] != implied_past(fleet, k); });
  keep_if(summary_tensor, [&](Index k) { return fleet.provisional(k); });
  keep_if(ranks_tensor,
          [&](Index k) { return fleet.ranks[k * fleet.architecture.outputs()] != 0; });
  keep_if(forms_tensor, [&](Index k) { return fleet.solved(k); });
  if (!fleet.hides_inputs()) more.erase(input_mask);
  const KeyRows keys(fleet.keys);
  if (keys.width > 0) more[keys_tensor] = column(keys.bytes.data(), {keys.width});
  describe(fleet.names, metadata);
  if (!fleet.remark.empty()) metadata["remark"] = fleet.remark;
  const bool failures = std::ranges::any_of(pasts, &Past::failed);
  ModelWriter file(path, metadata, more, {fleet.ids.begin(), fleet.ids.end()},
                   failures ? third_version : first_version);
  file.write(0, fleet.size(), more);
  file.commit();
}

}  // namespace manynets::inline MANYNETS_ISA::detail

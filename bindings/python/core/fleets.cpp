// The module manynets._core, and its functions on fleets, files, data and predictions.
#include "callbacks.hpp"
#include "names.hpp"

#include <algorithm>
#include <cstring>

namespace binding {
namespace {

using Path = const nb::bytes&;

nb::list layers_of(const mn_layer* layers, int64_t count) {
  nb::list list;
  for (const mn_layer& one : std::span(layers, static_cast<std::size_t>(count))) {
    list.append(nb::make_tuple(one.kind, one.activation, one.width,
                               layers_of(one.layers, one.layer_count)));
  }
  return list;
}

nb::tuple fleet_describe(const Handle& fleet) {
  mn_fleet_info info = MN_FLEET_INFO_INIT;
  check(mn_fleet_describe(fleet.value, &info));
  nb::list tensors;
  for (int64_t i = 0; i < info.tensor_count; ++i) {
    const mn_tensor& one = info.tensors[i];
    tensors.append(nb::make_tuple(one.name, one.layer, one.offset, one.rows, one.columns));
  }
  return nb::make_tuple(info.inputs, layers_of(info.layers, info.layer_count), info.state,
                        array_of(info.parameters, nb::find(fleet)), tensors);
}

nb::tuple fleet_models(const Handle& fleet, int64_t first, std::size_t count) {
  std::vector<uint64_t> ids(count), seeds(count);
  std::vector<std::uint8_t> standardized(count);
  check(mn_fleet_models(fleet.value, first, std::ssize(ids), ids.data(), seeds.data(),
                        standardized.data()));
  return nb::make_tuple(ids, seeds, standardized);
}

std::vector<std::uint8_t> fleet_failed(const Handle& fleet, int64_t first, std::size_t count) {
  std::vector<std::uint8_t> failed(count);
  check(mn_fleet_failed(fleet.value, first, std::ssize(failed), failed.data()));
  return failed;
}

nb::list fleet_keys(const Handle& fleet, std::size_t count) {
  std::vector<const char*> keys(count);
  check(mn_fleet_keys(fleet.value, 0, std::ssize(keys), keys.data()));
  nb::list list;
  for (const char* key : keys) {
    if (key) list.append(text(key));
  }
  return list;
}

mn_matrix rows_of(mn_matrix matrix, int64_t first, int64_t count) {
  if (first < 0 || count < 0 || first + count > matrix.rows) throw nb::index_error("no such rows");
  matrix.data = static_cast<char*>(matrix.data) + first * matrix.row_stride * matrix.type;
  matrix.rows = count;
  return matrix;
}

/// Borrows a table for each run of one table's rows.
void dataset_add_runs(Handle& data, const Table& parts, const Integers& firsts,
                      const Integers& counts) {
  const mn_table whole = table_of(parts, true);
  data.borrowed.push_back(std::get<0>(parts));
  const auto& targets = std::get<1>(parts);
  if (targets) data.borrowed.push_back(*targets);
  for (std::size_t k = 0; k < firsts.size(); ++k) {
    const int64_t first = firsts.data()[k], count = counts.data()[k];
    mn_table table = whole;
    table.inputs = rows_of(whole.inputs, first, count);
    if (targets) table.targets = rows_of(whole.targets, first, count);
    if (whole.weights.list) table.weights = {0, whole.weights.list + first, count};
    check(mn_dataset_add(data.value, &table));
  }
}

void dataset_add(Handle& data, const Table& parts, bool borrow) {
  const mn_table table = table_of(parts, borrow);
  const std::size_t before = data.borrowed.size();
  if (borrow) data.borrowed.push_back(std::get<0>(parts));
  if (const auto& targets = std::get<1>(parts); borrow && targets)
    data.borrowed.push_back(*targets);
  const mn_status status = mn_dataset_add(data.value, &table);
  if (status != MN_OK) data.borrowed.resize(before);
  check(status);
}

Handle fleet_predict(const Handle& fleet, const Handle& data, const Cut& cut, int64_t threads,
                     double dropout, uint64_t draw, const std::optional<Writable>& states) {
  const mn_view view = view_of(cut);
  const mn_matrix carried = states ? matrix_of(*states) : mn_matrix{};
  mn_predict_options options = MN_PREDICT_OPTIONS_INIT;
  options.threads = threads;
  options.dropout = dropout;
  options.draw = draw;
  if (states) options.states = &carried;
  Handle found;
  Callbacks().run([&](const mn_callbacks* callbacks) {
    options.callbacks = callbacks;
    return mn_fleet_predict(fleet.value, data.value, &view, &options, &found.value);
  });
  return found;
}

std::vector<mn_matrix> matrices_of(const Handle& predictions, std::size_t models) {
  std::vector<mn_matrix> matrices(models);
  check(mn_predictions_get(predictions.value, 0, std::ssize(matrices), matrices.data()));
  return matrices;
}

/// Where each model's rows begin if all are stacked, and then where the last one's end.
void predictions_bounds(const Handle& predictions, const Results& into) {
  int64_t* bound = into.data();
  *bound = 0;
  for (const mn_matrix& matrix : matrices_of(predictions, into.size() - 1)) {
    bound[1] = bound[0] + matrix.rows;
    ++bound;
  }
}

/// Copies model k's to the rows from `firsts[k]` on, of a column-major array of their type.
void predictions_copy(const Handle& predictions, const Integers& firsts, const Writable& into) {
  const int64_t* first = firsts.data();
  for (const mn_matrix& from : matrices_of(predictions, firsts.size())) {
    const int64_t row = *first++;
    if (from.rows == 0) continue;
    const mn_matrix to = rows_of(matrix_of(into), row, from.rows);
    for (int64_t j = 0; j < to.columns; ++j) {
      std::memcpy(static_cast<char*>(to.data) + j * to.column_stride * to.type,
                  static_cast<const char*>(from.data) + j * from.column_stride * to.type,
                  static_cast<std::size_t>(to.rows * to.type));
    }
  }
}

void model_predict(const Handle& fleet, int64_t position, const Array& inputs,
                   const std::optional<Writable>& state, const Writable& into) {
  const mn_matrix from = matrix_of(inputs), to = matrix_of(into);
  const mn_matrix carried = state ? matrix_of(*state) : mn_matrix{};
  Callbacks().run([&](const mn_callbacks* callbacks) {
    return mn_model_predict_with(fleet.value, position, &from, state ? &carried : nullptr, &to,
                                 callbacks);
  });
}

template <auto function>
void classes(const char* loss, const Array& logits, const Writable& into) {
  const mn_matrix from = matrix_of(logits), to = matrix_of(into);
  released(function, loss, &from, &to);
}

void add_files(nb::module_& module) {
  module.def("fleet_save", [](const Handle& fleet, Path path) {
    released(mn_fleet_save, fleet.value, path.c_str());
  });
  module.def("fleet_load", [](Path path, std::optional<uint64_t> id) {
    return made(mn_fleet_load, path.c_str(), or_null(id));
  });
  module.def("model_export", [](const Handle& fleet, int64_t position, Path path) {
    released(mn_model_export, fleet.value, position, path.c_str());
  });
  module.def("model_import",
             [](Path path, const std::optional<nb::str>& net, const FleetOptions& given) {
               const mn_fleet_options options = fleet_options_of(given);
               return made(mn_model_import, path.c_str(), net ? net->c_str() : nullptr, &options);
             });
}

}  // namespace

void add_fleets(nb::module_& module) {
  module.def("fleet_create", [](const char* net, int64_t models, const FleetOptions& given) {
    const mn_fleet_options options = fleet_options_of(given);
    return made(mn_fleet_create, net, models, &options);
  });
  module.def("fleet_create_keyed", [](const char* net, const Texts& keys,
                                      const FleetOptions& given) {
    const mn_fleet_options options = fleet_options_of(given);
    return made(mn_fleet_create_keyed, net, pointers_to(keys).data(), std::ssize(keys), &options);
  });
  module.def("fleet_keys", fleet_keys);
  module.def("fleet_describe", fleet_describe);
  module.def("fleet_models", fleet_models);
  module.def("fleet_failed", fleet_failed);
  module.def("fleet_find", [](const Handle& fleet, uint64_t id) {
    int64_t position = -1;
    check(mn_fleet_find(fleet.value, id, &position));
    return position;
  });
  module.def("fleet_scaling", [](const Handle& fleet, const Writable& into) {
    const mn_matrix matrix = matrix_of(into);
    check(mn_fleet_scaling(fleet.value, &matrix));
  });
  module.def("fleet_ranks", [](const Handle& fleet, const Writable& into) {
    const mn_matrix matrix = matrix_of(into);
    check(mn_fleet_ranks(fleet.value, &matrix));
  });
  module.def("fleet_remark", [](const Handle& fleet) {
    const char* remark = nullptr;
    check(mn_fleet_remark(fleet.value, &remark));
    return text(remark);
  });
  module.def("fleet_set_remark", [](const Handle& fleet, const char* remark) {
    check(mn_fleet_set_remark(fleet.value, remark));
  });
  module.def("fleet_names", names_of<mn_fleet_names>);
  module.def("fleet_name_columns", [](const Handle& fleet, const Names& names) {
    const GivenNames given(names);
    check(mn_fleet_name_columns(fleet.value, &given.names));
  });
  module.def("fleet_select", [](const Handle& fleet, const std::vector<int64_t>& positions) {
    return made(mn_fleet_select, fleet.value, positions.data(), std::ssize(positions));
  });
  module.def("fleet_join", [](const std::vector<const Handle*>& fleets) {
    std::vector<mn_fleet> values(fleets.size());
    std::ranges::transform(fleets, values.begin(), &Handle::value);
    return made(mn_fleet_join, values.data(), std::ssize(values));
  });
  module.def("fleet_first_layers", [](const Handle& fleet, int64_t count) {
    return made(mn_fleet_first_layers, fleet.value, count);
  });
  module.def("fleet_replicate",
             [](const Handle& fleet, int64_t position, int64_t count, uint64_t first_id) {
               return made(mn_fleet_replicate, fleet.value, position, count, first_id);
             });
  module.def("fleet_mask_inputs", [](const Handle& fleet, const Array& mask) {
    const mn_matrix matrix = matrix_of(mask);
    check(mn_fleet_mask_inputs(fleet.value, &matrix));
  });
  module.def("fleet_input_mask", [](const Handle& fleet, const Writable& into) {
    const mn_matrix matrix = matrix_of(into);
    check(mn_fleet_input_mask(fleet.value, &matrix));
  });
  module.def("model_copy", [](const Handle& to, int64_t k, const Handle& from, int64_t from_k) {
    check(mn_model_copy(to.value, k, from.value, from_k));
  });
  module.def("model_fold", [](const Handle& fleet, int64_t position, const Writable& into) {
    const mn_matrix matrix = matrix_of(into);
    check(mn_model_fold(fleet.value, position, &matrix));
  });

  module.def("dataset_create", [](int64_t type) { return made(mn_dataset_create, type); });
  module.def("dataset_add", dataset_add);
  module.def("dataset_add_runs", dataset_add_runs);
  module.def("dataset_repeat", [](const Handle& data, int64_t position, int64_t count) {
    check(mn_dataset_repeat(data.value, position, count));
  });

  module.def("fleet_predict", fleet_predict);
  module.def("predictions_bounds", predictions_bounds);
  module.def("predictions_copy", predictions_copy);
  module.def("model_predict", model_predict);
  module.def("class_probabilities", classes<mn_class_probabilities>);
  module.def("class_labels", classes<mn_class_labels>);
  add_files(module);
}

}  // namespace binding

NB_MODULE(_core, module) {
  if (mn_interface_version() < MN_INTERFACE_VERSION)
    throw nanobind::import_error("libmanynets is older than this package");
  nanobind::set_leak_warnings(false);  // a daemon thread never gives its objects back
  const nanobind::class_<binding::Handle> handle(module, "Handle");
  module.def("version", mn_version);
  module.def("instruction_set", mn_instruction_set);
  binding::add_fleets(module);
  binding::add_formulas(module);
  binding::add_groups(module);
  binding::add_rows(module);
  binding::add_training(module);
}

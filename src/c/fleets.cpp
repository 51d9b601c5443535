// The functions of manynets.h on fleets, files, data and predictions.

#include "calls.hpp"

using namespace capi;

namespace {

mn_status classes(const char* loss, bool labels, const mn_matrix* logits, const mn_matrix* into) {
  return guarded([&] {
    module_for(given_matrix(logits, "logits").type)
        .classes(given_text(loss, "the loss"), labels, *logits, into);
  });
}

}  // namespace

mn_status mn_fleet_create(const char* net, int64_t models, const mn_fleet_options* options,
                          mn_fleet* fleet) {
  return making(fleet, [&] {
    const mn_fleet_options all = completed(options, MN_FLEET_OPTIONS_INIT);
    return module_for(all.type).fleet(given_text(net, "the net"), models, {}, all);
  });
}

mn_status mn_fleet_create_keyed(const char* net, const char* const* keys, int64_t count,
                                const mn_fleet_options* options, mn_fleet* fleet) {
  return making(fleet, [&] {
    const mn_fleet_options all = completed(options, MN_FLEET_OPTIONS_INIT);
    return module_for(all.type).fleet(given_text(net, "the net"), count,
                                      given_list(keys, count, "keys"), all);
  });
}

mn_status mn_fleet_describe(mn_fleet fleet, mn_fleet_info* info) {
  return guarded([&] { deliver(find<Fleet>(fleet)->describe(), info); });
}

mn_status mn_fleet_models(mn_fleet fleet, int64_t first, int64_t count, uint64_t* ids,
                          uint64_t* seeds, uint8_t* standardized) {
  return guarded([&] { Reading<Fleet>(fleet)->models(first, count, ids, seeds, standardized); });
}

mn_status mn_fleet_failed(mn_fleet fleet, int64_t first, int64_t count, uint8_t* failed) {
  return guarded([&] { Reading<Fleet>(fleet)->failed(first, count, failed); });
}

mn_status mn_fleet_keys(mn_fleet fleet, int64_t first, int64_t count, const char** keys) {
  return guarded([&] { Reading<Fleet>(fleet)->keys(first, count, keys); });
}

mn_status mn_fleet_find(mn_fleet fleet, uint64_t id, int64_t* position) {
  return guarded([&] { given(position, "position") = Reading<Fleet>(fleet)->find(id); });
}

mn_status mn_fleet_scaling(mn_fleet fleet, const mn_matrix* into) {
  return guarded([&] { Reading<Fleet>(fleet)->scaling(into); });
}

mn_status mn_fleet_ranks(mn_fleet fleet, const mn_matrix* into) {
  return guarded([&] { Reading<Fleet>(fleet)->ranks(into); });
}

mn_status mn_fleet_name_columns(mn_fleet fleet, const mn_names* names) {
  return guarded([&] { Writing<Fleet>(fleet)->name_columns(given(names, "names")); });
}

mn_status mn_fleet_names(mn_fleet fleet, mn_names* names) {
  return guarded([&] { given(names, "names") = Reading<Fleet>(fleet)->names(); });
}

mn_status mn_fleet_set_remark(mn_fleet fleet, const char* remark) {
  return guarded([&] { Writing<Fleet>(fleet)->set_remark(given_text(remark, "the remark")); });
}

mn_status mn_fleet_remark(mn_fleet fleet, const char** remark) {
  return guarded([&] { given(remark, "remark") = Reading<Fleet>(fleet)->remark(); });
}

mn_status mn_fleet_select(mn_fleet fleet, const int64_t* positions, int64_t count,
                          mn_fleet* chosen) {
  return making(chosen, [&] {
    return Reading<Fleet>(fleet)->select(given_list(positions, count, "positions"));
  });
}

mn_status mn_fleet_append(mn_fleet fleet, mn_fleet other, mn_fleet* both) {
  const mn_fleet fleets[] = {fleet, other};
  return mn_fleet_join(fleets, 2, both);
}

mn_status mn_fleet_join(const mn_fleet* fleets, int64_t count, mn_fleet* all) {
  return making(all, [&] {
    mn::Count(count).checked("the number of fleets", 1);
    std::deque<Reading<Fleet>> uses;
    std::vector<const Fleet*> parts;
    for (const mn_fleet one : given_list(fleets, count, "fleets")) {
      parts.push_back(&*uses.emplace_back(one));
    }
    return parts[0]->append(std::span(parts).subspan(1));
  });
}

mn_status mn_fleet_first_layers(mn_fleet fleet, int64_t count, mn_fleet* front) {
  return making(front, [&] { return Reading<Fleet>(fleet)->first_layers(count); });
}

mn_status mn_fleet_replicate(mn_fleet fleet, int64_t position, int64_t count, uint64_t first_id,
                             mn_fleet* copies) {
  return making(copies,
                [&] { return Reading<Fleet>(fleet)->replicate(position, count, first_id); });
}

mn_status mn_fleet_mask_inputs(mn_fleet fleet, const mn_matrix* mask) {
  return guarded([&] { Writing<Fleet>(fleet)->mask_inputs(mask); });
}

mn_status mn_fleet_input_mask(mn_fleet fleet, const mn_matrix* into) {
  return guarded([&] { Reading<Fleet>(fleet)->input_mask(into); });
}

mn_status mn_model_copy(mn_fleet to, int64_t position, mn_fleet from, int64_t from_position) {
  return guarded([&] {
    const Writing<Fleet> target(to);
    if (from == to) return target->copy_model(position, *target, from_position);
    target->copy_model(position, *Reading<Fleet>(from), from_position);
  });
}

mn_status mn_model_fold(mn_fleet fleet, int64_t position, const mn_matrix* into) {
  return guarded([&] { Reading<Fleet>(fleet)->fold(position, into); });
}

mn_status mn_fleet_save(mn_fleet fleet, const char* path) {
  return guarded([&] { Reading<Fleet>(fleet)->save(given_path(path)); });
}

mn_status mn_fleet_load(const char* path, const uint64_t* id, mn_fleet* fleet) {
  return making(fleet, [&] {
    const Path file = given_path(path);
    return module_for(module_for(MN_FLOAT).type_of_file(file)).load(file, id);
  });
}

mn_status mn_model_export(mn_fleet fleet, int64_t position, const char* path) {
  return guarded([&] { Reading<Fleet>(fleet)->export_model(position, given_path(path)); });
}

mn_status mn_model_import(const char* path, const char* net, const mn_fleet_options* options,
                          mn_fleet* fleet) {
  return making(fleet, [&] {
    mn_fleet_options all = completed(options, MN_FLEET_OPTIONS_INIT);
    if (options == nullptr) all.type = module_for(MN_FLOAT).type_of_module(given_path(path));
    return module_for(all.type).import_model(given_path(path), net, all);
  });
}

mn_status mn_dataset_create(int64_t type, mn_dataset* data) {
  return making(data, [&] { return module_for(type).dataset(); });
}

mn_status mn_dataset_add(mn_dataset data, const mn_table* table) {
  return guarded([&] {
    Writing<Dataset>(data)->add(completed(&given(table, "the table"), MN_TABLE_INIT, "the table"));
  });
}

mn_status mn_dataset_repeat(mn_dataset data, int64_t position, int64_t count) {
  return guarded([&] { Writing<Dataset>(data)->repeat(position, count); });
}

mn_status mn_dataset_size(mn_dataset data, int64_t* tables) {
  return guarded([&] { given(tables, "tables") = Reading<Dataset>(data)->size(); });
}

mn_status mn_fleet_predict(mn_fleet fleet, mn_dataset data, const mn_view* view,
                           const mn_predict_options* options, mn_predictions* predictions) {
  return making(predictions, [&] {
    const mn_predict_options all = completed(options, MN_PREDICT_OPTIONS_INIT);
    Session session(all.callbacks);
    return Reading<Fleet>(fleet)->predict(ReadSamples(data, view).samples, all, session);
  });
}

mn_status mn_predictions_get(mn_predictions predictions, int64_t first, int64_t count,
                             mn_matrix* matrices) {
  return guarded([&] {
    const Shared<Predictions> all = find<Predictions>(predictions);
    require_positions(first, count, std::ssize(all->matrices));
    std::copy_n(all->matrices.begin() + first, count,
                given_list(matrices, count, "matrices").data());
  });
}

mn_status mn_model_predict(mn_fleet fleet, int64_t position, const mn_matrix* inputs,
                           const mn_matrix* state, const mn_matrix* into) {
  return mn_model_predict_with(fleet, position, inputs, state, into, nullptr);
}

mn_status mn_model_predict_with(mn_fleet fleet, int64_t position, const mn_matrix* inputs,
                                const mn_matrix* state, const mn_matrix* into,
                                const mn_callbacks* callbacks) {
  return guarded([&] {
    Session session(callbacks);
    Reading<Fleet>(fleet)->predict(position, inputs, state, into, session);
  });
}

mn_status mn_class_probabilities(const char* loss, const mn_matrix* logits, const mn_matrix* into) {
  return classes(loss, false, logits, into);
}

mn_status mn_class_labels(const char* loss, const mn_matrix* logits, const mn_matrix* into) {
  return classes(loss, true, logits, into);
}

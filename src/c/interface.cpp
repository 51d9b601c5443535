// The functions of manynets.h: each finds its objects, and turns an exception into a status.

#include <manynets/engine/report.hpp>
#include <optional>

#include "arguments.hpp"
#include "session.hpp"

using namespace capi;

namespace {

thread_local char last_error[4096];

mn_status failed(mn_status status, std::string_view message) noexcept {
  std::size_t size = std::min(message.size(), sizeof last_error - 1);
  while (size > 0 && size < message.size() && (message[size] & 0xC0) == 0x80) --size;  // UTF-8
  last_error[message.copy(last_error, size)] = '\0';
  return status;
}

mn_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Busy& error) {
    return failed(MN_BUSY, error.what());
  } catch (const Session::Stopped& error) {
    return failed(MN_STOPPED, error.what());
  } catch (const std::invalid_argument& error) {
    return failed(MN_USAGE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return failed(MN_OUT_OF_MEMORY, "manynets: there is not enough memory");
  } catch (const std::exception& error) {
    return failed(module_for(MN_FLOAT).is_file_error(error) ? MN_FILE_ERROR : MN_OTHER_ERROR,
                  error.what());
  } catch (...) {
    return failed(MN_OTHER_ERROR, "manynets: a callback threw an exception");
  }
}

template <class Body>
mn_status guarded(const Body& body) noexcept {
  try {
    body();
    return MN_OK;
  } catch (...) {
    return status_of_exception();
  }
}

/// `result` gets a handle to what `make` returns, or 0.
template <class Make>
mn_status making(mn_handle* result, const Make& make) noexcept {
  return guarded([&] {
    given(result, "the address for the result");
    try {
      *result = enrol(make());
    } catch (...) {
      *result = 0;
      throw;
    }
  });
}

mn_view view_of(const mn_view* view) { return completed(view, MN_VIEW_INIT, "the view"); }

struct ReadSamples {
  ReadSamples(mn_dataset handle, const mn_view* view)
      : data(handle), samples{*data, view_of(view)} {}

  Reading<Dataset> data;
  Samples samples;
};

/// A trainer, through the use of its fleet.
template <Use::Kind How>
struct UsingTrainer {
  explicit UsingTrainer(mn_trainer handle)
      : trainer(find<Trainer>(handle)), fleet(trainer->fleet) {}
  std::conditional_t<How == Use::writing, Trainer, const Trainer>* operator->() const {
    return trainer.get();
  }

  Shared<Trainer> trainer;
  Using<Fleet, How> fleet;
};
using ReadingTrainer = UsingTrainer<Use::reading>;
using WritingTrainer = UsingTrainer<Use::writing>;

mn_status classes(const char* loss, bool labels, const mn_matrix* logits, const mn_matrix* into) {
  return guarded([&] {
    module_for(given_matrix(logits, "logits").type)
        .classes(given_text(loss, "the loss"), labels, *logits, into);
  });
}

mn_status fit_stream(mn_stream stream, const char* folder, const Ids* ids, const mn_view* view,
                     const mn_fit_options* options, const mn_callbacks* callbacks,
                     mn_report* report) {
  return making(report, [&] {
    Session session(callbacks);
    return find<Stream>(stream)->fit(given_path(folder, "the folder"), ids, view_of(view),
                                     completed(options, MN_FIT_OPTIONS_INIT), session);
  });
}

}  // namespace

int mn_interface_version() { return MN_INTERFACE_VERSION; }
const char* mn_version() { return MANYNETS_VERSION; }
const char* mn_instruction_set() { return module_for(MN_FLOAT).instruction_set(); }
const char* mn_last_error() { return last_error; }

mn_status mn_free(mn_handle handle) {
  return guarded([&] {
    if (handle != 0 && !release(handle)) refuse_handle(handle, "object to free");
  });
}

mn_status mn_fleet_create(const char* net, int64_t models, const mn_fleet_options* options,
                          mn_fleet* fleet) {
  return making(fleet, [&] {
    const mn_fleet_options all = completed(options, MN_FLEET_OPTIONS_INIT);
    return module_for(all.type).fleet(given_text(net, "the net"), models, all);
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

mn_status mn_fleet_find(mn_fleet fleet, uint64_t id, int64_t* position) {
  return guarded([&] { given(position, "position") = Reading<Fleet>(fleet)->find(id); });
}

mn_status mn_fleet_scaling(mn_fleet fleet, const mn_matrix* into) {
  return guarded([&] { Reading<Fleet>(fleet)->scaling(into); });
}

mn_status mn_fleet_name_columns(mn_fleet fleet, const mn_names* names) {
  return guarded([&] { Writing<Fleet>(fleet)->name_columns(given(names, "names")); });
}

mn_status mn_fleet_names(mn_fleet fleet, mn_names* names) {
  return guarded([&] { given(names, "names") = Reading<Fleet>(fleet)->names(); });
}

mn_status mn_fleet_select(mn_fleet fleet, const int64_t* positions, int64_t count,
                          mn_fleet* chosen) {
  return making(chosen, [&] {
    return Reading<Fleet>(fleet)->select(given_list(positions, count, "positions"));
  });
}

mn_status mn_fleet_append(mn_fleet fleet, mn_fleet other, mn_fleet* both) {
  return making(both, [&] { return Reading<Fleet>(fleet)->append(*Reading<Fleet>(other)); });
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

const char* mn_status_name(int64_t status) {
  return status < 0 || status > MN_RUNNING ? "unknown" : to_string(static_cast<mn::Status>(status));
}

mn_status mn_report_describe(mn_report report, mn_report_info* info) {
  return guarded([&] {
    const Shared<Report> own = find<Report>(report);
    mn_report_info whole = own->info;
    whole.outcomes = own->outcomes.data();
    whole.count = std::ssize(own->outcomes);
    if (whole.reason == nullptr) whole.reason = "";
    if (whole.warning == nullptr) whole.warning = "";
    deliver(whole, info);
  });
}

mn_status mn_report_history(mn_report report, int64_t position, mn_matrix* history) {
  return guarded([&] {
    const Shared<Report> own = find<Report>(report);
    mn::detail::require_position(position, std::ssize(own->outcomes));
    require(!own->histories.empty(), "the option history", "off", "a history was asked for");
    std::vector<double>& losses = own->histories[to_size(position)];
    given(history, "history") = {losses.data(), MN_DOUBLE, std::ssize(losses) / 2, 2, 2, 1};
  });
}

mn_status mn_trainer_create(mn_fleet fleet, const mn_trainer_options* options,
                            mn_trainer* trainer) {
  return making(trainer, [&] {
    const Shared<Fleet> own = find<Fleet>(fleet);
    return module_for(own->describe().parameters.type)
        .trainer(own, completed(options, MN_TRAINER_OPTIONS_INIT));
  });
}

mn_status mn_trainer_set(mn_trainer trainer, const mn_setting* settings, int64_t count) {
  return guarded([&] { WritingTrainer(trainer)->set(given_list(settings, count, "settings")); });
}

mn_status mn_trainer_fit(mn_trainer trainer, mn_dataset data, const mn_view* view,
                         const mn_fit_options* options, const mn_callbacks* callbacks,
                         mn_report* report) {
  return making(report, [&] {
    const WritingTrainer own(trainer);
    Session session(callbacks, &own.fleet);
    return own->fit(ReadSamples(data, view).samples, completed(options, MN_FIT_OPTIONS_INIT),
                    session);
  });
}

mn_status mn_trainer_outcomes(mn_trainer trainer, mn_report* report) {
  return making(report, [&] { return ReadingTrainer(trainer)->outcomes(); });
}

mn_status mn_trainer_reset(mn_trainer trainer, const int64_t* position) {
  return guarded([&] { WritingTrainer(trainer)->reset(position); });
}

mn_status mn_trainer_evaluate(mn_trainer trainer, mn_dataset data, const mn_view* view,
                              int64_t threads, const mn_matrix* losses) {
  return mn_trainer_measure(trainer, data, view, threads, nullptr, losses, nullptr);
}

mn_status mn_trainer_backward(mn_trainer trainer, mn_dataset data, const mn_view* view,
                              int64_t threads, const mn_matrix* losses, mn_matrix* gradients) {
  const mn_status status = guarded([&] { given(gradients, "gradients"); });
  return status != MN_OK
             ? status
             : mn_trainer_measure(trainer, data, view, threads, nullptr, losses, gradients);
}

mn_status mn_trainer_measure(mn_trainer trainer, mn_dataset data, const mn_view* view,
                             int64_t threads, const mn_callbacks* callbacks,
                             const mn_matrix* losses, mn_matrix* gradients) {
  return guarded([&] {
    Session session(callbacks);
    if (gradients == nullptr) {
      return ReadingTrainer(trainer)->evaluate(ReadSamples(data, view).samples, threads, losses,
                                               session);
    }
    mn_matrix& result = given(gradients, "gradients");
    result = WritingTrainer(trainer)->backward(ReadSamples(data, view).samples, threads, losses,
                                               session);
  });
}

mn_status mn_trainer_update(mn_trainer trainer, int64_t threads) {
  return guarded([&] { WritingTrainer(trainer)->update(threads); });
}

mn_status mn_trainer_moments(mn_trainer trainer, int64_t which, mn_matrix* moments) {
  return guarded([&] { given(moments, "moments") = ReadingTrainer(trainer)->moments(which); });
}

mn_status mn_trainer_save(mn_trainer trainer, const char* path) {
  return guarded([&] { ReadingTrainer(trainer)->save(given_path(path)); });
}

mn_status mn_trainer_load(mn_trainer trainer, const char* path) {
  return mn_trainer_load_with(trainer, path, 0);
}

mn_status mn_trainer_load_with(mn_trainer trainer, const char* path, int64_t change_settings) {
  return guarded([&] { WritingTrainer(trainer)->load(given_path(path), change_settings != 0); });
}

mn_status mn_stream_create(const char* net, int64_t models, const mn_stream_options* options,
                           mn_stream* stream) {
  return making(stream, [&] {
    const mn_stream_options all = completed(options, MN_STREAM_OPTIONS_INIT);
    std::optional<Reading<Fleet>> start;
    if (all.start_from != 0) start.emplace(all.start_from);
    return module_for(completed(all.fleet, MN_FLEET_OPTIONS_INIT).type)
        .stream(given_text(net, "the net"), models, all, start ? &**start : nullptr);
  });
}

mn_status mn_stream_needs(mn_stream stream, const mn_view* view, const mn_fit_options* options,
                          const mn_callbacks* callbacks, mn_stream_needs_info* needs) {
  return guarded([&] {
    Session session(callbacks);
    deliver(find<Stream>(stream)->needs(view_of(view), completed(options, MN_FIT_OPTIONS_INIT),
                                        session),
            needs);
  });
}

mn_status mn_stream_fit(mn_stream stream, const char* folder, const mn_view* view,
                        const mn_fit_options* options, const mn_callbacks* callbacks,
                        mn_report* report) {
  return fit_stream(stream, folder, nullptr, view, options, callbacks, report);
}

mn_status mn_stream_retrain(mn_stream stream, const char* folder, const uint64_t* ids,
                            int64_t count, const mn_view* view, const mn_fit_options* options,
                            const mn_callbacks* callbacks, mn_report* report) {
  if (report != nullptr) *report = 0;
  Ids chosen;
  const mn_status status = guarded([&] { chosen = given_list(ids, count, "ids"); });
  return status != MN_OK ? status
                         : fit_stream(stream, folder, &chosen, view, options, callbacks, report);
}

mn_status mn_stream_changed(mn_stream stream, const char* folder, int64_t threads,
                            const mn_callbacks* callbacks, mn_report* report) {
  return making(report, [&] {
    Session session(callbacks);
    return find<Stream>(stream)->changed(given_path(folder, "the folder"), threads, session);
  });
}

mn_status mn_store_open(const char* folder, mn_store* store) {
  return making(store, [&] {
    const Path path = given_path(folder, "the folder");
    return module_for(module_for(MN_FLOAT).type_of_store(path)).store(path);
  });
}

mn_status mn_store_describe(mn_store store, mn_store_info* info) {
  return guarded([&] { deliver(find<Store>(store)->describe(), info); });
}

mn_status mn_store_names(mn_store store, mn_names* names) {
  return guarded([&] { given(names, "names") = find<Store>(store)->names(); });
}

mn_status mn_store_load(mn_store store, const uint64_t* ids, int64_t count, mn_fleet* fleet) {
  return making(fleet, [&] { return find<Store>(store)->load(given_list(ids, count, "ids")); });
}

mn_status mn_store_outcomes(mn_store store, const uint64_t* id, mn_report* report) {
  return making(report, [&] { return find<Store>(store)->outcomes(id); });
}

mn_status mn_store_predict(mn_store store, const mn_view* view, const mn_predict_options* options,
                           const mn_callbacks* callbacks) {
  return guarded([&] {
    Session session(callbacks);
    find<Store>(store)->predict(view_of(view), completed(options, MN_PREDICT_OPTIONS_INIT),
                                session);
  });
}

mn_status mn_store_restore(mn_store store, mn_trainer trainer) {
  return mn_store_restore_with(store, trainer, 0);
}

mn_status mn_store_restore_with(mn_store store, mn_trainer trainer, int64_t change_settings) {
  return guarded(
      [&] { find<Store>(store)->restore(*WritingTrainer(trainer).trainer, change_settings != 0); });
}

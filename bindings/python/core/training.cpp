// The functions of manynets._core on trainers, reports, streams and stores.
#include "callbacks.hpp"
#include "names.hpp"

#include <array>

namespace binding {
namespace {

using Path = const nb::bytes&;
using Recipe = std::tuple<nb::str, nb::str, nb::dict>;  // the loss, the optimizer and the settings
using Beside = std::tuple<std::optional<Writable>, std::optional<const Handle*>>;  // see `_native`
using Job =
    std::tuple<nb::str, int64_t, FleetOptions, Recipe, nb::dict, Texts, std::optional<Array>>;

template <class T>
void read(const nb::dict& given, const char* name, T& field) {
  if (given.contains(name)) field = nb::cast<T>(given[name]);
}

struct TrainerOptions {
  std::vector<mn_setting> settings;
  mn_trainer_options options = MN_TRAINER_OPTIONS_INIT;

  explicit TrainerOptions(const Recipe& recipe) : settings(settings_of(std::get<2>(recipe))) {
    options.loss = std::get<0>(recipe).c_str();
    options.optimizer = std::get<1>(recipe).c_str();
    options.settings = settings.data();
    options.setting_count = std::ssize(settings);
  }
};

struct Fit {
  mn_view view;
  std::vector<mn_setting> settings;
  mn_matrix states{};
  mn_fit_options options = MN_FIT_OPTIONS_INIT;

  Fit(const Cut& cut, const nb::dict& given, const Beside& beside = {})
      : view(view_of(cut)), settings(settings_of(given)) {
    const auto& [carried, validation] = beside;
    if (carried) options.states = &(states = matrix_of(*carried));
    if (validation) options.validation = (*validation)->value;
    options.settings = settings.data();
    options.setting_count = std::ssize(settings);
  }
};

nb::dict report_describe(const Handle& report) {
  mn_report_info info = MN_REPORT_INFO_INIT;
  check(mn_report_describe(report.value, &info));
  std::array<nb::list, 9> columns;
  for (int64_t k = 0; k < info.count; ++k) {
    const nb::tuple row = tuple_of(info.outcomes[k]);
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].append(row[i]);
  }
  nb::dict result;
  result["outcomes"] = std::vector<nb::list>(columns.begin(), columns.end());
  result["seconds"] = info.seconds;
  result["samples"] = info.samples;
  result["plan"] = nb::make_tuple(info.layout, info.threads, info.threads_per_model, info.sharing,
                                  info.lanes, text(info.reason ? info.reason : ""), info.precision);
  result["stream"] = nb::make_tuple(info.trained, info.kept, info.repaired, info.failed,
                                    info.unchecked, info.interrupted);
  result["warning"] = text(reworded(info.warning ? info.warning : ""));
  return result;
}

nb::list report_histories(const Handle& report, int64_t count) {
  const nb::object owner = nb::find(report);
  nb::list histories;
  for (int64_t k = 0; k < count; ++k) {
    mn_matrix history{};
    check(mn_report_history(report.value, k, &history));
    histories.append(array_of(history, owner));
  }
  return histories;
}

void measure(const Handle& trainer, const Handle& data, const Cut& cut, int64_t threads,
             const Writable& into, mn_matrix* gradients) {
  const mn_view view = view_of(cut);
  const mn_matrix losses = matrix_of(into);
  Callbacks().run([&](const mn_callbacks* callbacks) {
    return mn_trainer_measure(trainer.value, data.value, &view, threads, callbacks, &losses,
                              gradients);
  });
}

void trainer_evaluate(const Handle& trainer, const Handle& data, const Cut& cut, int64_t threads,
                      const Writable& into) {
  measure(trainer, data, cut, threads, into, nullptr);
}

nb::object trainer_backward(const Handle& trainer, const Handle& data, const Cut& cut,
                            int64_t threads, const Writable& into) {
  mn_matrix gradients{};
  measure(trainer, data, cut, threads, into, &gradients);
  return array_of(gradients, nb::find(trainer));
}

Handle stream_create(const Job& job, const Names& names, const Handle* start_from) {
  const auto& [net, models, fleet_given, recipe, numbers, texts, mask_given] = job;
  const mn_fleet_options fleet = fleet_options_of(fleet_given);
  const TrainerOptions trainer(recipe);
  const mn_matrix mask = mask_given ? matrix_of(*mask_given) : mn_matrix{};
  const std::vector<const char*> notes = pointers_to(texts);
  const GivenNames columns(names);

  mn_stream_options options = MN_STREAM_OPTIONS_INIT;
  options.fleet = &fleet;
  options.trainer = &trainer.options;
  options.notes = notes.data();
  options.note_count = std::ssize(notes) / 2;
  options.names = &columns.names;
  if (mask_given) options.input_mask = &mask;
  if (start_from) options.start_from = start_from->value;
  read(numbers, "chunk_size", options.chunk_size);
  read(numbers, "keep_state", options.keep_state);
  read(numbers, "memory_mb", options.memory_mb);
  read(numbers, "shard_index", options.shard_index);
  read(numbers, "shard_count", options.shard_count);
  read(numbers, "record_data", options.record_data);
  return made(mn_stream_create, net.c_str(), models, &options);
}

nb::tuple stream_needs(const Handle& stream, const Cut& cut, const nb::dict& given,
                       const nb::dict& functions) {
  const Fit fit(cut, given);
  mn_stream_needs_info needs = MN_STREAM_NEEDS_INFO_INIT;
  Callbacks(functions).run([&](const mn_callbacks* callbacks) {
    return mn_stream_needs(stream.value, &fit.view, &fit.options, callbacks, &needs);
  });
  return nb::make_tuple(needs.memory_bytes, needs.disk_bytes, needs.chunk_size,
                        needs.models_at_once);
}

/// With `ids`, it trains those again.
Handle stream_fit(const Handle& stream, Path folder,
                  const std::optional<std::vector<uint64_t>>& ids, const Cut& cut,
                  const nb::dict& given, const nb::dict& functions) {
  const Fit fit(cut, given);
  if (!ids)
    return reported(functions, mn_stream_fit, stream.value, folder.c_str(), &fit.view,
                    &fit.options);
  return reported(functions, mn_stream_retrain, stream.value, folder.c_str(), ids->data(),
                  std::ssize(*ids), &fit.view, &fit.options);
}

void store_predict(const Handle& store, const Cut& cut, int64_t threads, int64_t memory_mb,
                   const nb::dict& functions) {
  const mn_view view = view_of(cut);
  mn_predict_options options = MN_PREDICT_OPTIONS_INIT;
  options.threads = threads;
  options.memory_mb = memory_mb;
  Callbacks(functions).run([&](const mn_callbacks* callbacks) {
    return mn_store_predict(store.value, &view, &options, callbacks);
  });
}

void add_trainers(nb::module_& module) {
  module.def("trainer_create", [](const Handle& fleet, const Recipe& recipe, bool is_part) {
    TrainerOptions trainer(recipe);
    trainer.options.is_part = is_part;
    return made(mn_trainer_create, fleet.value, &trainer.options);
  });
  module.def("trainer_set", [](const Handle& trainer, const nb::dict& given) {
    const std::vector<mn_setting> settings = settings_of(given);
    check(mn_trainer_set(trainer.value, settings.data(), std::ssize(settings)));
  });
  module.def("trainer_fit", [](const Handle& trainer, const Handle& data, const Cut& cut,
                               const nb::dict& given, const Beside& beside,
                               const nb::dict& functions) {
    const Fit fit(cut, given, beside);
    return reported(functions, mn_trainer_fit, trainer.value, data.value, &fit.view, &fit.options);
  });
  module.def("trainer_begin", [](const Handle& trainer, const Handle& data, const Cut& cut,
                                 const nb::dict& given, const Beside& beside) {
    const Fit fit(cut, given, beside);
    return made(mn_trainer_begin, trainer.value, data.value, &fit.view, &fit.options);
  });
  module.def("trainer_take_models", [](const Handle& trainer, const Handle& other) {
    released(mn_trainer_take_models, trainer.value, other.value);
  });
  module.def("trainer_outcomes",
             [](const Handle& trainer) { return made(mn_trainer_outcomes, trainer.value); });
  module.def("trainer_reset", [](const Handle& trainer, std::optional<int64_t> position) {
    check(mn_trainer_reset(trainer.value, or_null(position)));
  });
  module.def("trainer_evaluate", trainer_evaluate);
  module.def("trainer_backward", trainer_backward);
  module.def("trainer_update", [](const Handle& trainer, int64_t threads) {
    released(mn_trainer_update, trainer.value, threads);
  });
  module.def("trainer_moments", [](const Handle& trainer, int64_t which) {
    mn_matrix moments{};
    check(mn_trainer_moments(trainer.value, which, &moments));
    return array_of(moments, nb::find(trainer));
  });
  module.def("trainer_save", [](const Handle& trainer, Path path) {
    released(mn_trainer_save, trainer.value, path.c_str());
  });
  module.def("trainer_load", [](const Handle& trainer, Path path, bool change_settings) {
    released(mn_trainer_load_with, trainer.value, path.c_str(), change_settings);
  });
  module.def("report_describe", report_describe);
  module.def("report_histories", report_histories);
}

void add_stores(nb::module_& module) {
  module.def("stream_create", stream_create, nb::arg("job"), nb::arg("names"),
             nb::arg("start_from").none());
  module.def("stream_needs", stream_needs);
  module.def("stream_fit", stream_fit);
  module.def("stream_changed",
             [](const Handle& stream, Path folder, int64_t threads, const nb::dict& functions) {
               return reported(functions, mn_stream_changed, stream.value, folder.c_str(), threads);
             });
  module.def("store_open", [](Path folder) { return made(mn_store_open, folder.c_str()); });
  module.def("store_describe", [](const Handle& store) {
    mn_store_info info = MN_STORE_INFO_INIT;
    released(mn_store_describe, store.value, &info);
    return nb::make_tuple(info.net, info.type, info.models, info.written);
  });
  module.def("store_names", names_of<mn_store_names>);
  module.def("store_load", [](const Handle& store, const std::vector<uint64_t>& ids) {
    return made(mn_store_load, store.value, ids.data(), std::ssize(ids));
  });
  module.def("store_outcomes", [](const Handle& store, std::optional<uint64_t> id) {
    return made(mn_store_outcomes, store.value, or_null(id));
  });
  module.def("store_predict", store_predict);
  module.def("store_restore", [](const Handle& store, const Handle& trainer, bool change_settings) {
    released(mn_store_restore_with, store.value, trainer.value, change_settings);
  });
}

}  // namespace

void add_training(nb::module_& module) {
  add_trainers(module);
  add_stores(module);
}

}  // namespace binding

// The functions of manynets.h on trainers, streams and stores.

#include <optional>

#include "calls.hpp"

using namespace capi;

namespace {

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

Shared<Problem> as_problem(mn_handle data) {
  return std::dynamic_pointer_cast<Problem>(find_object(data));
}

Shared<Report> fit(const WritingTrainer& trainer, mn_dataset data, const mn_view* view,
                   const mn_fit_options* options, Session& session) {
  const mn_fit_options all = completed(options, MN_FIT_OPTIONS_INIT);
  if (const auto problem = as_problem(data)) return problem->fit(*trainer.trainer, all, session);
  std::optional<Reading<Dataset>> validation;
  if (all.validation != 0) validation.emplace(all.validation);
  return trainer->fit(ReadSamples(data, view).samples, validation ? &**validation : nullptr, all,
                      session);
}

mn_fit_options of_stream(const mn_fit_options* options) {
  const mn_fit_options all = completed(options, MN_FIT_OPTIONS_INIT);
  require(!all.states && all.validation == 0, "states or validation", "given",
          "a stream takes neither");
  return all;
}

mn_status fit_stream(mn_stream stream, const char* folder, const Ids* ids, const mn_view* view,
                     const mn_fit_options* options, const mn_callbacks* callbacks,
                     mn_report* report) {
  return making(report, [&] {
    Session session(callbacks);
    return find<Stream>(stream)->fit(given_path(folder, "the folder"), ids, view_of(view),
                                     of_stream(options), session);
  });
}

}  // namespace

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
    return fit(own, data, view, options, session);
  });
}

mn_status mn_trainer_begin(mn_trainer trainer, mn_dataset data, const mn_view* view,
                           const mn_fit_options* options, mn_report* report) {
  return making(report, [&] {
    Session session(nullptr);
    session.halt();
    return fit(WritingTrainer(trainer), data, view, options, session);
  });
}

mn_status mn_trainer_take_models(mn_trainer trainer, mn_trainer other) {
  return guarded([&] { WritingTrainer(trainer)->take_models(*ReadingTrainer(other).trainer); });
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
    if (const auto problem = as_problem(data)) {
      const Shared<Trainer> own = find<Trainer>(trainer);
      const Use use(own->fleet, gradients ? Use::writing : Use::reading, Fleet::noun);
      return problem->measure(*own, threads, losses, gradients, session);
    }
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
    deliver(find<Stream>(stream)->needs(view_of(view), of_stream(options), session), needs);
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

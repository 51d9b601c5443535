// Trainers and their checkpoints.
#include "commands.hpp"

namespace gateway {
namespace {

/// Where each trainer's last `backward` left its gradients, for `update` to change them.
std::map<mn_trainer, mn_matrix>& gradients() {
  static auto& all = *new std::map<mn_trainer, mn_matrix>;  // destructors may run after ours
  return all;
}

Results create(Arguments& in) {
  const mn_fleet fleet = in.handle("the fleet");
  const TrainerOptions options(in.options());
  mn_trainer trainer = 0;
  CHECKED(mn_trainer_create, fleet, &options.values, &trainer);
  return {handle_value(trainer)};
}

Results set(Arguments& in) {
  const mn_trainer trainer = in.handle("the trainer");
  const TrainerOptions options(in.options());
  CHECKED(mn_trainer_set, trainer, options.values.settings, options.values.setting_count);
  return {};
}

Results fit(Arguments& in) {
  using Borrowed = std::shared_ptr<const void>;
  Job& job = in.job();
  const mn_trainer trainer = in.handle("the trainer");
  const mn_dataset data = in.handle("the dataset");
  const mn_dataset validation = in.handle("the validation data");
  const std::int64_t models = in.take("the number of models").integer();
  const std::int64_t size = in.take("the size of a state").integer();
  const Value given = in.options(), first = given.field("States");
  const auto options = std::make_shared<FitOptions>(given);
  const bool carries = first.given();
  const Buffer states(MN_DOUBLE, carries ? models : 0, size);
  if (!first.absent()) assign(first, states.view);
  const auto report = std::make_shared<Owned>();
  const auto call = LIBRARY(mn_trainer_fit);
  job.start(
      options->wants_epochs,
      [=](const mn_callbacks* callbacks) -> mn_status {
        mn_fit_options all = options->values;
        all.states = carries ? &states.view : nullptr;
        all.validation = validation;
        return call(trainer, data, &options->view, &all, callbacks, &report->handle);
      },
      [=] {
        return record({{"Report", fit_report(report->handle, options->values.history != 0)},
                       {"States", copy_of(states.view)}});
      },
      std::make_shared<std::vector<Borrowed>>(std::vector<Borrowed>{
          tables_of(data), validation != 0 ? tables_of(validation) : nullptr}));
  return {};
}

Results outcomes(Arguments& in) {
  Owned report;
  CHECKED(mn_trainer_outcomes, in.handle("the trainer"), &report.handle);
  return {record(outcome_columns(describe_report(report.handle)))};
}

Results reset(Arguments& in) {
  const mn_trainer trainer = in.handle("the trainer");
  const std::int64_t size = in.take("the number of models").integer();
  const Value positions = in.take("positions");
  if (!positions.given()) {
    CHECKED(mn_trainer_reset, trainer, nullptr);
    return {};
  }
  for (const std::int64_t k : positions.positions(size)) CHECKED(mn_trainer_reset, trainer, &k);
  return {};
}

Results measure(Arguments& in, bool with_gradients) {
  Job& job = in.job();
  const mn_trainer trainer = in.handle("the trainer");
  const Buffer losses(MN_DOUBLE, in.take("the number of models").integer(), 1);
  const mn_dataset data = in.handle("the dataset");
  const Value options = in.options();
  const mn_view view = read_view(options);
  const std::int64_t threads = read_threads(options);
  const auto place = with_gradients ? std::make_shared<mn_matrix>() : nullptr;
  const auto call = LIBRARY(mn_trainer_measure);
  job.start(
      false,
      [=](const mn_callbacks* callbacks) {
        return call(trainer, data, &view, threads, callbacks, &losses.view, place.get());
      },
      [=]() -> mxArray* {
        if (!place) return copy_of(losses.view);
        // A timer may have deleted the trainer meanwhile, and its gradients with it.
        CHECKED(mn_trainer_set, trainer, nullptr, std::int64_t{0});
        gradients()[trainer] = *place;
        return record({{"Losses", copy_of(losses.view)}, {"Gradients", copy_of(*place)}});
      },
      tables_of(data));
  return {};
}

Results evaluate(Arguments& in) { return measure(in, false); }
Results backward(Arguments& in) { return measure(in, true); }

Results update(Arguments& in) {
  const mn_trainer trainer = in.handle("the trainer");
  const Value options = in.options(), changed = options.field("Gradients");
  const std::int64_t threads = read_threads(options);
  if (changed.given()) {
    const auto place = gradients().find(trainer);
    if (place == gradients().end()) changed.reject("needs a call of backward first");
    assign(changed, place->second);
  }
  CHECKED(mn_trainer_update, trainer, threads);
  return {};
}

Results moments(Arguments& in) {
  const mn_trainer trainer = in.handle("the trainer");
  const Value which = in.take("the moment");
  const std::int64_t index = which.position(2);
  mn_matrix matrix{};
  try {
    CHECKED(mn_trainer_moments, trainer, index, &matrix);
  } catch (const Error& error) {
    if (error.id == std::string("manynets:usage")) which.reject("this optimizer has fewer");
    throw;
  }
  return {copy_of(matrix)};
}

Results save(Arguments& in) {
  const mn_trainer trainer = in.handle("the trainer");
  CHECKED(mn_trainer_save, trainer, in.take("the path").path().c_str());
  return {};
}

Results load(Arguments& in) {
  const mn_trainer trainer = in.handle("the trainer");
  const std::string path = in.take("the path").path();
  CHECKED(mn_trainer_load_with, trainer, path.c_str(), read_change_settings(in.options()));
  return {};
}

}  // namespace

void forget_gradients(mn_trainer trainer) { gradients().erase(trainer); }

Commands trainer_commands() {
  return {
      {"trainer_create", create},     {"trainer_set", set},       {"trainer_fit", fit},
      {"trainer_outcomes", outcomes}, {"trainer_reset", reset},   {"trainer_evaluate", evaluate},
      {"trainer_backward", backward}, {"trainer_update", update}, {"trainer_moments", moments},
      {"trainer_save", save},         {"trainer_load", load}};
}

}  // namespace gateway

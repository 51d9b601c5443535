#include "forecast/models/nets.hpp"

#include <manynets.h>

#include <deque>
#include <numeric>

namespace forecast {
namespace {

void check_call(mn_status status) {
  if (status == MN_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status != MN_OK) throw std::runtime_error(mn_last_error());
}

/// Owns what `make(arguments..., &handle)` gives.
template <class Make, class... Arguments>
Handle made(Make make, const Arguments&... arguments) {
  Handle handle(new mn_handle(0));
  check_call(make(arguments..., handle.get()));
  return handle;
}

std::int64_t signed_size(std::size_t size) { return static_cast<std::int64_t>(size); }

mn_fleet_info info_of(const Handle& fleet) {
  mn_fleet_info info = MN_FLEET_INFO_INIT;
  check_call(mn_fleet_describe(*fleet, &info));
  return info;
}

std::span<float> row_of(const mn_matrix& matrix, std::int64_t row) {
  return {static_cast<float*>(matrix.data) + row * matrix.row_stride,
          static_cast<std::size_t>(matrix.columns)};
}

/// The weights are written in place, since `mn_model_copy` admits one thread at a time.
void copy_weights(const Handle& from, const Handle& to, std::span<const std::int64_t> positions) {
  const mn_matrix source = info_of(from).parameters, target = info_of(to).parameters;
  for (std::int64_t row = 0; const std::int64_t position : positions)
    std::ranges::copy(row_of(source, row++), row_of(target, position).begin());
}

/// The output layer starts at zero, so that an untrained net changes no forecast.
Handle fresh_fleet(const Design& design, std::uint64_t seed, std::uint64_t first_slot,
                   std::size_t slots) {
  const std::string hidden =
      (design.model == Model::Mlp ? ", dense " : std::string(", ") + name(design.model) + ' ') +
      std::to_string(design.width);
  const std::string net = std::to_string(design.inputs / design.steps) +
                          (design.pooled                ? hidden + " relu" + hidden + " relu"
                           : design.model == Model::Mlp ? hidden + " tanh"
                                                        : hidden) +
                          ", dense " + std::to_string(design.outputs);
  mn_fleet_options options = MN_FLEET_OPTIONS_INIT;
  options.seed = seed;
  options.first_id = first_slot * design.copies;
  Handle fleet = made(mn_fleet_create, net.c_str(), signed_size(slots * design.copies), &options);
  const mn_matrix weights = info_of(fleet).parameters;
  for (std::int64_t row = 0; row < weights.rows; ++row)
    std::ranges::fill(row_of(weights, row).last((design.width + 1) * design.outputs), 0.0F);
  return fleet;
}

std::vector<std::int64_t> positions_of(Slots slots, std::size_t copies) {
  std::vector<std::int64_t> out(slots.size() * copies);
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = signed_size(slots[i / copies].position * copies + i % copies);
  return out;
}

Handle selected(const Handle& fleet, const std::vector<std::int64_t>& positions) {
  return made(mn_fleet_select, *fleet, positions.data(), std::int64_t{std::ssize(positions)});
}

/// The same weights in a fleet whose models have the slots' ids.
Handle with_ids(const Handle& fleet, Slots slots, const Design& design, std::uint64_t seed) {
  Handle named = fresh_fleet(design, seed, slots[0].id, 1);
  for (const Slot& slot : slots.subspan(1))
    named = made(mn_fleet_append, *named, *fresh_fleet(design, seed, slot.id, 1));
  std::vector<std::int64_t> all(slots.size() * design.copies);
  std::iota(all.begin(), all.end(), 0);
  copy_weights(fleet, named, all);
  return named;
}

/// Samples as a dataset that borrows them, with one table for all of a slot's nets.
class Dataset {
 public:
  explicit Dataset(const Design& design) : design_(design) {
    if (design.model == Model::Mlp) return;
    view.kind = MN_WINDOWS;
    view.length = view.stride = signed_size(design.steps);
  }

  /// A recurrent net reads a row as `steps` shorter ones, and has the targets on the last.
  void add(const Rows& inputs, const Rows& targets) {
    const std::size_t steps = design_.steps;
    const Rows* spaced = &targets;
    if (steps > 1) {
      Rows& own = spaced_.emplace_back(targets.count * steps, targets.width, gap);
      for (std::size_t i = 0; i < targets.count; ++i)
        std::ranges::copy(targets[i], own[(i + 1) * steps - 1].begin());
      spaced = &own;
    }
    mn_table table = MN_TABLE_INIT;
    table.inputs = matrix_of(inputs, steps);
    table.targets = matrix_of(*spaced, 1);
    table.borrow = 1;
    check_call(mn_dataset_add(*handle, &table));
    check_call(mn_dataset_repeat(*handle, tables_, signed_size(design_.copies) - 1));
    tables_ += signed_size(design_.copies);
  }

  Handle handle = made(mn_dataset_create, MN_FLOAT);
  mn_view view = MN_VIEW_INIT;

 private:
  static mn_matrix matrix_of(const Rows& rows, std::size_t steps) {
    const std::int64_t width = signed_size(rows.width / steps);
    float* const values = const_cast<float*>(rows.values.data());  // which are only read
    return {values, MN_FLOAT, signed_size(rows.count * steps), width, width, 1};
  }

  const Design& design_;
  std::deque<Rows> spaced_;
  std::int64_t tables_ = 0;
};

Handle trainer_of(const Handle& fleet, const Lesson& lesson, const std::vector<double>& updates) {
  const std::array<mn_setting, 4> settings{{{"learning_rate", {lesson.learning_rate, nullptr, 0}},
                                            {"weight_decay", {lesson.weight_decay, nullptr, 0}},
                                            {"clip_norm", {lesson.clip_norm, nullptr, 0}},
                                            {"cosine", {0, updates.data(), std::ssize(updates)}}}};
  mn_trainer_options options = MN_TRAINER_OPTIONS_INIT;
  options.loss = lesson.squared ? "Mse" : "Mae";
  options.optimizer = "AdamW";
  options.settings = settings.data();
  options.setting_count = std::ssize(settings);
  return made(mn_trainer_create, *fleet, &options);
}

/// Polling takes a thread, so a fit that ends within moments goes without.
mn_callbacks polling(std::atomic<bool>* stop, double multiplications) {
  mn_callbacks callbacks = MN_CALLBACKS_INIT;
  if (stop == nullptr || multiplications < 2e8) return callbacks;
  callbacks.context = stop;
  callbacks.poll = [](void* flag, double /*done*/, std::int64_t /*samples*/) -> int {
    return *static_cast<std::atomic<bool>*>(flag) ? MN_STOP : MN_CONTINUE;
  };
  return callbacks;
}

}  // namespace

void FreeHandle::operator()(const std::uint64_t* handle) const {
  mn_free(*handle);
  delete handle;
}

Nets::Nets(const Design& design, std::uint64_t seed, std::size_t slots)
    : design_(design), fleet_(fresh_fleet(design, seed, 0, slots)) {}

Nets::Nets(const Design& design, const std::filesystem::path& path, std::size_t slots)
    : design_(design), fleet_(made(mn_fleet_load, path.c_str(), nullptr)) {
  const mn_fleet_info found = info_of(fleet_);
  if (found.parameters.type != MN_FLOAT ||
      found.parameters.rows != signed_size(slots * design.copies) ||
      std::string_view(found.net) != info_of(fresh_fleet(design, 0, 0, 0)).net) {
    throw std::runtime_error(path.string() + " is not from the same run as the files beside it");
  }
}

Nets::Nets(const Nets& other) : design_(other.design_) {
  std::vector<std::int64_t> all(other.slots() * design_.copies);
  std::iota(all.begin(), all.end(), 0);
  fleet_ = selected(other.fleet_, all);
}

std::size_t Nets::slots() const {
  return static_cast<std::size_t>(info_of(fleet_).parameters.rows) / design_.copies;
}

void Nets::extend(std::size_t to_slots, std::uint64_t seed) {
  if (to_slots == slots()) return;
  fleet_ = made(mn_fleet_append, *fleet_, *fresh_fleet(design_, seed, slots(), to_slots - slots()));
}

void Nets::restart(Slots slots, std::uint64_t seed) {
  for (const Slot& slot : slots) {
    copy_weights(fresh_fleet(design_, seed, slot.id, 1), fleet_,
                 positions_of({&slot, 1}, design_.copies));
  }
}

std::vector<std::size_t> Nets::fit(Slots slots, std::span<const Samples> samples,
                                   const Lesson& lesson, const Settings& settings) {
  Dataset data(design_);
  std::vector<double> updates;
  double passes = 0;
  for (const auto& [inputs, targets] : samples) {
    data.add(inputs, targets);
    const std::size_t batches = (inputs.count + lesson.batch - 1) / lesson.batch;
    updates.insert(updates.end(), design_.copies, static_cast<double>(lesson.epochs * batches));
    passes += static_cast<double>(lesson.epochs * inputs.count * design_.steps * design_.copies);
  }
  const std::vector<std::int64_t> positions = positions_of(slots, design_.copies);
  Handle batch = selected(fleet_, positions);
  if (std::ranges::any_of(slots, [](const Slot& slot) { return slot.id != slot.position; }))
    batch = with_ids(batch, slots, design_, settings.seed);

  mn_fit_options options = MN_FIT_OPTIONS_INIT;
  options.epochs = signed_size(lesson.epochs);
  options.batch_size = signed_size(lesson.batch);
  options.threads = 1;
  // A fixed layout keeps a series' bits the same in a batch of any size.
  options.layout = design_.pooled ? MN_SAMPLES : MN_MODELS;
  options.standardize = MN_NONE;
  const mn_callbacks callbacks =
      polling(settings.stop, passes * static_cast<double>(info_of(batch).parameters.columns + 100));
  const Handle report = made(mn_trainer_fit, *trainer_of(batch, lesson, updates), *data.handle,
                             &data.view, &options, &callbacks);
  check_stop(settings);
  copy_weights(batch, fleet_, positions);

  mn_report_info info = MN_REPORT_INFO_INIT;
  check_call(mn_report_describe(*report, &info));
  std::vector<std::size_t> failed;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const std::int64_t status = info.outcomes[i].status;
    if (status == MN_DIVERGED || status == MN_BAD_DATA) failed.push_back(i / design_.copies);
  }
  return failed;
}

std::vector<Rows> Nets::predict(Slots slots, std::span<const Rows> inputs) const {
  Dataset data(design_);
  for (const Rows& rows : inputs) data.add(rows, Rows(rows.count, 0));
  mn_predict_options options = MN_PREDICT_OPTIONS_INIT;
  options.threads = 1;
  const Handle predictions =
      made(mn_fleet_predict, *selected(fleet_, positions_of(slots, design_.copies)), *data.handle,
           &data.view, &options);
  std::vector<mn_matrix> answers(inputs.size() * design_.copies);
  check_call(mn_predictions_get(*predictions, 0, std::ssize(answers), answers.data()));

  std::vector<Rows> means;
  means.reserve(inputs.size());
  auto answer = answers.begin();
  for (const Rows& rows : inputs) {
    Rows& mean = means.emplace_back(rows.count, design_.outputs);
    for (std::size_t copy = 0; copy < design_.copies; ++copy, ++answer) {
      const auto* const values = static_cast<const float*>(answer->data);
      for (std::int64_t i = 0; i < answer->rows; ++i) {
        for (std::int64_t j = 0; float& sum : mean[static_cast<std::size_t>(i)])
          sum += values[i * answer->row_stride + j++ * answer->column_stride];
      }
    }
    for (float& sum : mean.values) sum /= static_cast<float>(design_.copies);
  }
  return means;
}

void Nets::save(const std::filesystem::path& path) const {
  check_call(mn_fleet_save(*fleet_, path.c_str()));
}

}  // namespace forecast

// A job's settings as text for its manifest, and cut down to some of its models.
#pragma once

#include <manynets/io/model_file.hpp>
#include <manynets/loss/names.hpp>
#include <manynets/scale/options.hpp>

#include <set>

namespace manynets::inline MANYNETS_ISA::detail {

/// The shortest text that reads back as `value`.
inline std::string exact(double value) {
  return std::isfinite(value) ? Json(value).dump() : value < 0 ? "-inf" : "inf";
}

inline std::string describe_list(const void* data, Index bytes) {
  return text("a list with checksum ", crc32_of(0, data, bytes));
}

inline std::string describe(const PerModel& setting, Index models) {
  if (setting.common()) return exact(setting[0]);
  Buffer<double> values(models);
  for (Index k = 0; k < models; ++k) values[k] = setting[k];
  return describe_list(values.data(), 8 * models);
}

template <class Owner>
void add_settings(Metadata& all, std::string_view prefix, const Owner& owner, Index models) {
  for (const Setting<Owner>& setting : Owner::settings()) {
    all[text(prefix, setting.name)] = describe(owner.*setting.field, models);
  }
}

template <Source S>
void add_source(Metadata& all, const S& source) {
  const Reading reading = source.reading();
  all["data.order"] = S::order == Order::Rows     ? "rows"
                      : S::order == Order::Series ? "series"
                      : reading.equal_lengths     ? "windows"
                                                  : "sequences";
  all["data.length"] = std::to_string(reading.steps);
  all["data.targets"] = reading.targets == Targets::Last ? "last" : "every";
  if constexpr (requires { Index{source.stride}; }) all["data.stride"] = text(source.stride);
}

/// The options that decide the weights. The others only decide how soon they come.
inline void add_options(Metadata& all, const FitOptions& fit, Index models) {
  constexpr const char* standardize[] = {"none", "inputs", "inputs and targets"};
  constexpr const char* sharing[] = {"summed gradients", "averaged weights", "Hogwild"};
  all["epochs"] = std::to_string(fit.epochs);
  all["batch_size"] = std::to_string(fit.batch_size);
  all["shuffle"] = fit.shuffle ? "on" : "off";
  all["layout"] = to_string(fit.layout);
  all["standardize"] = standardize[static_cast<int>(fit.standardize)];
  all["split"] = fit.split.summary();
  all["patience"] = std::to_string(fit.patience);
  all["tolerance"] = describe(fit.tolerance, models);
  all["epoch_limit"] = std::to_string(fit.epoch_limit);
  all["sharing"] = sharing[static_cast<int>(fit.sharing)];
  if (fit.sharing == Sharing::SummedGradients) return;
  all["threads_per_model"] = std::to_string(fit.threads_per_model);
  all["average_every"] = std::to_string(fit.average_every);
}

inline void add_options(Metadata& all, const TrainerOptions& options, Index models) {
  // A store that was made before an option existed has no entry for it, so neither has a default.
  for (const auto& setting : TrainerOptions::settings()) {
    const PerModel& value = options.*setting.field;
    if (setting.field == &TrainerOptions::clip_norm || any_above_zero(value, models)) {
      all[setting.name] = describe(value, models);
    }
  }
  for (const double layer : std::set<double>(options.frozen.begin(), options.frozen.end())) {
    all["frozen"] += text(all["frozen"].empty() ? "" : " ", layer);
  }
  if (all.contains("pull"))
    all["anchor"] = describe_list(options.anchor.begin(), 8 * options.anchor.size());
  add_settings(all, "schedule.", options.schedule, models);
  all["schedule.unit"] = options.schedule.unit == Unit::Steps ? "steps" : "epochs";
}

inline PerModel pick(const PerModel& setting, const Buffer<Index>& positions) {
  if (setting.common()) return setting;
  std::vector<double> values;
  values.reserve(to_size(positions.size()));
  for (const Index k : positions) values.push_back(setting[k]);
  return values;
}

/// `owner` with each per-model list cut down to the models at these positions.
template <class Owner>
Owner pick_settings(Owner owner, const Buffer<Index>& positions) {
  for (const Setting<Owner>& setting : Owner::settings()) {
    owner.*setting.field = pick(owner.*setting.field, positions);
  }
  return owner;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

// A job's settings as text for its manifest, and cut down to some of its models.
#pragma once

#include <manynets/io/settings.hpp>
#include <manynets/scale/options.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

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

template <class F>
std::string describe_option(const F& value, const OptionRule& rule, Index models) {
  if constexpr (std::is_enum_v<F>) {
    return rule.choices.begin()[static_cast<int>(value)];
  } else if constexpr (std::same_as<F, bool>) {
    return value ? "on" : "off";
  } else if constexpr (std::same_as<F, Count>) {
    return std::to_string(value);
  } else if constexpr (std::same_as<F, Split>) {
    return value.summary();
  } else {
    return describe(value, models);
  }
}

/// The options that decide the weights. The others only decide how soon they come.
inline void add_options(Metadata& all, const FitOptions& fit, Index models) {
  // Every store has these. Later options are left out at their default, as an older store has them.
  const std::set<std::string_view> first{
      "epochs",   "batch_size", "shuffle",     "layout",  "standardize",       "split",
      "patience", "tolerance",  "epoch_limit", "sharing", "threads_per_model", "average_every"};
  const FitOptions usual;
  each_option<FitOptions>(
      [&](const char* name, auto field, const char* /*help*/, const OptionRule& rule) {
        if (rule.decides_weights && (first.contains(name) || fit.*field != usual.*field))
          all[name] = describe_option(fit.*field, rule, models);
      });
  if (fit.sharing != Sharing::SummedGradients) return;
  all.erase("threads_per_model");
  all.erase("average_every");
}

/// Lets a job resume a store whose settings it can no longer state, as they had no effect and are
/// now refused.
inline void take_idle_settings(Metadata& job, Metadata stored, const Architecture& net) {
  const auto take_if = [&](bool idle, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (idle && stored.contains(key)) job[key] = stored[key];
    }
  };
  take_if(why_no_dropout(net) != nullptr, {"dropout"});
  take_if(job["schedule.cosine"] == exact(0), {"schedule.cosine_floor"});
  take_if(job["schedule.step_every"] == exact(0), {"schedule.step_factor"});
  take_if(job["schedule.plateau_factor"] == exact(1),
          {"schedule.plateau_patience", "schedule.plateau_threshold", "schedule.plateau_floor"});
  take_if(job["sharing"] == "Hogwild", {"average_every"});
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
  each_option<Owner>([&]<class F>(const char* /*name*/, F Owner::* field, const auto&... /*rest*/) {
    if constexpr (std::same_as<F, PerModel>) owner.*field = pick(owner.*field, positions);
  });
  return owner;
}

}  // namespace manynets::inline MANYNETS_ISA::detail

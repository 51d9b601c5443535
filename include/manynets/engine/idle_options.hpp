// Options that are set, but can have no effect without another one.
#pragma once

#include <manynets/engine/options.hpp>
#include <manynets/nn/architecture.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Puts each such option back to its default, and calls `found(name, reason)` for it.
inline void clear_idle_options(TrainerOptions& options, const Architecture& net, Index models,
                               const std::function<void(const char*, const char*)>& found) {
  const auto differs = [&](const PerModel& setting, double usual) {
    for (Index k = 0; k < (setting.common() ? 1 : models); ++k) {
      if (setting[k] != usual) return true;
    }
    return false;
  };
  if (!options.anchor.empty() && !differs(options.pull, 0)) {
    options.anchor = {};
    found("anchor", "it has no effect without a pull above 0");
  }
  if (why_no_dropout(net) && differs(options.dropout, 0)) {
    options.dropout = 0;
    found("dropout", why_no_dropout(net));
  }
  const Schedule usual;
  Schedule& own = options.schedule;
  const auto needs = [&](PerModel Schedule::* part, const char* reason,
                         std::initializer_list<PerModel Schedule::*> details) {
    if (differs(own.*part, (usual.*part)[0])) return;
    for (const auto& [name, field, range, help] : Schedule::settings()) {
      if (std::ranges::count(details, field) == 0 || !differs(own.*field, (usual.*field)[0]))
        continue;
      own.*field = usual.*field;
      found(name, reason);
    }
  };
  needs(&Schedule::cosine, "it has no effect while cosine is 0", {&Schedule::cosine_floor});
  needs(&Schedule::step_every, "it has no effect while step_every is 0", {&Schedule::step_factor});
  needs(&Schedule::plateau_factor, "it has no effect while plateau_factor is 1",
        {&Schedule::plateau_patience, &Schedule::plateau_threshold, &Schedule::plateau_floor});
}

MANYNETS_NOINLINE inline void refuse_idle_options(TrainerOptions options, const Architecture& net,
                                                  Index models) {
  if (models == 0) return;
  clear_idle_options(options, net, models,
                     [](const char* name, const char* reason) { refuse(name, "set", reason); });
}

}  // namespace manynets::inline MANYNETS_ISA::detail
